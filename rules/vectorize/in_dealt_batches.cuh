// Deals the trips of a grid-stride loop anew within a block, so that each thread has 16 adjacent bytes.
namespace detail {
// How many elements of the widest stream make 16 bytes.
template <class... Slot> struct dealt_width {
  static constexpr int value = 16;
};
template <class Slot, class... Rest> struct dealt_width<Slot, Rest...> {
  static constexpr int bytes = piece_stream<Slot, 1, 1>::element_bytes;
  static constexpr int own = bytes % 16 == 0 ? 1 : 16 / (bytes & -bytes), others = dealt_width<Rest...>::value;
  static constexpr int value = own < others ? own : others;
};

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
// In one round of the loop, the threads along x have blockDim.x adjacent elements. Of each N rounds, the first N-th of
// the threads now takes the first, the next N-th the second, and so on. Every test comes out the same in all of them.
template <int Pieces, class Trips, class Fetch, class Body, class... Slot>
MEMLIFT_DEVICE void deal_rounds(slot_list<Slot...>, bool apart, Trips &trips, Fetch &fetch, Body &body,
                                mover_of<Slot>... mover) {
  using Index = decltype(trips.counter);
  using distance = typename unsigned_index<(sizeof(Index) > sizeof(int))>::type;
  constexpr int N = dealt_width<Slot...>::value;
  const unsigned threads = blockDim.x;
  const distance from = static_cast<distance>(trips.counter) - threadIdx.x, stride = static_cast<distance>(trips.step);
  const Index first = static_cast<Index>(from);
  Trips last_thread = trips;
  last_thread.counter = static_cast<Index>(from + (threads - 1));
  const int rounds = last_thread.count();
  if (rounds < 2 || threads % N != 0 || stride % N != 0 || !(first > 0 || first == 0) || last_thread.counter < first ||
      !apart)
    return;
  last_thread.skip(rounds - 1);
  if (!detail::are_dense<N>(first, last_thread.counter, fetch, end_slots<Slot>()...))
    return;

  const unsigned turn = threadIdx.x * N / threads;
  distance counter = from + turn * stride + (threadIdx.x * N - turn * threads);
  detail::open_streams(trips.counter, fetch, stream_batch<Slot, 1>(mover)...);
#pragma unroll 1
  for (int left = static_cast<int>((static_cast<unsigned>(rounds) + (N - 1) - turn) / N); left > 0;
       left -= Pieces, counter += Pieces * N * stride)
    detail::run_pieces<N, Pieces, Index>(left, counter, N * stride, fetch, body,
                                         piece_stream<Slot, N, Pieces>(mover)...);
  in_turn{(mover.close(), 0)...};
  trips.skip(rounds);
}
#else
template <int Pieces, class... Unused> MEMLIFT_INLINE void deal_rounds(const Unused &...) {}
#endif

template <int Pieces, class Trips, class Fetch, class Body, class... Slot>
MEMLIFT_INLINE void start_in_dealt_batches(slot_list<Slot...> slots, bool apart, Trips &trips, Fetch &fetch,
                                           Body &body) {
  detail::deal_rounds<Pieces>(slots, apart, trips, fetch, body, mover_of<Slot>()...);
}
} // namespace detail

// For a loop that all threads along x enter, whose counter starts at threadIdx.x plus what they have alike, and whose
// trips depend on nothing else of the thread's. `apart` is the same in all. A thread loads Pieces times 16 bytes of
// each stream before it computes. A ragged last round, and a loop that is short or not aligned, go as in in_batches.
template <int Pieces, class Trips, class Fetch, class Body>
MEMLIFT_INLINE auto in_dealt_batches(bool apart, Trips trips, Fetch fetch, Body body) {
  detail::start_in_dealt_batches<Pieces>(detail::slots_of<Fetch>(), apart, trips, fetch, body);
  detail::finish_in_batches<4>(detail::slots_of<Fetch>(), apart, trips, fetch, body);
  return trips.counter;
}
