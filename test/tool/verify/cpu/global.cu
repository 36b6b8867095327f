// Races in global memory, each beside the nearest kernel that is correct, and the patterns that only look like races.
// RUN: nvcc -w -ptx -lineinfo -arch=sm_80 %s -o %t.ptx && %{python} %S/Inputs/expect.py %t.ptx %s
#define KERNEL extern "C" __global__ void
#define T threadIdx.x
#define B blockIdx.x
#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define SYNC_IF(condition) if (condition) __syncthreads()

KERNEL withinBlock(int *scratch, int *out, int sync, int partner) {
  scratch[I] = 0;
  SYNC_IF(sync == 1);
  if (sync == 2)
    __syncwarp();
  out[I] = scratch[I ^ partner];
}
// LAUNCH: withinBlock 2 64 zeros(128) zeros(128) 1 32 audit => ok
// LAUNCH: withinBlock 2 64 zeros(128) zeros(128) 2 1 audit => ok
// LAUNCH: withinBlock 2 64 zeros(128) zeros(128) 0 0 audit => ok
// No byte changes.
// LAUNCH: withinBlock 2 64 zeros(128) zeros(128) 0 1 audit => ok, despite race at \[14\] with \[10\]: thread .* reads byte .* of 'arg0' with nothing to order it after the write by thread .*, and the value reaches 'arg1'
// LAUNCH: withinBlock 2 64 zeros(128) zeros(128) 2 32 audit => ok, despite race
// LAUNCH: withinBlock 2 64 zeros(128) zeros(128) 1 64 audit => ok, despite race .* of block [01] reads
// LAUNCH: withinBlock 2 64 zeros(128) zeros(128) 1 64 => ok

// The race is with a write that comes later in every schedule, or with none if the value is dropped.
KERNEL overtaken(int *data, int *out, int sync, int used) {
  int seen;
  asm volatile("ld.global.u32 %0, [%1];" : "=r"(seen) : "l"(data + T % 32) : "memory");
  asm volatile("bar.arrive 1, 128;");
  SYNC_IF(sync);
  if (T < 32)
    data[T] = 7;
  if (T < used)
    out[T] = seen;
}
// LAUNCH: overtaken 1 64 iota(32) zeros(64) 1 64 audit => ok
// LAUNCH: overtaken 1 64 iota(32) zeros(64) 0 32 audit => ok
// LAUNCH: overtaken 1 64 iota(32) zeros(64) 0 64 audit => ok, despite race
// LAUNCH: overtaken 1 64 iota(32) zeros(64) 0 64 audit => some .* with nothing to order it before the write by thread 0

// Far more is read before the first write than a history keeps.
KERNEL lateWrite(int *data, int *out, int n, int sync) {
  int sum = 0;
  for (int i = T; i < n; i += 64)
    sum += data[i];
  out[T] = sum;
  SYNC_IF(sync);
  if (T == 63)
    data[n - 64] = 0;
}
// LAUNCH: lateWrite 1 64 iota(65536) zeros(64) 65536 1 audit => ok
// LAUNCH: lateWrite 1 64 iota(65536) zeros(64) 65536 0 audit => ok, despite race

KERNEL inPlace(float4 *wide, char *narrow) {
  wide[I].y += 1;
  narrow[I] += narrow[I] + 1;
  __syncthreads();
  const float4 whole = wide[I ^ 33];
  __syncthreads();
  wide[I] = whole;
}
// LAUNCH: inPlace 3 64 zeros(768) zeros(48)+1 audit => ok

KERNEL mixedSizes(int *data, int byte) {
  if (B == 0)
    data[1] = 0x01010101;
  else
    ((char *)data)[byte] = 2;
}
// LAUNCH: mixedSizes 2 1 zeros(3) 3 audit => ok
// LAUNCH: mixedSizes 2 1 zeros(3) 7 audit => ok, despite race .* writes byte [47]

KERNEL flag(int *found, int *out, int step) {
  *found = 1 + I * step;
  asm volatile("" ::: "memory");
  out[I] = *found;
}
// LAUNCH: flag 3 64 zeros(1) zeros(192) 0 audit => ok
// LAUNCH: flag 3 64 zeros(1) zeros(192) 1 audit => ok, despite race .* writes byte 0 of 'arg0' with nothing to order it after the write

__device__ int counter;
KERNEL count(int how) {
  if (how == 0)
    atomicAdd(&counter, 1);
  else if (how == 1)
    atomicAdd_block(&counter, 1);
  else if (T == 0)
    ++counter;
}
// LAUNCH: count 2 64 0 audit => ok
// LAUNCH: count 1 64 1 audit => ok
// LAUNCH: count 2 64 1 audit => ok, despite race .* of 'counter' with a scope that does not take in both
// LAUNCH: count 1 64 2 audit => ok
// LAUNCH: count 2 64 2 audit => ok, despite race

KERNEL clearThenAdd(int *total, int sync) {
  if (I == 0)
    *total = 0;
  SYNC_IF(sync);
  atomicAdd(total, 1);
}
// LAUNCH: clearThenAdd 1 64 zeros(1) 1 audit => ok
// LAUNCH: clearThenAdd 1 64 zeros(1) 0 audit => ok, despite race
// LAUNCH: clearThenAdd 2 64 zeros(1) 1 audit => ok, despite race

KERNEL addThenRead(int *total, int *out) {
  atomicAdd(total, 1);
  __syncthreads();
  out[I] = *total;
}
// LAUNCH: addThenRead 1 64 zeros(1) zeros(64) audit => ok
// LAUNCH: addThenRead 2 64 zeros(1) zeros(128) audit => ok, despite race

__device__ void raise(float *to, float value) {
  int *const bits = (int *)to;
  for (int old = *bits, assumed = ~old; old != assumed && __int_as_float(old) < value;)
    old = atomicCAS(bits, assumed = old, __float_as_int(value));
}
__device__ float highest;
KERNEL guesses(float *most, int *least) {
  __shared__ float ofBlock;
  if (T == 0)
    ofBlock = 0;
  __syncthreads();
  raise(&ofBlock, I);
  raise(&most[I % 2], I);
  raise(&highest, I);
  if (-int(I) < *least)
    atomicMin(least, -int(I));
  for (int guess = __ldcg(least + 1 + I % 2), old; (old = atomicCAS(least + 1 + I % 2, guess, guess + 1)) != guess;)
    guess = old;
}
// LAUNCH: guesses 3 64 zeros(2) zeros(3) audit => ok

KERNEL readOnlyCache(int *data, int *out, int read, int written, int first) {
  if (first)
    data[T + written] = 1;
  __syncthreads();
  int seen;
  asm volatile("ld.global.nc.u32 %0, [%1];" : "=r"(seen) : "l"(data + (T ^ read)));
  __syncthreads();
  if (!first)
    data[T + written] = seen + 1;
  out[T] = seen;
}
// LAUNCH: readOnlyCache 1 64 zeros(128) zeros(64) 1 64 1 audit => ok
// LAUNCH: readOnlyCache 1 64 zeros(128) zeros(64) 0 0 0 audit => ok
// LAUNCH: readOnlyCache 1 64 zeros(128) zeros(64) 0 0 1 audit => ok, despite race .*ld.global.nc., which need not show the write
// LAUNCH: readOnlyCache 1 64 zeros(128) zeros(64) 1 0 0 audit => ok, despite race .*ld.global.nc., though thread .* writes it

// A copy reads its source until its thread has waited.
KERNEL copied(int *data, int *out, int barrierFirst) {
  __shared__ int tile[64];
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(unsigned(__cvta_generic_to_shared(tile + T))), "l"(data + T) : "memory");
  SYNC_IF(barrierFirst);
  asm volatile("cp.async.wait_all;" ::: "memory");
  SYNC_IF(!barrierFirst);
  out[T] = tile[T];
  if (T == 63)
    data[0] = 5;
}
// LAUNCH: copied 1 64 iota(64) zeros(64) 0 audit => ok
// LAUNCH: copied 1 64 iota(64) zeros(64) 1 audit => ok, despite race|in-flight

// A rewrite may race only in the buffers in which its original does.
KERNEL racyOriginal(int *last, int *total) {
  *last = I;
  atomicAdd(total, 1);
}
KERNEL asRacy(int *last, int *total) {
  atomicAdd(total, 1);
  *last += I;
}
KERNEL racier(int *last, int *total) {
  *last = I;
  ++*total;
}
// LAUNCH: asRacy 2 32 zeros(1) zeros(1) original=racyOriginal => ok
// LAUNCH: racier 2 32 zeros(1) zeros(1) original=racyOriginal => race .* of 'arg1'

KERNEL sum(float *total, int twice) { atomicAdd(total, 1.0f / (1 + (I == twice ? 0 : I))); }
// LAUNCH: sum 2 64 zeros(1) 0 order-free-sums hex=0 => ok EA2A933F
// LAUNCH: sum 2 64 zeros(1) 9 order-free-sums hex=0 => ok (?!EA2A933F)
