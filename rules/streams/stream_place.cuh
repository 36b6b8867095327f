// How a thread's loop names what each trip reads and writes.
// Such a loop is two lambdas. `fetch(counter, slots...)` fills a slot for each stream, and `body(counter, values...)`
// does the trip's work. A slot is a plain variable, which gets a loaded value, or a place, which gets an address.
namespace detail {
// A mover lives as long as its loop. `use` gives the body its argument in a batch, and `direct` in the original order.
struct value_mover {
  template <class Slot> MEMLIFT_INLINE void open(Slot &) {}
  template <class Slot> MEMLIFT_INLINE void load(Slot &) {}
  template <class Slot> MEMLIFT_INLINE Slot &use(Slot &slot) { return slot; }
  template <class Slot> static MEMLIFT_INLINE Slot &direct(Slot &slot) { return slot; }
  MEMLIFT_INLINE void close() {}
};

// The body works on global memory itself.
template <class T> struct place_mover : value_mover {
  template <class Slot> MEMLIFT_INLINE T &use(Slot &slot) { return *slot.address; }
  template <class Slot> static MEMLIFT_INLINE T &direct(Slot &slot) { return *slot.address; }
};
// What is only read waits in a register.
template <class T> struct place_mover<const T> : value_mover {
  template <class Slot> MEMLIFT_INLINE void load(Slot &slot) { slot.value = *slot.address; }
  template <class Slot> MEMLIFT_INLINE const T &use(Slot &slot) { return slot.value; }
  template <class Slot> static MEMLIFT_INLINE const T &direct(Slot &slot) { return *slot.address; }
};

template <class T> struct mutable_value {
  using type = T;
};
template <class T> struct mutable_value<const T> : mutable_value<T> {};
template <class T> struct mutable_value<T &> : mutable_value<T> {};

template <class Slot> MEMLIFT_INLINE typename Slot::memlift_mover find_mover(int);
template <class Slot> MEMLIFT_INLINE value_mover find_mover(long);
template <class Slot> using mover_of = decltype(find_mover<Slot>(0));

// Zeros that nvcc does not know for such. Where a slot is loaded or else holds a constant, nvcc moves a product of it
// to the load, and so away from the sum with which the original fuses it.
template <class T> MEMLIFT_INLINE void fill_unseen(T &value) {
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
  unsigned word, words[(sizeof(T) + 3) / 4];
  asm("mov.b32 %0, 0;" : "=r"(word));
  MEMLIFT_UNROLL
  for (unsigned &each : words)
    each = word;
  memcpy(static_cast<void *>(&value), words, sizeof(T));
#else
  value = T();
#endif
}
template <class Slot> MEMLIFT_INLINE void blank_slot(Slot &slot, typename Slot::memlift_mover *) {
  slot = Slot();
  detail::fill_unseen(slot.value);
}
template <class Slot> MEMLIFT_INLINE void blank_slot(Slot &slot, const void *) { detail::fill_unseen(slot); }
template <class Slot> MEMLIFT_INLINE Slot empty_slot() {
  Slot slot;
  detail::blank_slot(slot, static_cast<mover_of<Slot> *>(nullptr));
  return slot;
}

template <class... Slot> struct slot_list {};
template <class Fetch, class Index, class... Slot>
MEMLIFT_INLINE slot_list<Slot...> list_slots(void (Fetch::*)(Index, Slot &...));
template <class Fetch, class Index, class... Slot>
MEMLIFT_INLINE slot_list<Slot...> list_slots(void (Fetch::*)(Index, Slot &...) const);
template <class Fetch> using slots_of = decltype(detail::list_slots(&Fetch::operator()));

// `in_turn{(f(pack), 0)...}` calls from left to right.
struct in_turn {
  template <class... Done> MEMLIFT_INLINE in_turn(Done...) {}
};

// Of two products in one sum, nvcc fuses the one whose operands come first, and it settles their order before it
// unrolls. An index that is known only then keeps a slot a load where the body names it, as the original's element is.
// The loop has to be in the function that calls the body.
template <class Index, class Body, class... Stream>
MEMLIFT_INLINE void use_first_slots(Index counter, Body &body, Stream &...stream) {
  int first = 3;
  MEMLIFT_UNROLL
  for (int shift = 0; shift < 2; ++shift)
    first >>= 1;
  body(counter, stream.mover.use(stream.slots[first])...);
}

template <class Slot> struct direct_mover {
  MEMLIFT_INLINE auto &use(Slot &slot) { return mover_of<Slot>::direct(slot); }
};
template <class Slot> struct lone_slot {
  MEMLIFT_INLINE lone_slot() { slots[0] = detail::empty_slot<Slot>(); }
  direct_mover<Slot> mover;
  Slot slots[2]; // An index into one would be known.
};

template <class Index, class Fetch, class Body, class... Slot>
MEMLIFT_INLINE void run_trip(Index counter, Fetch &fetch, Body &body, lone_slot<Slot> &&...lone) {
  fetch(counter, lone.slots[0]...);
  detail::use_first_slots(counter, body, lone...);
}

// The trips that are left, as the original runs them.
template <class Trips, class Fetch, class Body, class... Slot>
MEMLIFT_INLINE void run_in_order(slot_list<Slot...>, Trips &trips, Fetch &fetch, Body &body) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#pragma unroll 1
#endif
  for (; trips.more(); trips.next())
    detail::run_trip(trips.counter, fetch, body, lone_slot<Slot>()...);
}
} // namespace detail

// The type that holds a copy of what an access gives.
template <class T> using slot_type = typename detail::mutable_value<T>::type;

// An element that every trip uses. If the buffers turn out to overlap, the body gets that element itself, and no copy.
template <class T> struct stream_place {
  using memlift_mover = detail::place_mover<T>;
  using type = T;

  template <class U> MEMLIFT_INLINE void at(U &place) {
    static_assert(memlift::is_same<T, U>, "the stream has this type. memlift's rewrite rests on this: undo it, make "
                                          "your change, and run memlift fix again");
    address = &place;
  }

  T *address;
  slot_type<T> value;
};
