// Shared memory through which the lanes of a warp move each other's data.
// Bytes for each of a block's first Warps warps. The others have none, and their threads move their own data. All of a
// kernel's uses of one such type share the memory.
template <int Warps, int Bytes> struct warp_buffer {
  static_assert(Bytes % 16 == 0, "each warp's part starts on a 16-byte boundary");
  static constexpr int warps = Warps, bytes = Bytes;
};

#if MEMLIFT_HAS_CP_ASYNC
namespace detail {
// The lanes that are at this place together. Others may have returned, or be anywhere else in the kernel, so the warp's
// buffer belongs to the group that has lane 0. That group ends its use with `sync`.
struct lane_group {
  MEMLIFT_DEVICE lane_group()
      : mask(__activemask()), thread((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) {}

  MEMLIFT_DEVICE unsigned lane() const { return thread % 32; }
  MEMLIFT_DEVICE bool is_whole() const { return mask == ~0u; }
  MEMLIFT_DEVICE void sync() const { __syncwarp(mask); }
  MEMLIFT_DEVICE bool agrees_on(unsigned long long value) const {
    int all;
    __match_all_sync(mask, value, &all);
    return all;
  }

  template <class Buffer> MEMLIFT_DEVICE bool owns() const { return (mask & 1) && thread < Buffer::warps * 32; }
  template <class Buffer> MEMLIFT_DEVICE unsigned char *part_of() const {
    __shared__ __align__(16) unsigned char memlift_buffer[Buffer::warps * Buffer::bytes];
    return memlift_buffer + thread / 32 * Buffer::bytes;
  }

  const unsigned mask, thread;
};

// Bytes that one instruction moves.
template <int Bytes> struct alignas(Bytes) machine_word {
  unsigned bits[Bytes / 4];
};
template <> struct machine_word<2> {
  unsigned short bits;
};
template <> struct machine_word<1> {
  unsigned char bits;
};
template <class T> using word_for = machine_word<(alignof(T) < 16 ? alignof(T) : 16)>;

MEMLIFT_DEVICE unsigned long long address_bits(const void *pointer) {
  return reinterpret_cast<unsigned long long>(pointer);
}
} // namespace detail
#endif
