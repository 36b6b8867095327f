// The tensor-core instructions of mma.cu and of its twin. They need sm_80.
#pragma once

#include <cuda_fp16.h>

__device__ __forceinline__ void loadMatrices(unsigned (&out)[4], const half *row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(row)))
               : "memory");
}

__device__ __forceinline__ void loadTransposed(unsigned (&out)[4], const half *row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(row)))
               : "memory");
}

// Adds a 16 x 16 matrix times a 16 x 8 one.
__device__ __forceinline__ void multiplyAdd(float (&sum)[4], const unsigned (&left)[4], unsigned upper,
                                            unsigned lower) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
               "{%0, %1, %2, %3};"
               : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
               : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(upper), "r"(lower));
}

// A warp's 64 x 32 results.
struct WarpSums {
  float sums[4][4][4] = {};

  __device__ __forceinline__ void add(const unsigned (&left)[4][4], const unsigned (&right)[2][4]) {
#pragma unroll
    for (int i = 0; i < 4; ++i)
#pragma unroll
      for (int j = 0; j < 4; ++j)
        multiplyAdd(sums[i][j], left[i], right[j / 2][j % 2 * 2], right[j / 2][j % 2 * 2 + 1]);
  }

  __device__ __forceinline__ void store(half *to, int pitch) const {
    to += threadIdx.x % 32 / 4 * pitch + threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < 4; ++i)
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        *reinterpret_cast<half2 *>(to + i * 16 * pitch + j * 8) = __floats2half2_rn(sums[i][j][0], sums[i][j][1]);
        *reinterpret_cast<half2 *>(to + (i * 16 + 8) * pitch + j * 8) = __floats2half2_rn(sums[i][j][2], sums[i][j][3]);
      }
  }
};
