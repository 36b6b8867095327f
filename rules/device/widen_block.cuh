// Lets some threads copy 16 bytes each for their neighbours.
#if defined(__CUDACC__) || defined(__HIP__)
// Calls `copy(width, index)` for statements in which neighbouring threads copy neighbouring elements of T. If `wide`
// holds, the block's first threads each act for `width` neighbours, the first of which has that index, and the rest
// do nothing; blockDim.x must be a multiple of the width. If not, every thread acts for itself.
// Work only moves between threads that differ in the first Axes of x, y and z.
template <class T, int Axes, class Copy> MEMLIFT_DEVICE void widen_block(bool wide, Copy copy) {
  uint3 index = {threadIdx.x, threadIdx.y, threadIdx.z};
  if (!MEMLIFT_HAS_CP_ASYNC || !wide) {
    copy(width<1>(), index);
    return;
  }
  const unsigned rows = (Axes > 1 ? blockDim.y : 1) * (Axes > 2 ? blockDim.z : 1);
  const unsigned own_row = (Axes > 1 ? index.y : 0) + (Axes > 2 ? index.z * blockDim.y : 0);
  const unsigned first = (own_row * blockDim.x + index.x) * detail::widest<T>();
  const unsigned first_row = Axes > 1 ? first / blockDim.x : 0;
  index.x = first - first_row * blockDim.x;
  if (Axes > 1)
    index.y = Axes > 2 ? first_row % blockDim.y : first_row;
  if (Axes > 2)
    index.z = first_row / blockDim.y;
  if (first < rows * blockDim.x)
    copy(detail::widest<T>(), index);
}
#endif
