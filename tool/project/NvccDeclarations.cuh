// What nvcc declares and Clang does not. memlift includes it by force when it parses a file that nvcc builds.
// It is only ever parsed, and nvcc remains the judge of which overloads exist.
#pragma clang system_header

// nvcc includes these in every file.
#include <assert.h>
#include <time.h>

#if defined(__CUDACC_VER_MAJOR__) && __has_attribute(__memlift_unconstructed)
#undef __shared__
#define __shared__ __attribute__((shared, __memlift_unconstructed))
#endif

// The type comes from the pointer alone, because nvcc accepts __stcg(float_pointer, 1).
template <class T> struct __memlift_value {
  typedef T type;
};
template <class T> __device__ void __stwb(T *, typename __memlift_value<T>::type);
template <class T> __device__ void __stcg(T *, typename __memlift_value<T>::type);
template <class T> __device__ void __stcs(T *, typename __memlift_value<T>::type);
template <class T> __device__ void __stwt(T *, typename __memlift_value<T>::type);
template <class T> __device__ T __ldca(const T *);
template <class T> __device__ T __ldcg(const T *);
template <class T> __device__ T __ldcs(const T *);
template <class T> __device__ T __ldlu(const T *);
template <class T> __device__ T __ldcv(const T *);

// Clang has these for the device alone.
#define __MEMLIFT_MIN_MAX(Result, Left, Right)                                                                         \
  __host__ Result min(Left, Right);                                                                                    \
  __host__ Result max(Left, Right);
#define __MEMLIFT_MIXED_MIN_MAX(Result, Other)                                                                         \
  __MEMLIFT_MIN_MAX(Result, Result, Result)                                                                            \
  __MEMLIFT_MIN_MAX(Result, Result, Other)                                                                             \
  __MEMLIFT_MIN_MAX(Result, Other, Result)                                                                             \
  __MEMLIFT_MIN_MAX(Other, Other, Other)
__MEMLIFT_MIXED_MIN_MAX(unsigned, int)
__MEMLIFT_MIXED_MIN_MAX(unsigned long, long)
__MEMLIFT_MIXED_MIN_MAX(unsigned long long, long long)
__MEMLIFT_MIXED_MIN_MAX(double, float)

#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
__device__ __attribute__((const)) float __tanhf(float);

enum {
  __NV_ATOMIC_RELAXED,
  __NV_ATOMIC_CONSUME,
  __NV_ATOMIC_ACQUIRE,
  __NV_ATOMIC_RELEASE,
  __NV_ATOMIC_ACQ_REL,
  __NV_ATOMIC_SEQ_CST
};
enum {
  __NV_THREAD_SCOPE_THREAD,
  __NV_THREAD_SCOPE_BLOCK,
  __NV_THREAD_SCOPE_CLUSTER,
  __NV_THREAD_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_SYSTEM
};
#define __MEMLIFT_ATOMIC(Result, Name)                                                                                 \
  template <class T, class... Rest> __device__ Result __nv_atomic_##Name(T *, Rest...);
#define __MEMLIFT_ATOMIC_UPDATE(Name) __MEMLIFT_ATOMIC(T, fetch_##Name) __MEMLIFT_ATOMIC(void, Name)
__MEMLIFT_ATOMIC_UPDATE(add)
__MEMLIFT_ATOMIC_UPDATE(sub)
__MEMLIFT_ATOMIC_UPDATE(and)
__MEMLIFT_ATOMIC_UPDATE(or)
__MEMLIFT_ATOMIC_UPDATE(xor)
__MEMLIFT_ATOMIC_UPDATE(min)
__MEMLIFT_ATOMIC_UPDATE(max)
__MEMLIFT_ATOMIC(void, load)
__MEMLIFT_ATOMIC(T, load_n)
__MEMLIFT_ATOMIC(void, store)
__MEMLIFT_ATOMIC(void, store_n)
__MEMLIFT_ATOMIC(void, exchange)
__MEMLIFT_ATOMIC(T, exchange_n)
__MEMLIFT_ATOMIC(bool, compare_exchange)
__MEMLIFT_ATOMIC(bool, compare_exchange_n)
__device__ void __nv_atomic_thread_fence(int, int = __NV_THREAD_SCOPE_SYSTEM);
#endif

#define __assume(Condition) __builtin_assume(Condition)
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false
