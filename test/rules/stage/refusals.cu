// RUN: memlift lint --eager --simplest --missed --rules=stage %s -- -arch=sm_80 2>&1 | FileCheck %s --implicit-check-not=warning: --implicit-check-not=remark:

__global__ void guarded(const float *x, float *out, int n) {
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: sequence not staged: not every trip makes the access
  for (int j = 0; j < n; ++j)
    if (j % 32 < threadIdx.x)
      sum += x[j];
  out[threadIdx.x] = sum;
}

__global__ void written(float *x, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: sequence not staged: the loop writes the sequence too
  for (int j = 0; j < n; ++j)
    x[j] = fabsf(x[j]);
}

__global__ void barrier(const float *x, float *out, int n) {
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: sequence not staged: its threads synchronise within it
  for (int j = 0; j < n; ++j) {
    sum += x[j];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

__global__ void polled(const volatile float *x, float *out, int n) {
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: sequence not staged: {{.*}}volatile
  for (int j = 0; j < n; ++j)
    sum += x[j];
  out[threadIdx.x] = sum;
}

__global__ void stops(const float *x, int *out, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: sequence not staged:
  for (int j = 0; j < n; ++j)
    if (x[j] > threadIdx.x) {
      out[threadIdx.x] = j;
      return;
    }
}

struct __attribute__((packed)) Record {
  char tag;
  float value;
};

__global__ void packed(const Record *x, float *out, int n) {
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: sequence not staged: {{.*}}packed
  for (int j = 0; j < n; ++j)
    sum += x[j].value;
  out[threadIdx.x] = sum;
}

// No sites: the steps are uneven, and each thread has a sequence of its own.
__global__ void no_sites(const float *x, float *out, int n) {
  float sum = 0;
  for (int j = 0; j < n; ++j)
    sum += x[j * j];
  for (int j = 0; j < n; ++j)
    sum += x[j * threadIdx.x];
  out[threadIdx.x] = sum;
}
