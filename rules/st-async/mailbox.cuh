// Stores into the other blocks of a cluster, by st.async.
#if defined(__CUDACC__) || defined(__HIP__)
namespace detail {
template <class T> struct element {
  using type = T;
};
template <class T, int N> struct element<T[N]> : element<T> {};

#if MEMLIFT_HAS_SM_90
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
      static_assert(detail::is_bytes<T>::value, "st.async only moves bytes");
      constexpr int bytes = alignof(T) < 16 ? int(alignof(T)) : 16;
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
