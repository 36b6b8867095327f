// memlift-bulk-store, for rows that are stored, scattered and quantised.
#include <cstdint>
#include <cuda_runtime.h>

constexpr int kCells = 1024;

// Steps a ring of cells in shared memory, and records every step. A record leaves while the next step is computed.
// memlift-launch: record_waves<<<2, 256>>>(3, data(2*1024), zeros(2*3*1024))
// memlift-launch: record_waves<<<1, 256>>>(2, data(1024), zeros(2*1024, 1))
// memlift-launch: record_waves<<<2048, 256>>>(16, data(2048*1024), zeros(2048*16*1024))
__global__ void __launch_bounds__(256) record_waves(int steps, const float *__restrict__ start,
                                                    float *__restrict__ history) {
  __shared__ float ring[kCells];
  for (int i = threadIdx.x; i < kCells; i += blockDim.x)
    ring[i] = 0.5f * start[blockIdx.x * kCells + i];
  __syncthreads();

  for (int step = 0; step < steps; ++step) {
    float next[4];
    for (int k = 0; k < 4; ++k) {
      const int i = k * 256 + threadIdx.x;
      next[k] = 0.5f * ring[i] + 0.25f * (ring[(i + 1) % kCells] + ring[(i + kCells - 1) % kCells]);
    }
    __syncthreads();
    for (int k = 0; k < 4; ++k)
      ring[k * 256 + threadIdx.x] = next[k];
    __syncthreads();
    float *record = history + (size_t(blockIdx.x) * steps + step) * kCells;
    for (int i = threadIdx.x; i < kCells; i += blockDim.x)
      record[i] = ring[i];
  }
}

constexpr int kTokens = 8, kHidden = 256;

// Rotates the halves of each token's row, and sends it to the token's slot. A warp has one token.
// memlift-launch: route<<<2, dim3(32, 8)>>>(11, 256, data(11*256), permutation(11), zeros(11*256))
// memlift-launch: route<<<1, dim3(32, 8)>>>(3, 257, data(3*256), permutation(3), zeros(3*257))
// memlift-launch: route<<<8192, dim3(32, 8)>>>(65536, 256, data(65536*256), permutation(65536), zeros(65536*256))
__global__ void route(int tokens, int pitch, const float *__restrict__ x, const int *__restrict__ slots,
                      float *__restrict__ out) {
  __shared__ float rows[kTokens][kHidden];
  const int token = blockIdx.x * kTokens + threadIdx.y;
  if (token < tokens)
    for (int c = threadIdx.x; c < kHidden; c += blockDim.x)
      rows[threadIdx.y][(c + kHidden / 2) % kHidden] = x[size_t(token) * kHidden + c] * (c < kHidden / 2 ? 1 : -1);
  __syncthreads();

  if (token < tokens) {
    float *row = out + size_t(slots[token]) * pitch;
    for (int c = threadIdx.x; c < kHidden; c += blockDim.x)
      row[c] = rows[threadIdx.y][c];
  }
}

constexpr int kChannels = 16, kFrames = 256;

// Turns interleaved frames into one row of 8-bit samples for each channel.
// memlift-launch: split_channels<<<2, 128>>>(512, data(512*16), data(16), zeros(512*16))
// memlift-launch: split_channels<<<1, 128>>>(260, data(256*16), data(16), zeros(260*16))
// memlift-launch: split_channels<<<4096, 256>>>(4096*256, data(4096*256*16), data(16), zeros(4096*256*16))
__global__ void split_channels(int pitch, const float *__restrict__ frames, const float *__restrict__ gains,
                               int8_t *__restrict__ out) {
  __shared__ float tile[kChannels][kFrames + 1];
  for (int i = threadIdx.x; i < kChannels * kFrames; i += blockDim.x)
    tile[i % kChannels][i / kChannels] = fabsf(frames[size_t(blockIdx.x) * kChannels * kFrames + i]);
  __syncthreads();

  for (int r = 0; r < kChannels; ++r)
    for (int c = threadIdx.x; c < kFrames; c += blockDim.x)
      out[size_t(r) * pitch + blockIdx.x * kFrames + c] = max(-127, min(127, __float2int_rn(tile[r][c] * gains[r])));
}
