// memlift reads the widths of shared reads from the machine code itself. On each family of architectures, nvdisasm has
// to find the same. A report shows them where they narrow, so the other version reads single bytes.
// RUN: rm -rf %t && mkdir %t && cd %t && cp %s wide.cu && sed '1i #define NARROW' %s > narrow.cu
// RUN: %{python} %S/Inputs/read_widths.py 75 80 90 100 120 121

template <class T> __device__ T read(const float4 *tile) {
#ifdef NARROW
  return T{reinterpret_cast<const unsigned char *>(tile)[threadIdx.x ^ 1]};
#else
  return reinterpret_cast<const T *>(tile)[threadIdx.x ^ 1];
#endif
}

template <class T> __global__ void plain(const float4 *in, T *out) {
  __shared__ float4 tile[32];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = read<T>(tile);
}
template __global__ void plain(const float4 *, short *);
template __global__ void plain(const float4 *, unsigned short *);
template __global__ void plain(const float4 *, int *);
template __global__ void plain(const float4 *, int2 *);
template __global__ void plain(const float4 *, int4 *);

template <int Count> __global__ void matrices(const float4 *in, int4 *out) {
  __shared__ float4 tile[32];
#if __CUDA_ARCH__ >= 800 // ptxas follows this with reads that never run.
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16; cp.async.wait_all;" ::"r"(
                   unsigned(__cvta_generic_to_shared(tile + threadIdx.x))),
               "l"(in + threadIdx.x));
#else
  tile[threadIdx.x] = in[threadIdx.x];
#endif
  __syncthreads();
  int4 got = {};
#ifdef NARROW
  got = read<int4>(tile);
#else
  const unsigned row = __cvta_generic_to_shared(tile + threadIdx.x);
  if (Count == 1)
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(got.x) : "r"(row));
  else if (Count == 2)
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(got.x), "=r"(got.y) : "r"(row));
  else
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(got.x), "=r"(got.y), "=r"(got.z), "=r"(got.w)
                 : "r"(row));
#endif
  out[threadIdx.x] = got;
}
template __global__ void matrices<1>(const float4 *, int4 *);
template __global__ void matrices<2>(const float4 *, int4 *);
template __global__ void matrices<4>(const float4 *, int4 *);
