// A discarded statement in a widened loop runs for one element in four.
// arch: sm_80
// shown-by: edit s/k<false>/k<true>/
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
template <bool Norm> __global__ void k(const float *__restrict__ in, float *__restrict__ out) {
  __shared__ float row[1024];
  float sum = 0;
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) {
    row[i] = in[blockIdx.x * 1024 + i];
    if constexpr (Norm) sum += in[blockIdx.x * 1024 + i];
  }
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[1023 - threadIdx.x] + sum;
}
template __global__ void k<false>(const float *, float *);
