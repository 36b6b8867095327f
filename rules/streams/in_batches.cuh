// Runs a thread's loop in batches of trips, whose loads start together.
namespace detail {
template <class Slot, int Batch> struct stream_batch {
  MEMLIFT_INLINE explicit stream_batch(mover_of<Slot> &own) : mover(own) {
    MEMLIFT_UNROLL
    for (Slot &slot : slots)
      slot = detail::empty_slot<Slot>();
  }
  mover_of<Slot> &mover;
  Slot slots[Batch > 1 ? Batch : 2]; // As in lone_slot.
};

// Raises none of the profiler's events, and so does nothing. But ptxas moves no load past it, as it otherwise would to
// save registers, at the price of more round trips.
MEMLIFT_INLINE void keep_loads_above() {
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
  asm volatile("pmevent.mask 0;" ::: "memory");
#endif
}

template <int Batch, class Trips, class Fetch, class... Stream>
MEMLIFT_INLINE void load_trips(int count, Trips trips, Fetch &fetch, Stream &...stream) {
  MEMLIFT_UNROLL
  for (int trip = 0; trip < Batch; ++trip)
    if (trip < count) {
      fetch(trips.counter, stream.slots[trip]...);
      in_turn{(stream.mover.load(stream.slots[trip]), 0)...};
      trips.next();
    }
  detail::keep_loads_above();
}

template <int Batch, class Trips, class Body, class... Stream>
MEMLIFT_INLINE void use_trips(int count, Trips &trips, Body &body, Stream &...stream) {
  MEMLIFT_UNROLL
  for (int trip = 0; trip < Batch; ++trip)
    if (trip < count) {
      if (Batch == 1)
        detail::use_first_slots(trips.counter, body, stream...);
      else
        body(trips.counter, stream.mover.use(stream.slots[trip])...);
      trips.next();
    }
}

// The check knows a whole batch by this name.
template <int Batch, class Trips, class Fetch, class... Stream>
MEMLIFT_INLINE void load_batch(const Trips &trips, Fetch &fetch, Stream &...stream) {
  detail::load_trips<Batch>(Batch, trips, fetch, stream...);
}

template <int Batch, class Trips, class Fetch, class Body, class... Stream>
MEMLIFT_INLINE void run_batch(Trips &trips, Fetch &fetch, Body &body, Stream &&...stream) {
  detail::load_batch<Batch>(trips, fetch, stream...);
  detail::use_trips<Batch>(Batch, trips, body, stream...);
}

template <int Batch, class Trips, class Fetch, class Body, class... Stream>
MEMLIFT_INLINE void run_short_batch(int count, Trips &trips, Fetch &fetch, Body &body, Stream &&...stream) {
  detail::load_trips<Batch - 1>(count, trips, fetch, stream...);
  detail::use_trips<Batch - 1>(count, trips, body, stream...);
}

// Shows each mover the first trip's slot. It works on a copy of `fetch`, which may step pointers of its own.
template <class Index, class Fetch, class... Stream>
MEMLIFT_INLINE void open_streams(Index counter, Fetch fetch, Stream &&...stream) {
  fetch(counter, stream.slots[0]...);
  in_turn{(stream.mover.open(stream.slots[0]), 0)...};
}

// `count` is at least 1.
template <int Batch, class Trips, class Fetch, class Body, class... Slot>
MEMLIFT_INLINE void run_batches(slot_list<Slot...>, int count, Trips &trips, Fetch &fetch, Body &body,
                                mover_of<Slot>... mover) {
  detail::open_streams(trips.counter, fetch, stream_batch<Slot, 1>(mover)...);
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#pragma unroll 1
#endif
  for (; count >= Batch; count -= Batch)
    detail::run_batch<Batch>(trips, fetch, body, stream_batch<Slot, Batch>(mover)...);
  if (count)
    detail::run_short_batch<Batch>(count, trips, fetch, body, stream_batch<Slot, Batch>(mover)...);
  in_turn{(mover.close(), 0)...};
}

template <int Batch, class Trips, class Fetch, class Body, class... Slot>
MEMLIFT_INLINE void finish_in_batches(slot_list<Slot...> slots, bool apart, Trips &trips, Fetch &fetch, Body &body) {
  const int count = trips.count();
  if (count > 1 && apart)
    detail::run_batches<Batch>(slots, count, trips, fetch, body, mover_of<Slot>()...);
  detail::run_in_order(slots, trips, fetch, body);
}
} // namespace detail

// For each trip, `fetch` and then `body`. If `apart`, a whole batch is fetched before its first body runs. Nothing is
// fetched for a trip that the loop does not make. Returns the counter as the loop leaves it.
template <int Batch, class Trips, class Fetch, class Body>
MEMLIFT_INLINE auto in_batches(bool apart, Trips trips, Fetch fetch, Body body) {
  detail::finish_in_batches<Batch>(detail::slots_of<Fetch>(), apart, trips, fetch, body);
  return trips.counter;
}
