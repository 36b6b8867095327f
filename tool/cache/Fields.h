// The fields of a plain struct, as the compiler lists them. Nobody describes a stored struct, so none can be out of
// date.
#pragma once

#include <cstddef>
#include <tuple>

namespace memlift::cache {

struct AnyField {
  template <class Field> operator Field() const;
};

template <class Struct, class... Known> constexpr size_t fieldCount() {
  if constexpr (requires { Struct{Known()..., AnyField()}; })
    return fieldCount<Struct, Known..., AnyField>();
  else
    return sizeof...(Known);
}

// A binding compiles only if it names every field, so a wrong count is an error too.
#define MEMLIFT_FIELDS(Count, ...)                                                                                     \
  template <class Struct>                                                                                              \
    requires(fieldCount<std::remove_const_t<Struct>>() == (Count))                                                     \
  auto fieldsOf(Struct &Whole) {                                                                                       \
    auto &[__VA_ARGS__] = Whole;                                                                                       \
    return std::tie(__VA_ARGS__);                                                                                      \
  }
MEMLIFT_FIELDS(1, A)
MEMLIFT_FIELDS(2, A, B)
MEMLIFT_FIELDS(3, A, B, C)
MEMLIFT_FIELDS(4, A, B, C, D)
MEMLIFT_FIELDS(5, A, B, C, D, E)
MEMLIFT_FIELDS(6, A, B, C, D, E, F)
MEMLIFT_FIELDS(7, A, B, C, D, E, F, G)
MEMLIFT_FIELDS(8, A, B, C, D, E, F, G, H)
MEMLIFT_FIELDS(9, A, B, C, D, E, F, G, H, I)
MEMLIFT_FIELDS(10, A, B, C, D, E, F, G, H, I, J)
MEMLIFT_FIELDS(11, A, B, C, D, E, F, G, H, I, J, K)
MEMLIFT_FIELDS(12, A, B, C, D, E, F, G, H, I, J, K, L)
MEMLIFT_FIELDS(13, A, B, C, D, E, F, G, H, I, J, K, L, M)
MEMLIFT_FIELDS(14, A, B, C, D, E, F, G, H, I, J, K, L, M, N)
MEMLIFT_FIELDS(15, A, B, C, D, E, F, G, H, I, J, K, L, M, N, O)
MEMLIFT_FIELDS(16, A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P)
MEMLIFT_FIELDS(17, A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P, Q)
MEMLIFT_FIELDS(18, A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P, Q, R)
MEMLIFT_FIELDS(19, A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P, Q, R, S)
MEMLIFT_FIELDS(20, A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P, Q, R, S, U)
#undef MEMLIFT_FIELDS

} // namespace memlift::cache
