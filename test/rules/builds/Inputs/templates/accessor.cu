// The source is an accessor of View<T>.
// arch: sm_80
// shown-by: fix
template <class T> struct View { const T *data; int ld; __device__ const T &operator()(int r, int c) const { return data[r * ld + c]; } };
template <class T> __global__ void k(View<T> A, T *C) {
  __shared__ T s[16][16];
  s[threadIdx.y][threadIdx.x] = A(threadIdx.y, threadIdx.x);
  __syncthreads();
  C[threadIdx.y * 16 + threadIdx.x] = s[threadIdx.x][threadIdx.y];
}
void run(View<float> a, float *c) { k<<<1,dim3(16,16)>>>(a, c); }
