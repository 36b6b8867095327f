// memlift.cuh: what code rewritten by memlift calls. Self-contained, C++14.
// Before sm_80, on the host and under HIP, every function does the plain operation instead.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
#ifndef MEMLIFT_CUH
#define MEMLIFT_CUH

// A later version keeps everything that an earlier one has.
#define MEMLIFT_HEADER_VERSION 3

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && !defined(__HIP__)
#define MEMLIFT_HAS_CP_ASYNC 1
#else
#define MEMLIFT_HAS_CP_ASYNC 0
#endif

// 1201 for CUDA 12.1. Clang gives the version of the toolkit that it uses in another way.
#if defined(__CUDACC_VER_MAJOR__)
#define MEMLIFT_TOOLKIT (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__)
#elif defined(CUDA_VERSION)
#define MEMLIFT_TOOLKIT (CUDA_VERSION / 1000 * 100 + CUDA_VERSION % 1000 / 10)
#else
#define MEMLIFT_TOOLKIT 0
#endif

// mbarriers that count bytes, bulk copies, st.async and multimem. The last two came with CUDA 12.1.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && MEMLIFT_TOOLKIT >= 1201 && !defined(__HIP__)
#define MEMLIFT_HAS_SM_90 1
#else
#define MEMLIFT_HAS_SM_90 0
#endif

// The bytes of the widest store that takes a cache hint; 0 where there are no hints.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ < 700 || defined(__HIP__)
#define MEMLIFT_HAS_STORE_HINTS 0
#else
#if __CUDA_ARCH__ >= 1000 && MEMLIFT_TOOLKIT >= 1209
#define MEMLIFT_HAS_STORE_HINTS 32
#else
#define MEMLIFT_HAS_STORE_HINTS 16
#endif
struct __half2;
struct __nv_bfloat162;
#endif

#if defined(__CUDACC__) || defined(__HIP__)
#define MEMLIFT_INLINE __host__ __device__ __forceinline__
#define MEMLIFT_DEVICE __device__ __forceinline__
#else
#define MEMLIFT_INLINE inline
#define MEMLIFT_DEVICE inline
#endif

// A host compiler warns of a pragma that it does not know.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define MEMLIFT_UNROLL _Pragma("unroll")
#else
#define MEMLIFT_UNROLL
#endif

// Marks a static function whose calls may all have become asynchronous copies.
#if defined(__GNUC__)
#define MEMLIFT_MAYBE_UNUSED __attribute__((__unused__))
#else
#define MEMLIFT_MAYBE_UNUSED
#endif

// A macro of yours may have one of this file's names, so all such macros are set aside until its end.
// clang-format off
#define MEMLIFT_NAMES(X) \
  X(Atomic) X(Axes) X(Bytes) X(Cache) X(Columns) X(Copy) X(Count) X(Format) X(Hint) X(Lanes) X(Loader) X(Loop) X(N) \
  X(Order) X(Pending) X(Prefetch) X(Rest) X(Result) X(Rows) X(Scope) X(Senders) X(Several) X(Stage) X(Stages) X(T) X(U) \
  X(Tile) X(Tiles) X(address) X(ahead) X(alias_fence) X(arrivals) X(arrive) X(arrive_and_expect) X(as) X(at) \
  X(atomic) X(b32) X(b64) X(barrier) X(barrier_) X(barriers) X(barriers_) X(before) X(begins_stage) X(below) X(bf16) \
  X(bf16x2) X(block_threads) X(blocks) X(buffer_) X(bulk_loads) X(bulk_pipeline) X(bulk_rows) X(bulk_stores) X(bytes) \
  X(bytes_) X(ca) X(cache) X(ceil_div) X(cg) X(chunk_of) X(chunks) X(cluster) X(commit_group) X(copy) X(copy_async) \
  X(copy_async_or) X(copy_async_or_zero) X(copy_async_run) X(copy_bytes) X(copy_or_zero) X(count) X(covered) X(cs) \
  X(cta) X(detail) X(dst) X(dst_) X(each) X(element) X(element_count) X(elements) X(end) X(ended) X(expected_) X(f16) \
  X(f16x2) X(f32) X(f64) X(fence) X(fence_all) X(fence_shared_for_bulk) X(fill) X(first) X(follows) X(format) X(from) \
  X(gpu) X(grouped_pipeline) X(has_multicast) X(hint) X(hinted) X(hinted_place) X(hints) X(i) X(identity) X(in_bulk) \
  X(in_cluster) X(index) X(init) X(init_for_block) X(is_aligned) X(is_bulk) X(is_bytes) X(is_first_thread) X(is_same) \
  X(l2_lines) X(l2_prefetcher) X(lane) X(lanes) X(lap_) X(last_) X(line) X(lines) X(live) X(load) X(load_) \
  X(load_next) X(loader) X(loop) X(mailbox) X(mapped) X(mbarrier) X(more) X(multicast_store) X(multimem) \
  X(multimem_st) X(must_fence_) X(narrow) X(neighbours) X(no_allocate) X(none) X(one) X(order) X(other) X(own) \
  X(own_row) X(parity) X(parity_) X(pass) X(piece) X(pipeline) X(pitch) X(place) X(plain) X(pointer) X(position) \
  X(prefetch) X(prefetch_next) X(prefetcher) X(present) X(progress) X(progress_) X(rank) X(real) X(receive) \
  X(register_pipeline) X(registers) X(relaxed) X(release) X(replicas) X(rest) X(row) X(row_pipeline) X(rows) \
  X(rows_apart) X(rows_of_stage) X(s32) X(s64) X(same) X(scope) X(send) X(senders) X(several_tiles) X(shared_address) \
  X(sides) X(slot) X(src) X(st_async) X(st_global) X(stage) X(stage_) X(staged) X(stages_) X(staging) \
  X(staging_passes) X(state) X(step) X(store) X(store_pieces) X(store_width) X(stored_plainly_) X(sync) X(sys) \
  X(tile) X(tile_) X(tile_pipeline) X(tile_prefetcher) X(to) X(type) X(u32) X(u64) X(unqualified) X(v) X(value) \
  X(value_in) X(value_type) X(w) X(wait) X(wait_copies) X(wait_for_block) X(wait_for_cluster) X(wait_group) \
  X(wait_read) X(wanted) X(wanted_) X(weak) X(when) X(wide) X(widen) X(widen_block) X(widest) X(width) X(word) \
  X(words) X(wt) X(x) X(y) X(z)
// clang-format on
#define MEMLIFT_PRAGMA(text) _Pragma(#text)
#define MEMLIFT_SET_ASIDE(name) MEMLIFT_PRAGMA(push_macro(#name))
#define MEMLIFT_RESTORE(name) MEMLIFT_PRAGMA(pop_macro(#name))
MEMLIFT_NAMES(MEMLIFT_SET_ASIDE)
#undef Atomic
#undef Axes
#undef Bytes
#undef Cache
#undef Columns
#undef Copy
#undef Count
#undef Format
#undef Hint
#undef Lanes
#undef Loader
#undef Loop
#undef N
#undef Order
#undef Pending
#undef Prefetch
#undef Rest
#undef Result
#undef Rows
#undef Scope
#undef Senders
#undef Several
#undef Stage
#undef Stages
#undef T
#undef U
#undef Tile
#undef Tiles
#undef address
#undef ahead
#undef alias_fence
#undef arrivals
#undef arrive
#undef arrive_and_expect
#undef as
#undef at
#undef atomic
#undef b32
#undef b64
#undef barrier
#undef barrier_
#undef barriers
#undef barriers_
#undef before
#undef begins_stage
#undef below
#undef bf16
#undef bf16x2
#undef block_threads
#undef blocks
#undef buffer_
#undef bulk_loads
#undef bulk_pipeline
#undef bulk_rows
#undef bulk_stores
#undef bytes
#undef bytes_
#undef ca
#undef cache
#undef ceil_div
#undef cg
#undef chunk_of
#undef chunks
#undef cluster
#undef commit_group
#undef copy
#undef copy_async
#undef copy_async_or
#undef copy_async_or_zero
#undef copy_async_run
#undef copy_bytes
#undef copy_or_zero
#undef count
#undef covered
#undef cs
#undef cta
#undef detail
#undef dst
#undef dst_
#undef each
#undef element
#undef element_count
#undef elements
#undef end
#undef ended
#undef expected_
#undef f16
#undef f16x2
#undef f32
#undef f64
#undef fence
#undef fence_all
#undef fence_shared_for_bulk
#undef fill
#undef first
#undef follows
#undef format
#undef from
#undef gpu
#undef grouped_pipeline
#undef has_multicast
#undef hint
#undef hinted
#undef hinted_place
#undef hints
#undef i
#undef identity
#undef in_bulk
#undef in_cluster
#undef index
#undef init
#undef init_for_block
#undef is_aligned
#undef is_bulk
#undef is_bytes
#undef is_first_thread
#undef is_same
#undef l2_lines
#undef l2_prefetcher
#undef lane
#undef lanes
#undef lap_
#undef last_
#undef line
#undef lines
#undef live
#undef load
#undef load_
#undef load_next
#undef loader
#undef loop
#undef mailbox
#undef mapped
#undef mbarrier
#undef more
#undef multicast_store
#undef multimem
#undef multimem_st
#undef must_fence_
#undef narrow
#undef neighbours
#undef no_allocate
#undef none
#undef one
#undef order
#undef other
#undef own
#undef own_row
#undef parity
#undef parity_
#undef pass
#undef piece
#undef pipeline
#undef pitch
#undef place
#undef plain
#undef pointer
#undef position
#undef prefetch
#undef prefetch_next
#undef prefetcher
#undef present
#undef progress
#undef progress_
#undef rank
#undef real
#undef receive
#undef register_pipeline
#undef registers
#undef relaxed
#undef release
#undef replicas
#undef rest
#undef row
#undef row_pipeline
#undef rows
#undef rows_apart
#undef rows_of_stage
#undef s32
#undef s64
#undef same
#undef scope
#undef send
#undef senders
#undef several_tiles
#undef shared_address
#undef sides
#undef slot
#undef src
#undef st_async
#undef st_global
#undef stage
#undef stage_
#undef staged
#undef stages_
#undef staging
#undef staging_passes
#undef state
#undef step
#undef store
#undef store_pieces
#undef store_width
#undef stored_plainly_
#undef sync
#undef sys
#undef tile
#undef tile_
#undef tile_pipeline
#undef tile_prefetcher
#undef to
#undef type
#undef u32
#undef u64
#undef unqualified
#undef v
#undef value
#undef value_in
#undef value_type
#undef w
#undef wait
#undef wait_copies
#undef wait_for_block
#undef wait_for_cluster
#undef wait_group
#undef wait_read
#undef wanted
#undef wanted_
#undef weak
#undef when
#undef wide
#undef widen
#undef widen_block
#undef widest
#undef width
#undef word
#undef words
#undef wt
#undef x
#undef y
#undef z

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

// Whether assigning a T only copies its bytes. The toolkit writes out the assignment of its two pairs by hand.
template <class T> struct is_bytes {
  static constexpr bool value = __is_trivially_copyable(T);
};
template <class T> struct is_bytes<volatile T> {
  static constexpr bool value = false;
};
#if MEMLIFT_HAS_STORE_HINTS
template <> struct is_bytes<__half2> : is_bytes<unsigned> {};
template <> struct is_bytes<__nv_bfloat162> : is_bytes<unsigned> {};
#endif

// cp.async moves 4, 8 or 16 bytes between addresses aligned to that size. 0 selects the plain copy.
template <class T> struct chunk_of {
  static constexpr bool plain = !MEMLIFT_HAS_CP_ASYNC || !is_bytes<T>::value || alignof(T) < 4;
  static constexpr int value = plain ? 0 : alignof(T) < 16 ? int(alignof(T)) : 16;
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
    MEMLIFT_UNROLL
    for (unsigned at = 0; at < sizeof(T); at += Bytes) {
      MEMLIFT_CP_ASYNC(";", "r"(to + at), "l"(from + at), "n"(Bytes), "n"(Prefetch))
    }
  }

  template <class T> static MEMLIFT_DEVICE void copy_or_zero(T &dst, const T *src) {
    const unsigned to = static_cast<unsigned>(__cvta_generic_to_shared(&dst));
    const auto from = __cvta_generic_to_global(src);
    const unsigned live = src ? Bytes : 0;
    MEMLIFT_UNROLL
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
  static_assert(N == 1 || N * sizeof(T) % 16 == 0, "give memlift::widen the type of the elements that are copied");
  T elements[N];
};
template <class T, int N> struct is_bytes<piece<T, N>> : is_bytes<T> {};
// A type that does not divide 16 bytes stays narrow.
template <class T> using widest = width<16 % sizeof(T) == 0 ? int(16 / sizeof(T)) : 1>;
template <class T, class U> constexpr bool is_same = false;
template <class T> constexpr bool is_same<T, T> = true;
} // namespace detail

// Whether two types are one, but for `const`.
template <class T, class U> constexpr bool is_same = detail::is_same<const T, const U>;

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

// A barrier in shared memory that counts arrivals and bytes.
struct mbarrier {
  unsigned long long state;
};

#if defined(__CUDACC__) || defined(__HIP__)
namespace detail {

MEMLIFT_DEVICE bool is_first_thread() { return (threadIdx.x | threadIdx.y | threadIdx.z) == 0; }
MEMLIFT_DEVICE unsigned block_threads() { return blockDim.x * blockDim.y * blockDim.z; }

template <class T> struct element {
  using type = T;
};
template <class T, int N> struct element<T[N]> : element<T> {};

#if MEMLIFT_HAS_SM_90
MEMLIFT_DEVICE unsigned shared_address(const void *pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

MEMLIFT_DEVICE void init(mbarrier &barrier, unsigned arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(&barrier)), "r"(arrivals) : "memory");
}

// The phase cannot end until this many more bytes have landed.
MEMLIFT_DEVICE void arrive_and_expect(mbarrier &barrier, unsigned bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(&barrier)), "r"(bytes)
               : "memory");
}

// The instruction may give up before the phase has ended.
MEMLIFT_DEVICE void wait_for_cluster(mbarrier &barrier, unsigned parity) {
  for (unsigned ended = 0; !ended;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], %2;"
                 " selp.u32 %0, 1, 0, p; }"
                 : "=r"(ended)
                 : "r"(shared_address(&barrier)), "r"(parity)
                 : "memory");
}

template <int Bytes> MEMLIFT_DEVICE void st_async(unsigned to, const unsigned *words, unsigned barrier) {
#define MEMLIFT_ST_ASYNC "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes"
  if (Bytes == 16)
    asm volatile(MEMLIFT_ST_ASYNC ".v4.b32 [%0], {%2, %3, %4, %5}, [%1];" ::"r"(to), "r"(barrier), "r"(words[0]),
                 "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
  else if (Bytes == 8)
    asm volatile(MEMLIFT_ST_ASYNC ".v2.b32 [%0], {%2, %3}, [%1];" ::"r"(to), "r"(barrier), "r"(words[0]), "r"(words[1])
                 : "memory");
  else
    asm volatile(MEMLIFT_ST_ASYNC ".b32 [%0], %2, [%1];" ::"r"(to), "r"(barrier), "r"(words[0]) : "memory");
#undef MEMLIFT_ST_ASYNC
}
#endif

} // namespace detail

// Stores into other blocks of the cluster, for which each block waits by itself. All threads make one before the
// cluster barrier that starts the first round, and a cluster barrier comes between one round and the next.
class mailbox {
public:
  MEMLIFT_DEVICE explicit mailbox(mbarrier &barrier) : barrier_(barrier) {
#if MEMLIFT_HAS_SM_90
    if (detail::is_first_thread()) {
      detail::init(barrier, detail::block_threads());
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
#endif
  }

  // Starts `dst = value`, where dst was reached through map_shared_rank.
  template <class T> MEMLIFT_DEVICE void send(T &dst, detail::same<T> value) {
    static_assert(alignof(T) >= 4, "st.async moves aligned pieces of 4, 8 or 16 bytes");
#if MEMLIFT_HAS_SM_90
    // st.async is undefined in a cluster of one block.
    if (__clusterSizeInBlocks() > 1) {
      constexpr int bytes = detail::chunk_of<T>::value;
      const unsigned barrier = in_cluster(__cluster_map_shared_rank(&barrier_, __cluster_query_shared_rank(&dst)));
      unsigned words[sizeof(T) / 4];
      memcpy(words, &value, sizeof(T));
      MEMLIFT_UNROLL
      for (unsigned at = 0; at < sizeof(T); at += bytes)
        detail::st_async<bytes>(in_cluster(&dst) + at, words + at / 4, barrier);
      return;
    }
#endif
    dst = value;
  }

  // Within receive(): the sender stores one element, or this many bytes, through the pointer.
  template <class T> MEMLIFT_DEVICE void count(const T *mapped) {
    count(mapped, sizeof(typename detail::element<T>::type));
  }
  MEMLIFT_DEVICE void count(const void *mapped, unsigned bytes) {
#if MEMLIFT_HAS_SM_90
    expected_ += __cluster_query_shared_rank(mapped) == __clusterRelativeBlockRank() ? bytes : 0;
#endif
  }

  // A block barrier that also waits for all that was sent to this block. `senders(rank, blockIdx)` has to call count()
  // for each send() that the thread with this one's index makes in that block.
  template <class Senders> MEMLIFT_DEVICE void receive(Senders senders) {
#if MEMLIFT_HAS_SM_90
    const dim3 sides = __clusterDim(), own = __clusterRelativeBlockIdx();
    const unsigned blocks = __clusterSizeInBlocks();
    expected_ = 0;
    for (unsigned rank = 0; rank < blocks && blocks > 1; ++rank)
      senders(rank, uint3{blockIdx.x - own.x + rank % sides.x, blockIdx.y - own.y + rank / sides.x % sides.y,
                          blockIdx.z - own.z + rank / (sides.x * sides.y)});
    detail::arrive_and_expect(barrier_, expected_);
    detail::wait_for_cluster(barrier_, parity_);
    parity_ ^= 1;
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && !defined(__HIP__)
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
#else
    __syncthreads();
#endif
  }

private:
#if MEMLIFT_HAS_SM_90
  static MEMLIFT_DEVICE unsigned in_cluster(const void *pointer) {
    unsigned long long address;
    asm("cvta.to.shared::cluster.u64 %0, %1;" : "=l"(address) : "l"(pointer));
    return static_cast<unsigned>(address);
  }
#endif

  mbarrier &barrier_;
  unsigned expected_ = 0, parity_ = 0;
};
#endif

// How a store to global memory is cached: in L2 only, as the first to be evicted, written through L2, or with no line
// in L1. None changes a value or adds an order.
enum class store { cg, cs, wt, no_allocate };

namespace detail {

// The widest store that T's alignment allows, which is what the compiler would use. 0 selects the plain store.
template <class T> struct store_width {
  static constexpr int widest = MEMLIFT_HAS_STORE_HINTS;
  static constexpr int value = !is_bytes<T>::value ? 0 : int(alignof(T)) < widest ? int(alignof(T)) : widest;
};

#if MEMLIFT_HAS_STORE_HINTS
// The clobber keeps the store in order with plain accesses that may be to the same bytes.
#define MEMLIFT_ST_GLOBAL(bytes, word, rest, ...)                                                                      \
  template <store Hint> MEMLIFT_DEVICE void st_global(width<bytes>, unsigned long long to, const void *from) {         \
    word w[(bytes + sizeof(word) - 1) / sizeof(word)] = {};                                                            \
    memcpy(w, from, bytes);                                                                                            \
    if (Hint == store::cg)                                                                                             \
      asm volatile("st.global.cg" rest ::"l"(to), __VA_ARGS__ : "memory");                                             \
    else if (Hint == store::cs)                                                                                        \
      asm volatile("st.global.cs" rest ::"l"(to), __VA_ARGS__ : "memory");                                             \
    else if (Hint == store::wt)                                                                                        \
      asm volatile("st.global.wt" rest ::"l"(to), __VA_ARGS__ : "memory");                                             \
    else                                                                                                               \
      asm volatile("st.global.L1::no_allocate" rest ::"l"(to), __VA_ARGS__ : "memory");                                \
  }
MEMLIFT_ST_GLOBAL(1, unsigned char, ".b8 [%0], %1;", "r"(unsigned(w[0])))
MEMLIFT_ST_GLOBAL(2, unsigned short, ".b16 [%0], %1;", "h"(w[0]))
MEMLIFT_ST_GLOBAL(4, unsigned, ".b32 [%0], %1;", "r"(w[0]))
MEMLIFT_ST_GLOBAL(8, unsigned, ".v2.b32 [%0], {%1, %2};", "r"(w[0]), "r"(w[1]))
MEMLIFT_ST_GLOBAL(16, unsigned, ".v4.b32 [%0], {%1, %2, %3, %4};", "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]))
MEMLIFT_ST_GLOBAL(32, unsigned long long, ".v4.b64 [%0], {%1, %2, %3, %4};", "l"(w[0]), "l"(w[1]), "l"(w[2]), "l"(w[3]))
#undef MEMLIFT_ST_GLOBAL

template <store Hint, int Bytes, class T> MEMLIFT_DEVICE void store_pieces(width<Bytes> piece, T *dst, const T &value) {
  unsigned char bytes[sizeof(T)];
  memcpy(bytes, __builtin_addressof(value), sizeof(T));
  MEMLIFT_UNROLL
  for (unsigned at = 0; at < sizeof(T); at += Bytes)
    detail::st_global<Hint>(piece, __cvta_generic_to_global(dst) + at, bytes + at);
}
#endif

template <store Hint, class T> MEMLIFT_INLINE void store_pieces(width<0>, T *dst, const T &value) { *dst = value; }

template <store Hint, class T> class hinted_place {
public:
  MEMLIFT_INLINE hinted_place(width<0>, T *dst) : dst_(dst) {}

  // The result is the value, since reading it back from memory would be a real load.
  MEMLIFT_INLINE T operator=(T value) const {
    detail::store_pieces<Hint>(width<store_width<T>::value>(), dst_, value);
    return value;
  }

private:
  T *const dst_;
};

} // namespace detail

// `hinted(dst) = value` is `dst = value` with a cache hint; dst must be in global memory. It is still an assignment, so
// the value is converted, and the two sides are evaluated, as in the plain one.
template <store Hint = store::cg, class T> MEMLIFT_INLINE detail::hinted_place<Hint, T> hinted(T &dst) {
  return {width<0>(), __builtin_addressof(dst)};
}
// A volatile store takes no hint.
template <store Hint = store::cg, class T> MEMLIFT_INLINE volatile T &hinted(volatile T &dst) { return dst; }

// An element's place in a row of contiguous elements, which the block moves as a whole.
struct row {
  MEMLIFT_INLINE explicit row(long long index, long long count = 1LL << 40) : index(index), count(count) {}

  // The row ends where `position`, which grows with the index, reaches `end`. If it starts below zero, an
  // unsigned comparison may have skipped its first element.
  MEMLIFT_INLINE row below(long long position, long long end) const {
    return row(index, index + end - position < count ? index + end - position : count).when(position >= index);
  }
  // Unless the condition holds, the block may not cover the row, which then goes element by element.
  MEMLIFT_INLINE row when(bool covered) const { return row(index, covered ? count : 0); }

  // Whether the row is made of aligned 16-byte pieces, given the addresses of this element on both sides.
  template <class T> MEMLIFT_INLINE bool is_bulk(const T *one, const T *other) const {
    const unsigned long long before = index * sizeof(T);
    return MEMLIFT_HAS_SM_90 && detail::is_bytes<T>::value && count > 0 &&
           ((reinterpret_cast<unsigned long long>(one) - before) |
            (reinterpret_cast<unsigned long long>(other) - before) | count * sizeof(T)) %
                   16 ==
               0;
  }

  long long index, count;
};

#if defined(__CUDACC__) || defined(__HIP__)
namespace detail {

// Lets bulk copies see what this thread has stored in shared memory, and overwrite what it has stored or read.
MEMLIFT_DEVICE void fence_shared_for_bulk() {
#if MEMLIFT_HAS_SM_90
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

// All threads of the block call it.
template <int N> MEMLIFT_DEVICE void init_for_block(mbarrier *barriers) {
#if MEMLIFT_HAS_SM_90
  if (is_first_thread()) {
    for (int each = 0; each < N; ++each)
      init(barriers[each], block_threads());
    fence_shared_for_bulk();
  }
  __syncthreads();
#endif
}

MEMLIFT_DEVICE void arrive(mbarrier &barrier) {
#if MEMLIFT_HAS_SM_90
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(&barrier)) : "memory");
#endif
}

MEMLIFT_DEVICE void wait_for_block(mbarrier &barrier, unsigned parity) {
#if MEMLIFT_HAS_SM_90
  for (unsigned ended = 0; !ended;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(ended)
                 : "r"(shared_address(&barrier)), "r"(parity)
                 : "memory");
#endif
}

} // namespace detail

// Copies rows from global to shared memory. The threads call it for each element, as they would copy_async. If the row
// can go in bulk, the thread with its first element asks for all of it, and the calls return true.
class bulk_rows {
public:
  MEMLIFT_DEVICE explicit bulk_rows(mbarrier &barrier) : barrier_(barrier) {}

  template <class T> bool copy_async(row place, T &dst, const T &&src) const = delete;
  template <class T> MEMLIFT_DEVICE bool copy_async(row place, T &dst, const T &src) const {
    if (!place.is_bulk(&dst, &src)) {
      memlift::copy_async(dst, src);
      return false;
    }
#if MEMLIFT_HAS_SM_90
    if (place.index == 0) {
      if (must_fence_)
        detail::fence_shared_for_bulk();
      must_fence_ = false;
      const unsigned bytes = static_cast<unsigned>(place.count * sizeof(T)),
                     barrier = detail::shared_address(&barrier_);
      asm volatile("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
      // On sm_120 a copy to the cluster's memory is a call into the driver. Only CUDA 12.8 can name the block's.
#if MEMLIFT_TOOLKIT >= 1208
#define MEMLIFT_BULK_LOAD "cp.async.bulk.shared::cta"
#else
#define MEMLIFT_BULK_LOAD "cp.async.bulk.shared::cluster"
#endif
      asm volatile(MEMLIFT_BULK_LOAD
                   ".global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(detail::shared_address(&dst)),
                   "l"(__cvta_generic_to_global(&src)), "r"(bytes), "r"(barrier)
                   : "memory");
#undef MEMLIFT_BULK_LOAD
    }
#endif
    return true;
  }

  template <class T>
  MEMLIFT_DEVICE void copy_async_or(row place, T &dst, const detail::same<T> *src, detail::same<T> fill) const {
    if (src)
      copy_async(place, dst, *src);
    else
      dst = fill;
  }

  template <class T> MEMLIFT_DEVICE void copy_async_or_zero(row place, T &dst, const detail::same<T> *src) const {
    copy_async_or(place, dst, src, T());
  }

protected:
  mbarrier &barrier_;
  // The block may have read the tile since the last proxy fence, which has to lie between those reads and a bulk copy.
  mutable bool must_fence_ = false;
};

// Bulk copies with their own mbarrier. All threads of the block make it, and all call each wait().
class bulk_loads : public bulk_rows {
public:
  MEMLIFT_DEVICE explicit bulk_loads(mbarrier &barrier) : bulk_rows(barrier) {
    detail::init_for_block<1>(&barrier);
    must_fence_ = true;
  }

  // Waits for the block's rows and this thread's elements. A block barrier has to follow.
  MEMLIFT_DEVICE void wait() {
    detail::arrive(barrier_);
    wait_copies();
    detail::fence_shared_for_bulk();
    detail::wait_for_block(barrier_, parity_);
    parity_ ^= 1;
    must_fence_ = true;
  }

private:
  unsigned parity_ = 0;
};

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

// A tile_pipeline whose loader makes bulk copies, with an mbarrier for each stage.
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

// Whether rows of this width, which start a pitch apart, cannot overlap.
MEMLIFT_INLINE bool rows_apart(long long pitch, long long width) { return pitch >= width; }

#if defined(__CUDACC__) || defined(__HIP__)
// A staged store runs its loops once to convert, and once more to send the rows.
constexpr int staging_passes = MEMLIFT_HAS_SM_90 ? 2 : 1;

namespace detail {
template <class T> struct element_count {
  static constexpr unsigned value = 1;
};
template <class T, decltype(sizeof 0) N> struct element_count<T[N]> {
  static constexpr unsigned value = N * element_count<T>::value;
};
} // namespace detail

// A slot of Bytes for each element of a tile. Every run of Columns slots starts at a multiple of 16 bytes.
template <class Tile, unsigned Bytes, unsigned Columns = detail::element_count<Tile>::value> struct staging {
  template <class T> MEMLIFT_DEVICE void *slot(const Tile &tile, const T &element) {
    const unsigned at = static_cast<unsigned>(&element - reinterpret_cast<const T *>(&tile));
    return bytes + (rows == 1 ? at * Bytes : at / Columns * pitch + at % Columns * Bytes);
  }

  static constexpr unsigned rows = detail::element_count<Tile>::value / Columns;
  static constexpr unsigned pitch = (Columns * Bytes + 15) / 16 * 16;
  alignas(16) unsigned char bytes[MEMLIFT_HAS_SM_90 ? rows * pitch : 1];
};

// Copies rows from shared to global memory. All threads fence, pass a block barrier, and call store() for each element.
// They wait before they exit, and wait and pass a barrier before the tile is written or the rows are used.
class bulk_stores {
public:
  // Lets bulk copies read what this thread has put in shared memory, and overwrite its rows that went plainly.
  MEMLIFT_DEVICE void fence() {
    if (stored_plainly_)
      fence_all();
    else
      detail::fence_shared_for_bulk();
  }

  // The same for all its stores to global memory too, which costs much more.
  MEMLIFT_DEVICE void fence_all() {
#if MEMLIFT_HAS_SM_90
    asm volatile("fence.proxy.async;" ::: "memory");
#endif
    stored_plainly_ = false;
  }

  // A block barrier that plain stores do not need.
  MEMLIFT_DEVICE void sync() const {
#if MEMLIFT_HAS_SM_90
    __syncthreads();
#endif
  }

  // A value that is computed has no row to send.
  template <class T> MEMLIFT_DEVICE bool store(row, T &dst, const T &&src) {
    dst = src;
    stored_plainly_ = true;
    return false;
  }

  // `dst = src`. If the row can go in bulk, the thread with its first element sends it all, and the calls return true.
  template <class T> MEMLIFT_DEVICE bool store(row place, T &dst, const T &src) {
    if (place.is_bulk(&dst, &src)) {
      send(place, &dst, &src);
      return true;
    }
    dst = src;
    stored_plainly_ = true;
    return false;
  }

  // `dst = value`, by way of a staging slot if the row can go in bulk. True once the row needs no more calls.
  template <class T> MEMLIFT_DEVICE bool stage(int pass, row place, T &dst, void *slot, detail::same<T> value) {
    T *const staged = static_cast<T *>(slot);
    const bool in_bulk = place.is_bulk(&dst, staged);
    if (pass == 0 && in_bulk)
      *staged = value;
    else if (pass == 0)
      dst = value;
    else if (in_bulk)
      send(place, &dst, staged);
    else
      stored_plainly_ = true;
    return pass != 0;
  }

  // Waits until this thread's copies have read their tile.
  MEMLIFT_DEVICE void wait_read() const {
#if MEMLIFT_HAS_SM_90
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
#endif
  }

  // Waits until they have written their rows too.
  MEMLIFT_DEVICE void wait() const {
#if MEMLIFT_HAS_SM_90
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
#endif
  }

private:
  template <class T> static MEMLIFT_DEVICE void send(row place, T *dst, const T *src) {
#if MEMLIFT_HAS_SM_90
    if (place.index == 0)
      asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(__cvta_generic_to_global(dst)),
                   "r"(detail::shared_address(src)), "r"(static_cast<unsigned>(place.count * sizeof(T)))
                   : "memory");
#endif
  }

  bool stored_plainly_ = false;
};
#endif

// The qualifiers of multimem.st.
enum class format { b32, u32, s32, f32, f16x2, bf16x2, b64, u64, s64, f64, f16, bf16 };
enum class order { weak, relaxed, release };
enum class scope { none, cta, cluster, gpu, sys };

namespace detail {

template <format Format, int Lanes> struct multimem {
  template <order, scope> static MEMLIFT_INLINE void store(void *, const void *) {}
};

#if MEMLIFT_HAS_SM_90
#define MEMLIFT_MULTIMEM_IF(as, within, text, ...)                                                                     \
  if (Order == order::as && Scope == scope::within)                                                                    \
    asm volatile("multimem.st." text ::"l"(__cvta_generic_to_global(to)), __VA_ARGS__ : "memory");
#define MEMLIFT_MULTIMEM_SCOPES(as, text, ...)                                                                         \
  MEMLIFT_MULTIMEM_IF(as, cta, #as ".cta" text, __VA_ARGS__)                                                           \
  MEMLIFT_MULTIMEM_IF(as, cluster, #as ".cluster" text, __VA_ARGS__)                                                   \
  MEMLIFT_MULTIMEM_IF(as, gpu, #as ".gpu" text, __VA_ARGS__)                                                           \
  MEMLIFT_MULTIMEM_IF(as, sys, #as ".sys" text, __VA_ARGS__)
#define MEMLIFT_MULTIMEM(name, lanes, lane, text, ...)                                                                 \
  template <> struct multimem<format::name, lanes> {                                                                   \
    template <order Order, scope Scope> static MEMLIFT_DEVICE void store(void *to, const void *from) {                 \
      lane v[lanes];                                                                                                   \
      memcpy(v, from, sizeof v);                                                                                       \
      MEMLIFT_MULTIMEM_IF(weak, none, "weak.global" text, __VA_ARGS__)                                                 \
      MEMLIFT_MULTIMEM_SCOPES(relaxed, ".global" text, __VA_ARGS__)                                                    \
      MEMLIFT_MULTIMEM_SCOPES(release, ".global" text, __VA_ARGS__)                                                    \
    }                                                                                                                  \
  };
#define MEMLIFT_MULTIMEM_1(name, lane, r) MEMLIFT_MULTIMEM(name, 1, lane, "." #name " [%0], %1;", r(v[0]))
#define MEMLIFT_MULTIMEM_2_4(name, lane, r)                                                                            \
  MEMLIFT_MULTIMEM(name, 2, lane, ".v2." #name " [%0], {%1, %2};", r(v[0]), r(v[1]))                                   \
  MEMLIFT_MULTIMEM(name, 4, lane, ".v4." #name " [%0], {%1, %2, %3, %4};", r(v[0]), r(v[1]), r(v[2]), r(v[3]))
#define MEMLIFT_MULTIMEM_8(name, lane, r)                                                                              \
  MEMLIFT_MULTIMEM(name, 8, lane, ".v8." #name " [%0], {%1, %2, %3, %4, %5, %6, %7, %8};", r(v[0]), r(v[1]), r(v[2]),  \
                   r(v[3]), r(v[4]), r(v[5]), r(v[6]), r(v[7]))
MEMLIFT_MULTIMEM_1(b32, unsigned, "r")
MEMLIFT_MULTIMEM_1(u32, unsigned, "r")
MEMLIFT_MULTIMEM_1(s32, unsigned, "r")
MEMLIFT_MULTIMEM_1(f32, unsigned, "r")
MEMLIFT_MULTIMEM_1(f16x2, unsigned, "r")
MEMLIFT_MULTIMEM_1(bf16x2, unsigned, "r")
MEMLIFT_MULTIMEM_1(b64, unsigned long long, "l")
MEMLIFT_MULTIMEM_1(u64, unsigned long long, "l")
MEMLIFT_MULTIMEM_1(s64, unsigned long long, "l")
MEMLIFT_MULTIMEM_1(f64, unsigned long long, "l")
MEMLIFT_MULTIMEM_2_4(f32, unsigned, "r")
MEMLIFT_MULTIMEM_2_4(f16x2, unsigned, "r")
MEMLIFT_MULTIMEM_2_4(bf16x2, unsigned, "r")
MEMLIFT_MULTIMEM_2_4(f16, unsigned short, "h")
MEMLIFT_MULTIMEM_2_4(bf16, unsigned short, "h")
MEMLIFT_MULTIMEM_8(f16, unsigned short, "h")
MEMLIFT_MULTIMEM_8(bf16, unsigned short, "h")
#undef MEMLIFT_MULTIMEM_8
#undef MEMLIFT_MULTIMEM_2_4
#undef MEMLIFT_MULTIMEM_1
#undef MEMLIFT_MULTIMEM
#undef MEMLIFT_MULTIMEM_SCOPES
#undef MEMLIFT_MULTIMEM_IF
#endif

// NVRTC has no builtin for this, and a host compiler has no memcpy without a header.
MEMLIFT_INLINE void copy_bytes(void *to, const void *from, decltype(sizeof 0) bytes) {
#if defined(__CUDACC__)
  memcpy(to, from, bytes);
#else
  __builtin_memcpy(to, from, bytes);
#endif
}

template <class T> struct unqualified : identity<T> {};
template <class T> struct unqualified<volatile T> : identity<T> {};

} // namespace detail

// Whether stores through this multicast address, which maps so many replicas, can stand for stores to each of them.
template <class Count = int> MEMLIFT_INLINE bool has_multicast(const volatile void *address, Count replicas = 1) {
  return MEMLIFT_HAS_SM_90 && address && replicas > 0;
}

// One multimem.st of the bytes of `value`, as Lanes elements of Format, to a multicast address that is aligned to
// their size. Where there is no such instruction there is no such address, and this is a plain copy.
template <format Format, int Lanes = 1, order Order = order::weak, scope Scope = scope::none, class T>
MEMLIFT_INLINE void multimem_st(void *address, const T &value) {
  constexpr bool narrow = Format == format::f16 || Format == format::bf16;
  constexpr bool wide = Format >= format::b64 && Format <= format::f64;
  constexpr bool real = narrow || (Format >= format::f32 && Format <= format::bf16x2) || Format == format::f64;
  static_assert(Lanes == 1 || Lanes == 2 || Lanes == 4 || Lanes == 8, "multimem.st has vectors of 2, 4 or 8 only");
  static_assert(!narrow || Lanes > 1, "multimem.st has no lone f16 or bf16: it stores at least 32 bits");
  static_assert(real || Lanes == 1, "multimem.st has no vectors of integers: send their bits as f32");
  static_assert(Format != format::f64 || Lanes == 1, "multimem.st has no vectors of f64: send their bits as f32");
  static_assert(narrow || Lanes != 8,
                "multimem.st has no vectors of 8 but for f16 and bf16: it stores at most 128 bits");
  static_assert(Order != order::weak || Scope == scope::none, "a weak multimem.st has no scope");
  static_assert(Order == order::weak || Scope != scope::none, "a relaxed or release multimem.st needs a scope");
  static_assert(sizeof(T) == Lanes * (narrow ? 2
                                      : wide ? 8
                                             : 4),
                "the value is not the size that this multimem.st stores");
#if MEMLIFT_HAS_SM_90
  detail::multimem<Format, Lanes>::template store<Order, Scope>(address, __builtin_addressof(value));
#else
  detail::copy_bytes(address, __builtin_addressof(value), sizeof(T));
#endif
}

// `dst = value` in every replica, where dst was reached through a multicast address. It moves the value's bits in
// pieces of 4, 8 or 16 bytes, as T is aligned.
template <order Order = order::weak, scope Scope = scope::none, class T>
MEMLIFT_INLINE void multicast_store(T &dst, typename detail::unqualified<T>::type value) {
  static_assert(alignof(T) >= 4, "multimem.st stores aligned pieces of 4, 8 or 16 bytes");
  constexpr unsigned bytes = alignof(T) >= 16 ? 16 : alignof(T) >= 8 ? 8 : 4;
  static_assert(Order == order::weak || sizeof(T) == bytes, "a relaxed or release multimem.st is one piece");
  char *const to = reinterpret_cast<char *>(const_cast<decltype(value) *>(__builtin_addressof(dst)));
  for (unsigned at = 0; at < sizeof(T); at += bytes) {
    unsigned piece[bytes / 4];
    detail::copy_bytes(piece, reinterpret_cast<const char *>(__builtin_addressof(value)) + at, bytes);
    memlift::multimem_st<bytes == 16  ? format::f32
                         : bytes == 8 ? format::b64
                                      : format::b32,
                         bytes == 16 ? 4 : 1, Order, Scope>(to + at, piece);
  }
}

// The value that a cuda::atomic holds.
template <class Atomic> MEMLIFT_INLINE auto &value_in(Atomic &atomic) {
  using plain = typename detail::unqualified<Atomic>::type;
  return reinterpret_cast<typename plain::value_type &>(const_cast<plain &>(atomic));
}

// Orders accesses through a multicast address with those through a replica's own address.
MEMLIFT_INLINE void alias_fence() {
#if MEMLIFT_HAS_SM_90
  asm volatile("fence.proxy.alias;" ::: "memory");
#endif
}

// Asks L2 for the lines of Bytes bytes that hold a tile. On the host and under HIP it does nothing.
template <int Bytes> class l2_lines {
public:
  MEMLIFT_INLINE explicit l2_lines(bool wanted) : wanted_(wanted) {}

  // Threads call it for each element that they will load from global memory. A line is asked for only if neither the
  // lane before this one nor this thread's last call had it.
  MEMLIFT_INLINE void prefetch(const volatile void *element) {
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
    if (!wanted_)
      return;
    const unsigned long long address = __cvta_generic_to_global(const_cast<const void *>(element));
    const unsigned line = static_cast<unsigned>(address) / Bytes, present = __activemask();
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    const bool follows = (present << 1) >> lane & 1;
    const unsigned neighbours = __shfl_sync(present, line, lane - follows);
    if (line != last_ && (!follows || line != neighbours))
      asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
    last_ = line;
#else
    (void)element, (void)wanted_, (void)last_;
#endif
  }

private:
  bool wanted_;
  unsigned last_ = ~0u;
};

// Keeps a loader that only prefetches one tile ahead of a loop. It passes over the first tile, which is loaded at once.
template <int Bytes, class Loader, class Result> class l2_prefetcher {
public:
  MEMLIFT_DEVICE explicit l2_prefetcher(Loader loader) : load_(loader) { step(false); }

  MEMLIFT_DEVICE void prefetch_next() { step(true); }

private:
  MEMLIFT_DEVICE void step(bool wanted) { progress_.step(load_, l2_lines<Bytes>(wanted)); }

  Loader load_;
  detail::progress<Result> progress_;
};

// `loader(lines)` hands one tile's addresses to `lines` and steps to the next tile.
template <int Bytes, class Loader> MEMLIFT_DEVICE auto prefetcher(Loader loader) {
  l2_lines<Bytes> lines(false);
  return l2_prefetcher<Bytes, Loader, decltype(loader(lines))>(loader);
}

} // namespace memlift

MEMLIFT_NAMES(MEMLIFT_RESTORE)

#endif // MEMLIFT_CUH
