// Bulk copies of rows from global to shared memory.
#if defined(__CUDACC__) || defined(__HIP__)
namespace detail {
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
  MEMLIFT_DEVICE void copy_async_or(row place, T &dst, const detail::same<T> *src, detail::same<T> otherwise) const {
    if (src)
      copy_async(place, dst, *src);
    else
      dst = otherwise;
  }

  template <class T> MEMLIFT_DEVICE void copy_async_or_zero(row place, T &dst, const detail::same<T> *src) const {
    copy_async_or(place, dst, src, T());
  }

protected:
  mbarrier &barrier_;
  // The block may have read the tile since the last proxy fence, which has to lie between those reads and a bulk copy.
  mutable bool must_fence_ = false;
};
#endif
