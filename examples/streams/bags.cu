// A block sums the rows of a table that one bag names, with a thread for each of 128 features.
#include "benchmark.h"

// memlift-launch: embeddingBags<<<1, 128>>>(ascending(2, 256), indices(256, 512), data(512*128), zeros(128))
__global__ void embeddingBags(const int *offsets, const int *ids, const float *table, float *out) {
  float sum = 0.0f;
  for (int e = offsets[blockIdx.x]; e < offsets[blockIdx.x + 1]; ++e)
    sum += table[ids[e] * 128 + threadIdx.x];
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}

void launchEmbeddingBags(int bags, const int *offsets, const int *ids, const float *table, float *out) {
  embeddingBags<<<bags, 128>>>(offsets, ids, table, out);
}
