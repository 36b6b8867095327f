// A helper has an alias of its own for the element.
// arch: sm_80
// shown-by: fix
struct Cfg { using T = float; static constexpr int N = 1024; };
template <class C> __device__ void load(typename C::T *dst, const typename C::T *src) {
  using T = typename C::T;
  for (int i = threadIdx.x; i < C::N; i += blockDim.x) { T v = src[i]; dst[i] = v; }
}
template <class C> __global__ void k(const typename C::T *in, typename C::T *out) {
  __shared__ typename C::T s[C::N];
  load<C>(s, in);
  __syncthreads();
  out[threadIdx.x] = s[C::N - 1 - threadIdx.x];
}
void run(float *a) { k<Cfg><<<1,256>>>(a, a); }
