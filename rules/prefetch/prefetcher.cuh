// Asks L2 for a loop's next tile.
// Asks L2 for the lines of Bytes bytes that hold a tile. On the host and under HIP it does nothing.
template <int Bytes> class l2_lines {
public:
  MEMLIFT_INLINE explicit l2_lines(bool wanted) : wanted_(wanted) {}

  // Threads call it for each element that they will load from global memory. A line is asked for only if neither the
  // lane before this one nor this thread's last call had it.
  MEMLIFT_INLINE void prefetch(const volatile void *pointer) {
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
    if (!wanted_)
      return;
    const unsigned long long address = __cvta_generic_to_global(const_cast<const void *>(pointer));
    const unsigned line = static_cast<unsigned>(address) / Bytes, present = __activemask();
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    const bool follows = (present << 1) >> lane & 1;
    const unsigned neighbours = __shfl_sync(present, line, lane - follows);
    if (line != last_ && (!follows || line != neighbours))
      asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
    last_ = line;
#else
    (void)pointer, (void)wanted_, (void)last_;
#endif
  }

private:
  bool wanted_;
  unsigned last_ = ~0u;
};

// Keeps a loader that only prefetches one tile ahead of a loop. It passes over the first tile, which is loaded at once.
template <int Bytes, class Loader, class Result> class l2_prefetcher {
public:
  MEMLIFT_DEVICE explicit l2_prefetcher(Loader loader) : load_(loader) { step(false); }

  MEMLIFT_DEVICE void prefetch_next() { step(true); }

private:
  MEMLIFT_DEVICE void step(bool wanted) { progress_.step(load_, l2_lines<Bytes>(wanted)); }

  Loader load_;
  detail::progress<Result> progress_;
};

// `loader(lines)` hands one tile's addresses to `lines` and steps to the next tile.
template <int Bytes, class Loader> MEMLIFT_DEVICE auto prefetcher(Loader loader) {
  l2_lines<Bytes> lines(false);
  return l2_prefetcher<Bytes, Loader, decltype(loader(lines))>(loader);
}
