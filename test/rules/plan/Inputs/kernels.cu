// Kernels whose gain or loss is plain to see, at the launches of run().
#define KERNEL(name) __global__ void name(const float *__restrict__ in, int n, float *__restrict__ out)

// One block on each multiprocessor waits for every tile, and then computes about as long.
KERNEL(waits) {
  __shared__ float tile[128];
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    tile[threadIdx.x] = in[(blockIdx.x * n + k) * 128 + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 64; ++i) sum += tile[i] * threadIdx.x;
    __syncthreads();
  }
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}

// The loads are a thousandth of the work.
KERNEL(computes) {
  __shared__ float tile[256];
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    tile[threadIdx.x] = in[k * 256 + threadIdx.x];
    __syncthreads();
    for (int round = 0; round < 64; ++round)
      for (int i = 0; i < 256; ++i) sum = sum * tile[i] + threadIdx.x;
    __syncthreads();
  }
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}

// Each thread waits for 180 loads in turn, which asynchronous copies end. A second stage would halve the few
// resident warps, which the compute needs.
KERNEL(crowded) {
  __shared__ float tile[5760];
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    for (int i = threadIdx.x; i < 5760; i += blockDim.x) tile[i] = in[k * 5760 + i];
    __syncthreads();
    for (int i = 0; i < 5760; ++i) sum = sum * 0.5f + tile[i];
    __syncthreads();
  }
  out[blockIdx.x * 32 + threadIdx.x] = sum;
}

// Every read of a column takes 32 wavefronts.
KERNEL(columns) {
  __shared__ float tile[32][32];
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    for (int y = 0; y < 32; ++y) tile[y][threadIdx.x] = sum + y;
    __syncthreads();
    for (int x = 0; x < 32; ++x) sum = sum * 0.5f + tile[threadIdx.x][x];
    __syncthreads();
  }
  out[blockIdx.x * 32 + threadIdx.x] = sum;
}

void run(const float *in, float *out) {
  waits<<<108, 128>>>(in, 1000, out);
  computes<<<8192, 256>>>(in, 8, out);
  crowded<<<8192, 32>>>(in, 8, out);
  columns<<<8192, 32>>>(in, 100, out);
}
