// The barrier comes from a class that an alias names. With the other class it is only a warp's.
// arch: sm_90
// shown-by: edit s/^using Team = Block/using Team = Warp/
// memlift-launch: k<<<1, 64>>>(data(256), zeros(256), zeros(64), 4)
struct Block { static __device__ void sync() { __syncthreads(); } };
struct Warp { static __device__ void sync() { __syncwarp(); } };
using Team = Block;
__global__ void k(const float *__restrict__ in, float *__restrict__ out, float *__restrict__ sums, int n) {
  __shared__ float tile[256];
  for (int c = threadIdx.x; c < 256; c += blockDim.x) tile[c ^ 1] = 2 * in[c];
  Team::sync();
  for (int c = threadIdx.x; c < 256; c += blockDim.x) out[c] = tile[c];
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += in[i];
  sums[threadIdx.x] = sum;
}
