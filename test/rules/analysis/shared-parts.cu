// Each round of a hash uses the last one twice. A rule that followed every use would never finish these kernels.
// RUN: %{status} memlift lint --eager --simplest --missed --arch=sm_90 %s | FileCheck %s --implicit-check-not='not analysed'
#define FOUR(round) round round round round
#define MIX(h) FOUR(FOUR(FOUR(h ^= h << 3; h ^= h >> 5;)))
#define SPLIT(h) FOUR(FOUR(FOUR(h = h / 2 + h / 3;)))

__global__ void table(const float *__restrict__ in, unsigned seed, float *__restrict__ out) {
  unsigned h = seed + threadIdx.x;
  MIX(h)
  // CHECK: [[@LINE+1]]:3: warning: store to 'out' can have the cache hint
  out[blockIdx.x * 256 + threadIdx.x] = in[h % 1024];
}

__global__ void rows(const float *__restrict__ in, int h, float *__restrict__ out) {
  __shared__ float tile[256];
  SPLIT(h)
  // CHECK: [[@LINE+1]]:3: warning: rows can be loaded by bulk copies
  tile[threadIdx.x] = in[h * 256 + threadIdx.x];
  __syncthreads();
  // CHECK: [[@LINE+1]]:3: warning: rows can be converted into a staging tile
  ((short *)out)[h * 256 + threadIdx.x] = tile[threadIdx.x];
}

__global__ void banks(float *out) {
  // CHECK: [[@LINE+1]]:{{.*}} [memlift-pad-tile]
  __shared__ float tile[32][32];
  unsigned h = threadIdx.y;
  MIX(h)
  tile[threadIdx.x][h % 32] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
