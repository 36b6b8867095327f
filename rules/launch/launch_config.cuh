// The configuration of cudaLaunchKernelEx, with the bytes that `shared_bytes` gives.
#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
namespace detail {
template <class Config> struct grown_config {
  Config config;
  operator const Config *() const { return &config; }
};
} // namespace detail

template <class Config, class... Parameters>
MEMLIFT_HOST detail::grown_config<Config> launch_config(void (*kernel)(Parameters...), const Config *config) {
  detail::grown_config<Config> grown{*config};
  grown.config.dynamicSmemBytes = shared_bytes(kernel, config->dynamicSmemBytes);
  return grown;
}
#endif
