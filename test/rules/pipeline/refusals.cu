// Loops that are left alone, each with its reason.
// RUN: not memlift lint --eager --simplest --missed --rules=memlift-pipeline %s 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: memlift lint --missed --rules=memlift-pipeline --kernel=runs_once %s | FileCheck %s --check-prefix=ONCE

constexpr int T = 32;
extern __device__ void elsewhere();

#define KERNEL(name) __global__ void name(const int *in, int *out, volatile int *flag, int n)

KERNEL(writes_output) {
  __shared__ int s[T];
  // CHECK: :[[@LINE+1]]:3: remark: tile loop not pipelined: the loop may write memory that a later tile reads; --unsafe
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    // CHECK: :[[@LINE+1]]:5: note: 'out' is written here and may overlap 'in'; if it never does, declare both __restrict__
    out[s[threadIdx.x ^ 1]] = k;
    __syncthreads();
  }
}

KERNEL(polls) {
  __shared__ int s[T];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}no load may move across a volatile access
  for (int k = 0; k < n; ++k) {
    while (*flag <= k) {
    }
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    n += s[0] & 0;
    __syncthreads();
  }
}

KERNEL(calls_unseen) {
  __shared__ int s[T];
  int acc = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}no load may move across a call or assembly that memlift cannot see into
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    acc += s[0];
    elsewhere();
    __syncthreads();
  }
  *out = acc;
}

KERNEL(chases) {
  __shared__ int s[T];
  int next = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}depends on the tile that is being read
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[next * T + threadIdx.x];
    __syncthreads();
    next = s[0];
    __syncthreads();
  }
  *out = next;
}

KERNEL(through_pointer) {
  __shared__ int s[T];
  int offset = 0, acc = 0;
  int *cursor = &offset;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}'offset', which is reached through a pointer or reference
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[offset + threadIdx.x];
    __syncthreads();
    acc += s[0];
    *cursor += T;
    __syncthreads();
  }
  *out = acc;
}

KERNEL(through_lambda) {
  __shared__ int s[T];
  int acc = 0;
  auto advance = [&] { in += T; };
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}'in', which is reached through a pointer or reference
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    acc += s[0];
    advance();
    __syncthreads();
  }
  *out = acc;
}

KERNEL(shares_a_float) {
  __shared__ int s[T];
  float acc = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}a floating-point result is needed both
  for (int k = 0; k < n; ++k) {
    const float position = k * 1.7f;
    s[threadIdx.x] = in[int(position) + threadIdx.x];
    __syncthreads();
    acc += position + s[0];
    __syncthreads();
  }
  *out = acc;
}

KERNEL(hides_its_step) {
  __shared__ int s[T];
  int acc = 0;
  const int step = T;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}a name in the loop's step is declared again
  for (int k = 0; k < n; k += step) {
    const int step = threadIdx.x;
    s[step] = in[k + step];
    __syncthreads();
    acc += s[0];
    __syncthreads();
  }
  *out = acc;
}

KERNEL(has_directive) {
  __shared__ int s[T];
  int acc = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}a preprocessor directive
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    acc += s[0];
#ifdef SKIP_AHEAD
    k += s[1];
#endif
    __syncthreads();
  }
  *out = acc;
}

KERNEL(runs_once) {
  __shared__ int s[T];
  int acc = 0;
  // ONCE: :[[@LINE+2]]:3: remark: {{.*}}the loop runs at most once; --eager
  // CHECK: :[[@LINE+1]]:3: warning: {{.*}}, though the loop runs at most once
  for (int k = 0; k < T; k += T) {
    s[threadIdx.x] = in[k + threadIdx.x];
    __syncthreads();
    acc += s[0];
    __syncthreads();
  }
  *out = acc;
}

KERNEL(switched_off) {
  __shared__ int s[T];
  int acc = 0;
  for (int k = 0; k < n; ++k) { // NOLINT(memlift-*)
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    acc += s[0];
    __syncthreads();
  }
  *out = acc;
}

// CHECK: :[[@LINE+1]]:{{.*}} remark: kernel not analysed: this file never instantiates the template
template <int N> __global__ void never_launched(int *data) {
  __shared__ int s[N];
  s[threadIdx.x] = data[threadIdx.x];
}
