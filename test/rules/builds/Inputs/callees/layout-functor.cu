// An index functor of a template is taken as fixed, so the other one is copied as if contiguous.
// arch: sm_80
// shown-by: edit s/k<Forward>/k<Backward>/
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
struct Forward { __device__ int operator()(int i) const { return i; } };
struct Backward { __device__ int operator()(int i) const { return 1023 - i; } };
template <class Order> __global__ void k(const float *in, float *out) {
  __shared__ float row[1024];
  Order order;
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = in[order(i)];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] - row[1023 - threadIdx.x];
}
template __global__ void k<Forward>(const float *, float *);
