// What the hand-written kernels with no tile share. They need sm_80, and have their plain twins' arguments, launches
// and results. Each falls back to the plain loop for addresses and sizes that it is not made for.
#pragma once

#include <cstdint>

// 16 bytes that move in one instruction.
template <class T> struct alignas(16) Pack {
  T at[16 / sizeof(T)];
};
using Four = Pack<float>;

template <class T> __device__ __forceinline__ const Pack<T> *packs(const T *first) {
  return reinterpret_cast<const Pack<T> *>(first);
}

__device__ __forceinline__ int lane() { return threadIdx.x % 32; }
__device__ __forceinline__ int firstOfWarp() { return blockIdx.x * blockDim.x + threadIdx.x - lane(); }
__device__ __forceinline__ bool isAligned(const void *pointer) {
  return reinterpret_cast<uintptr_t>(pointer) % 16 == 0;
}

template <class T> __device__ __forceinline__ bool areApart(const T *one, size_t count, const T *other, size_t others) {
  return uintptr_t(one + count) <= uintptr_t(other) || uintptr_t(other + others) <= uintptr_t(one);
}

template <int Bytes> __device__ __forceinline__ void copyAsync(void *to, const void *from) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  if constexpr (Bytes == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from), "n"(Bytes) : "memory");
}

__device__ __forceinline__ void commitCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int Pending> __device__ __forceinline__ void waitForCopies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// Calls use(t, load(t)) for each step t: Batch loads, and then their uses.
template <int Batch, class Load, class Use> __device__ __forceinline__ void inBatches(int steps, Load load, Use use) {
  decltype(load(0)) batch[Batch];
  int t = 0;
#pragma unroll 1
  for (; t + Batch <= steps; t += Batch) {
#pragma unroll
    for (int s = 0; s < Batch; ++s)
      batch[s] = load(t + s);
#pragma unroll
    for (int s = 0; s < Batch; ++s)
      use(t + s, batch[s]);
  }
#pragma unroll
  for (int s = 0; s < Batch - 1; ++s)
    if (t + s < steps)
      batch[s] = load(t + s);
#pragma unroll
  for (int s = 0; s < Batch - 1; ++s)
    if (t + s < steps)
      use(t + s, batch[s]);
}

// copy(t, slot) starts the copies of step t, and use(t, slot) runs once this thread's have landed. The steps of a
// stage share one wait.
template <int Stages, int Steps, class Copy, class Use>
__device__ __forceinline__ void inRing(int steps, Copy copy, Use use) {
  const auto stage = [&](auto &action, int t, int slot) {
    if (t + Steps <= steps) {
#pragma unroll
      for (int s = 0; s < Steps; ++s)
        action(t + s, slot + s);
    } else if constexpr (Steps > 1) {
#pragma unroll 1
      for (int s = 0; t + s < steps; ++s)
        action(t + s, slot + s);
    }
  };
  constexpr int kAhead = (Stages - 1) * Steps;
#pragma unroll 1
  for (int t = 0; t < kAhead; t += Steps) {
    stage(copy, t, t);
    commitCopies();
  }
#pragma unroll 1
  for (int t = 0, read = 0, write = kAhead; t < steps; t += Steps) {
    stage(copy, t + kAhead, write);
    commitCopies();
    waitForCopies<Stages - 1>();
    stage(use, t, read);
    write = read;
    read = read == kAhead ? 0 : read + Steps;
  }
}

// 32 columns of a warp's 32 rows, and of one vector. The ninth Four of a row keeps reads free of bank conflicts.
struct Tile {
  Four rows[32][9], vector[8];
};

// Two stages for each of four warps are all that fit in 48 KB.
__device__ __forceinline__ Tile *tilesOfWarp() {
  __shared__ Tile tiles[4][2];
  return tiles[threadIdx.x / 32];
}

// Calls use(first column, tile) for each tile of this warp's rows. `vector` may be null.
template <class Use>
__device__ __forceinline__ void forEachTile(const float *a, const float *vector, int cols, Use use) {
  Tile *tiles = tilesOfWarp();
  const int row = lane() / 8, part = lane() % 8;
  const float *source = a + (firstOfWarp() + row) * cols + part * 4;
  inRing<2, 1>(
      cols / 32,
      [&](int t, int slot) {
#pragma unroll
        for (int r = 0; r < 32; r += 4)
          copyAsync<16>(&tiles[slot].rows[row + r][part], source + r * cols + t * 32);
        if (vector && row == 0)
          copyAsync<16>(&tiles[slot].vector[part], vector + t * 32 + part * 4);
      },
      [&](int t, int slot) {
        __syncwarp();
        use(t * 32, tiles[slot]);
        __syncwarp();
      });
}
