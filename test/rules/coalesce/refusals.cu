// RUN: memlift lint --eager --simplest --missed --rules=coalesce %s -- -arch=sm_80 2>&1 | FileCheck %s --implicit-check-not=warning: --implicit-check-not=remark:
// RUN: memlift lint --eager --missed --rules=coalesce --kernel=skipped_store %s -- -arch=sm_75 2>&1 | FileCheck %s --check-prefix=OLD
// OLD: rows not coalesced: sm_75 has no cp.async

__global__ void skipped_store(float *out, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: rows not coalesced: not every trip stores its element
  for (int j = 0; j < n; ++j)
    if (j % 3)
      out[threadIdx.x * n + j] = j;
}

__global__ void guarded_load(const float *in, float *out, int n, int limit) {
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: rows not coalesced: not every trip makes the access
  for (int j = 0; j < n; ++j)
    if (j < limit)
      sum += in[threadIdx.x * n + j];
  out[threadIdx.x] = sum;
}

__global__ void ends_early(const int *in, int *out, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: rows not coalesced:
  for (int j = 0; j < n; ++j)
    if (in[threadIdx.x * n + j] == 0) {
      out[threadIdx.x] = j;
      break;
    }
}

__global__ void shuffles(const float *in, float *out, int n) {
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: rows not coalesced: its threads synchronise within it
  for (int j = 0; j < n; ++j)
    sum = in[threadIdx.x * n + j] + __shfl_xor_sync(~0u, sum, 1);
  out[threadIdx.x] = sum;
}

struct Padded {
  double weight;
  int id;
};

__global__ void padding(Padded *out, Padded value, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: rows not coalesced: its elements are not plain data
  for (int j = 0; j < n; ++j)
    out[threadIdx.x * n + j] = value;
}

__global__ void own_array(const float *in, float *out, int pitch) {
  float own[40];
  // CHECK: :[[@LINE+1]]:3: remark: rows not coalesced: its counter indexes
  for (int j = 0; j < 40; ++j)
    own[j] = in[threadIdx.x * pitch + j];
  out[threadIdx.x] = own[3] + own[39];
}

__global__ void dynamic_memory(const float *in, float *out, int n) {
  extern __shared__ float sums[];
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: rows not coalesced: its warps would need static shared memory
  for (int j = 0; j < n; ++j)
    sum += in[threadIdx.x * n + j];
  sums[threadIdx.x] = sum;
  __syncthreads();
  out[threadIdx.x] = sums[0];
}

// memlift-launch: unnamed_memory<<<1, 256, 40000>>>(data(256*32), zeros(256), 32)
__global__ void unnamed_memory(const float *in, float *out, int n) {
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: rows not coalesced: its warps would need static shared memory
  for (int j = 0; j < n; ++j)
    sum += in[threadIdx.x * n + j];
  out[threadIdx.x] = sum;
}

__global__ void no_room(const float *in, float *out, int n) {
  __shared__ float sums[12000];
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: rows not coalesced: a buffer for each of the block's {{[0-9]+}} warps would pass the 48 KB
  for (int j = 0; j < n; ++j)
    sum += in[threadIdx.x * n + j];
  sums[threadIdx.x] = sum;
  __syncthreads();
  out[threadIdx.x] = sums[0];
}

__global__ void two_indices(const float *in, float *out, int n, unsigned up, unsigned down) {
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: rows not coalesced: its unsigned index may wrap round
  for (int j = 0; j < n; ++j)
    sum += (in + (up + threadIdx.x * n + 2 * j))[down - j];
  out[threadIdx.x] = sum;
}

// None of these is a site: the lanes' windows overlap, a row has gaps, an index may wrap, and a row is very short.
__global__ void no_sites(const float *__restrict__ in, float *__restrict__ out, int n, unsigned char first) {
  float sum = 0;
  for (int j = 0; j < n; ++j)
    sum += in[threadIdx.x + j];
  for (int j = 0; j < n; ++j)
    sum += in[threadIdx.x * 2 * n + 2 * j];
  for (int j = 0; j < n; ++j)
    sum += in[threadIdx.x * 256 + (unsigned char)(first + j)];
  for (int k = 0; k < 3; ++k)
    out[threadIdx.x * 3 + k] = sum;
}
