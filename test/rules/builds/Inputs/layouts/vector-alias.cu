// The tile is read through an alias of a vector type, and a wider one finds the second stage misaligned.
// arch: sm_80
// shown-by: edit s/vec_t = float2/vec_t = float4/
// memlift-launch: k<<<1, 256>>>(data(1024), 1024, zeros(256))
using vec_t = float2;
__device__ float total(float2 v) { return v.x + v.y; }
__device__ float total(float4 v) { return v.x + v.y + v.z + v.w; }
__global__ void k(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float tile[258];
  float sum = 0;
  for (int t = 0; t < n; t += 256) {
    tile[threadIdx.x] = in[t + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 256; ++i) sum += tile[i] * (i ^ threadIdx.x);
    const vec_t v = reinterpret_cast<const vec_t *>(tile)[threadIdx.x % 64];
    sum += total(v);
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
