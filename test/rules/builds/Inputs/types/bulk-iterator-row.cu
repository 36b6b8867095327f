// So would the bulk store of a thread's own row, though a copy of the iterator has the subscript.
// arch: sm_90
// shown-by: edit s/k<float \*>\(float \*/k<Strided>(Strided/
struct Strided {
  __device__ float &operator[](int i) const { return first[2 * i]; }
  float *first;
};
template <class It> __global__ void k(It out) {
  const auto own = out;
  for (int i = 0; i < 32; ++i) own[threadIdx.x * 32 + i] = i;
}
template __global__ void k<float *>(float *);
