// A discarded branch changes the loaded value. The loader leaves it out, and so does the loop.
// arch: sm_80
// shown-by: edit s/k<false>/k<true>/
// memlift-launch: k<<<1, 256>>>(data(1024), 1024, zeros(256))
template <bool Relu> __global__ void k(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float tile[256];
  float sum = 0;
  for (int t = 0; t < n; t += 256) {
    float v = in[t + threadIdx.x];
    if constexpr (Relu) v = fmaxf(v, 0.f);
    tile[threadIdx.x] = v;
    __syncthreads();
    for (int i = 0; i < 256; ++i) sum += tile[i] * (i ^ threadIdx.x);
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
template __global__ void k<false>(const float *, int, float *);
