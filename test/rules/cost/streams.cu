// What the launch, and what nvcc does by itself, make of a loop with no tile. The gains are large or none.
// RUN: not memlift lint %s --arch=sm_90 --missed --rules=run-ahead,sink-store,coalesce \
// RUN:   | sort -t: -k2,2n -s | FileCheck %s

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

// Few threads wait for each trip's loads, since the store may alias them.
// memlift-launch: scan_few<<<64, 128>>>(2048, 8192, data(2048*8192), zeros(2048*8192))
__global__ void scan_few(int steps, int width, const float *in, float *out) {
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: warning: {{.*}} bound by latency: predicted {{[4-9]|[12][0-9]}}.{{[0-9]+}}x {{.*}}run-ahead]
  for (int t = 0; t < steps; ++t) out[t * width + THREAD] = sum += in[t * width + THREAD];
}

// With `__restrict__` and a full GPU, DRAM is the limit already.
// memlift-launch: scan_full<<<2048, 128>>>(256, 262144, data(256*262144), zeros(256*262144))
__global__ void scan_full(int steps, int width, const float *__restrict__ in, float *__restrict__ out) {
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} predicted {{0.9|1.0}}{{[0-9]}}x {{.*}}run-ahead]
  for (int t = 0; t < steps; ++t) out[t * width + THREAD] = sum += in[t * width + THREAD];
}

// A full GPU needs no more than the sum in a register. The loop is the whole arm of an `if`, which is no guard in it.
// memlift-launch: columns<<<2048, 128>>>(256, 262144, data(256*262144), zeros(262144))
__global__ void columns(int rows, int width, const float *in, float *out) {
  const int own = THREAD;
  if (own < width)
    // CHECK: :[[@LINE+1]]:5: warning: {{.*}}sink-store]
    for (int row = 0; row < rows; ++row) out[own] += in[row * width + own];
}

// With no launch, a thread's walk is taken to be long, and a grid-stride loop may have one trip.
__global__ void scan_unknown(int steps, int width, const float *in, float *out) {
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: warning: {{.*}}run-ahead]
  for (int t = 0; t < steps; ++t) out[t * width + THREAD] = sum += in[t * width + THREAD];
}

__global__ void map_unknown(int n, const float *in, float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}} at the worst launch, and the real one is not known{{.*}}run-ahead]
  for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) out[i] = 2 * in[i];
}

// memlift-launch: map_few<<<256, 256>>>(33554432, data(33554432), zeros(33554432))
__global__ void map_few(int n, const float *in, float *out) {
  // CHECK: :[[@LINE+1]]:3: warning: {{.*}} predicted {{[2-4]}}.{{[0-9]+}}x {{.*}}run-ahead]
  for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) out[i] = 2 * in[i];
}

// No loop is taken for dead because an unknown argument is taken for a large size.
__global__ void later_columns(int k, int rows, int width, const float *in, float *out) {
  const int own = THREAD;
  if (own > k)
    // CHECK: :[[@LINE+1]]:5: warning:
    for (int row = 0; row < rows; ++row) out[own] += in[row * width + own];
}

// Each piece of a long struct touches a sector for each lane.
struct Record {
  float fields[12];
};
// memlift-launch: records<<<32768, 128>>>(data(4194304), zeros(4194304))
__global__ void records(const Record *in, Record *out) {
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: {{.*}} predicted {{[2-9]}}.{{[0-9]+}}x {{.*}}coalesce]
  Record own = in[THREAD];
  own.fields[0] += own.fields[1];
  out[THREAD] = own;
}
