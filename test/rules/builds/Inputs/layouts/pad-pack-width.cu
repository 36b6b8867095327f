// Pack<VEC> is one element today. With VEC = 4 its 16-byte accesses are misaligned by the padding of 1.
// arch: sm_80
// shown-by: edit s/^#define VEC 1/#define VEC 4/
// memlift-launch: k<<<1, 32>>>(zeros(1024))
#define VEC 1
template <class T, int N> struct alignas(sizeof(T) * N) Pack { T v[N]; };
template <int N> __global__ void k(float *out) {
  __shared__ __align__(16) float tile[32][32];
  for (int r = 0; r < 32; ++r) tile[r][threadIdx.x] = threadIdx.x * 0.5f + r;
  __syncthreads();
  for (int c = 0; c < 32; c += 4 * N)
    *reinterpret_cast<Pack<float, N> *>(&out[threadIdx.x * 32 + c]) = *reinterpret_cast<Pack<float, N> *>(&tile[threadIdx.x][c]);
}
template __global__ void k<VEC>(float *);
