// `c ? x : 0.0f` rounds an integer through float, and the rewrite copies it exactly.
// arch: sm_80
// shown-by: edit s/T = float/T = int/
// memlift-launch: k<<<1, 128>>>(filled(1024, 16777217), 1000, zeros(128))
using T = float;
__global__ void k(const T *in, int n, T *out) {
  __shared__ T row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = i < n ? in[i] : 0.0f;
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
