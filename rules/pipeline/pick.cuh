// Takes what a loader holds for one of the first rounds of a copy loop.
inline namespace computes {
// held[round]. A subscript that is no constant would move the array from registers to local memory.
template <class T, int Rounds, class Round> MEMLIFT_INLINE T pick(const T (&held)[Rounds], Round round) {
  T value = held[0];
  MEMLIFT_UNROLL
  for (int each = 1; each < Rounds; ++each)
    if (static_cast<int>(round) == each)
      value = held[each];
  return value;
}
} // namespace computes
