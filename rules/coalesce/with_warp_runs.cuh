// Statements whose runs of adjacent elements the warp moves, if a test allows that.
namespace detail {
template <class T, int N, class Buffer, bool Loads, bool Stores> struct planned_warp_run {
  MEMLIFT_INLINE explicit planned_warp_run(T &first) : where{&first}, held(first) {}
  MEMLIFT_INLINE bool fits() const { return true; }
  MEMLIFT_INLINE void begin() {
    if (Loads)
      held.read_in();
  }
  MEMLIFT_INLINE T *in_registers() { return &held[0]; }
  MEMLIFT_INLINE void finish() {
    if (Stores)
      held.write_back();
  }

  run_from<T> where;
  warp_run<T, N, Buffer> held;
};
} // namespace detail

// As read_run, written_run, updated_run and with_runs, but each run is a warp_run.
template <int N, class Buffer, class T> MEMLIFT_INLINE auto read_warp_run(T &first) {
  return detail::planned_warp_run<T, N, Buffer, true, false>(first);
}
template <int N, class Buffer, class T> MEMLIFT_INLINE auto written_warp_run(T &first) {
  return detail::planned_warp_run<T, N, Buffer, false, true>(first);
}
template <int N, class Buffer, class T> MEMLIFT_INLINE auto updated_warp_run(T &first) {
  return detail::planned_warp_run<T, N, Buffer, true, true>(first);
}
template <class... Argument> MEMLIFT_INLINE void with_warp_runs(bool allowed, Argument &&...argument) {
  memlift::with_runs(allowed, argument...);
}
