// What launch lines can say. Each kernel traps unless it gets the arguments that its line spells, and a launch that
// traps does not count.
// RUN: memlift verify --no-infer %s --against %s | FileCheck %s --implicit-check-not=unchecked --implicit-check-not=inferred \
// RUN:   --implicit-check-not="does not count"
// As a Windows editor saves it, in a folder with a space:
// RUN: rm -rf %t && mkdir -p "%t/a b/Inputs" && sed 's/$/\r/' %S/Inputs/scale.cuh > "%t/a b/Inputs/scale.cuh"
// RUN: sed -e '1s/^/\xef\xbb\xbf/' -e 's/$/\r/' %s > "%t/a b/k.cu"
// RUN: memlift verify --no-infer "%t/a b/k.cu" --against "%t/a b/k.cu" | FileCheck %s --implicit-check-not=unchecked
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

// A header's lines count, but not those for an instantiation that only another file makes.
// CHECK-DAG: scale<float> {{.*}} same (cpu, 1 launch)
#include "Inputs/scale.cuh"
template __global__ void scale(float*);

#define NEED(condition) if (!(condition)) __trap()
#define TILE (2 * 4)
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
namespace sizes { constexpr int kRows = 3; }
enum class Mode : char { Add = 2, Max = 5 };

// CHECK-DAG: numbers {{.*}} same (cpu, 1 launch)
// memlift-launch: numbers<<<dim3(CEIL_DIV(17, TILE), 2), {4, 1, 2}, 3 * sizeof(double), 0>>>(-7 / 2 + (1 << 4), 0xffULL << 56, 1.5f * 2, 1e-3, -0.5f, 2, true, Mode::Max, sizes::kRows % 2 ? (int)2.9 : 0); // a remark
__global__ void numbers(int a, uint64_t b, float c, double d, __half e, __nv_bfloat16 f, bool g, Mode h, short i) {
  NEED(gridDim.x == 3 && gridDim.y == 2 && blockDim.x == 4 && blockDim.z == 2);
  NEED(a == 13 && b == 0xffULL << 56 && c == 3 && d == 1e-3 && float(e) == -0.5f && float(f) == 2);
  NEED(g && h == Mode::Max && i == 2);
  extern __shared__ double room[];
  if (threadIdx.x + threadIdx.z == 0) *(volatile double*)&room[2] = d;
}

// CHECK-DAG: builders {{.*}} same (cpu, 1 launch)
// memlift-launch: builders<<<1, 1>>>(alias(1, 3), data(64, 1), zeros(4), indices(64, 5), permutation(8), replicas(3, 2), nullptr, positive(64), ascending(4, 7), data(8) + 2, data(64))
__global__ void builders(const float* inside, const float* seeded, const int* zero, const int* index, const int* order,
                         int** peers, void* none, const double* plus, const int* steps, const float* middle,
                         const __half* halves) {
  NEED(inside == seeded + 3 && uintptr_t(seeded) % 256 == 4 && uintptr_t(zero) % 256 == 0 && !none);
  NEED(zero[3] == 0 && steps[3] == 21 && middle[-2] != 0 && peers[0] != peers[2] && peers[2][1] == 0);
  int seen = 0, present = 0, negative = 0;
  for (int i = 0; i < 64; ++i) {
    seen |= 1 << index[i];
    present |= 1 << order[i % 8];
    negative += seeded[i] < 0;
    NEED(fabsf(seeded[i]) >= 0.5f && fabsf(seeded[i]) < 1.5f && plus[i] > 0 && fabsf(float(halves[i])) < 1.5f);
    NEED(i == 0 || seeded[i] != seeded[i - 1]);
  }
  NEED(seen == 31 && present == 255 && negative > 8 && negative < 56);
}

// CHECK-DAG: chosen_values {{.*}} same (cpu, 1 launch)
// memlift-launch: chosen_values<<<1, 1>>>(negative(64), negative(64), filled(4, -2.5f), filled(4, TILE, 1), indices(64, 5) + 1 or {-1, 9})
__global__ void chosen_values(const float* reals, const int* integers, const float2* pairs, const short* eights,
                              const int* keys) {
  NEED(pairs[3].y == -2.5f && eights[3] == 8 && uintptr_t(eights) % 256 == 2 && keys[0] == -1 && keys[1] == 9);
  int listed = 0;
  for (int i = 0; i < 64; ++i) {
    NEED(reals[i] <= -0.5f && integers[i] < 0 && (keys[i - 1] == 9 || (keys[i - 1] >= -1 && keys[i - 1] < 5)));
    listed += keys[i - 1] == -1 || keys[i - 1] == 9;
  }
  NEED(listed > 16 && listed < 48);
}

struct Base { char tag; };
struct View : Base { const float* values; int shape[2]; unsigned low : 3, high : 5; float2 scale; };
// CHECK-DAG: structs {{.*}} same (cpu, 1 launch)
// memlift-launch: structs<<<1, 1>>>({{7}, data(6), {2, 3}, 5, 17}, make_float4(1, 2, 3, 4), dim3(9), {data(1), alias(4)}, zeros(1))
__global__ void structs(View v, float4 f, dim3 d, const float* const* list, const float* last) {
  NEED(v.tag == 7 && v.values[5] != 0 && v.shape[1] == 3 && v.low == 5 && v.high == 17 && v.scale.y == 0);
  NEED(f.w == 4 && d.x == 9 && d.z == 1 && *list[0] != 0 && list[1] == last);
}

// Variables that the host would fill are seeded, or given after `with`. A counter starts at zero.
// CHECK-DAG: variables {{.*}} same (cpu, 1 launch)
// memlift-launch: variables<<<1, 1>>>() with width = 40, taps = {0.25f, 0.5f}
namespace { __constant__ int width; }
__constant__ float taps[3], weights[4];
__constant__ int fixed = 6;
static __device__ unsigned counter;
__global__ void variables() {
  NEED(width == 40 && taps[1] == 0.5f && taps[2] == 0 && weights[3] != 0 && fixed == 6 && counter++ == 0);
}

// CHECK-DAG: outer::inner::typed<unsigned long, 8, true> {{.*}} same (cpu, 2 launches)
// CHECK-DAG: outer::inner::typed<__half, 4, false> {{.*}} same (cpu, 1 launch)
// memlift-launch: outer::inner::typed<long unsigned int, TILE, true><<<1, 8>>>(zeros(8))
// memlift-launch: typed<size_t, 2 * 4><<<1, 8>>>(data(8))
// memlift-launch: inner::typed<half, (TILE >> 1), false><<<1, 4>>>(zeros(4))
namespace outer::inner {
template <class T, int N, bool Flag = true> __global__ void typed(T* out) { NEED(blockDim.x == N); out[threadIdx.x] = T(1); }
}

// A line in a namespace is for the kernel that C++ finds from there.
// CHECK-DAG: {{^ *}}twin {{.*}} same (cpu, 1 launch)
// CHECK-DAG: narrow::twin {{.*}} same (cpu, 2 launches)
// CHECK-DAG: wide::{{.*}}twin {{.*}} same (cpu, 1 launch)
// memlift-launch: twin<<<1, 1>>>()
__global__ void twin() { NEED(blockDim.x == 1); }
namespace narrow {
// memlift-launch: twin<<<1, 2>>>()
__global__ void twin() { NEED(blockDim.x == 2); }
namespace detail {
// memlift-launch: twin<<<2, 2>>>()
}
}
namespace wide { inline namespace v1 { namespace {
// memlift-launch: twin<<<1, 64>>>()
__global__ void twin() { NEED(blockDim.x == 64); }
} } }

// CHECK-DAG: overloaded {{.*}} same (cpu, 1 launch)
// CHECK-DAG: overloaded {{.*}} same (cpu, 2 launches)
// memlift-launch: overloaded<<<1, 1>>>(zeros(1))
// memlift-launch: overloaded<<<1, 1>>>(zeros(1), 1)
// memlift-launch: overloaded<<<1, 1>>>(zeros(1), 2)
__global__ void overloaded(int* out) { *out = 1; }
__global__ void overloaded(int* out, int value) { *out = value; }

// nvcc and Clang mangle these differently.
// CHECK-DAG: hidden {{.*}} same (cpu, 1 launch)
// CHECK-DAG: local {{.*}} same (cpu, 1 launch)
// CHECK-DAG: plain {{.*}} same (cpu, 1 launch)
// memlift-launch: hidden<<<1, 1>>>(zeros(1))
// memlift-launch: local<<<1, 1>>>(zeros(1))
//memlift-launch:plain<<<1,1>>>(zeros(1))
namespace { __global__ void hidden(int* out) { *out = 1; } }
static __global__ void local(int* out) { *out = 2; }
extern "C" __global__ void plain(int* out) { *out = 3; }

#ifdef NEVER_DEFINED
// memlift-launch: absent<<<1, ABSENT_THREADS>>>()
__global__ void absent() {}
#endif
const char* text = "// memlift-launch: not a comment";

void launch() {
  outer::inner::typed<size_t, 8><<<1, 8>>>(nullptr);
  outer::inner::typed<half, 4, false><<<1, 4>>>(nullptr);
  hidden<<<1, 1>>>(nullptr);
  local<<<1, 1>>>(nullptr);
}
