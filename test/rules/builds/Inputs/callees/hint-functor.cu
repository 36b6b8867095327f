// A functor's store is hinted in place, though left-out text calls it with shared memory.
// arch: sm_80
// shown-by: edit s/^#define STAGED 0/#define STAGED 1/
// memlift-launch: k<<<2, 64>>>(data(128), data(64), zeros(128))
#define STAGED 0
namespace { struct Writer { float *to; __device__ void operator()(int i, float v) const { to[i] = v; } }; }
__global__ void k(const float *in, const float *bias, float *out) {
  const float v = in[blockIdx.x * 64 + threadIdx.x] + bias[threadIdx.x];
  Writer{out + blockIdx.x * 64}(threadIdx.x, v);
#if STAGED
  __shared__ float staged[64];
  Writer{staged}(threadIdx.x, v);
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] += staged[63 - threadIdx.x];
#endif
}
