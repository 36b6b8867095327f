// One store for every peer GPU.
namespace detail {
template <class T> struct unqualified : identity<T> {};
template <class T> struct unqualified<volatile T> : identity<T> {};
} // namespace detail

inline namespace computes {
// Whether stores through this multicast address, which maps so many replicas, can stand for stores to each of them.
template <class Count = int> MEMLIFT_INLINE bool has_multicast(const volatile void *address, Count replicas = 1) {
  return MEMLIFT_HAS_SM_90 && address && replicas > 0;
}
} // namespace computes

// `dst = value` in every replica, where dst was reached through a multicast address. It moves the value's bits in
// pieces of 4, 8 or 16 bytes, as T is aligned.
template <order Order = order::weak, scope Scope = scope::none, class T>
MEMLIFT_INLINE void multicast_store(T &dst, typename detail::unqualified<T>::type value) {
  static_assert(alignof(T) >= 4, "multimem.st stores aligned pieces of 4, 8 or 16 bytes");
  constexpr unsigned bytes = alignof(T) >= 16 ? 16 : alignof(T) >= 8 ? 8 : 4;
  static_assert(Order == order::weak || sizeof(T) == bytes, "a relaxed or release multimem.st is one piece");
  char *const to = reinterpret_cast<char *>(const_cast<decltype(value) *>(__builtin_addressof(dst)));
  for (unsigned at = 0; at < sizeof(T); at += bytes) {
    unsigned words[bytes / 4];
    detail::copy_bytes(words, reinterpret_cast<const char *>(__builtin_addressof(value)) + at, bytes);
    memlift::multimem_st<bytes == 16  ? format::f32
                         : bytes == 8 ? format::b64
                                      : format::b32,
                         bytes == 16 ? 4 : 1, Order, Scope>(to + at, words);
  }
}

// The value that a cuda::atomic holds.
template <class Atomic> MEMLIFT_INLINE auto &value_in(Atomic &atomic) {
  using plain = typename detail::unqualified<Atomic>::type;
  return reinterpret_cast<typename plain::value_type &>(const_cast<plain &>(atomic));
}

// Orders accesses through a multicast address with those through a replica's own address.
MEMLIFT_INLINE void alias_fence() {
#if MEMLIFT_HAS_SM_90
  asm volatile("fence.proxy.alias;" ::: "memory");
#endif
}
