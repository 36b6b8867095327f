// Tiles that are too large for static shared memory.
#if defined(__CUDACC__) || defined(__HIP__)
// A kernel's last parameter. Launch it as `kernel<<<grid, block, shared_bytes(kernel)>>>(arguments, {})`.
template <class Tiles> struct dynamic_shared {
private:
  // To declare more alignment than 16 would pad the shared memory of every other kernel in the file.
  static MEMLIFT_INLINE constexpr size_t slack() { return alignof(Tiles) > 16 ? alignof(Tiles) - 16 : 0; }
  static MEMLIFT_INLINE constexpr size_t bytes() { return sizeof(Tiles) + slack(); }

public:
  MEMLIFT_INLINE dynamic_shared(decltype(nullptr) = nullptr) {}

  // Stops a launch that did not give the bytes.
  MEMLIFT_DEVICE Tiles &get() const {
    extern __shared__ __align__(16) unsigned char dynamic_memory[];
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
    static_assert(bytes() <= detail::most_shared(__CUDA_ARCH__ / 10),
                  "memlift's rewrite rests on this: the stages fit on every GPU that runs this architecture's code");
    if (detail::dynamic_bytes() < bytes())
      __trap();
#endif
    return *reinterpret_cast<Tiles *>(dynamic_memory + (slack() & (0 - reinterpret_cast<size_t>(dynamic_memory))));
  }

#ifndef __CUDACC_RTC__
  // With no room beside the kernel's static memory, a launch would fail unseen. One with no bytes stops in `get`.
  // The size is a part of the symbol, which keeps the functions for two structs of one name apart.
  template <class Kernel, size_t Bytes = bytes()> static size_t reserve(Kernel kernel, size_t) {
#ifndef __HIP__
    if (cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(Bytes)) != cudaSuccess)
      return 0;
#endif
    return (void)kernel, Bytes;
  }
#endif
};
#else
template <class Tiles> struct dynamic_shared;
#endif
