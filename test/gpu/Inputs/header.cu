// Each function of memlift.cuh, in a kernel that must leave the same bytes as its twin in plain.cu.
#include "memlift.cuh"
#include "twins.cuh"

template <class T> __global__ void copy(const T *in, T *out) {
  __shared__ T tile[kThreads];
  const int index = blockIdx.x * kThreads + threadIdx.x;
  memlift::copy_async(tile[threadIdx.x], in[index]);
  memlift::wait_copies();
  __syncthreads();
  out[index] = tile[mirrored()];
}

template <class T> __global__ void copyOrZero(unsigned count, const T *in, T *out) {
  __shared__ T tile[kThreads];
  tile[mirrored()] = out[threadIdx.x];
  __syncthreads();
  memlift::copy_async_or_zero(tile[threadIdx.x], threadIdx.x < count ? &in[threadIdx.x] : nullptr);
  memlift::wait_copies();
  __syncthreads();
  out[threadIdx.x] = tile[mirrored()];
}

__global__ void copyOrFill(unsigned count, const float *in, float *out) {
  __shared__ float tile[kThreads];
  memlift::copy_async_or(tile[threadIdx.x], threadIdx.x < count ? &in[threadIdx.x] : nullptr, -0.0f);
  memlift::wait_copies();
  __syncthreads();
  out[threadIdx.x] = tile[mirrored()];
}

template <class Pipeline, class Stages>
__device__ __forceinline__ void hashTiles(int count, Pipeline &tiles, Stages &stages, unsigned *out) {
  unsigned hash = 0;
  for (int t = 0; t < count; ++t) {
    auto &tile = stages[tiles.stage()];
    tiles.wait();
    __syncthreads();
    tiles.load_next();
    hash = mix(hash, tile[mirrored()]);
  }
  out[blockIdx.x * kThreads + threadIdx.x] = hash;
}

template <int Stages> __global__ void staged(int count, const unsigned *in, unsigned *out) {
  __shared__ unsigned stages[Stages][kThreads];
  auto tiles = memlift::pipeline<Stages>([&, t = 0](int stage) mutable {
    if (t >= count)
      return;
    memlift::copy_async(stages[stage][threadIdx.x], in[t * kThreads + threadIdx.x]);
    ++t;
  });
  hashTiles(count, tiles, stages, out);
}

// This loader would read out of bounds if it were called again after it has returned false.
__global__ void stagedUntilFalse(int count, const unsigned *in, unsigned *out) {
  __shared__ unsigned stages[3][kThreads];
  auto tiles = memlift::pipeline<3>([&, t = -1](int stage) mutable {
    if (++t == count)
      return false;
    memlift::copy_async(stages[stage][threadIdx.x], in[t * kThreads + threadIdx.x]);
    return true;
  });
  hashTiles(count, tiles, stages, out);
}

__global__ void grouped(int count, const unsigned *in, unsigned *out) {
  __shared__ unsigned stages[2 * 4][kThreads];
  auto tiles = memlift::pipeline<2, 4>([&, t = 0](int stage) mutable {
    if (t < count)
      memlift::copy_async(stages[stage][threadIdx.x], in[t++ * kThreads + threadIdx.x],
                          memlift::hints<memlift::ca, 128>());
  });
  unsigned hash = 0;
  for (int t = 0; t < count; ++t) {
    auto &tile = stages[tiles.stage()];
    if (tiles.begins_stage()) {
      tiles.wait();
      __syncthreads();
    }
    tiles.load_next();
    hash = mix(hash, tile[mirrored()]);
  }
  out[blockIdx.x * kThreads + threadIdx.x] = hash;
}

__global__ void throughRegisters(int count, const unsigned *in, unsigned *out) {
  __shared__ unsigned tile[kThreads];
  memlift::registers held;
  unsigned &next = held.as<unsigned>(), hash = 0;
  auto tiles = memlift::register_pipeline([&, t = 0]() mutable {
    if (t < count)
      next = in[t++ * kThreads + threadIdx.x];
  });
  for (int t = 0; t < count; ++t) {
    tile[threadIdx.x] = next;
    __syncthreads();
    tiles.load_next();
    hash = mix(hash, tile[mirrored()]);
    __syncthreads();
  }
  out[blockIdx.x * kThreads + threadIdx.x] = hash;
}

__global__ void widened(int count, const short *in, unsigned *out) {
  __shared__ __align__(16) short tiles[4][8 * kThreads];
  const bool wide = memlift::is_aligned(in) && count % 8 == 0;
  memlift::widen<short>(wide, [&](auto width) {
    for (int i = threadIdx.x * width; i < 8 * kThreads; i += kThreads * width) {
      memlift::copy_async(width, tiles[0][i], in[i]);
      memlift::copy_async_or_zero(width, tiles[1][i], i < count ? &in[i] : nullptr);
      memlift::copy_async_or(width, tiles[2][i], i < count ? &in[i] : nullptr, 7);
    }
  });
  memlift::copy_async_run<8>(wide, tiles[3][8 * threadIdx.x], in[8 * threadIdx.x]);
  memlift::wait_copies();
  __syncthreads();
  unsigned hash = 0;
  for (int i = mirrored(); i < 8 * kThreads; i += kThreads)
    hash = mix(mix(mix(mix(hash, tiles[0][i]), tiles[1][i]), tiles[2][i]), tiles[3][i]);
  out[threadIdx.x] = hash;
}

__global__ void widenedBlock(const short *in, short *out) {
  __shared__ __align__(16) short tile[kThreads];
  memlift::widen_block<short, 3>(memlift::is_aligned(in), [&](auto width, uint3 threadIdx) {
    const int index = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    memlift::copy_async(width, tile[index], in[index]);
  });
  memlift::wait_copies();
  __syncthreads();
  const int index = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[index] = tile[kThreads - 1 - index];
}

__global__ void unrolledCopy(int count, const unsigned *in, unsigned *out) {
  __shared__ unsigned tile[4 * kThreads];
  memlift::unrolled<2, int>(threadIdx.x, count, kThreads, [&](int i) { memlift::copy_async(tile[i], in[i]); });
  memlift::wait_copies();
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += kThreads)
    out[i] = tile[count - 1 - i];
}

__global__ void halo(const float *in, float *out) {
  __shared__ memlift::halo_tile<float[6][34], 1> tile;
  memlift::widen_halo<int>(memlift::is_aligned(in + 1), tile, threadIdx.x, 6 * 34, kThreads, [&](auto width, int i) {
    memlift::copy_async(width, tile[i / 34][i % 34], in[i / 34 * 40 + i % 34]);
  });
  memlift::wait_copies();
  __syncthreads();
  for (int i = threadIdx.x; i < 6 * 34; i += kThreads)
    out[i] = tile[5 - i / 34][33 - i % 34];
}

template <class T> __global__ void hintedLoads(const T *in, T *out) {
  out[threadIdx.x] = memlift::streamed(in[mirrored()]);
  out[kThreads + threadIdx.x] = memlift::streamed<memlift::load_hint::l2_256>(in[kThreads + mirrored()]);
}

template <class T> __global__ void hintedStores(const T *in, T *out) {
  const T value = in[mirrored()];
  memlift::hinted(out[threadIdx.x]) = value;
  memlift::hinted<memlift::store::cs>(out[kThreads + threadIdx.x]) = value;
  memlift::hinted<memlift::store::wt>(out[2 * kThreads + threadIdx.x]) = value;
  memlift::hinted<memlift::store::no_allocate>(out[3 * kThreads + threadIdx.x]) = value;
}

__global__ void rowsInBulk(int steps, const unsigned *in, unsigned *out) {
  __shared__ memlift::mbarrier barrier;
  __shared__ __align__(16) unsigned tile[kThreads];
  memlift::bulk_loads bulk(barrier);
  unsigned hash = 0;
  for (int t = 0; t < steps; ++t) {
    bulk.copy_async(memlift::row(threadIdx.x, blockDim.x), tile[threadIdx.x], in[t * kThreads + threadIdx.x]);
    bulk.wait();
    __syncthreads();
    hash = mix(hash, tile[mirrored()]);
    __syncthreads();
  }
  out[threadIdx.x] = hash;
}

__global__ void rowsStaged(int count, const unsigned *in, unsigned *out) {
  __shared__ __align__(16) unsigned stages[3][kThreads];
  __shared__ memlift::mbarrier barriers[3];
  auto tiles = memlift::bulk_pipeline(barriers, [&, t = 0](int stage, memlift::bulk_rows bulk) mutable {
    if (t < count)
      bulk.copy_async(memlift::row(threadIdx.x, blockDim.x), stages[stage][threadIdx.x], in[t * kThreads + threadIdx.x]);
    ++t;
  });
  hashTiles(count, tiles, stages, out);
}

__global__ void rowsOut(const unsigned *in, unsigned *out) {
  __shared__ __align__(16) unsigned tile[kThreads];
  memlift::bulk_stores outgoing;
  tile[mirrored()] = in[threadIdx.x];
  outgoing.fence();
  __syncthreads();
  outgoing.store(memlift::row(threadIdx.x, blockDim.x), out[threadIdx.x], tile[threadIdx.x]);
  outgoing.wait();
}

__global__ void ownRows(const unsigned *in, unsigned *out) {
  __shared__ memlift::thread_rows<unsigned, 32, 48> rows;
  const unsigned seed = in[threadIdx.x];
  rows.fill_row(&out[threadIdx.x * 32], [&](auto *own) {
    for (int k = 0; k < 32; ++k)
      own[k] = mix(seed, k);
  });
}

__global__ void prefetched(int count, const unsigned *in, unsigned *out) {
  auto ahead = memlift::prefetcher<128>([&, t = 0](auto lines) mutable {
    if (t < count)
      lines.prefetch(&in[t++ * kThreads + threadIdx.x]);
  });
  unsigned hash = 0;
  for (int t = 0; t < count; ++t) {
    ahead.prefetch_next();
    hash = mix(hash, in[t * kThreads + threadIdx.x]);
  }
  out[threadIdx.x] = hash;
}

__global__ void CLUSTERS_OF_TWO neighbours(const unsigned *in, unsigned *out) {
#if __CUDA_ARCH__ >= 900
  __shared__ unsigned inbox[kThreads];
  __shared__ memlift::mbarrier barrier;
  memlift::mailbox mailbox(barrier);
  const auto cluster = cooperative_groups::this_cluster();
  cluster.sync();
  mailbox.send(cluster.map_shared_rank(inbox, cluster.block_rank() ^ 1)[threadIdx.x], in[blockIdx.x * kThreads + threadIdx.x]);
  mailbox.receive([&](unsigned sender, uint3) { mailbox.count(cluster.map_shared_rank(inbox, sender ^ 1)); });
  out[blockIdx.x * kThreads + threadIdx.x] = inbox[mirrored()];
  cluster.sync();
#endif
}

#include "instances.cuh"
