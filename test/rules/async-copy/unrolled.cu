// `copies=unrolled` makes the first trips of a copy loop straight code. Any number of trips gives the same result.
// RUN: rm -rf %t && mkdir %t && cp %s %t/loops.cu
// RUN: memlift fix %{every-site} --rules=pipeline,async-copy --set copies=unrolled --require-same %t/loops.cu
// RUN: grep -v '^ *//' %t/loops.cu | FileCheck %s --implicit-check-not=memlift::unrolled
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -ptx %t/loops.cu -o %t/loops.ptx
// RUN: memlift lint %{every-site} --rules=pipeline,async-copy --set copies=unrolled %t/loops.cu
// RUN: not memlift lint %{every-site} --rules=pipeline,async-copy --set copies=unrolled %s | FileCheck %s --check-prefix=SAID
// Only a setting asks for it.
// RUN: memlift fix --eager --rules=pipeline,async-copy --diff --no-verify %s | FileCheck %s --check-prefix=PLAIN
// PLAIN-NOT: {{^\+.*}}memlift::unrolled
// PLAIN: {{^\+.*}}memlift::copy_async
// PLAIN-NOT: {{^\+.*}}memlift::unrolled

// The count is a guess from the block. A smaller block takes more trips, and a larger one has idle threads.
// CHECK-LABEL: any_block(
// CHECK: memlift::unrolled<{{[0-9]}}, int>(threadIdx.x, count, blockDim.x, [&](int i) {
// CHECK-NEXT: memlift::copy_async(s[i], in[i]);
// CHECK-NEXT: });
// CHECK-NEXT: memlift::wait_copies();
// memlift-launch: any_block<<<1, 32>>>(data(1), 0, zeros(32))
// memlift-launch: any_block<<<1, 32>>>(data(31), 31, zeros(32))
// memlift-launch: any_block<<<1, 32>>>(data(70), 70, zeros(32))
// memlift-launch: any_block<<<1, 32>>>(data(96), 96, zeros(32))
// memlift-launch: any_block<<<1, 7>>>(data(96), 96, zeros(7))
// memlift-launch: any_block<<<1, 129>>>(data(96), 200, zeros(129))
__global__ void any_block(const float4 *in, int n, float *out) {
  __shared__ float4 s[96];
  const int count = min(n, 96);
  // SAID-DAG: unrolled.cu:[[#@LINE+2]]:{{.*}}; its copy loops are unrolled
  for (int i = threadIdx.x; i < count; i += blockDim.x)
    s[i] = in[i];
  __syncthreads();
  for (int i = 0; i < count; ++i)
    out[threadIdx.x] += s[i].y * i;
}

// In a loader, and inside a widened copy, whose narrow side stays rolled.
// CHECK-LABEL: widened(
// CHECK: memlift::pipeline<2>(
// CHECK: memlift::widen<float>(wide, [&](auto width) {
// CHECK-NEXT: memlift::unrolled<2, unsigned{{( int)?}}>(width, threadIdx.x * width, 256, 32 * width, [&](unsigned{{( int)?}} i) {
// CHECK-NEXT: const int at = k + i;
// CHECK-NEXT: memlift::copy_async_or_zero(width, s[i], at < n ? &in[at] : nullptr);
// CHECK-NEXT: });
// CHECK-NEXT: });
// memlift-launch: widened<<<1, 32>>>(data(1), 0, zeros(32))
// memlift-launch: widened<<<1, 32>>>(data(4), 4, zeros(32))
// memlift-launch: widened<<<1, 32>>>(data(512), 512, zeros(32))
// memlift-launch: widened<<<1, 32>>>(data(700), 700, zeros(32))
// memlift-launch: widened<<<1, 32>>>(data(701), 701, zeros(32))
// memlift-launch: widened<<<1, 32>>>(data(700, 1), 700, zeros(32))
__global__ void widened(const float *in, int n, float *out) {
  __shared__ float s[256];
  float acc = 0;
  for (int k = 0; k < n; k += 256) {
#pragma unroll
    for (unsigned i = threadIdx.x; i < 256; i += 32) {
      const int at = k + i;
      s[i] = at < n ? in[at] : 0.0f;
    }
    __syncthreads();
    for (int i = 0; i < 8; ++i)
      acc = fmaf(acc, 0.5f, s[255 - 8 * threadIdx.x - i]);
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// Loops that end in one place, in a function, under an `if` with an `else`. Instantiations share the largest count.
// CHECK-LABEL: void load(
// CHECK: memlift::unrolled<2, int>(threadIdx.y, Rows, 2, [&](int r) {
// CHECK-NEXT: memlift::unrolled<2, int>(threadIdx.x, 9, 5, [&](int c) { memlift::copy_async(s[r][c], in[c * Rows + r]); });
// CHECK-NEXT: });
// CHECK-NEXT: else
template <int Rows> static __device__ void load(float (&s)[Rows][9], const float *in, float *out) {
  if (in)
    for (int r = threadIdx.y; r < Rows; r += 2)
      for (int c = threadIdx.x; c < 9; c += 5) s[r][c] = in[c * Rows + r];
  else
    __trap();
}

// memlift-launch: nested<<<1, dim3(5, 2)>>>(data(36), zeros(10))
template <int Rows> __global__ void nested(const float *in, float *__restrict__ out) {
  __shared__ float s[Rows][9];
  load(s, in, out);
  __syncthreads();
  for (int i = 0; i < Rows * 9; ++i)
    out[threadIdx.y * 5 + threadIdx.x] += s[i / 9][i % 9] * i;
}
template __global__ void nested<1>(const float *, float *);
template __global__ void nested<3>(const float *, float *);

// These keep their loops, and the finding says why.
// memlift-launch: leaves<<<1, 32>>>(data(40), 40, zeros(32))
__global__ void leaves(const float4 *in, int n, float *out) {
  __shared__ float4 s[64];
  // SAID-DAG: unrolled.cu:[[#@LINE+4]]:{{.*}}copies=unrolled does not apply, since its copy loop synchronises, or has a break
  for (int i = threadIdx.x; i < 64; i += 32) {
    if (i >= n)
      break;
    s[i] = in[i];
  }
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x % n].x;
}

// memlift-launch: moving_end<<<1, 32>>>(data(96), zeros(32))
__global__ void moving_end(const float4 *in, float *out) {
  __shared__ float4 s[96];
  int end = 96;
  // SAID-DAG: unrolled.cu:[[#@LINE+2]]:{{.*}}does not apply, since the end or the step of its copy loop may change
  for (int i = threadIdx.x; i < end; i += 32) {
    s[i] = in[i];
    end -= 16;
  }
  __syncthreads();
  out[threadIdx.x] = s[63 - threadIdx.x].x + end;
}

// memlift-launch: long_loop<<<1, 32>>>(data(288), zeros(32))
__global__ void long_loop(const float4 *in, float *out) {
  __shared__ float4 s[288];
  // SAID-DAG: unrolled.cu:[[#@LINE+2]]:{{.*}}does not apply, since its copy loop is not known to end within 8 copies
  for (int i = threadIdx.x; i < 288; i += 32)
    s[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[9 * threadIdx.x].x;
}

// memlift-launch: own_pragma<<<1, 32>>>(data(64), zeros(32))
__global__ void own_pragma(const float4 *in, float *out) {
  __shared__ float4 s[64];
  // SAID-DAG: does not apply, since its copy loop has a directive or a pragma of its own
#pragma unroll 1
  for (int i = threadIdx.x; i < 64; i += 32)
    s[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[2 * threadIdx.x].x;
}

// Nor is this one widened, which would take a lambda too.
// CHECK-LABEL: in_union(
// CHECK-NOT: memlift::widen
// memlift-launch: in_union<<<1, 128>>>(1, data(516), zeros(128))
__global__ void in_union(int n, const float *in, float *out) {
  __shared__ float s[512];
  union {
    int first;
    float unused;
  };
  first = n;
  // SAID-DAG: unrolled.cu:[[#@LINE+2]]:{{.*}}does not apply, since its loop uses an anonymous union
  for (int i = threadIdx.x; i < 512; i += 128)
    s[i] = in[4 * first + i];
  __syncthreads();
  out[threadIdx.x] = s[511 - threadIdx.x];
}
