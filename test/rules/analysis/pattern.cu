// How an address varies with the thread and the trip.
// RUN: memlift lint --dump-model --arch=sm_90 %s | FileCheck %s

// CHECK-LABEL: kernel regular
__global__ void regular(float *out, int pitch, int n) {
  // CHECK: [[@LINE+1]] write global 'out'; {{.*}}; base out; by thread 4, 4*pitch, 0; made of thread, argument
  out[int(threadIdx.y) * pitch + int(threadIdx.x)] = 0;
  // CHECK: [[@LINE+2]] write global 'out'; {{.*}}; base out; by thread 4, 0, 0; by trip 1024;
  for (int i = threadIdx.x; i < n; i += 256)
    out[i] = 1;
  // A pointer that advances is a start and a number of steps too.
  // CHECK: [[@LINE+3]] write global 'out'; {{.*}}; base out; by thread 0, 0, 8; by trip 4*pitch;
  float *row = out + 2 * int(threadIdx.z);
  for (int i = 0; i < n; ++i, row += pitch)
    *row = 2;
  // CHECK: [[@LINE+1]] write global 'out'; {{.*}}; base out; by thread 4, {{4 \+ 4\*pitch|4\*pitch \+ 4}}, 0;
  out[int(threadIdx.y) * (pitch + 1) + int(threadIdx.x)] = 3;
}

// CHECK-LABEL: kernel irregular
__global__ void irregular(float *out, const int *index, int n) {
  for (int i = 0; i < n; ++i) {
    // CHECK: [[@LINE+1]] write global 'out'; {{.*}}; by trip irregular; made of argument;
    out[i * i] = 0;
    // CHECK: [[@LINE+1]] write global 'out'; {{.*}}; by trip irregular; made of argument;
    out[i / 3] = 1;
    // CHECK: [[@LINE+1]] write global 'out'; {{.*}}; by trip irregular; made of argument, data;
    out[index[i]] = 2;
    // CHECK: [[@LINE+1]] write global 'out'; {{.*}}; by trip 0; made of argument;
    out[n / 3] = 3;
  }
}

// CHECK-LABEL: kernel inputs
__global__ void inputs(float *out, int n) {
  // CHECK: [[@LINE+1]] write global 'out'; {{.*}}; made of block shape, block y, grid shape, argument{{$}}
  out[blockIdx.y * blockDim.x / gridDim.z] = 0;
  // CHECK: [[@LINE+1]] write global 'out'; {{.*}}; by thread 0, 0, 0; made of thread, block x, argument{{$}}
  out[blockIdx.x > 2 ? min(int(threadIdx.x), n) : 0] = 1;
}
