// The pointer is in a base of the parameters' struct.
// arch: sm_80
// shown-by: fix
struct Base { const float *x; float *y; };
template <class T> struct PB { const T *x; T *y; };
template <class T> struct P : PB<T> { int n; };
template <class T> __global__ void k(P<T> p) {
  __shared__ T s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[i] = p.x[i];
  __syncthreads();
  p.y[threadIdx.x] = s[1023 - threadIdx.x];
}
void run(P<float> p) { k<<<1,256>>>(p); }
