// Each site would be wrong if memlift took the likely for certain.
// RUN: not memlift lint --eager --simplest --missed --rules=pipeline,async-copy %s | FileCheck %s
// RUN: memlift lint --eager --simplest --missed --rules=async-copy %s -- -DCLASH | FileCheck %s --check-prefix=CLASH
// RUN: rm -rf %t.d && mkdir %t.d && cp %s %t.d/k.cu
// RUN: memlift fix --eager --simplest --no-verify --rules=pipeline,async-copy %t.d/k.cu
// RUN: grep -v '^ *//' %t.d/k.cu | FileCheck %s --check-prefix=TEXT
#define X threadIdx.x

// TEXT-LABEL: void clobber(
// TEXT: memlift::wait_copies();
// TEXT-NEXT: asm volatile("" ::: "memory");
__global__ void clobber(const float *in, float *out) {
  __shared__ float tile[64];
  tile[X] = in[X];
  asm volatile("" ::: "memory");
  out[64 + X] = 0;
  __syncthreads();
  out[X] = tile[63 - X];
}

// Only some lanes reach the loop, so no thread may copy for another.
// TEXT-LABEL: void lanes(
// TEXT-NOT: widen
// TEXT: memlift::copy_async(tile[i], in[i]);
__global__ void lanes(const float *in, float *out) {
  __shared__ float tile[1024];
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  if (lane < 16)
    for (int i = X; i < 1024; i += blockDim.x) tile[i] = in[i];
  __syncthreads();
  out[X] = tile[X / 32 * 32];
}

// A negative n passes the unsigned test, and -1 takes the second copy to the first one's slot.
__global__ void negative(const float *in, int n, float *out) {
  __shared__ float tile[128];
  if (X < n) {
    tile[X] = in[X];
    // CHECK: :[[@LINE+1]]:{{.*}} copy left synchronous: {{.*}}may write this slot
    tile[X + n + 1] = in[64 + X];
  }
  __syncthreads();
  out[X] = tile[63 - X];
}

#ifdef CLASH
#define wait_copies(x) x
#endif
__global__ void clash(const float *in, float *out) {
  __shared__ float tile[64];
  // CLASH: :[[@LINE+1]]:{{.*}} copy left synchronous: {{.*}}'wait_copies'{{.*}}macro
  tile[X] = in[X];
  __syncthreads();
  out[X] = tile[63 - X];
}
