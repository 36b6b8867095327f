// A three-point stencil that marches up a column, keeping two planes in registers; pointers walk plane by plane.
// arch: sm_90
// expect: run-ahead rewrite
// memlift-launch: diffuse_z<<<dim3(2, 2), dim3(16, 2)>>>(data(20*3*70), zeros(20*3*70), 20, 3, 70, 0.1)
// memlift-launch: diffuse_z<<<dim3(1, 1), dim3(16, 2)>>>(data(5*2*3, 1), zeros(5*2*3, 1), 5, 2, 3, 0.1)
// memlift-launch: diffuse_z<<<dim3(1, 1), dim3(16, 2)>>>(data(5*2*2), data(5*2*2), 5, 2, 2, 0.1)
// memlift-launch: diffuse_z<<<dim3(1, 1), dim3(16, 2)>>>(data(9*2*72), alias(0, 2*9*2), 9, 2, 70, 0.1)
#include <cuda_runtime.h>

// nz is at least 2. The first and last planes of `out` are left alone.
__global__ void diffuse_z(const double* in, double* out, int nx, int ny, int nz, double kappa) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= nx || y >= ny) return;

  const int plane = nx * ny;
  const double* src = in + y * nx + x;
  double* dst = out + y * nx + x + plane;
  double below = src[0], here = src[plane];
  src += 2 * plane;

  for (int z = 1; z < nz - 1; z++) {
    double above = *src;
    *dst = here + kappa * (below + above - 2.0 * here);
    below = here;
    here = above;
    src += plane;
    dst += plane;
  }
}
