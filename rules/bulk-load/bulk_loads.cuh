// Bulk copies with their own mbarrier.
#if defined(__CUDACC__) || defined(__HIP__)
// All threads of the block make it, and all call each wait().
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
#endif
