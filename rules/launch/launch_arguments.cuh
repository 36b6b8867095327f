// The arguments of cudaLaunchKernel, with memlift's own after them.
#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
template <class... Parameters> class argument_array {
  using Last = typename detail::last_of<Parameters...>::type;
  static constexpr int count = sizeof...(Parameters);

public:
  argument_array(void **others, Last last) : last_(last) {
    for (int index = 0; index < count - 1; ++index)
      all_[index] = others[index];
  }

  operator void **() {
    all_[count - 1] = &last_;
    return all_;
  }

private:
  void *all_[count];
  Last last_;
};

template <class... Parameters, class... Bytes>
MEMLIFT_HOST argument_array<Parameters...> launch_arguments(void (*)(Parameters...), void **others, Bytes... bytes) {
  return {others, typename detail::last_of<Parameters...>::type(bytes...)};
}
#endif
