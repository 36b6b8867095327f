// CUB's block and warp primitives are correct code that leans on shared memory, inline PTX and unwritten padding.
// RUN: nvcc -w -ptx -lineinfo -arch=sm_80 %s -o %t.ptx && run-ptx %t.ptx %s | FileCheck %s --implicit-check-not=also
#include <cassert>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#define KERNEL extern "C" __global__ void
#define T threadIdx.x

template <cub::BlockReduceAlgorithm Reduction, cub::BlockScanAlgorithm Prefixes> __device__ void sumsBy(int valid) {
  using Reduce = cub::BlockReduce<float, 96, Reduction>;
  using Scan = cub::BlockScan<long long, 96, Prefixes>;
  __shared__ typename Reduce::TempStorage reducing;
  __shared__ typename Scan::TempStorage scanning;
  const float sum = Reduce(reducing).Sum(T, valid);
  long long before;
  Scan(scanning).ExclusiveSum(T, before);
  assert(T || sum == valid * (valid - 1) / 2);
  assert(before == T * (T - 1) / 2);
}
KERNEL sums(int valid) {
  sumsBy<cub::BLOCK_REDUCE_WARP_REDUCTIONS, cub::BLOCK_SCAN_WARP_SCANS>(valid);
  sumsBy<cub::BLOCK_REDUCE_RAKING, cub::BLOCK_SCAN_RAKING_MEMOIZE>(valid);
}
// LAUNCH: sums 1 96 96
// CHECK: sums: ok{{$}}
// LAUNCH: sums 1 96 41
// CHECK: sums: ok{{$}}

KERNEL sorts(const int *in) {
  using Load = cub::BlockLoad<int, 64, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Radix = cub::BlockRadixSort<int, 64, 4>;
  using Merge = cub::BlockMergeSort<int, 64, 4>;
  __shared__ union {
    Load::TempStorage loading;
    Radix::TempStorage ranking;
    Merge::TempStorage merging;
  } storage;
  int keys[4];
  Load(storage.loading).Load(in, keys);
  for (int &key : keys)
    key = key * 37 % 256 - 100;
  __syncthreads();
  Radix(storage.ranking).Sort(keys);
  assert(keys[1] == 4 * int(T) - 99);
  __syncthreads();
  Merge(storage.merging).Sort(keys, [](int a, int b) { return a > b; });
  assert(keys[0] == 155 - 4 * int(T));
}
// LAUNCH: sorts 1 64 iota(256)
// CHECK: sorts: ok{{$}}

KERNEL histogram() {
  using Histogram = cub::BlockHistogram<unsigned char, 64, 2, 16>;
  __shared__ Histogram::TempStorage storage;
  __shared__ unsigned bins[16];
  unsigned char samples[2] = {(unsigned char)(T % 16), 3};
  Histogram(storage).Histogram(samples, bins);
  __syncthreads();
  assert(bins[T % 16] == (T % 16 == 3 ? 68 : 4));
}
// LAUNCH: histogram 1 64
// CHECK: histogram: ok{{$}}
