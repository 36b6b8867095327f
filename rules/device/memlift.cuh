// memlift.cuh: what code rewritten by memlift calls. Self-contained, C++14.
// Before sm_80, on the host and under HIP, every function does the plain operation instead.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
#ifndef MEMLIFT_CUH
#define MEMLIFT_CUH

// A later version keeps everything that an earlier one has.
#define MEMLIFT_HEADER_VERSION 2

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && !defined(__HIP__)
#define MEMLIFT_HAS_CP_ASYNC 1
#else
#define MEMLIFT_HAS_CP_ASYNC 0
#endif

#if defined(__CUDACC__) || defined(__HIP__)
#define MEMLIFT_INLINE __host__ __device__ __forceinline__
#define MEMLIFT_DEVICE __device__ __forceinline__
#else
#define MEMLIFT_INLINE inline
#define MEMLIFT_DEVICE inline
#endif

// Marks a static function whose calls may all have become asynchronous copies.
#if defined(__GNUC__)
#define MEMLIFT_MAYBE_UNUSED __attribute__((unused))
#else
#define MEMLIFT_MAYBE_UNUSED
#endif

namespace memlift {

// Where a 16-byte copy is cached: in L2 only, or in L1 too. Narrower copies always go through L1.
enum cache { cg, ca };

// The optional last argument of a copy. Prefetch is 0, or how many bytes round the source L2 should fetch.
template <cache Cache = cg, int Prefetch = 0> struct hints {
  static_assert(Prefetch == 0 || Prefetch == 64 || Prefetch == 128 || Prefetch == 256,
                "L2 prefetches 64, 128 or 256 bytes");
};

namespace detail {

template <class T> struct identity {
  using type = T;
};
// A parameter of this type takes no part in deducing T.
template <class T> using same = typename identity<T>::type;

// cp.async moves 4, 8 or 16 bytes between addresses aligned to that size. 0 selects the plain copy.
template <class T> struct chunk_of {
  static constexpr int value = !MEMLIFT_HAS_CP_ASYNC || alignof(T) < 4 ? 0 : alignof(T) < 16 ? int(alignof(T)) : 16;
};

// An instruction's qualifiers have to be part of its text.
#define MEMLIFT_CP_ASYNC_AT(level, rest, ...)                                                                          \
  if (Prefetch == 0)                                                                                                   \
    asm volatile("cp.async." level ".shared.global [%0], [%1], %2" rest ::__VA_ARGS__ : "memory");                     \
  else                                                                                                                 \
    asm volatile("cp.async." level ".shared.global.L2::%3B [%0], [%1], %2" rest ::__VA_ARGS__ : "memory")
#define MEMLIFT_CP_ASYNC(...)                                                                                          \
  if (Bytes == 16 && Cache == cg) {                                                                                    \
    MEMLIFT_CP_ASYNC_AT("cg", __VA_ARGS__);                                                                            \
  } else {                                                                                                             \
    MEMLIFT_CP_ASYNC_AT("ca", __VA_ARGS__);                                                                            \
  }

template <int Bytes, cache Cache, int Prefetch> struct chunks {
#if MEMLIFT_HAS_CP_ASYNC
  template <class T> static MEMLIFT_DEVICE void copy(T &dst, const T &src) {
    const unsigned to = static_cast<unsigned>(__cvta_generic_to_shared(&dst));
    const auto from = __cvta_generic_to_global(&src);
#pragma unroll
    for (unsigned at = 0; at < sizeof(T); at += Bytes) {
      MEMLIFT_CP_ASYNC(";", "r"(to + at), "l"(from + at), "n"(Bytes), "n"(Prefetch))
    }
  }

  template <class T> static MEMLIFT_DEVICE void copy_or_zero(T &dst, const T *src) {
    const unsigned to = static_cast<unsigned>(__cvta_generic_to_shared(&dst));
    const auto from = __cvta_generic_to_global(src);
    const unsigned live = src ? Bytes : 0;
#pragma unroll
    for (unsigned at = 0; at < sizeof(T); at += Bytes) {
      MEMLIFT_CP_ASYNC(", %4;", "r"(to + at), "l"(from + at), "n"(Bytes), "n"(Prefetch), "r"(live))
    }
  }
#endif
};

#undef MEMLIFT_CP_ASYNC
#undef MEMLIFT_CP_ASYNC_AT

template <cache Cache, int Prefetch> struct chunks<0, Cache, Prefetch> {
  template <class T> static MEMLIFT_INLINE void copy(T &dst, const T &src) { dst = src; }

  template <class T> static MEMLIFT_INLINE void copy_or_zero(T &dst, const T *src) { dst = src ? *src : T(); }
};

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

// Starts `dst = src`, from global to shared memory. Until this thread has waited, nothing may touch dst or write src.
// Other threads see dst after that wait and then a barrier.
template <class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async(T &dst, const T &src, hints<Cache, Prefetch> = {}) {
  detail::chunks<detail::chunk_of<T>::value, Cache, Prefetch>::copy(dst, src);
}
// A temporary is not in global memory.
template <class T, cache Cache = cg, int Prefetch = 0>
void copy_async(T &dst, const T &&src, hints<Cache, Prefetch> = {}) = delete;

// The same, but a null src fills dst with zeros.
template <class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async_or_zero(T &dst, const detail::same<T> *src, hints<Cache, Prefetch> = {}) {
  detail::chunks<detail::chunk_of<T>::value, Cache, Prefetch>::copy_or_zero(dst, src);
}

// The same, but a null src stores `fill`.
template <class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async_or(T &dst, const detail::same<T> *src, detail::same<T> fill,
                                  hints<Cache, Prefetch> hint = {}) {
  if (src)
    memlift::copy_async(dst, *src, hint);
  else
    dst = fill;
}

// How many adjacent elements one copy moves. It converts to that number.
template <int N> struct width {
  MEMLIFT_INLINE constexpr operator int() const { return N; }
};

namespace detail {
template <class T, int N> struct alignas(N > 1 ? 16 : alignof(T)) piece {
  T elements[N];
};
// A type that does not divide 16 bytes stays narrow.
template <class T> using widest = width<16 % sizeof(T) == 0 ? int(16 / sizeof(T)) : 1>;
} // namespace detail

// Whether every pointer is on a 16-byte boundary.
MEMLIFT_INLINE bool is_aligned() { return true; }
template <class T, class... Rest> MEMLIFT_INLINE bool is_aligned(const T *first, Rest... rest) {
  return reinterpret_cast<unsigned long long>(first) % 16 == 0 && memlift::is_aligned(rest...);
}

// Calls `loop(width)` with as many elements of T as make 16 bytes if `wide` holds, and with one if not.
template <class T, class Loop> MEMLIFT_DEVICE void widen(bool wide, Loop loop) {
  if (MEMLIFT_HAS_CP_ASYNC && wide)
    loop(detail::widest<T>());
  else
    loop(width<1>());
}

#if defined(__CUDACC__) || defined(__HIP__)
// Calls `copy(width, index)` for statements in which neighbouring threads copy neighbouring elements of T. If `wide`
// holds, the block's first threads each act for `width` neighbours, the first of which has that index, and the rest
// do nothing; blockDim.x must be a multiple of the width. If not, every thread acts for itself.
// Work only moves between threads that differ in the first Axes of x, y and z.
template <class T, int Axes, class Copy> MEMLIFT_DEVICE void widen_block(bool wide, Copy copy) {
  uint3 index = {threadIdx.x, threadIdx.y, threadIdx.z};
  if (!MEMLIFT_HAS_CP_ASYNC || !wide) {
    copy(width<1>(), index);
    return;
  }
  const unsigned rows = (Axes > 1 ? blockDim.y : 1) * (Axes > 2 ? blockDim.z : 1);
  const unsigned own_row = (Axes > 1 ? index.y : 0) + (Axes > 2 ? index.z * blockDim.y : 0);
  const unsigned first = (own_row * blockDim.x + index.x) * detail::widest<T>();
  const unsigned row = Axes > 1 ? first / blockDim.x : 0;
  index.x = first - row * blockDim.x;
  if (Axes > 1)
    index.y = Axes > 2 ? row % blockDim.y : row;
  if (Axes > 2)
    index.z = row / blockDim.y;
  if (first < rows * blockDim.x)
    copy(detail::widest<T>(), index);
}
#endif

// Stores `value` in N elements from dst on.
template <int N, class T> MEMLIFT_INLINE void fill(width<N>, T &dst, detail::same<T> value) {
  for (int i = 0; i < N; ++i)
    (&dst)[i] = value;
}

// As above, for N elements from dst and src on. More than one must make 16 aligned bytes.
template <int N, class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async(width<N>, T &dst, const T &src, hints<Cache, Prefetch> hint = {}) {
  memlift::copy_async(reinterpret_cast<detail::piece<T, N> &>(dst), reinterpret_cast<const detail::piece<T, N> &>(src),
                      hint);
}
template <int N, class T, cache Cache = cg, int Prefetch = 0>
void copy_async(width<N>, T &dst, const T &&src, hints<Cache, Prefetch> = {}) = delete;

template <int N, class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async_or_zero(width<N>, T &dst, const detail::same<T> *src, hints<Cache, Prefetch> hint = {}) {
  memlift::copy_async_or_zero(reinterpret_cast<detail::piece<T, N> &>(dst),
                              reinterpret_cast<const detail::piece<T, N> *>(src), hint);
}

template <int N, class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async_or(width<N> elements, T &dst, const detail::same<T> *src, detail::same<T> value,
                                  hints<Cache, Prefetch> hint = {}) {
  if (src)
    memlift::copy_async(elements, dst, *src, hint);
  else
    memlift::fill(elements, dst, value);
}

// Copies N adjacent elements that make 16 bytes: at once if `wide` says that both sides are aligned, else one by one.
template <int N, class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async_run(bool wide, T &dst, const T &src, hints<Cache, Prefetch> hint = {}) {
  if (MEMLIFT_HAS_CP_ASYNC && wide && N * sizeof(T) == 16) {
    memlift::copy_async(width<N>(), dst, src, hint);
    return;
  }
  for (int i = 0; i < N; ++i)
    memlift::copy_async((&dst)[i], (&src)[i], hint);
}

// Waits for every copy that this thread has started.
MEMLIFT_INLINE void wait_copies() {
#if MEMLIFT_HAS_CP_ASYNC
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// Keeps a loader Stages - 1 tiles ahead of a loop. Each iteration reads stage(), then calls wait(), a block barrier
// and load_next(), in that order.
template <int Stages, class Loader, class Result> class tile_pipeline {
  static_assert(Stages >= 2, "a pipeline needs at least two stages");

public:
  MEMLIFT_DEVICE explicit tile_pipeline(Loader loader) : load_(loader) {
#pragma unroll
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

namespace detail {
template <int Tiles, class Loader, class Result> struct several_tiles {
  MEMLIFT_DEVICE void operator()(int stage) {
#pragma unroll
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

// The iterations of a copy loop, each of which needs a register.
MEMLIFT_INLINE constexpr int ceil_div(int elements, int step) { return (elements + step - 1) / step; }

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
    static_assert(sizeof(T) <= sizeof(registers), "these loads no longer fit a thread's registers");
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

} // namespace memlift

#endif // MEMLIFT_CUH
