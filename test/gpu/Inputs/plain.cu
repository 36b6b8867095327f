// The plain twins of the kernels in header.cu, with the launches for both.
#include "twins.cuh"

// memlift-launch: copy<short><<<2, 64>>>(data(128, 1), zeros(128))
// memlift-launch: copy<float><<<2, 64>>>(data(128, 1), zeros(128))
// memlift-launch: copy<double><<<2, 64>>>(data(128, 1), zeros(128))
// memlift-launch: copy<float4><<<2, 64>>>(data(128, 1), zeros(128))
// memlift-launch: copy<Triple><<<2, 64>>>(data(128, 1), zeros(128))
// memlift-launch: copy<Wide><<<2, 64>>>(data(128, 1), zeros(128))
template <class T> __global__ void copy(const T *in, T *out) {
  __shared__ T tile[kThreads];
  const int index = blockIdx.x * kThreads + threadIdx.x;
  tile[threadIdx.x] = in[index];
  __syncthreads();
  out[index] = tile[mirrored()];
}

// The tile holds other bytes first, so that a fill that does nothing shows.
// memlift-launch: copyOrZero<short><<<1, 64>>>(37, data(37), data(64))
// memlift-launch: copyOrZero<float><<<1, 64>>>(37, data(37), data(64))
// memlift-launch: copyOrZero<float><<<1, 64>>>(0, nullptr, data(64))
// memlift-launch: copyOrZero<double><<<1, 64>>>(37, data(37), data(64))
// memlift-launch: copyOrZero<float4><<<1, 64>>>(37, data(37), data(64))
// memlift-launch: copyOrZero<Triple><<<1, 64>>>(37, data(37), data(64))
// memlift-launch: copyOrZero<Wide><<<1, 64>>>(37, data(37), data(64))
template <class T> __global__ void copyOrZero(unsigned count, const T *in, T *out) {
  __shared__ T tile[kThreads];
  tile[mirrored()] = out[threadIdx.x];
  __syncthreads();
  tile[threadIdx.x] = threadIdx.x < count ? in[threadIdx.x] : T();
  __syncthreads();
  out[threadIdx.x] = tile[mirrored()];
}

// memlift-launch: copyOrFill<<<1, 64>>>(37, data(37), zeros(64))
__global__ void copyOrFill(unsigned count, const float *in, float *out) {
  __shared__ float tile[kThreads];
  tile[threadIdx.x] = threadIdx.x < count ? in[threadIdx.x] : -0.0f;
  __syncthreads();
  out[threadIdx.x] = tile[mirrored()];
}

__device__ __forceinline__ void hashTiles(int count, const unsigned *in, unsigned *out) {
  __shared__ unsigned tile[kThreads];
  unsigned hash = 0;
  for (int t = 0; t < count; ++t) {
    tile[threadIdx.x] = in[t * kThreads + threadIdx.x];
    __syncthreads();
    hash = mix(hash, tile[mirrored()]);
    __syncthreads();
  }
  out[blockIdx.x * kThreads + threadIdx.x] = hash;
}

// The last launch keeps many blocks waiting on memory at once, which is when a wait that is too short shows.
// memlift-launch: staged<2><<<1, 64>>>(0, nullptr, data(64))
// memlift-launch: staged<2><<<1, 64>>>(1, data(64), zeros(64))
// memlift-launch: staged<2><<<1, 64>>>(5, data(5*64), zeros(64))
// memlift-launch: staged<3><<<1, 64>>>(1, data(64), zeros(64))
// memlift-launch: staged<3><<<1, 64>>>(2, data(2*64), zeros(64))
// memlift-launch: staged<3><<<1, 64>>>(7, data(7*64), zeros(64))
// memlift-launch: staged<4><<<1, 64>>>(2, data(2*64), zeros(64))
// memlift-launch: staged<4><<<1, 64>>>(9, data(9*64), zeros(64))
// memlift-launch: staged<4><<<4096, 64>>>(4096, data(4096*64), zeros(4096*64))
template <int Stages> __global__ void staged(int count, const unsigned *in, unsigned *out) {
  hashTiles(count, in, out);
}

// memlift-launch: stagedUntilFalse<<<1, 64>>>(0, nullptr, data(64))
// memlift-launch: stagedUntilFalse<<<1, 64>>>(1, data(64), zeros(64))
// memlift-launch: stagedUntilFalse<<<1, 64>>>(7, data(7*64), zeros(64))
__global__ void stagedUntilFalse(int count, const unsigned *in, unsigned *out) { hashTiles(count, in, out); }

// memlift-launch: grouped<<<1, 64>>>(3, data(3*64), zeros(64))
// memlift-launch: grouped<<<2, 64>>>(13, data(13*64), zeros(2*64))
__global__ void grouped(int count, const unsigned *in, unsigned *out) { hashTiles(count, in, out); }

// memlift-launch: throughRegisters<<<1, 64>>>(0, nullptr, data(64))
// memlift-launch: throughRegisters<<<1, 64>>>(1, data(64), zeros(64))
// memlift-launch: throughRegisters<<<1, 64>>>(5, data(5*64), zeros(64))
__global__ void throughRegisters(int count, const unsigned *in, unsigned *out) { hashTiles(count, in, out); }

// The four tiles are copied whole, zero-filled, filled with 7, and copied in runs.
// memlift-launch: widened<<<1, 64>>>(200, data(512), zeros(64))
// memlift-launch: widened<<<1, 64>>>(201, data(512), zeros(64))
// memlift-launch: widened<<<1, 64>>>(200, data(512, 1), zeros(64))
__global__ void widened(int count, const short *in, unsigned *out) {
  unsigned hash = 0;
  for (int i = mirrored(); i < 8 * kThreads; i += kThreads)
    hash = mix(mix(mix(mix(hash, in[i]), i < count ? in[i] : 0), i < count ? in[i] : 7), in[i]);
  out[threadIdx.x] = hash;
}

// memlift-launch: widenedBlock<<<1, dim3(16, 2, 2)>>>(data(64), zeros(64))
// memlift-launch: widenedBlock<<<1, dim3(16, 2, 2)>>>(data(64, 1), zeros(64))
__global__ void widenedBlock(const short *in, short *out) {
  const int index = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[index] = in[kThreads - 1 - index];
}

// Fewer trips than are unrolled, and more.
// memlift-launch: unrolledCopy<<<1, 64>>>(37, data(37), zeros(37))
// memlift-launch: unrolledCopy<<<1, 64>>>(229, data(229), zeros(229))
__global__ void unrolledCopy(int count, const unsigned *in, unsigned *out) {
  for (int i = threadIdx.x; i < count; i += kThreads)
    out[i] = in[count - 1 - i];
}

// Only the first launch has column 1 on a 16-byte boundary.
// memlift-launch: halo<<<1, 64>>>(data(6*40, 3), zeros(6*34))
// memlift-launch: halo<<<1, 64>>>(data(6*40), zeros(6*34))
__global__ void halo(const float *in, float *out) {
  for (int i = threadIdx.x; i < 6 * 34; i += kThreads)
    out[i] = in[(5 - i / 34) * 40 + 33 - i % 34];
}

// memlift-launch: hintedLoads<<<1, 64>>>(data(2*64, 1), zeros(2*64))
template <class T> __global__ void hintedLoads(const T *in, T *out) {
  for (int half = 0; half < 2; ++half)
    out[half * kThreads + threadIdx.x] = in[half * kThreads + mirrored()];
}

// memlift-launch: hintedStores<<<1, 64>>>(data(64, 1), zeros(4*64, 1))
template <class T> __global__ void hintedStores(const T *in, T *out) {
  for (int copy = 0; copy < 4; ++copy)
    out[copy * kThreads + threadIdx.x] = in[mirrored()];
}

__device__ void hashRows(int count, const unsigned *in, unsigned *out) {
  unsigned hash = 0;
  for (int t = 0; t < count; ++t)
    hash = mix(hash, in[t * kThreads + mirrored()]);
  out[blockIdx.x * kThreads + threadIdx.x] = hash;
}

// The second launch of each is off a 16-byte boundary, and goes element by element.
// memlift-launch: rowsInBulk<<<1, 64>>>(5, data(5 * 64), zeros(64))
// memlift-launch: rowsInBulk<<<1, 64>>>(5, data(5 * 64, 1), zeros(64))
__global__ void rowsInBulk(int steps, const unsigned *in, unsigned *out) { hashRows(steps, in, out); }

// memlift-launch: rowsStaged<<<1, 64>>>(7, data(7 * 64), zeros(64))
// memlift-launch: rowsStaged<<<1, 64>>>(7, data(7 * 64, 1), zeros(64))
__global__ void rowsStaged(int count, const unsigned *in, unsigned *out) { hashRows(count, in, out); }

// memlift-launch: rowsOut<<<1, 64>>>(data(64), zeros(64))
// memlift-launch: rowsOut<<<1, 64>>>(data(64), zeros(64, 1))
__global__ void rowsOut(const unsigned *in, unsigned *out) { out[mirrored()] = in[threadIdx.x]; }

// memlift-launch: ownRows<<<1, 64>>>(data(64), zeros(64 * 32))
// memlift-launch: ownRows<<<1, 64>>>(data(64), zeros(64 * 32, 1))
__global__ void ownRows(const unsigned *in, unsigned *out) {
  const unsigned seed = in[threadIdx.x];
  for (int k = 0; k < 32; ++k)
    out[threadIdx.x * 32 + k] = mix(seed, k);
}

// memlift-launch: prefetched<<<1, 64>>>(5, data(5 * 64), zeros(64))
__global__ void prefetched(int count, const unsigned *in, unsigned *out) {
  unsigned hash = 0;
  for (int t = 0; t < count; ++t)
    hash = mix(hash, in[t * kThreads + threadIdx.x]);
  out[threadIdx.x] = hash;
}

// memlift-launch: neighbours<<<4, 64>>>(data(256), zeros(256))
__global__ void CLUSTERS_OF_TWO neighbours(const unsigned *in, unsigned *out) {
#if __CUDA_ARCH__ >= 900
  out[blockIdx.x * kThreads + threadIdx.x] = in[(blockIdx.x ^ 1) * kThreads + mirrored()];
#endif
}

#include "instances.cuh"
