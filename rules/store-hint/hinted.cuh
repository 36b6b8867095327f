// A store to global memory with a cache hint.
// The bytes of the widest store that takes a cache hint; 0 where there are no hints.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ < 700 || defined(__HIP__)
#define MEMLIFT_HAS_STORE_HINTS 0
#elif __CUDA_ARCH__ >= 1000 && MEMLIFT_TOOLKIT >= 1209
#define MEMLIFT_HAS_STORE_HINTS 32
#else
#define MEMLIFT_HAS_STORE_HINTS 16
#endif

// How a store to global memory is cached: in L2 only, as the first to be evicted, written through L2, or with no line
// in L1. None changes a value or adds an order.
enum class store { cg, cs, wt, no_allocate };

namespace detail {
template <int Bytes> struct sized {};

// The widest store that T's alignment allows, which is what the compiler would use. 0 selects the plain store.
template <class T> struct store_width {
  static constexpr int most = MEMLIFT_HAS_STORE_HINTS;
  static constexpr int value = !is_bytes<T>::value ? 0 : int(alignof(T)) < most ? int(alignof(T)) : most;
};

#if MEMLIFT_HAS_STORE_HINTS
// The clobber keeps the store in order with plain accesses that may be to the same bytes.
#define MEMLIFT_ST_GLOBAL(bytes, word, rest, ...)                                                                      \
  template <store Hint> MEMLIFT_DEVICE void st_global(sized<bytes>, unsigned long long to, const void *from) {         \
    word w[(bytes + sizeof(word) - 1) / sizeof(word)] = {};                                                            \
    memcpy(w, from, bytes);                                                                                            \
    if (Hint == store::cg)                                                                                             \
      asm volatile("st.global.cg" rest ::"l"(to), __VA_ARGS__ : "memory");                                             \
    else if (Hint == store::cs)                                                                                        \
      asm volatile("st.global.cs" rest ::"l"(to), __VA_ARGS__ : "memory");                                             \
    else if (Hint == store::wt)                                                                                        \
      asm volatile("st.global.wt" rest ::"l"(to), __VA_ARGS__ : "memory");                                             \
    else                                                                                                               \
      asm volatile("st.global.L1::no_allocate" rest ::"l"(to), __VA_ARGS__ : "memory");                                \
  }
MEMLIFT_ST_GLOBAL(1, unsigned char, ".b8 [%0], %1;", "r"(unsigned(w[0])))
MEMLIFT_ST_GLOBAL(2, unsigned short, ".b16 [%0], %1;", "h"(w[0]))
MEMLIFT_ST_GLOBAL(4, unsigned, ".b32 [%0], %1;", "r"(w[0]))
MEMLIFT_ST_GLOBAL(8, unsigned, ".v2.b32 [%0], {%1, %2};", "r"(w[0]), "r"(w[1]))
MEMLIFT_ST_GLOBAL(16, unsigned, ".v4.b32 [%0], {%1, %2, %3, %4};", "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]))
MEMLIFT_ST_GLOBAL(32, unsigned long long, ".v4.b64 [%0], {%1, %2, %3, %4};", "l"(w[0]), "l"(w[1]), "l"(w[2]), "l"(w[3]))
#undef MEMLIFT_ST_GLOBAL

template <store Hint, int Bytes, class T> MEMLIFT_DEVICE void store_pieces(sized<Bytes> size, T *dst, const T &value) {
  unsigned char bytes[sizeof(T)];
  memcpy(bytes, __builtin_addressof(value), sizeof(T));
  MEMLIFT_UNROLL
  for (unsigned at = 0; at < sizeof(T); at += Bytes)
    detail::st_global<Hint>(size, __cvta_generic_to_global(dst) + at, bytes + at);
}
#endif

template <store Hint, class T> MEMLIFT_INLINE void store_pieces(sized<0>, T *dst, const T &value) { *dst = value; }

template <store Hint, class T> class hinted_place {
public:
  MEMLIFT_INLINE hinted_place(sized<0>, T *dst) : dst_(dst) {}

  // The result is the value, since reading it back from memory would be a real load.
  MEMLIFT_INLINE T operator=(T value) const {
    detail::store_pieces<Hint>(sized<store_width<T>::value>(), dst_, value);
    return value;
  }

private:
  T *const dst_;
};
} // namespace detail

inline namespace stores {
// `hinted(dst) = value` is `dst = value` with a cache hint; dst must be in global memory. It is still an assignment, so
// the value is converted, and the two sides are evaluated, as in the plain one.
template <store Hint = store::cg, class T> MEMLIFT_INLINE detail::hinted_place<Hint, T> hinted(T &dst) {
  return {detail::sized<0>(), __builtin_addressof(dst)};
}
// A volatile store takes no hint.
template <store Hint = store::cg, class T> MEMLIFT_INLINE volatile T &hinted(volatile T &dst) { return dst; }
} // namespace stores
