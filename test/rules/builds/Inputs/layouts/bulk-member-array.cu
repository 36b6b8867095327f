// The output's struct has one channel today. With three, the row is not contiguous.
// arch: sm_90
// shown-by: edit s/^#define CHANNELS 1/#define CHANNELS 3/
// memlift-launch: k<<<1, 64>>>(data(256), zeros(256), zeros(64), 4)
#define CHANNELS 1
struct Pixel { float channel[CHANNELS]; };
__global__ void k(const float *__restrict__ in, Pixel *__restrict__ out, float *__restrict__ sums, int n) {
  __shared__ float tile[256];
  for (int c = threadIdx.x; c < 256; c += blockDim.x) tile[255 - c] = 2 * in[c];
  __syncthreads();
  for (int c = threadIdx.x; c < 256; c += blockDim.x) out[c].channel[0] = tile[c];
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += in[i];
  sums[threadIdx.x] = sum;
}
