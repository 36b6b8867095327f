// A gather that runs ahead of stores which it may meet.
namespace detail {
struct watched_mover : value_mover {
  template <class Slot> MEMLIFT_INLINE auto &use(Slot &slot) {
    if (slot.stale)
      slot.value = *slot.address;
    return slot.value;
  }
  template <class Slot> static MEMLIFT_INLINE auto &direct(Slot &slot) { return slot.value; }
};
} // namespace detail

// It is loaded early. If its address lies in what the loop stores to, it is loaded again when its trip starts.
template <class T> struct watched_load {
  using memlift_mover = detail::watched_mover;

  template <class... Stores> MEMLIFT_INLINE void at(const T &place, const Stores &...stores) {
    address = &place;
    value = place;
    detail::in_turn{(stale |= !stores.misses(address))...};
  }

  const T *address;
  T value;
  bool stale = false;
};
