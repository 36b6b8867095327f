// What all parts use.
#define MEMLIFT_HEADER_VERSION 4

#if defined(__CUDACC__) || defined(__HIP__)
#define MEMLIFT_INLINE __host__ __device__ __forceinline__
#define MEMLIFT_DEVICE __device__ __forceinline__
#else
#define MEMLIFT_INLINE inline
#define MEMLIFT_DEVICE inline
#endif

// A host compiler warns of a pragma that it does not know.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define MEMLIFT_UNROLL _Pragma("unroll")
#else
#define MEMLIFT_UNROLL
#endif

namespace detail {
// Whether assigning a T only copies its bytes. The toolkit writes out the assignment of its two pairs by hand.
template <class T> struct is_bytes {
  static constexpr bool value = __is_trivially_copyable(T);
};
template <class T> struct is_bytes<volatile T> {
  static constexpr bool value = false;
};
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
template <> struct is_bytes<__half2> : is_bytes<unsigned> {};
template <> struct is_bytes<__nv_bfloat162> : is_bytes<unsigned> {};
#endif
} // namespace detail
