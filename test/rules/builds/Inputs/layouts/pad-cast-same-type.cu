// The cast is to the tile's own type today, so its size is not asserted. With a smaller T the read is misaligned.
// arch: sm_80
// shown-by: edit s/^using T = float;/using T = short;/
// memlift-launch: k<<<1, 32>>>(zeros(1024))
using T = float;
__global__ void k(float *out) {
  __shared__ __align__(16) T tile[32][32];
  for (int r = 0; r < 32; ++r) tile[r][threadIdx.x] = threadIdx.x + r;
  __syncthreads();
  for (int c = 0; c < 32; c += 4) out[c * 32 + threadIdx.x] = *reinterpret_cast<float *>(&tile[threadIdx.x][c]);
}
