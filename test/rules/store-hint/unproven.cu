// No store hint has won a measurement, so only --eager writes one, even beside a table that is read again.
// RUN: memlift lint --missed --simplest --rules=store-hint %s | FileCheck %s
// RUN: memlift fix --eager --diff --no-verify --rules=store-hint --set hint=no_allocate %s | FileCheck %s --check-prefix=SET
// RUN: memlift lint --eager --missed --set sites=predicted --rules=store-hint %s | FileCheck %s --check-prefix=SITES
// SET-COUNT-3: {{^\+}} {{.*}}memlift::hinted<memlift::store::no_allocate>(out[
// SITES-COUNT-3: remark: {{.*}}; --eager --set sites=all takes it
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void by_column(const float *in, const float *bias, float *out, int columns) {
  // CHECK: [[@LINE+1]]:3: remark: store to 'out' left without a hint: {{.*}}never won a measurement{{.*}}; --eager takes it
  out[blockIdx.y * columns + INDEX] = in[blockIdx.y * columns + INDEX] + bias[INDEX];
}

__global__ void by_remainder(const float *in, const float *scale, float *out, int columns, int n) {
  for (int i = INDEX; i < n; i += gridDim.x * blockDim.x)
    // CHECK: [[@LINE+1]]:5: remark: {{.*}}never won a measurement
    out[i] = in[i] * scale[i % columns];
}

__global__ void by_table(const unsigned char *in, const float *table, float *out) {
  // CHECK: [[@LINE+1]]:3: remark: {{.*}}never won a measurement
  out[INDEX] = table[in[INDEX]];
}
