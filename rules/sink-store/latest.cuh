// A gather in a loop that keeps elements in registers.
// What `place` holds, where each `home` is an element for which `value` stands.
template <class T> MEMLIFT_INLINE T latest(const T &place) { return place; }
template <class T, class... Rest>
MEMLIFT_INLINE T latest(const T &place, T *home, const T &value, const Rest &...rest) {
  const T other = memlift::latest(place, rest...);
  return &place == home ? value : other;
}
