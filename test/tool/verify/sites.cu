// memlift's own rewrite is `same` only if every rewritten copy ran.
// RUN: %{status} memlift verify %{tile-rules} --eager %s 2>&1 | FileCheck %s
// The fallback for the build's oldest architecture runs too, and symbols still pair up under -rdc.
// RUN: memlift verify %{tile-rules} --eager --kernel=reached %s -- -rdc=true -gencode arch=compute_75,code=sm_75 \
// RUN:   -gencode arch=compute_80,code=sm_80 | FileCheck %s --check-prefix=OLDEST
// OLDEST: reached {{.*}} same (cpu,

// The launch line makes no trip, so more launches are inferred, with its block.
// CHECK: 'no_trip' is same
// CHECK: // memlift-launch: no_trip<<<1, 24>>>(data(72), data(24), 3)
// memlift-launch: no_trip<<<1, 24>>>(nullptr, zeros(24), 0)
__global__ void no_trip(const float* in, float* out, int tiles) {
  __shared__ float tile[64];
  float sum = 0;
  for (int t = 0; t < tiles; ++t) {
    tile[threadIdx.x] = in[t * blockDim.x + threadIdx.x];
    __syncthreads();
    sum += tile[blockDim.x - 1 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

// CHECK: 'rare' is unchecked: no launch ran the rewritten copy asynchronously; add a '// memlift-launch:' line
// CHECK: note: the copy is here, in the rewritten file
// memlift-launch: rare<<<1, 32>>>(data(32), data(32), zeros(32), 0)
__global__ void rare(const float* __restrict__ a, const float* __restrict__ b, float* out, unsigned key) {
  __shared__ float first[32], second[32];
  first[threadIdx.x] = a[threadIdx.x];
  if (key * key == 0x58eda321) second[threadIdx.x] = b[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = first[31 - threadIdx.x] + (key * key == 0x58eda321 ? second[31 - threadIdx.x] : 0);
}

// CHECK: 'f' is same
__global__ void f(int* g) { __shared__ int s[10]; for (int i = 0; i < 10; i++) s[i] = g[i]; }

// The block comes from the launch site, through variables.
// CHECK: 'from_site<12>' is same
// CHECK: // memlift-launch: from_site<12><<<1, dim3(12, 3)>>>(data(36), data(36))
template <int Width> __global__ void from_site(const float* in, float* out) {
  __shared__ float tile[8][Width];
  tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * Width + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * Width + threadIdx.x] = tile[threadIdx.y][Width - 1 - threadIdx.x];
}
void launch() {
  int rows = 3;
  dim3 block(4 * rows, rows);
  from_site<12><<<1, block>>>(nullptr, nullptr);
}

// CHECK: reached {{.*}} same (cpu,
// memlift-launch: reached<<<1, 32>>>(data(32), zeros(32))
static __global__ void reached(const float* in, float* out) {
  __shared__ float tile[32];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x];
}
// CHECK: exit 3
