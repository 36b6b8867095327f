// Bulk copies of rows from shared to global memory.
inline namespace computes {
// Whether rows of this length, which start a pitch apart, cannot overlap.
MEMLIFT_INLINE bool rows_apart(long long pitch, long long length) { return pitch >= length; }
} // namespace computes

#if defined(__CUDACC__) || defined(__HIP__)
// Copies rows from shared to global memory. All threads fence, pass a block barrier, and call store() for each element.
// They wait before they exit, and wait and pass a barrier before the tile is written or the rows are used.
class bulk_stores {
public:
  // Lets bulk copies read what this thread has put in shared memory, and overwrite its rows that went plainly.
  MEMLIFT_DEVICE void fence() {
    if (stored_plainly_)
      fence_all();
    else
      detail::fence_shared_for_bulk();
  }

  // The same for all its stores to global memory too, which costs much more.
  MEMLIFT_DEVICE void fence_all() {
#if MEMLIFT_HAS_SM_90
    asm volatile("fence.proxy.async;" ::: "memory");
#endif
    stored_plainly_ = false;
  }

  // A block barrier that plain stores do not need.
  MEMLIFT_DEVICE void sync() const {
#if MEMLIFT_HAS_SM_90
    __syncthreads();
#endif
  }

  // A value that is computed has no row to send.
  template <class T> MEMLIFT_DEVICE bool store(row, T &dst, const T &&src) {
    dst = src;
    stored_plainly_ = true;
    return false;
  }

  // `dst = src`. If the row can go in bulk, the thread with its first element sends it all, and the calls return true.
  template <class T> MEMLIFT_DEVICE bool store(row place, T &dst, const T &src) {
    if (place.is_bulk(&dst, &src)) {
      send(place, &dst, &src);
      return true;
    }
    dst = src;
    stored_plainly_ = true;
    return false;
  }

  // `dst = value`, by way of a staging slot if the row can go in bulk. True once the row needs no more calls.
  template <class T> MEMLIFT_DEVICE bool stage(int pass, row place, T &dst, void *slot, detail::same<T> value) {
    T *const staged = static_cast<T *>(slot);
    const bool in_bulk = place.is_bulk(&dst, staged);
    if (pass == 0 && in_bulk)
      *staged = value;
    else if (pass == 0)
      dst = value;
    else if (in_bulk)
      send(place, &dst, staged);
    else
      stored_plainly_ = true;
    return pass != 0;
  }

  // Waits until this thread's copies have read their tile.
  MEMLIFT_DEVICE void wait_read() const {
#if MEMLIFT_HAS_SM_90
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
#endif
  }

  // Waits until they have written their rows too.
  MEMLIFT_DEVICE void wait() const {
#if MEMLIFT_HAS_SM_90
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
#endif
  }

private:
  template <class T> static MEMLIFT_DEVICE void send(row place, T *dst, const T *src) {
#if MEMLIFT_HAS_SM_90
    if (place.index == 0)
      asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(__cvta_generic_to_global(dst)),
                   "r"(detail::shared_address(src)), "r"(static_cast<unsigned>(place.count * sizeof(T)))
                   : "memory");
#endif
  }

  bool stored_plainly_ = false;
};
#endif
