// Adjacent elements in registers, which move up to 16 bytes at a time.
namespace detail {
#if defined(__GNUC__)
#define MEMLIFT_MAY_ALIAS __attribute__((__may_alias__))
#else
#define MEMLIFT_MAY_ALIAS
#endif
// What one instruction moves. Bytes and halves go as words, or the compiler would split them up again.
template <int Bytes> struct alignas(Bytes) aligned_words {
  unsigned word[Bytes / 4];
} MEMLIFT_MAY_ALIAS;
template <> struct aligned_words<2> {
  unsigned short word;
} MEMLIFT_MAY_ALIAS;
template <> struct aligned_words<1> {
  unsigned char word;
};
#undef MEMLIFT_MAY_ALIAS

MEMLIFT_INLINE bool are_all_true() { return true; }
template <class... Rest> MEMLIFT_INLINE bool are_all_true(bool first, Rest... rest) {
  return first && detail::are_all_true(rest...);
}

// They move in the widest pieces that divide them.
template <class T, int N> struct adjacent_elements {
  static constexpr int bytes = N * int(sizeof(T));
  static constexpr int piece_bytes = bytes % 16 == 0 ? 16 : bytes & -bytes;
  using piece_type = aligned_words<piece_bytes>;
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
  static_assert(is_bytes<T>::value, "the elements are plain bytes. memlift's rewrite rests on this: undo it, make your "
                                    "change, and run memlift fix again");
#endif

  static MEMLIFT_INLINE bool fit(const T *first) {
    return is_bytes<T>::value && reinterpret_cast<unsigned long long>(first) % piece_bytes == 0;
  }

  // NVRTC has no builtin for this, and a host compiler has no memcpy without a header.
  static MEMLIFT_INLINE void copy_piece(void *to, const void *from) {
#if defined(__CUDACC__)
    memcpy(to, from, piece_bytes);
#else
    __builtin_memcpy(to, from, piece_bytes);
#endif
  }

  // The check knows the wide accesses by these two names.
  MEMLIFT_INLINE void load_wide(const T *first) {
    MEMLIFT_UNROLL
    for (int p = 0; p < bytes / piece_bytes; ++p) {
      const piece_type got = reinterpret_cast<const piece_type *>(first)[p];
      copy_piece(reinterpret_cast<char *>(at) + p * piece_bytes, &got);
    }
  }
  MEMLIFT_INLINE void store_wide(T *first) const {
    MEMLIFT_UNROLL
    for (int p = 0; p < bytes / piece_bytes; ++p) {
      piece_type made;
      copy_piece(&made, reinterpret_cast<const char *>(at) + p * piece_bytes);
      reinterpret_cast<piece_type *>(first)[p] = made;
    }
  }

  T at[N];
};
} // namespace detail
