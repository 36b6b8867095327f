// A stream that all lanes read alike, of which the warp keeps one copy.
template <class T> struct in_common : stream_place<T> {};

#if MEMLIFT_HAS_CP_ASYNC
namespace detail {
template <class T, int Trips> struct tile_mover<in_common<const T>, Trips> : staged_mover<in_common<const T>> {
  using slot = in_common<const T>;
  using staged = staged_mover<slot>;

  static MEMLIFT_INLINE constexpr tile_need need() {
    return {Trips * staged::element_bytes, staged::element_bytes, false, false, false, staged::is_possible};
  }

  MEMLIFT_DEVICE bool survey(const lane_group &lanes, slot &first, slot &second) {
    origin = reinterpret_cast<const char *>(first.address);
    stride = reinterpret_cast<const char *>(second.address) - origin;
    return lanes.agrees_on(address_bits(first.address)) && lanes.agrees_on(stride);
  }

  // The lanes take the trips in turns.
  MEMLIFT_DEVICE void fill_tile(const lane_group &lanes, unsigned char *tile, int first, int count) {
    T *const to = reinterpret_cast<T *>(tile);
    if (lanes.is_whole()) {
      const char *const from = origin + (first + lanes.lane()) * stride;
      MEMLIFT_UNROLL
      for (int turn = 0; turn < Trips; turn += 32)
        if (turn + static_cast<int>(lanes.lane()) < count)
          fill_common((to + lanes.lane())[turn], from + turn * stride);
      return;
    }
#pragma unroll 1
    for (int trip = __popc(lanes.mask & ((1u << lanes.lane()) - 1)); trip < count; trip += __popc(lanes.mask))
      fill_common(to[trip], origin + (first + trip) * stride);
  }
  MEMLIFT_DEVICE void drain_tile(const lane_group &, unsigned char *, int, int) {}

  template <int Batch>
  MEMLIFT_DEVICE void unpack(const lane_group &, unsigned char *tile, int first, slot (&slots)[Batch]) {
    staged::read_slots(tile + first * staged::element_bytes, slots);
  }
  template <int Batch> MEMLIFT_DEVICE void repack(const lane_group &, unsigned char *, int, slot (&)[Batch]) {}

private:
  // The check knows the tiles by this name. Other warps want the same bytes, so L1 keeps them.
  static MEMLIFT_DEVICE void fill_common(T &shared, const char *global) {
    memlift::copy_async(shared, *reinterpret_cast<const T *>(global), hints<ca>());
  }

  const char *origin;
  long long stride;
};
} // namespace detail
#endif
