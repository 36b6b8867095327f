// Calls a loader that fills stages, or one that fills only registers, which counts as one stage.
namespace detail {
template <int Stages, class Loader> struct tile_loads {
  MEMLIFT_DEVICE void start(int stage) {
    steps.step(loader, stage);
    if (Stages > 1)
      detail::commit_group();
  }

  template <int Pending> MEMLIFT_DEVICE void finish() const {
    if (Stages > 1)
      detail::wait_group<Pending>();
  }

  Loader loader;
  progress<decltype(loader(0))> steps;
};
} // namespace detail
