// bulk-load spells row(c, len[r]) at the store, outside the `r < rows &&` that made the read safe. Also under pipeline loader=bulk.
// shown-by: fix
// arch: sm_90
// memlift-launch: k<<<1, 128>>>(data(1024), nullptr, 0, zeros(256))
__global__ void k(const float *__restrict__ in, const int *__restrict__ len, int rows, float *__restrict__ out) {
  __shared__ float s[4][256];
  for (int r = 0; r < 4; ++r)
    for (int c = threadIdx.x; c < 256; c += blockDim.x) {
      float v = r < rows && c < len[r] ? in[r * 256 + c] : 0.0f;
      s[r][c] = v;
    }
  __syncthreads();
  for (int c = threadIdx.x; c < 256; c += blockDim.x) out[c] = s[c % 4][255 - c];
}
