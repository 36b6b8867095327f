// The cast of the multicast address prints today's type, so a wider element goes to the wrong place.
// arch: sm_90
// shown-by: edit s/^#define REAL float/#define REAL double/
// memlift-launch: k<<<1, 32>>>(data(32), replicas(2, 64), multicast(1), 1, 2)
#define REAL float
// memlift-multicast: mc maps peers[0..world)
__global__ void k(const REAL *__restrict__ in, REAL **peers, void *mc, int rank, int world) {
  const REAL v = in[threadIdx.x];
  for (int p = 0; p < world; ++p) peers[p][rank * 32 + threadIdx.x] = v;
}
