// An asynchronous copy from global to shared memory.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && !defined(__HIP__)
#define MEMLIFT_HAS_CP_ASYNC 1
#else
#define MEMLIFT_HAS_CP_ASYNC 0
#endif

// Where a 16-byte copy is cached: in L2 only, or in L1 too. Narrower copies always go through L1.
enum cache { cg, ca };

// The optional last argument of a copy. Prefetch is 0, or how many bytes round the source L2 should fetch.
template <cache Cache = cg, int Prefetch = 0> struct hints {
  static_assert(Prefetch == 0 || Prefetch == 64 || Prefetch == 128 || Prefetch == 256,
                "L2 prefetches 64, 128 or 256 bytes");
};

namespace detail {
// cp.async moves 4, 8 or 16 bytes between addresses aligned to that size. 0 selects the plain copy.
template <class T> struct chunk_of {
  static constexpr bool plain = !MEMLIFT_HAS_CP_ASYNC || !is_bytes<T>::value || alignof(T) < 4;
  static constexpr int value = plain ? 0 : alignof(T) < 16 ? int(alignof(T)) : 16;
};

// An instruction's qualifiers have to be part of its text.
#define MEMLIFT_CP_ASYNC_AT(level, rest, ...)                                                                          \
  if (Prefetch == 0)                                                                                                   \
    asm volatile("cp.async." level ".shared.global [%0], [%1], %2" rest ::__VA_ARGS__ : "memory");                     \
  else                                                                                                                 \
    asm volatile("cp.async." level ".shared.global.L2::%3B [%0], [%1], %2" rest ::__VA_ARGS__ : "memory")
#define MEMLIFT_CP_ASYNC(...)                                                                                          \
  if (Bytes == 16 && Cache == cg) {                                                                                    \
    MEMLIFT_CP_ASYNC_AT("cg", __VA_ARGS__);                                                                            \
  } else {                                                                                                             \
    MEMLIFT_CP_ASYNC_AT("ca", __VA_ARGS__);                                                                            \
  }

template <int Bytes, cache Cache, int Prefetch> struct chunks {
#if MEMLIFT_HAS_CP_ASYNC
  template <class T> static MEMLIFT_DEVICE void copy(T &dst, const T &src) {
    const unsigned to = static_cast<unsigned>(__cvta_generic_to_shared(&dst));
    const auto from = __cvta_generic_to_global(&src);
    MEMLIFT_UNROLL
    for (unsigned at = 0; at < sizeof(T); at += Bytes) {
      MEMLIFT_CP_ASYNC(";", "r"(to + at), "l"(from + at), "n"(Bytes), "n"(Prefetch))
    }
  }
#endif
};

template <cache Cache, int Prefetch> struct chunks<0, Cache, Prefetch> {
  template <class T> static MEMLIFT_INLINE void copy(T &dst, const T &src) { dst = src; }
};
} // namespace detail

// Starts `dst = src`, from global to shared memory. Until this thread has waited, nothing may touch dst or write src.
// Other threads see dst after that wait and then a barrier.
template <class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async(T &dst, const T &src, hints<Cache, Prefetch> = {}) {
  detail::chunks<detail::chunk_of<T>::value, Cache, Prefetch>::copy(dst, src);
}
// A temporary is not in global memory.
template <class T, cache Cache = cg, int Prefetch = 0>
void copy_async(T &dst, const T &&src, hints<Cache, Prefetch> = {}) = delete;
