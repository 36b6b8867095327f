// Asserts __is_same(C::L, Plain) without `typename`, which does not compile.
// arch: sm_80
// shown-by: edit s/^using Layout = Plain/using Layout = Wrap/
// memlift-launch: k<<<1, 256>>>(data(4096), zeros(512))
struct Plain { __device__ static int at(int i) { return i; } };
struct Wrap { __device__ static int at(int i) { return i % 256; } };
using Layout = Plain;
struct Cfg { using L = Layout; };
template <class C> __global__ void k(const float *__restrict__ in, float *__restrict__ out) {
  __shared__ float s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[C::L::at(i)] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[255 - threadIdx.x];
}
template __global__ void k<Cfg>(const float *, float *);
