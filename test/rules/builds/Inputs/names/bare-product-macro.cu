// A number in an unparenthesised macro that also holds a name counts as a literal of the kernel.
// arch: sm_80
// shown-by: edit s/PITCH 4 \*/PITCH 5 */
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
#define WIDTH 257
#define PITCH 4 * WIDTH
__global__ void k(const float *in, float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = in[blockIdx.x * PITCH + i];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
