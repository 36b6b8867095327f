// A pipeline that runs ahead only if a test allows it.
// Each iteration reads stage(), calls load_now() where it used to load, and then wait(), a block barrier and
// load_next(). With one stage, the loader fills only registers and needs no wait().
template <int Stages, class Loader> class tested_pipeline {
  static constexpr int lead = Stages > 1 ? Stages - 1 : 1;

public:
  MEMLIFT_DEVICE tested_pipeline(bool ahead, Loader loader) : loads_{loader, {}}, ahead_(ahead) {
    MEMLIFT_UNROLL
    for (int stage = 0; stage < lead; ++stage)
      if (ahead_)
        loads_.start(stage);
  }

  MEMLIFT_DEVICE int stage() const { return stage_; }

  // Unless the loader runs ahead, loads this iteration's tile into the first stage, once the block is done with the
  // last.
  MEMLIFT_DEVICE void load_now() {
    if (ahead_)
      return;
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    __syncthreads();
#endif
    loads_.start(0);
    loads_.template finish<0>();
  }

  MEMLIFT_DEVICE void wait() const { loads_.template finish<lead - 1>(); }

  MEMLIFT_DEVICE void load_next() {
    if (!ahead_)
      return;
    loads_.start(stage_ == 0 ? Stages - 1 : stage_ - 1);
    stage_ = stage_ == Stages - 1 ? 0 : stage_ + 1;
  }

private:
  detail::tile_loads<Stages, Loader> loads_;
  bool ahead_;
  int stage_ = 0;
};

// `ahead` has to be the same in all threads of the block.
template <int Stages, class Loader>
MEMLIFT_DEVICE tested_pipeline<Stages, Loader> pipeline_if(bool ahead, Loader loader) {
  return tested_pipeline<Stages, Loader>(ahead, loader);
}
