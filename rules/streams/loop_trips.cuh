// The header of a counted loop, as a value.
namespace detail {
template <bool Long> struct unsigned_index {
  using type = unsigned;
};
template <> struct unsigned_index<true> {
  using type = unsigned long long;
};
} // namespace detail

// `for (Index counter = first; counter < end; counter += step)`, or with `<=`, or downwards with `>` or `>=` and `-=`.
template <class Index, class End, class Step, bool Down, bool Inclusive> struct loop_trips {
  Index counter;
  End end;
  Step step;

  MEMLIFT_INLINE bool more() const { return reaches(counter); }
  MEMLIFT_INLINE void next() { counter = static_cast<Index>(Down ? counter - step : counter + step); }
  // Passes over trips that count() has promised.
  MEMLIFT_INLINE void skip(int trips) {
    const distance moved = static_cast<distance>(step) * static_cast<distance>(trips), from = counter;
    counter = static_cast<Index>(Down ? from - moved : from + moved);
  }
  // So many trips are sure to come. They are all, unless the counter wraps round or there are billions.
  MEMLIFT_INLINE int count() const {
    const Index last = static_cast<Index>(end);
    const distance stride = static_cast<distance>(step), from = counter, to = last;
    if (!counts || !more() || !(step > 0) || static_cast<Step>(stride) != step ||
        static_cast<compared>(last) != static_cast<compared>(end))
      return 0;
    const distance room = (Down ? from - to : to - from) - !Inclusive;
    // A grid often has a thread for each element, and then there is no need to divide.
    const distance later = room < stride ? 0 : room / stride;
    return static_cast<int>((later + 1) & 0x7fffffff);
  }

private:
  using compared = decltype(Index() + End());
  using distance = typename detail::unsigned_index<(sizeof(Index) > sizeof(int))>::type;
  static constexpr bool counts = sizeof(Index) >= sizeof(int) && decltype(compared() + Step())(1) / 2 == 0;

  MEMLIFT_INLINE bool reaches(compared value) const {
    const compared limit = static_cast<compared>(end);
    return Down ? (Inclusive ? value >= limit : value > limit) : (Inclusive ? value <= limit : value < limit);
  }
};

template <class Index, class End, class Step = int>
MEMLIFT_INLINE auto trips_below(detail::same<Index> first, End end, Step step = 1) {
  return loop_trips<Index, decltype(+end), decltype(+step), false, false>{first, end, step};
}
template <class Index, class End, class Step = int>
MEMLIFT_INLINE auto trips_up_to(detail::same<Index> first, End last, Step step = 1) {
  return loop_trips<Index, decltype(+last), decltype(+step), false, true>{first, last, step};
}
template <class Index, class End, class Step = int>
MEMLIFT_INLINE auto trips_above(detail::same<Index> first, End end, Step step = 1) {
  return loop_trips<Index, decltype(+end), decltype(+step), true, false>{first, end, step};
}
template <class Index, class End, class Step = int>
MEMLIFT_INLINE auto trips_down_to(detail::same<Index> first, End last, Step step = 1) {
  return loop_trips<Index, decltype(+last), decltype(+step), true, true>{first, last, step};
}
