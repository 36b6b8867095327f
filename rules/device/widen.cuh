// Runs a copy loop 16 bytes at a time.
// Calls `loop(width)` with as many elements of T as make 16 bytes if `wide` holds, and with one if not.
template <class T, class Loop> MEMLIFT_DEVICE void widen(bool wide, Loop loop) {
  if (MEMLIFT_HAS_CP_ASYNC && wide)
    loop(detail::widest<T>());
  else
    loop(width<1>());
}
