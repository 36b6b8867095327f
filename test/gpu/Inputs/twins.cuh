// What plain.cu and header.cu have in common. Every kernel reads slots that other threads filled.
#pragma once

#include <cooperative_groups.h>

constexpr int kThreads = 64;

#if __CUDA_ARCH__ >= 900
#define CLUSTERS_OF_TWO __cluster_dims__(2, 1, 1)
#else
#define CLUSTERS_OF_TWO
#endif

// Three 4-byte copies, and two of 16 bytes.
struct Triple {
  float values[3];
};
struct alignas(16) Wide {
  unsigned values[8];
};

__device__ __forceinline__ int mirrored() { return kThreads - 1 - threadIdx.x; }

// The order of the tiles matters to the result.
__device__ __forceinline__ unsigned mix(unsigned hash, unsigned value) { return hash * 31 + value; }
