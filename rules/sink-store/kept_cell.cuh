// A register that stands for an element of global memory while a loop runs.
namespace detail {
// The check knows the load and the store by these names.
template <class T> MEMLIFT_INLINE void load_kept(T &value, const T *place) { value = *place; }
template <class T> MEMLIFT_INLINE void store_kept(T *place, const T &value) { *place = value; }
template <class T> MEMLIFT_INLINE void store_kept(const T *, const T &) {}

template <int Remainder> struct word_to_compare {
  using type = unsigned char;
};
template <> struct word_to_compare<0> {
  using type = unsigned;
};

template <class T> MEMLIFT_INLINE bool differ_in_bits(const T &a, const T &b) {
  using word = typename word_to_compare<sizeof(T) % 4>::type;
  word x[sizeof(T) / sizeof(word)], y[sizeof(T) / sizeof(word)];
  memcpy(x, &a, sizeof(T));
  memcpy(y, &b, sizeof(T));
  bool any = false;
  MEMLIFT_UNROLL
  for (unsigned i = 0; i < sizeof(T) / sizeof(word); ++i)
    any |= x[i] != y[i];
  return any;
}

// It is stored if it was assigned or has changed, and so never where the original only read it.
template <class T> struct kept_cell {
  MEMLIFT_INLINE void fill(T *from) {
    place = from;
    detail::load_kept(first, place);
    value = first;
    filled = true;
  }
  MEMLIFT_INLINE void flush() {
    if (assigned || (filled && detail::differ_in_bits(first, value)))
      detail::store_kept(place, value);
  }

  T *place = nullptr;
  typename mutable_value<T>::type first{}, value{};
  bool filled = false, assigned = false;
};
} // namespace detail
