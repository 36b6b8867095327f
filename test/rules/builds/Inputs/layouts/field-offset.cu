// A member's offset and its struct's size are taken from this build, so another HEADER misaligns the 16-byte copies.
// arch: sm_80
// shown-by: edit s/HEADER = 4/HEADER = 3/
constexpr int HEADER = 4;
struct Packet { int header[HEADER]; float samples[1024]; };
__global__ void k(const Packet *in, float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = in[blockIdx.x].samples[i];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
