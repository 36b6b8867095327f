// The parameters' struct is a member of a traits class.
// arch: sm_80
// shown-by: fix
template <class T_> struct Cfg { using T = T_; struct Params { const T *in; T *out; int n; }; };
template <class C> __global__ void k(typename C::Params p) {
  using T = typename C::T;
  __shared__ T s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[i] = p.in[i];
  __syncthreads();
  p.out[threadIdx.x] = s[1023 - threadIdx.x];
}
void run(Cfg<float>::Params a) { k<Cfg<float>><<<1,256>>>(a); }
