// A macro chooses the array's memory space. With __shared__, st.global gets a shared address.
// arch: sm_80
// shown-by: edit s/^#define ON_CHIP 0/#define ON_CHIP 1/
// memlift-launch: k<<<1, 64>>>(data(64), zeros(64))
#define ON_CHIP 0
#if ON_CHIP
__shared__ float scratch[64];
#else
__device__ float scratch[64];
#endif
__global__ void k(const float *in, float *out) {
  scratch[threadIdx.x] = in[threadIdx.x] * 2;
  __syncthreads();
  out[threadIdx.x] = scratch[63 - threadIdx.x];
}
