// Copies of 16 bytes, for narrower elements.
// How many adjacent elements one copy moves. It converts to that number.
template <int N> struct width {
  MEMLIFT_INLINE constexpr operator int() const { return N; }
};

namespace detail {
template <class T, int N> struct alignas(N > 1 ? 16 : alignof(T)) piece {
  static_assert(N == 1 || N * sizeof(T) % 16 == 0, "give memlift::widen the type of the elements that are copied");
  T elements[N];
};
template <class T, int N> struct is_bytes<piece<T, N>> : is_bytes<T> {};
// A type that does not divide 16 bytes stays narrow.
template <class T> using widest = width<16 % sizeof(T) == 0 ? int(16 / sizeof(T)) : 1>;
} // namespace detail

inline namespace computes {
// Whether every pointer is on a 16-byte boundary.
MEMLIFT_INLINE bool is_aligned() { return true; }
template <class T, class... Rest> MEMLIFT_INLINE bool is_aligned(const T *first, Rest... rest) {
  return reinterpret_cast<unsigned long long>(first) % 16 == 0 && memlift::is_aligned(rest...);
}
} // namespace computes

// Stores `value` in N elements from dst on.
template <int N, class T> MEMLIFT_INLINE void fill(width<N>, T &dst, detail::same<T> value) {
  for (int i = 0; i < N; ++i)
    (&dst)[i] = value;
}

// The copies, for N elements from dst and src on. More than one must make 16 aligned bytes.
template <int N, class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async(width<N>, T &dst, const T &src, hints<Cache, Prefetch> hint = {}) {
  memlift::copy_async(reinterpret_cast<detail::piece<T, N> &>(dst), reinterpret_cast<const detail::piece<T, N> &>(src),
                      hint);
}
template <int N, class T, cache Cache = cg, int Prefetch = 0>
void copy_async(width<N>, T &dst, const T &&src, hints<Cache, Prefetch> = {}) = delete;

// The call is unqualified, so that only code that uses this one needs the other, which may come later.
template <int N, class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async_or_zero(width<N>, T &dst, const detail::same<T> *src, hints<Cache, Prefetch> hint = {}) {
  copy_async_or_zero(reinterpret_cast<detail::piece<T, N> &>(dst), reinterpret_cast<const detail::piece<T, N> *>(src),
                     hint);
}

template <int N, class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async_or(width<N> elements, T &dst, const detail::same<T> *src, detail::same<T> value,
                                  hints<Cache, Prefetch> hint = {}) {
  if (src)
    memlift::copy_async(elements, dst, *src, hint);
  else
    memlift::fill(elements, dst, value);
}
