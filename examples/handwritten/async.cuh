// What the hand-written kernels share. They need sm_80, and have their plain twins' arguments, grids and results.
// One whose tiles pass 48 KB takes them as a last parameter, as memlift's rewrites do, and has a launch of its own.
// A "nearest variant" comment gives the knobs that bring memlift closest to a kernel's design, for bench/sass.py.
// After "; by hand" come those that memlift refuses.
#pragma once

#include <cstdint>

__device__ __forceinline__ unsigned sharedAddress(const void *pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

__device__ __forceinline__ bool isAligned(const void *pointer) {
  return reinterpret_cast<uintptr_t>(pointer) % 16 == 0;
}

// A copy that is not live reads nothing, and writes zeros.
__device__ __forceinline__ void copy4(void *to, const void *from, bool live = true) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(sharedAddress(to)), "l"(from), "r"(live ? 4 : 0)
               : "memory");
}

__device__ __forceinline__ void copy16(void *to, const void *from, bool live = true) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(sharedAddress(to)), "l"(from),
               "r"(live ? 16 : 0)
               : "memory");
}

// Four floats, of which the first `live` exist. `wide` promises that they are aligned, and that all or none exist.
__device__ __forceinline__ void copyQuad(float *to, const float *from, int live, bool wide) {
  if (wide) {
    copy16(to, from, live > 0);
    return;
  }
#pragma unroll 1
  for (int i = 0; i < 4; ++i)
    copy4(to + i, from + i, i < live);
}

__device__ __forceinline__ void commitCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int Pending> __device__ __forceinline__ void waitForCopies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// Calls load(step, stage) and, Stages - 1 steps later, compute(step, stage), with one barrier a step.
template <int Stages, class Load, class Compute>
__device__ __forceinline__ void pipeline(int steps, Load load, Compute compute) {
#pragma unroll
  for (int step = 0; step < Stages - 1; ++step) {
    if (step < steps)
      load(step, step);
    commitCopies();
  }
  int ready = 0, spare = Stages - 1;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    waitForCopies<Stages - 2>();
    __syncthreads();
    if (step + Stages - 1 < steps)
      load(step + Stages - 1, spare);
    commitCopies();
    compute(step, ready);
    spare = ready;
    ready = ready == Stages - 1 ? 0 : ready + 1;
  }
}

__device__ __forceinline__ int stepsFor(int items, int perStep) { return (items + perStep - 1) / perStep; }

template <int Value> struct Depth {
  static constexpr int value = Value;
};

// The same over the tiles that cover a length, two tiles a stage. An odd last tile follows on its own. Calls
// load(start, stage, depth) and compute(stage, depth).
template <int Stages, int Tile, class Load, class Compute>
__device__ __forceinline__ void pipelineOfPairs(int length, Load load, Compute compute) {
  const int tiles = stepsFor(length, Tile);
  pipeline<Stages>(
      tiles / 2, [&](int step, int stage) { load(step * 2 * Tile, stage, Depth<2 * Tile>()); },
      [&](int, int stage) { compute(stage, Depth<2 * Tile>()); });
  if (tiles % 2 != 1)
    return;
  __syncthreads();
  load((tiles - 1) * Tile, 0, Depth<Tile>());
  commitCopies();
  waitForCopies<0>();
  __syncthreads();
  compute(0, Depth<Tile>());
}

__device__ __forceinline__ void loadQuad(float *to, const float *from) {
  const float4 quad = *reinterpret_cast<const float4 *>(from);
  to[0] = quad.x, to[1] = quad.y, to[2] = quad.z, to[3] = quad.w;
}

__device__ __forceinline__ void addScaled(float4 &sum, float scale, const float4 &row) {
  sum.x += scale * row.x;
  sum.y += scale * row.y;
  sum.z += scale * row.z;
  sum.w += scale * row.w;
}

// A patch's halo is grown to four columns on each side, so that its rows can be copied 16 bytes at a time.
constexpr int kHalo = 4, kPatchWidth = 32 + 2 * kHalo, kPatchQuads = kPatchWidth / 4;

// The four floats that one thread copies from each plane into a patch whose corner is at (x0 - kHalo, y0).
struct PatchQuad {
  int inPatch, inPlane, live;

  __device__ PatchQuad(int thread, int x0, int y0, int width, int height) {
    const int x = x0 - kHalo + thread % kPatchQuads * 4, y = y0 + thread / kPatchQuads;
    inPatch = thread * 4;
    inPlane = y * width + x;
    live = x >= 0 && y >= 0 && y < height ? width - x : 0;
  }
};
