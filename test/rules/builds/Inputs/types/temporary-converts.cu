// `float v` becomes `const float &v`. With another in_t that binds a temporary, and cp.async reads a local address.
// arch: sm_80
// shown-by: edit s/in_t = float/in_t = short/
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
using in_t = float;
__global__ void k(const in_t *in, float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) {
    float v = in[blockIdx.x * 1024 + i];
    row[i] = v;
  }
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
