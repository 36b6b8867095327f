// Which writes a read of a local can see, and which loads feed a store.
// RUN: memlift lint --dump-model %s | FileCheck %s

// CHECK-LABEL: kernel branches
__global__ void branches(int *out, int n) {
  int x = 0;
  // CHECK: [[#WHOLE:@LINE+1]] write 'x'
  x = 1;
  if (n)
    // CHECK: [[#SOME:@LINE+1]] write 'x'
    x = 2;
  // CHECK: read 'x'; sees [[#WHOLE]], [[#SOME]]{{$}}
  out[0] = x;
  if (n > 1)
    x = 3;
  else
    x = 4;
  // CHECK: read 'x'; sees [[#@LINE-3]], [[#@LINE-1]]{{$}}
  out[1] = x;
}

// A write to one element hides no other write.
// CHECK-LABEL: kernel elements
__global__ void elements(int *out, int n) {
  int two[2] = {};
  two[n] = 1;
  // CHECK: read 'two'; sees [[#@LINE-2]], [[#@LINE-1]]{{$}}
  out[0] = two[0];
}

// CHECK-LABEL: kernel trips
__global__ void trips(const int *in, const int *at, int *out, int n) {
  int last = 0;
  for (int k = 0; k < n; ++k) {
    // CHECK: read 'last'; sees [[#@LINE-2]], [[#@LINE+5]]; carried by [[#@LINE-1]]{{$}}
    // CHECK: write global 'out'; {{.*}} fed by [[#@LINE+4]];
    out[k] = last;
    // A load that only forms an address feeds nothing.
    const int index = at[k];
    last = in[index];
    // CHECK: read 'last'; sees [[#@LINE-1]]{{$}}
    out[n + k] = last;
  }
}
