// A stream that has one address in all trips.
namespace detail {
template <class T> struct kept_mover : kept_cell<T> {
  template <class Slot> MEMLIFT_INLINE void open(Slot &slot) { this->fill(slot.address); }
  template <class Slot> MEMLIFT_INLINE void load(Slot &) {}
  template <class Slot> MEMLIFT_INLINE T &use(Slot &) { return this->value; }
  template <class Slot> static MEMLIFT_INLINE T &direct(Slot &slot) { return *slot.address; }
  MEMLIFT_INLINE void close() { this->flush(); }
};
} // namespace detail

// It is loaded before the first batch, and stored after the last if it has changed.
template <class T> struct kept_place : stream_place<T> {
  using memlift_mover = detail::kept_mover<T>;
};
