// A rewrite of a thread's streams is `same` only once its fast path has run. Inference reaches it, and the slow ones.
// DEFINE: %{verify} = %{status} memlift verify %s --rules=run-ahead,sink-store %{every-site} --arch=sm_90
// RUN: %{verify} --no-infer 2>&1 | FileCheck %s --check-prefix=LINES
// RUN: %{verify} --format=json | FileCheck %s --check-prefix=INFERRED

// LINES-DAG: 'overlapped' is unchecked: no launch ran the rewritten loop
// memlift-launch: overlapped<<<1, 32>>>(data(71*32), alias(0, 32), 70)
__global__ void overlapped(const unsigned *in, unsigned *out, int steps) {
  unsigned sum = 0;
  for (int t = 0; t < steps; ++t)
    out[t * 32 + threadIdx.x] = sum = 3 * sum + in[t * 32 + threadIdx.x];
}

// Three trips go through the same lambda and header functions as a whole batch, but for one.
// LINES-DAG: 'short_loop' is unchecked: no launch ran the rewritten loop
// memlift-launch: short_loop<<<1, 32>>>(data(3*32), zeros(3*32), 3)
__global__ void short_loop(const unsigned *in, unsigned *out, int steps) {
  unsigned sum = 0;
  for (int t = 0; t < steps; ++t)
    out[t * 32 + threadIdx.x] = sum = 5 * sum + in[t * 32 + threadIdx.x];
}

// The first loop's batches must not pass for the second's.
// LINES-DAG: 'one_of_two' is unchecked: no launch ran the rewritten loop
// memlift-launch: one_of_two<<<1, 32>>>(data(64*32), zeros(64*32), 64, 2)
__global__ void one_of_two(const unsigned *in, unsigned *out, int first, int second) {
  unsigned sum = 0;
  for (int t = 0; t < first; ++t)
    out[t * 32 + threadIdx.x] = sum = 7 * sum + in[t * 32 + threadIdx.x];
  for (int t = 0; t < second; ++t)
    out[t * 32 + threadIdx.x] = sum = 9 * sum + in[t * 32 + threadIdx.x];
}

// Each trip waited for its load. A warp's access is 4 sectors.
// LINES-DAG: remark: global-memory traffic of 'counted', counted on the CPU: 512 -> 512 sectors, 64 -> {{[2-8]|16}} round trips
// LINES-DAG: fast-paths.cu:[[#@LINE+5]]: note: 512 -> 512 sectors, 64 -> {{[0-9]+}} round trips
// LINES-DAG: counted {{.*}} same (cpu, 1 launch)
// memlift-launch: counted<<<1, 32>>>(data(64*32), zeros(64*32), 64)
__global__ void counted(const unsigned *in, unsigned *out, int steps) {
  unsigned sum = 0;
  for (int t = 0; t < steps; ++t)
    out[t * 32 + threadIdx.x] = sum = 11 * sum + in[t * 32 + threadIdx.x];
}
// LINES: exit 3

// With no launch line, a loop that strides over the grid is lengthened, cut short, and run on odd and shared buffers.
// INFERRED:      "kernel": "strided"
// INFERRED:      "verdict": "same"
// INFERRED:      "launchLines": [
// INFERRED-DAG:  strided<<<1, {{[0-9]+}}>>>(data([[#]]), data([[#]]), {{[0-9][0-9][0-9][0-9]+}})
// INFERRED-DAG:  strided<<<2, 40>>>(
// INFERRED-DAG:  >>>(data({{[0-9][0-9][0-9][0-9]+}}, 1), data(
// INFERRED-DAG:  strided<<<1, 1>>>(data([[#]]), alias(0, 1), 160)
// INFERRED-DAG:  strided<<<1, 1>>>(alias(1, 1), data([[#]]), 160)
// INFERRED:      exit 0
__global__ void strided(const float *in, float *out, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    out[i] = 2 * in[i];
}
