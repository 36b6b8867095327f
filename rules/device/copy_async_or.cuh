// A copy_async for which a null source gives a value of yours.
template <class T, cache Cache = cg, int Prefetch = 0>
MEMLIFT_INLINE void copy_async_or(T &dst, const detail::same<T> *src, detail::same<T> otherwise,
                                  hints<Cache, Prefetch> hint = {}) {
  if (src)
    memlift::copy_async(dst, *src, hint);
  else
    dst = otherwise;
}
