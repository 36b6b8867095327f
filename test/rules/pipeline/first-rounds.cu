// Of a copy loop with no constant bound, the loader makes the first rounds. The others load where they did.
// RUN: rm -rf %t && mkdir %t && cp %s %t/rounds.cu
// RUN: memlift fix --eager --simplest --require-same --missed --rules=memlift-pipeline %t/rounds.cu | FileCheck %s --check-prefix=SAID
// RUN: grep -v '^ *//' %t/rounds.cu | FileCheck %s
// RUN: nvcc -arch=sm_80 -std=c++14 -Werror all-warnings -Xptxas -v -cubin %t/rounds.cu -o %t/rounds.cubin 2>&1 \
// RUN:   | not grep -E '[1-9][0-9]* bytes stack frame'
// RUN: memlift lint --missed --rules=memlift-pipeline --kernel=in_turn %s | FileCheck %s --check-prefix=PLAIN
// PLAIN-COUNT-2: tile loop not pipelined: this kind of rewrite has never won a measurement

constexpr int Chunk = 64;

// Two loops take turns at one tile, so neither can have stages. The smaller block needs more rounds than are held.
// CHECK-LABEL: (32) in_turn(
// CHECK: float a_next[2]{};
// CHECK: i_round < 2 && i < count; i += blockDim.x, ++i_round) a_next[i_round] = a[first + i];
// CHECK: i_round = 0; i < count; i += blockDim.x, ++i_round)
// CHECK-SAME: s[i] = i_round < 2 ? memlift::pick(a_next, i_round) : a[first + i];
// CHECK: s[i] = 2 * (i_round < 2 ? memlift::pick(b_next, i_round) : b[first + i]);
// memlift-launch: in_turn<<<1, 32>>>(data(150), data(150), 150, zeros(32))
// memlift-launch: in_turn<<<1, 12>>>(data(150), data(150), 150, zeros(12))
__global__ void __launch_bounds__(32) in_turn(const int *b, const float *a, int n, float *out) {
  __shared__ float s[Chunk];
  float acc = 0;
  for (int first = 0; first < n; first += Chunk) {
    const int count = min(Chunk, n - first);
    for (int i = threadIdx.x; i < count; i += blockDim.x) s[i] = a[first + i];
    __syncthreads();
    for (int i = 0; i < count; ++i) acc = acc / 2 + s[i];
    __syncthreads();
  }
  for (int first = 0; first < n; first += Chunk) {
    const int count = min(Chunk, n - first);
    for (int i = threadIdx.x; i < count; i += blockDim.x)
      s[i] = 2 * b[first + i];
    __syncthreads();
    for (int i = 0; i < Chunk; ++i) acc = acc / 2 - s[i];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// The last tile is short, and the compute reads what the one before has left. The loop writes memory, too.
// CHECK-LABEL: (32) leftovers(
// CHECK: memlift::pipeline_if<1>(apart,
// CHECK: memlift::pick(in_next, i_round)
// memlift-launch: leftovers<<<1, 32>>>(data(150), 150, zeros(32))
// memlift-launch: leftovers<<<1, 12>>>(data(150), 150, zeros(12))
// memlift-launch: leftovers<<<1, 12>>>(data(150), 150, alias(0, 70))
__global__ void __launch_bounds__(32) leftovers(const float *in, int n, float *out) {
  __shared__ float s[Chunk];
  for (int first = 0; first < n; first += Chunk) {
    const int count = min(Chunk, n - first);
    for (int i = threadIdx.x; i < count; i += blockDim.x) s[i] = in[first + i];
    __syncthreads();
    out[threadIdx.x] += s[Chunk - 1 - threadIdx.x];
    __syncthreads();
  }
}

// The cut loop is the last subscript, wherever it lies. Both tiles share it.
// CHECK-LABEL: (32) rows_of_two(
// CHECK: in_next[c][r_round] = in[
// CHECK: memlift::pick(in_next[c], r_round)
// CHECK: memlift::pick(ids_next, r_round)
// memlift-launch: rows_of_two<<<1, 32>>>(data(384), data(192), 3, 64, zeros(32))
// memlift-launch: rows_of_two<<<1, 8>>>(data(384), data(192), 3, 64, zeros(8))
__global__ void __launch_bounds__(32) rows_of_two(const float *in, const short *ids, int n, int rows, float *out) {
  __shared__ float s[Chunk][2], t[Chunk];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    for (int r = threadIdx.x; r < rows; r += blockDim.x) {
      if (r == 3) continue;
      for (int c = 0; c < 2; ++c) s[r][c] = -in[(k * rows + r) * 2 + c];
      t[r] = ids[k * rows + r];
    }
    __syncthreads();
    for (int r = 4; r < rows; ++r) acc = acc / 2 + s[r][r & 1] - t[r];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// A loader that left out rounds would start the next tile in the wrong place.
// SAID-DAG: rounds.cu:[[@LINE+4]]:3: remark: tile loop not pipelined: {{.*}} no small, constant bound
__global__ void carries(const short *in, int n, int count, float *out) {
  __shared__ float s[Chunk];
  int at = threadIdx.x;
  for (int k = 0; k < n; ++k) {
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
      s[i] = in[at];
      at += blockDim.x;
    }
    __syncthreads();
    out[k] = s[k];
    __syncthreads();
  }
}

// It would miss an exit in a later round.
// SAID-DAG: rounds.cu:[[@LINE+3]]:3: remark: tile loop not pipelined: {{.*}} no small, constant bound
__global__ void leaves(const short *in, int n, int count, int last, float *out) {
  __shared__ float s[Chunk];
  for (int k = 0; k < n; ++k) {
    for (int i = 0; i < count; ++i) {
      if (k * count + i == last) return;
      s[i] = in[k * count + i];
    }
    __syncthreads();
    out[k] = s[k];
    __syncthreads();
  }
}

// `i_round < 1 && a || b` would not stop the loader.
// SAID-DAG: rounds.cu:[[@LINE+3]]:3: remark: tile loop not pipelined: {{.*}} no small, constant bound
__global__ void either(const short *in, int n, int count, int least, float *out) {
  __shared__ float s[Chunk];
  for (int k = 0; k < n; ++k) {
    for (int i = threadIdx.x; i < count || i < least; i += blockDim.x) s[i] = in[k * count + i];
    __syncthreads();
    out[k] = s[k];
    __syncthreads();
  }
}

// A count of rounds in this type could wrap.
// SAID-DAG: rounds.cu:[[@LINE+3]]:3: remark: tile loop not pipelined: {{.*}} no small, constant bound
__global__ void narrow(const short *in, int n, int count, float *out) {
  __shared__ float s[256];
  for (int k = 0; k < n; ++k) {
    for (signed char i = -128; i < count; ++i) s[i + 128] = in[k * 256 + i];
    __syncthreads();
    out[k] = s[k];
    __syncthreads();
  }
}

// Most of this tile would be loaded as before.
// SAID-DAG: rounds.cu:[[@LINE+3]]:3: remark: tile loop not pipelined: {{.*}} no small, constant bound
__global__ void __launch_bounds__(32) long_tile(const short *in, int n, int count, float *out) {
  __shared__ float s[4096];
  for (int k = 0; k < n; ++k) {
    for (int i = threadIdx.x; i < count; i += blockDim.x) s[i] = in[k * count + i];
    __syncthreads();
    out[k] = s[k];
    __syncthreads();
  }
}

// The `=` before the load is in a comment, so the choice needs its parentheses.
// CHECK-LABEL: (32) commented(
// CHECK: (i_round < 2 ? memlift::pick(in_next, i_round) : in[k * count + i]);
// memlift-launch: commented<<<1, 32>>>(data(192), 3, 64, zeros(32))
__global__ void __launch_bounds__(32) commented(const short *in, int n, int count, float *out) {
  __shared__ float s[Chunk];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    for (int i = threadIdx.x; i < count; i += blockDim.x)
      s[i] = 2 * // sample =
             in[k * count + i];
    __syncthreads();
    acc = acc / 2 + s[threadIdx.x ^ 33];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}
