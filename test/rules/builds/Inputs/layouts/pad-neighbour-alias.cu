// Padding moves 'gain' by 120 bytes. It is read through vec_t, which is a scalar only today.
// arch: sm_80
// shown-by: edit s/^using vec_t = float;/using vec_t = float4;/
// memlift-launch: k<<<1, 32>>>(data(32), zeros(32), zeros(8))
using vec_t = float;
__global__ void k(const float *g, float *out, vec_t *copy) {
  __shared__ float tile[30][32];
  __shared__ float gain[32];
  for (int r = 0; r < 30; ++r) tile[r][threadIdx.x] = r * 0.5f + threadIdx.x;
  gain[threadIdx.x] = g[threadIdx.x];
  __syncthreads();
  float sum = 0;
  if (threadIdx.x < 30)
    for (int c = 0; c < 32; c += 3) sum += tile[threadIdx.x][c];
  out[threadIdx.x] = sum;
  if (threadIdx.x < 8) copy[threadIdx.x] = reinterpret_cast<const vec_t *>(gain)[threadIdx.x];
}
