// The test names Wide::PITCH, not Cfg::PITCH, so another configuration gets misaligned 16-byte copies.
// arch: sm_80
// shown-by: edit s/k<Wide>/k<Odd>/
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
struct Wide { static constexpr int PITCH = 1024; };
struct Odd { static constexpr int PITCH = 1030; };
template <class Cfg> __global__ void k(const float *in, float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = in[blockIdx.x * Cfg::PITCH + i];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
template __global__ void k<Wide>(const float *, float *);
