// What a kernel may not count on: variables that nothing wrote, undeclared alignment, and barriers in divergent code.
// RUN: nvcc -w -ptx -lineinfo -arch=sm_80 %s -o %t.ptx && %{python} %S/Inputs/expect.py %t.ptx %s
#define KERNEL extern "C" __global__ void
#define T threadIdx.x

template <int Cleared> __device__ void bins(int *out, int bin, int how) {
  int counts[8];
  for (int i = 0; i < Cleared; ++i)
    counts[i] = 0;
  if (how == 1)
    counts[bin] += 3;
  if (how == 2)
    counts[bin] |= 4;
  out[T] = counts[bin];
}
KERNEL allBins(int *out, int bin, int how) { bins<8>(out, bin, how); }
KERNEL someBins(int *out, int bin, int how) { bins<4>(out, bin, how); }
// LAUNCH: someBins 2 1 zeros(1) 3 1 original=allBins => ok
// LAUNCH: someBins 1 1 zeros(1) 4 1 audit => ok, despite uninitialised at \[11<17\] with \[\]: thread 0 reads its local memory before anything has written it, and the value reaches 'arg0'
// LAUNCH: someBins 1 1 zeros(1) 4 2 audit => ok, despite uninitialised
// LAUNCH: someBins 1 1 zeros(1) 4 1 original=allBins => uninitialised
// LAUNCH: someBins 1 1 zeros(1) 4 1 original=someBins => ok
// A mere copy may be of padding, unless the original defines those bytes.
// LAUNCH: someBins 1 1 zeros(1) 4 0 audit => ok
// LAUNCH: someBins 1 1 zeros(1) 4 0 original=someBins => ok
// LAUNCH: someBins 1 1 zeros(1) 4 0 original=allBins => uninitialised

KERNEL inRegister(const float *in, float *out, int n, int first) {
  float sum;
#pragma unroll 1
  for (int i = 0; i < n; ++i)
    sum = i == first ? in[i] : sum + in[i];
  *out = sum;
}
// LAUNCH: inRegister 1 1 ones(4) zeros(1) 4 0 audit => ok
// LAUNCH: inRegister 1 1 ones(4) zeros(1) 4 2 audit => ok
// LAUNCH: inRegister 1 1 ones(4) zeros(1) 4 9 audit => ok, despite uninitialised .* reads a variable before anything has written it

struct Record {
  int key;
  char tag;
  float unused;
};
__device__ __noinline__ Record make(int key) {
  Record made;
  made.key = key;
  made.tag = 1;
  return made;
}
KERNEL records(Record *out, int *sum, int pick, int filled) {
  __shared__ Record staged[32];
  Record own[2] = {make(T), make(T + 1)};
  out[T] = own[pick];
  if (T < filled) {
    staged[T].key = T;
    staged[T].tag = 2;
  }
  __syncthreads();
  out[32 + T] = staged[31 - T];
  if (sum)
    sum[T] = staged[T].unused + 1;
}
// LAUNCH: records 1 32 zeros(192) 0 1 32 audit => ok
// LAUNCH: records 1 32 zeros(192) 0 1 32 original=records => ok
// LAUNCH: records 1 32 zeros(192) 0 1 31 audit => uninitialised .* of shared 'staged'
// LAUNCH: records 1 32 zeros(192) zeros(32) 1 32 audit => uninitialised .* of shared 'staged'

__device__ int loose[8];
__device__ __align__(16) int firm[8];
__constant__ int table[8];
__device__ int4 wide(const int *from) {
  int4 v;
  asm("ld.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(from));
  return v;
}
KERNEL narrow(int4 *out) { *out = {loose[4], loose[5], loose[6], loose[7]}; }
KERNEL assumed(int4 *out) { *out = wide(loose + 4); }
KERNEL assumedConstant(int4 *out) { *out = wide(table + 4); }
KERNEL declared(int4 *out) { *out = wide(firm + 4); }
KERNEL tested(int4 *out) {
  const int *volatile from = loose + 4;
  if (size_t(from) % 16 == 0)
    *out = wide(from);
}
// LAUNCH: declared 1 1 zeros(4) original=narrow => ok
// LAUNCH: tested 1 1 zeros(4) original=narrow => ok
// LAUNCH: tested 1 1 zeros(4) original=narrow reads => some ok plain16
// LAUNCH: assumed 1 1 zeros(4) original=assumed => ok
// LAUNCH: assumed 1 1 zeros(4) original=narrow => some misaligned .* of 'loose', which needs an alignment of 16 where the variable declares 4
// LAUNCH: assumedConstant 1 1 zeros(4) original=narrow => some misaligned

#define SPLIT(name, barrier)                                                                                           \
  KERNEL name(volatile int *out, int at) {                                                                             \
    if (T < at)                                                                                                        \
      asm volatile(barrier " 0; // first");                                                                            \
    else                                                                                                               \
      asm volatile(barrier " 0; // second");                                                                           \
  }
SPLIT(aligned, "bar.sync")
SPLIT(unaligned, "barrier.sync")
// LAUNCH: aligned 1 64 0 32 audit => ok
// LAUNCH: unaligned 1 64 0 16 audit => ok
// LAUNCH: aligned 1 64 0 16 original=unaligned => protocol .* reach a barrier by different instructions
