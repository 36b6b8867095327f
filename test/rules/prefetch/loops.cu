// Loops that get a prefetch. The buffers end where the last tile does.
// RUN: rm -rf %t && mkdir %t && cp %s %t/loops.cu
// RUN: memlift fix --eager --simplest --require-same --rules=prefetch %t/loops.cu -- -arch=sm_80
// RUN: grep -v '^ *//' %t/loops.cu | FileCheck %s
// RUN: nvcc -arch=sm_75 -std=c++14 -Werror all-warnings -cubin %t/loops.cu -o %t/loops.cubin
// RUN: memlift lint --eager --simplest --rules=pipeline,async-copy,prefetch %t/loops.cu -- -arch=sm_80

// The loop writes what a later tile reads, which a prefetch does not mind.
// CHECK-LABEL: void in_place(
// CHECK:      auto ahead = memlift::prefetcher<128>([&, base = 0](memlift::l2_lines<128> &lines) mutable {
// CHECK-NEXT:   if (base >= n) return;
// CHECK-NEXT:   if (base + threadIdx.x < n) lines.prefetch(&data[base + threadIdx.x]);
// CHECK-NEXT:   base += 32;
// CHECK-NEXT: });
// CHECK-NEXT: for (int base = 0; base < n; base += 32) {
// CHECK-NEXT:   s[threadIdx.x] = base + threadIdx.x < n ? data[base + threadIdx.x] : 0;
// CHECK-NEXT:   __syncthreads();
// CHECK-NEXT:   ahead.prefetch_next();
// memlift-launch: in_place<<<1, 32>>>(nullptr, 0)
// memlift-launch: in_place<<<1, 32>>>(data(7), 7)
// memlift-launch: in_place<<<1, 32>>>(data(97, 1), 97)
__global__ void in_place(int *data, int n) {
  __shared__ int s[32];
  for (int base = 0; base < n; base += 32) {
    s[threadIdx.x] = base + threadIdx.x < n ? data[base + threadIdx.x] : 0;
    __syncthreads();
    if (base + 32 + threadIdx.x < n)
      data[base + 32 + threadIdx.x] += s[31 - threadIdx.x];
    atomicAdd(data, base == 32 && threadIdx.x == 0);
    __syncthreads();
  }
}

// The list is really read. What every iteration loads is not prefetched.
// CHECK-LABEL: void gathered(
// CHECK:      const int page = *list;
// CHECK-NEXT: if (page == 0) {{.*}}return false;
// CHECK-NEXT: lines.prefetch(pool + (page - 1) * 32 + threadIdx.x);
// CHECK-NEXT: ++list;
// memlift-launch: gathered<<<1, 32>>>(data(5*32), permutation(6), data(32), zeros(32))
// memlift-launch: gathered<<<1, 32>>>(data(11*32), permutation(12), data(32), zeros(32))
__global__ void gathered(const float *pool, const int *list, const float *bias, float *out) {
  __shared__ float s[32];
  float acc = 0;
  while (true) {
    const int page = *list;
    if (page == 0) break;
    s[threadIdx.x] = __ldg(pool + (page - 1) * 32 + threadIdx.x) + bias[threadIdx.x];
    ++list;
    __syncthreads();
    acc += s[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// CHECK-LABEL: void fill_prefetch(memlift::l2_lines<128> &lines, float *tile, const T *from) {
// CHECK:      lines.prefetch(&from[i]);
// CHECK-LABEL: void through_function(
// CHECK:      fill_prefetch(lines, s, in);
// CHECK:      fill(s, in);
template <class T> __device__ void fill(float *tile, const T *from) {
  for (int i = threadIdx.x; i < 48; i += blockDim.x)
    tile[i] = from[i];
}

// memlift-launch: through_function<short><<<1, 32>>>(data(3*48), 3, zeros(32))
// memlift-launch: through_function<double><<<1, 20>>>(data(2*48), 2, zeros(20))
template <class T> __global__ void through_function(const T *in, int tiles, float *out) {
  __shared__ float s[48];
  float acc = 0;
  for (int t = 0; t < tiles; ++t, in += 48) {
    __syncthreads();
    fill(s, in);
    __syncthreads();
    acc += s[47 - threadIdx.x];
  }
  out[threadIdx.x] = acc;
}
template __global__ void through_function(const short *, int, float *);
template __global__ void through_function(const double *, int, float *);
