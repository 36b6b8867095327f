// Each function queues one kernel on the default stream. Pointers are to device memory, and matrices are row-major.
#pragma once

#ifdef __CUDACC__
#include "benchmark.h"
#endif

#include <cuda_runtime.h>

// cuda_fp16.h is slow to compile, and only two kernels need it.
struct __half; // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

constexpr int kHeadDim = 64;
constexpr int kFilterRadius = 3;
constexpr int kFilterSide = 2 * kFilterRadius + 1;
constexpr int kPointDim = 16, kNeighbours = 4;
constexpr int kTableWidth = 128, kSumsPerList = 8;

// The weights of a point itself, and of the neighbours with which it shares a face, an edge or a corner.
struct StencilWeights {
  float centre, face, edge, corner;
};

// C = A B, where A is m x k and B is k x n.
void launchSgemm(int m, int n, int k, const float *a, const float *b, float *c);

// The same, faster. n and k are multiples of 4, and the matrices are aligned to 16 bytes.
void launchSgemmBlocked(int m, int n, int k, const float *a, const float *b, float *c);

// The same on tensor cores. m and n are multiples of 128, k is one of 32, and the matrices are aligned to 32 bytes.
void launchHgemm(int m, int n, int k, const __half *a, const __half *b, float *c);

// The same with results of half precision, on sm_80 or later. The matrices are aligned to 16 bytes.
void launchHgemmMma(int m, int n, int k, const __half *a, const __half *b, __half *c);

// C = alpha A B + beta C. m and n are multiples of 128, k is one of 8, and the matrices are aligned to 16 bytes.
void launchSgemm2d(int m, int n, int k, float alpha, float beta, const float *a, const float *b, float *c);

// y = A x, where A is m x n. n is a multiple of 4, and A and x are aligned to 16 bytes.
void launchGemv(int m, int n, const float *a, const float *x, float *y);

// The acceleration of each body, whose w is its mass. softening2 is positive.
void launchNbody(int count, const float4 *bodies, float softening2, float4 *accelerations);

// Filters an image with kFilterSide x kFilterSide weights. Pixels outside the image count as zero.
void launchBlur(int width, int height, const float *image, const float *weights, float *out);

// A 3 x 3 convolution layer with zero padding: weights are [filters][channels][3][3], and filters is a multiple of 8.
void launchConvLayer(int width, int height, int channels, int filters, const float *in, const float *weights,
                     float *out);

// softmax(Q K^T / sqrt(kHeadDim)) V for each head. Rows hold kHeadDim values, and keys is positive.
void launchAttention(int heads, int queries, int keys, const float *q, const float *k, const float *v, float *out);

// The same for n queries and n keys, where n is a multiple of 32 and out starts finite. maxima and totals are scratch
// space, with a value for each query of each head.
void launchFlashAttention(int heads, int n, const float *q, const float *k, const float *v, float *out, float *maxima,
                          float *totals);

// One sweep of a 27-point stencil over a volume whose x varies fastest. Points outside the volume count as zero.
void launchStencil(int width, int height, int depth, StencilWeights weights, const float *in, float *out);

// Each query's squared distances to its kNeighbours nearest points, in rising order. Both hold kPointDim values.
void launchNearest(int queryCount, int pointCount, const float *queries, const float *points, float *distances);

// out[list][s] is the sum over j of weights[list][j][s] * table[indices[list][j]], for each s below kSumsPerList. Rows
// hold kTableWidth values, and are aligned to 16 bytes.
void launchGather(int lists, int length, const int *indices, const float *weights, const float *table, float *out);

constexpr unsigned blocksFor(int items, int perBlock) { return (items + perBlock - 1) / perBlock; }
