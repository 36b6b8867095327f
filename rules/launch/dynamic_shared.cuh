// Tiles that are too large for static shared memory.
#if defined(__CUDACC__) || defined(__HIP__)
// A kernel's last parameter. Launch it as `kernel<<<grid, block, shared_bytes(kernel)>>>(arguments, {})`.
template <class Tiles> struct dynamic_shared {
  static_assert(alignof(Tiles) <= 128, "dynamic shared memory is aligned to 128 bytes");

  MEMLIFT_INLINE dynamic_shared(decltype(nullptr) = nullptr) {}

  // Stops a launch that did not give the bytes.
  MEMLIFT_DEVICE Tiles &get() const {
    extern __shared__ __align__(128) unsigned char memlift_tiles[];
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
    static_assert(sizeof(Tiles) <= detail::most_shared(__CUDA_ARCH__ / 10),
                  "memlift's rewrite rests on this: the stages fit on every GPU that runs this architecture's code");
    if (detail::dynamic_bytes() < sizeof(Tiles))
      __trap();
#endif
    return *reinterpret_cast<Tiles *>(memlift_tiles);
  }

#ifndef __CUDACC_RTC__
  template <class Kernel> static size_t reserve(Kernel kernel, size_t) {
#ifndef __HIP__
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(sizeof(Tiles)));
#endif
    return (void)kernel, sizeof(Tiles);
  }
#endif
};
#else
template <class Tiles> struct dynamic_shared;
#endif
