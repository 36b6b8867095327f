// The kernels with no tile whose hand-made versions are timed in streams.tsv, with the launches that they were timed at.
// Two differ from what was timed, since a launch line cannot say it: `sparse` and `bags` are given their rows' mean
// length, and the largest grid of each map was timed with an `if` in place of its loop of one trip.
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define INLINE __device__ __forceinline__

INLINE int global_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// memlift-launch: columns<<<32, 128>>>(data(4096*4096), data(4096), zeros(4096), 4096, 4096)
// memlift-launch: columns<<<2048, 128>>>(data(256*262144), data(256), zeros(262144), 256, 262144)
// memlift-launch: columns_restrict<<<32, 128>>>(data(4096*4096), data(4096), zeros(4096), 4096, 4096)
// memlift-launch: columns_restrict<<<2048, 128>>>(data(256*262144), data(256), zeros(262144), 256, 262144)
INLINE void add_column(const float *a, const float *y, float *out, int rows, int cols) {
  const int i = global_thread();
  if (i < cols)
    for (int j = 0; j < rows; ++j) out[i] = fmaf(a[j * cols + i], y[j], out[i]);
}
__global__ void columns(const float *a, const float *y, float *out, int rows, int cols) {
  add_column(a, y, out, rows, cols);
}
__global__ void columns_restrict(const float *__restrict__ a, const float *__restrict__ y, float *__restrict__ out,
                                 int rows, int cols) {
  add_column(a, y, out, rows, cols);
}

// memlift-launch: gemm<<<dim3(16, 64), dim3(32, 8)>>>(data(512*512), data(512*512), zeros(512*512), 0.75f, 512)
// memlift-launch: gemm<<<dim3(32, 128), dim3(32, 8)>>>(data(1048576), data(1048576), zeros(1048576), 0.75f, 1024)
// memlift-launch: gemm_restrict<<<dim3(16, 64), dim3(32, 8)>>>(data(262144), data(262144), zeros(262144), 0.75f, 512)
// memlift-launch: gemm_restrict<<<dim3(32, 128), dim3(32, 8)>>>(data(1048576), data(1048576), zeros(1048576), 0.75f, 1024)
INLINE void multiply(const float *a, const float *b, float *c, float alpha, int n) {
  const int j = global_thread(), i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < n && j < n)
    for (int k = 0; k < n; ++k) c[i * n + j] = fmaf(alpha * a[i * n + k], b[k * n + j], c[i * n + j]);
}
__global__ void gemm(const float *a, const float *b, float *c, float alpha, int n) { multiply(a, b, c, alpha, n); }
__global__ void gemm_restrict(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c,
                              float alpha, int n) {
  multiply(a, b, c, alpha, n);
}

// memlift-launch: xyz<<<65536, 256>>>(data(3*16777216), zeros(3*16777216))
__global__ void xyz(const float *in, float *out) {
  const int i = 3 * global_thread();
  const float x = in[i], y = in[i + 1], z = in[i + 2];
  out[i] = fmaf(0.8f, x, -0.6f * y);
  out[i + 1] = fmaf(0.6f, x, 0.8f * y);
  out[i + 2] = z + 1;
}

// memlift-launch: rgb<<<131072, 256>>>(data(3*33554432), zeros(3*33554432))
__global__ void rgb(const uint8_t *in, uint8_t *out) {
  const int i = 3 * global_thread(), r = in[i], g = in[i + 1], b = in[i + 2];
  out[i] = (77 * r + 150 * g + 29 * b) >> 8;
  out[i + 1] = (r + b) >> 1;
  out[i + 2] = 255 - g;
}

// memlift-launch: powers4<<<65536, 256>>>(data(16777216), zeros(4*16777216))
// memlift-launch: powers9<<<32768, 256>>>(data(8388608), zeros(9*8388608))
// memlift-launch: powers32<<<8192, 256>>>(data(2097152), zeros(32*2097152))
template <int K> INLINE void write_powers(const float *in, float *out) {
  const float x = in[global_thread()];
  float power = 1;
#pragma unroll
  for (int k = 0; k < K; ++k) out[global_thread() * K + k] = power *= x;
}
__global__ void powers4(const float *in, float *out) { write_powers<4>(in, out); }
__global__ void powers9(const float *in, float *out) { write_powers<9>(in, out); }
__global__ void powers32(const float *in, float *out) { write_powers<32>(in, out); }

// memlift-launch: closest<<<64, 128>>>(data(3*8192), data(3*8192), zeros(8192), 8192)
// memlift-launch: closest<<<4096, 128>>>(data(3*524288), data(3*1024), zeros(524288), 1024)
__global__ void closest(const float *queries, const float *known, float3 *out, int m) {
  const float *q = queries + 3 * global_thread();
  const float x = q[0], y = q[1], z = q[2];
  float best = INFINITY;
  int index = 0;
  for (int k = 0; k < m; ++k) {
    const float dx = known[3 * k] - x, dy = known[3 * k + 1] - y, dz = known[3 * k + 2] - z;
    const float d = fmaf(dx, dx, fmaf(dy, dy, dz * dz));
    if (d < best) best = d, index = k;
  }
  out[global_thread()] = {best, float(index), 0};
}

// memlift-launch: gravity<<<128, 128>>>(data(3*16384), data(4*16384), zeros(16384), 16384)
// memlift-launch: gravity<<<2048, 128>>>(data(3*262144), data(4*4096), zeros(262144), 4096)
__global__ void gravity(const float *queries, const float *known, float3 *out, int m) {
  const float *q = queries + 3 * global_thread();
  const float x = q[0], y = q[1], z = q[2];
  float3 pull = {};
  for (int k = 0; k < m; ++k) {
    const float dx = known[4 * k] - x, dy = known[4 * k + 1] - y, dz = known[4 * k + 2] - z;
    const float r = rsqrtf(fmaf(dx, dx, fmaf(dy, dy, fmaf(dz, dz, 1e-3f)))), s = known[4 * k + 3] * r * r * r;
    pull = {fmaf(dx, s, pull.x), fmaf(dy, s, pull.y), fmaf(dz, s, pull.z)};
  }
  out[global_thread()] = pull;
}

INLINE float gelu(float x) { return 0.5f * x * __fadd_rn(1, tanhf(0.7978846f * fmaf(0.044715f * x * x, x, x))); }

// memlift-launch: add_float<<<256, 256>>>(data(33554432), data(33554432), zeros(33554432), 33554432)
// memlift-launch: add_float<<<4096, 256>>>(data(33554432), data(33554432), zeros(33554432), 33554432)
// memlift-launch: add_float<<<131072, 256>>>(data(33554432), data(33554432), zeros(33554432), 33554432)
__global__ void add_float(const float *a, const float *b, float *out, int n) {
  for (int i = global_thread(); i < n; i += gridDim.x * blockDim.x) out[i] = a[i] + b[i];
}

// memlift-launch: add_half<<<256, 256>>>(data(33554432), data(33554432), zeros(33554432), 33554432)
// memlift-launch: add_half<<<4096, 256>>>(data(33554432), data(33554432), zeros(33554432), 33554432)
// memlift-launch: add_half<<<131072, 256>>>(data(33554432), data(33554432), zeros(33554432), 33554432)
__global__ void add_half(const __half *a, const __half *b, __half *out, int n) {
  for (int i = global_thread(); i < n; i += gridDim.x * blockDim.x) out[i] = __half(float(a[i]) + float(b[i]));
}

// memlift-launch: gelu_float<<<256, 256>>>(data(33554432), zeros(33554432), 33554432)
// memlift-launch: gelu_float<<<4096, 256>>>(data(33554432), zeros(33554432), 33554432)
// memlift-launch: gelu_float<<<131072, 256>>>(data(33554432), zeros(33554432), 33554432)
__global__ void gelu_float(const float *a, float *out, int n) {
  for (int i = global_thread(); i < n; i += gridDim.x * blockDim.x) out[i] = gelu(a[i]);
}

// memlift-launch: gelu_half<<<256, 256>>>(data(33554432), zeros(33554432), 33554432)
// memlift-launch: gelu_half<<<4096, 256>>>(data(33554432), zeros(33554432), 33554432)
// memlift-launch: gelu_half<<<131072, 256>>>(data(33554432), zeros(33554432), 33554432)
__global__ void gelu_half(const __half *a, __half *out, int n) {
  for (int i = global_thread(); i < n; i += gridDim.x * blockDim.x) out[i] = __half(gelu(float(a[i])));
}

// memlift-launch: brighten<<<256, 256>>>(data(67108864), zeros(67108864), 67108864)
// memlift-launch: brighten<<<4096, 256>>>(data(67108864), zeros(67108864), 67108864)
// memlift-launch: brighten<<<262144, 256>>>(data(67108864), zeros(67108864), 67108864)
__global__ void brighten(const uint8_t *a, uint8_t *out, int n) {
  for (int i = global_thread(); i < n; i += gridDim.x * blockDim.x) out[i] = min(a[i] + 40, 255);
}

// memlift-launch: fields<<<16384, 256>>>(data(5*4194304), data(5*4194304), zeros(5*4194304), 4194304)
__global__ void fields(const float *old, const float *flux, float *out, int n) {
  for (int f = 0; f < 5; ++f) {
    const int i = f * n + global_thread();
    out[i] = fmaf(0.1f, flux[i], old[i]);
  }
}

// memlift-launch: sparse<<<8192, 128>>>(ascending(1048576, 24), indices(24*1048576, 1048576), data(24*1048576), data(1048576), zeros(1048576), 24)
// memlift-launch: sparse<<<128, 128>>>(ascending(16384, 256), indices(256*16384, 16384), data(256*16384), data(16384), zeros(16384), 256)
__global__ void sparse(const int *offsets, const int *ids, const float *values, const float *x, float *y, int length) {
  const int row = global_thread(), begin = offsets[row];
  float sum = 0;
  for (int e = 0; e < length; ++e) sum = fmaf(values[begin + e], x[ids[begin + e]], sum);
  y[row] = sum;
}

// memlift-launch: bags<<<256, 128>>>(indices(256*512, 1048576), data(128*1048576), zeros(256*128), 512)
// memlift-launch: bags<<<16384, 128>>>(indices(16384*32, 1048576), data(128*1048576), zeros(16384*128), 32)
__global__ void bags(const int *ids, const float *table, float *out, int length) {
  float sum = 0;
  for (int e = 0; e < length; ++e) sum += table[ids[blockIdx.x * length + e] * 128 + threadIdx.x];
  out[global_thread()] = sum;
}

// memlift-launch: groups<<<dim3(8, 1024), 128>>>(data(1024*2048), indices(1024*32, 2048), zeros(1024*1024*32), 2048, 32)
__global__ void groups(const float *__restrict__ points, const int *__restrict__ ids, float *__restrict__ out, int n,
                       int samples) {
  const int group = global_thread(), first = (blockIdx.y * gridDim.x * 128 + group) * samples;
  for (int k = 0; k < samples; ++k) out[first + k] = points[blockIdx.y * n + ids[group * samples + k]];
}

// memlift-launch: march<<<dim3(4, 16), dim3(32, 8)>>>(data(128*128*512), zeros(128*128*512), 128, 512)
// memlift-launch: march<<<dim3(8, 32), dim3(32, 8)>>>(data(256*256*256), zeros(256*256*256), 256, 256)
// memlift-launch: march<<<dim3(16, 64), dim3(32, 8)>>>(data(512*512*256), zeros(512*512*256), 512, 256)
__global__ void march(const float *in, float *out, int n, int depth) {
  const int x = global_thread(), y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || x >= n - 1 || y == 0 || y >= n - 1) return;
  for (int z = 1; z < depth - 1; ++z) {
    const int i = (z * n + y) * n + x;
    out[i] = fmaf(0.1f, in[i - n * n] + in[i + n * n] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n], 0.4f * in[i]);
  }
}

// A team of Size threads has a row, and reads it three times.
template <int Size, class Combine> INLINE float reduce(float x, float neutral, Combine combine) {
  for (int d = 16; d; d /= 2) x = combine(x, __shfl_xor_sync(~0u, x, d));
  if constexpr (Size > 32) {
    __shared__ float partial[32];
    const int lane = threadIdx.x % 32;
    if (lane == 0) partial[threadIdx.x / 32] = x;
    __syncthreads();
    x = lane < Size / 32 ? partial[lane] : neutral;
    __syncthreads();
    for (int d = 16; d; d /= 2) x = combine(x, __shfl_xor_sync(~0u, x, d));
  }
  return x;
}
template <int Size> INLINE float sum_of(float x) {
  return reduce<Size>(x, 0, [](float a, float b) { return a + b; });
}

// memlift-launch: norm_warp<<<8192, 128>>>(data(32768*768), data(2*768), zeros(32768*768), 768)
// memlift-launch: norm_warp<<<512, 128>>>(data(2048*2048), data(2*2048), zeros(2048*2048), 2048)
// memlift-launch: norm_block<<<16384, 256>>>(data(16384*4096), data(2*4096), zeros(16384*4096), 4096)
template <int Size> INLINE void normalise(const float *in, const float *gain, float *out, int cols) {
  const int first = global_thread() / Size * cols, rank = threadIdx.x % Size;
  float sum = 0, squares = 0;
  for (int i = rank; i < cols; i += Size) sum += in[first + i];
  const float mean = sum_of<Size>(sum) / cols;
  for (int i = rank; i < cols; i += Size) {
    const float off = in[first + i] - mean;
    squares = fmaf(off, off, squares);
  }
  const float scale = rsqrtf(sum_of<Size>(squares) / cols + 1e-5f);
  for (int i = rank; i < cols; i += Size) out[first + i] = fmaf((in[first + i] - mean) * scale, gain[i], gain[cols + i]);
}
__global__ void norm_warp(const float *__restrict__ in, const float *__restrict__ gain, float *__restrict__ out, int cols) {
  normalise<32>(in, gain, out, cols);
}
__global__ void norm_block(const float *__restrict__ in, const float *__restrict__ gain, float *__restrict__ out, int cols) {
  normalise<256>(in, gain, out, cols);
}

// memlift-launch: softmax_warp<<<16384, 128>>>(data(65536*1024), zeros(65536*1024), 1024)
// memlift-launch: softmax_block<<<4096, 512>>>(data(4096*16384), zeros(4096*16384), 16384)
template <int Size> INLINE void soften(const float *in, float *out, int cols) {
  const int first = global_thread() / Size * cols, rank = threadIdx.x % Size;
  float top = -INFINITY, sum = 0;
  for (int i = rank; i < cols; i += Size) top = fmaxf(top, in[first + i]);
  top = reduce<Size>(top, -INFINITY, [](float a, float b) { return fmaxf(a, b); });
  for (int i = rank; i < cols; i += Size) sum = __fadd_rn(sum, expf(in[first + i] - top));
  const float scale = 1 / sum_of<Size>(sum);
  for (int i = rank; i < cols; i += Size) out[first + i] = expf(in[first + i] - top) * scale;
}
__global__ void softmax_warp(const float *in, float *out, int cols) { soften<32>(in, out, cols); }
__global__ void softmax_block(const float *in, float *out, int cols) { soften<512>(in, out, cols); }

// memlift-launch: matvec<<<32, 128>>>(data(4096*4096), data(4096), zeros(4096), 4096)
// memlift-launch: matvec<<<4096, 128>>>(data(524288*128), data(128), zeros(524288), 128)
// memlift-launch: matvec<<<16384, 128>>>(data(2097152*32), data(32), zeros(2097152), 32)
__global__ void matvec(const float *a, const float *x, float *y, int cols) {
  const int i = global_thread();
  float sum = 0;
  for (int j = 0; j < cols; ++j) sum = fmaf(a[i * cols + j], x[j], sum);
  y[i] = sum;
}

// memlift-launch: softmax_thread<<<64, 128>>>(data(8192*1024), zeros(8192*1024), 1024)
// memlift-launch: softmax_thread<<<2048, 128>>>(data(262144*128), zeros(262144*128), 128)
__global__ void softmax_thread(const float *in, float *out, int cols) {
  const int first = global_thread() * cols;
  float top = -INFINITY, sum = 0;
  for (int j = 0; j < cols; ++j) top = fmaxf(top, in[first + j]);
  for (int j = 0; j < cols; ++j) sum = __fadd_rn(sum, expf(in[first + j] - top));
  for (int j = 0; j < cols; ++j) out[first + j] = expf(in[first + j] - top) / sum;
}

// memlift-launch: linear<<<64, 128>>>(data(16777216), data(16777216), zeros(16777216), 2048, 1024)
// memlift-launch: linear<<<256, 128>>>(data(33554432), data(33554432), zeros(33554432), 1024, 2048)
// memlift-launch: linear<<<2048, 128>>>(data(67108864), data(67108864), zeros(67108864), 256, 2048)
// memlift-launch: linear_restrict<<<64, 128>>>(data(16777216), data(16777216), zeros(16777216), 2048, 1024)
// memlift-launch: linear_restrict<<<256, 128>>>(data(33554432), data(33554432), zeros(33554432), 1024, 2048)
// memlift-launch: linear_restrict<<<2048, 128>>>(data(67108864), data(67108864), zeros(67108864), 256, 2048)
INLINE int first_element(int steps, int channels) {
  return global_thread() / channels * steps * channels + global_thread() % channels;
}
INLINE void recur(const float *a, const float *b, float *y, int steps, int channels) {
  const int first = first_element(steps, channels);
  float h = 0;
  for (int t = 0; t < steps; ++t) {
    const int i = first + t * channels;
    y[i] = h = fmaf(a[i], h, b[i]);
  }
}
__global__ void linear(const float *a, const float *b, float *y, int steps, int channels) {
  recur(a, b, y, steps, channels);
}
__global__ void linear_restrict(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ y,
                                int steps, int channels) {
  recur(a, b, y, steps, channels);
}

// memlift-launch: wkv<<<64, 128>>>(data(16777216), data(16777216), zeros(16777216), 2048, 1024)
// memlift-launch: wkv<<<2048, 128>>>(data(67108864), data(67108864), zeros(67108864), 256, 2048)
__global__ void wkv(const float *a, const float *b, float *y, int steps, int channels) {
  const int first = first_element(steps, channels);
  float numerator = 0, denominator = 0, top = -1e30f;
  for (int t = 0; t < steps; ++t) {
    const int i = first + t * channels;
    const float key = a[i], value = b[i];
    const float now = key + 0.25f, peak = fmaxf(top, now), past = expf(top - peak), fresh = expf(now - peak);
    y[i] = fmaf(past, numerator, fresh * value) / fmaf(past, denominator, fresh);
    const float decayed = top - 0.125f;
    top = fmaxf(decayed, key);
    const float keep = expf(decayed - top), add = expf(key - top);
    numerator = fmaf(keep, numerator, add * value);
    denominator = fmaf(keep, denominator, add);
  }
}

// memlift-launch: flip<<<dim3(256, 256), dim3(32, 32)>>>(data(67108864), zeros(67108864), 8192)
// memlift-launch: flip<<<dim3(256, 1024), dim3(32, 8)>>>(data(67108864), zeros(67108864), 8192)
__global__ void flip(const float *a, float *c, int n) {
  const int i = global_thread(), j = blockIdx.y * blockDim.y + threadIdx.y;
  c[i * n + j] = a[j * n + i];
}

// A block has a head, and shares three of a step's four loads between two barriers.
// memlift-launch: heads<<<dim3(32, 1), 64>>>(data(4194304), data(4194304), data(4194304), data(4194304), zeros(4194304), 2048)
// memlift-launch: heads<<<dim3(32, 8), 64>>>(data(16777216), data(16777216), data(16777216), data(16777216), zeros(16777216), 1024)
// memlift-launch: heads<<<dim3(64, 32), 64>>>(data(33554432), data(33554432), data(33554432), data(33554432), zeros(33554432), 256)
using bf16 = __nv_bfloat16;
__global__ void heads(const bf16 *r, const bf16 *k, const bf16 *w, const bf16 *v, bf16 *y, int steps) {
  __shared__ __align__(16) float rs[64], ks[64], ws[64];
  float state[64] = {};
  for (int t = 0; t < steps; ++t) {
    const int i = ((blockIdx.y * steps + t) * gridDim.x + blockIdx.x) * 64 + threadIdx.x;
    __syncthreads();
    rs[threadIdx.x] = float(r[i]);
    ks[threadIdx.x] = float(k[i]);
    ws[threadIdx.x] = __expf(-__expf(float(w[i])));
    __syncthreads();
    const float value = float(v[i]);
    float sum = 0;
#pragma unroll
    for (int j = 0; j < 64; ++j) {
      state[j] = fmaf(state[j], ws[j], ks[j] * value);
      sum = fmaf(state[j], rs[j], sum);
    }
    y[i] = bf16(sum);
  }
}
