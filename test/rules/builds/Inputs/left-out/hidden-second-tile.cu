// The loop's second barrier goes, though a tile that only discarded branches use needs it.
// arch: sm_80
// shown-by: edit s/k<false>/k<true>/
// memlift-launch: k<<<1, 256>>>(data(1024), data(1024), 1024, zeros(256))
template <bool Masked> __global__ void k(const float *__restrict__ in, const float *__restrict__ mask, int n, float *__restrict__ out) {
  __shared__ float tile[256], weight[256];
  float sum = 0;
  for (int t = 0; t < n; t += 256) {
    tile[threadIdx.x] = in[t + threadIdx.x];
    if constexpr (Masked) weight[threadIdx.x] = mask[t + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 256; ++i) {
      float v = tile[i];
      if constexpr (Masked) v *= weight[i];
      sum += v;
    }
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
template __global__ void k<false>(const float *, const float *, int, float *);
