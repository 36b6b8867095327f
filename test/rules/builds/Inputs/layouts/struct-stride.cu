// A struct's size is taken from this build, so a longer trailer misaligns the 16-byte copies.
// arch: sm_80
// shown-by: edit s/TAGS = 4/TAGS = 5/
constexpr int TAGS = 4;
struct Packet { float samples[1024]; int tags[TAGS]; };
__global__ void k(const Packet *in, float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = in[blockIdx.x].samples[i];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
// memlift-launch: k<<<2, 128>>>(data(4), zeros(256))
