// A row of contiguous elements, which a block moves as a whole.
// An element's place in its row.
struct row {
  MEMLIFT_INLINE explicit row(long long index, long long count = 1LL << 40) : index(index), count(count) {}

  // The row ends where `position`, which grows with the index, reaches `end`. If it starts below zero, an
  // unsigned comparison may have skipped its first element.
  MEMLIFT_INLINE row below(long long position, long long end) const {
    return row(index, index + end - position < count ? index + end - position : count).when(position >= index);
  }
  // Unless the condition holds, the block may not cover the row, which then goes element by element.
  MEMLIFT_INLINE row when(bool covered) const { return row(index, covered ? count : 0); }

  // Whether the row is made of aligned 16-byte pieces, given the addresses of this element on both sides.
  template <class T> MEMLIFT_INLINE bool is_bulk(const T *one, const T *other) const {
    const unsigned long long before = index * sizeof(T);
    return MEMLIFT_HAS_SM_90 && detail::is_bytes<T>::value && count > 0 &&
           ((reinterpret_cast<unsigned long long>(one) - before) |
            (reinterpret_cast<unsigned long long>(other) - before) | count * sizeof(T)) %
                   16 ==
               0;
  }

  long long index, count;
};

#if defined(__CUDACC__) || defined(__HIP__)
namespace detail {
// Lets bulk copies see what this thread has stored in shared memory, and overwrite what it has stored or read.
MEMLIFT_DEVICE void fence_shared_for_bulk() {
#if MEMLIFT_HAS_SM_90
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}
} // namespace detail
#endif
