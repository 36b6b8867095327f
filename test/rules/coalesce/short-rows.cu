// Structs and rows of a constant length, which lie side by side for a warp's lanes.
// RUN: rm -rf %t && mkdir %t && cp %s %t/short.cu
// DEFINE: %{options} = --eager --simplest --rules=coalesce %t/short.cu -- -arch=sm_80 -Werror all-warnings
// RUN: env MEMLIFT_CACHE_DIR=%t/cache memlift verify --no-infer %{options}
// RUN: env MEMLIFT_CACHE_DIR=%t/cache memlift fix --no-verify %{options}
// RUN: grep -v '^ *//' %t/short.cu | FileCheck %s
// RUN: nvcc -std=c++14 -arch=sm_75 -ptx -Werror all-warnings %t/short.cu -o %t/old.ptx && not grep '\.shared' %t/old.ptx

// CHECK-LABEL: void powers(
// CHECK: memlift::blank_warp_run<K, memlift::warp_buffer<2, 4224>>(
// CHECK: .write_back();
// memlift-launch: powers<<<1, 64>>>(data(40), zeros(40*32), 40)
template <int K> __global__ void powers(const float *in, float *out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  const float x = in[i];
  float power = 1;
  for (int k = 0; k < K; ++k)
    out[i * K + k] = power *= x;
}
void run_powers(const float *in, float *out, int n) {
  powers<9><<<n, 64>>>(in, out, n);
  powers<32><<<n, 64>>>(in, out, n);
}

struct Body {
  double x, y, z;
};

// CHECK-LABEL: void fields(
// CHECK: memlift::load_warp_run<
// CHECK: .write_back();
// memlift-launch: fields<<<1, 96>>>(data(96), 0.5)
__global__ void fields(Body *bodies, double by) {
  const int i = threadIdx.x;
  bodies[i].x += by;
  bodies[i].y += by;
  bodies[i].z -= by;
}

// The rows may overlap, so a test comes first. Bytes move as words only if the block of them is aligned.
// CHECK-LABEL: void tested(
// CHECK: memlift::with_warp_runs(
// CHECK-DAG: memlift::read_warp_run<20,
// CHECK-DAG: memlift::written_warp_run<20,
// memlift-launch: tested<<<1, 64>>>(data(64*20), zeros(64*20))
// memlift-launch: tested<<<1, 64>>>(data(64*20, 1), zeros(64*20, 2))
// memlift-launch: tested<<<1, 1>>>(data(21), alias(0, 1))
__global__ void tested(const unsigned char *in, unsigned char *out) {
  const int i = threadIdx.x;
  for (int k = 0; k < 20; ++k)
    out[i * 20 + k] = in[i * 20 + k] + k;
}

// A warp that spans two rows of the block has no one block of memory.
// CHECK-LABEL: void pitched(
// CHECK: memlift::blank_warp_run<
// memlift-launch: pitched<<<1, dim3(32, 2)>>>(zeros(2*50), 50)
// memlift-launch: pitched<<<1, dim3(16, 4)>>>(zeros(4*50), 50)
__global__ void pitched(Body *bodies, int pitch) {
  const Body made = {double(threadIdx.x), double(threadIdx.y), 1};
  bodies[threadIdx.y * pitch + threadIdx.x] = made;
}
