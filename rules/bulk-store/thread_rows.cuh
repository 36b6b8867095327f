// Bulk copies of rows that each thread fills alone.
#if defined(__CUDACC__) || defined(__HIP__)
// A row of Count elements in shared memory for each of a block's first Threads threads. Unless Exclusive, the kernel
// may use a row's place in global memory before or afterwards, which takes a dearer fence and a longer wait.
template <class T, int Count, int Threads, bool Exclusive = false> struct thread_rows {
  // `loop(first)`, which sets Count elements from there on and reads none. If they are aligned 16-byte pieces, and the
  // thread has a row, they go there and leave in one copy.
  template <class Loop> MEMLIFT_DEVICE void fill_row(T *first, Loop loop) {
    const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    const row whole(0, Count);
    T *const own = reinterpret_cast<T *>(bytes + (MEMLIFT_HAS_SM_90 && thread < Threads ? thread * pitch : 0));
    if (thread >= Threads || alignof(T) > 16 || !whole.is_bulk(first, own)) {
      loop(first);
      return;
    }
    loop(own);
    bulk_stores outgoing;
    Exclusive ? outgoing.fence() : outgoing.fence_all();
    outgoing.store(whole, *first, *own);
    Exclusive ? outgoing.wait_read() : outgoing.wait();
  }

  // An odd number of pieces puts neighbouring threads' wide stores in different banks.
  static constexpr unsigned pitch = (Count * sizeof(T) / 16 | 1) * 16;
  alignas(16) unsigned char bytes[MEMLIFT_HAS_SM_90 ? Threads * pitch : 1];
};
#endif
