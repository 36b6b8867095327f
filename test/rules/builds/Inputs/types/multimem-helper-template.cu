// In a helper template the cast of the multicast address prints today's T.
// arch: sm_90
// shown-by: edit s/^#define REAL float/#define REAL double/
// memlift-launch: k<<<1, 32>>>(data(32), replicas(2, 64), multicast(1), 1, 2)
#define REAL float
template <class T> static __device__ void to_all(T **peers, void *mc, int world, int at, T v) {
  for (int p = 0; p < world; ++p) peers[p][at] = v;
}
// memlift-multicast: mc maps peers[0..world)
template <class T> __global__ void k(const T *__restrict__ in, T **peers, void *mc, int rank, int world) {
  to_all(peers, mc, world, rank * 32 + threadIdx.x, in[threadIdx.x]);
}
template __global__ void k<REAL>(const REAL *, REAL **, void *, int, int);
