// Runs of adjacent elements that lie side by side for a warp's lanes, and move as one block.
// N elements of memory, for which registers stand in. A whole warp whose runs follow each other moves them through the
// buffer. Any other thread moves its own.
template <class T, int N, class Buffer> class warp_run {
public:
  MEMLIFT_INLINE explicit warp_run(T &first) : first_(&first) {}

  template <class Index> MEMLIFT_INLINE T &operator[](Index k) { return at[k]; }

  MEMLIFT_INLINE void read_in() {
#if MEMLIFT_HAS_CP_ASYNC
    const detail::lane_group lanes;
    if (is_one_block(lanes))
      return load_by_warp(lanes, reinterpret_cast<const word *>(first_));
#endif
    MEMLIFT_UNROLL
    for (int k = 0; k < N; ++k)
      at[k] = first_[k];
  }
  MEMLIFT_INLINE void write_back() const {
    value_type *const to = const_cast<value_type *>(first_);
#if MEMLIFT_HAS_CP_ASYNC
    const detail::lane_group lanes;
    if (is_one_block(lanes))
      return store_by_warp(lanes, reinterpret_cast<word *>(to));
#endif
    MEMLIFT_UNROLL
    for (int k = 0; k < N; ++k)
      to[k] = at[k];
  }

private:
  using value_type = typename detail::mutable_value<T>::type;
  T *first_;
  value_type at[N];

#if MEMLIFT_HAS_CP_ASYNC
  static constexpr unsigned bytes = N * sizeof(T);
  static constexpr unsigned size = alignof(T) < 4 && bytes % 4 == 0 ? 4 : sizeof(detail::word_for<T>),
                            words = bytes / size;
  // With an odd pitch, the lanes use their own words with no bank conflict.
  static constexpr unsigned pitch = words | 1;
  static_assert(detail::is_bytes<value_type>::value, "the elements are plain bytes. memlift's rewrite rests on this: "
                                                     "undo it, make your change, and run memlift fix again");
  using word = detail::machine_word<size>;

  MEMLIFT_DEVICE bool is_one_block(const detail::lane_group &lanes) const {
    const unsigned long long start = detail::address_bits(first_) - lanes.lane() * bytes;
    return 32 * pitch * size <= Buffer::bytes && lanes.is_whole() && lanes.owns<Buffer>() && lanes.agrees_on(start) &&
           (size <= alignof(T) || start % size == 0);
  }
  // Where the block's word is in the buffer.
  static MEMLIFT_DEVICE unsigned padded(unsigned index) { return index + index / words * (pitch - words); }

  // The check knows a block by these two names. Each starts with a `sync`, since a lane may have used its own elements.
  MEMLIFT_DEVICE void load_by_warp(const detail::lane_group &lanes, const word *own) {
    word *const tile = reinterpret_cast<word *>(lanes.part_of<Buffer>());
    const word *const from = own - lanes.lane() * (words - 1);
    lanes.sync();
    MEMLIFT_UNROLL
    for (unsigned turn = 0; turn < words; ++turn)
      memlift::copy_async(tile[padded(turn * 32 + lanes.lane())], from[turn * 32]);
    memlift::wait_copies();
    lanes.sync();
    MEMLIFT_UNROLL
    for (unsigned k = 0; k < words; ++k) {
      const word got = tile[lanes.lane() * pitch + k];
      memcpy(reinterpret_cast<char *>(at) + k * size, &got, size);
    }
    lanes.sync();
  }
  MEMLIFT_DEVICE void store_by_warp(const detail::lane_group &lanes, word *own) const {
    word *const tile = reinterpret_cast<word *>(lanes.part_of<Buffer>());
    word *const to = own - lanes.lane() * (words - 1);
    lanes.sync();
    MEMLIFT_UNROLL
    for (unsigned k = 0; k < words; ++k) {
      word made;
      memcpy(&made, reinterpret_cast<const char *>(at) + k * size, size);
      tile[lanes.lane() * pitch + k] = made;
    }
    lanes.sync();
    MEMLIFT_UNROLL
    for (unsigned turn = 0; turn < words; ++turn)
      to[turn * 32] = tile[padded(turn * 32 + lanes.lane())];
    lanes.sync();
  }
#endif
};

// The N elements from `first` on.
template <int N, class Buffer, class T> MEMLIFT_INLINE warp_run<T, N, Buffer> load_warp_run(T &first) {
  warp_run<T, N, Buffer> elements(first);
  elements.read_in();
  return elements;
}
// The same with no values, for elements that are all assigned before write_back().
template <int N, class Buffer, class T> MEMLIFT_INLINE warp_run<T, N, Buffer> blank_warp_run(T &first) {
  return warp_run<T, N, Buffer>(first);
}
