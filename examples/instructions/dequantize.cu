// Expands 8-bit codes to floats, with a scale and an offset for each column. The output streams out and is four times
// the input, while every row reads the two tables again: memlift-store-hint.
#include <cuda_runtime.h>

// `columns` counts groups of four.
// memlift-launch: dequantize<<<dim3(2, 3), 32>>>(50, data(3*50), data(50), data(50), zeros(3*50))
// memlift-launch: dequantize<<<dim3(8, 8192), 256>>>(2048, data(8192*2048), data(2048), data(2048), zeros(8192*2048))
__global__ void dequantize(int columns, const char4 *__restrict__ codes, const float4 *__restrict__ scales,
                           const float4 *__restrict__ offsets, float4 *__restrict__ out) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= columns)
    return;
  const size_t at = size_t(blockIdx.y) * columns + column;
  const char4 code = codes[at];
  const float4 scale = scales[column], offset = offsets[column];
  out[at] = make_float4(code.x * scale.x + offset.x, code.y * scale.y + offset.y, code.z * scale.z + offset.z,
                        code.w * scale.w + offset.w);
}
