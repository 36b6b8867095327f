// Normalises quaternions kept as four plain floats each; all four are read before any is written.
// arch: sm_90
// expect: vectorize rewrite
// memlift-launch: normalise_quaternions<<<2, 64>>>(data(4*100), zeros(4*100), 100)
// memlift-launch: normalise_quaternions<<<1, 64>>>(data(4*33, 1), zeros(4*33), 33)
// memlift-launch: normalise_quaternions<<<1, 64>>>(data(4), zeros(4, 2), 1)
// memlift-launch: normalise_quaternions<<<1, 64>>>(data(4*50), alias(0), 50)
#include <cuda_runtime.h>

__global__ void normalise_quaternions(const float* q, float* out, unsigned count) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;

  float w = q[4 * i + 0];
  float x = q[4 * i + 1];
  float y = q[4 * i + 2];
  float z = q[4 * i + 3];
  float inv = rsqrtf(fmaf(w, w, fmaf(x, x, fmaf(y, y, z * z))));
  out[4 * i + 0] = w * inv;
  out[4 * i + 1] = x * inv;
  out[4 * i + 2] = y * inv;
  out[4 * i + 3] = z * inv;
}
