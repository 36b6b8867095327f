// What lies between a store and the nearest barriers, and which decisions lead to it.
// RUN: memlift lint --dump-model --arch=sm_90 %s | FileCheck %s

// CHECK-LABEL: kernel straight
// CHECK: [[@LINE+6]] write shared 't'; {{.*}}; window before [[@LINE+5]]; window after [[@LINE+7]]; since barrier [[@LINE+5]]{{$}}
__global__ void straight(int *g) {
  __shared__ int t[4];
  g[0] = 0;
  __syncthreads();
  g[1] = 1;
  t[0] = 2;
  g[2] = 3;
  __syncthreads();
  g[3] = 4;
}

// The way round the loop stops at its last barrier, and the way out does not.
// CHECK-LABEL: kernel round_trip
// CHECK: [[@LINE+5]] write shared 't'; {{.*}}; window before [[@LINE+3]], [[@LINE+9]]; since barrier, round [[@LINE+4]]: [[@LINE+9]]; since barrier [[@LINE+3]];
__global__ void round_trip(int *g, int n) {
  __shared__ int t[4];
  g[0] = 0;
  for (int i = 0; i < n; ++i) {
    t[0] = 1;
    __syncthreads();
    g[1] = 2;
    __syncthreads();
    g[2] = 3;
  }
}

// A continue leads round the last barrier.
// CHECK-LABEL: kernel continues
// CHECK: [[@LINE+4]] write shared 't'; {{.*}}; since barrier, round [[@LINE+3]]: [[@LINE+6]];
__global__ void continues(int *g, int n) {
  __shared__ int t[4];
  for (int i = 0; i < n; ++i) {
    t[0] = 1;
    __syncthreads();
    g[1] = 2;
    if (i == 2) continue;
    g[2] = 3;
    __syncthreads();
  }
}

// A break leads past the barrier, and a return ends the thread.
// CHECK-LABEL: kernel breaks
// CHECK: [[@LINE+5]] write shared 't'; {{.*}}; window after [[@LINE+5]], [[@LINE+8]], [[@LINE+10]];
// CHECK: [[@LINE+11]] write shared 't'; {{.*}}; window after [[@LINE+13]]{{$}}
__global__ void breaks(int *g, int n) {
  __shared__ int t[4];
  for (int i = 0; i < n; ++i) {
    t[0] = 1;
    if (i == 2) break;
    __syncthreads();
    g[1] = 2;
  }
  g[2] = 3;
  __syncthreads();
  t[1] = 4;
  if (n == 1) return;
  g[3] = 5;
  __syncthreads();
  g[4] = 6;
}

// Only a thread's own past is followed into the statements before. A loop may make no trip.
// CHECK-LABEL: kernel nested
// CHECK: [[@LINE+9]] write shared 't'; {{.*}}; window before [[@LINE+3]], [[@LINE+5]], [[@LINE+7]]; since barrier [[@LINE+7]]; since barrier [[@LINE+3]]{{$}}
__global__ void nested(int *g, int n) {
  __shared__ int t[4];
  g[0] = 0;
  for (int i = 0; i < n; ++i) {
    g[1] = 1;
    __syncthreads();
    g[2] = 2;
  }
  t[0] = 3;
}

// A case label leads past a barrier.
// CHECK-LABEL: kernel cases
// CHECK: [[@LINE+8]] write shared 't'; {{.*}}; window before [[@LINE+3]]; since barrier [[@LINE+3]]{{$}}
__global__ void cases(int *g, int n) {
  __shared__ int t[4];
  g[0] = 0;
  switch (n) {
  case 0:;
    __syncthreads();
  case 1:
    t[0] = 1;
  }
}

// The guards of the jumps that can pass over a store decide it too, even if they come after it in a loop.
// CHECK-LABEL: kernel decisions
// CHECK: [[@LINE+6]] write global 'g'; {{.*}}; decided by [[@LINE+2]], [[@LINE+4]], [[@LINE+5]], [[@LINE+7]];
__global__ void decisions(int *g, int n) {
  if (n == 1) return;
  if (n == 2) g[0] = 0;
  for (int i = 0; i < n; ++i) {
    if (i != 3)
      g[1] = 1;
    if (i == 4) break;
  }
  if (n == 5) return;
}
