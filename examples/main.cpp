// Runs each kernel on a ragged size and compares it with a double-precision reference on the CPU.
// Exit codes: 0 all agree, 1 one does not, 2 a CUDA error, such as having no GPU.
#include "kernels.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include <cuda_fp16.h>

namespace {

using Reference = std::vector<double>;

void require(cudaError_t status) {
  if (status == cudaSuccess)
    return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
  std::exit(2);
}

bool hasSm80() {
  int major = 0;
  require(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  return major >= 8;
}

template <typename Values>
bool agrees(const char *name, const Values &found, const Reference &expected, double tolerance) {
  double difference = 0, size = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    const double error = static_cast<float>(found[i]) - expected[i];
    difference += error * error;
    size += expected[i] * expected[i];
  }
  const double error = std::sqrt(difference / size);
  const bool close = error < tolerance;
  std::printf("%-14s %-5s relative error %.1e\n", name, close ? "ok" : "WRONG", error);
  return close;
}

// A copy of some values on the device.
template <typename T> class Upload {
public:
  explicit Upload(const std::vector<T> &values) : count(values.size()) {
    require(cudaMalloc(&device, values.size() * sizeof(T)));
    require(cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  }
  Upload(const Upload &) = delete;
  ~Upload() { cudaFree(device); }

  T *onDevice() const { return device; }

  // What the kernels so far have left there.
  std::vector<T> download() const {
    require(cudaGetLastError());
    std::vector<T> values(count);
    require(cudaMemcpy(values.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

private:
  size_t count;
  T *device = nullptr;
};

std::vector<float> seeded(int count) {
  static std::mt19937 generator(1); // NOLINT(bugprone-random-generator-seed): runs must repeat
  std::vector<float> values(count);
  for (float &value : values)
    value = std::uniform_real_distribution<float>(-1.0f, 1.0f)(generator);
  return values;
}

// Seeded values in [-1, 1), on the host and on the device. An output starts random too, so a missed element shows.
class Array {
public:
  explicit Array(int count) : host(seeded(count)), device(host) {}

  double operator[](int index) const { return host[index]; }
  float *onDevice() const { return device.onDevice(); }

  bool matches(const char *name, const Reference &expected) const {
    return agrees(name, device.download(), expected, 1e-4);
  }

private:
  std::vector<float> host;
  Upload<float> device;
};

template <typename Matrix> Reference product(int m, int n, int k, const Matrix &a, const Matrix &b) {
  Reference expected(m * n);
  for (int row = 0; row < m; ++row)
    for (int col = 0; col < n; ++col)
      for (int i = 0; i < k; ++i)
        expected[row * n + col] += a[row * k + i] * b[i * n + col];
  return expected;
}

bool checkSgemm(const char *name, decltype(launchSgemm) launch) {
  const int m = 70, n = 76, k = 52;
  Array a(m * k), b(k * n), c(m * n);
  launch(m, n, k, a.onDevice(), b.onDevice(), c.onDevice());
  return c.matches(name, product(m, n, k, a, b));
}

bool checkSgemm2d() {
  const int m = 256, n = 384, k = 56;
  const float alpha = 1.5f, beta = 0.5f;
  Array a(m * k), b(k * n), c(m * n);
  launchSgemm2d(m, n, k, alpha, beta, a.onDevice(), b.onDevice(), c.onDevice());
  Reference expected = product(m, n, k, a, b);
  for (int i = 0; i < m * n; ++i)
    expected[i] = alpha * expected[i] + beta * c[i];
  return c.matches("sgemm2d", expected);
}

template <typename Result>
bool checkHgemm(const char *name, void (*launch)(int, int, int, const __half *, const __half *, Result *),
                double tolerance) {
  const int m = 256, n = 384, k = 160;
  const std::vector<float> left = seeded(m * k), right = seeded(k * n), old = seeded(m * n);
  const std::vector<__half> a(left.begin(), left.end()), b(right.begin(), right.end());
  const Upload<__half> aOnDevice(a), bOnDevice(b);
  const Upload<Result> c(std::vector<Result>(old.begin(), old.end()));
  launch(m, n, k, aOnDevice.onDevice(), bOnDevice.onDevice(), c.onDevice());
  const std::vector<float> roundedA(a.begin(), a.end()), roundedB(b.begin(), b.end());
  return agrees(name, c.download(), product(m, n, k, roundedA, roundedB), tolerance);
}

bool checkGemv() {
  const int m = 300, n = 172;
  Array a(m * n), x(n), y(m);
  launchGemv(m, n, a.onDevice(), x.onDevice(), y.onDevice());
  return y.matches("gemv", product(m, 1, n, a, x));
}

bool checkNbody() {
  const int count = 300;
  const float softening2 = 0.01f;
  Array bodies(4 * count), accelerations(4 * count);
  launchNbody(count, reinterpret_cast<const float4 *>(bodies.onDevice()), softening2,
              reinterpret_cast<float4 *>(accelerations.onDevice()));
  Reference expected(4 * count);
  for (int self = 0; self < count; ++self) {
    for (int other = 0; other < count; ++other) {
      double offset[3], distance2 = softening2;
      for (int axis = 0; axis < 3; ++axis) {
        offset[axis] = bodies[4 * other + axis] - bodies[4 * self + axis];
        distance2 += offset[axis] * offset[axis];
      }
      for (int axis = 0; axis < 3; ++axis)
        expected[4 * self + axis] += offset[axis] * bodies[4 * other + 3] / std::pow(distance2, 1.5);
    }
  }
  return accelerations.matches("nbody", expected);
}

Reference convolve(int width, int height, int channels, int filters, int side, const Array &in, const Array &weights) {
  Reference expected(filters * height * width);
  for (int index = 0; index < filters * height * width; ++index) {
    const int filter = index / (height * width);
    for (int tap = 0; tap < channels * side * side; ++tap) {
      const int channel = tap / (side * side);
      const int y = index / width % height + tap / side % side - side / 2, x = index % width + tap % side - side / 2;
      if (x >= 0 && x < width && y >= 0 && y < height)
        expected[index] += weights[filter * channels * side * side + tap] * in[(channel * height + y) * width + x];
    }
  }
  return expected;
}

bool checkBlur() {
  const int width = 75, height = 21;
  Array image(width * height), weights(kFilterSide * kFilterSide), out(width * height);
  launchBlur(width, height, image.onDevice(), weights.onDevice(), out.onDevice());
  return out.matches("blur", convolve(width, height, 1, 1, kFilterSide, image, weights));
}

bool checkConvLayer() {
  const int width = 41, height = 13, channels = 5, filters = 16;
  Array in(channels * width * height), weights(filters * channels * 9), out(filters * width * height);
  launchConvLayer(width, height, channels, filters, in.onDevice(), weights.onDevice(), out.onDevice());
  return out.matches("convLayer", convolve(width, height, channels, filters, 3, in, weights));
}

Reference attend(int heads, int queries, int keys, const Array &q, const Array &k, const Array &v) {
  Reference expected(heads * queries * kHeadDim);
  for (int query = 0; query < heads * queries; ++query) {
    const int firstKey = query / queries * keys;
    double total = 0;
    for (int key = firstKey; key < firstKey + keys; ++key) {
      double score = 0;
      for (int d = 0; d < kHeadDim; ++d)
        score += q[query * kHeadDim + d] * k[key * kHeadDim + d];
      const double weight = std::exp(score / std::sqrt(kHeadDim));
      total += weight;
      for (int d = 0; d < kHeadDim; ++d)
        expected[query * kHeadDim + d] += weight * v[key * kHeadDim + d];
    }
    for (int d = 0; d < kHeadDim; ++d)
      expected[query * kHeadDim + d] /= total;
  }
  return expected;
}

bool checkAttention() {
  const int heads = 2, queries = 45, keys = 53;
  Array q(heads * queries * kHeadDim), k(heads * keys * kHeadDim), v(heads * keys * kHeadDim);
  Array out(heads * queries * kHeadDim);
  launchAttention(heads, queries, keys, q.onDevice(), k.onDevice(), v.onDevice(), out.onDevice());
  return out.matches("attention", attend(heads, queries, keys, q, k, v));
}

bool checkFlashAttention() {
  const int heads = 3, n = 96, size = heads * n * kHeadDim;
  Array q(size), k(size), v(size), out(size), maxima(heads * n), totals(heads * n);
  launchFlashAttention(heads, n, q.onDevice(), k.onDevice(), v.onDevice(), out.onDevice(), maxima.onDevice(),
                       totals.onDevice());
  return out.matches("flashAttention", attend(heads, n, n, q, k, v));
}

bool checkStencil() {
  const int width = 45, height = 21, depth = 7;
  const float byDistance[] = {0.5f, 0.25f, -0.125f, 0.75f};
  Array in(width * height * depth), out(width * height * depth);
  launchStencil(width, height, depth, {byDistance[0], byDistance[1], byDistance[2], byDistance[3]}, in.onDevice(),
                out.onDevice());
  Reference expected(width * height * depth);
  for (int index = 0; index < width * height * depth; ++index) {
    for (int tap = 0; tap < 27; ++tap) {
      const int dx = tap % 3 - 1, dy = tap / 3 % 3 - 1, dz = tap / 9 - 1;
      const int x = index % width + dx, y = index / width % height + dy, z = index / (width * height) + dz;
      if (x >= 0 && x < width && y >= 0 && y < height && z >= 0 && z < depth)
        expected[index] += byDistance[dx * dx + dy * dy + dz * dz] * in[(z * height + y) * width + x];
    }
  }
  return out.matches("stencil", expected);
}

bool checkNearest() {
  const int queryCount = 150, pointCount = 203;
  Array queries(queryCount * kPointDim), points(pointCount * kPointDim), distances(queryCount * kNeighbours);
  launchNearest(queryCount, pointCount, queries.onDevice(), points.onDevice(), distances.onDevice());
  Reference expected;
  for (int query = 0; query < queryCount; ++query) {
    Reference all(pointCount);
    for (int i = 0; i < pointCount * kPointDim; ++i)
      all[i / kPointDim] += std::pow(queries[query * kPointDim + i % kPointDim] - points[i], 2);
    std::sort(all.begin(), all.end());
    expected.insert(expected.end(), all.begin(), all.begin() + kNeighbours);
  }
  return distances.matches("nearest", expected);
}

bool checkGather() {
  const int lists = 3, length = 75, rows = 101;
  std::vector<int> indices;
  for (const float value : seeded(lists * length))
    indices.push_back(static_cast<int>(std::fabs(value) * (rows - 1)));
  const Upload<int> indicesOnDevice(indices);
  Array weights(lists * length * kSumsPerList), table(rows * kTableWidth), out(lists * kSumsPerList * kTableWidth);
  launchGather(lists, length, indicesOnDevice.onDevice(), weights.onDevice(), table.onDevice(), out.onDevice());
  Reference expected(lists * kSumsPerList * kTableWidth);
  for (int entry = 0; entry < lists * length; ++entry)
    for (int sum = 0; sum < kSumsPerList; ++sum)
      for (int col = 0; col < kTableWidth; ++col)
        expected[(entry / length * kSumsPerList + sum) * kTableWidth + col] +=
            weights[entry * kSumsPerList + sum] * table[indices[entry] * kTableWidth + col];
  return out.matches("gather", expected);
}

} // namespace

int main() {
  bool allAgree = checkSgemm("sgemm", launchSgemm);
  allAgree &= checkSgemm("sgemmBlocked", launchSgemmBlocked);
  allAgree &= checkSgemm2d();
  allAgree &= checkHgemm("hgemm", launchHgemm, 1e-4);
  // Rounding a result to half precision moves it by up to 2^-11 of itself.
  if (hasSm80())
    allAgree &= checkHgemm("hgemmMma", launchHgemmMma, 5e-4);
  else
    std::puts("hgemmMma       skipped: it needs sm_80");
  allAgree &= checkGemv();
  allAgree &= checkNbody();
  allAgree &= checkBlur();
  allAgree &= checkConvLayer();
  allAgree &= checkAttention();
  allAgree &= checkFlashAttention();
  allAgree &= checkStencil();
  allAgree &= checkNearest();
  allAgree &= checkGather();
  return allAgree ? 0 : 1;
}
