// A function that returns a load, or a fill in its place, is called by the loader.
// RUN: rm -rf %t && mkdir %t && cp %s %t/getters.cu
// RUN: memlift fix --eager --simplest --require-same --missed --rules=memlift-pipeline %t/getters.cu | FileCheck %s --check-prefix=SAID
// RUN: grep -v '^ *//' %t/getters.cu | FileCheck %s

constexpr int T = 32;

__device__ float or_else(const float *line, int at, int length, float outside = 0) {
  if (at < 0 || at >= length) return outside;
  return line[at];
}

// CHECK-LABEL: void bordered(
// CHECK: in_next = or_else(in, k * T + x - 3, length);
// CHECK: const float v = in_next;
// memlift-launch: bordered<<<1, 32>>>(data(80), 3, 80, zeros(32))
__global__ void bordered(const float *in, int n, int length, float *out) {
  __shared__ float s[T];
  const int x = threadIdx.x;
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    const float v = or_else(in, k * T + x - 3, length);
    s[x] = v * v;
    __syncthreads();
    acc = acc * 3 + s[x ^ 1];
    __syncthreads();
  }
  out[x] = acc;
}

// The index is loaded in the call's arguments, and the call has a guard.
// CHECK-LABEL: void gathered(
// CHECK: if (x < 20) in_next = or_else(in, at[k * T + x], 5, edge);
// CHECK: s[x] = x < 20 ? in_next : 1;
// memlift-launch: gathered<<<1, 32>>>(data(5), data(96), 3, 2.5f, zeros(32))
__global__ void gathered(const float *in, const int *at, int n, float edge, float *out) {
  __shared__ float s[T];
  const int x = threadIdx.x;
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    s[x] = x < 20 ? or_else(in, at[k * T + x], 5, edge) : 1;
    __syncthreads();
    acc = acc * 3 + s[x ^ 1];
    __syncthreads();
  }
  out[x] = acc;
}

__device__ float of_two(const float *one, const float *other, int at) {
  if (at & 1) return one[at];
  return other[at];
}

// One register stands for both loads.
// CHECK-LABEL: void interleaved(
// CHECK: odd_next = of_two(odd, even, k * T + threadIdx.x);
// CHECK: s[threadIdx.x] = odd_next;
// memlift-launch: interleaved<<<1, 32>>>(data(96), data(96), 3, zeros(32))
__global__ void interleaved(const float *odd, const float *even, int n, float *out) {
  __shared__ float s[T];
  float acc = 0;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = of_two(odd, even, k * T + threadIdx.x);
    __syncthreads();
    acc = acc * 3 + s[threadIdx.x ^ 1];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

__device__ float scaled(const float *in, int at, float by) { return in[at] * by; }

// The product is fused into the sum.
// SAID-DAG: getters.cu:[[@LINE+3]]:3: remark: tile loop not pipelined: {{.*}} could round differently
__global__ void fused(const float *in, int n, float by, float *__restrict__ out) {
  __shared__ float s[T];
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = scaled(in, k * T + threadIdx.x, by) + 1;
    __syncthreads();
    out[k] = s[k];
    __syncthreads();
  }
}

// SAID-DAG: getters.cu:[[@LINE+4]]:3: remark: tile loop not pipelined: {{.*}} could round differently
__global__ void fused_fill(const float *in, int n, float by, float *__restrict__ out) {
  __shared__ float s[T];
  const float square = by * by;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = or_else(in, k * T + threadIdx.x, n, square) + 1;
    __syncthreads();
    out[k] = s[k];
    __syncthreads();
  }
}

__device__ float counted(const float *in, int at, int &calls) {
  ++calls;
  return in[at];
}

// SAID-DAG: getters.cu:[[@LINE+4]]:3: remark: tile loop not pipelined: {{.*}} does more than return a value
__global__ void counts(const float *in, int n, float *__restrict__ out) {
  __shared__ float s[T];
  int calls = 0;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = counted(in, k * T + threadIdx.x, calls);
    __syncthreads();
    out[k] = s[k] + calls;
    __syncthreads();
  }
}

// SAID-DAG: getters.cu:[[@LINE+4]]:3: remark: tile loop not pipelined: {{.*}} is called with side effects
__global__ void steps(const float *in, int n, float *__restrict__ out) {
  __shared__ float s[T];
  int at = 0;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = or_else(in + threadIdx.x, at++, n);
    __syncthreads();
    out[k] = s[k] + at;
    __syncthreads();
  }
}

// The function's second load is of what the loop writes.
// SAID-DAG: getters.cu:[[@LINE+3]]:3: remark: tile loop not pipelined: the loop may write memory that a later tile reads
__global__ void feeds_back(const float *__restrict__ in, int n, float *out) {
  __shared__ float s[T];
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = of_two(in, out, k * T + threadIdx.x);
    __syncthreads();
    out[(k + 1) * T + threadIdx.x] = s[threadIdx.x ^ 1];
    __syncthreads();
  }
}

__device__ float traced(const float *in, int at, int &calls) {
#ifdef TRACE
  ++calls;
#endif
  return in[at];
}

// SAID-DAG: getters.cu:[[@LINE+4]]:3: remark: tile loop not pipelined: {{.*}} other builds read in another way
__global__ void other_build(const float *in, int n, float *__restrict__ out) {
  __shared__ float s[T];
  int calls = 0;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = traced(in, k * T + threadIdx.x, calls);
    __syncthreads();
    out[k] = s[k] + calls;
    __syncthreads();
  }
}

#ifdef SCALE
#define SCALED(v) v * SCALE
#else
#define SCALED(v) v
#endif
__device__ float maybe_scaled(const float *in, int at) {
  const float v = in[at];
  return SCALED(v);
}

// SAID-DAG: getters.cu:[[@LINE+3]]:3: remark: tile loop not pipelined: {{.*}} other builds read in another way
__global__ void other_macro(const float *in, int n, float *__restrict__ out) {
  __shared__ float s[T];
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = maybe_scaled(in, k * T + threadIdx.x) + 1;
    __syncthreads();
    out[k * T + threadIdx.x] = s[threadIdx.x ^ 1];
    __syncthreads();
  }
}

#ifdef FLOATS
typedef float Number;
#else
typedef int Number;
#endif
__device__ Number tripled(const Number *in, int at) { return in[at] * 3; }
__device__ float tripled_float(const Number *in, int at) { return in[at] * 3; }

// SAID-DAG: getters.cu:[[@LINE+3]]:3: remark: tile loop not pipelined: {{.*}} other builds read in another way
__global__ void other_result(const Number *in, int n, float *__restrict__ out) {
  __shared__ float s[T];
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = tripled(in, k * T + threadIdx.x) + 1;
    __syncthreads();
    out[k * T + threadIdx.x] = s[threadIdx.x ^ 1];
    __syncthreads();
  }
}

// SAID-DAG: getters.cu:[[@LINE+3]]:3: remark: tile loop not pipelined: {{.*}} other builds read in another way
__global__ void other_element(const Number *in, int n, float *__restrict__ out) {
  __shared__ float s[T];
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = tripled_float(in, k * T + threadIdx.x) + 1;
    __syncthreads();
    out[k * T + threadIdx.x] = s[threadIdx.x ^ 1];
    __syncthreads();
  }
}

struct Fixed {
  const float value;
};
__device__ Fixed fixed_at(const float *in, int at) { return {in[at]}; }

// SAID-DAG: getters.cu:[[@LINE+3]]:3: remark: tile loop not pipelined: {{.*}} cannot be declared before the loop
__global__ void unassignable(const float *in, int n, float *__restrict__ out) {
  __shared__ float s[T];
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = fixed_at(in, k * T + threadIdx.x).value;
    __syncthreads();
    out[k * T + threadIdx.x] = s[threadIdx.x ^ 1];
    __syncthreads();
  }
}

__host__ __device__ constexpr int log_of(int n) { return n < 2 ? 0 : 1 + log_of(n / 2); }
__device__ float in_row(const float *in, int row, int at) {
  constexpr int Shift = log_of(T);
  return in[(row << Shift) + at];
}

// CHECK-LABEL: void recursive_constant(
// CHECK: in_next = in_row(in, k, threadIdx.x);
// memlift-launch: recursive_constant<<<1, 32>>>(data(96), 3, zeros(96))
__global__ void recursive_constant(const float *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ float s[T];
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = -in_row(in, k, threadIdx.x);
    __syncthreads();
    out[k * T + threadIdx.x] = s[threadIdx.x ^ 1];
    __syncthreads();
  }
}
