// Adjacent copies as one.
// Copies N adjacent elements that make 16 bytes: at once if `wide` says that both sides are aligned, else one by one.
template <int N, class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async_run(bool wide, T &dst, const T &src, hints<Cache, Prefetch> hint = {}) {
  if (MEMLIFT_HAS_CP_ASYNC && wide && N * sizeof(T) == 16) {
    memlift::copy_async(width<N>(), dst, src, hint);
    return;
  }
  for (int i = 0; i < N; ++i)
    memlift::copy_async((&dst)[i], (&src)[i], hint);
}
