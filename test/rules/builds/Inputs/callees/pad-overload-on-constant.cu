// Another vec_t chooses the overload that reads a float4, which the padding of 1 misaligns.
// arch: sm_80
// shown-by: edit s/^using vec_t = float;/using vec_t = float4;/
// memlift-launch: k<<<1, 32>>>(zeros(1024))
using vec_t = float;
static __device__ void load(float &to, const float *from) { to = *from; }
static __device__ void load(float4 &to, const float *from) { to = *reinterpret_cast<const float4 *>(from); }
__global__ void k(vec_t *out) {
  __shared__ __align__(16) float tile[32][32];
  for (int r = 0; r < 32; ++r) tile[r][threadIdx.x] = threadIdx.x * 0.5f + r;
  __syncthreads();
  for (int c = 0; c < 32; c += 4) {
    vec_t v;
    load(v, &tile[threadIdx.x][c]);
    out[c * 32 + threadIdx.x] = v;
  }
}
