// What nvcc declares and Clang does not. memlift includes it by force when it parses a file that nvcc builds.
// It is only ever parsed, and nvcc remains the judge of which overloads exist.
#pragma clang system_header

// The type comes from the pointer alone, because nvcc accepts __stcg(float_pointer, 1).
template <class T> struct __memlift_value { typedef T type; };
template <class T> __device__ void __stwb(T *, typename __memlift_value<T>::type);
template <class T> __device__ void __stcg(T *, typename __memlift_value<T>::type);
template <class T> __device__ void __stcs(T *, typename __memlift_value<T>::type);
template <class T> __device__ void __stwt(T *, typename __memlift_value<T>::type);
template <class T> __device__ T __ldca(const T *);
template <class T> __device__ T __ldcg(const T *);
template <class T> __device__ T __ldcs(const T *);
template <class T> __device__ T __ldlu(const T *);
template <class T> __device__ T __ldcv(const T *);
