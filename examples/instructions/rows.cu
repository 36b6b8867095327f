// memlift-bulk-load, for a row that is loaded and for rows that are gathered.
#include <cuda_runtime.h>

constexpr int kSegment = 2048, kTaps = 16;

// Smooths each segment of a signal with a window of its own. The segment's last values repeat its end.
// memlift-launch: smooth<<<2, 256>>>(2048+100, data(2048+100), data(32), zeros(2048+100))
// memlift-launch: smooth<<<1, 256>>>(37, data(37, 1), data(16), zeros(37))
// memlift-launch: smooth<<<16384, 256>>>(16384*2048, data(16384*2048), data(16384*16), zeros(16384*2048))
__global__ void smooth(int n, const float *__restrict__ signal, const float *__restrict__ windows,
                       float *__restrict__ out) {
  __shared__ float segment[kSegment];
  const int first = blockIdx.x * kSegment, count = min(kSegment, n - first);
  for (int i = threadIdx.x; i < count; i += blockDim.x)
    segment[i] = signal[first + i];
  float window[kTaps];
  for (int tap = 0; tap < kTaps; ++tap)
    window[tap] = windows[blockIdx.x * kTaps + tap];
  __syncthreads();

  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    float sum = 0.0f;
    for (int tap = 0; tap < kTaps; ++tap)
      sum += window[tap] * segment[min(i + tap, count - 1)];
    out[first + i] = sum;
  }
}

constexpr int kPicked = 16, kWidth = 256;

// The dot products of each pair of the rows that a block picks from a table.
// memlift-launch: similarities<<<2, dim3(16, 16)>>>(256, indices(32, 5), data(5*256), zeros(2*256))
// memlift-launch: similarities<<<1, dim3(16, 16)>>>(257, indices(16, 5), data(5*257), zeros(256))
// memlift-launch: similarities<<<8192, dim3(16, 16)>>>(256, permutation(8192*16), data(8192*16*256), zeros(8192*256))
__global__ void similarities(int pitch, const int *__restrict__ picks, const float *__restrict__ table,
                             float *__restrict__ out) {
  __shared__ float rows[kPicked][kWidth + 4];
  const float *row = table + size_t(picks[blockIdx.x * kPicked + threadIdx.y]) * pitch;
  for (int c = threadIdx.x; c < kWidth; c += blockDim.x)
    rows[threadIdx.y][c] = row[c];
  __syncthreads();

  float dot = 0.0f;
  for (int c = 0; c < kWidth; ++c)
    dot += rows[threadIdx.y][c] * rows[threadIdx.x][c];
  out[(blockIdx.x * kPicked + threadIdx.y) * kPicked + threadIdx.x] = dot;
}
