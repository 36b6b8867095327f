// RUN: not memlift lint --eager --simplest --missed --rules=sink-store %s -- -arch=sm_80 2>&1 | FileCheck %s --implicit-check-not=warning:

#include <cassert>

#define LOOP for (int k = 0; k < n; ++k)
#define ADD(value) out[threadIdx.x] += value

__global__ void returns(const float *in, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: element not kept in a register: the loop returns from its function
  LOOP {
    if (in[k] < 0)
      return;
    out[threadIdx.x] += in[k];
  }
}

__global__ void hands_over(const float *in, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} no store may move across a barrier
  LOOP {
    if (threadIdx.x == k % 32)
      out[0] += in[k];
    __syncthreads();
  }
}

__global__ void publishes(const float *in, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} no access may move across a fence
  LOOP {
    out[threadIdx.x] += in[k];
    __threadfence();
  }
}

__global__ void scatters(const int *to, int n, float *count, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} the addresses in 'count' cannot be bounded
  LOOP {
    out[threadIdx.x] += 1;
    count[to[k]] = k;
  }
}

// Its bytes may be a part of the element.
__global__ void gathers_bytes(const int *from, const char *table, int n, int *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} the addresses in 'table' cannot be bounded
  LOOP out[threadIdx.x] += table[from[k]];
}

__global__ void in_macro(const float *in, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}macro
  LOOP { ADD(in[k]); }
}

__device__ void add_to_both(float *pair, float value) {
  *pair += value;
  pair[1] += value;
}
__global__ void neighbour(const float *in, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} a function is given the element's address, and does more with it
  LOOP add_to_both(&out[2 * threadIdx.x], in[k]);
}

__device__ void add_to_x(float2 &pair, float value) { pair.x += value; }
__global__ void part(const float *in, int n, float2 *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} a function may write only a part of the element
  LOOP add_to_x(out[threadIdx.x], in[k]);
}

__device__ void add_if_positive(float &sum, float value) {
  if (value > 0)
    sum += value;
}
__global__ void may_not_read(const float *in, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} a function may not read the element
  LOOP add_if_positive(out[threadIdx.x], in[k]);
}

__global__ void divides(const float *in, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} the element has no address that can be written before the loop
  LOOP out[threadIdx.x * 64 / n] += in[k];
}

__global__ void stores_product(const float *in, int n, float decay, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} as a product would no longer be stored
  LOOP out[threadIdx.x] = (out[threadIdx.x] + in[k]) * decay;
}

__global__ void invariant_product(const float *a, const float *b, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} as a product of invariant loads would leave the loop
  LOOP out[threadIdx.x] -= a[0] * b[0];
}

__global__ void carried_product(const float *in, int n, float decay, float *out) {
  float level = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} a product of one trip goes into a sum of the next
  LOOP {
    level = (level + in[k]) * decay;
    out[threadIdx.x] += level;
  }
}

#ifdef SHRINKING
#define END (n--)
#else
#define END n
#endif
__global__ void other_bound(const float *in, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} another definition of 'END'
  for (int k = 0; k < END; ++k)
    out[threadIdx.x] += in[k];
}

#ifndef LIMIT
#define LIMIT half_of_n
#endif
#ifndef SLOT
#define SLOT threadIdx.x
#endif
#ifndef STRIDE
#define STRIDE blockDim.x
#endif
__global__ void defaults(const float *in, int n, float *out) {
  const int half_of_n = n / 2;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} another definition of 'LIMIT'
  for (int k = 0; k < LIMIT; ++k)
    out[threadIdx.x] += in[k];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} another definition of 'SLOT'
  LOOP out[SLOT] += in[k];
}
__global__ void default_step(const float *in, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} another definition of 'STRIDE'
  for (int k = 0; k < n; k += STRIDE)
    out[threadIdx.x] += in[k];
}

__device__ float read_only(const float *from) {
#if __CUDA_ARCH__ >= 900
  return __ldg(from);
#else
  return *from;
#endif
}
#if __CUDA_ARCH__ >= 900
#define LOAD(x) __ldg(&x)
#else
#define LOAD(x) (x)
#endif
__global__ void other_load(const float *scale, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} a function is given the element's address, and does more with it
  LOOP out[k] = read_only(scale);
}
__global__ void other_macro_load(const float *scale, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} another definition of 'LOAD' needs an address in global memory
  LOOP out[k] = LOAD(scale[0]);
}

__global__ void only_asserted(const float *in, const float *limit, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} the first trip may not read the element
  LOOP {
    assert(in[k] < limit[0]);
    out[k] = in[k];
  }
}

// In a lambda, the other arm would return from that.
template <bool Adds> __global__ void other_arm(const float *in, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} a discarded branch of 'if constexpr'
  LOOP {
    if constexpr (Adds)
      out[threadIdx.x] += in[k];
    else
      return;
  }
  out[threadIdx.x + 32] = 1;
}
template __global__ void other_arm<true>(const float *, int, float *);

struct Biased {
  static constexpr bool has_bias = true;
  const int *bias;
};
template <class Options> __global__ void other_members(Options options, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} cannot be bounded
  LOOP {
    out[threadIdx.x] += 1;
    if constexpr (Options::has_bias)
      out[threadIdx.x] += options.bias[k];
  }
}
template __global__ void other_members(Biased, int, float *);

template <class X, class Y> __global__ void other_types(const int *from, const X *x, int n, Y *y) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} the addresses in 'x' cannot be bounded
  LOOP y[threadIdx.x] += x[from[k]];
}
template __global__ void other_types(const int *, const float *, int, float *);

__global__ void own_type(const float *in, int n, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} the element's type has no name before the loop
  LOOP {
    using Real = float;
    Real *all = out;
    all[threadIdx.x] += in[k];
  }
}

constexpr __device__ void add_all(const int *in, int n, int *sum) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} it is in a constexpr function
  LOOP *sum += in[k];
}
__global__ void no_lambda(const int *in, int n, int *out) {
  add_all(in, n, out + threadIdx.x);
  union {
    int bits;
    float value;
  };
  bits = n;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} an anonymous union
  LOOP out[threadIdx.x] += in[k] + bits;
}

__global__ void repeated_product(const float *in, const float *w, int n, float *sum, float *most) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} a product that is written twice would be worked out once
  LOOP {
    sum[threadIdx.x] += in[k] * w[k];
    most[threadIdx.x] = fmaxf(most[threadIdx.x], in[k] * w[k]);
  }
}

__global__ void two_products(const float *in, int n, float decay, float *mean) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} the two products of a sum would be ready in another order
  LOOP mean[threadIdx.x] = (1 - decay) * in[k] + decay * mean[threadIdx.x];
}

__global__ void product_leaves(const float *in, float scale, float *out) {
  float last = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} would part a product from its sum
  for (int k = 0; k < 4; ++k) {
    last = in[k + 4] * scale;
    out[threadIdx.x] += in[k];
  }
  out[threadIdx.x] += last;
}

__global__ void other_reader(const float *in, int n, float *out, float *trace) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}directive
  LOOP {
    out[threadIdx.x] += in[k];
#ifdef TRACE
    trace[k] = out[0];
#endif
  }
}

__global__ void restricted(const float *__restrict__ in, int n, float *__restrict__ out) {
  // CHECK: :[[@LINE+1]]:3: warning: {{.*}}, though nothing may alias it, so nvcc keeps it in a register already
  LOOP out[threadIdx.x] += in[k];
}
