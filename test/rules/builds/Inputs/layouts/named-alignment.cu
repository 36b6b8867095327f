// The tile's alignment comes from a named constant, and is neither tested nor declared.
// arch: sm_80
// shown-by: edit s/VEC = 4/VEC = 1/
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
constexpr int VEC = 4;
__global__ void k(const float *in, float *out) {
  __shared__ float scale;
  __shared__ __align__(VEC * sizeof(float)) float row[1024];
  if (threadIdx.x == 0) scale = 2 * in[0];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = in[i];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = scale * row[threadIdx.x] + row[1023 - threadIdx.x];
}
