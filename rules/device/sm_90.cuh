// Whether there are mbarriers that count bytes, bulk copies, st.async and multimem.
// st.async and multimem came with CUDA 12.1.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && MEMLIFT_TOOLKIT >= 1201 && !defined(__HIP__)
#define MEMLIFT_HAS_SM_90 1
#else
#define MEMLIFT_HAS_SM_90 0
#endif

#if MEMLIFT_HAS_SM_90
namespace detail {
MEMLIFT_DEVICE unsigned shared_address(const void *pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}
} // namespace detail
#endif
