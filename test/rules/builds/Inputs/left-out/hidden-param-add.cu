// A macro that this build defines as nothing adds an offset in another.
// arch: sm_80
// flags: -DNO_HALO
// shown-by: no-flags
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
#ifdef NO_HALO
#define HALO_SHIFT
#else
#define HALO_SHIFT + 1
#endif
__global__ void k(const float *in, float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = in[i HALO_SHIFT];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
