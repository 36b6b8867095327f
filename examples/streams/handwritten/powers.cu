// A warp's rows go through shared memory, and leave 16 bytes a thread.
#include "../benchmark.h"
#include "streams.cuh"

constexpr int kPowers = 9;

__global__ void powers(const float *in, float *out) {
  if (!isAligned(out)) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const float x = in[i];
    float power = 1.0f;
    for (int k = 0; k < kPowers; ++k) {
      power *= x;
      out[i * kPowers + k] = power;
    }
    return;
  }
  __shared__ __align__(16) float tiles[8][32 * kPowers];
  float *tile = tiles[threadIdx.x / 32];
  const float x = in[blockIdx.x * blockDim.x + threadIdx.x];
  float power = 1.0f;
#pragma unroll
  for (int k = 0; k < kPowers; ++k)
    tile[lane() * kPowers + k] = power *= x;
  __syncwarp();
#pragma unroll
  for (int first = 0; first < 8 * kPowers; first += 32)
    if (const int i = first + lane(); i < 8 * kPowers)
      reinterpret_cast<Four *>(out + firstOfWarp() * kPowers)[i] = packs(tile)[i];
}
