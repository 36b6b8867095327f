// What the cost model is told of a kernel. Each count can be worked out by hand.
// RUN: memlift lint --dump-model %s --arch=sm_90 | FileCheck %s

// 8 warps and 10 tiles. The compiler unrolls the inner loop and reads four floats at once.
// CHECK-LABEL: kernel rows
// CHECK:       {{^}}workload blocks=200 threads=256
// CHECK:       body {{[0-9]+}} trips=10 operations={{2[5-7][0-9]+}} chain=320
// CHECK-NEXT:  read global instructions=80 bytes=4 lines=1 sectors=4 footprint=2.048e+06{{$}}
// CHECK-NEXT:  write shared instructions=80 bytes=4 wavefronts=1{{$}}
// CHECK-NEXT:  read shared instructions=640 bytes=16 wavefronts=2{{$}}
// CHECK-NOT:   workload
// memlift-launch: rows<<<2, 256>>>(512, data(1024), zeros(512))
// memlift-launch: rows<<<200, 256>>>(2560, data(200*2560), zeros(200*256))
__global__ void rows(int n, const float *in, float *out) {
  __shared__ float tile[256];
  float sum = 0;
  for (int k = 0; k < n; k += 256) {
    tile[threadIdx.x] = in[blockIdx.x * n + k + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 32; ++i)
      sum += tile[i];
    __syncthreads();
  }
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}

// A column is a line and a sector for each lane, and one bank for all. Every block reads the same one.
// CHECK-LABEL: kernel columns
// CHECK:       read global instructions=1 bytes=4 lines=32 sectors=32 run=4 sharers=128 footprint=128{{$}}
// CHECK-NEXT:  write shared instructions=1 bytes=4 wavefronts=32{{$}}
// memlift-launch: columns<<<128, 32>>>(data(32*64), zeros(128*32))
__global__ void columns(const float *in, float *out) {
  __shared__ float tile[32][32];
  tile[threadIdx.x][0] = in[threadIdx.x * 64];
  __syncthreads();
  out[blockIdx.x * 32 + threadIdx.x] = tile[31 - threadIdx.x][0];
}

// A test that the loop does not change leaves the count to the other, and a loaded index costs a second round trip.
// CHECK-LABEL: kernel gathers
// CHECK:       body {{[0-9]+}} trips=300
// CHECK-NEXT:  read global instructions=600 bytes=4 lines=1 sectors=4
// CHECK-NEXT:  read global instructions=600 bytes=4 {{.*}} depth=1
// memlift-launch: gathers<<<128, 64>>>(8192, 300, indices(8192*300, 1048576), data(1048576), zeros(8192))
__global__ void gathers(int n, int steps, const int *list, const float *table, float *out) {
  const int own = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int step = 0; own < n && step < steps; ++step)
    sum += table[list[step * n + own]];
  out[own] = sum;
}

// With no launch, the tile gives the block's shape.
// CHECK-LABEL: kernel unlaunched
// CHECK:       guessed workload blocks=256 threads=128
// CHECK:       guessed workload blocks=16384 threads=128
__global__ void unlaunched(int width, const float *in, float *out) {
  __shared__ float tile[8][16];
  const int at = (blockIdx.y * 8 + threadIdx.y) * width + blockIdx.x * 16 + threadIdx.x;
  tile[threadIdx.y][threadIdx.x] = in[at];
  __syncthreads();
  out[at] = tile[7 - threadIdx.y][threadIdx.x];
}

// Rows whose ends are loaded go through their buffer once in all, and the second loop reads what the first has read.
// CHECK-LABEL: kernel ragged
// CHECK:       body {{[0-9]+}} trips=100 unroll=4
// CHECK-NOT:   again
// CHECK:       body {{[0-9]+}} trips=100 unroll=4
// CHECK:       read global {{.*}} again
// memlift-launch: ragged<<<128, 64>>>(ascending(8193, 100), data(8192*100), zeros(8192))
__global__ void ragged(const int *offsets, const float *values, float *out) {
  const int own = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0, spread = 0;
  for (int at = offsets[own]; at < offsets[own + 1]; ++at)
    sum += values[at];
  for (int at = offsets[own]; at < offsets[own + 1]; ++at)
    spread += fabsf(values[at] - sum);
  out[own] = spread;
}
