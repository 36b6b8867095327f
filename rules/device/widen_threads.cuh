// Like widen_block, with the thread's indices as parameters.
#if defined(__CUDACC__) || defined(__HIP__)
namespace detail {
template <class Copy, class Width> MEMLIFT_DEVICE void copy_at(width<1>, Copy &copy, Width elements, uint3 index) {
  copy(elements, index.x);
}
template <class Copy, class Width> MEMLIFT_DEVICE void copy_at(width<2>, Copy &copy, Width elements, uint3 index) {
  copy(elements, index.x, index.y);
}
template <class Copy, class Width> MEMLIFT_DEVICE void copy_at(width<3>, Copy &copy, Width elements, uint3 index) {
  copy(elements, index.x, index.y, index.z);
}
} // namespace detail

// Calls `copy(width, x)`, `copy(width, x, y)` or `copy(width, x, y, z)`, by Axes, to copy what the thread with those
// indices and its `width - 1` neighbours would.
template <class T, int Axes, class Copy> MEMLIFT_DEVICE void widen_threads(bool wide, Copy copy) {
  memlift::widen_block<T, Axes>(
      wide, [&](auto elements, uint3 index) { detail::copy_at(width<Axes>(), copy, elements, index); });
}
#endif
