// The call of a load function is removed, though another typedef selects an overload that does more.
// arch: sm_80
// shown-by: edit s/sample_t = float/sample_t = int/
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
using sample_t = float;
__device__ float fetch(const float *p) { return *p; }
__device__ int fetch(const int *p) { return *p >> 8; }
__global__ void k(const sample_t *in, sample_t *out) {
  __shared__ sample_t row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = fetch(in + blockIdx.x * 1024 + i);
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
