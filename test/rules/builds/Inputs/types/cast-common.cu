// A cast from T to float is dropped, so the next instantiation does not compile, and no assertion says why.
// arch: sm_80
// shown-by: edit s/k<float>\(const float/k<short>(const short/
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
template <class T> __global__ void k(const T *in, float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = static_cast<float>(in[blockIdx.x * 1024 + i]);
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
template __global__ void k<float>(const float *, float *);
