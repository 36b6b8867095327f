// pad-tile rests on what a function given as a template argument reads, and asserts nothing.
// arch: sm_80
// shown-by: edit s/void k<rowwise>/void k<reverse>/
// memlift-launch: k<<<1, dim3(32, 32)>>>(data(4096), zeros(1024))
__device__ float rowwise(const float *p) { return p[0]; }
__device__ float reverse(const float *p) { return threadIdx.x < 31 ? p[32] : p[0]; }
template <float (*Get)(const float *)> __global__ void k(const float *__restrict__ in, float *__restrict__ out) {
  __shared__ float s[32 * 32];
  s[threadIdx.y * 32 + threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = Get(&s[threadIdx.x * 32 + threadIdx.y]);
}
template __global__ void k<rowwise>(const float *, float *);
