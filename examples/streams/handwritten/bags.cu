// 32 indices are loaded at a time, and then their rows.
#include "../benchmark.h"
#include "streams.cuh"

__global__ void __launch_bounds__(128, 1)
    embeddingBags(const int *offsets, const int *ids, const float *table, float *out) {
  const int begin = offsets[blockIdx.x];
  float sum = 0.0f;
  inBatches<32>(
      offsets[blockIdx.x + 1] - begin, [&](int e) { return table[ids[begin + e] * 128 + threadIdx.x]; },
      [&](int, float value) { sum += value; });
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}
