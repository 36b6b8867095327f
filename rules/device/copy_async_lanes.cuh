// A copy_async of a vector that has some of its lanes zeroed.
namespace detail {
template <class Lane> struct lane_mask {
  unsigned &bits;
  MEMLIFT_INLINE void clear(int lane) const {
    if (static_cast<unsigned>(lane) < 16 / sizeof(Lane))
      bits |= ((1u << sizeof(Lane)) - 1) << lane * sizeof(Lane);
  }
};

template <int Bytes, cache Cache, int Prefetch> struct chunks_up_to {
#if MEMLIFT_HAS_CP_ASYNC
  // cp.async reads only its source size, and writes zeros for the rest. That will do if the zeros are a tail.
  template <class T> static MEMLIFT_DEVICE bool copy(T &dst, const T *src, unsigned zeros) {
    const unsigned kept = src ? ~zeros & ((1u << sizeof(T)) - 1) : 0;
    if (kept & (kept + 1))
      return false;
    const unsigned to = static_cast<unsigned>(__cvta_generic_to_shared(&dst));
    const auto from = __cvta_generic_to_global(src);
    MEMLIFT_UNROLL
    for (unsigned at = 0; at < sizeof(T); at += Bytes) {
      const unsigned live = __popc(kept >> at & ((1u << Bytes) - 1));
      MEMLIFT_CP_ASYNC(", %4;", "r"(to + at), "l"(from + at), "n"(Bytes), "n"(Prefetch), "r"(live))
    }
    return true;
  }
#endif
};

template <cache Cache, int Prefetch> struct chunks_up_to<0, Cache, Prefetch> {
  template <class T> static MEMLIFT_INLINE bool copy(T &, const T *, unsigned) { return false; }
};
} // namespace detail

// `lanes_of<float>(zeros).clear(i)` sets the bits for the bytes of the vector's float i.
template <class Lane> MEMLIFT_INLINE detail::lane_mask<Lane> lanes_of(unsigned &zeros) { return {zeros}; }

// Like copy_async_or_zero, but each byte that has its bit in `zeros` is zero too.
template <class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async_lanes(T &dst, const detail::same<T> *src, unsigned zeros, hints<Cache, Prefetch> = {}) {
  static_assert(sizeof(T) <= 16, "memlift's rewrite rests on this: a vector with zeroed lanes has at most 16 bytes");
  if (detail::chunks_up_to<detail::chunk_of<T>::value, Cache, Prefetch>::copy(dst, src, zeros))
    return;
  // Several threads may fill one slot alike, so it never holds anything else.
  T value = src ? *src : T();
  MEMLIFT_UNROLL
  for (unsigned at = 0; at < sizeof(T); ++at)
    if (zeros >> at & 1)
      reinterpret_cast<unsigned char *>(&value)[at] = 0;
  dst = value;
}
