// A policy that an alias selects is taken as fixed, so the other layout is copied as if contiguous.
// arch: sm_80
// shown-by: edit s/Layout = RowMajor/Layout = ColumnMajor/
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
struct RowMajor { static __device__ int at(int r, int c) { return r * 1024 + c; } };
struct ColumnMajor { static __device__ int at(int r, int c) { return c * 4 + r; } };
using Layout = RowMajor;
__global__ void k(const float *in, float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = in[Layout::at(blockIdx.x, i)];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
