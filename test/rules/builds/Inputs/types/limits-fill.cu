// numeric_limits<T>::lowest() is 0 for unsigned, so it becomes a zero fill. With int it is not.
// arch: sm_80
// shown-by: edit s/key_type = unsigned/key_type = int/
// memlift-launch: k<<<1, 128>>>(data(1024), 1000, zeros(128))
#include <cuda/std/limits>
using key_type = unsigned;
__global__ void k(const key_type *in, int n, key_type *out) {
  __shared__ key_type row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = i < n ? in[i] : cuda::std::numeric_limits<key_type>::lowest();
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = max(row[threadIdx.x], row[1023 - threadIdx.x]);
}
