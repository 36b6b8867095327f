// The test names a global constant, which a constant of the kernel hides.
// arch: sm_80
// shown-by: edit s/^constexpr int N = 1024/constexpr int N = 1030/
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
constexpr int N = 1024;
__device__ int at(int r, int c) { return r * N + c; }
__global__ void k(const float *in, float *out) {
  __shared__ float row[1024];
  constexpr int N = 1024;
  for (int i = threadIdx.x; i < N; i += blockDim.x) row[i] = in[at(blockIdx.x, i)];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
