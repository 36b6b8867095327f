// A pipeline for a loop that a vote of the block may end.
// Before the vote, a thread that knows that the loop will go on calls load_early_if(true). Each iteration reads
// stage(), calls load_now() where it used to load, and then wait() and a block barrier. With one stage, the loader
// fills only registers.
template <int Stages, class Loader> class voted_pipeline {
  static_assert(Stages == 1 || Stages == 2, "no thread knows of more than the next tile");

public:
  MEMLIFT_DEVICE explicit voted_pipeline(Loader loader) : loads_{loader, {}} {}

  MEMLIFT_DEVICE int stage() const { return stage_; }

  MEMLIFT_DEVICE void load_early_if(bool goes_on) {
    if (goes_on)
      load_now();
  }

  // Loads this thread's part of the tile, unless it has done that.
  MEMLIFT_DEVICE void load_now() {
    if (!started_)
      loads_.start(stage_);
    started_ = true;
  }

  MEMLIFT_DEVICE void wait() {
    loads_.template finish<0>();
    started_ = false;
    stage_ = Stages - 1 - stage_;
  }

private:
  detail::tile_loads<Stages, Loader> loads_;
  bool started_ = false;
  int stage_ = 0;
};

template <int Stages, class Loader> MEMLIFT_DEVICE voted_pipeline<Stages, Loader> voting_pipeline(Loader loader) {
  return voted_pipeline<Stages, Loader>(loader);
}

// Whether the block has no more than this many threads.
#if defined(__CUDACC__) || defined(__HIP__)
MEMLIFT_DEVICE bool block_is_at_most(long long threads) { return blockDim.x * blockDim.y * blockDim.z <= threads; }
#endif
