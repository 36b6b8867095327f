// RUN: not memlift lint --eager --simplest --missed --rules=sink-store %s -- -arch=sm_80 2>&1 | FileCheck %s --implicit-check-not=warning:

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
