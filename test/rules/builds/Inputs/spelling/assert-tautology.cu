// The template parameter has the name of its argument, so __is_same(Layout, Layout) stops nothing.
// arch: sm_80
// shown-by: edit s/k<Layout>\(const/k<Clamp>(const/
// memlift-launch: k<<<1, 256>>>(data(4096), zeros(512))
struct Layout { __device__ static int at(int i) { return i; } };
struct Clamp { __device__ static int at(int i) { return i % 256; } };
template <class Layout> __global__ void k(const float *__restrict__ in, float *__restrict__ out) {
  __shared__ float s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[Layout::at(i)] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[255 - threadIdx.x];
}
template __global__ void k<Layout>(const float *, float *);
