// RUN: %{status} memlift lint --eager --simplest --missed --rules=bulk-store --arch=sm_90 %s | FileCheck %s
// No bulk store has won a measurement, so a legal one needs --eager.
// RUN: memlift lint --simplest --missed --rules=bulk-store --arch=sm_90 %s | FileCheck %s --check-prefix=LEFT
#define KERNEL(name) __global__ void name(const int *__restrict__ in, int *__restrict__ out, short *__restrict__ q, int n)
#define FILL(columns)                                                                                                  \
  __shared__ int s[4][columns];                                                                                        \
  for (int i = threadIdx.x; i < 512; i += blockDim.x) s[i % 4][i / 4] = in[i];                                         \
  __syncthreads()

KERNEL(overlaps_work) {
  FILL(128);
  // LEFT: [[@LINE+2]]:{{.*}} has never won a measurement{{.*}}; --eager takes it
  // CHECK: [[@LINE+1]]:{{.*}} rows can be stored by bulk copies (in
  for (int c = threadIdx.x; c < 128; c += blockDim.x) out[c] = s[0][c];
  for (int c = threadIdx.x; c < n; c += blockDim.x) q[c] = in[c];
}

KERNEL(overlaps_nothing) {
  FILL(128);
  // LEFT: [[@LINE+1]]:{{.*}} has never won a measurement
  for (int c = threadIdx.x; c < 128; c += blockDim.x) out[c] = s[0][c];
}

KERNEL(short_rows) {
  FILL(128);
  // LEFT: [[@LINE+1]]:{{.*}} has never won a measurement
  for (int c = threadIdx.x; c < 32; c += blockDim.x) out[c] = s[0][c];
  for (int c = threadIdx.x; c < n; c += blockDim.x) q[c] = in[c];
}

KERNEL(repeated_slots) {
  FILL(128);
  for (int r = 0; r < 4; ++r)
    // CHECK: [[@LINE+1]]:{{.*}} a thread may store two rows to one place{{.*}} --unsafe
    for (int c = threadIdx.x; c < 128; c += blockDim.x) out[in[r] * n + c] = s[r][c];
}

KERNEL(sliding_rows) {
  FILL(128);
  for (int r = 0; r < 4; ++r)
    // CHECK: [[@LINE+1]]:{{.*}} a thread may store two rows to one place
    for (int c = threadIdx.x; c < 128; c += blockDim.x) out[r * 64 + c] = s[r][c];
}

__global__ void plain_pointers(const int *in, int *out) {
  FILL(128);
  // CHECK: [[@LINE+1]]:{{.*}} 'out' may overlap another parameter
  for (int c = threadIdx.x; c < 128; c += blockDim.x) out[in[threadIdx.y] * 128 + c] = s[threadIdx.y][c];
}

KERNEL(odd_pitch) {
  FILL(129);
  // CHECK: [[@LINE+1]]:{{.*}} rows do not start at multiples of 16 bytes
  for (int c = threadIdx.x; c < 128; c += blockDim.x) out[threadIdx.y * n + c] = s[threadIdx.y][c];
}

KERNEL(gaps) {
  FILL(128);
  // CHECK: [[@LINE+1]]:{{.*}} a condition skips some elements
  for (int c = threadIdx.x; c < 128; c += blockDim.x) if (s[1][c]) out[c] = s[0][c];
}

KERNEL(computed) {
  FILL(128);
  // CHECK: [[@LINE+1]]:{{.*}} neither an element of one tile nor a conversion
  for (int c = threadIdx.x; c < 128; c += blockDim.x) out[c] = s[0][c] + 1;
}

KERNEL(cleared_at_once) {
  FILL(128);
  for (int c = threadIdx.x; c < 128; c += blockDim.x) {
    // CHECK: [[@LINE+1]]:{{.*}} does something between its elements that needs them one at a time
    out[c] = s[0][c];
    s[0][c] = 0;
  }
}

KERNEL(writer_returns) {
  __shared__ int s[128];
  if (threadIdx.y == 1) {
    for (int c = threadIdx.x; c < 128; c += blockDim.x) s[c] = in[c];
    return;
  }
  __syncthreads();
  // CHECK: [[@LINE+1]]:{{.*}} may return between its stores and the proxy fence
  for (int c = threadIdx.x; c < 128; c += blockDim.x) out[c] = s[c];
}

KERNEL(warp_signals) {
  FILL(128);
  if (threadIdx.y == 0) {
    // CHECK: [[@LINE+1]]:{{.*}} no block barrier parts it from a fence
    for (int c = threadIdx.x; c < 128; c += blockDim.x) out[c] = s[0][c];
    __threadfence();
  }
}

KERNEL(broadcast_by_loop) {
  FILL(128);
  for (int r = 0; r < 4; ++r)
    // CHECK: [[@LINE+1]]:{{.*}} an element of the tile may go to several places
    for (int c = threadIdx.x; c < 128; c += blockDim.x) q[r * 128 + c] = s[0][c] * r;
}

KERNEL(broadcast_by_threads) {
  FILL(128);
  // CHECK: [[@LINE+1]]:{{.*}} an element of the tile may go to several places
  for (int c = threadIdx.x; c < 128; c += blockDim.x) q[threadIdx.y * 128 + c] = s[0][c] * threadIdx.y;
}

KERNEL(no_room) {
  FILL(2560);
  // CHECK: [[@LINE+1]]:{{.*}} staging tile of 20480 bytes would pass the 48 KB limit
  for (int c = threadIdx.x; c < 128; c += blockDim.x) q[c] = s[0][c];
}

KERNEL(dynamic) {
  extern __shared__ int d[];
  FILL(128);
  // CHECK: [[@LINE+1]]:{{.*}} the tile's size is not known
  for (int c = threadIdx.x; c < 128; c += blockDim.x) q[c] = d[c];
  __syncthreads();
  // CHECK: [[@LINE+1]]:{{.*}} may leave no room for a staging tile of 1024 bytes
  for (int c = threadIdx.x; c < 128; c += blockDim.x) q[128 + c] = s[0][c];
}
