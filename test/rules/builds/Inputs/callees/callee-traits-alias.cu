// A policy reached through `using Layout = typename Traits::Layout` is not pinned if the file has no rival yet.
// arch: sm_80
// shown-by: edit s/^\/\/ later: //; s/void k<Plain>/void k<Wrap>/
// memlift-launch: k<<<1, 256>>>(data(4096), zeros(512))
struct Plain { struct Layout { __device__ static int at(int i) { return i; } }; };
// later: struct Wrap { struct Layout { __device__ static int at(int i) { return i % 256; } }; };
template <class Traits> __global__ void k(const float *__restrict__ in, float *__restrict__ out) {
  using Layout = typename Traits::Layout;
  __shared__ float s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[Layout::at(i)] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[255 - threadIdx.x];
}
template __global__ void k<Plain>(const float *, float *);
