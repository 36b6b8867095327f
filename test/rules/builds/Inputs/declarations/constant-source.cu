// The table is __constant__ in another build, and cp.async then gets a constant address.
// arch: sm_80
// flags: -DTABLE_IN_GLOBAL
// shown-by: no-flags
#ifdef TABLE_IN_GLOBAL
__device__ float table[1024] = {1, 2, 3};
#else
__constant__ float table[1024] = {1, 2, 3};
#endif
__global__ void k(float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = table[i];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
