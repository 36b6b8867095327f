// Each function queues one kernel on the default stream. Pointers are to device memory, and matrices are row-major.
#pragma once

#include <cuda_runtime.h>

constexpr int kHeadDim = 64;
constexpr int kFilterRadius = 3;
constexpr int kFilterSide = 2 * kFilterRadius + 1;

// C = A B, where A is m x k and B is k x n.
void launchSgemm(int m, int n, int k, const float *a, const float *b, float *c);

// The same, faster. n and k are multiples of 4, and the matrices are aligned to 16 bytes.
void launchSgemmBlocked(int m, int n, int k, const float *a, const float *b, float *c);

// The acceleration of each body, whose w is its mass. softening2 is positive.
void launchNbody(int count, const float4 *bodies, float softening2, float4 *accelerations);

// Filters an image with kFilterSide x kFilterSide weights. Pixels outside the image count as zero.
void launchBlur(int width, int height, const float *image, const float *weights, float *out);

// A 3 x 3 convolution layer with zero padding: weights are [filters][channels][3][3], and filters is a multiple of 8.
void launchConvLayer(int width, int height, int channels, int filters, const float *in, const float *weights,
                     float *out);

// softmax(Q K^T / sqrt(kHeadDim)) V for each head. Rows hold kHeadDim values, and keys is positive.
void launchAttention(int heads, int queries, int keys, const float *q, const float *k, const float *v, float *out);

constexpr unsigned blocksFor(int items, int perBlock) { return (items + perBlock - 1) / perBlock; }
