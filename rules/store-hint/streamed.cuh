// A load from global memory with a cache hint.
// How a load is cached: as the first to be evicted, or with the 256 bytes round it fetched into L2, from sm_80 on.
enum class load_hint { cs, l2_256 };

namespace detail {
#if MEMLIFT_HAS_STORE_HINTS
#if __CUDA_ARCH__ >= 800
#define MEMLIFT_LD_L2 "ld.global.L2::256B"
#else
#define MEMLIFT_LD_L2 "ld.global"
#endif
// The clobber keeps the load in order with plain stores that may be to the same bytes.
#define MEMLIFT_LD_GLOBAL(bytes, word, rest, ...)                                                                      \
  template <load_hint Hint> MEMLIFT_DEVICE void ld_global(sized<bytes>, void *to, unsigned long long from) {           \
    word w[(bytes + sizeof(word) - 1) / sizeof(word)];                                                                 \
    if (Hint == load_hint::cs)                                                                                         \
      asm volatile("ld.global.cs" rest : __VA_ARGS__ : "l"(from) : "memory");                                          \
    else                                                                                                               \
      asm volatile(MEMLIFT_LD_L2 rest : __VA_ARGS__ : "l"(from) : "memory");                                           \
    memcpy(to, w, bytes);                                                                                              \
  }
MEMLIFT_LD_GLOBAL(1, unsigned, ".u8 %0, [%1];", "=r"(w[0]))
MEMLIFT_LD_GLOBAL(2, unsigned short, ".b16 %0, [%1];", "=h"(w[0]))
MEMLIFT_LD_GLOBAL(4, unsigned, ".b32 %0, [%1];", "=r"(w[0]))
MEMLIFT_LD_GLOBAL(8, unsigned, ".v2.b32 {%0, %1}, [%2];", "=r"(w[0]), "=r"(w[1]))
MEMLIFT_LD_GLOBAL(16, unsigned, ".v4.b32 {%0, %1, %2, %3}, [%4];", "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3]))
#undef MEMLIFT_LD_GLOBAL
#undef MEMLIFT_LD_L2

template <load_hint Hint, int Bytes, class T> MEMLIFT_DEVICE T &load_whole(sized<Bytes> size, T &src, void *to) {
  // The compiler settles this for a kernel's arguments.
  if (!__isGlobal(__builtin_addressof(src)))
    return src;
  detail::ld_global<Hint>(size, to, __cvta_generic_to_global(__builtin_addressof(src)));
  return *static_cast<T *>(to);
}
#endif

template <load_hint Hint, class T> MEMLIFT_INLINE T &load_whole(sized<0>, T &src, void *) { return src; }

template <class T> struct loaded {
  static constexpr int size = store_width<T>::value == sizeof(T) && sizeof(T) <= 16 ? int(sizeof(T)) : 0;
  alignas(size ? size : 1) unsigned char bytes[size ? size : 1];
};
template <class T> struct loaded<const T> : loaded<T> {};
} // namespace detail

// Stands for src until the end of the statement. It is an lvalue of the same type, so the same overloads take it.
// It gets no hint if it is volatile or outside global memory, or if one instruction cannot load it.
template <load_hint Hint = load_hint::cs, class T>
MEMLIFT_INLINE T &streamed(T &src, detail::loaded<T> &&room = detail::loaded<T>()) {
  return detail::load_whole<Hint>(detail::sized<detail::loaded<T>::size>(), src, room.bytes);
}
// An iterator may give a value that is in no memory.
template <load_hint Hint = load_hint::cs, class T> MEMLIFT_INLINE T &&streamed(T &&value) {
  return static_cast<T &&>(value);
}
