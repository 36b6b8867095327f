// nvcc finds some dependent templates without the keyword. They are read as it reads them, and the text stays as it is.
// RUN: rm -rf %t && mkdir %t && cp %s %t/keyword.cu
// RUN: memlift fix --eager --simplest --require-same --rules=async-copy %t/keyword.cu
// RUN: grep -v '^ *//' %t/keyword.cu | FileCheck %s
// RUN: not memlift lint --rules=async-copy %s -- -DNO_TEMPLATE 2>&1 | FileCheck %s --check-prefix=BROKEN
// BROKEN: error: kernel 'shifted' is left alone

template <class T> struct Shift {
  static constexpr int most = 2;
  template <int N> static __device__ int by(int i) { return i + N; }
  template <int N> __device__ int times(int i) const { return i * N; }
  template <class U> struct Pair {
    using Second = U;
  };
};

// Its error shows only once the kernel's has been made up for.
template <class T> struct Outer {
  template <int N> static __device__ int place(int i) { return 1 + (&shift())->times<N>(i); }
  static __device__ const Shift<T> &shift();
};
template <class T> __device__ const Shift<T> &Outer<T>::shift() {
  static const Shift<T> one{};
  return one;
}

#define NEXT(i) Shift<T>::by<1>(i)

// CHECK: memlift::copy_async(s[t], in[Shift<T>::by<2>(t)]);
// CHECK: out[t] = s[NEXT(t) % 32] + Outer<T>::place<3>(t) + (Shift<T>::most < t);
// memlift-launch: shifted<float><<<1, 32>>>(data(34), zeros(32))
template <class T> __global__ void shifted(const T *in, T *out) {
  __shared__ T s[32];
  const typename Shift<T>::Pair<int>::Second t = threadIdx.x;
  s[t] = in[Shift<T>::by<2>(t)];
  __syncthreads();
  out[t] = s[NEXT(t) % 32] + Outer<T>::place<3>(t) + (Shift<T>::most < t);
#ifdef NO_TEMPLATE
  out[t] = Shift<T>::missing<1>(t);
#endif
}
template __global__ void shifted(const float *, float *);
