// A parameter whose type takes no part in deducing T.
namespace detail {
template <class T> struct identity {
  using type = T;
};
template <class T> using same = typename identity<T>::type;
} // namespace detail
