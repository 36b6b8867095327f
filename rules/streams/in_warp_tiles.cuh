// Runs the loops of a warp's threads in step, a tile of trips at a time.
#if MEMLIFT_HAS_CP_ASYNC
namespace detail {
// What a stream needs in each stage. One that is only stored can use the tile of a like one that is only loaded, since
// a batch is in registers before its first trip runs.
struct tile_need {
  int bytes, element_bytes;
  bool lends, borrows, is_stored, is_possible;
};

template <int Streams> struct tile_layout {
  template <class... Need> MEMLIFT_INLINE constexpr explicit tile_layout(Need... each) {
    tile_need needs[] = {each...};
    for (int own = 0; own < Streams; ++own) {
      starts[own] = bytes;
      bytes += needs[own].borrows ? 0 : needs[own].bytes;
      batch = needs[own].element_bytes % 2 ? 16 : batch;
      stores |= needs[own].is_stored;
      is_possible &= needs[own].is_possible;
    }
    for (int own = 0; own < Streams; ++own) {
      if (!needs[own].borrows)
        continue;
      int other = 0;
      while (other < Streams && !(needs[other].lends && needs[other].element_bytes == needs[own].element_bytes))
        ++other;
      starts[own] = other < Streams ? starts[other] : bytes;
      if (other < Streams)
        needs[other].lends = false;
      else
        bytes += needs[own].bytes;
    }
  }

  int starts[Streams] = {}, bytes = 0;
  int batch = 8; // So many elements of any stream make whole 16-byte words.
  bool stores = false, is_possible = true;
};

// How a stream takes part. This is for one that has no tile, and moves as it would in any batch.
template <class Slot, int Trips> struct tile_mover : mover_of<Slot> {
  static MEMLIFT_INLINE constexpr tile_need need() { return {0, 0, false, false, false, true}; }
  // Whether the lane's first two trips are where the stream has to be. The whole group calls it.
  MEMLIFT_DEVICE bool survey(const lane_group &, Slot &, Slot &) { return true; }
  // Whether the stream has kept its pace from the first trip to the last, which is `later` trips on.
  static MEMLIFT_DEVICE bool is_even(Slot &, Slot &, Slot &, int /*later*/) { return true; }
  // `count` trips from `first` on, between global memory and the tile.
  MEMLIFT_DEVICE void fill_tile(const lane_group &, unsigned char *, int /*first*/, int /*count*/) {}
  MEMLIFT_DEVICE void drain_tile(const lane_group &, unsigned char *, int /*first*/, int /*count*/) {}
  // A batch from the tile's trip `first` on, between the tile and the slots.
  template <int Batch> MEMLIFT_DEVICE void unpack(const lane_group &, unsigned char *, int, Slot (&)[Batch]) {}
  template <int Batch> MEMLIFT_DEVICE void repack(const lane_group &, unsigned char *, int, Slot (&)[Batch]) {}
};

// What the streams that have a tile share. The body gets the slots' values.
template <class Slot> struct staged_mover : tile_mover<int, 0> {
  using value_type = decltype(Slot::value);
  static constexpr int element_bytes = sizeof(value_type);
  static constexpr bool is_possible = is_bytes<value_type>::value && alignof(value_type) <= 16;

  MEMLIFT_DEVICE typename Slot::type &use(Slot &slot) { return slot.value; }
  static MEMLIFT_DEVICE bool is_even(Slot &first, Slot &second, Slot &last, int later) {
    const unsigned long long start = address_bits(first.address);
    return address_bits(last.address) - start == (address_bits(second.address) - start) * later;
  }

  template <int Batch> static MEMLIFT_DEVICE void read_slots(const unsigned char *from, Slot (&slots)[Batch]) {
    machine_word<16> words[Batch * element_bytes / 16];
    MEMLIFT_UNROLL
    for (int at = 0; at < Batch * element_bytes / 16; ++at)
      words[at] = reinterpret_cast<const machine_word<16> *>(from)[at];
    MEMLIFT_UNROLL
    for (int trip = 0; trip < Batch; ++trip)
      memcpy(&slots[trip].value, reinterpret_cast<unsigned char *>(words) + trip * element_bytes, element_bytes);
  }
  template <int Batch> static MEMLIFT_DEVICE void write_slots(unsigned char *to, Slot (&slots)[Batch]) {
    machine_word<16> words[Batch * element_bytes / 16];
    MEMLIFT_UNROLL
    for (int trip = 0; trip < Batch; ++trip)
      memcpy(reinterpret_cast<unsigned char *>(words) + trip * element_bytes, &slots[trip].value, element_bytes);
    MEMLIFT_UNROLL
    for (int at = 0; at < Batch * element_bytes / 16; ++at)
      reinterpret_cast<machine_word<16> *>(to)[at] = words[at];
  }
};

template <class Slot, int Trips> struct tiled_stream {
  tile_mover<Slot, Trips> mover;
  int start;
  Slot first, second, last;
};
template <class Slot, int Trips, int Batch> struct tiled_batch {
  MEMLIFT_DEVICE explicit tiled_batch(tiled_stream<Slot, Trips> &own) : mover(own.mover), start(own.start) {
    MEMLIFT_UNROLL
    for (Slot &slot : slots)
      slot = detail::empty_slot<Slot>();
  }
  tile_mover<Slot, Trips> &mover;
  int start;
  Slot slots[Batch];
};

template <int Batch, class Loop, class Fetch, class Body, class... Stream>
MEMLIFT_DEVICE void run_tiled_batch(const lane_group &lanes, unsigned char *stage, int first, Loop &trips, Fetch &fetch,
                                    Body &body, Stream &&...stream) {
  detail::load_trips<Batch>(Batch, trips, fetch, stream...);
  in_turn{(stream.mover.unpack(lanes, stage + stream.start, first, stream.slots), 0)...};
  detail::use_trips<Batch>(Batch, trips, body, stream...);
  in_turn{(stream.mover.repack(lanes, stage + stream.start, first, stream.slots), 0)...};
}

// It works on copies, since `fetch` may step pointers of its own.
template <bool MayWrap, class Loop, class Fetch, class... Stream>
MEMLIFT_DEVICE bool survey_streams(const lane_group &lanes, int count, Loop trips, Fetch fetch, Stream &...stream) {
  fetch(trips.counter, stream.first...);
  trips.next();
  fetch(trips.counter, stream.second...);
  bool all = true;
  in_turn{(all &= stream.mover.survey(lanes, stream.first, stream.second))...};
  if (MayWrap) {
    trips.skip(count - 2);
    fetch(trips.counter, stream.last...);
    in_turn{(all &= stream.mover.is_even(stream.first, stream.second, stream.last, count - 1))...};
  }
  return __all_sync(lanes.mask, all);
}

// Runs the whole batches that every lane of the group has. With no room for a stage, it runs none.
template <int Trips, int Stages, class Buffer, bool MayWrap, bool Fits> struct warp_tiles {
  template <class... Any> static MEMLIFT_DEVICE void run(Any &&...) {}
};
template <int Trips, int Stages, class Buffer, bool MayWrap> struct warp_tiles<Trips, Stages, Buffer, MayWrap, true> {
  template <class Loop, class Fetch, class Body, class... Slot>
  static MEMLIFT_DEVICE void run(bool apart, Loop &trips, Fetch &fetch, Body &body,
                                 tiled_stream<Slot, Trips>... stream) {
    constexpr auto layout = tile_layout<sizeof...(Slot)>(tile_mover<Slot, Trips>::need()...);
    constexpr int batch = layout.batch, stage_bytes = layout.bytes;
    const lane_group lanes;
    if (!lanes.owns<Buffer>())
      return;
    // The limit leaves room to count the tiles that are asked for beyond the last.
    const int fewest = __reduce_min_sync(lanes.mask, apart ? trips.count() : 0);
    const int count = (fewest < 1 << 30 ? fewest : 1 << 30) & -batch;
    if (!count || !detail::survey_streams<MayWrap>(lanes, count, trips, fetch, stream...))
      return;
    int index = 0;
    in_turn{(stream.start = layout.starts[index++], stream.mover.open(stream.first), 0)...};

    unsigned char *const stages = lanes.part_of<Buffer>();
    // What a lane has stored so far, another may now load or overwrite for it.
    lanes.sync();
#pragma unroll 1
    for (int first = (1 - Stages) * Trips, filled = 0; first < count; first += Trips) {
      const int ahead = first + (Stages - 1) * Trips, used = filled + 1 == Stages ? 0 : filled + 1;
      if (ahead < count)
        in_turn{(stream.mover.fill_tile(lanes, stages + filled * stage_bytes + stream.start, ahead,
                                        count - ahead < Trips ? count - ahead : Trips),
                 0)...};
      asm volatile("cp.async.commit_group;" ::: "memory");
      filled = used;
      if (first < 0)
        continue;
      asm volatile("cp.async.wait_group %0;" ::"n"(Stages - 1) : "memory");
      lanes.sync();

      unsigned char *const stage = stages + used * stage_bytes;
      const int here = count - first < Trips ? count - first : Trips;
#pragma unroll 1
      for (int trip = 0; trip < here; trip += batch)
        detail::run_tiled_batch<batch>(lanes, stage, trip, trips, fetch, body,
                                       tiled_batch<Slot, Trips, batch>(stream)...);
      if (layout.stores) {
        lanes.sync();
        in_turn{(stream.mover.drain_tile(lanes, stage + stream.start, first, here), 0)...};
      }
      lanes.sync();
    }
    in_turn{(stream.mover.close(), 0)...};
  }
};

template <int Trips, int Stages, class Buffer, bool MayWrap, class Loop, class Fetch, class Body, class... Slot>
MEMLIFT_DEVICE void run_warp_tiles(slot_list<Slot...>, bool apart, Loop &trips, Fetch &fetch, Body &body) {
  // Another build may have wider elements, and so room for fewer stages.
  constexpr auto layout = tile_layout<sizeof...(Slot)>(tile_mover<Slot, Trips>::need()...);
  constexpr int most = layout.bytes ? Buffer::bytes / layout.bytes : 0;
  warp_tiles<Trips, (Stages < most ? Stages : most), Buffer, MayWrap,
             (most > 0 && layout.is_possible && Trips % layout.batch == 0)>::run(apart, trips, fetch, body,
                                                                                 tiled_stream<Slot, Trips>()...);
}
} // namespace detail
#endif

// Has in_warp_tiles test that the addresses are as far apart in the last trip as the first two promise.
constexpr bool index_may_wrap = true;

// As in_batches, but the lanes that arrive together move some streams for each other, through tiles of Trips trips, of
// which Stages are in flight or in use. Such a stream's address has to grow by the same amount in every trip. Each
// thread runs by itself the trips that not all lanes have, and all of its trips if the warp cannot work together.
template <int Trips, int Stages, class Buffer, bool MayWrap = false, class Loop, class Fetch, class Body>
MEMLIFT_INLINE auto in_warp_tiles(bool apart, Loop trips, Fetch fetch, Body body) {
#if MEMLIFT_HAS_CP_ASYNC
  detail::run_warp_tiles<Trips, Stages, Buffer, MayWrap>(detail::slots_of<Fetch>(), apart, trips, fetch, body);
#endif
  detail::finish_in_batches<4>(detail::slots_of<Fetch>(), apart, trips, fetch, body);
  return trips.counter;
}
