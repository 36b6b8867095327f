// Every knob changes the rewrite as it says, and the result is the same for trip counts on both sides of a stage.
// RUN: rm -rf %t && mkdir %t && cp %s %t/tiles.cu && cp %s %t/hints.cu
// RUN: memlift fix --eager --simplest --require-same --missed --rules=pipeline --set tiles=4 --set stages=3 %t/tiles.cu \
// RUN:   | FileCheck %s --check-prefix=SAID
// RUN: grep -v '^ *//' %t/tiles.cu | FileCheck %s --check-prefix=TILES
// RUN: memlift fix --eager --simplest --require-same --rules=pipeline --set cache=ca --set l2=256 --set unroll=both %t/hints.cu
// RUN: grep -v '^ *//' %t/hints.cu | FileCheck %s --check-prefix=HINTS
// RUN: nvcc -arch=sm_80 -std=c++14 -Werror all-warnings -ptx %t/hints.cu -o - | FileCheck %s --check-prefix=PTX
// RUN: memlift fix --eager --simplest --diff --no-verify --rules=pipeline --kernel=sums --set staging=registers %s \
// RUN:   | FileCheck %s --check-prefix=REGISTERS

// TILES-LABEL: void sums(
// TILES-NEXT: s_stages[12][32];
// TILES: memlift::pipeline<3, 4>(
// TILES: #pragma unroll 4
// TILES-NEXT: for (
// TILES: if (tiles.begins_stage()) {
// TILES-NEXT: tiles.wait();
// TILES-NEXT: __syncthreads();
// TILES-NEXT: }
// TILES-NEXT: tiles.load_next();
// HINTS-LABEL: void sums(
// HINTS: memlift::copy_async({{.*}}, memlift::hints<memlift::ca, 256>());
// HINTS: #pragma unroll 2
// HINTS: #pragma unroll
// HINTS-NEXT: for (int i = 0;
// PTX: cp.async.ca.shared.global.L2::256B [{{.*}}], 16;
// REGISTERS: {{^\+}} auto tiles = memlift::register_pipeline
// memlift-launch: sums<<<1, 32>>>(data(32), 0, zeros(32))
// memlift-launch: sums<<<1, 32>>>(data(32), 1, zeros(32))
// memlift-launch: sums<<<1, 32>>>(data(128), 4, zeros(32))
// memlift-launch: sums<<<1, 32>>>(data(160), 5, zeros(32))
// memlift-launch: sums<<<1, 32>>>(data(864), 27, zeros(32))
__global__ void sums(const float4 *in, int n, float *out) {
  __shared__ float4 s[32];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * 32 + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 4; ++i)
      acc = acc * 0.5f + s[threadIdx.x ^ i].y;
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// The last iterations have no barrier of their own, so one goes before the write to what they read.
// TILES-LABEL: void reads_table(
// TILES: acc = acc * table[k]
// TILES-NEXT: }
// TILES-NEXT: __syncthreads();
// memlift-launch: reads_table<<<1, 64>>>(data(448), 7, zeros(64))
__global__ void reads_table(const int *__restrict__ in, int n, int *__restrict__ out) {
  __shared__ int s[64], table[64];
  int acc = 0;
  table[threadIdx.x] = threadIdx.x;
  for (int k = 0;; ++k) {
    if (k == n) break;
    __syncthreads();
    s[threadIdx.x] = in[k * 64 + threadIdx.x];
    __syncthreads();
    acc = acc * table[k] + s[threadIdx.x ^ 33];
  }
  if (threadIdx.x < n - 1) table[threadIdx.x] = acc;
  __syncthreads();
  out[threadIdx.x] = table[63 - threadIdx.x];
}

// SAID: tiles.cu:[[@LINE+4]]:3: remark: tile loop not pipelined: several tiles can share a barrier only if
// memlift-launch: writes<<<1, 32>>>(data(96), 3, zeros(96))
__global__ void writes(const int *__restrict__ in, int n, int *__restrict__ out) {
  __shared__ int s[32];
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * 32 + threadIdx.x];
    __syncthreads();
    out[(threadIdx.x + k) % 32] += s[threadIdx.x ^ 1];
    __syncthreads();
  }
}
