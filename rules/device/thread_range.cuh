// More tests of a thread's addresses: for neighbours, for calls in place, and for gathers.
inline namespace computes {
// All from the first pointer through the second.
template <class A, class B> MEMLIFT_INLINE auto span_of(A from, B to) -> decltype(memlift::range_of(from)) {
  const auto first = memlift::range_of(from);
  const auto last = memlift::range_of(to);
  return {first.low, last.high, first.known && last.known && first.low <= last.low && first.high <= last.high};
}
} // namespace computes

namespace detail {
template <class T, class U> MEMLIFT_INLINE bool begin_together(range<T *> a, range<U *> b) {
  return memlift::is_same<T, U> && a.known && b.known && a.low == b.low;
}

// The bytes of some ranges. An unknown one has all.
template <int N> struct byte_ranges {
  template <class T> MEMLIFT_INLINE void set(int i, range<T *> pointers) {
    const bool exact = pointers.is_exact();
    begin[i] = exact ? pointers.low : 0;
    end[i] = exact ? pointers.high + sizeof(T) : ~0ULL;
  }
  template <class T> MEMLIFT_INLINE bool misses(const T *element) const {
    const unsigned long long address = (unsigned long long)element;
    bool all = true;
    MEMLIFT_UNROLL
    for (int i = 0; i < N; ++i)
      all &= address >= end[i] || address + sizeof(T) <= begin[i];
    return all;
  }

  unsigned long long begin[N], end[N];
};
} // namespace detail

inline namespace computes {
// As are_apart, for pointers that have the same offset in each trip. They may also be the same pointer.
template <class W> MEMLIFT_INLINE bool are_apart_or_same(W) { return true; }
template <class W, class R, class... Rest> MEMLIFT_INLINE bool are_apart_or_same(W written, R read, Rest... rest) {
  return (detail::begin_together(memlift::range_of(written), memlift::range_of(read)) ||
          memlift::are_apart(written, read)) &&
         memlift::are_apart_or_same(written, rest...);
}

// What these pointers may point to. Its `misses(&place)` says whether the place shares no byte with that.
template <class... P> MEMLIFT_INLINE detail::byte_ranges<sizeof...(P)> bytes_of(P... pointers) {
  detail::byte_ranges<sizeof...(P)> all;
  int i = 0;
  const int in_order[] = {(all.set(i++, memlift::range_of(pointers)), 0)...};
  (void)in_order;
  return all;
}
} // namespace computes
