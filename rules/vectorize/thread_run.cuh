// A thread's run of adjacent elements, loaded or stored as one.
// N elements of memory, for which registers stand in. An address that is not aligned gets one access for each.
template <class T, int N, class Where = detail::run_from<T>> class thread_run {
public:
  MEMLIFT_INLINE thread_run(Where where, bool loads) : where_(where) {
    if (loads && fits()) {
      held_.load_wide(where_.start());
    } else if (loads) {
      MEMLIFT_UNROLL
      for (int k = 0; k < N; ++k)
        held_.at[k] = where_.in_memory()[k];
    }
  }

  template <class Index> MEMLIFT_INLINE T &operator[](Index k) { return held_.at[k]; }

  MEMLIFT_INLINE void write_back() const {
    if (fits())
      return held_.store_wide(where_.start());
    MEMLIFT_UNROLL
    for (int k = 0; k < N; ++k)
      where_.in_memory()[k] = held_.at[k];
  }

private:
  MEMLIFT_INLINE bool fits() const { return held_.fit(where_.start()) && where_.spans(N); }

  Where where_;
  detail::adjacent_elements<typename detail::mutable_value<T>::type, N> held_;
};

// The N elements from `first` on.
template <int N, class T> MEMLIFT_INLINE thread_run<T, N> load_run(T &first) { return {{&first}, true}; }
// The same with no values, for elements that are all assigned before write_back().
template <int N, class T> MEMLIFT_INLINE thread_run<T, N> blank_run(T &first) { return {{&first}, false}; }

// The same from `base[first]` on, for an index that may wrap round.
template <int N, class T, class Index>
MEMLIFT_INLINE thread_run<T, N, detail::run_by_index<T, Index>> load_run(T *base, Index first) {
  return {{base, first}, true};
}
template <int N, class T, class Index>
MEMLIFT_INLINE thread_run<T, N, detail::run_by_index<T, Index>> blank_run(T *base, Index first) {
  return {{base, first}, false};
}
