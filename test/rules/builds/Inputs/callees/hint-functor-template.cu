// A functor that is a template argument chooses the memory. operator() has no name, so its rivals are not found.
// arch: sm_80
// shown-by: edit s/^#define PLACE InGlobal/#define PLACE InShared/
// memlift-launch: k<<<2, 64>>>(data(128), data(64), zeros(256))
struct InGlobal { __device__ float *operator()(float *, float *global) const { return global; } };
struct InShared { __device__ float *operator()(float *shared, float *) const { return shared; } };
#define PLACE InGlobal
template <class Place> __global__ void k(const float *in, const float *bias, float *out) {
  __shared__ float staged[64];
  staged[threadIdx.x] = 0;
  float *to = Place()(staged, out + blockIdx.x * 64);
  to[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x] + bias[threadIdx.x];
  __syncthreads();
  out[128 + blockIdx.x * 64 + threadIdx.x] = 0;
}
template __global__ void k<PLACE>(const float *, const float *, float *);
