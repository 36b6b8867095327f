// The member is all of its struct today. With another field the row is no longer contiguous.
// arch: sm_90
// shown-by: edit s/^#define TRACK_INDEX 0/#define TRACK_INDEX 1/
// memlift-launch: k<<<1, 64>>>(data(256), zeros(256), zeros(64), 4)
#define TRACK_INDEX 0
struct Best {
  float score;
#if TRACK_INDEX
  int index;
#endif
};
__global__ void k(const float *__restrict__ in, float *__restrict__ out, float *__restrict__ sums, int n) {
  __shared__ Best tile[256];
  for (int c = threadIdx.x; c < 256; c += blockDim.x) tile[255 - c] = Best{2 * in[c]};
  __syncthreads();
  for (int c = threadIdx.x; c < 256; c += blockDim.x) out[c] = tile[c].score;
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += in[i];
  sums[threadIdx.x] = sum;
}
