// Every stage count against every trip count up to and past it. The buffers end where the last tile does.
// RUN: memlift verify %s %{tile-rules} --eager --simplest --stages=2
// RUN: memlift verify %s %{tile-rules} --eager --simplest --stages=3
// RUN: memlift verify %s %{tile-rules} --eager --simplest --stages=5
// RUN: not memlift lint %s %{tile-rules} --eager --simplest --stages=5 2>&1 | FileCheck %s

// memlift-launch: sum<<<1, 32>>>(nullptr, 0, zeros(32))
// memlift-launch: sum<<<1, 32>>>(data(7), 7, zeros(32))
// memlift-launch: sum<<<1, 32>>>(data(64), 64, zeros(32))
// memlift-launch: sum<<<1, 32>>>(data(65), 65, zeros(32))
// memlift-launch: sum<<<1, 32>>>(data(128), 128, zeros(32))
// memlift-launch: sum<<<1, 32>>>(data(160), 160, zeros(32))
// memlift-launch: sum<<<1, 32>>>(data(350), 350, zeros(32))
__global__ void sum(const int *in, int n, int *out) {
  __shared__ int s[32];
  int acc = 0;
  // CHECK: :[[@LINE+1]]:3: warning: tile loop can become a 5-stage cp.async pipeline
  for (int base = 0; base < n; base += 32) {
    s[threadIdx.x] = base + threadIdx.x < n ? in[base + threadIdx.x] : 0;
    __syncthreads();
    acc = acc * 5 + s[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}
