// The static_assert names Big::HALF, not Cfg::HALF, so it holds for another configuration, whose copies overlap.
// arch: sm_80
// shown-by: edit s/k<Big>/k<Small>/
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
struct Big { static constexpr int HALF = 512; };
struct Small { static constexpr int HALF = 128; };
template <class Cfg> __global__ void k(const float *in, float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 512; i += blockDim.x) row[i] = in[i];
  for (int i = threadIdx.x; i < 512; i += blockDim.x) row[Cfg::HALF + i] = in[2048 + i];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x + 128];
}
template __global__ void k<Big>(const float *, float *);
