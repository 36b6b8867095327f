// A functor that does nothing in this instantiation is taken to do nothing in all.
// arch: sm_80
// shown-by: edit s/k<Nothing>/k<Double>/
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
struct Nothing { __device__ void operator()(float &) const {} };
struct Double { __device__ void operator()(float &x) const { x *= 2; } };
template <class Op> __global__ void k(const float *in, float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) {
    row[i] = in[i];
    Op()(row[i]);
  }
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
template __global__ void k<Nothing>(const float *, float *);
