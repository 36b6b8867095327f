// A pipeline with several tiles in each stage.
namespace detail {
template <int Tiles, class Loader, class Result> struct several_tiles {
  MEMLIFT_DEVICE void operator()(int stage) {
    MEMLIFT_UNROLL
    for (int tile = 0; tile < Tiles; ++tile)
      ahead.step(load, stage * Tiles + tile);
  }

  Loader load;
  progress<Result> ahead;
};
} // namespace detail

// A pipeline whose stages hold Tiles tiles each, so that this many iterations share a barrier. Each iteration reads
// stage(), calls wait() and a block barrier if begins_stage(), and then calls load_next().
template <int Stages, int Tiles, class Loader, class Result> class grouped_pipeline {
  using Several = detail::several_tiles<Tiles, Loader, Result>;

public:
  MEMLIFT_DEVICE explicit grouped_pipeline(Loader loader) : stages_(Several{loader, {}}) {}

  // Which of the Stages * Tiles buffers this iteration reads.
  MEMLIFT_DEVICE int stage() const { return buffer_; }

  MEMLIFT_DEVICE bool begins_stage() const { return tile_ == 0; }

  MEMLIFT_DEVICE void wait() const { stages_.wait(); }

  MEMLIFT_DEVICE void load_next() {
    if (begins_stage())
      stages_.load_next();
    tile_ = tile_ == Tiles - 1 ? 0 : tile_ + 1;
    buffer_ = buffer_ == Stages * Tiles - 1 ? 0 : buffer_ + 1;
  }

private:
  tile_pipeline<Stages, Several, void> stages_;
  int buffer_ = 0, tile_ = 0;
};

template <int Stages, int Tiles, class Loader>
MEMLIFT_DEVICE auto pipeline(Loader loader) -> grouped_pipeline<Stages, Tiles, Loader, decltype(loader(0))> {
  return grouped_pipeline<Stages, Tiles, Loader, decltype(loader(0))>(loader);
}
