// RUN: not memlift lint --missed --rules=store-hint %s | FileCheck %s
// RUN: memlift fix --diff --no-verify --rules=store-hint --set hint=no_allocate %s | FileCheck %s --check-prefix=SET
// RUN: not memlift lint --eager --set sites=predicted --rules=store-hint %s | grep -c 'warning:.*hint' | grep -x 3
// SET-COUNT-3: {{^\+}} {{.*}}memlift::hinted<memlift::store::no_allocate>(out[
// SET-NOT: {{^\+}} {{.*}}hinted
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void by_column(const float *in, const float *bias, float *out, int columns) {
  // CHECK: [[@LINE+1]]:3: {{.*}} store to 'out' can have the cache hint 'cg' [
  out[blockIdx.y * columns + INDEX] = in[blockIdx.y * columns + INDEX] + bias[INDEX];
}

__global__ void by_remainder(const float *in, const float *scale, float *out, int columns, int n) {
  for (int i = INDEX; i < n; i += gridDim.x * blockDim.x)
    // CHECK: [[@LINE+1]]:5: {{.*}} can have the cache hint 'cg' [
    out[i] = in[i] * scale[i % columns];
}

__global__ void by_table(const unsigned char *in, const float *table, float *out) {
  // CHECK: [[@LINE+1]]:3: {{.*}} can have the cache hint 'cg' [
  out[INDEX] = table[in[INDEX]];
}

__global__ void all_streams(const float *in, const float *factor, float *out) {
  // CHECK: [[@LINE+1]]:3: {{.*}} nothing that is read beside it is seen to be read again{{.*}}--eager
  out[INDEX] = in[INDEX] * *factor;
}

__global__ void rare_store(const float *a, const float *x, float *out, int n) {
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[INDEX * n + k] * x[k + threadIdx.x];
  // CHECK: [[@LINE+1]]:3: {{.*}} nothing that is read beside it
  out[INDEX] = sum;
}

__global__ void updated(const float *bias, float *out) {
  // CHECK: [[@LINE+1]]:3: {{.*}} the kernel reads this output too
  out[INDEX] = out[INDEX] + bias[threadIdx.x];
}

__global__ void one_a_block(const float *bias, float *out) {
  // CHECK: [[@LINE+1]]:25: {{.*}} not seen to store a stream
  if (threadIdx.x == 0) out[blockIdx.x] = bias[threadIdx.x];
}
