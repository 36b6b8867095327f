// A thread takes eight adjacent elements at a time, and loads four such packs before it stores any.
#include "../benchmark.h"
#include "streams.cuh"

#include <cuda_fp16.h>

using Eight = Pack<__half>;
struct Operands {
  Eight a, b;
};

__global__ void addHalves(int n, const __half *a, const __half *b, __half *out) {
  if (n % 8 || !isAligned(a) || !isAligned(b) || !isAligned(out) || !areApart(out, n, a, n) ||
      !areApart(out, n, b, n)) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
      out[i] = __half(float(a[i]) + float(b[i]));
    return;
  }
  const int first = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
  inBatches<4>((n / 8 - first + stride - 1) / stride,
               [&](int t) { return Operands{packs(a)[first + t * stride], packs(b)[first + t * stride]}; },
               [&](int t, Operands both) {
                 Eight sums;
#pragma unroll
                 for (int e = 0; e < 8; ++e)
                   sums.at[e] = __half(float(both.a.at[e]) + float(both.b.at[e]));
                 reinterpret_cast<Eight *>(out)[first + t * stride] = sums;
               });
}
