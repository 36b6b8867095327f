// A pipeline whose loader makes bulk copies.
#if defined(__CUDACC__) || defined(__HIP__)
namespace detail {
template <class Loader, class Result> struct rows_of_stage {
  MEMLIFT_DEVICE void operator()(int stage) {
    ahead.step(load, stage, bulk_rows(barriers[stage]));
    arrive(barriers[stage]);
  }

  mbarrier *barriers;
  Loader load;
  progress<Result> ahead;
};
} // namespace detail

// A tile_pipeline with an mbarrier for each stage.
template <int Stages, class Loader, class Result> class row_pipeline {
  using Rows = detail::rows_of_stage<Loader, Result>;

public:
  MEMLIFT_DEVICE row_pipeline(mbarrier *barriers, Loader loader)
      : barriers_(barriers), stages_(Rows{barriers, loader, {}}) {}

  MEMLIFT_DEVICE int stage() const { return stages_.stage(); }

  MEMLIFT_DEVICE void wait() const {
    stages_.wait();
    detail::fence_shared_for_bulk();
    detail::wait_for_block(barriers_[stage()], lap_);
  }

  MEMLIFT_DEVICE void load_next() {
    lap_ ^= stage() == Stages - 1;
    stages_.load_next();
  }

private:
  mbarrier *barriers_;
  tile_pipeline<Stages, Rows, void> stages_;
  unsigned lap_ = 0;
};

// Starts loading the first tiles with `loader(stage, rows)`. All threads of the block call it, once.
template <int Stages, class Loader>
MEMLIFT_DEVICE auto bulk_pipeline(mbarrier (&barriers)[Stages], Loader loader)
    -> row_pipeline<Stages, Loader, decltype(loader(0, bulk_rows(barriers[0])))> {
  detail::init_for_block<Stages>(barriers);
  return {barriers, loader};
}
#endif
