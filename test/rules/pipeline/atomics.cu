// An atomic whose result nothing uses cannot be a wait, so loads move across it. Any other stops them.
// RUN: rm -rf %t && mkdir %t && cp %s %t/atomics.cu
// RUN: memlift fix %{every-site} --missed --rules=pipeline --require-same %t/atomics.cu 2>&1 | FileCheck %s --check-prefix=LEFT
// RUN: grep -v '^ *//' %t/atomics.cu | FileCheck %s --implicit-check-not=pipeline

constexpr int T = 32;
#define KERNEL(name) __global__ void name(const int *__restrict__ in, int n, int *__restrict__ out)

static __device__ int add(int *to, int value) { return atomicAdd(to, value); }

// The loader needs the index, and the tile gets it from the same load.
// CHECK-LABEL: void credits(
// CHECK: memlift::pipeline<2>(
// CHECK: const int id = ids_next = ids[k * T + threadIdx.x];
// CHECK: memlift::copy_async(weight[threadIdx.x], weights[id]);
// CHECK: const int id = ids_next;
// CHECK-NEXT: owner[threadIdx.x] = id;
// memlift-launch: credits<<<2, 32>>>(indices(96, 7), data(7), 3, zeros(7), zeros(7))
__global__ void credits(const int *__restrict__ ids, const int *__restrict__ weights, int n, int *__restrict__ sums,
                        int *__restrict__ most) {
  __shared__ int owner[T], weight[T];
  for (int k = 0; k < n; ++k) {
    const int id = ids[k * T + threadIdx.x];
    owner[threadIdx.x] = id;
    weight[threadIdx.x] = weights[id];
    __syncthreads();
    add(&sums[owner[threadIdx.x ^ 1]], weight[threadIdx.x ^ 2]);
    (void)atomicMax(most + owner[0], weight[threadIdx.x]);
    __syncthreads();
  }
}

KERNEL(polls) {
  __shared__ int s[T];
  // LEFT-DAG: no load may move across an atomic operation (in 'polls')
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    while (atomicAdd(out, 0) < s[0]) {
    }
    __syncthreads();
  }
}

KERNEL(takes_ticket) {
  __shared__ int s[T];
  // LEFT-DAG: no load may move across an atomic operation (in 'takes_ticket')
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    out[1 + add(out, 1)] = s[0];
    __syncthreads();
  }
}

KERNEL(sets_flag) {
  __shared__ int s[T];
  // LEFT-DAG: no load may move across an atomic operation (in 'sets_flag')
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    atomicExch(out, s[0]);
    __syncthreads();
  }
}

KERNEL(fences) {
  __shared__ int s[T];
  // LEFT-DAG: no load may move across a fence, {{.*}} (in 'fences')
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    __threadfence();
    atomicAdd(out, s[0]);
    __syncthreads();
  }
}

KERNEL(says_it_has_read) {
  __shared__ int s[T];
  int sum = 0;
  // LEFT-DAG: an atomic operation among the fills (in 'says_it_has_read')
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    atomicAdd(out, 1);
    __syncthreads();
    sum += s[0];
    __syncthreads();
  }
  out[1 + threadIdx.x] = sum;
}

__global__ void adds_to_source(int *data, int n) {
  __shared__ int s[T];
  // LEFT-DAG: may write memory that a later tile reads (in 'adds_to_source')
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = data[k * T + threadIdx.x];
    __syncthreads();
    atomicAdd(&data[(k + 1) * T], s[threadIdx.x ^ 1]);
    __syncthreads();
  }
}

struct Ticket {
  __device__ Ticket(int *from) : number(atomicAdd(from, 1)) {}
  int number;
};

KERNEL(initialises) {
  __shared__ int s[T];
  int sum = 0;
  // LEFT-DAG: no load may move across an atomic operation (in 'initialises')
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    sum += s[0];
    sum += Ticket(out).number;
    __syncthreads();
  }
  *out = sum;
}

KERNEL(polls_l2) {
  __shared__ int s[T];
  int sum = 0;
  // LEFT-DAG: a loop that may wait for another block (in 'polls_l2')
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    sum += s[0];
    atomicAdd(out, 1);
    while (__ldcg(out) < k) {
    }
    __syncthreads();
  }
  *out = sum;
}

KERNEL(polls_by_assembly) {
  __shared__ int s[T];
  int sum = 0;
  // LEFT-DAG: a loop that may wait for another block (in 'polls_by_assembly')
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    sum += s[0];
    int seen;
    do
      asm volatile("ld.global.cg.u32 %0, [%1];" : "=r"(seen) : "l"(out));
    while (seen < k);
    __syncthreads();
  }
  *out = sum;
}
