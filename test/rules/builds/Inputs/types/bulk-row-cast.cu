// A cast to idx_t is taken to keep its value. A narrower idx_t wraps inside the row.
// arch: sm_90
// shown-by: edit s/^using idx_t = int/using idx_t = unsigned char/
// memlift-launch: k<<<1, 64>>>(data(512), zeros(512), zeros(64), 4)
using idx_t = int;
__global__ void k(const float *__restrict__ in, float *__restrict__ out, float *__restrict__ sums, int n) {
  __shared__ float tile[512];
  for (int c = threadIdx.x; c < 512; c += blockDim.x) tile[511 - c] = 2 * in[c];
  __syncthreads();
  for (int c = threadIdx.x; c < 512; c += blockDim.x) out[c] = tile[idx_t(c)];
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += in[i];
  sums[threadIdx.x] = sum;
}
