// `!kMasked || keep[c]` folds to a constant today, so it is taken to be the same along the row in every build.
// arch: sm_90
// shown-by: edit s/^constexpr bool kMasked = false/constexpr bool kMasked = true/
// memlift-launch: k<<<1, 64>>>(data(256), indices(256, 2), zeros(256), zeros(64), 4)
constexpr bool kMasked = false;
__global__ void k(const float *__restrict__ in, const int *__restrict__ keep, float *__restrict__ out, float *__restrict__ sums, int n) {
  __shared__ float tile[256];
  for (int c = threadIdx.x; c < 256; c += blockDim.x) tile[255 - c] = 2 * in[c];
  __syncthreads();
  for (int c = threadIdx.x; c < 256; c += blockDim.x)
    if (!kMasked || keep[c]) out[c] = tile[c];
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += in[i];
  sums[threadIdx.x] = sum;
}
