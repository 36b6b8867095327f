// A cast that changes nothing in this build is dropped, so a narrower quant_t no longer rounds.
// arch: sm_80
// shown-by: edit s/quant_t = float/quant_t = int/
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
using quant_t = float;
__global__ void k(const float *in, float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = static_cast<quant_t>(in[blockIdx.x * 1024 + i]);
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
