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

// Clusters, mbarriers that count bytes, bulk copies and multimem.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && !defined(__HIP__)
#define MEMLIFT_HAS_SM_90 1
#else
#define MEMLIFT_HAS_SM_90 0
#endif

// The bytes of the widest store that takes a cache hint; 0 where there are no hints.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ < 700 || defined(__HIP__)
#define MEMLIFT_HAS_STORE_HINTS 0
#else
#if __CUDA_ARCH__ >= 1000 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1209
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
#pragma unroll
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

// Whether assigning a T only copies its bytes. The toolkit writes out the assignment of its two pairs by hand.
template <class T> struct is_bytes {
  static constexpr bool value = __is_trivially_copyable(T);
};
#if MEMLIFT_HAS_STORE_HINTS
template <> struct is_bytes<::__half2> : is_bytes<unsigned> {};
template <> struct is_bytes<::__nv_bfloat162> : is_bytes<unsigned> {};
#endif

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
#pragma unroll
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

} // namespace memlift

#endif // MEMLIFT_CUH
