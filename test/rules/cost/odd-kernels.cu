// Workloads of kernels with unusual control flow, sizes and instructions. Unless it says otherwise, a block has 8 warps.
// RUN: memlift lint --dump-model %s -- -arch=sm_90 | grep '^kernel\|workload\|^  body\| instructions=' > %t.model
// RUN: FileCheck %s < %t.model

// Every prediction is a number, and none pays if the counts overflow.
// RUN: %{status} memlift lint --missed --format=json %s -- -arch=sm_90 > %t.json
// RUN: grep -qx 'exit [01]' %t.json && grep -q '"speedup"' %t.json
// RUN: not grep -Ei ': -?(nan|inf)' %t.json
// RUN: memlift lint --missed --kernel=overflows %s -- -arch=sm_90 | FileCheck %s --check-prefix=OVERFLOW
// OVERFLOW: tile loop not pipelined: no gain is predicted{{.*}} predicted 1.00x

#define KERNEL(name) __global__ void name(const float *__restrict__ in, float *__restrict__ out, int n)
#define LAUNCH(name, threads, n)                                                                                       \
  void launch_##name(float *in, float *out) { name<<<1024, threads>>>(in, out, n); }

// CHECK-LABEL: kernel empty
// CHECK-NEXT:  workload blocks=1024 threads=1 r
// CHECK-NEXT:  body 0 trips=1{{$}}
KERNEL(empty) {}
LAUNCH(empty, 1, 0)

// CHECK-LABEL: kernel noTrips
// CHECK-NOT:   global
KERNEL(noTrips) {
  for (int i = 0; i < n; ++i)
    out[i * 1024 + threadIdx.x] = 0;
}
LAUNCH(noTrips, 1024, -5)

// CHECK-LABEL: kernel dividesByZero
// CHECK:       write global instructions=8 bytes=4
KERNEL(dividesByZero) { out[threadIdx.x / n + 7 % n] = 0; }
LAUNCH(dividesByZero, 256, 0)

// The first lane and the last are both in the halo.
// CHECK-LABEL: kernel halo
// CHECK:       write global instructions=8 bytes
KERNEL(halo) {
  if (threadIdx.x >= 2 && threadIdx.x < 30)
    out[threadIdx.y * n + threadIdx.x] = 0;
}
LAUNCH(halo, dim3(32, 8), 4096)

// CHECK-LABEL: kernel returns
// CHECK:       write global instructions=2 bytes
KERNEL(returns) {
  if (threadIdx.x >= n)
    return;
  out[threadIdx.x] = 0;
}
LAUNCH(returns, 256, 64)

// CHECK-LABEL: kernel allReturn
// CHECK-NOT:   global
KERNEL(allReturn) {
  if (n == 0)
    return;
  out[threadIdx.x] = 0;
}
LAUNCH(allReturn, 256, 0)

// The block that is sampled has no work, but others have.
// CHECK-LABEL: kernel evenBlocks
// CHECK:       write global instructions=8 bytes
KERNEL(evenBlocks) {
  if (blockIdx.x % 2 == 1)
    return;
  out[blockIdx.x * n + threadIdx.x] = 0;
}
LAUNCH(evenBlocks, 256, 256)

// CHECK-LABEL: kernel continues
// CHECK:       trips=100
// CHECK-NEXT:  write global instructions=100 bytes
KERNEL(continues) {
  for (int i = 0; i < n; ++i) {
    if (threadIdx.x >= 32)
      continue;
    out[i * 256 + threadIdx.x] = 0;
  }
}
LAUNCH(continues, 256, 100)

// CHECK-LABEL: kernel breaks
// CHECK:       trips=101
KERNEL(breaks) {
  for (int i = 0;; ++i) {
    if (i >= n)
      break;
    out[i * 256 + threadIdx.x] = 0;
  }
}
LAUNCH(breaks, 256, 100)

// CHECK-LABEL: kernel breaksOnData
// CHECK:       trips=100
KERNEL(breaksOnData) {
  for (int i = 0; i < n; ++i) {
    if (in[i] < 0)
      break;
    out[i * 256 + threadIdx.x] = 0;
  }
}
LAUNCH(breaksOnData, 256, 100)

// CHECK-LABEL: kernel testsLast
// CHECK:       trips=100
KERNEL(testsLast) {
  int i = 0;
  do {
    out[i * 256 + threadIdx.x] = 0;
    ++i;
  } while (i < n);
}
LAUNCH(testsLast, 256, 100)

// CHECK-LABEL: kernel once
// CHECK:       body 0
// CHECK-NEXT:  write global instructions=8 bytes
KERNEL(once) {
  do {
    out[threadIdx.x] = 0;
  } while (0);
}
LAUNCH(once, 256, 0)

// An argument that is not known may well have the value that is asked for.
// CHECK-LABEL: kernel mode
// CHECK-NEXT:  guessed workload
// CHECK-NEXT:  body 0
// CHECK-NEXT:  write global
KERNEL(mode) {
  if (n == 1)
    out[threadIdx.x] = 0;
}

// CHECK-LABEL: kernel longStruct
// CHECK:       write global {{.*}} lines=32 s
struct Long {
  char bytes[1001];
};
KERNEL(longStruct) { ((Long *)out)[threadIdx.x] = ((const Long *)in)[threadIdx.x]; }
LAUNCH(longStruct, 256, 0)

// None of the lanes that give an address gets there.
// CHECK-LABEL: kernel idleLanes
// CHECK:       read global {{.*}} lines=1 s
KERNEL(idleLanes) {
  unsigned word;
  if (threadIdx.x % 32 >= 16)
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];" : "=r"(word) : "l"(in + threadIdx.x * 4));
}
LAUNCH(idleLanes, 256, 0)

// CHECK-LABEL: kernel oddAssembly
// CHECK:       write global
KERNEL(oddAssembly) {
  asm("// mma.m99999999999n8k8");
  out[threadIdx.x + __nvvm_read_ptx_sreg_ctaid_w()] = 0;
}
LAUNCH(oddAssembly, 256, 0)

#define LOOP for (int i = 0; i < n; ++i)
#define SIX(part) part part part part part part
// CHECK-LABEL: kernel overflows
KERNEL(overflows) {
  __shared__ float tile[256];
  float sum = 0;
  for (int k = 0; k < 16; ++k) {
    tile[threadIdx.x] = in[(blockIdx.x * 16 + k) * 256 + threadIdx.x];
    __syncthreads();
    SIX(SIX(LOOP)) sum += tile[i % 256];
    __syncthreads();
  }
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}
LAUNCH(overflows, 256, 2000000000)
