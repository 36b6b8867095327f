// The ranges of a loop's indices and addresses, and whether they are apart.
inline namespace computes {
template <class T> struct range;
} // namespace computes

namespace detail {
// No known range passes this, so that sums of ranges cannot overflow.
constexpr long long farthest = 1LL << 60;

template <class T> struct values_of {
  static constexpr bool is_signed = T(-1) < T(1);
  static constexpr long long most = (1LL << (sizeof(T) < 8 ? 8 * sizeof(T) - is_signed : 61)) - 1;
  static constexpr long long least = is_signed ? -most - 1 : 0;
};
template <class T> struct values_of<T *> : values_of<unsigned long long> {};

// The types of two operands, if one is a range.
template <class A, class B> struct operands {};
template <class T, class U> struct operands<range<T>, range<U>> {
  using common = range<decltype(T() + U())>;
  using left = range<decltype(+T())>;
};
template <class T, class B> struct operands<range<T>, B> : operands<range<T>, range<B>> {};
template <class A, class U> struct operands<A, range<U>> : operands<range<A>, range<U>> {};

MEMLIFT_INLINE long long lesser(long long a, long long b) { return a < b ? a : b; }
MEMLIFT_INLINE long long greater(long long a, long long b) { return a < b ? b : a; }
} // namespace detail

inline namespace computes {
// All values that an integer or a pointer may have. Each is one of low to high, after wrapping round to a T.
// Whatever cannot be bounded so is unknown, and apart from nothing.
template <class T> struct range {
  MEMLIFT_INLINE range() : low(0), high(0), known(false) {}
  MEMLIFT_INLINE range(long long from, long long to, bool valid) : range() {
    if (valid && from >= -detail::farthest && to <= detail::farthest)
      low = from, high = to, known = true;
  }
  template <class U> MEMLIFT_INLINE range(U value) : range((long long)value, (long long)value, true) {}
  // A wider type tells apart what has wrapped round in the narrower one.
  template <class U>
  MEMLIFT_INLINE range(range<U> other)
      : range(other.low, other.high, sizeof(T) <= sizeof(U) ? other.known : other.is_exact()) {}

  // Whether no value has wrapped round.
  MEMLIFT_INLINE bool is_exact() const {
    return known && low >= detail::values_of<T>::least && high <= detail::values_of<T>::most;
  }
  MEMLIFT_INLINE bool has_bits(int bits) const { return known && low > -(1LL << bits) && high < (1LL << bits); }
  // Whether it can be divided, or divide, in 32 bits.
  MEMLIFT_INLINE bool is_natural(int least = 0) const { return is_exact() && low >= least && has_bits(32); }

  long long low, high;
  bool known;
};

template <class T> MEMLIFT_INLINE range<T> range_of(T value) { return value; }
template <class T> MEMLIFT_INLINE range<T> range_of(range<T> values) { return values; }

// From 0 to end - 1, as threadIdx.x is for blockDim.x.
MEMLIFT_INLINE range<unsigned> range_below(unsigned end) { return {0, end - 1LL, true}; }

template <class A, class B, class R = typename detail::operands<A, B>::common> MEMLIFT_INLINE R operator*(A a, B b) {
  const R x = a, y = b;
  if (!(x.has_bits(31) && y.has_bits(31)) && !(x.has_bits(42) && y.has_bits(20)) && !(x.has_bits(20) && y.has_bits(42)))
    return {};
  const long long p = x.low * y.low, q = x.low * y.high, r = x.high * y.low, s = x.high * y.high;
  return {detail::lesser(detail::lesser(p, q), detail::lesser(r, s)),
          detail::greater(detail::greater(p, q), detail::greater(r, s)), true};
}
} // namespace computes

namespace detail {
// What adding b does to an integer, or to the address in a pointer.
template <class T, class B> MEMLIFT_INLINE range<T> offset_in(range<T>, B b) { return b; }
template <class T, class B> MEMLIFT_INLINE range<long long> offset_in(range<T *>, B b) {
  return range<long long>(b) * (long long)sizeof(T);
}

// The counter of a loop that goes one Way, for as long as it is Gap or more short of its bound.
template <class T, int Way, int Gap, class B, class S>
MEMLIFT_INLINE range<T> counter_range(range<T> start, range<B> bound, range<S> step) {
  using compared = typename operands<range<T>, range<B>>::common;
  const long long first = Way > 0 ? start.low : start.high;
  long long distance = greater((Way > 0 ? bound.high - first : first - bound.low) - Gap, 0);
  if (start.low == start.high && step.low == step.high && step.is_natural(1) && distance < (1LL << 32))
    distance -= unsigned(distance) % unsigned(step.low);
  const long long last = first + Way * distance, past = last + Way * step.high;
  // A counter that wraps round, in its own type or in the comparison, may go on.
  const range<T> tested(lesser(start.low, past), greater(start.high, past), start.known);
  return {lesser(first, last), greater(first, last),
          step.is_exact() && step.low > 0 && tested.is_exact() && compared(tested).is_exact() &&
              compared(bound).is_exact()};
}
} // namespace detail

inline namespace computes {
template <class A, class B, class R = typename detail::operands<A, B>::common> MEMLIFT_INLINE R operator+(A a, B b) {
  const R x = a;
  const auto y = detail::offset_in(x, b);
  return {x.low + y.low, x.high + y.high, x.known && y.known};
}
template <class A, class B, class R = typename detail::operands<A, B>::common> MEMLIFT_INLINE R operator-(A a, B b) {
  const R x = a;
  const auto y = detail::offset_in(x, b);
  return {x.low - y.high, x.high - y.low, x.known && y.known};
}
template <class A, class B, class R = typename detail::operands<A, B>::common> MEMLIFT_INLINE R operator/(A a, B b) {
  const R x = a, y = b;
  if (!x.is_natural() || !y.is_natural(1))
    return {};
  return {unsigned(x.low) / unsigned(y.high), unsigned(x.high) / unsigned(y.low), true};
}
template <class A, class B, class R = typename detail::operands<A, B>::common> MEMLIFT_INLINE R operator%(A a, B b) {
  const R x = a, y = b, quotient = x / y;
  if (quotient.known && quotient.low == quotient.high)
    return x - quotient * y;
  return {0, y.high - 1, quotient.known};
}
template <class A, class B, class R = typename detail::operands<A, B>::common> MEMLIFT_INLINE R operator&(A, B b) {
  const R mask = b;
  return {0, mask.high, mask.is_natural()};
}
template <class A, class B, class R = typename detail::operands<A, B>::left> MEMLIFT_INLINE R operator<<(A a, B b) {
  const range<long long> bits = b;
  return bits.is_natural() && bits.high < 31 ? R(a) * R(1LL << bits.low, 1LL << bits.high, true) : R();
}
template <class A, class B, class R = typename detail::operands<A, B>::left> MEMLIFT_INLINE R operator>>(A a, B b) {
  return R(a) / (R(1) << b);
}

// `c ? a : b`, `min(a, b)` and `max(a, b)`.
template <class A, class B> MEMLIFT_INLINE auto either_of(A a, B b) -> decltype(memlift::range_of(a) + b) {
  const decltype(memlift::range_of(a) + b) x = a, y = b;
  return {detail::lesser(x.low, y.low), detail::greater(x.high, y.high), x.known && y.known};
}
template <class A, class B> MEMLIFT_INLINE auto min_of(A a, B b) -> decltype(memlift::range_of(a) + b) {
  const decltype(memlift::range_of(a) + b) x = a, y = b;
  return {detail::lesser(x.low, y.low), detail::lesser(x.high, y.high), x.is_exact() && y.is_exact()};
}
template <class A, class B> MEMLIFT_INLINE auto max_of(A a, B b) -> decltype(memlift::range_of(a) + b) {
  const decltype(memlift::range_of(a) + b) x = a, y = b;
  return {detail::greater(x.low, y.low), detail::greater(x.high, y.high), x.is_exact() && y.is_exact()};
}

// The counter of `for (T i = start; i < bound; i += step)` in its body. The others are for `<=`, and for `>` and `>=`
// with `i -= step`.
template <class T, class A, class B, class S> MEMLIFT_INLINE range<T> counts_below(A start, B bound, S step) {
  return detail::counter_range<T, 1, 1>(start, memlift::range_of(bound), memlift::range_of(step));
}
template <class T, class A, class B, class S> MEMLIFT_INLINE range<T> counts_up_to(A start, B bound, S step) {
  return detail::counter_range<T, 1, 0>(start, memlift::range_of(bound), memlift::range_of(step));
}
template <class T, class A, class B, class S> MEMLIFT_INLINE range<T> counts_above(A start, B bound, S step) {
  return detail::counter_range<T, -1, 1>(start, memlift::range_of(bound), memlift::range_of(step));
}
template <class T, class A, class B, class S> MEMLIFT_INLINE range<T> counts_down_to(A start, B bound, S step) {
  return detail::counter_range<T, -1, 0>(start, memlift::range_of(bound), memlift::range_of(step));
}

// How many trips such a loop may have behind it.
template <class T, class S> MEMLIFT_INLINE range<long long> trips_of(range<T> counter, S step) {
  return range<long long>(0, counter.high - counter.low, counter.known) / range<long long>(step);
}

// Whether what the first pointer may point to shares no byte with what any other may.
template <class W> MEMLIFT_INLINE bool are_apart(W) { return true; }
template <class W, class R, class... Rest> MEMLIFT_INLINE bool are_apart(W written, R read, Rest... rest) {
  const auto first = memlift::range_of(written), first_end = first + 1;
  const auto second = memlift::range_of(read), second_end = second + 1;
  return first.is_exact() && second.is_exact() && first_end.known && second_end.known &&
         (first_end.high <= second.low || second_end.high <= first.low) && memlift::are_apart(written, rest...);
}
} // namespace computes
