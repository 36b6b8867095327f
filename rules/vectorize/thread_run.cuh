// A thread's run of adjacent elements, loaded or stored as one.
// N elements of memory, for which registers stand in. An address that is not aligned gets one access for each.
template <class T, int N> class thread_run {
public:
  MEMLIFT_INLINE thread_run(T &first, bool loads) : first_(&first) {
    if (loads && held_.fit(first_)) {
      held_.load_wide(first_);
    } else if (loads) {
      MEMLIFT_UNROLL
      for (int k = 0; k < N; ++k)
        held_.at[k] = first_[k];
    }
  }

  template <class Index> MEMLIFT_INLINE T &operator[](Index k) { return held_.at[k]; }

  MEMLIFT_INLINE void write_back() const {
    if (held_.fit(first_))
      return held_.store_wide(first_);
    MEMLIFT_UNROLL
    for (int k = 0; k < N; ++k)
      first_[k] = held_.at[k];
  }

private:
  T *first_;
  detail::adjacent_elements<typename detail::mutable_value<T>::type, N> held_;
};

// The N elements from `first` on.
template <int N, class T> MEMLIFT_INLINE thread_run<T, N> load_run(T &first) { return {first, true}; }
// The same with no values, for elements that are all assigned before write_back().
template <int N, class T> MEMLIFT_INLINE thread_run<T, N> blank_run(T &first) { return {first, false}; }
