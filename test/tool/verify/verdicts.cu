// Whose fault a difference is. The rewrite is this file with REWRITE set, so both have the same line numbers.
// RUN: sed 's/^#define REWRITE 0/#define REWRITE 1/' %s > %t.rewrite.cu
// RUN: %{status} memlift verify %s --against %t.rewrite.cu 2>&1 | FileCheck %s
#include <cstdio>
#include <cuda_pipeline.h>
#define REWRITE 0

// CHECK: 'one_element' is wrong: out[5].y is 0.0 after the rewrite, but {{.*}} after the original (1 of 8 elements
// CHECK: rewrite.cu:[[@LINE+7]]: note: the rewrite first touches that element here
// CHECK: verdicts.cu:[[@LINE+6]]: note: the original first touches that element here
// CHECK: verdicts.cu:[[@LINE+1]]{{.*}} note: to reproduce: // memlift-launch: one_element<<<1, 8>>>(data(2*4), zeros(8))
// memlift-launch: one_element<<<1, 8>>>(data(2*4), zeros(8))
__global__ void one_element(const float2* in, float2* out) {
  float2 value = in[threadIdx.x];
  if (REWRITE && threadIdx.x == 5) value.y = 0;
  out[threadIdx.x] = value;
}

// The notes name the user's lines, not those of the toolkit's header.
// CHECK: 'no_wait' is wrong: {{.*}}thread
// CHECK-NOT: cuda_pipeline
// CHECK: rewrite.cu:[[@LINE+9]]: note: the rewrite stops here
// CHECK-NOT: cuda_pipeline
// CHECK: rewrite.cu:[[@LINE+4]]: note: the other access is here
// memlift-launch: no_wait<<<1, 32>>>(data(32), zeros(32))
__global__ void no_wait(const int* in, int* out) {
  __shared__ int tile[32];
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);
  if (!REWRITE) { __pipeline_commit(); __pipeline_wait_prior(0); }
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x];
}

// The read is inside the buffer, and changes no byte.
// CHECK: 'extra_read' is wrong: the rewrite touches memory that the original does not
// CHECK: rewrite.cu:[[@LINE+3]]: note: the rewrite stops here
// memlift-launch: extra_read<<<1, 8>>>(data(64), zeros(8))
__global__ void extra_read(const volatile int* in, int* out) {
  if (REWRITE) (void)in[threadIdx.x + 8];
  out[threadIdx.x] = in[threadIdx.x];
}

// CHECK: 'variable' is wrong: total[0] is 0 after the rewrite, but 3 after the original
// memlift-launch: variable<<<1, 1>>>()
static __device__ int total;
__global__ void variable() { if (!REWRITE) total += 3; }

// CHECK: 'prints' is wrong: the two versions print different text
// memlift-launch: prints<<<1, 1>>>()
__global__ void prints() { printf("%d\n", REWRITE); }

// CHECK: 'rewrite_spins' is wrong: the rewrite has not ended after {{[0-9]+}} steps, where the original ends after
// memlift-launch: rewrite_spins<<<1, 32>>>(zeros(32), 1)
__global__ void rewrite_spins(volatile int* out, int n) {
  for (unsigned i = 0; i != n; i += 1 + REWRITE) out[threadIdx.x] = i;
}

// CHECK: 'more_shared' is wrong: the launch would fail: the rewrite needs 49280 bytes of shared memory
// memlift-launch: more_shared<<<1, 32, 48 * 1024 - 128>>>(data(32))
__global__ void more_shared(int* values) {
  __shared__ int tile[32 << REWRITE];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[31 - threadIdx.x];
}

// CHECK: 'both_spin' is unchecked: the original has not ended at the step limit of 50000000 instructions
// memlift-launch: both_spin<<<1, 32>>>(zeros(32), 1)
__global__ void both_spin(volatile int* out, int n) {
  for (unsigned i = 0; i != n; i += 2) out[threadIdx.x] = i;
}

// CHECK: 'both_race' is unchecked: the original itself fails:
// CHECK: verdicts.cu:{{[0-9]+}}: note: the original stops here
// memlift-launch: both_race<<<1, 64>>>(data(64), zeros(64))
__global__ void both_race(const int* in, int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x] = tile[63 - threadIdx.x] + REWRITE;
}

// CHECK: 'one_bad_line' is same
// CHECK: verdicts.cu:[[@LINE+1]]{{.*}} note: this launch does not count: the original itself fails
// memlift-launch: one_bad_line<<<1, 8>>>(zeros(7))
// memlift-launch: one_bad_line<<<1, 8>>>(zeros(8))
__global__ void one_bad_line(int* out) { out[threadIdx.x] = 1; }

// An unsteady sum does not hide a steady buffer.
// CHECK: 'sum_and_copy' is wrong: copy[0] is
// memlift-launch: sum_and_copy<<<1, 64>>>(data(64), zeros(1), zeros(64))
__global__ void sum_and_copy(const float* in, float* sum, float* copy) {
  atomicAdd(sum, in[threadIdx.x]);
  copy[threadIdx.x] = in[threadIdx.x] + REWRITE;
}

// CHECK: 'textured' is unchecked: the CPU cannot run the original: {{.*}}tex
// memlift-launch: textured<<<1, 1>>>(1, zeros(1))
__global__ void textured(cudaTextureObject_t image, float* out) { *out = tex1Dfetch<float>(image, 0); }

// One clean launch does not make up for one that the CPU cannot follow.
// CHECK: 'partly_textured' is unchecked: the CPU cannot run the rewrite: {{.*}}tex
// memlift-launch: partly_textured<<<1, 1>>>(0, zeros(1))
// memlift-launch: partly_textured<<<1, 1>>>(1, zeros(1))
__global__ void partly_textured(cudaTextureObject_t image, float* out) {
  *out = REWRITE && image ? tex1Dfetch<float>(image, 0) : 1;
}

// nvcc deletes the original's copy, so the rewrite is held to what the original's source reads.
// CHECK: 'never_read_inferred' is same
// CHECK: 'never_read_too_far' is wrong: the rewrite touches memory that the original does not
// memlift-launch: never_read<<<1, 1>>>(data(10))
#if REWRITE
#define FILL __shared__ int s[10]; for (int i = 0; i < 10; i++) __pipeline_memcpy_async(&s[i], &g[i], 4); \
  __pipeline_commit(); __pipeline_wait_prior(0)
#else
#define FILL __shared__ int s[10]; for (int i = 0; i < 10; i++) s[i] = g[i]
#endif
__global__ void never_read(int* g) { FILL; }
__global__ void never_read_inferred(int* g) { FILL; }
__global__ void never_read_too_far(int* g) { g += REWRITE; FILL; }

// CHECK: 'missing' is unchecked: the other version has no kernel of this name
// CHECK: 'retyped' is unchecked: the kernel has other parameters in the other version
// CHECK: 'unmangled' is unchecked: the kernel has other parameters in the other version
#if REWRITE
__global__ void retyped(int* out, unsigned n) { *out = n; }
extern "C" __global__ void unmangled(int* out, float n) { *out = __float_as_int(n); }
#else
__global__ void missing(int* out) { *out = 1; }
__global__ void retyped(int* out, int n) { *out = n; }
extern "C" __global__ void unmangled(int* out, int n) { *out = n; }
#endif

// CHECK: 'large' is same
// CHECK: verdicts.cu:[[@LINE+2]]{{.*}} note: this launch is too large for the CPU, and was not run
// CHECK: // memlift-launch: large<<<1, 256>>>(
// memlift-launch: large<<<1 << 19, 256>>>(data(1 << 27))
__global__ void large(float* values) { values[blockIdx.x * 256 + threadIdx.x] *= 2; }

// CHECK: 'benign_race' is same
// CHECK: verdicts.cu:[[@LINE+6]]: note: in the original, threads race to store the same value
// CHECK: 'new_benign_race' is wrong: {{.*}} no barrier
// memlift-launch: benign_race<<<1, dim3(32, 2)>>>(data(32), zeros(64))
// memlift-launch: new_benign_race<<<1, dim3(32, 2)>>>(data(32), zeros(64))
__device__ void mirror(const int* in, int* out, bool everyone) {
  __shared__ int tile[32];
  if (everyone || threadIdx.y == 0) tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = tile[31 - threadIdx.x];
}
__global__ void benign_race(const int* in, int* out) { mirror(in, out, true); }
__global__ void new_benign_race(const int* in, int* out) { mirror(in, out, REWRITE); }

// Without a trip, nvcc drops the read of `scale` from the original, but cannot move it past the rewrite's asm.
// memlift-launch: sunk_read<<<1, 32>>>(data(32), nullptr, 0, zeros(32))
__global__ void sunk_read(const float* scale, const float* in, int tiles, float* out) {
  __shared__ float tile[32];
  const float factor = scale[threadIdx.x];
  if (REWRITE) asm volatile("" ::: "memory");
  float sum = 0;
  for (int t = 0; t < tiles; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += factor * tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

// memlift-launch: same_sum<<<4, 64>>>(data(256), zeros(1))
__global__ void same_sum(const float* in, float* sum) { atomicAdd(sum, in[blockIdx.x * 64 + threadIdx.x]); }

// CHECK: never_read {{.*}} same (cpu,
// CHECK: sunk_read {{.*}} same (cpu,
// CHECK: same_sum {{.*}} same (cpu,
// CHECK: exit 1
