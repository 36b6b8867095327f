// A barrier in shared memory that counts arrivals and bytes.
struct mbarrier {
  unsigned long long state;
};

#if MEMLIFT_HAS_SM_90
namespace detail {
MEMLIFT_DEVICE bool is_first_thread() { return (threadIdx.x | threadIdx.y | threadIdx.z) == 0; }
MEMLIFT_DEVICE unsigned block_threads() { return blockDim.x * blockDim.y * blockDim.z; }

MEMLIFT_DEVICE void init(mbarrier &barrier, unsigned arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(&barrier)), "r"(arrivals) : "memory");
}
} // namespace detail
#endif
