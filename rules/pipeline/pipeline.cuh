// Loads tiles into shared memory ahead of a loop.
namespace detail {
MEMLIFT_INLINE void commit_group() {
#if MEMLIFT_HAS_CP_ASYNC
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int Pending> MEMLIFT_INLINE void wait_group() {
#if MEMLIFT_HAS_CP_ASYNC
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}
} // namespace detail

// Keeps a loader Stages - 1 tiles ahead of a loop. Each iteration reads stage(), then calls wait(), a block barrier
// and load_next(), in that order.
template <int Stages, class Loader, class Result> class tile_pipeline {
  static_assert(Stages >= 2, "a pipeline needs at least two stages");

public:
  MEMLIFT_DEVICE explicit tile_pipeline(Loader loader) : load_(loader) {
    MEMLIFT_UNROLL
    for (int stage = 0; stage < Stages - 1; ++stage)
      load(stage);
  }

  // The stage that the next wait() completes.
  MEMLIFT_DEVICE int stage() const { return stage_; }

  MEMLIFT_DEVICE void wait() const { detail::wait_group<Stages - 2>(); }

  // Refills the stage that the previous iteration read, which the barrier has just freed.
  MEMLIFT_DEVICE void load_next() {
    load(stage_ == 0 ? Stages - 1 : stage_ - 1);
    stage_ = stage_ == Stages - 1 ? 0 : stage_ + 1;
  }

private:
  // Every step commits a group, an empty one too, so that wait() can count groups.
  MEMLIFT_DEVICE void load(int stage) {
    progress_.step(load_, stage);
    detail::commit_group();
  }

  Loader load_;
  detail::progress<Result> progress_;
  int stage_ = 0;
};

// Starts loading the first tiles. `loader(stage)` loads one tile into that stage and steps to the next tile.
template <int Stages, class Loader>
MEMLIFT_DEVICE auto pipeline(Loader loader) -> tile_pipeline<Stages, Loader, decltype(loader(0))> {
  return tile_pipeline<Stages, Loader, decltype(loader(0))>(loader);
}
