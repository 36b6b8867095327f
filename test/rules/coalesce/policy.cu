// Which sites plain `lint` takes.
// RUN: not memlift lint --missed --rules=coalesce,stage,vectorize,run-ahead %s -- -arch=sm_90 | FileCheck %s --check-prefix=TAKEN
// RUN: memlift lint --missed --rules=coalesce --kernel=first_match %s -- -arch=sm_90 | FileCheck %s --check-prefix=ALONE

// The loop that only loads gains too little to pay for a buffer, but can use that of the loop that stores.
// memlift-launch: normalise<<<2048, 128>>>(data(128*512), zeros(128*512), 512) first 1
__global__ void normalise(const float *in, float *out, int n) {
  const int r = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  // TAKEN-DAG: :[[@LINE+1]]:3: warning: the warp can move its threads' rows {{.*}} [memlift-coalesce]
  for (int j = 0; j < n; ++j)
    sum += in[r * n + j];
  // TAKEN-DAG: :[[@LINE+1]]:3: warning: the warp can move its threads' rows {{.*}} [memlift-coalesce]
  for (int j = 0; j < n; ++j)
    out[r * n + j] = in[r * n + j] / sum;
}

// memlift-launch: nearest<<<64, 128>>>(data(3*8192), 8192, data(8192))
__global__ void nearest(const float *points, int m, float *best) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float own = best[i];
  float least = 1e30f;
  // TAKEN-DAG: :[[@LINE+1]]:3: warning: what all threads of a warp read {{.*}} [memlift-stage]
  for (int j = 0; j < m; ++j)
    least = fminf(least, fabsf(points[3 * j] - own) + points[3 * j + 1] + points[3 * j + 2]);
  best[i] = least;
}

__global__ void first_match(const int *keys, int m, int *out, int n) {
  const int r = blockIdx.x * blockDim.x + threadIdx.x;
  for (int k = 0; k < m; ++k)
    if (keys[k] == r)
      // ALONE: :[[@LINE+1]]:7: remark: rows not coalesced: a warp's threads seldom get there together
      for (int j = 0; j < n; ++j)
        out[r * n + j] = k;
}
