// With a GPU, the CPU still runs, and the GPU gets the same launches and the large ones too.
// RUN: sed 's/^#define REWRITE 0/#define REWRITE 1/' %s > %t.rewrite.cu
// RUN: %{status} %{gpu} DOUBLE_REWRITTEN_US=50 memlift verify %s --against %t.rewrite.cu --arch=sm_90 2>&1 | FileCheck %s
// RUN: %{status} memlift verify %s --against %t.rewrite.cu --kernel=far_block 2>&1 | FileCheck %s --check-prefix=CPU
// RUN: %{status} memlift verify %s --against %t.rewrite.cu --device=gpu 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: error: --device=gpu
// NONE: exit 2
#define REWRITE 0

// Only the large launch shows this difference.
// CHECK: 'far_block' is wrong: on the GPU,
// CHECK: to reproduce: // memlift-launch: far_block<<<300, 256>>>
// CPU: this launch is too large for the CPU, and was not run
// CPU: 1 kernel: 1 same
// memlift-launch: far_block<<<1, 256>>>(zeros(256))
// memlift-launch: far_block<<<300, 256>>>(zeros(300 * 256))
__global__ void far_block(char* out) { out[blockIdx.x * 256 + threadIdx.x] = 1 + (REWRITE && blockIdx.x == 299); }

// Only the CPU shows this one.
// CHECK: 'extra_read' is wrong: the rewrite touches memory that the original does not
// memlift-launch: extra_read<<<1, 8>>>(data(64), zeros(8))
__global__ void extra_read(const volatile int* in, int* out) {
  if (REWRITE) (void)in[threadIdx.x + 8];
  out[threadIdx.x] = in[threadIdx.x];
}

// CHECK: far_block {{.*}} wrong
// CHECK: inferred {{.*}} 2.00x same (gpu,
__constant__ float factor;
__global__ void __launch_bounds__(32) inferred(float* values) { values[threadIdx.x] *= factor; }
// CHECK: exit 1
