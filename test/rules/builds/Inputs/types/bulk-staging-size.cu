// The staging slot's size is today's type, printed. A wider output type overruns it.
// arch: sm_90
// shown-by: edit s/^#define OUT_T short/#define OUT_T int/
// memlift-launch: k<<<1, 64>>>(data(256), {zeros(256)}, zeros(64), 4)
#define OUT_T short
template <class T> struct View { T *data; };
template <class T> __global__ void k(const float *__restrict__ in, View<T> out, float *__restrict__ sums, int n) {
  __shared__ float tile[256];
  for (int c = threadIdx.x; c < 256; c += blockDim.x) tile[255 - c] = 2 * in[c];
  __syncthreads();
  for (int c = threadIdx.x; c < 256; c += blockDim.x) out.data[c] = T(tile[c] * 100);
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += in[i];
  sums[threadIdx.x] = sum;
}
template __global__ void k<OUT_T>(const float *, View<OUT_T>, float *, int);
