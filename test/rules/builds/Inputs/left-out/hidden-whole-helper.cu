// A helper moves into the loader whole, so its discarded branch changes the caller's sum a tile early.
// arch: sm_80
// shown-by: edit s/k<false>/k<true>/
// memlift-launch: k<<<1, 256>>>(data(1024), 1024, zeros(256))
template <bool Count> __device__ void load(float *tile, const float *src, float &total) {
  tile[threadIdx.x] = src[threadIdx.x];
  if constexpr (Count) total += 1;
}
template <bool Count> __global__ void k(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float tile[256];
  float sum = 0;
  for (int t = 0; t < n; t += 256) {
    load<Count>(tile, in + t, sum);
    __syncthreads();
    for (int i = 0; i < 256; ++i) sum += tile[i] * (i ^ threadIdx.x);
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
template __global__ void k<false>(const float *, int, float *);
