// A macro is pasted after / and % with no parentheses. As `4 * 8` it suits the original, but not the new index.
// arch: sm_80
// shown-by: edit s/^#define COLS 32/#define COLS 4 * 8/
// memlift-launch: k<<<1, 32>>>(data(1024), zeros(32))
#define COLS 32
__global__ void k(const float *in, float *out) {
  __shared__ float s[32 * COLS];
  for (int i = threadIdx.x; i < 32 * COLS; i += blockDim.x) s[i] = in[i];
  __syncthreads();
  float sum = 0;
  for (int c = 0; c < COLS; ++c) sum += s[(threadIdx.x % 32) * COLS + c];
  out[threadIdx.x] = sum;
}
