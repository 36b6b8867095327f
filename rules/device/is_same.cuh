// Whether two types are one, but for `const`.
namespace detail {
template <class T, class U> constexpr bool is_same = false;
template <class T> constexpr bool is_same<T, T> = true;
} // namespace detail
template <class T, class U> constexpr bool is_same = detail::is_same<const T, const U>;
