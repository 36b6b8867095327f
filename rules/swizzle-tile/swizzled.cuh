// Permutes the addresses inside a tile, against bank conflicts.
// In each 128 bytes, the pieces of Piece bytes change places by a key. Every access to the tile has to go through these
// functions, with the same template arguments, and lie within one piece.
// With a Stride, the key changes after that many bytes, and the tile is whole, aligned lines of 128 bytes. With none,
// the tile is all of dynamic shared memory, of any size, and the key suits rows of 128 bytes times a power of two.
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
namespace detail {
template <unsigned Piece, unsigned Stride> struct swizzle {
  static_assert(Stride >= 128 && (Stride & (Stride - 1)) == 0, "the stride is 128 bytes times a power of two");
  static MEMLIFT_DEVICE unsigned permute(unsigned address) {
    return address ^ (address / (Stride / Piece) & (128 - Piece));
  }
};
template <unsigned Piece> struct swizzle<Piece, 0> {
  static MEMLIFT_DEVICE unsigned permute(unsigned address) {
    extern __shared__ __align__(16) unsigned char memlift_swizzled_memory[];
    unsigned size;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    const unsigned start = static_cast<unsigned>(__cvta_generic_to_shared(memlift_swizzled_memory));
    // A last line that is cut short gets the key 0, and so stays as it is.
    const unsigned offset = address - start, line = offset ^ size, pieces = 128 / Piece;
    return start + (offset ^ ((line ^ line / pieces) / pieces & (128 - Piece)));
  }
};
} // namespace detail
#endif

inline namespace computes {
// For an address in the shared window, as `ldmatrix` takes it.
template <unsigned Piece, unsigned Stride = 0> MEMLIFT_INLINE unsigned swizzled_address(unsigned address) {
  static_assert(Piece == 4 || Piece == 8 || Piece == 16, "a piece has 4, 8 or 16 bytes");
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
  address = detail::swizzle<Piece, Stride>::permute(address);
#endif
  return address;
}

template <unsigned Piece, unsigned Stride = 0, class T> MEMLIFT_INLINE T *swizzled_address(T *pointer) {
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
  const auto address = __cvta_generic_to_shared(const_cast<const void *>(static_cast<const volatile void *>(pointer)));
  pointer = static_cast<T *>(__cvta_shared_to_generic(swizzled_address<Piece, Stride>(static_cast<unsigned>(address))));
#endif
  return pointer;
}

template <unsigned Piece, unsigned Stride = 0, class T> MEMLIFT_INLINE T &swizzled(T &place) {
  static_assert(sizeof(T) <= Piece && alignof(T) == sizeof(T), "the element has to lie within one piece");
  return *memlift::swizzled_address<Piece, Stride>(__builtin_addressof(place));
}
} // namespace computes
