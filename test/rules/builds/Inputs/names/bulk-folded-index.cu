// `kSwizzle ? … : 0` folds to a constant today, so the row is taken to be contiguous in every build.
// arch: sm_90
// shown-by: edit s/^constexpr bool kSkew = false/constexpr bool kSkew = true/
// memlift-launch: k<<<1, 64>>>(data(256), zeros(256), zeros(64), 4)
constexpr bool kSkew = false;
__global__ void k(const float *__restrict__ in, float *__restrict__ out, float *__restrict__ sums, int n) {
  __shared__ float tile[256 + 32];
  for (int c = threadIdx.x; c < 256; c += blockDim.x) tile[c + (kSkew ? c / 32 * 4 : 0)] = 2 * in[255 - c];
  __syncthreads();
  for (int c = threadIdx.x; c < 256; c += blockDim.x) out[c] = tile[c + (kSkew ? c / 32 * 4 : 0)];
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += in[i];
  sums[threadIdx.x] = sum;
}
