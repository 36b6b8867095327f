// Loads a tile into registers ahead of a loop.
inline namespace computes {
// The iterations of a copy loop, each of which needs a register.
MEMLIFT_INLINE constexpr int ceil_div(int elements, int step) { return (elements + step - 1) / step; }
} // namespace computes

// Keeps a loader that fills registers one tile ahead of a loop.
template <class Loader, class Result> class tile_prefetcher {
public:
  MEMLIFT_DEVICE explicit tile_prefetcher(Loader loader) : load_(loader) { load_next(); }

  MEMLIFT_DEVICE void load_next() { progress_.step(load_); }

private:
  Loader load_;
  detail::progress<Result> progress_;
};

// Carries a load from one half of a split function to the other. Only what as<T>() covers takes registers.
class registers {
public:
  template <class T> MEMLIFT_INLINE T &as() {
    static_assert(sizeof(T) <= sizeof(registers), "the loads have to fit a thread's registers. memlift's rewrite rests "
                                                  "on this: undo it, make your change, and run memlift fix again");
    return *reinterpret_cast<T *>(bytes_);
  }

private:
  alignas(32) unsigned char bytes_[256];
};

// Loads the first tile. `loader()` loads one tile into registers and steps to the next tile.
template <class Loader>
MEMLIFT_DEVICE auto register_pipeline(Loader loader) -> tile_prefetcher<Loader, decltype(loader())> {
  return tile_prefetcher<Loader, decltype(loader())>(loader);
}
