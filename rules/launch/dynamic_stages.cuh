// Stages of a kernel's own dynamic shared memory.
#if defined(__CUDACC__) || defined(__HIP__)
// A kernel's last parameter: the bytes of one stage. Launch it as
// `kernel<<<grid, block, shared_bytes(kernel, bytes)>>>(arguments, bytes)`.
template <int Stages> class dynamic_stages {
public:
  MEMLIFT_INLINE dynamic_stages(size_t bytes) : bytes_(static_cast<unsigned>(bytes)) {}

  MEMLIFT_INLINE unsigned stage_bytes() const { return (bytes_ + 127) / 128 * 128; }

  // Whether the launch gave just what all stages take. Any other launch is taken to have only stage 0.
  MEMLIFT_DEVICE bool have_room() const { return detail::dynamic_bytes() - Stages * stage_bytes() < 128; }

  // `first` is the kernel's extern __shared__ array.
  template <class Array> MEMLIFT_DEVICE Array &of(Array &first, int stage) const {
    return *reinterpret_cast<Array *>(reinterpret_cast<char *>(&first) + stage * stage_bytes());
  }

#ifndef __CUDACC_RTC__
  // Room for all stages where there is cp.async and they fit, and otherwise for one.
  template <class Kernel> static size_t reserve(Kernel kernel, size_t bytes) {
#ifndef __HIP__
    cudaFuncAttributes has;
    if (cudaFuncGetAttributes(&has, kernel) != cudaSuccess || has.ptxVersion < 80)
      return bytes;
    const size_t most = detail::most_shared(80) - has.sharedSizeBytes;
    const size_t all = size_t(Stages) * dynamic_stages(bytes).stage_bytes();
    if (bytes > most || all > most)
      return bytes;
    // The limit only ever rises, and always to the same value, so no other launch loses its room.
    if (all <= size_t(has.maxDynamicSharedSizeBytes) ||
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(most)) == cudaSuccess)
      return all;
#endif
    return (void)kernel, bytes;
  }
#endif

private:
  unsigned bytes_;
};
#else
template <int Stages> class dynamic_stages;
#endif
