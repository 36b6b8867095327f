// Reverses the elements of each block.
// memlift-launch: reverse<<<2, 64>>>(data(128), zeros(128))
__global__ void reverse(const float *in, float *out) {
  __shared__ float tile[64];
  tile[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = tile[63 - threadIdx.x];
}
