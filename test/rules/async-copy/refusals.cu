// Stores that are left alone, each with its reason.
// RUN: not memlift lint --eager --simplest --missed --rules=memlift-async-copy %s 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: memlift lint --missed --rules=memlift-async-copy --kernel=alone %s | FileCheck %s --check-prefix=IDLE
// RUN: memlift lint %{tile-rules} --missed --eager --simplest --arch=sm_75 --kernel=alone %s 2>&1 | FileCheck %s --check-prefix=OLD

__constant__ float table[32];
struct __attribute__((packed)) Record {
  char tag;
  float value;
};
#define COPY(to, from) if (which) to = from

__global__ void not_copies(const float *in, const int *ints, const short *shorts, const volatile float *live,
                           const Record *records, float *out, bool which) {
  __shared__ float a[32], b[32], c[32], d[32], e[32], f[32], g[32], h[32];
  __shared__ short narrow[32];
  const int t = threadIdx.x;
  // CHECK: :[[@LINE+1]]:3: remark: copy left synchronous: the value is computed
  a[t] = 2 * in[t];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}converted from 'int' to 'float'
  b[t] = ints[t];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}'short' is 2-byte aligned
  narrow[t] = shorts[t];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}the access is volatile
  c[t] = live[t];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}the source is constant memory
  d[t] = table[t];
  const float *either = which ? in : table;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}the source is constant memory
  e[t] = either[t];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}packed member
  f[t] = records[t].value;
  // CHECK: :[[@LINE+1]]:{{.*}} remark: {{.*}}inside a macro
  COPY(g[t], in[t]);
  const float twice = in[t];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}a variable that does more than hold one load
  h[t] = twice;
  __syncthreads();
  out[t] = twice;
}

__global__ void alone(const float *in, float *out) {
  __shared__ float s[32];
  // CHECK: :[[@LINE+3]]:3: warning: copy from global to shared memory can be asynchronous
  // IDLE: :[[@LINE+2]]:3: remark: copy left synchronous: {{.*}}predicted{{.*}}; --eager takes it
  // OLD: :[[@LINE+1]]:3: remark: {{.*}}sm_75 has no cp.async
  s[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x ^ 1];
}

template <class V> __global__ void generic(const V *in, V *out) {
  __shared__ V s[64];
  for (int i = threadIdx.x; i < 64; i += 32)
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}is 1-byte aligned
    s[i] = in[2 * i];
  __syncthreads();
  out[threadIdx.x] = s[63 - threadIdx.x];
}
template __global__ void generic(const float *, float *);
template __global__ void generic(const char *, char *);

__global__ void jumps(const float *in, float *out) {
  __shared__ float s[64];
  for (int i = threadIdx.x; i < 64; i += 32)
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}goto
    s[i] = in[i];
  if (!out)
    goto done;
  __syncthreads();
  *out = s[1];
done:;
}
