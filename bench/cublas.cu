// Prints as JSON what gives the card's peaks, and cuBLAS's time for each line "sgemm|hgemm M N K" of its input.
// It times as a bundle does: events round one call, with L2 flushed before it.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include <cublas_v2.h>
#include <cuda_fp16.h>

namespace {

constexpr int kWarmUps = 10, kSamples = 51;

void stop(const char *library, const char *cause) {
  std::fprintf(stderr, "%s error: %s\n", library, cause);
  std::exit(2);
}

void require(cudaError_t status) {
  if (status != cudaSuccess)
    stop("CUDA", cudaGetErrorString(status));
}

void require(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    stop("cuBLAS", cublasGetStatusString(status));
}

int attribute(cudaDeviceAttr which) {
  int value = 0;
  require(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

void *allocate(size_t bytes) {
  void *device = nullptr;
  require(cudaMalloc(&device, bytes));
  return device;
}

// Values like those of a launch line's data(). Tensor cores run faster on zeros.
template <typename T> void *seeded(size_t count) {
  static std::mt19937 generator(1);
  std::vector<T> values(count);
  for (T &value : values) {
    const float offset = std::uniform_real_distribution<float>(-1.0f, 1.0f)(generator);
    value = T(offset + (offset < 0 ? -0.5f : 0.5f));
  }
  void *device = allocate(count * sizeof(T));
  require(cudaMemcpy(device, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

// Sums and results are floats, and the default mode keeps a float product off the tensor cores.
template <typename T> double microseconds(cublasHandle_t cublas, cudaDataType type, int m, int n, int k) {
  const size_t flushBytes = 2 * size_t(attribute(cudaDevAttrL2CacheSize));
  void *const a = seeded<T>(size_t(m) * k), *const b = seeded<T>(size_t(k) * n);
  void *const c = allocate(size_t(m) * n * sizeof(float)), *const flush = allocate(flushBytes);
  const float one = 1.0f, zero = 0.0f;
  cudaEvent_t start, end;
  require(cudaEventCreate(&start));
  require(cudaEventCreate(&end));

  std::vector<float> milliseconds(kWarmUps + kSamples);
  for (float &time : milliseconds) {
    require(cudaMemsetAsync(flush, 0, flushBytes));
    require(cudaEventRecord(start));
    // cuBLAS is column-major, and the transpose of A B is that of B times that of A.
    require(cublasGemmEx(cublas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, type, n, a, type, k, &zero, c, CUDA_R_32F,
                         n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    require(cudaEventRecord(end));
    require(cudaEventSynchronize(end));
    require(cudaEventElapsedTime(&time, start, end));
  }
  for (void *buffer : {a, b, c, flush})
    require(cudaFree(buffer));
  std::sort(milliseconds.begin() + kWarmUps, milliseconds.end());
  return 1000.0 * milliseconds[kWarmUps + kSamples / 2];
}

} // namespace

int main() {
  std::printf(R"({"arch": %d, "sms": %d, "sm_khz": %d, "memory_khz": %d, "bus_bits": %d, "cublas_us": {)",
              10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor),
              attribute(cudaDevAttrMultiProcessorCount), attribute(cudaDevAttrClockRate),
              attribute(cudaDevAttrMemoryClockRate), attribute(cudaDevAttrGlobalMemoryBusWidth));
  cublasHandle_t cublas;
  require(cublasCreate(&cublas));
  const char *separator = "";
  std::string kind;
  for (int m, n, k; std::cin >> kind >> m >> n >> k; separator = ", ")
    std::printf(R"(%s"%s %d %d %d": %.1f)", separator, kind.c_str(), m, n, k,
                kind == "hgemm" ? microseconds<__half>(cublas, CUDA_R_16F, m, n, k)
                                : microseconds<float>(cublas, CUDA_R_32F, m, n, k));
  std::puts("}}");
}
