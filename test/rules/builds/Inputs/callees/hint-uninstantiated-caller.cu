// A method's store is hinted in place, though a kernel template that this build never instantiates gives it shared memory.
// arch: sm_80
// shown-by: edit s/^#define KERNEL direct/#define KERNEL staged/
#define KERNEL direct
namespace { struct Writer { float *to; __device__ void put(int i, float v) const { to[i] = v; } }; }
template <class W> __global__ void direct(const float *in, const float *bias, float *out) {
  W{out + blockIdx.x * 64}.put(threadIdx.x, in[blockIdx.x * 64 + threadIdx.x] + bias[threadIdx.x]);
}
template <class W> __global__ void staged(const float *in, const float *bias, float *out) {
  __shared__ float s[64];
  W{s}.put(threadIdx.x, in[blockIdx.x * 64 + threadIdx.x] + bias[threadIdx.x]);
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = s[63 - threadIdx.x];
}
void run(const float *in, const float *bias, float *out) { KERNEL<Writer><<<2, 64>>>(in, bias, out); }
