// The test names a macro that was undefined after the helper, and does not compile.
// arch: sm_80
// shown-by: fix
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
#define PITCH 1024
__device__ int at(int r, int c) { return r * PITCH + c; }
#undef PITCH
__global__ void k(const float *in, float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = in[at(blockIdx.x, i)];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
