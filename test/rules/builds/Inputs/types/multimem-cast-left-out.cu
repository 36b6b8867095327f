// The multicast address gets no cast, since it has the peers' type today. With another element type it counts in floats.
// arch: sm_90
// shown-by: edit s/^using real = float/using real = double/
// memlift-launch: k<<<1, 32>>>(data(32), replicas(2, 64), multicast(1), 1, 2)
using real = float;
// memlift-multicast: mc maps peers[0..world)
__global__ void k(const real *__restrict__ in, real **peers, float *mc, int rank, int world) {
  const real v = in[threadIdx.x];
  for (int p = 0; p < world; ++p) peers[p][rank * 32 + threadIdx.x] = v;
}
