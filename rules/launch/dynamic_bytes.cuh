// What a launch and a kernel know of dynamic shared memory.
#if defined(__CUDACC__) || defined(__HIP__)
// Two sources may each have a static kernel of one name, whose structs differ. The linker must not take one for both.
#define MEMLIFT_HOST static inline

namespace detail {
// The most that a block may ask for on every GPU that runs code for this architecture.
MEMLIFT_INLINE constexpr unsigned most_shared(int arch) { return (arch >= 80 ? 99 : arch >= 70 ? 64 : 48) * 1024; }

MEMLIFT_DEVICE unsigned dynamic_bytes() {
  unsigned bytes = 0;
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
#endif
  return bytes;
}

template <class First, class... Rest> struct last_of : last_of<Rest...> {};
template <class Last> struct last_of<Last> {
  using type = Last;
};
} // namespace detail

#ifndef __CUDACC_RTC__
// The third value of a launch, for a kernel whose last parameter is memlift's. It also lets the kernel pass the default
// limit of 48 KB, on the current device. `bytes` are those that the launch had before.
template <class... Parameters> MEMLIFT_HOST size_t shared_bytes(void (*kernel)(Parameters...), size_t bytes = 0) {
  return detail::last_of<Parameters...>::type::reserve(kernel, bytes);
}
#endif
#endif
