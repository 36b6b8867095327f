// A rewrite by hand may touch memory that its original does not, where the program has that memory all the same.
// The rewrite is this file with REWRITE set.
// RUN: sed 's/^#define REWRITE 0/#define REWRITE 1/' %s > %t.rewrite.cu
// RUN: %{status} memlift verify %s --against %t.rewrite.cu > %t 2>&1
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=SAME < %t
#define REWRITE 0
#define KERNEL __global__ void __launch_bounds__(32)
#define I threadIdx.x

template <int Tag, int Bins, class Key> __device__ void count(const Key* keys, int* bins, int n) {
  __shared__ int own[Bins];
  for (int i = I; REWRITE && i < Bins; i += 32) own[i] = 0;
  __syncthreads();
  for (int i = I; i < n; i += 32) atomicAdd(REWRITE ? &own[keys[i]] : &bins[keys[i]], 1);
  __syncthreads();
  for (int i = I; REWRITE && i < Bins; i += 32) atomicAdd(&bins[i], own[i]);
}

// CHECK: 'guessed_bins' is same
// CHECK: note: 'bins' was taken to be as long as the rewrite needs
KERNEL guessed_bins(const unsigned char* keys, int* bins, int n) { count<0, 256>(keys, bins, n); }

// CHECK: 'stated_bins' is same
// CHECK: note: the versions would differ with a longer table
// memlift-launch: stated_bins<<<1, 32>>>(indices(20, 16), zeros(16), 20)
KERNEL stated_bins(const int* keys, int* bins, int n) { count<1, 16>(keys, bins, n); }

// CHECK: 'too_many_bins' is wrong: {{.*}} at byte 64 of 'bins', which has 64 bytes
// memlift-launch: too_many_bins<<<1, 32>>>(indices(20, 16), zeros(16), 20)
KERNEL too_many_bins(const int* keys, int* bins, int n) { count<2, 17>(keys, bins, n); }

// With no rows the original reads nothing, but `x` is as long as ever.
// SAME-DAG: no_rows {{.*}} same
KERNEL no_rows(const int* __restrict__ a, const int* __restrict__ x, int* __restrict__ y, int rows) {
  __shared__ int staged[32];
  if (REWRITE) staged[I] = x[I];
  __syncthreads();
  if (int(I) >= rows) return;
  int sum = 0;
  for (int i = 0; i < 32; ++i) sum += a[I * 32 + i] * (REWRITE ? staged[i] : x[i]);
  y[I] = sum;
}

// With no tiles, `in` is empty.
// CHECK: 'no_tiles' is wrong: the rewrite touches memory that the original does not
KERNEL no_tiles(const int* __restrict__ in, int* __restrict__ out, int tiles) {
  const int first = REWRITE ? __ldcv(&in[I]) : 0;
  for (int t = 0; t < tiles; ++t) out[t * 32 + I] = REWRITE && !t ? first : in[t * 32 + I];
}

template <int Tag> __device__ void cross(const int* in, int* out, int w, int h, int last_row) {
  __shared__ int tile[10][10];
  const int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  for (int i = threadIdx.y * 8 + threadIdx.x; REWRITE && i < 100; i += 64) {
    const int column = blockIdx.x * 8 + i % 10 - 1, row = blockIdx.y * 8 + i / 10 - 1;
    if (column >= 0 && row >= 0 && column < w && row <= last_row) tile[i / 10][i % 10] = in[row * w + column];
  }
  __syncthreads();
  const auto at = [&](int dx, int dy) { return REWRITE ? tile[threadIdx.y + 1 + dy][threadIdx.x + 1 + dx] : in[(y + dy) * w + x + dx]; };
  if (x > 0 && y > 0 && x < w - 1 && y < h - 1) out[y * w + x] = at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1);
}

// The original never reads the image's corners.
// SAME-DAG: corners {{.*}} same
// CHECK: 'row_too_many' is wrong: the rewrite touches memory that the original does not
// memlift-launch: corners<<<dim3(2, 2), dim3(8, 8)>>>(data(16 * 16), zeros(16 * 16), 16, 16)
// memlift-launch: row_too_many<<<dim3(2, 2), dim3(8, 8)>>>(data(16 * 16), zeros(16 * 16), 16, 16)
__global__ void corners(const int* __restrict__ in, int* __restrict__ out, int w, int h) { cross<0>(in, out, w, h, h - 1); }
__global__ void row_too_many(const int* __restrict__ in, int* __restrict__ out, int w, int h) { cross<1>(in, out, w, h, h); }

// SAME-DAG: whole_vector {{.*}} same
KERNEL whole_vector(const int4* in, int* out) { out[I] = REWRITE ? __ldcv(&in[I]).y : in[I].y; }

extern __shared__ int room[];
__device__ void reverse(const int* in, int* out, int n) {
  for (int i = I; REWRITE && i < n; i += 32) room[i] = in[i];
  __syncthreads();
  for (int i = I; i < n; i += 32) out[i] = REWRITE ? room[n - 1 - i] : in[n - 1 - i];
}

// Only the rewrite has dynamic shared memory, which the host sizes by `n`.
// SAME-DAG: new_room {{.*}} same
// CHECK: 'no_room' is wrong: {{.*}} of dynamic shared 'room', which has 0 bytes
// memlift-launch: new_room<<<1, 32, 400>>>(data(100), zeros(100), 100)
KERNEL new_room(const int* __restrict__ in, int* __restrict__ out, int n) { reverse(in, out, n); }
KERNEL no_room(const int* __restrict__ in, int* __restrict__ out, int n) { reverse(in, out, n); }
void launch(const int* in, int* out, int n) { no_room<<<1, 32>>>(in, out, n); }
// CHECK: exit 1
