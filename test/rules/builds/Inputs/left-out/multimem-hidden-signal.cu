// Left-out text hands over to a peer after the stores, and gets no alias fence.
// arch: sm_90
// shown-by: edit s/^#define SIGNAL 0/#define SIGNAL 1/
// memlift-launch: k<<<1, 32>>>(data(32), replicas(2, 64), multicast(1), zeros(1), 1, 2)
#define SIGNAL 0
// memlift-multicast: mc maps peers[0..world)
__global__ void k(const float *__restrict__ in, float **peers, float *mc, unsigned *__restrict__ done, int rank, int world) {
  const float v = in[threadIdx.x];
  for (int p = 0; p < world; ++p) peers[p][rank * 32 + threadIdx.x] = v;
  __syncthreads();
#if SIGNAL
  if (threadIdx.x == 0) {
    __threadfence_system();
    atomicAdd_system(done, 1);
  }
#endif
}
