// A bulk load would take an iterator's elements to be adjacent.
// arch: sm_90
// shown-by: edit s/k<float \*>\(float \*/k<Strided>(Strided/
struct Strided {
  __device__ float &operator[](int i) const { return first[2 * i]; }
  float *first;
};
template <class It> __global__ void k(It in, float *out) {
  __shared__ float s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = s[1023 - threadIdx.x] * 2;
}
template __global__ void k<float *>(float *, float *);
