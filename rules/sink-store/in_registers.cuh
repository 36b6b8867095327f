// Runs a loop with some elements of global memory in registers.
// An element that the loop may not touch at all. `x()` is the element, and `x = value` sets it without reading it.
template <class T> struct on_use {
  MEMLIFT_INLINE T &operator()() const {
    if (!in_register)
      return *place;
    // A branch round the load would part a product from its sum, and nvcc would no longer fuse the two.
    detail::load_kept(cell->first, place);
    const T loaded = cell->first, held = cell->value;
    cell->value = cell->filled ? T(held) : T(loaded);
    cell->filled = true;
    return cell->value;
  }
  MEMLIFT_INLINE T &operator=(T value) {
    if (!in_register)
      return *place = value;
    cell->filled = cell->assigned = true;
    return cell->value = value;
  }

  T *place;
  bool in_register;
  detail::kept_cell<T> *cell;
};
template <class T> MEMLIFT_INLINE on_use<T> if_used(T *place) { return {place, false, nullptr}; }

namespace detail {
template <class Place> struct register_for;
template <class T> struct register_for<T *> : kept_cell<T> {
  static constexpr bool is_plain = is_bytes<typename mutable_value<T>::type>::value;
  static MEMLIFT_INLINE T &in_memory(T *from) { return *from; }
  MEMLIFT_INLINE explicit register_for(T *from) { this->fill(from); }
  MEMLIFT_INLINE T &argument() { return this->value; }
};
template <class T> struct register_for<on_use<T>> : kept_cell<T> {
  static constexpr bool is_plain = register_for<T *>::is_plain;
  static MEMLIFT_INLINE on_use<T> in_memory(on_use<T> from) { return from; }
  MEMLIFT_INLINE explicit register_for(on_use<T> from) { this->place = from.place; }
  MEMLIFT_INLINE on_use<T> argument() { return {this->place, true, this}; }
};

template <class Loop, class... Cell> MEMLIFT_INLINE void run_on_registers(Loop &loop, Cell &&...cell) {
  loop(cell.argument()...);
  in_turn{(cell.flush(), 0)...};
}

// Moves the places behind the loop, one at a time.
template <int Places> struct loop_to_front {
  template <class Place, class... Rest> static MEMLIFT_INLINE void call(bool apart, Place place, Rest... rest) {
    loop_to_front<Places - 1>::call(apart, rest..., place);
  }
};
template <> struct loop_to_front<0> {
  template <class Loop, class... Place> static MEMLIFT_INLINE void call(bool apart, Loop loop, Place... place) {
    in_turn{(apart &= register_for<Place>::is_plain)...};
    if (apart)
      detail::run_on_registers(loop, register_for<Place>(place)...);
    else
      loop(register_for<Place>::in_memory(place)...);
  }
};
} // namespace detail

// `in_registers(apart, &a, &b, loop)` is `loop(a, b)`. If `apart`, the loop works on copies, which are stored when it
// ends. A place that it may not read is given as `if_used(&a)`.
template <class... Arguments> MEMLIFT_INLINE void in_registers(bool apart, Arguments... arguments) {
  detail::loop_to_front<sizeof...(Arguments) - 1>::call(apart, arguments...);
}
