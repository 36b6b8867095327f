// Where a run's elements are.
namespace detail {
template <class T> struct run_from {
  MEMLIFT_INLINE T *start() const { return first; }
  MEMLIFT_INLINE bool spans(int) const { return true; }
  MEMLIFT_INLINE T *in_memory() const { return first; }
  T *first;
};

// From `base[first]` on. The index is unsigned, and may wrap round on the way.
template <class T, class Index> struct run_by_index {
  MEMLIFT_INLINE T *start() const { return base + first; }
  MEMLIFT_INLINE bool spans(int count) const { return static_cast<Index>(first + (count - 1)) >= first; }
  MEMLIFT_INLINE run_by_index in_memory() const { return *this; }
  template <class Offset> MEMLIFT_INLINE T &operator[](Offset k) const { return base[static_cast<Index>(first + k)]; }
  T *base;
  Index first;
};
} // namespace detail
