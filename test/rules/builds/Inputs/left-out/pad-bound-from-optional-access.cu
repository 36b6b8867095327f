// The block's width is bounded only by an access to another array, which the build without -DTRACE lacks.
// arch: sm_80
// flags: -DTRACE
// shown-by: no-flags
#ifdef TRACE
// memlift-launch: k<<<1, 32>>>(data(1024), zeros(64), zeros(64))
#else
// memlift-launch: k<<<1, 64>>>(data(1024), zeros(64), zeros(64))
#endif
__global__ void k(const float *in, float *out, float *trace) {
  __shared__ float s[32 * 32];
  __shared__ float seen[32];
#ifdef TRACE
  seen[threadIdx.x] = in[threadIdx.x];
#endif
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[i] = in[i];
  __syncthreads();
  float sum = 0;
  for (int r = 0; r < 16; ++r) sum += s[r * 32 + threadIdx.x] * s[(threadIdx.x % 32) * 32 + r];
  out[threadIdx.x] = sum;
#ifdef TRACE
  trace[threadIdx.x] = seen[31 - threadIdx.x];
#endif
}
