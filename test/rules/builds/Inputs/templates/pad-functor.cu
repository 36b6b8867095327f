// The functor is declared after the kernel, and takes only a const float &.
// arch: sm_80
// shown-by: fix
template <class T, class F> __global__ void k(const T *__restrict__ in, T *__restrict__ out, F f) {
  __shared__ T s[32][32];
  s[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = f(s[threadIdx.x][threadIdx.y]);
}
struct Relu { __device__ float operator()(const float &a) const { return a > 0 ? a : 0; } };
void run(float *a) { k<<<1,dim3(32,32)>>>(a, a, Relu{}); }
