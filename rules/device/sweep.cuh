// The indices and addresses that a thread's loop sweeps, and whether they are disjoint, in a few instructions.
inline namespace computes {
template <class T> struct sweep;
} // namespace computes

namespace detail {
template <bool IsWide> struct sweep_word {
  using type = unsigned;
};
template <> struct sweep_word<true> {
  using type = unsigned long long;
};

// A sweep as whole numbers, if it does not wrap round.
struct sweep_ends {
  long long low, high;
  bool known;
};

// Tests are joined by `&`, which needs no branch. They give ints, as compilers warn of that for bools.
// No sum of a few values that fit can overflow.
template <class T> MEMLIFT_INLINE int sweep_fits(long long low, long long high) {
  constexpr bool is_signed = T(-1) < T(1);
  constexpr long long most = (1LL << (sizeof(T) < 8 ? 8 * sizeof(T) - is_signed : 60)) - 1;
  return (low >= (is_signed ? -most - 1 : 0)) & (high <= most);
}

template <class T> MEMLIFT_INLINE sweep_ends ends_of(sweep<T> all) {
  const long long low = (long long)T(all.first), high = (long long)(0ULL + low + all.extent);
  const bool known = all.known & (low <= high) & detail::sweep_fits<T>(low, high) & ((0ULL + all.extent) >> 61 == 0);
  return {sizeof(T) < 8 || known ? low : 0, sizeof(T) < 8 || known ? high : 0, known};
}

template <class T, class U> MEMLIFT_INLINE int widens_exactly(sweep<U> all) {
  return sizeof(T) <= sizeof(U) || detail::ends_of(all).known;
}
template <class T, class U> MEMLIFT_INLINE int widens_exactly(sweep<U *>) { return true; }

template <class T> struct swept {
  using type = T;
};
template <class T> struct swept<sweep<T>> : swept<T> {};
// The type of a sum or a product, if one of the two is a sweep.
template <class A, class B> struct sweep_result {};
template <class T, class B> struct sweep_result<sweep<T>, B> {
  using type = sweep<decltype(T() + typename swept<B>::type())>;
};
template <class A, class U> struct sweep_result<A, sweep<U>> : sweep_result<sweep<A>, U> {};
template <class T, class U> struct sweep_result<sweep<T>, sweep<U>> : sweep_result<sweep<T>, U> {};
} // namespace detail

inline namespace computes {
// The values from `first` to `first + extent`, which wrap round as a T does. An unknown one is disjoint from nothing.
template <class T> struct sweep {
  using word = typename detail::sweep_word<(sizeof(T) > 4)>::type;

  MEMLIFT_INLINE sweep(word from, word more, bool valid) : first(from), extent(more), known(valid) {}
  template <class U> MEMLIFT_INLINE sweep(U value) : sweep((word)(T)value, 0, true) {}
  template <class U>
  MEMLIFT_INLINE sweep(sweep<U> other)
      : sweep((word)(T)(U)other.first, word(other.extent),
              other.known & (word(other.extent) == other.extent) & detail::widens_exactly<T>(other)) {}

  word first, extent;
  bool known;
};
} // namespace computes

namespace detail {
template <class T> MEMLIFT_INLINE sweep<T> as_sweep(T value) { return value; }
template <class T> MEMLIFT_INLINE sweep<T> as_sweep(sweep<T> all) { return all; }
// What a division or a choice goes into is worked out as a range.
template <template <class> class Range, class T>
MEMLIFT_INLINE auto as_sweep(Range<T *> all) -> decltype((void)all.low, sweep<T *>(0, 0, true)) {
  return {0ULL + all.low, 0ULL + all.high - all.low, all.is_exact()};
}

template <class T> MEMLIFT_INLINE sweep<T> sweep_times(sweep<T> all, typename sweep<T>::word factor) {
  using word = typename sweep<T>::word;
  const bool back = factor >> (8 * sizeof(word) - 1);
  const unsigned long long size = back ? word(0 - factor) : factor, extent = all.extent;
  const bool fits =
      sizeof(word) < 8 ? (extent * size) >> 32 == 0 : ((extent | size) >> 32 == 0) | ((extent >> 44 | size >> 20) == 0);
  return {word((all.first + (back ? all.extent : 0)) * factor), word(extent * size), bool(all.known & fits)};
}

// What adding b does to an integer, or to the address in a pointer.
template <class T, class B> MEMLIFT_INLINE sweep<T> sweep_offset(sweep<T>, B b) { return b; }
template <class T, class B> MEMLIFT_INLINE sweep<long long> sweep_offset(sweep<T *>, B b) {
  return detail::sweep_times(sweep<long long>(b), sizeof(T));
}

// The counter of a loop that goes one Way, for as long as it is Gap or more short of its bound.
template <class T, int Way, int Gap, class B, class S>
MEMLIFT_INLINE sweep<T> counter_sweep(sweep<T> from, sweep<B> to, sweep<S> by) {
  using compared = decltype(T() + B());
  using word = typename sweep<T>::word;
  const sweep_ends start = detail::ends_of(from), bound = detail::ends_of(to), step = detail::ends_of(by);
  const long long first = Way > 0 ? start.low : start.high;
  long long distance = (Way > 0 ? bound.high - first : first - bound.low) - Gap;
  distance = distance < 0 ? 0 : distance;
  if (!from.extent && !by.extent && step.low > 0 && (distance | step.low) >> 32 == 0)
    distance -= unsigned(distance) % unsigned(step.low);
  // A counter that wraps round, in its own type or in the comparison, may go on.
  const long long past = first + Way * (distance + step.high);
  const long long low = Way > 0 ? start.low : past, high = Way > 0 ? past : start.high;
  return {word(Way > 0 ? first : first - distance), word(distance),
          bool(start.known & bound.known & step.known & (step.low > 0) & detail::sweep_fits<T>(low, high) &
               detail::sweep_fits<compared>(low, high) & detail::sweep_fits<compared>(bound.low, bound.high) &
               detail::sweep_fits<compared>(start.low, start.high))};
}

// Addresses wrap round too, so each has to begin behind the other's end.
template <class T, class U> MEMLIFT_INLINE int share_no_byte(sweep<T *> a, sweep<U *> b) {
  return a.known & b.known & ((a.extent | b.extent) >> 62 == 0) & (b.first - a.first >= a.extent + sizeof(T)) &
         (a.first - b.first >= b.extent + sizeof(U));
}

template <class T, class U> MEMLIFT_INLINE int have_one_type(sweep<T *>, sweep<U *>) { return memlift::is_same<T, U>; }

template <class... Pointer> struct swept_bytes {
  template <class T> MEMLIFT_INLINE bool misses(T *) const { return true; }
};
template <class Pointer, class... Rest> struct swept_bytes<Pointer, Rest...> {
  MEMLIFT_INLINE swept_bytes(Pointer pointer, Rest... others) : own(pointer), rest{others...} {}
  template <class T> MEMLIFT_INLINE bool misses(T *place) const {
    return detail::share_no_byte(detail::as_sweep(own), sweep<T *>(place)) & rest.misses(place);
  }
  Pointer own;
  swept_bytes<Rest...> rest;
};
} // namespace detail

inline namespace computes {
template <class A, class B, class R = typename detail::sweep_result<A, B>::type, class = void>
MEMLIFT_INLINE R operator+(A a, B b) {
  const R x = a;
  const auto y = detail::sweep_offset(x, b);
  const typename R::word extent = x.extent + y.extent;
  return {x.first + y.first, extent, bool(x.known & y.known & (extent >= x.extent))};
}
template <class A, class B, class R = typename detail::sweep_result<A, B>::type, class = void>
MEMLIFT_INLINE R operator-(A a, B b) {
  const R x = a;
  const auto y = detail::sweep_offset(x, b);
  const typename R::word extent = x.extent + y.extent;
  return {x.first - y.first - y.extent, extent, bool(x.known & y.known & (extent >= x.extent))};
}
// One of the factors has a single value.
template <class A, class B, class R = typename detail::sweep_result<A, B>::type, class = void>
MEMLIFT_INLINE R operator*(A a, B b) {
  constexpr bool is_left = memlift::is_same<B, typename detail::swept<B>::type>;
  const R many = is_left ? R(a) : R(b), one = is_left ? R(b) : R(a);
  return detail::sweep_times(R(many.first, many.extent, many.known & one.known & !one.extent), one.first);
}

// The counter of `for (T i = start; i < bound; i += step)` in its body. The others are for `<=`, and for `>` and `>=`
// with `i -= step`.
template <class T, class A, class B, class S> MEMLIFT_INLINE sweep<T> sweeps_below(A start, B bound, S step) {
  return detail::counter_sweep<T, 1, 1>(start, detail::as_sweep(bound), detail::as_sweep(step));
}
template <class T, class A, class B, class S> MEMLIFT_INLINE sweep<T> sweeps_up_to(A start, B bound, S step) {
  return detail::counter_sweep<T, 1, 0>(start, detail::as_sweep(bound), detail::as_sweep(step));
}
template <class T, class A, class B, class S> MEMLIFT_INLINE sweep<T> sweeps_above(A start, B bound, S step) {
  return detail::counter_sweep<T, -1, 1>(start, detail::as_sweep(bound), detail::as_sweep(step));
}
template <class T, class A, class B, class S> MEMLIFT_INLINE sweep<T> sweeps_down_to(A start, B bound, S step) {
  return detail::counter_sweep<T, -1, 0>(start, detail::as_sweep(bound), detail::as_sweep(step));
}

// How many trips such a loop may have behind it.
template <class T, class S> MEMLIFT_INLINE sweep<long long> steps_of(sweep<T> counter, S step) {
  const detail::sweep_ends by = detail::ends_of(detail::as_sweep(step));
  const bool known = counter.known & by.known & (by.low > 0) & (((0ULL + counter.extent) | by.low) >> 32 == 0);
  return {0, unsigned(counter.extent) / (by.low > 0 && unsigned(by.low) ? unsigned(by.low) : 1), known};
}

// All from the first pointer through the second.
template <class A, class B> MEMLIFT_INLINE auto span_of(A from, B to) -> decltype(detail::as_sweep(from)) {
  const auto a = detail::as_sweep(from);
  const auto b = detail::as_sweep(to);
  const unsigned long long gap = b.first - a.first;
  return {a.first, gap + b.extent,
          bool(a.known & b.known & ((gap | b.extent) >> 62 == 0) & (gap + b.extent >= a.extent))};
}

// Whether what the first pointer may point to shares no byte with what any other may.
template <class W> MEMLIFT_INLINE bool are_disjoint(W) { return true; }
template <class W, class R, class... Rest> MEMLIFT_INLINE bool are_disjoint(W written, R other, Rest... rest) {
  return detail::share_no_byte(detail::as_sweep(written), detail::as_sweep(other)) &
         memlift::are_disjoint(written, rest...);
}

// The same for pointers that have one offset in each trip, and so may also be the same pointer.
template <class W> MEMLIFT_INLINE bool are_disjoint_or_same(W) { return true; }
template <class W, class R, class... Rest> MEMLIFT_INLINE bool are_disjoint_or_same(W written, R other, Rest... rest) {
  const auto a = detail::as_sweep(written);
  const auto b = detail::as_sweep(other);
  return ((detail::have_one_type(a, b) & a.known & b.known & (a.first == b.first)) | detail::share_no_byte(a, b)) &
         memlift::are_disjoint_or_same(written, rest...);
}

// What these pointers may point to. Its `misses(&place)` says whether the place shares no byte with that.
template <class... P> MEMLIFT_INLINE detail::swept_bytes<P...> bytes_of(P... pointers) { return {pointers...}; }
} // namespace computes
