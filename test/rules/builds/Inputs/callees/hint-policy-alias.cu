// The alias can name a class that gives shared memory, and st.global then gets a shared address.
// arch: sm_80
// shown-by: edit s/^using Scratch = InGlobal/using Scratch = InShared/
// memlift-launch: k<<<2, 64>>>(data(128), data(64), zeros(256))
struct InGlobal { static __device__ float *pick(float *, float *global) { return global; } };
struct InShared { static __device__ float *pick(float *shared, float *) { return shared; } };
using Scratch = InGlobal;
__global__ void k(const float *in, const float *bias, float *out) {
  __shared__ float staged[64];
  staged[threadIdx.x] = 0;
  float *to = Scratch::pick(staged, out + blockIdx.x * 64);
  to[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x] + bias[threadIdx.x];
  __syncthreads();
  out[128 + blockIdx.x * 64 + threadIdx.x] = 0;
}
