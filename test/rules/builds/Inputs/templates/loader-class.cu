// The copy is in a method of Loader<T>.
// arch: sm_80
// shown-by: fix
template <class T> struct Args { const T *in; T *out; int n; };
template <class T> struct Loader { const T *p; __device__ void load(T *dst, int n) const { for (int i = threadIdx.x; i < n; i += blockDim.x) dst[i] = p[i]; } };
template <class T> __global__ void k(Args<T> a) {
  __shared__ T s[1024];
  Loader<T> l{a.in}; l.load(s, 1024);
  __syncthreads();
  a.out[threadIdx.x] = s[1023 - threadIdx.x];
}
void run(Args<float> a) { k<<<1,256>>>(a); }
