// Once the two types differ, store() has no overload: an obscure error, with no static_assert.
// arch: sm_90
// shown-by: edit s/^using out_t = float/using out_t = double/
using out_t = float;
__global__ void k(const float *__restrict__ in, out_t *__restrict__ out, float *__restrict__ sums, int n) {
  __shared__ float tile[256];
  for (int c = threadIdx.x; c < 256; c += blockDim.x) tile[255 - c] = 2 * in[c];
  __syncthreads();
  for (int c = threadIdx.x; c < 256; c += blockDim.x) out[c] = tile[c];
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += in[i];
  sums[threadIdx.x] = sum;
}
