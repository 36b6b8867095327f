// Its result depends on its argument, so the loader cannot run ahead of the sum.
// arch: sm_80
// shown-by: fix
// memlift-launch: k<<<2, 128>>>(data(4096), 1024, zeros(256))
#define ROW(i) if (kind == (i)) return ((i) + 1) % 2 * 128;
#define ROWS4(i) ROW(i) ROW(i + 1) ROW(i + 2) ROW(i + 3)
#define ROWS16(i) ROWS4(i) ROWS4(i + 4) ROWS4(i + 8) ROWS4(i + 12)
#define ROWS ROWS16(0) ROWS16(16) ROWS16(32) ROWS16(48) ROWS16(64) ROWS16(80) ROWS16(96) ROWS16(112) ROWS16(128) ROWS16(144)
__device__ int skipOf(int kind) { ROWS return 0; }
__global__ void k(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float tile[128];
  float sum = 0;
  for (int at = 0; at < n; at += 128) {
    tile[threadIdx.x] = in[at + skipOf(sum > 0) + threadIdx.x];
    __syncthreads();
    sum += tile[127 - threadIdx.x];
    __syncthreads();
  }
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}
