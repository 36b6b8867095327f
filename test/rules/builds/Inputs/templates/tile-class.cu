// The tile is a Tile<T, N> with an operator[].
// arch: sm_80
// shown-by: fix
template <class T, int N> struct Tile { T d[N]; __device__ T &operator[](int i) { return d[i]; } };
template <class T> __global__ void k(const T *in, T *out) {
  __shared__ Tile<T, 1024> s;
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[1023 - threadIdx.x];
}
void run(float *p) { k<<<1,256>>>(p, p); }
