// A stream that walks along a row of the thread's own, which the warp moves in whole sectors.
// `by_rows<const T>` is only read. Every trip sets all of a `by_rows<T>`, and reads none before that.
template <class T> struct by_rows : stream_place<T> {};
// Every trip sets it, and may read it first.
template <class T> struct by_rows_updated : stream_place<T> {};

#if MEMLIFT_HAS_CP_ASYNC
namespace detail {
// Left to itself, the compiler adds a pointer's terms up again for each offset from it.
template <class T> MEMLIFT_DEVICE T *opaque_global(T *pointer) {
  auto address = __cvta_generic_to_global(pointer);
  asm("" : "+l"(address));
  return static_cast<T *>(__cvta_global_to_generic(address));
}

template <class Slot, int Trips, bool Loads, bool Stores> struct row_mover : staged_mover<Slot> {
  using staged = staged_mover<Slot>;
  using narrow = word_for<typename staged::value_type>;
  using widest_word = machine_word<16>;
  // With an odd number of 16-byte words in a row, the lanes read theirs with no bank conflict.
  static constexpr int row_bytes = Trips * staged::element_bytes, pitch = (row_bytes / 16 | 1) * 16;

  static MEMLIFT_INLINE constexpr tile_need need() {
    return {32 * pitch, staged::element_bytes, !Stores, !Loads, Stores, staged::is_possible};
  }

  MEMLIFT_DEVICE bool survey(const lane_group &lanes, Slot &first, Slot &second) {
    const unsigned long long own = address_bits(first.address);
    const long long away = static_cast<long long>(own - __shfl_sync(lanes.mask, own, 0)) / int(sizeof(narrow));
    offset = static_cast<int>(away);
    origin = reinterpret_cast<narrow *>(const_cast<typename staged::value_type *>(first.address)) - offset;
    is_wide = __all_sync(lanes.mask, own % 16 == 0);
    return offset == away && second.address == first.address + 1;
  }

  MEMLIFT_DEVICE void fill_tile(const lane_group &lanes, unsigned char *tile, int first, int count) {
    if (Loads)
      each_word<true>(lanes, tile, first, count);
  }
  MEMLIFT_DEVICE void drain_tile(const lane_group &lanes, unsigned char *tile, int first, int count) {
    if (Stores)
      each_word<false>(lanes, tile, first, count);
  }
  template <int Batch>
  MEMLIFT_DEVICE void unpack(const lane_group &lanes, unsigned char *tile, int first, Slot (&slots)[Batch]) {
    if (Loads)
      staged::read_slots(tile + lanes.lane() * pitch + first * staged::element_bytes, slots);
  }
  template <int Batch>
  MEMLIFT_DEVICE void repack(const lane_group &lanes, unsigned char *tile, int first, Slot (&slots)[Batch]) {
    if (Stores)
      staged::write_slots(tile + lanes.lane() * pitch + first * staged::element_bytes, slots);
  }

private:
  // The check knows the tiles by these two names.
  template <class Word> static MEMLIFT_DEVICE void fill_rows(Word &shared, const Word &global) {
    memlift::copy_async(shared, global);
  }
  template <class Word> static MEMLIFT_DEVICE void drain_rows(const Word &shared, Word &global) { global = shared; }

  template <bool Fills, class Word> static MEMLIFT_DEVICE void move_word(unsigned char *shared, void *global) {
    if (Fills)
      fill_rows(*reinterpret_cast<Word *>(shared), *static_cast<Word *>(global));
    else
      drain_rows(*reinterpret_cast<Word *>(shared), *static_cast<Word *>(global));
  }

  template <bool Fills, class Word>
  MEMLIFT_DEVICE void move_words(const lane_group &lanes, unsigned char *tile, narrow *start, unsigned bytes) const {
    constexpr unsigned size = sizeof(Word), in_row = row_bytes / size, unrolled_words = size == 16 ? in_row : 4;
    if (!lanes.is_whole()) {
#pragma unroll 1
      for (unsigned at = 0; at < bytes; at += size)
        move_word<Fills, Word>(tile + lanes.lane() * pitch + at, reinterpret_cast<char *>(start + offset) + at);
      return;
    }
    // Neighbouring lanes take neighbouring words of one row. Where rows divide the warp, a lane keeps its column.
    constexpr bool divides = 32 % in_row == 0;
    const unsigned column = divides ? lanes.lane() % in_row : 0;
    unsigned char *const own = tile + (divides ? lanes.lane() - column : 0) * pitch + column * size;
    start = detail::opaque_global(start + column * (size / sizeof(narrow)));
#pragma unroll unrolled_words
    for (unsigned turn = 0; turn < in_row; ++turn) {
      const unsigned owner = divides ? turn : (turn * 32 + lanes.lane()) / in_row;
      const unsigned at = divides ? 0 : (turn * 32 + lanes.lane()) % in_row * size;
      narrow *const word = start + __shfl_sync(~0u, offset, owner, divides ? in_row : 32) + at / sizeof(narrow);
      if (column * size + at < bytes)
        move_word<Fills, Word>(own + owner * pitch + at, word);
    }
  }

  template <bool Fills>
  MEMLIFT_DEVICE void each_word(const lane_group &lanes, unsigned char *tile, int first, int count) const {
    narrow *const start = origin + static_cast<long long>(first) * (staged::element_bytes / sizeof(narrow));
    if (is_wide)
      move_words<Fills, widest_word>(lanes, tile, start, count * staged::element_bytes);
    else
      move_words<Fills, narrow>(lanes, tile, start, count * staged::element_bytes);
  }

  narrow *origin; // Lane 0's row.
  int offset;     // From there to this lane's.
  bool is_wide;
};

template <class T, int Trips>
struct tile_mover<by_rows<const T>, Trips> : row_mover<by_rows<const T>, Trips, true, false> {};
template <class T, int Trips> struct tile_mover<by_rows<T>, Trips> : row_mover<by_rows<T>, Trips, false, true> {};
template <class T, int Trips>
struct tile_mover<by_rows_updated<T>, Trips> : row_mover<by_rows_updated<T>, Trips, true, true> {};
} // namespace detail
#endif
