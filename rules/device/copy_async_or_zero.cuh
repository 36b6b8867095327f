// A copy_async for which a null source gives zeros.
namespace detail {
template <int Bytes, cache Cache, int Prefetch> struct chunks_or_zero {
#if MEMLIFT_HAS_CP_ASYNC
  template <class T> static MEMLIFT_DEVICE void copy(T &dst, const T *src) {
    const unsigned to = static_cast<unsigned>(__cvta_generic_to_shared(&dst));
    const auto from = __cvta_generic_to_global(src);
    const unsigned live = src ? Bytes : 0;
    MEMLIFT_UNROLL
    for (unsigned at = 0; at < sizeof(T); at += Bytes) {
      MEMLIFT_CP_ASYNC(", %4;", "r"(to + at), "l"(from + at), "n"(Bytes), "n"(Prefetch), "r"(live))
    }
  }
#endif
};

template <cache Cache, int Prefetch> struct chunks_or_zero<0, Cache, Prefetch> {
  template <class T> static MEMLIFT_INLINE void copy(T &dst, const T *src) { dst = src ? *src : T(); }
};
} // namespace detail

template <class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async_or_zero(T &dst, const detail::same<T> *src, hints<Cache, Prefetch> = {}) {
  detail::chunks_or_zero<detail::chunk_of<T>::value, Cache, Prefetch>::copy(dst, src);
}
