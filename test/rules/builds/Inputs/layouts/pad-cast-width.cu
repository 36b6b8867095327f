// The cast is to float today. As float4 it is misaligned by the padding of 1, and nothing is asserted.
// arch: sm_80
// shown-by: edit s/^using vec_t = float;/using vec_t = float4;/
// memlift-launch: k<<<1, 32>>>(zeros(1024))
using vec_t = float;
__global__ void k(vec_t *out) {
  __shared__ __align__(16) float tile[32][32];
  for (int r = 0; r < 32; ++r) tile[r][threadIdx.x] = threadIdx.x * 0.5f + r;
  __syncthreads();
  for (int c = 0; c < 32; c += 4) out[c * 32 + threadIdx.x] = *reinterpret_cast<vec_t *>(&tile[threadIdx.x][c]);
}
