// The names of a block copy's indices meet no other name.
// RUN: rm -rf %t && mkdir %t && cp %s %t/names.cu
// RUN: memlift fix --rules=async-copy --eager --simplest --require-same %t/names.cu
// RUN: grep -v '^ *// \(CHECK\|RUN\|memlift\)' %t/names.cu | FileCheck %s

// CHECK-LABEL: void coordinates(
// CHECK: [&](auto width, unsigned thread_x, unsigned thread_y) {
// CHECK-NEXT: int load_x = blockIdx.x * 32 + thread_x;
// CHECK-NEXT: int load_y = blockIdx.y * 8 + thread_y;
// memlift-launch: coordinates<<<dim3(2, 2), dim3(32, 8)>>>(data(1024), zeros(1024))
__global__ void coordinates(const float *in, float *out) {
  __shared__ float s[8][32];
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  s[threadIdx.y][threadIdx.x] = in[y * 64 + x];
  __syncthreads();
  out[y * 64 + x] = s[7 - threadIdx.y][31 - threadIdx.x];
}

// A macro's argument that also names a member, or is pasted into a name, keeps its spelling.
struct Corner { int row; };
#define FROM_CORNER(axis) (axis + corner.axis)
#define FROM_FIRST(axis) (axis + axis##0)

// CHECK-LABEL: void member(
// CHECK: memlift::copy_async(width, {{.*}}FROM_CORNER(row)
// memlift-launch: member<<<1, dim3(32, 8)>>>(data(1024), zeros(256), 3)
__global__ void member(const float *in, float *out, int first) {
  __shared__ float s[8][32];
  const Corner corner = {first};
  int row = threadIdx.y, column = threadIdx.x;
  s[row][column] = in[FROM_CORNER(row) * 32 + column];
  __syncthreads();
  out[row * 32 + column] = s[7 - row][31 - column];
}

// CHECK-LABEL: void pasted(
// CHECK: memlift::copy_async(width, {{.*}}FROM_FIRST(row)
// memlift-launch: pasted<<<1, dim3(32, 8)>>>(data(1024), zeros(256), 3)
__global__ void pasted(const float *in, float *out, int row0) {
  __shared__ float s[8][32];
  int row = threadIdx.y, column = threadIdx.x;
  s[row][column] = in[FROM_FIRST(row) * 32 + column];
  __syncthreads();
  out[row * 32 + column] = s[7 - row][31 - column];
}
