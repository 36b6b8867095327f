// Writes `const decltype(auto) *v`, which does not compile.
// arch: sm_80
// shown-by: fix
// memlift-launch: k<<<2, 128>>>(data(4096), 300, zeros(512))
#include <cuda_fp16.h>
__global__ void k(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float s[256];
  for (int i = threadIdx.x; i < 256; i += blockDim.x) {
    const int j = blockIdx.x * 256 + i;
    decltype(auto) v = j < n ? in[j] : 0.f; s[i] = v;
  }
  __syncthreads();
  for (int c = threadIdx.x; c < 256; c += blockDim.x) out[blockIdx.x * 256 + c] = s[255 - c];
}
