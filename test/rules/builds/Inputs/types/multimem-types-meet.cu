// The input is taken to be no replica since its type differs today. With the same type, it may be.
// arch: sm_90
// shown-by: edit s/^using in_t = short/using in_t = float/;s/\{zeros\(32\), /{alias(0), /
// memlift-launch: k<<<1, 32>>>(data(32), {zeros(32), zeros(32)}, multicast(1), 2)
using in_t = short;
// memlift-multicast: mc maps peers[0..world)
__global__ void k(const in_t *in, float **peers, float *mc, int world) {
  for (int p = 0; p < world; ++p) peers[p][threadIdx.x] = 0.5f * in[threadIdx.x];
}
