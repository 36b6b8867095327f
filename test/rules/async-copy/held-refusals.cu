// Variables that a pointer to their load cannot stand for.
// RUN: memlift lint --eager --simplest --missed --rules=async-copy %s 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning: --implicit-check-not=remark:

#define KERNEL(name) __global__ void name(float *in, const float4 *quads, const int *ints, float *out, int n)

KERNEL(values) {
  __shared__ float s[8][32];
  const int t = threadIdx.x;
  float scaled = 0;
  if (t < n) scaled = 2 * in[t];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}is computed
  s[0][t] = scaled;
  float updated = 0;
  if (t < n) updated += in[t];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}does more than hold one load
  s[1][t] = updated;
  float converted = 0;
  if (t < n) converted = ints[t];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}is computed
  s[2][t] = converted;
  float tested = 0;
  if (t < n) tested = in[t];
  if (tested < 0) tested = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}does more than hold one load
  s[3][t] = tested;
  float one = 0, *other = out;
  if (t < n) one = in[t];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}declared together with ones of other types
  s[4][t] = one;
  auto deduced = 0.0f;
  if (t < n) deduced = in[t];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}does more than hold one load
  s[5][t] = deduced;
  float hidden = 0;
  if (t < n) hidden = in[t];
#ifdef CLAMP
  hidden = fmaxf(hidden, 0);
#endif
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}does more than hold one load
  s[6][t] = hidden;
  __syncthreads();
  *out = s[n][t] + *other;
}

KERNEL(sources) {
  __shared__ float s[2][32];
  const int t = threadIdx.x;
  float taken = 0;
  if (t < n) taken = in[t];
  in[t] = 1;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}does more than hold one load
  s[0][t] = taken;
  float early = 0;
  if (t < n) early = in[t];
  __syncthreads();
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}does more than hold one load
  s[1][t] = early;
  __syncthreads();
  *out = s[n][t];
}

KERNEL(fills) {
  __shared__ float s[3][32];
  const int t = threadIdx.x;
  float two = 1;
  if (t < n) two = in[t];
  if (t == 0) two = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}several fills
  s[0][t] = two;
  float pad = 1;
  float changed = pad;
  pad = 2;
  if (t < n) changed = in[t];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}cannot move to the store
  s[1][t] = changed;
  float shadowed = pad;
  if (t < n) shadowed = in[t];
  {
    constexpr float pad = 3;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}cannot move to the store
    s[2][t] = shadowed;
  }
  __syncthreads();
  *out = s[n][t];
}

KERNEL(lanes) {
  __shared__ float4 s[8][32];
  const int t = threadIdx.x;
  float4 signed_zero = quads[t];
  if (t > n) signed_zero.w = -0.0f;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}does more than hold one load
  s[0][t] = signed_zero;
  float4 cleared_first{};
  cleared_first.w = 0;
  if (t < n) cleared_first = quads[t];
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}does more than hold one load
  s[1][t] = cleared_first;
  float4 reloaded{};
  for (int i = 0; i < n; ++i) {
    reloaded = quads[i];
    if (i == 0) reloaded.w = 0;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}does more than hold one load
    s[4 + i][t] = reloaded;
  }
  float4 read = quads[t];
  float *parts = reinterpret_cast<float *>(&read);
  if (parts[0] < 0) parts[1] = 0;
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}does more than hold one load
  s[3][t] = read;
  __syncthreads();
  *out = s[n][t].x;
}

namespace config {
constexpr float pad = 2;
}
KERNEL(scopes) {
  __shared__ float s[3][32];
  const int t = threadIdx.x;
  float borrowed;
  if (t < n) {
    borrowed = in[t];
  } else {
    using namespace config;
    borrowed = pad;
  }
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}cannot move to the store
  s[0][t] = borrowed;
  float given = 0;
  const auto result = ({ given = in[t]; });
  // CHECK: :[[@LINE+1]]:3: remark: {{.*}}does more than hold one load
  s[1][t] = given;
  // CHECK: :[[@LINE+1]]:{{.*}} remark: {{.*}}part of a larger expression
  const float stored = ({ s[2][t] = in[t]; });
  __syncthreads();
  *out = s[n][t] + stored + !result;
}

// The wait comes before the directive, but the next trip would read the source again.
KERNEL(outlives_a_trip) {
  __shared__ float s[8][32];
  const int t = threadIdx.x;
  float first = 0, sum = 0;
  for (int i = 0; i < 8; ++i) {
    if (i == 0) first = in[t];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}directive
    s[i][t] = first;
    sum += s[i][t];
#ifdef RUNNING_SUM
    in[t] = sum;
#endif
  }
  in[t] = sum;
}
