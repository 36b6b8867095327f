// Runs of adjacent elements with no run-time loop. The check adds odd addresses and overlapping buffers.
// RUN: rm -rf %t && mkdir %t && cp %s %t/runs.cu
// RUN: memlift fix %{every-site} --require-same --rules=vectorize %t/runs.cu -- -arch=sm_90
// RUN: grep -v '^ *//' %t/runs.cu | FileCheck %s
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -Xptxas -warn-lmem-usage,-Werror -cubin %t/runs.cu -o %t/runs.cubin
// RUN: memlift lint %{every-site} --rules=vectorize %t/runs.cu -- -arch=sm_90
#include <cuda_fp16.h>

// All loads come before all stores, so the buffers may overlap. An index that only the addresses used goes.
// CHECK-LABEL: void swap_pairs(
// CHECK:      const int at = 4 * threadIdx.x;
// CHECK-NEXT: auto in_run = memlift::load_run<4>(in[at]);
// CHECK-NEXT: const T a = in_run[0], b = in_run[1];
// CHECK-NEXT: const T c = in_run[2], d = in_run[3];
// CHECK-NEXT: auto out_run = memlift::blank_run<4>(out[at]);
// CHECK-NEXT: out_run[1] = a;
// CHECK:      out_run[2] = d;
// CHECK-NEXT: out_run.write_back();
// memlift-launch: swap_pairs<<<1, 32>>>(data(128), alias(0))
template <class T> __global__ void swap_pairs(const T *in, T *out) {
  const int at = 4 * threadIdx.x;
  const int last = at + 3;
  const T a = in[at], b = in[at + 1];
  const T c = in[at + 2], d = in[last];
  out[at + 1] = a;
  out[at] = b;
  out[last] = c;
  out[at + 2] = d;
}
template __global__ void swap_pairs(const double *, double *);
template __global__ void swap_pairs(const char *, char *);

// CHECK-LABEL: void epilogue(
// CHECK:      for (unsigned r = 0; r < TM; ++r) {
// CHECK-NEXT:   auto C_run = memlift::load_run<TN>(C, (row * TM + r) * n + col * TN + 0u);
// CHECK-NEXT:   #pragma unroll
// CHECK-NEXT:   for (unsigned c = 0; c < TN; ++c)
// CHECK-NEXT:     C_run[c] = alpha * acc[r * TN + c] + beta * C_run[c];
// CHECK-NEXT:   C_run.write_back();
// CHECK-NEXT: }
// memlift-launch: epilogue<2, 8><<<1, 32>>>(data(16 * 32), 32, 2.0f, 0.5f)
// memlift-launch: epilogue<2, 8><<<1, 32>>>(data(15 * 33 + 32), 33, 2.0f, 0.5f)
template <int TM, int TN> __global__ void epilogue(float *C, int n, float alpha, float beta) {
  const int row = threadIdx.x / 4, col = threadIdx.x % 4;
  float acc[TM * TN];
  for (int k = 0; k < TM * TN; ++k)
    acc[k] = row - k;
  for (unsigned r = 0; r < TM; ++r)
    for (unsigned c = 0; c < TN; ++c)
      C[(row * TM + r) * n + col * TN + c] = alpha * acc[r * TN + c] + beta * C[(row * TM + r) * n + col * TN + c];
}
template __global__ void epilogue<2, 8>(float *, int, float, float);

// The toolkit takes halves by reference. A store may feed the next trip's load, unless the test says otherwise.
// CHECK-LABEL: void add_halves(
// CHECK:      memlift::with_runs({{.*}}memlift::are_disjoint
// CHECK:          memlift::read_run<8>(a[base]),
// CHECK:          memlift::written_run<8>(sum[base]),
// CHECK:      for (int k = 0; k < 8; ++k) {
// CHECK-NEXT:   sum_run[k] = float(a_run[k] + b_run[k]) * 0.5f;
// memlift-launch: add_halves<<<1, 32>>>(data(256), data(256), zeros(256))
// memlift-launch: add_halves<<<1, 1>>>(data(9), data(8), alias(0, 1))
__global__ void add_halves(const half *a, const half *b, half *sum) {
  const int base = threadIdx.x * 8;
  for (int k = 0; k < 8; ++k) {
    const int i = base + k;
    sum[i] = float(a[i] + b[i]) * 0.5f;
  }
}

// A thread with a short group runs the original. The index is below zero in thread 0, and wraps round.
// CHECK-LABEL: void tails(
// CHECK:      memlift::with_runs(memlift::in_all_trips<4>([&](int k) { return first + k < n; }),
// CHECK-NEXT:     memlift::read_run<4>([&](int k) { return &in[first + k]; }),
// CHECK:      if (first + k < n)
// CHECK-NEXT:   out_run[k] = in_run[k] + 1;
// memlift-launch: tails<<<1, 32>>>(data(101), zeros(101), 101, 0)
// memlift-launch: tails<<<1, 32>>>(data(101, 1), zeros(101, 1), 101, 1)
__global__ void tails(const int *__restrict__ in, int *__restrict__ out, unsigned n, unsigned back) {
  const unsigned first = threadIdx.x * 4 - back;
#pragma unroll
  for (int k = 0; k < 4; ++k)
    if (first + k < n)
      out[first + k] = in[first + k] + 1;
}

// CHECK-LABEL: void stops_short(
// CHECK:      memlift::in_all_trips<4>([&](int k) { return !((int(threadIdx.x) * 4 + k) >= n); })
// CHECK:      data_run[k] *= 3;
// memlift-launch: stops_short<<<1, 32>>>(data(50), 50)
__global__ void stops_short(short *data, int n) {
  for (int k = 0; k < 4; ++k) {
    const int i = int(threadIdx.x) * 4 + k;
    if (i >= n)
      break;
    data[i] *= 3;
  }
}

struct Body {
  float x, y, z;
  int id;
};

// Every field is read, but only the first two are written.
// CHECK-LABEL: void fields(
// CHECK:      auto body_run = memlift::load_run<1>(*body);
// CHECK-NEXT: const float along = body_run[0].x + body_run[0].y, up = body_run[0].z + body_run[0].id;
// CHECK-NEXT: auto moved_run = memlift::blank_run<2>(moved[threadIdx.x].x);
// CHECK:      auto copies_run = memlift::blank_run<1>(copies[threadIdx.x]);
// memlift-launch: fields<<<1, 32>>>(data(32), data(32), zeros(32))
__global__ void fields(const Body *bodies, Body *moved, Body *copies) {
  const Body *body = bodies + threadIdx.x;
  const float along = body->x + body->y, up = body->z + body->id;
  moved[threadIdx.x].x = along;
  moved[threadIdx.x].y = up;
  copies[threadIdx.x] = Body{up, along, 0, 7};
}

// CHECK-LABEL: int luma(
// CHECK-NEXT: auto pixel_run = memlift::load_run<4>(pixel[0]);
// CHECK-NEXT: return
static __device__ int luma(const unsigned char *pixel) {
  return (pixel[0] + 2 * pixel[1] + pixel[2]) * pixel[3];
}

// Each element is assigned on one side or the other.
// CHECK-LABEL: void either_arm(
// CHECK:      auto out_run = memlift::blank_run<2>(out[2 * threadIdx.x]);
// CHECK:      out_run.write_back();
// memlift-launch: either_arm<<<1, 32>>>(data(128), zeros(64))
__global__ void either_arm(const unsigned char *rgba, int *out) {
  const int light = luma(rgba + 4 * threadIdx.x);
  if (light & 4)
    out[2 * threadIdx.x] = light;
  else
    out[2 * threadIdx.x] = -1;
  out[2 * threadIdx.x + 1] = light >> 3;
}

// Nothing can be stored behind a `return`.
// CHECK-LABEL: float bumped(
// CHECK:      pair_run.write_back();
// CHECK:      return
static __device__ float bumped(float *pair) {
  pair[0] += 1;
  pair[1] += 2;
  return pair[0] - pair[1];
}

// A run that stores is not named by its pointer to const.
// CHECK-LABEL: void read_as_const(
// CHECK:      memlift::load_run<2>(data[i]);
// memlift-launch: read_as_const<<<1, 32>>>(data(64), data(64))
__global__ void read_as_const(float *data, float *pairs) {
  const int i = 2 * threadIdx.x;
  const float bump = bumped(pairs + i);
  __syncthreads();
  const float *old = data;
  const float a = old[i], b = old[i + 1];
  data[i] = b + bump;
  data[i + 1] = a;
}

// An unsigned index may wrap round, so the header gets it apart from its base. What has wrapped before the run does no
// harm.
// CHECK-LABEL: void wraps(
// CHECK:      memlift::with_runs(
// CHECK:          memlift::read_run<4>(ring, at + 0u),
// CHECK:          memlift::written_run<4>(row[0u]),
// CHECK:      memlift::blank_run<2>(ring, at);
// memlift-launch: wraps<<<1, 32>>>(data(132), zeros(128), 4, 4)
// memlift-launch: wraps<<<1, 32>>>(data(129), zeros(128), 1, 4)
__global__ void wraps(int *ring, int *out, unsigned head, unsigned pitch) {
  const unsigned at = head + 4 * threadIdx.x;
  int *row = out + threadIdx.x * pitch;
  for (unsigned k = 0; k < 4; ++k) {
    const unsigned from = at + k;
    row[k] = ring[from] + 1;
  }
  __syncthreads();
  ring[at] = 0;
  ring[at + 1] = 1;
}
