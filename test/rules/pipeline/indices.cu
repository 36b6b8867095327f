// `indices=early` reads a gather's indices a tile before the copies that need them, and none that the original does not.
// RUN: rm -rf %t && mkdir %t && cp %s %t/early.cu && cp %s %t/deep.cu
// RUN: memlift fix %{every-site} --rules=pipeline --set indices=early --require-same %t/early.cu
// RUN: grep -v '^ *//' %t/early.cu | FileCheck %s --implicit-check-not='auto index_tiles'
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -ptx %t/early.cu -o %t/early.ptx
// RUN: memlift lint %{every-site} --rules=pipeline --set indices=early %t/early.cu
// RUN: not memlift lint %{every-site} --rules=pipeline --set indices=early %s | FileCheck %s --check-prefix=SAID
// RUN: memlift fix %{every-site} --rules=pipeline --set indices=early --set stages=3 --set tiles=2 --set copies=unrolled \
// RUN:   --require-same %t/deep.cu
// RUN: grep -A 12 'auto index_tiles' %t/deep.cu | grep -q 'pipeline<3, 2>'
// Only a setting asks for it.
// RUN: memlift fix --eager --rules=pipeline --diff --no-verify %s | FileCheck %s --check-prefix=PLAIN
// PLAIN-NOT: {{^\+.*}}index_tiles
// PLAIN: {{^\+.*}}pipeline
// PLAIN-NOT: {{^\+.*}}index_tiles

// CHECK-LABEL: void guarded(
// CHECK: int rows_next[2]{};
// CHECK-NEXT: auto index_tiles = memlift::register_pipeline([&, first = 0]() mutable {
// CHECK: if (first + row < n) rows_next[pass] = rows[first + row];
// CHECK: memlift::pipeline<2>(
// CHECK: first + row < n ? &table[rows_next[pass] * 8 + lane] : nullptr);
// CHECK-NEXT: }
// CHECK-NEXT: index_tiles.load_next();
// memlift-launch: guarded<<<1, 32>>>(0, indices(1, 9), data(72), zeros(32))
// memlift-launch: guarded<<<1, 32>>>(3, indices(3, 9), data(72), zeros(32))
// memlift-launch: guarded<<<1, 32>>>(16, indices(16, 9), data(72), zeros(32))
// memlift-launch: guarded<<<1, 32>>>(21, indices(21, 9), data(72, 1), zeros(32))
// memlift-launch: guarded<<<1, 32>>>(75, indices(75, 9), data(72), zeros(32))
__global__ void guarded(int n, const int *rows, const float *table, float *out) {
  __shared__ float s[8][8];
  const int lane = threadIdx.x % 8;
  float acc = 0;
  // SAID-DAG: indices.cu:[[#@LINE+1]]:{{.*}}; its indices are read a tile earlier
  for (int first = 0; first < n; first += 8) {
    for (int pass = 0; pass < 2; ++pass) {
      const int row = pass * 4 + threadIdx.x / 8;
      s[row][lane] = first + row < n ? table[rows[first + row] * 8 + lane] : 0.0f;
    }
    __syncthreads();
    for (int row = 0; row < 8; ++row)
      acc = fmaf(acc, 0.875f, s[row][7 - lane]);
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// The pointer to the indices moves, and only their loader still steps it. The copy loop gets a count of its trips.
// CHECK-LABEL: void bumped(
// CHECK: auto index_tiles = memlift::register_pipeline([&, k = 0, slots = slots]() mutable {
// CHECK: memlift::pipeline<2>([&, k = 0](int stage) mutable {
// CHECK: for (int i = threadIdx.x, i_round = 0; i_round < 3 && i < 20; i += 7, ++i_round) {
// CHECK-NEXT: const int slot = slots_next[i_round];
// memlift-launch: bumped<<<1, 7>>>(0, indices(1, 50), data(50), zeros(7))
// memlift-launch: bumped<<<1, 7>>>(1, indices(20, 50), data(50), zeros(7))
// memlift-launch: bumped<<<1, 7>>>(2, indices(40, 50), data(50), zeros(7))
// memlift-launch: bumped<<<1, 7>>>(3, indices(60, 50), data(50), zeros(7))
__global__ void bumped(int n, const unsigned short *slots, const float4 *table, float *out) {
  __shared__ float4 s[20];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    for (int i = threadIdx.x; i < 20; i += 7) {
      const int slot = slots[i];
      s[i] = table[slot];
    }
    slots += 20;
    __syncthreads();
    for (int i = 0; i < 20; ++i)
      acc = fmaf(acc, 0.875f, s[i].z);
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// Both loaders pass over the same tiles, and stop at the same one. The buffers end with the last index that is read.
// CHECK-LABEL: void skips(
// CHECK: auto index_tiles
// CHECK: pages_next = pages[k];
// CHECK: const int page = pages_next;
// memlift-launch: skips<<<1, 128>>>(9, 5, 3, indices(6, 4), data(512), zeros(128))
// memlift-launch: skips<<<1, 128>>>(9, 0, 0, indices(1, 4), data(512), zeros(128))
// memlift-launch: skips<<<1, 128>>>(3, 7, 5, indices(2, 4), data(512, 1), zeros(128))
__global__ void skips(int n, int last, unsigned mask, const int *pages, const float *pool, float *out) {
  __shared__ float s[128];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    if (mask >> k & 1)
      continue;
    const int page = pages[k];
    s[threadIdx.x] = pool[page * 128 + threadIdx.x];
    __syncthreads();
    acc = fmaf(acc, 0.875f, s[127 - threadIdx.x]);
    __syncthreads();
    if (k == last)
      break;
  }
  out[threadIdx.x] = acc;
}

// An index of an index, a copy through a variable, and an index that is its own guard.
// CHECK-LABEL: void twice(
// CHECK: auto index_tiles
// CHECK: ids_next = ids[order[k * 32 + threadIdx.x]];
// CHECK: const float4 &v = table[ids_next];
// memlift-launch: twice<<<1, 32>>>(3, indices(96, 10), indices(10, 7), indices(96, 7) or {-1}, data(7), zeros(32))
__global__ void twice(int n, const int *order, const int *ids, const int *others, const float4 *table, float *out) {
  __shared__ float4 a[32], b[32];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    const float4 v = table[ids[order[k * 32 + threadIdx.x]]];
    a[threadIdx.x] = v;
    const int at = k * 32 + threadIdx.x;
    b[threadIdx.x] = others[at] >= 0 ? table[others[at]] : make_float4(1, 2, 3, 4);
    __syncthreads();
    acc = acc * a[31 - threadIdx.x].x + b[31 - threadIdx.x].w;
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// These read their indices as before, and the finding says why.
// memlift-launch: linked<<<1, 32>>>(3, indices(5, 5), data(160), zeros(32))
__global__ void linked(int n, const int *next, const float4 *table, float *out) {
  __shared__ float4 s[32];
  float acc = 0;
  int at = 0;
  // SAID-DAG: indices.cu:[[#@LINE+1]]:{{.*}}indices=early does not apply, since its indices decide where the next ones are
  for (int k = 0; k < n; ++k) {
    at = next[at];
    s[threadIdx.x] = table[at * 32 + threadIdx.x];
    __syncthreads();
    acc = fmaf(acc, 0.875f, s[31 - threadIdx.x].x);
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// memlift-launch: any_stride<<<1, 13>>>(2, indices(64, 5), data(5), zeros(13))
__global__ void any_stride(int n, const int *rows, const float4 *table, float *out) {
  __shared__ float4 s[32];
  float acc = 0;
  // SAID-DAG: indices.cu:[[#@LINE+1]]:{{.*}}does not apply, since an index cannot wait in a register: its copy loop has no small
  for (int k = 0; k < n; ++k) {
    for (int i = threadIdx.x; i < 32; i += blockDim.x)
      s[i] = table[rows[k * 32 + i]];
    __syncthreads();
    acc = fmaf(acc, 0.875f, s[31 - threadIdx.x].x);
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

__device__ int origin[1];
__device__ int start(int first = origin[0]) { return first & 1; }
// memlift-launch: by_default<<<1, 32>>>(2, data(65), zeros(32))
__global__ void by_default(int n, const float4 *table, float *out) {
  __shared__ float4 s[32];
  float acc = 0;
  // SAID-DAG: indices.cu:[[#@LINE+1]]:{{.*}}does not apply, since an index cannot wait in a register: its load is in a default argument
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = table[start() + k * 32 + threadIdx.x];
    __syncthreads();
    acc = fmaf(acc, 0.875f, s[31 - threadIdx.x].x);
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}
