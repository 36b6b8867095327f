#ifdef __CUDA_ARCH__
#define LIBRARY_ARCH 800
#else
#define LIBRARY_ARCH 0
#endif
