// Sequences that all threads read. The launches have partial warps, odd addresses, and lengths that end within a tile.
// RUN: rm -rf %t && mkdir %t && cp %s %t/sequences.cu
// DEFINE: %{options} = --eager --simplest --rules=stage,run-ahead %t/sequences.cu -- -arch=sm_80 -Werror all-warnings
// RUN: env MEMLIFT_CACHE_DIR=%t/cache memlift verify --no-infer %{options}
// RUN: env MEMLIFT_CACHE_DIR=%t/cache memlift fix --no-verify %{options}
// RUN: grep -v '^ *//' %t/sequences.cu | FileCheck %s

// The fourth float of a point is not read, and the last point has none.
// CHECK-LABEL: void nearest(
// CHECK: memlift::in_warp_tiles<64, 2, memlift::warp_buffer<{{[0-9]+}}, 1536>>(
// CHECK-COUNT-3: memlift::in_common<const float> &
// memlift-launch: nearest<<<1, 64>>>(data(37), data(4*203-1, 1), zeros(37), 37, 203)
__global__ void nearest(const float *queries, const float *points, int *found, int n, int m) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  const float q = queries[i];
  float best = 1e30f;
  int at = 0;
  for (int j = 0; j < m; ++j) {
    const float d = fabsf(points[4 * j] - q) + fabsf(points[4 * j + 1]) + fabsf(points[4 * j + 2]);
    if (d < best)
      best = d, at = j;
  }
  found[i] = at;
}

struct Charge {
  double place;
  short amount;
};

// Whole structs, members of others, and a walk backwards. Odd lanes sit the loop out.
// CHECK-LABEL: void structs(
// CHECK-DAG: memlift::in_common<const float4> &
// CHECK-DAG: memlift::in_common<const double> &
// CHECK-DAG: memlift::in_common<const short> &
// memlift-launch: structs<<<1, 40>>>(data(90), data(90), zeros(40), 90)
__global__ void structs(const float4 *bodies, const Charge *charges, double *out, int m) {
  double sum = threadIdx.x;
  if (threadIdx.x % 2 == 0)
    for (int j = m - 1; j >= 0; --j) {
      const float4 body = bodies[j];
      sum += body.x + body.y + body.z + body.w + charges[j].place + charges[j].amount;
    }
  out[threadIdx.x] = sum;
}

// The sequence is the same only within a row of the block, which may be less than a warp. Lanes differ in their trips.
// CHECK-LABEL: void by_row(
// CHECK: memlift::in_common<const int> &
// memlift-launch: by_row<<<1, dim3(32, 2)>>>(data(2*120), data(120*32), zeros(64), 120)
// memlift-launch: by_row<<<1, dim3(16, 4)>>>(data(4*120), data(120*32), zeros(4*32), 120)
__global__ void by_row(const int *a, const unsigned *b, unsigned *c, int n) {
  unsigned sum = 0;
  const int last = n - threadIdx.x;
  for (int k = 0; k < last; ++k)
    sum += a[threadIdx.y * n + k] * b[k * 32 + threadIdx.x];
  c[threadIdx.y * 32 + threadIdx.x] = sum;
}

// The stores may reach the sequence.
// CHECK-LABEL: void outer(
// CHECK: memlift::are_disjoint
// CHECK: memlift::in_common<const float> &
// memlift-launch: outer<<<1, 32>>>(data(70), zeros(70*32), 70)
// memlift-launch: outer<<<1, 1>>>(data(70*32), alias(0, 1), 70)
__global__ void outer(const float *x, float *out, int n) {
  for (int j = 0; j < n; ++j)
    out[j * 32 + threadIdx.x] = x[j] + threadIdx.x + 1;
}
