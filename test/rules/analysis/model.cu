// What the model makes of calls, pointers and jumps.
// RUN: memlift lint --dump-model %s --arch=sm_80 | FileCheck %s
// RUN: memlift lint --dump-model %s --kernel=jumps | grep ^kernel | count 2
// RUN: not memlift lint --dump-model %s --format=json | grep 'prints only text'

__device__ float pick(const float *from, int at) { return from[at]; }
__device__ void elsewhere(float *);

// Each call has its own frame, and so its own targets.
// CHECK-LABEL:   kernel calls
// CHECK-COUNT-2: frame pick in calls
// CHECK:         global 'in'; restrict
// CHECK:         local 'from'; points to 'in'{{$}}
// CHECK:         local 'from'; points to 'tile'{{$}}
__global__ void calls(const float *__restrict__ in, float *out) {
  __shared__ float tile[64];
  // CHECK: [[#@LINE+3]] call pick
  // CHECK: 6 read global 'in'; at in + 4*tid_x;
  // CHECK: [[#@LINE+1]] write shared 'tile'; at 4*tid_x + &tile; {{.*}} fed by 6;
  tile[threadIdx.x] = pick(in, threadIdx.x);
  // CHECK-NEXT: [[#@LINE+1]] barrier
  __syncthreads();
  // CHECK: 6 read shared 'tile'; at 252 + -4*tid_x + &tile;
  out[threadIdx.x] = pick(tile, 63 - threadIdx.x);
}

// CHECK-LABEL: kernel pointers
// CHECK:       local 'own'; escaped
// CHECK:       local 'either'; points to 'one', 'other'
// CHECK:       shared 'some'; dynamic
// CHECK-NOT:   'more'
__global__ void pointers(float *one, volatile float *other, bool first) {
  extern __shared__ float some[], more[];
  float own = 0;
  volatile float *either = first ? one : other;
  // CHECK-COUNT-2: [[#@LINE+2]] read shared 'some'
  // CHECK: [[#@LINE+1]] write global 'one' global 'other'; volatile
  *either = some[0] + more[1];
  // CHECK-NEXT: [[#@LINE+1]] opaque
  elsewhere(&own);
  // CHECK:      [[#@LINE+2]] read global 'one'; atomic
  // CHECK-NEXT: [[#@LINE+1]] write global 'one'; atomic
  atomicAdd(one, 1.f);
}

// CHECK-LABEL: kernel jumps<4>
template <int N> __global__ void jumps(float *out, int n) {
  // CHECK: [[#LOOP:@LINE+1]] loop
  for (int k = 0; k < n; k += N) {
    // CHECK: [[#SWITCH:@LINE+1]] switch
    switch (k) {
    case 8:
      // CHECK: [[#@LINE+1]] jump; target switch [[#SWITCH]]
      break;
    case 16:
      // CHECK: [[#@LINE+1]] jump; target loop [[#LOOP]]
      continue;
    }
    // CHECK: [[#@LINE+1]] write global 'out'; at out + 4*$0 + 4*$1;
    out[k + threadIdx.x / 32] = 0;
  }
}
// CHECK:       $0; from 'k'; changes in [[#LOOP]]; start 0; step 4
// CHECK-NEXT:  $1; / tid_x, 32
// CHECK-LABEL: kernel jumps<8>
// CHECK:       step 8
template __global__ void jumps<4>(float *, int);
template __global__ void jumps<8>(float *, int);

// CHECK-LABEL: kernel unstructured
// CHECK-NEXT:  not analysed: {{.*}}goto
__global__ void unstructured(int *out) {
again:
  if (--*out)
    goto again;
}
