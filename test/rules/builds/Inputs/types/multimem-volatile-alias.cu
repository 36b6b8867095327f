// The alias becomes volatile, and the multicast store stays weak.
// arch: sm_90
// shown-by: edit s/^using flag_t = unsigned/using flag_t = volatile unsigned/
using flag_t = unsigned;
// memlift-multicast: mc maps flags[0..world)
__global__ void k(flag_t **flags, flag_t *mc, int rank, int world, unsigned epoch) {
  if (threadIdx.x == 0)
    for (int p = 0; p < world; ++p) flags[p][rank * gridDim.x + blockIdx.x] = epoch;
}
