// The version of CUDA.
// 1201 for CUDA 12.1. Clang gives the version of the toolkit that it uses in another way.
#if defined(__CUDACC_VER_MAJOR__)
#define MEMLIFT_TOOLKIT (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__)
#elif defined(CUDA_VERSION)
#define MEMLIFT_TOOLKIT (CUDA_VERSION / 1000 * 100 + CUDA_VERSION % 1000 / 10)
#else
#define MEMLIFT_TOOLKIT 0
#endif
