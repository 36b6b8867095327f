// Statements whose runs of adjacent elements move as one, if a test allows that.
namespace detail {
// The elements of a loop that may leave some out. Their indices may wrap round, so each has its own address.
template <class Address> struct run_by_trip {
  MEMLIFT_INLINE auto start() const { return address_of(0); }
  MEMLIFT_INLINE bool spans(int count) const { return address_of(count - 1) == start() + (count - 1); }
  MEMLIFT_INLINE run_by_trip in_memory() const { return *this; }
  template <class Index> MEMLIFT_INLINE auto &operator[](Index k) const { return *address_of(k); }
  Address address_of;
};

template <class T, int N, bool Loads, bool Stores, class Where> struct planned_run {
  using held_type = typename mutable_value<T>::type;

  MEMLIFT_INLINE explicit planned_run(Where place) : where(place) {}
  MEMLIFT_INLINE bool fits() const { return held.fit(where.start()) && where.spans(N); }
  MEMLIFT_INLINE void begin() {
    if (Loads)
      held.load_wide(where.start());
  }
  MEMLIFT_INLINE T *in_registers() { return held.at; }
  MEMLIFT_INLINE void finish() {
    if (Stores)
      held.store_wide(const_cast<held_type *>(where.start()));
  }

  Where where;
  adjacent_elements<held_type, N> held;
};

template <int N, bool Loads, bool Stores, class T> MEMLIFT_INLINE auto plan_run(T &first) {
  return planned_run<T, N, Loads, Stores, run_from<T>>({&first});
}
template <int N, bool Loads, bool Stores, class T, class Index> MEMLIFT_INLINE auto plan_run(T *base, Index first) {
  return planned_run<T, N, Loads, Stores, run_by_index<T, Index>>({base, first});
}
template <int N, bool Loads, bool Stores, class T, class Address>
MEMLIFT_INLINE auto plan_trips(Address address_of, T *) {
  return planned_run<T, N, Loads, Stores, run_by_trip<Address>>({address_of});
}
template <int N, bool Loads, bool Stores, class Address> MEMLIFT_INLINE auto plan_run(Address &&address_of) {
  return detail::plan_trips<N, Loads, Stores>(address_of, decltype(address_of(0))());
}

// Moves the arguments round until the body, which is the last, comes first.
template <int Turns> struct body_first {
  template <class Run, class... Rest> static MEMLIFT_INLINE void call(bool allowed, Run &run, Rest &...rest) {
    body_first<Turns - 1>::call(allowed, rest..., run);
  }
};
template <> struct body_first<0> {
  template <class Body, class... Run> static MEMLIFT_INLINE void call(bool allowed, Body &body, Run &...run) {
    if (!allowed || !detail::are_all_true(run.fits()...))
      return body(run.where.in_memory()...);
    in_turn{(run.begin(), 0)...};
    body(run.in_registers()...);
    in_turn{(run.finish(), 0)...};
  }
};
} // namespace detail

// N elements, each of which the body reads, assigns, or both. The arguments are as for load_run, or a lambda that gives
// the address of each.
template <int N, class... First> MEMLIFT_INLINE auto read_run(First &&...first) {
  return detail::plan_run<N, true, false>(static_cast<First &&>(first)...);
}
template <int N, class... First> MEMLIFT_INLINE auto written_run(First &&...first) {
  return detail::plan_run<N, false, true>(static_cast<First &&>(first)...);
}
template <int N, class... First> MEMLIFT_INLINE auto updated_run(First &&...first) {
  return detail::plan_run<N, true, true>(static_cast<First &&>(first)...);
}

// Whether `holds(k)` for each k below N.
template <int N, class Test> MEMLIFT_INLINE bool in_all_trips(Test holds) {
  bool all = true;
  MEMLIFT_UNROLL
  for (int k = 0; k < N; ++k)
    all = all && holds(k);
  return all;
}

// `with_runs(allowed, runs..., body)` calls the body with an array for each run. If `allowed`, and all are aligned,
// those are registers. Otherwise they are the memory itself, and the body is the original code.
template <class... Argument> MEMLIFT_INLINE void with_runs(bool allowed, Argument &&...argument) {
  detail::body_first<int(sizeof...(Argument)) - 1>::call(allowed, argument...);
}
