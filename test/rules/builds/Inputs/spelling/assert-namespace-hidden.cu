// Asserts detail::Args inside lib, where that means lib::detail.
// arch: sm_80
// shown-by: fix
namespace detail { struct Args { const float *in; float *out; }; }
namespace lib { namespace detail { struct Other; }
template <class P> __global__ void k(P p) {
  __shared__ float s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[i] = p.in[i];
  __syncthreads();
  p.out[threadIdx.x] = s[1023 - threadIdx.x];
} }
void run(detail::Args a) { lib::k<<<1,256>>>(a); }
