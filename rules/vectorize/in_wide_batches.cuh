// Runs a thread's loop over adjacent elements in batches, which move up to 16 bytes at a time.
namespace detail {
template <int Batch, class Trips, class Fetch, class Body, class... Slot>
MEMLIFT_INLINE void run_wide_batches(slot_list<Slot...>, int batches, Trips &trips, Fetch &fetch, Body &body,
                                     mover_of<Slot>... mover) {
  using Index = decltype(trips.counter);
  detail::open_streams(trips.counter, fetch, stream_batch<Slot, 1>(mover)...);
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#pragma unroll 1
#endif
  for (; batches > 0; --batches, trips.counter += Batch)
    detail::run_pieces<Batch, 1, Index>(1, trips.counter, Index(), fetch, body, piece_stream<Slot, Batch, 1>(mover)...);
  in_turn{(mover.close(), 0)...};
}

template <int Batch, class Trips, class Fetch, class Body, class... Slot>
MEMLIFT_INLINE void start_in_wide_batches(slot_list<Slot...> slots, bool apart, Trips &trips, Fetch &fetch,
                                          Body &body) {
  const int batches = trips.count() / Batch;
  if (batches > 0 && trips.step == 1 && apart &&
      detail::are_dense<Batch>(trips.counter, trips.counter + (batches * Batch - 1), fetch, end_slots<Slot>()...))
    detail::run_wide_batches<Batch>(slots, batches, trips, fetch, body, mover_of<Slot>()...);
}
} // namespace detail

// As in_batches. What is left after the whole batches, and a loop whose elements are not aligned, goes one by one.
template <int Batch, class Trips, class Fetch, class Body>
MEMLIFT_INLINE auto in_wide_batches(bool apart, Trips trips, Fetch fetch, Body body) {
  detail::start_in_wide_batches<Batch>(detail::slots_of<Fetch>(), apart, trips, fetch, body);
  detail::finish_in_batches<4>(detail::slots_of<Fetch>(), apart, trips, fetch, body);
  return trips.counter;
}
