// Only the launch knows that two arrays in dynamic shared memory are apart, so the rewrite names that assumption.
// RUN: memlift lint --eager --simplest %{tile-rules} --missed %s 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: memlift verify --no-infer --unsafe %{tile-rules} --eager --simplest %s

// memlift-launch: two_arrays<<<1, 32, 2*32*5*4>>>(data(160), data(160), 5, 160, zeros(32))
__global__ void two_arrays(const int *k, const int *v, int d, int size, int *out) {
  extern __shared__ int memory[];
  int *keys = memory, *values = memory + size;
  for (int x = 0; x < d; ++x) {
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}may overlap another array in dynamic shared memory; --unsafe
    keys[threadIdx.x * d + x] = k[x * 32 + threadIdx.x];
    values[threadIdx.x * d + x] = v[x * 32 + threadIdx.x];
  }
  __syncthreads();
  out[threadIdx.x] = keys[95 - threadIdx.x] - values[2 * threadIdx.x];
}
