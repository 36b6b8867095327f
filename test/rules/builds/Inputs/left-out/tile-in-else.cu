// The tile is renamed, though the discarded else branch names it.
// arch: sm_80
// shown-by: fix
// memlift-launch: k<<<1, 256>>>(data(1024), 1024, zeros(256))
template <bool Tiled> __global__ void k(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float tile[256];
  float sum = 0;
  if constexpr (Tiled) {
    for (int t = 0; t < n; t += 256) {
      tile[threadIdx.x] = in[t + threadIdx.x];
      __syncthreads();
      for (int i = 0; i < 256; ++i) sum += tile[i];
      __syncthreads();
    }
  } else {
    tile[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    sum = tile[0];
  }
  out[threadIdx.x] = sum;
}
template __global__ void k<true>(const float *, int, float *);
