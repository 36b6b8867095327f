// The instantiations that the launches in plain.cu name.
#define INSTANTIATE(T)                                                                                                 \
  template __global__ void copy<T>(const T *, T *);                                                                    \
  template __global__ void hintedLoads<T>(const T *, T *);                                                             \
  template __global__ void hintedStores<T>(const T *, T *);                                                            \
  template __global__ void copyOrZero<T>(unsigned, const T *, T *)

INSTANTIATE(short);
INSTANTIATE(float);
INSTANTIATE(double);
INSTANTIATE(float4);
INSTANTIATE(Triple);
INSTANTIATE(Wide);
template __global__ void hintedLoads<char>(const char *, char *);
template __global__ void hintedStores<char>(const char *, char *);

template __global__ void staged<2>(int, const unsigned *, unsigned *);
template __global__ void staged<3>(int, const unsigned *, unsigned *);
template __global__ void staged<4>(int, const unsigned *, unsigned *);
