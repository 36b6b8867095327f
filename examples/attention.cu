// Attention with a running softmax, so that the scores are never stored. Four threads share a query.
#include "kernels.h"

constexpr int kRowVectors = kHeadDim / 4;
constexpr int kLanes = 4, kLaneVectors = kRowVectors / kLanes;
constexpr int kQueriesPerBlock = 32, kKeysPerTile = 16;
constexpr int kThreads = kQueriesPerBlock * kLanes;

__device__ __forceinline__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

__device__ __forceinline__ float4 scaled(float4 a, float s) { return make_float4(a.x * s, a.y * s, a.z * s, a.w * s); }

__device__ __forceinline__ float4 plusScaled(float4 sum, float4 a, float s) {
  return make_float4(sum.x + a.x * s, sum.y + a.y * s, sum.z + a.z * s, sum.w + a.w * s);
}

// memlift-launch: attention<<<1, 128>>>(27, 69, data(27*16), data(69*16), data(69*16), zeros(27*16))
// memlift-launch: attention<<<dim3(1, 2), 128>>>(32, 32, data(2*32*16), data(2*32*16), data(2*32*16), zeros(2*32*16))
// memlift-launch: attention<<<1, 128>>>(1, 3, data(16), data(3*16), alias(3), zeros(16))
__global__ void __launch_bounds__(kThreads)
    attention(int queries, int keys, const float4 *__restrict__ q, const float4 *__restrict__ k,
              const float4 *__restrict__ v, float4 *__restrict__ out) {
  __shared__ float4 keyTile[kKeysPerTile][kRowVectors];
  __shared__ float4 valueTile[kKeysPerTile][kRowVectors];
  const int head = blockIdx.y, lane = threadIdx.x % kLanes;
  const int query = blockIdx.x * kQueriesPerBlock + threadIdx.x / kLanes;
  const int queryRow = (head * queries + min(query, queries - 1)) * kRowVectors;

  float4 mine[kLaneVectors], sums[kLaneVectors] = {};
#pragma unroll
  for (int d = 0; d < kLaneVectors; ++d)
    mine[d] = scaled(q[queryRow + d * kLanes + lane], rsqrtf(kHeadDim));
  float largest = -INFINITY, total = 0.0f;

  for (int first = 0; first < keys; first += kKeysPerTile) {
    for (int i = threadIdx.x; i < kKeysPerTile * kRowVectors; i += kThreads) {
      const int row = i / kRowVectors, col = i % kRowVectors;
      const int source = (head * keys + first + row) * kRowVectors + col;
      if (first + row < keys) {
        keyTile[row][col] = k[source];
        valueTile[row][col] = v[source];
      } else {
        keyTile[row][col] = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
        valueTile[row][col] = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
      }
    }
    __syncthreads();

    float scores[kKeysPerTile], tileLargest = largest;
#pragma unroll
    for (int row = 0; row < kKeysPerTile; ++row) {
      float score = 0.0f;
#pragma unroll
      for (int d = 0; d < kLaneVectors; ++d)
        score += dot(mine[d], keyTile[row][d * kLanes + lane]);
      score += __shfl_xor_sync(0xffffffff, score, 1);
      score += __shfl_xor_sync(0xffffffff, score, 2);
      scores[row] = first + row < keys ? score : -INFINITY;
      tileLargest = fmaxf(tileLargest, scores[row]);
    }

    const float rescale = __expf(largest - tileLargest);
    largest = tileLargest;
    total *= rescale;
#pragma unroll
    for (int d = 0; d < kLaneVectors; ++d)
      sums[d] = scaled(sums[d], rescale);
#pragma unroll
    for (int row = 0; row < kKeysPerTile; ++row) {
      const float weight = __expf(scores[row] - largest);
      total += weight;
#pragma unroll
      for (int d = 0; d < kLaneVectors; ++d)
        sums[d] = plusScaled(sums[d], valueTile[row][d * kLanes + lane], weight);
    }
    __syncthreads();
  }

  if (query >= queries)
    return;
#pragma unroll
  for (int d = 0; d < kLaneVectors; ++d)
    out[queryRow + d * kLanes + lane] = scaled(sums[d], 1.0f / total);
}

void launchAttention(int heads, int queries, int keys, const float *q, const float *k, const float *v, float *out) {
  attention<<<dim3(blocksFor(queries, kQueriesPerBlock), heads), kThreads>>>(
      queries, keys, reinterpret_cast<const float4 *>(q), reinterpret_cast<const float4 *>(k),
      reinterpret_cast<const float4 *>(v), reinterpret_cast<float4 *>(out));
}
