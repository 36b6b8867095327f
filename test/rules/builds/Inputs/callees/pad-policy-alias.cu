// The row length is padded in today's layout class. The alias can name another class, which is left as it was.
// arch: sm_80
// shown-by: edit s/^using Layout = RowMajor/using Layout = ColumnMajor/
// memlift-launch: k<<<1, 32>>>(data(1024), zeros(32))
namespace {
struct RowMajor { static __device__ int at(int r, int c) { return r * 32 + c; } };
struct ColumnMajor { static __device__ int at(int r, int c) { return c * 32 + r; } };
}
using Layout = RowMajor;
__global__ void k(const float *in, float *out) {
  __shared__ float s[32 * 32];
  const int x = threadIdx.x % 32;
  for (int r = 0; r < 32; ++r) s[r * 32 + x] = in[r * 32 + x];
  __syncthreads();
  float sum = 0;
  for (int c = 0; c < 32; ++c) sum += s[Layout::at(x, c)];
  out[x] = sum;
}
