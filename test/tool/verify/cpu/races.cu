// Shared-memory races and uninitialised values, each beside the nearest kernel that is correct.
// RUN: nvcc -w -ptx -lineinfo -arch=sm_80 %s -o %t.ptx && run-ptx %t.ptx %s > %t.out
// RUN: FileCheck %s < %t.out
// No schedule may pass a kernel that another faults, nor the reverse.
// RUN: %{python} %S/Inputs/agree.py < %t.out
#define KERNEL extern "C" __global__ void
#define T threadIdx.x
#define SYNC_IF(condition) if (condition) __syncthreads()

KERNEL readAfterWrite(int *out, int sync) {
  __shared__ int s[64];
  s[T] = T;
  SYNC_IF(sync);
  out[T] = s[T ^ 32];
}
// LAUNCH: readAfterWrite 1 64 zeros(64) 1
// CHECK: readAfterWrite: ok
// LAUNCH: readAfterWrite 1 64 zeros(64) 0
// CHECK: readAfterWrite: race at {{\[}}[[@LINE-5]]] with {{\[}}[[@LINE-7]]]: thread 32 reads byte 0 of shared 's' with no barrier after the write by thread 0, and the value reaches 'arg0'

// No byte changes, under any order.
KERNEL writeAfterRead(int *out, int sync, int used) {
  __shared__ int s[64];
  s[T] = 7;
  __syncthreads();
  const int seen = *(volatile int *)&s[T % 32];
  SYNC_IF(sync);
  if (T < 32)
    s[T] = 7 + out[64];
  if (T < used)
    out[T] = seen;
}
// LAUNCH: writeAfterRead 1 64 zeros(65) 1 64
// CHECK: writeAfterRead: ok
// LAUNCH: writeAfterRead 1 64 zeros(65) 0 33
// CHECK: writeAfterRead: race at {{\[}}[[@LINE-10]]] with {{\[}}[[@LINE-7]]]: thread 32 reads byte 0 of shared 's' with no barrier after the write by thread 0
// CHECK: writeAfterRead also: race at {{\[}}[[@LINE-11]]] with {{\[}}[[@LINE-8]]]: thread 32 reads byte 0 of shared 's' with no barrier before thread 0 overwrites it
// The racing loads are still there, but their values go nowhere.
// LAUNCH: writeAfterRead 1 64 zeros(65) 0 32
// CHECK: writeAfterRead: ok

KERNEL twoWriters(int *out, int step) {
  __shared__ int s;
  s = T * step;
  __syncthreads();
  out[T] = s;
}
// LAUNCH: twoWriters 1 64 zeros(64) 0
// CHECK: twoWriters: race {{.*}} thread 1 writes the same value to byte 0 of shared 's' with no barrier after the write by thread 0
// LAUNCH: twoWriters 1 1 zeros(64) 0
// CHECK: twoWriters: ok{{$}}
// LAUNCH: twoWriters 1 64 zeros(64) 1 tolerate
// CHECK: twoWriters: race {{.*}} thread 32 writes byte 0 of shared 's' with no barrier after the write by thread 31

KERNEL neighbouringBytes(char *out) {
  __shared__ char s[64];
  s[T] = T;
  __syncthreads();
  out[T] = s[63 - T];
}
// LAUNCH: neighbouringBytes 1 64 zeros(16)
// CHECK: neighbouringBytes: ok{{$}}

KERNEL withinWarp(int *out, int width, int partner) {
  __shared__ int s[64];
  s[T] = T;
  __syncwarp(~0u >> (32 - width) << (T % 32 / width * width));
  out[T] = s[T ^ partner];
}
// LAUNCH: withinWarp 1 64 zeros(64) 32 31
// CHECK: withinWarp: ok{{$}}
// LAUNCH: withinWarp 1 64 zeros(64) 8 7
// CHECK: withinWarp: ok{{$}}
// LAUNCH: withinWarp 1 64 zeros(64) 8 8
// CHECK: withinWarp: race
// LAUNCH: withinWarp 1 64 zeros(64) 32 32 tolerate
// CHECK: withinWarp: race

// The last steps of the classic reduction, in which the lanes of a warp are trusted to move together.
KERNEL volatileWarp(int *out) {
  __shared__ int s[64];
  s[T] = T;
  __syncthreads();
  volatile int *v = s;
  for (int step = 32; step && T < 32; step /= 2)
    v[T] += v[T + step];
  if (T == 0)
    *out = s[0];
}
// LAUNCH: volatileWarp 1 64 zeros(1) show=0
// CHECK: volatileWarp: ok 2016{{$}}

KERNEL handOver(int *out, int fence) {
  __shared__ int data;
  __shared__ volatile int ready;
  if (T == 0)
    ready = 0;
  __syncthreads();
  if (T == 40) {
    data = 5 + *out;
    if (fence)
      __threadfence_block();
    ready = 1;
  } else if (T == 3) {
    while (!ready)
      ;
    __threadfence_block();
    *out = data;
  }
}
// LAUNCH: handOver 1 64 zeros(1) 1 show=0
// CHECK: handOver: ok 5{{$}}
// LAUNCH: handOver 1 64 zeros(1) 0
// CHECK: handOver: race {{.*}} thread 3 reads byte 0 of shared 'data' with no barrier after the write by thread 40

KERNEL histogram(int *out, int sync) {
  __shared__ int bins[4];
  if (T < 4)
    bins[T] = 0;
  SYNC_IF(sync);
  atomicAdd(&bins[T % 4], 1);
  __syncthreads();
  if (T < 4)
    out[T] = bins[T];
}
// LAUNCH: histogram 1 64 zeros(4) 1 show=0
// CHECK: histogram: ok 16 16 16 16{{$}}
// LAUNCH: histogram 1 64 zeros(4) 0
// CHECK: histogram: race

// An unwritten value is followed through arithmetic, a call, local and shared memory, and a shuffle.
__device__ __noinline__ int viaLocal(int value, int index) {
  int copies[4] = {1, 2, 3, 4};
  copies[index] = value;
  return copies[3 - index];
}
KERNEL followed(int *out, int written, int stored) {
  __shared__ int first[32], second[32];
  if (T < written)
    first[T] = T;
  __syncthreads();
  int local[2] = {};
  local[T % 2] = first[T] * 3 + viaLocal(first[31], T % 4);
  second[T] = local[(T + out[32]) % 2];
  __syncthreads();
  const int next = __shfl_down_sync(~0u, second[T], 1);
  if (T < stored)
    out[T] = next;
}
// LAUNCH: followed 1 32 zeros(33) 10 9
// CHECK: followed: ok{{$}}
// LAUNCH: followed 1 32 zeros(33) 10 10
// CHECK: followed: uninitialised at {{\[}}[[@LINE-10]]] with []: thread 10 reads byte 40 of shared 'first' before anything has written it, and the value reaches 'arg0'
// LAUNCH: followed 1 32 zeros(33) 10 10 tolerate
// CHECK: followed: ok, tolerating uninitialised

KERNEL steering(int *out, int how) {
  __shared__ volatile int s[2];
  s[0] = 0;
  const int unwritten = s[1];
  if (how == 0)
    out[0] = out[1] ? unwritten : 4;
  if (how == 1)
    out[unwritten] = 1;
  for (int i = 0; how == 2 && i < unwritten; ++i)
    out[i] = 1;
}
// LAUNCH: steering 1 1 zeros(2) 0
// CHECK: steering: ok{{$}}
// LAUNCH: steering 1 1 iota(2) 0
// CHECK: steering: uninitialised {{.*}} reaches 'arg0'
// LAUNCH: steering 1 1 zeros(2) 1
// CHECK: steering: uninitialised {{.*}} is used in an address
// LAUNCH: steering 1 1 zeros(2) 2
// CHECK: steering: uninitialised {{.*}} decides a branch

KERNEL partOfAWord(int *out, int shift, int mask) {
  __shared__ __align__(4) volatile char s[4];
  s[1] = 9;
  *out = *(volatile unsigned *)s >> shift & mask;
}
// LAUNCH: partOfAWord 1 1 zeros(1) 8 255 show=0
// CHECK: partOfAWord: ok 9{{$}}
// LAUNCH: partOfAWord 1 1 zeros(1) 8 256
// CHECK: partOfAWord: uninitialised

KERNEL benign(int *out) {
  __shared__ int flag, s[32];
  flag = out[32];
  s[T] = T;
  asm volatile("" ::: "memory");
  out[T] = s[31 - T] + flag;
}
// LAUNCH: benign 1 32 zeros(33) tolerate
// CHECK: benign: ok, tolerating race {{.*}} the same value {{.*}}, tolerating race {{.*}} reads
