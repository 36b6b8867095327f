// Padding moves 'gain' by 120 bytes, and only the build with VECTORISED reads it as float4.
// arch: sm_80
// shown-by: edit s/^#define VECTORISED 0/#define VECTORISED 1/
// memlift-launch: k<<<1, 32>>>(data(32), zeros(32))
#define VECTORISED 0
__global__ void k(const float *g, float *out) {
  __shared__ float tile[30][32];
  __shared__ float gain[32];
  for (int r = 0; r < 30; ++r) tile[r][threadIdx.x] = r * 0.5f + threadIdx.x;
  gain[threadIdx.x] = g[threadIdx.x];
  __syncthreads();
  float sum = 0;
  if (threadIdx.x < 30)
    for (int c = 0; c < 32; c += 3) sum += tile[threadIdx.x][c];
#if VECTORISED
  const float4 w = reinterpret_cast<const float4 *>(gain)[threadIdx.x % 8];
  out[threadIdx.x] = sum * (w.x + w.y + w.z + w.w);
#else
  out[threadIdx.x] = sum * gain[31 - threadIdx.x];
#endif
}
