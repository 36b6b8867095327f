// The method comes from a base class that an alias chooses, and nothing is asserted.
// arch: sm_80
// shown-by: edit s/^using Layout = Plain/using Layout = Wrap/
// memlift-launch: k<<<1, 256>>>(data(4096), zeros(512))
struct Plain { __device__ static int at(int i) { return i; } };
struct Wrap { __device__ static int at(int i) { return i % 256; } };
using Layout = Plain;
struct Cfg : Layout {};
__global__ void k(const float *__restrict__ in, float *__restrict__ out) {
  __shared__ float s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[Cfg::at(i)] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[255 - threadIdx.x];
}
