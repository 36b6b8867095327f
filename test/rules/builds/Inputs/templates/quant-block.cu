// A traits class chooses the struct, whose copied member is a plain int.
// arch: sm_80
// shown-by: fix
#include <cuda_fp16.h>
#include <cstdint>
#define QK8_0 32
typedef half ggml_half;
typedef struct { float d; int qs[QK8_0/4]; } block_q8;
typedef struct { float d; float m; int qs[QK8_0/8]; } block_q4;
enum ggml_type { Q8, Q4 };
template <ggml_type t> struct tt;
template <> struct tt<Q8> { using block = block_q8; static constexpr int qi = 8; };
template <> struct tt<Q4> { using block = block_q4; static constexpr int qi = 4; };
template <ggml_type type, int mmq_y> static __device__ __forceinline__ void load_tiles(const char *__restrict__ x, int *__restrict__ tile, int kb, int stride) {
  using block = typename tt<type>::block; constexpr int qi = tt<type>::qi;
  for (int i = threadIdx.y; i < mmq_y; i += blockDim.y) {
    const block *b = (const block *)x + kb + i * stride + threadIdx.x / qi;
    tile[i * 33 + threadIdx.x] = b->qs[threadIdx.x % qi];
  }
}
template <ggml_type type, int mmq_y> __global__ void k(const char *__restrict__ x, float *__restrict__ dst, int nb, int stride) {
  __shared__ int tile[mmq_y * 33]; float sum = 0;
  for (int kb = 0; kb < nb; kb += 4) {
    load_tiles<type, mmq_y>(x, tile, kb, stride);
    __syncthreads();
    for (int j = 0; j < 32; ++j) sum += tile[threadIdx.x * 33 + j];
    __syncthreads();
  }
  dst[threadIdx.y * 32 + threadIdx.x] = sum;
}
void run(const char *x, float *d) { k<Q8, 32><<<1, dim3(32,4)>>>(x, d, 8, 8); k<Q4, 64><<<1, dim3(32,4)>>>(x, d, 8, 8); }
