// Waits for every copy that this thread has started.
MEMLIFT_INLINE void wait_copies() {
#if MEMLIFT_HAS_CP_ASYNC
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}
