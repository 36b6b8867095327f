// Steps a loader from tile to tile.
namespace detail {
// A loader that returns nothing can be called past its last tile. One that returns false is not called again.
template <class Result> struct progress {
  template <class Loader, class... Stage> MEMLIFT_DEVICE void step(Loader &load, Stage... stage) { load(stage...); }
};

template <> struct progress<bool> {
  bool more = true;
  template <class Loader, class... Stage> MEMLIFT_DEVICE void step(Loader &load, Stage... stage) {
    if (more)
      more = load(stage...);
  }
};
} // namespace detail
