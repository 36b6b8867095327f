// RUN: memlift lint %{every-site} --missed --rules=vectorize %s -- -arch=sm_90 2>&1 | FileCheck %s --implicit-check-not=warning: --implicit-check-not=remark:

// These have no run at all: a gap, padding, a store that may not happen, an index that wraps round, a volatile pointer.
struct Padded {
  char kind;
  float energy;
  short detector;
  int serial;
};
__global__ void no_runs(const float *in, float *out, Padded *records, const Padded *old, volatile int *flags) {
  const int i = threadIdx.x;
  out[4 * i] = 1;
  out[4 * i + 2] = 2;
  if (in[i] > 0)
    out[4 * i + 1] = 3;
  __syncthreads();
  // CHECK: :[[@LINE+1]]:{{.*}} remark: adjacent accesses not merged: 'Padded' has padding
  records[i].kind = 1;
  records[i].energy = 2;
  records[i].detector = 3;
  records[i].serial = 4;
  __syncthreads();
  records[i] = old[i];
  __syncthreads();
  const unsigned char slot = 2 * i;
  out[i] = in[slot] + in[(unsigned char)(slot + 1)];
  flags[2 * i] = 0;
  flags[2 * i + 1] = 0;
}

// A thread may leave, or publish the first element, before it reaches the second.
__global__ void interrupted(int *out, int *ready, int n) {
  out[4 * threadIdx.x] = 1;
  if (threadIdx.x == n)
    return;
  out[4 * threadIdx.x + 1] = 2;
  atomicExch(ready, 1);
  out[4 * threadIdx.x + 2] = 3;
  for (int k = 0; k < 4; ++k) {
    if (ready[1] == k)
      break;
    out[1024 + 4 * threadIdx.x + k] = k;
  }
}

__global__ void stencil(const float *in, float *out) {
  const int i = threadIdx.x + 1;
  // CHECK: :[[@LINE+1]]:12: remark: adjacent accesses not merged: a wider access has to be aligned, and these are so in some threads at most
  out[i] = in[i - 1] + in[i] + in[i + 1] + in[i + 2];
}

__global__ void merged_already(const float4 *in, float *out) {
  // CHECK: :[[@LINE+1]]:22: remark: adjacent accesses not merged: their struct is aligned, so the compiler merges them
  out[threadIdx.x] = in[threadIdx.x].x + in[threadIdx.x].y;
}

__global__ void scatter_between(const int *in, int *out, const int *where) {
  // CHECK: :[[@LINE+1]]:13: remark: adjacent accesses not merged: a store may hit an element that the thread also reads
  int sum = in[2 * threadIdx.x];
  out[where[sum]] = 1;
  sum += in[2 * threadIdx.x + 1];
  __syncthreads();
  out[threadIdx.x] = sum;
}

__global__ void declared_between(const int *in, int *out) {
  // CHECK: :[[@LINE+1]]:17: remark: adjacent accesses not merged: {{.*}} what one of them declares is used later
  const int a = in[2 * threadIdx.x];
  out[threadIdx.x] = 1;
  const int b = in[2 * threadIdx.x + 1];
  out[threadIdx.x + 32] = a + b;
}

__global__ void stays_rolled(int *out) {
#pragma unroll 1
  for (int k = 0; k < 4; ++k)
    // CHECK: :[[@LINE+1]]:5: remark: adjacent accesses not merged: a pragma keeps their loop from being unrolled
    out[4 * threadIdx.x + k] = k;
}

__global__ void other_build(int *out) {
  // CHECK: :[[@LINE+1]]:3: remark: adjacent accesses not merged:
  out[2 * threadIdx.x] = 1;
#ifdef TWICE
  out[2 * threadIdx.x] *= 2;
#endif
  out[2 * threadIdx.x + 1] = 1;
}

#define BLOCK_LOOP(i, n) for (int i = threadIdx.x; i < (n); i += blockDim.x)

__global__ void carries(const int *__restrict__ in, int *__restrict__ out, int n) {
  int sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: 'sum' carries a value from one trip to the next
  BLOCK_LOOP(i, n) out[i] = sum += in[i];
}

__global__ void own_seed(int *out, int n) {
  const int seed = threadIdx.x * 7;
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: a trip depends on its thread
  BLOCK_LOOP(i, n) out[i] = seed ^ i;
}

__global__ void own_start(int *out, int n) {
  int i = threadIdx.x;
  const int first = i;
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: a trip depends on its thread
  for (; i < n; i += blockDim.x)
    out[i] = first;
}

__global__ void own_end(int *out, int n) {
  int i = threadIdx.x;
  const int end = 4 * i + n;
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: its bound or its step differs between threads
  for (; i < end; i += blockDim.x)
    out[i] = 1;
}

__global__ void own_bound(int *out, const int *ends) {
  const int n = ends[threadIdx.x];
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: its bound or its step differs between threads
  BLOCK_LOOP(i, n) out[i] = i;
}

__global__ void some_return(int *out, int n, int active) {
  if (threadIdx.x >= active)
    return;
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: some threads of a block may not reach it
  BLOCK_LOOP(i, n) out[i] = i;
}

__global__ void reads_back(int *__restrict__ out, int *__restrict__ firsts, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: a thread may read an element of its own trips outside the loop
  BLOCK_LOOP(i, n) out[i] = i;
  firsts[threadIdx.x] = out[threadIdx.x];
}

__global__ void own_cache(int *out, int n) {
  __shared__ int cache[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x)
    cache[i] = i * i;
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: a thread may write an element of its own trips outside the loop
  BLOCK_LOOP(i, n) out[i] = cache[i];
}

__global__ void publishes(int *__restrict__ out, int *__restrict__ done, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: no barrier lies between it and a fence
  BLOCK_LOOP(i, n) out[i] = i;
  __threadfence();
  done[threadIdx.x] = 1;
}

// In one thread the read comes before the write of the next trip, which batches would keep, and dealing would not.
__global__ void reads_next_trip(int *data, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: a store may hit an element that the thread also reads
  BLOCK_LOOP(i, n) data[i] = data[i + blockDim.x];
}

__global__ void reads_neighbour(int *data, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: a trip uses an element that a neighbouring trip writes
  BLOCK_LOOP(i, n) data[i] = data[i + 1];
}

__global__ void also_scatters(const int *__restrict__ in, int *__restrict__ out, int *__restrict__ last, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: it has a store that is under a condition, or not to the element of its index
  BLOCK_LOOP(i, n) {
    out[i] = in[i];
    last[in[i]] = i;
  }
}

__global__ void one_arm_short(const int *__restrict__ in, int *__restrict__ out, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: it has a store that is under a condition
  BLOCK_LOOP(i, n) {
    if (in[i] > 9)
      out[i] = 1;
    else if (in[i] > 0)
      out[i] = 2;
  }
}

__global__ void seed_in_other_build(int *out, int n, int seed) {
#ifdef BY_THREAD
  seed += threadIdx.x;
#endif
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: the rewrite has to hold in every build, {{.*}} may change 'seed'
  BLOCK_LOOP(i, n) out[i] = seed;
}

__global__ void barrier_in_this_build(int *out, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: the rewrite has to hold in every build, {{.*}} whether there is a barrier
  BLOCK_LOOP(i, n) out[i] = i;
#ifndef FAST
  __syncthreads();
#endif
  out[threadIdx.x] += 1;
}

__global__ void guard_in_other_build(int *out, int n) {
#ifdef ONE_WARP
  if (threadIdx.x < 32) {
#endif
    out += n;
    // CHECK: :[[@LINE+1]]:5: remark: loop not vectorized: the rewrite has to hold in every build, {{.*}} may put a condition round
    BLOCK_LOOP(i, n) out[i] = i;
#ifdef ONE_WARP
  }
#endif
}

__global__ void first_store_in_other_build(int *out, int n) {
#ifdef KEEP_FIRST
  if (threadIdx.x)
#endif
    // CHECK: :[[@LINE+1]]:5: remark: adjacent accesses not merged: the rewrite has to hold in every build, {{.*}} may put a condition round
    out[2 * threadIdx.x] = 1;
  out[2 * threadIdx.x + 1] = 2;
}

__global__ void own_array_or_memory(const int *__restrict__ given, int *__restrict__ out, int n) {
  const int own[1] = {int(threadIdx.x)};
  const int *table = given ? given : own;
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: a trip depends on its thread
  BLOCK_LOOP(i, n) out[i] = table[0];
}

__global__ void leaves_before_barrier(int *out, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: loop not vectorized: a thread may read an element of its own trips outside the loop
  BLOCK_LOOP(i, n) out[i] = i;
  if (threadIdx.x >= 32)
    return;
  __syncthreads();
  out[threadIdx.x] += 1;
}

__global__ void rounded_guard(int *out, float scale, float shift, int n) {
  const int first = 4 * threadIdx.x;
  for (int k = 0; k < 4; ++k)
    if ((first + k) * scale + shift < n)
      // CHECK: :[[@LINE+1]]:7: remark: adjacent accesses not merged: {{.*}} needs floating-point arithmetic
      out[first + k] = k;
}

// The first has no run: the header could not test an index that is hidden in a pointer or a wider integer.
#define AT(row, column) out[(row) * pitch + (column)]
__global__ void hidden_wraps(int *out, unsigned head, unsigned pitch) {
  for (unsigned k = 0; k < 4; ++k) {
    const size_t wide = head + 4 * threadIdx.x + k;
    out[wide] = k;
  }
  __syncthreads();
  for (unsigned k = 0; k < 4; ++k)
    // CHECK: :[[@LINE+1]]:5: remark: adjacent accesses not merged: their unsigned index may wrap round, and a macro hides it
    AT(threadIdx.x, k) = k;
}

// These would not compile, or not without a warning.
__global__ void type_declared_between(const int *in, int *out) {
  // CHECK: :[[@LINE+1]]:17: remark: adjacent accesses not merged: the address of their first element is not known
  const int b = in[2 * threadIdx.x + 1];
  using Index = long;
  const Index at = 2 * threadIdx.x;
  out[threadIdx.x] = in[at] - b;
}

__global__ void only_assigned(int *out) {
  int second;
  second = 2 * threadIdx.x + 1;
  // CHECK: :[[@LINE+1]]:3: remark: adjacent accesses not merged: 'second' would be left unused
  out[2 * threadIdx.x] = 1;
  out[second] = 2;
}

struct Word {
  int bits;
  template <int I> __device__ int byte() const { return bits >> 8 * I & 255; }
};
__global__ void member_template(const Word *in, int *out) {
  for (int k = 0; k < 4; ++k) {
    // CHECK: :[[@LINE+1]]:23: remark: adjacent accesses not merged: {{.*}} gives a member template its arguments
    const auto word = in[4 * threadIdx.x + k];
    out[threadIdx.x + 32 * k] = word.byte<1>();
  }
}
