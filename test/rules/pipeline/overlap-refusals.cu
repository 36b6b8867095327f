// What cannot be bounded stays `unsafe`, and --unsafe declares what it assumes.
// RUN: memlift lint --eager --simplest --missed --rules=pipeline %s 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: rm -rf %t && mkdir %t && cp %s %t/unsafe.cu
// RUN: memlift fix %{every-site} --rules=pipeline --unsafe --no-verify %t/unsafe.cu
// RUN: grep -v '^ *//' %t/unsafe.cu | FileCheck %s --check-prefix=ASSUMED --implicit-check-not=__restrict__

constexpr int T = 32;

// Two loops ask for the same qualifiers.
// ASSUMED: void gathers(const int *__restrict__ in, const int *__restrict__ ids, int n, int *__restrict__ out)
__global__ void gathers(const int *in, const int *ids, int n, int *out) {
  __shared__ int s[T], u[T];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}may write memory that a later tile reads; --unsafe
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[ids[k * T + threadIdx.x]];
    __syncthreads();
    // CHECK: :[[@LINE+1]]:5: note: {{.*}}no run-time test, as the addresses in 'in' cannot be bounded
    out[k * T + threadIdx.x] = s[threadIdx.x ^ 1];
    __syncthreads();
  }
  for (int k = 0; k < n; ++k) {
    u[threadIdx.x] = in[ids[k * T + threadIdx.x] + 1];
    __syncthreads();
    out[(n + k) * T + threadIdx.x] = u[threadIdx.x ^ 1];
    __syncthreads();
  }
}

// 'last' may be either of the others, for all that the loop assumes.
// ASSUMED: void scatters(const int *in, int n, int *out, int *last)
__global__ void scatters(const int *in, int n, int *out, int *last) {
  __shared__ int s[T];
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    // CHECK: :[[@LINE+1]]:5: note: {{.*}}the addresses in 'out' cannot be bounded
    out[s[threadIdx.x ^ 1]] = k;
    __syncthreads();
  }
  last[threadIdx.x] = n;
}

// The threads have different values of `in`, and none knows the others'.
// ASSUMED: void moved_by_thread(const int *__restrict__ in, int n, int *__restrict__ out)
__global__ void moved_by_thread(const int *in, int n, int *out) {
  __shared__ int s[T];
  if (threadIdx.x > 3)
    in += 64;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k];
    __syncthreads();
    // CHECK: :[[@LINE+1]]:5: note: {{.*}}the addresses in 'in' cannot be bounded
    out[k * T + threadIdx.x] = s[threadIdx.x ^ 1];
    __syncthreads();
  }
}

// ASSUMED: void no_bound(const int *__restrict__ in, int n, int *__restrict__ out)
__global__ void no_bound(const int *in, int n, int *out) {
  __shared__ int s[T];
  for (int k = 1; k < n; k *= 2) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    // CHECK: :[[@LINE+1]]:5: note: {{.*}}cannot be bounded
    out[k * T + threadIdx.x] = s[threadIdx.x ^ 1];
    __syncthreads();
  }
}

// ASSUMED: void writes_first(const int *__restrict__ in, int n, int *__restrict__ out)
__global__ void writes_first(const int *in, int n, int *out) {
  __shared__ int s[T];
  int sum = 0;
  for (int k = 0; k < n; ++k) {
    // CHECK: :[[@LINE+1]]:5: note: {{.*}}with no such write among them
    out[k * T + threadIdx.x] = sum;
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    sum += s[threadIdx.x ^ 1];
    __syncthreads();
  }
}

// ASSUMED: void loads_its_end(const int *__restrict__ in, int *__restrict__ out)
__global__ void loads_its_end(const int *in, int *out) {
  __shared__ int s[T];
  for (int k = 1; k < in[0]; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    // CHECK: :[[@LINE+1]]:5: note: {{.*}}a test needs the loads together before the barrier
    out[threadIdx.x] = s[threadIdx.x ^ 1];
    __syncthreads();
  }
}

__global__ void in_place(int *data, int n) {
  __shared__ int s[T];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}may write memory that a later tile reads (in
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = data[k * T + threadIdx.x];
    __syncthreads();
    data[(k + 1) * T + threadIdx.x] = s[threadIdx.x ^ 1];
    __syncthreads();
  }
}

// ASSUMED: void other_build(const int *in, int n, int *out)
__global__ void other_build(const int *in, int n, int *out) {
  __shared__ int s[T];
  int to = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}code under a preprocessor directive may change 'to'
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
#ifdef FURTHER
    to += T;
#endif
    out[to + threadIdx.x] = s[threadIdx.x ^ 1];
    __syncthreads();
  }
}

// ASSUMED: void other_address(const int *in, int n, int *out)
__global__ void other_address(const int *in, int n, int *out) {
  __shared__ int s[T];
  const int to = threadIdx.x
#ifdef FURTHER
                 + T
#endif
      ;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}code under a preprocessor directive has a part in an address
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    out[to] = s[threadIdx.x ^ 1];
    __syncthreads();
  }
}

using Offset = short;
static __device__ void put(int *to, int k, int value) {
  const Offset at = k * T;
  to[at + threadIdx.x] = value;
}

// Before the loop, the name of the function's type means another one. Nor is 'out' restricted, as it is read back.
// ASSUMED: void hides_type(const int *__restrict__ in, int n, int *out)
__global__ void hides_type(const int *in, int n, int *out) {
  __shared__ int s[T];
  using Offset = long;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}may write memory that a later tile reads; --unsafe
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    put(out, k, s[threadIdx.x ^ 1]);
    __syncthreads();
  }
  out[Offset(n) * T + threadIdx.x] = out[threadIdx.x ^ 1];
}

// ASSUMED: void waits_first(const int *in, int n, int *out)
__global__ void waits_first(const int *in, int n, int *out) {
  __shared__ int s[T];
  while (!atomicAdd(out, 0)) {
  }
  __syncthreads();
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}may write memory that a later tile reads; --unsafe
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    out[s[threadIdx.x ^ 1]] = k;
    __syncthreads();
  }
}
