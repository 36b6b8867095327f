// Each thread writes a row of nine values: the powers of its input. The inputs are a multiple of 256.
#include "benchmark.h"

constexpr int kPowers = 9;

// memlift-launch: powers<<<2, 256>>>(data(512), zeros(512*9))
__global__ void powers(const float *in, float *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = in[i];
  float power = 1.0f;
  for (int k = 0; k < kPowers; ++k) {
    power *= x;
    out[i * kPowers + k] = power;
  }
}

void launchPowers(int count, const float *in, float *out) { powers<<<count / 256, 256>>>(in, out); }
