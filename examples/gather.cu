// Weighted sums of table rows that a list of indices picks. A block takes one list, and its sums share each row.
#include "kernels.h"

constexpr int kRowVectors = kTableWidth / 4, kRowsPerTile = 16;
constexpr int kThreads = 128, kWarps = kThreads / 32, kSumsPerWarp = kSumsPerList / kWarps;
static_assert(kRowVectors == 32 && kRowsPerTile * kSumsPerList == kThreads);

// memlift-launch: gather<<<2, 128>>>(70, indices(2*70, 50), data(2*70*8), data(50*32), zeros(2*8*32))
// memlift-launch: gather<<<1, 128>>>(3, indices(3, 5), data(3*8, 1), data(5*32), zeros(8*32))
__global__ void __launch_bounds__(kThreads)
    gather(int length, const int *__restrict__ indices, const float *__restrict__ weights,
           const float4 *__restrict__ table, float4 *__restrict__ out) {
  __shared__ float4 rowTile[kRowsPerTile][kRowVectors];
  __shared__ float weightTile[kRowsPerTile * kSumsPerList];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  indices += blockIdx.x * length;
  weights += blockIdx.x * length * kSumsPerList;

  float4 sums[kSumsPerWarp] = {};
  for (int first = 0; first < length; first += kRowsPerTile) {
#pragma unroll
    for (int pass = 0; pass < kRowsPerTile / kWarps; ++pass) {
      const int row = pass * kWarps + warp;
      rowTile[row][lane] = first + row < length ? table[size_t(indices[first + row]) * kRowVectors + lane]
                                                : make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    }
    const int weight = first * kSumsPerList + threadIdx.x;
    weightTile[threadIdx.x] = weight < length * kSumsPerList ? weights[weight] : 0.0f;
    __syncthreads();

#pragma unroll
    for (int row = 0; row < kRowsPerTile; ++row) {
      const float4 value = rowTile[row][lane];
#pragma unroll
      for (int s = 0; s < kSumsPerWarp; ++s) {
        const float scale = weightTile[row * kSumsPerList + warp * kSumsPerWarp + s];
        sums[s].x += scale * value.x;
        sums[s].y += scale * value.y;
        sums[s].z += scale * value.z;
        sums[s].w += scale * value.w;
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int s = 0; s < kSumsPerWarp; ++s)
    out[(blockIdx.x * kSumsPerList + warp * kSumsPerWarp + s) * kRowVectors + lane] = sums[s];
}

void launchGather(int lists, int length, const int *indices, const float *weights, const float *table, float *out) {
  gather<<<lists, kThreads>>>(length, indices, weights, reinterpret_cast<const float4 *>(table),
                              reinterpret_cast<float4 *>(out));
}
