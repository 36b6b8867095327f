// A copy loop whose first trips are unrolled.
// `for (Index i = first; i < end; i += step) body(i);`, for any number of trips. The first Trips of them are straight
// code, whose indices the compiler can work out once for all tiles.
template <int Trips, class Index, class End, class Step, class Body>
MEMLIFT_INLINE void unrolled(Index first, End end, Step step, Body body) {
  Index i = first;
  MEMLIFT_UNROLL
  for (int trip = 0; trip < Trips; ++trip, i += step) {
    if (i >= end)
      return;
    body(i);
  }
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#pragma unroll 1
#endif
  for (; i < end; i += step)
    body(i);
}

// In a widened copy. Its narrow side stays rolled, so that it takes no registers from the wide one.
template <int Trips, class Index, int N, class End, class Step, class Body>
MEMLIFT_INLINE void unrolled(width<N>, Index first, End end, Step step, Body body) {
  memlift::unrolled<N == 1 ? 0 : Trips, Index>(first, end, step, body);
}
