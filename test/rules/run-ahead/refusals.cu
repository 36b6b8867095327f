// RUN: memlift lint --eager --simplest --missed --rules=run-ahead %s -- -arch=sm_80 -DNDEBUG 2>&1 | FileCheck %s --implicit-check-not=warning:

#include <assert.h>
#include <cuda_fp16.h>

#define KERNEL(name) __global__ void name(const int *__restrict__ x, int *__restrict__ y, int n)

KERNEL(breaks) {
  // CHECK: :[[@LINE+1]]:3: remark: loop's loads not run ahead: it may end early
  for (int i = 0; i < n; ++i) {
    if (x[i] == 0)
      break;
    y[i] = 1;
  }
}

KERNEL(returns) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} it may end early
  for (int i = 0; i < n; ++i)
    if ((y[i] = x[i]) < 0)
      return;
}

KERNEL(traps) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} after which later trips may not come
  for (int i = 0; i < n; ++i)
    if ((y[i] = x[i]) < 0)
      __trap();
}

KERNEL(asserts_in_another_build) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} it has an assertion
  for (int i = 0; i < n; ++i) {
    assert(i < 100);
    y[i] = x[i];
  }
}

KERNEL(skips_ahead) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} its trips are not known in advance
  for (int i = 0; i < n; ++i)
    i += x[i];
}

KERNEL(narrow_counter) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} its trips are not known in advance
  for (unsigned char i = 0; i < n; i += 7)
    y[i] = x[i];
}

KERNEL(counter_in_closure) {
  int i;
  const auto at = [&] { return i; };
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} its trips are not known in advance
  for (i = 0; i < n; ++i)
    y[at()] = x[i];
}

KERNEL(stepped_too_early) {
  int i = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} its trips are not known in advance
  while (i < n) {
    const int &at = i;
    ++i;
    y[at] = x[at];
  }
}

KERNEL(shrinks) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} its bound or its step may change
  for (int i = 0; i < n; ++i)
    n -= x[i];
  *y = n;
}

__global__ void stores_to_bound(const int *__restrict__ x, int *y, const int *end) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} its bound or its step may change
  for (int i = 0; i < *end; ++i)
    y[i] = x[i];
}

KERNEL(chases) {
  int at = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} needs what an earlier trip has loaded
  for (int i = 0; i < n; ++i)
    at = x[at];
  *y = at;
}

KERNEL(index_behind_reference) {
  int at = 0, sum = 0;
  const int &seen = at;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} needs 'at', which the loop changes and which cannot be copied
  for (int i = 0; i < n; ++i, at += 2)
    sum += x[seen];
  *y = sum;
}

KERNEL(rounds_index) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} needs floating-point arithmetic
  for (int i = 0; i < n; ++i) {
    const float from = i * 0.3f;
    y[i] = x[int(from + 0.5f)] * from;
  }
}

KERNEL(fuses_across_trips) {
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} a product of one trip goes into a sum of the next
  for (int i = 0; i < n; ++i)
    sum = (sum + x[i]) * 0.3f;
  *y = sum;
}

__global__ void fuses_halves(const half *__restrict__ x, half *__restrict__ y, half decay, int n) {
  half sum = *y;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} a product of one trip goes into a sum of the next
  for (int i = 0; i < n; ++i)
    sum = (sum + x[i]) * decay;
  *y = sum;
}

KERNEL(fuses_a_half_of_it) {
  float mean = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} a product of one trip goes into a sum of the next
  for (int i = 0; i < n; ++i)
    mean = float((mean + x[i]) / 2);
  *y = mean;
}

KERNEL(step_from_body) {
  int i = 0, length = 1;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} its bound or its step may change
  while (i < n) {
    const int length = x[i];
    y[i] = length;
    i += length;
  }
  y[n] = length;
}

KERNEL(constant_from_body) {
  int i = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} its bound or its step
  while (i < n) {
    enum { STEP = 4 };
    y[i] = x[i];
    i += STEP;
  }
}

KERNEL(hides_counter) {
  int i;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} its counter's name is declared again
  for (i = 0; i < n; ++i) {
    int *to = y + i, value = x[i];
    const int i = value / 2;
    *to = i;
  }
}

struct Halves {
  int low, high;
  __device__ int sum() { return low + high; }
};
__device__ Halves load_halves(const int *p) { return {p[0], p[1]}; }
KERNEL(changes_temporary) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} is used as a temporary
  for (int i = 0; i < n; ++i)
    y[i] = load_halves(x + 2 * i).sum();
}

struct __attribute__((packed)) Record {
  char tag;
  int value;
};
__global__ void packed_place(const Record *records, int *y, int n) {
  int sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} it lies in a packed struct
  for (int i = 0; i < n; ++i) {
    y[i] = sum;
    sum += records[i].value;
  }
}

__global__ void packed_gather(const Record *records, int *y, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} a store may hit
  for (int i = 0; i < n; ++i)
    y[i] = records[i * i % n ^ 1].value;
}

KERNEL(unequal_trips) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} may not all make the same number of trips
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    y[i] = __popc(__ballot_sync(__activemask(), x[i]));
}

__global__ void fenced(const int *x, int *__restrict__ y, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} a fence
  for (int i = 0; i < n; ++i) {
    y[i] = x[i];
    __threadfence();
  }
}

// Only the loop's own barrier publishes the store before it.
__global__ void published(int *x, int *__restrict__ y, int n) {
  x[threadIdx.x] = n;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} barrier
  for (int i = 0; i < n; ++i) {
    __syncthreads();
    y[i * blockDim.x + threadIdx.x] = x[i];
  }
}

// If the buffers overlap, the load has to see the store, and no reference can stand for one that may not be made.
__global__ void guard_after_store(const int *x, int *y, int n) {
  int sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} is under a guard or in a call, and follows a store
  for (int i = 0; i < n; ++i) {
    y[i] = sum;
    if (i & 1)
      sum += x[i];
  }
}

__device__ void add_next(const int &first, int &sum) { sum += first + (&first)[1]; }
KERNEL(takes_address) {
  int sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} is in a function that does more than load a value
  for (int i = 0; i < n; ++i)
    add_next(x[i], sum);
  *y = sum;
}

__device__ void add_if(bool wanted, const int &value, int &sum) {
  if (wanted)
    sum += value;
}
KERNEL(guard_in_callee) {
  int sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} is passed to a function that may use its address, or only a part of it
  for (int i = 0; i < n; ++i)
    add_if(i < 5, x[i], sum);
  *y = sum;
}

#define WITH_ADDRESS(place) ((place) + ((size_t) & (place) & 7))
KERNEL(other_expansion) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} macro
  for (int i = 0; i < n; ++i)
    y[i] = WITH_ADDRESS(x[i]);
}

KERNEL(fills_array) {
  int own[8];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} its counter indexes a local array
  for (int i = 0; i < 8; ++i)
    own[i] = x[i * n];
  *y = own[0] * own[7];
}

KERNEL(ends_in_another_build) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} preprocessor
  for (int i = 0; i < n; ++i) {
    y[i] = x[i];
#ifdef FIRST_ONLY
    break;
#endif
  }
}
