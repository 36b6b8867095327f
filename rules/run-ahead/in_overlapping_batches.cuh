// Runs a thread's loop in small batches, each of which loads while the one before it computes.
namespace detail {
template <class Slot, int Batch> struct two_batches {
  MEMLIFT_INLINE explicit two_batches(mover_of<Slot> &&mover) : now(mover), next(mover) {}
  MEMLIFT_INLINE void advance() {
    MEMLIFT_UNROLL
    for (int trip = 0; trip < Batch; ++trip) {
      now.slots[trip] = next.slots[trip];
      next.slots[trip] = detail::empty_slot<Slot>();
    }
  }
  stream_batch<Slot, Batch> now, next;
};

template <int Batch, class Trips, class Fetch, class Body, class... Stream>
MEMLIFT_INLINE void run_overlapping(int count, Trips &trips, Fetch &fetch, Body &body, Stream &&...stream) {
  detail::open_streams(trips.counter, fetch, stream.now...);
  detail::load_trips<Batch>(Batch, trips, fetch, stream.next...);
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#pragma unroll 1
#endif
  for (; count >= Batch; count -= Batch) {
    in_turn{(stream.advance(), 0)...};
    if (count >= 2 * Batch) {
      Trips later = trips;
      MEMLIFT_UNROLL
      for (int trip = 0; trip < Batch; ++trip)
        later.next();
      detail::load_batch<Batch>(later, fetch, stream.next...);
    }
    detail::use_trips<Batch>(Batch, trips, body, stream.now...);
  }
  in_turn{(stream.now.mover.close(), 0)...};
}

template <int Batch, class Trips, class Fetch, class Body, class... Slot>
MEMLIFT_INLINE void finish_overlapping(slot_list<Slot...> slots, bool apart, Trips &trips, Fetch &fetch, Body &body) {
  const int count = trips.count();
  if (count >= 2 * Batch && apart)
    detail::run_overlapping<Batch>(count, trips, fetch, body, two_batches<Slot, Batch>(mover_of<Slot>())...);
  detail::run_in_order(slots, trips, fetch, body);
}
} // namespace detail

// As in_batches, for a body that is too long to be unrolled many times.
template <int Batch, class Trips, class Fetch, class Body>
MEMLIFT_INLINE auto in_overlapping_batches(bool apart, Trips trips, Fetch fetch, Body body) {
  detail::finish_overlapping<Batch>(detail::slots_of<Fetch>(), apart, trips, fetch, body);
  return trips.counter;
}
