// The whole of multimem.st.
// The qualifiers of multimem.st.
enum class format { b32, u32, s32, f32, f16x2, bf16x2, b64, u64, s64, f64, f16, bf16 };
enum class order { weak, relaxed, release };
enum class scope { none, cta, cluster, gpu, sys };

namespace detail {
template <format Format, int Lanes> struct multimem {
  template <order, scope> static MEMLIFT_INLINE void store(void *, const void *) {}
};

#if MEMLIFT_HAS_SM_90
#define MEMLIFT_MULTIMEM_IF(as, within, text, ...)                                                                     \
  if (Order == order::as && Scope == scope::within)                                                                    \
    asm volatile("multimem.st." text ::"l"(__cvta_generic_to_global(to)), __VA_ARGS__ : "memory");
#define MEMLIFT_MULTIMEM_SCOPES(as, text, ...)                                                                         \
  MEMLIFT_MULTIMEM_IF(as, cta, #as ".cta" text, __VA_ARGS__)                                                           \
  MEMLIFT_MULTIMEM_IF(as, cluster, #as ".cluster" text, __VA_ARGS__)                                                   \
  MEMLIFT_MULTIMEM_IF(as, gpu, #as ".gpu" text, __VA_ARGS__)                                                           \
  MEMLIFT_MULTIMEM_IF(as, sys, #as ".sys" text, __VA_ARGS__)
#define MEMLIFT_MULTIMEM(name, lanes, lane, text, ...)                                                                 \
  template <> struct multimem<format::name, lanes> {                                                                   \
    template <order Order, scope Scope> static MEMLIFT_DEVICE void store(void *to, const void *from) {                 \
      lane v[lanes];                                                                                                   \
      memcpy(v, from, sizeof v);                                                                                       \
      MEMLIFT_MULTIMEM_IF(weak, none, "weak.global" text, __VA_ARGS__)                                                 \
      MEMLIFT_MULTIMEM_SCOPES(relaxed, ".global" text, __VA_ARGS__)                                                    \
      MEMLIFT_MULTIMEM_SCOPES(release, ".global" text, __VA_ARGS__)                                                    \
    }                                                                                                                  \
  };
#define MEMLIFT_MULTIMEM_1(name, lane, r) MEMLIFT_MULTIMEM(name, 1, lane, "." #name " [%0], %1;", r(v[0]))
#define MEMLIFT_MULTIMEM_2_4(name, lane, r)                                                                            \
  MEMLIFT_MULTIMEM(name, 2, lane, ".v2." #name " [%0], {%1, %2};", r(v[0]), r(v[1]))                                   \
  MEMLIFT_MULTIMEM(name, 4, lane, ".v4." #name " [%0], {%1, %2, %3, %4};", r(v[0]), r(v[1]), r(v[2]), r(v[3]))
#define MEMLIFT_MULTIMEM_8(name, lane, r)                                                                              \
  MEMLIFT_MULTIMEM(name, 8, lane, ".v8." #name " [%0], {%1, %2, %3, %4, %5, %6, %7, %8};", r(v[0]), r(v[1]), r(v[2]),  \
                   r(v[3]), r(v[4]), r(v[5]), r(v[6]), r(v[7]))
MEMLIFT_MULTIMEM_1(b32, unsigned, "r")
MEMLIFT_MULTIMEM_1(u32, unsigned, "r")
MEMLIFT_MULTIMEM_1(s32, unsigned, "r")
MEMLIFT_MULTIMEM_1(f32, unsigned, "r")
MEMLIFT_MULTIMEM_1(f16x2, unsigned, "r")
MEMLIFT_MULTIMEM_1(bf16x2, unsigned, "r")
MEMLIFT_MULTIMEM_1(b64, unsigned long long, "l")
MEMLIFT_MULTIMEM_1(u64, unsigned long long, "l")
MEMLIFT_MULTIMEM_1(s64, unsigned long long, "l")
MEMLIFT_MULTIMEM_1(f64, unsigned long long, "l")
MEMLIFT_MULTIMEM_2_4(f32, unsigned, "r")
MEMLIFT_MULTIMEM_2_4(f16x2, unsigned, "r")
MEMLIFT_MULTIMEM_2_4(bf16x2, unsigned, "r")
MEMLIFT_MULTIMEM_2_4(f16, unsigned short, "h")
MEMLIFT_MULTIMEM_2_4(bf16, unsigned short, "h")
MEMLIFT_MULTIMEM_8(f16, unsigned short, "h")
MEMLIFT_MULTIMEM_8(bf16, unsigned short, "h")
#undef MEMLIFT_MULTIMEM_8
#undef MEMLIFT_MULTIMEM_2_4
#undef MEMLIFT_MULTIMEM_1
#undef MEMLIFT_MULTIMEM
#undef MEMLIFT_MULTIMEM_SCOPES
#undef MEMLIFT_MULTIMEM_IF
#endif

// NVRTC has no builtin for this, and a host compiler has no memcpy without a header.
MEMLIFT_INLINE void copy_bytes(void *to, const void *from, decltype(sizeof 0) bytes) {
#if defined(__CUDACC__)
  memcpy(to, from, bytes);
#else
  __builtin_memcpy(to, from, bytes);
#endif
}
} // namespace detail

// One multimem.st of the bytes of `value`, as Lanes elements of Format, to a multicast address that is aligned to
// their size. Where there is no such instruction there is no such address, and this is a plain copy.
template <format Format, int Lanes = 1, order Order = order::weak, scope Scope = scope::none, class T>
MEMLIFT_INLINE void multimem_st(void *address, const T &value) {
  constexpr bool narrow = Format == format::f16 || Format == format::bf16;
  constexpr bool wide = Format >= format::b64 && Format <= format::f64;
  constexpr bool real = narrow || (Format >= format::f32 && Format <= format::bf16x2) || Format == format::f64;
  static_assert(Lanes == 1 || Lanes == 2 || Lanes == 4 || Lanes == 8, "multimem.st has vectors of 2, 4 or 8 only");
  static_assert(!narrow || Lanes > 1, "multimem.st has no lone f16 or bf16: it stores at least 32 bits");
  static_assert(real || Lanes == 1, "multimem.st has no vectors of integers: send their bits as f32");
  static_assert(Format != format::f64 || Lanes == 1, "multimem.st has no vectors of f64: send their bits as f32");
  static_assert(narrow || Lanes != 8,
                "multimem.st has no vectors of 8 but for f16 and bf16: it stores at most 128 bits");
  static_assert(Order != order::weak || Scope == scope::none, "a weak multimem.st has no scope");
  static_assert(Order == order::weak || Scope != scope::none, "a relaxed or release multimem.st needs a scope");
  static_assert(sizeof(T) == Lanes * (narrow ? 2
                                      : wide ? 8
                                             : 4),
                "the value is not the size that this multimem.st stores");
#if MEMLIFT_HAS_SM_90
  detail::multimem<Format, Lanes>::template store<Order, Scope>(address, __builtin_addressof(value));
#else
  detail::copy_bytes(address, __builtin_addressof(value), sizeof(T));
#endif
}
