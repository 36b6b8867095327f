// memlift-launch: reverse<<<1, 64>>>(data(256*4), zeros(64*4), 256)
__global__ void reverse(const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float tile[64];
  float sum = 0;
  for (int k = 0; k < n; k += 64) {
    tile[threadIdx.x] = in[k + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 64; ++i)
      sum += tile[63 - i];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
// One block an SM waits for each tile, so a pipeline clearly pays.
// memlift-launch: reverse<<<132, 64>>>(data(1 << 24), zeros(64), 1 << 24)
