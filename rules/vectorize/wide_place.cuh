// The streams of a loop whose neighbouring trips use adjacent elements.
// An element that every trip reads, if T is const, or assigns.
template <class T> struct wide_place : stream_place<T> {};
// One that every trip reads and assigns.
template <class T> struct wide_update : stream_place<T> {};

namespace detail {
// A stream's slots for some pieces of N neighbouring trips. One that is not wide goes trip by trip.
template <class Slot, int N, int Pieces> struct piece_stream {
  static constexpr int element_bytes = 1;
  static MEMLIFT_INLINE bool is_dense(const Slot &, const Slot &, unsigned long long) { return true; }

  MEMLIFT_INLINE explicit piece_stream(mover_of<Slot> &own) : mover(own) {}
  MEMLIFT_INLINE void load_trip(int p, int k) { mover.load(slots[p][k]); }
  MEMLIFT_INLINE void load_piece(int) {}
  MEMLIFT_INLINE decltype(auto) use_trip(int p, int k) { return mover.use(slots[p][k]); }
  MEMLIFT_INLINE void store_piece(int) {}

  mover_of<Slot> &mover;
  Slot slots[Pieces][N];
};

template <class Slot, class T, int N, int Pieces, bool Loads, bool Stores> struct dense_stream {
  using held_type = typename mutable_value<T>::type;
  static constexpr int element_bytes = sizeof(T);
  // The index may wrap round on the way, so the last address is looked at too.
  static MEMLIFT_INLINE bool is_dense(const Slot &first, const Slot &last, unsigned long long between) {
    return adjacent_elements<held_type, N>::fit(first.address) && last.address == first.address + between;
  }

  MEMLIFT_INLINE explicit dense_stream(mover_of<Slot> &) {}
  MEMLIFT_INLINE void load_trip(int, int) {}
  MEMLIFT_INLINE void load_piece(int p) {
    if (Loads)
      held[p].load_wide(slots[p][0].address);
  }
  MEMLIFT_INLINE T &use_trip(int p, int k) { return held[p].at[k]; }
  MEMLIFT_INLINE void store_piece(int p) {
    if (Stores)
      held[p].store_wide(const_cast<held_type *>(slots[p][0].address));
  }

  Slot slots[Pieces][N];
  adjacent_elements<held_type, N> held[Pieces];
};
template <class T, int N, int Pieces>
struct piece_stream<wide_place<const T>, N, Pieces>
    : dense_stream<wide_place<const T>, const T, N, Pieces, true, false> {
  using piece_stream::dense_stream::dense_stream;
};
template <class T, int N, int Pieces>
struct piece_stream<wide_place<T>, N, Pieces> : dense_stream<wide_place<T>, T, N, Pieces, false, true> {
  using piece_stream::dense_stream::dense_stream;
};
template <class T, int N, int Pieces>
struct piece_stream<wide_update<T>, N, Pieces> : dense_stream<wide_update<T>, T, N, Pieces, true, true> {
  using piece_stream::dense_stream::dense_stream;
};

template <class Slot> struct end_slots {
  Slot first, last;
};

// Whether each wide stream is aligned for pieces of N, and has the elements of the counters from `first` to `last` in
// a row. The loop has both those trips.
template <int N, class Index, class Fetch, class... Slot>
MEMLIFT_INLINE bool are_dense(Index first, Index last, Fetch &fetch, end_slots<Slot>... ends) {
  using distance = typename unsigned_index<(sizeof(Index) > sizeof(int))>::type;
  fetch(first, ends.first...);
  fetch(last, ends.last...);
  return detail::are_all_true(
      piece_stream<Slot, N, 1>::is_dense(ends.first, ends.last, distance(last) - distance(first))...);
}

// Runs the first `count` of some pieces, whose first counters are `gap` apart. All load before the first one computes.
template <int N, int Pieces, class Index, class Gap, class Fetch, class Body, class... Stream>
MEMLIFT_INLINE void run_pieces(int count, Gap counter, Gap gap, Fetch &fetch, Body &body, Stream &&...stream) {
  MEMLIFT_UNROLL
  for (int p = 0; p < Pieces; ++p)
    if (p == 0 || p < count) {
      MEMLIFT_UNROLL
      for (int k = 0; k < N; ++k) {
        fetch(static_cast<Index>(counter + p * gap) + k, stream.slots[p][k]...);
        in_turn{(stream.load_trip(p, k), 0)...};
      }
      in_turn{(stream.load_piece(p), 0)...};
    }
  MEMLIFT_UNROLL
  for (int p = 0; p < Pieces; ++p)
    if (p == 0 || p < count) {
      MEMLIFT_UNROLL
      for (int k = 0; k < N; ++k)
        body(static_cast<Index>(counter + p * gap) + k, stream.use_trip(p, k)...);
      in_turn{(stream.store_piece(p), 0)...};
    }
}
} // namespace detail
