// Which padding is the plainest, and what the options change.
// DEFINE: %{lint} = not memlift lint --eager --simplest --missed --rules=memlift-pad-tile %s
// RUN: %{lint} --arch=sm_75 2>&1 | FileCheck %s --check-prefixes=CHECK,PLAIN
// RUN: %{lint} --arch=sm_75 --unsafe 2>&1 | FileCheck %s --check-prefixes=CHECK,WAIVED
// RUN: %{lint} --set=padding=2 2>&1 | FileCheck %s --check-prefix=ASKED
// RUN: memlift lint --missed --rules=memlift-pad-tile --kernel=tooLarge %s | FileCheck %s --check-prefix=SLIGHT

#define X threadIdx.x
#define Y threadIdx.y
#define KERNEL(name) __global__ void name(const float *in, float *out, int n)

// The compiler reads four of a thread's floats at once, as long as its row stays aligned.
KERNEL(rowEach) {
  // CHECK: :[[@LINE+2]]:{{.*}} can be padded by 4 elements
  // ASKED: :[[@LINE+1]]:{{.*}} can be padded by 2 elements
  __shared__ float s[32][32];
  s[Y][X % 32] = in[X];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 32; ++k)
    sum += s[X][k];
  out[X] = sum;
}

KERNEL(wide) {
  // CHECK: :[[@LINE+2]]:{{.*}} can be padded by 4 elements
  // ASKED: :[[@LINE+1]]:{{.*}} a padding of 2 would misalign a wide access
  __shared__ __align__(16) float s[32][32];
  *reinterpret_cast<float4 *>(&s[X / 8][X % 8 * 4]) = make_float4(n, n, n, n);
  __syncthreads();
  out[X] = s[X % 32][X / 32];
}

// Only the size of the first array aligns the second, so three rows grow by 16 bytes each.
KERNEL(alignedByLuck) {
  // CHECK: :[[@LINE+1]]:{{.*}} can be padded by 4 elements
  __shared__ float s[3][64], after[128];
  s[X % 3][X / 3 % 4] = in[X];
  reinterpret_cast<float4 *>(after)[X] = make_float4(n, n, n, n);
  __syncthreads();
  out[X] = s[X % 3][0] + after[X];
}

// The compiler joins the members of a vector into one access, on the word of its type.
struct alignas(16) Pack {
  float values[4];
};
KERNEL(memberwise) {
  // CHECK-COUNT-2: :[[@LINE+2]]:{{.*}} can be padded by 4 elements
  // ASKED-COUNT-2: :[[@LINE+1]]:{{.*}} a padding of 2 would misalign a wide access
  __shared__ __align__(16) float s[32][32], t[32][32];
  float4 &own = reinterpret_cast<float4 *>(s[X / 8])[X % 8];
  own.x = in[X], own.y = 1, own.z = 2, own.w = 3;
  for (int k = 0; k < 4; ++k)
    reinterpret_cast<Pack *>(&t[X / 8][X % 8 * 4])->values[k] = in[k];
  __syncthreads();
  out[X] = s[X % 32][X / 32] + t[X % 32][X / 32];
}

KERNEL(besideUnseenAccess) {
  // CHECK: :[[@LINE+2]]:{{.*}} can be padded by 4 elements
  // ASKED: :[[@LINE+1]]:{{.*}} can be padded by 2 elements
  __shared__ float s[3][64], after[128];
  s[X % 3][X / 3 % 4] = in[X];
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(unsigned(__cvta_generic_to_shared(after))), "l"(in));
  __syncthreads();
  out[X] = s[X % 3][0] + after[X];
}

// Four blocks of 16 KB fill an sm_75. Whether the padding is worth one is for the cost model to say.
KERNEL(lastBlock) {
  // CHECK: :[[@LINE+1]]:{{.*}} can be padded by 1 element
  __shared__ float s[64][64];
  s[Y % 64][X % 64] = in[X];
  __syncthreads();
  out[X] = s[X % 64][Y % 64];
}

KERNEL(unbounded) {
  // PLAIN: :[[@LINE+2]]:{{.*}} a column that has no known bound may run over the end of its row; --unsafe
  // WAIVED: :[[@LINE+1]]:{{.*}} can be padded by 1 element{{.*}} assuming
  __shared__ float s[32][32];
  for (int k = 0; k < n; ++k)
    s[X][k] = in[k];
  __syncthreads();
  out[X] = s[X][0];
}

// The guard keeps threads out of the first access, so that says nothing about the width of the block.
KERNEL(guardedBound) {
  // PLAIN: :[[@LINE+1]]:{{.*}} a column that has no known bound
  __shared__ float s[32][32];
  if (X < n)
    s[X][0] = in[X];
  __syncthreads();
  out[X] = s[Y][X];
}

KERNEL(earlyExit) {
  // PLAIN: :[[@LINE+1]]:{{.*}} a column that has no known bound
  __shared__ float s[32][32];
  s[Y][X] = in[X];
  __syncthreads();
  if (X >= 32)
    return;
  out[X] = s[X][0];
}

KERNEL(leastOfTwo) {
  // CHECK-COUNT-2: :[[@LINE+1]]:{{.*}} can be padded by 1 element against bank conflicts (in
  __shared__ float s[32][32], t[32][32];
  const int count = n < 32 ? n : 32;
  for (int k = 0; k < min(n, 32); ++k)
    s[X][k] = in[k];
  for (int k = 0; k < count; ++k)
    t[X][k] = in[k];
  __syncthreads();
  out[X] = s[X][0] + t[X][0];
}

// Two rows of a 16-wide block are apart only in rows of 48.
KERNEL(tooLarge) {
  // SLIGHT: :[[@LINE+2]]:{{.*}} tile not padded: {{.*}}predicted{{.*}}; --eager takes it
  // CHECK: :[[@LINE+1]]:{{.*}} can be padded by 28 elements
  __shared__ float s[16][20];
  s[X / 16][X % 16] = in[X];
  __syncthreads();
  out[X] = s[X / 16][X % 16 + 1];
}

// The members of a vector are read together.
KERNEL(members) {
  // CHECK: :[[@LINE+1]]:{{.*}} its accesses have no bank conflicts
  __shared__ float4 s[8][32];
  s[Y][X % 32] = make_float4(n, n, n, n);
  __syncthreads();
  const float4 &own = s[0][X % 32];
  out[X] = own.x + own.y + own.z + own.w;
}
