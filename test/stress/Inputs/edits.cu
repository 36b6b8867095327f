// One kernel for each kind of edit that the rules make. mutate.py breaks their rewrites.
// A blank line parts the kernels, and a type that a kernel uses starts with the kernel's name.
// A `knob` line gives a setting for that kernel alone.
constexpr int T = 32;

// memlift-launch: copy_once<<<1, 64>>>(data(255), zeros(64))
__global__ void copy_once(const float *in, float *out) {
  __shared__ float s[4 * T];
  for (int i = threadIdx.x; i < 4 * T; i += blockDim.x)
    s[i] = in[2 * i];
  __syncthreads();
  out[threadIdx.x] = s[127 - threadIdx.x] - s[threadIdx.x ^ T];
}

// memlift-launch: own_slot<<<1, 64>>>(data(64), data(64), zeros(64))
__global__ void own_slot(const float4 *in, const float *weights, float *out) {
  __shared__ float4 s[2 * T];
  s[threadIdx.x] = in[threadIdx.x];
  const float weight = weights[threadIdx.x];
  s[threadIdx.x].w *= weight;
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x ^ T].x + s[threadIdx.x ^ T].w;
}

// memlift-launch: source_written<<<1, 64>>>(data(64), zeros(64))
__global__ void source_written(int *in, int *out) {
  __shared__ int s[2 * T];
  s[threadIdx.x] = in[threadIdx.x];
  in[threadIdx.x] = 0;
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x ^ T];
}

// memlift-launch: zero_fill<<<1, 64>>>(data(40), data(40), 40, zeros(64))
__global__ void zero_fill(const float *in, const float4 *wide, int n, float *out) {
  __shared__ float s[2 * T];
  __shared__ float4 w[2 * T];
  const int t = threadIdx.x;
  s[t] = t < n ? in[t] : 0.0f;
  w[t] = t < n ? wide[t] : make_float4(0, 0, 0, 0);
  __syncthreads();
  out[t] = s[t ^ T] + w[t ^ 2].w;
}

// memlift-launch: other_fill<<<1, 64>>>(data(40), 40, zeros(64))
__global__ void other_fill(const float *in, int n, float *out) {
  __shared__ float s[2 * T];
  const int t = threadIdx.x;
  s[t] = t < n ? in[t] : -0.0f;
  __syncthreads();
  out[t] = s[t ^ T];
}

struct pieces_point {
  float x, y, z;
};
// memlift-launch: pieces<<<1, 64>>>(data(64), zeros(64))
__global__ void pieces(const pieces_point *in, float *out) {
  __shared__ pieces_point s[2 * T];
  s[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x ^ T].x + s[threadIdx.x ^ 2].y + s[threadIdx.x ^ 3].z;
}

// memlift-launch: wide_loop<<<1, 64>>>(data(200), 200, zeros(64))
// memlift-launch: wide_loop<<<1, 64>>>(data(201), 201, zeros(64))
// memlift-launch: wide_loop<<<1, 64>>>(data(200, 2), 200, zeros(64))
// memlift-launch: wide_loop<<<1, 32>>>(data(400), 400, zeros(32))
__global__ void wide_loop(const float *in, int n, float *out) {
  __shared__ float s[16 * T];
  for (int i = threadIdx.x; i < 16 * T; i += 2 * T)
    s[i] = i < n ? in[i] : 1.0f;
  __syncthreads();
#pragma unroll 1
  for (int i = 0; i < 16 * T; i += 2 * T)
    out[threadIdx.x] += s[i + blockDim.x - 1 - threadIdx.x];
}

// memlift-launch: wide_run<<<1, 64>>>(data(128), zeros(64))
// memlift-launch: wide_run<<<1, 64>>>(data(128, 1), zeros(64))
__global__ void wide_run(const double *in, double *out) {
  __shared__ double s[4 * T];
  s[2 * threadIdx.x] = in[2 * threadIdx.x];
  s[2 * threadIdx.x + 1] = in[2 * threadIdx.x + 1];
  __syncthreads();
  out[threadIdx.x] = s[127 - threadIdx.x] - s[threadIdx.x];
}

// memlift-launch: staged<<<1, 64>>>(data(0), 0, zeros(64))
// memlift-launch: staged<<<1, 64>>>(data(64), 1, zeros(64))
// memlift-launch: staged<<<1, 64>>>(data(320), 5, zeros(64))
__global__ void staged(const int *in, int n, int *out) {
  __shared__ int s[2 * T];
  int acc = 0;
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    in += 2 * T;
    acc = acc * 3 + s[threadIdx.x ^ T];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// memlift-launch: early_exit<<<1, 64>>>(data(320), 5, 9, zeros(64))
// memlift-launch: early_exit<<<1, 64>>>(data(320), 5, 2, zeros(64))
__global__ void early_exit(const int *in, int n, int stop, int *out) {
  __shared__ int s[2 * T];
  int acc = 0;
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    if (k == stop)
      break;
    s[threadIdx.x] = in[k * 2 * T + threadIdx.x];
    __syncthreads();
    acc = acc * 3 + s[threadIdx.x ^ T];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// memlift-launch: do_while<<<1, 64>>>(data(64), 1, zeros(64))
// memlift-launch: do_while<<<1, 64>>>(data(320), 5, zeros(64))
__global__ void do_while(const int *in, int n, int *out) {
  __shared__ int s[2 * T];
  int acc = 0, k = 0;
#pragma unroll 1
  do {
    s[threadIdx.x] = in[k * 2 * T + threadIdx.x];
    __syncthreads();
    acc = acc * 3 + s[threadIdx.x ^ T];
    __syncthreads();
    ++k;
  } while (k < n);
  out[threadIdx.x] = acc;
}

// memlift-launch: registers<<<1, 64>>>(data(0), 0, zeros(64))
// memlift-launch: registers<<<1, 64>>>(data(257), 257, zeros(64))
// memlift-launch: registers<<<1, 64>>>(data(384), 384, zeros(64))
__global__ void registers(const short *in, int n, int *out) {
  __shared__ int s[4 * T];
  int acc = 0;
#pragma unroll 1
  for (int k = 0; k < n; k += 4 * T) {
    for (int i = 0; i < 2; ++i)
      s[i * 2 * T + threadIdx.x] = k + i * 2 * T + threadIdx.x < n ? 2 * in[k + i * 2 * T + threadIdx.x] : 1;
    __syncthreads();
    acc = acc * 3 + s[127 - threadIdx.x] - s[threadIdx.x ^ T];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// memlift-launch: mixed<<<1, 64>>>(data(320), data(320), 5, zeros(64))
__global__ void mixed(const short *a, const int *b, int n, int *out) {
  __shared__ int converted[2 * T], straight[2 * T];
  int acc = 0;
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    converted[threadIdx.x] = a[k * 2 * T + threadIdx.x];
    straight[threadIdx.x] = b[k * 2 * T + threadIdx.x];
    __syncthreads();
    acc = acc * 3 + converted[threadIdx.x ^ T] - straight[63 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// memlift-launch: barrier_after<<<1, 64>>>(data(640), 5, zeros(64))
__global__ void barrier_after(const int *in, int n, int *out) {
  __shared__ int s[2 * T];
  int acc = 0;
#pragma unroll 1
  for (int row = 0; row < 2; ++row) {
#pragma unroll 1
    for (int k = 0; k < n; ++k) {
      s[threadIdx.x] = in[(row * n + k) * 2 * T + threadIdx.x];
      __syncthreads();
      acc = acc * 3 + s[threadIdx.x ^ T];
      __syncthreads();
    }
  }
  out[threadIdx.x] = acc;
}

// memlift-launch: barrier_before<<<1, 64>>>(data(320), 5, zeros(64))
__global__ void barrier_before(int *in, int n, int *out) {
  __shared__ int s[2 * T];
  in[threadIdx.x ^ T] = threadIdx.x;
  int acc = 0;
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    __syncthreads();
    s[threadIdx.x] = in[k * 2 * T + threadIdx.x];
    __syncthreads();
    acc = acc * 3 + s[threadIdx.x ^ T];
  }
  out[threadIdx.x] = acc;
}

// memlift-launch: barrier_kept<<<1, 64>>>(data(320), 5, zeros(64))
__global__ void barrier_kept(const int *in, int n, int *out) {
  __shared__ int s[2 * T], sums[2 * T];
  int acc = 0;
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * 2 * T + threadIdx.x];
    sums[63 - threadIdx.x] = acc + k;
    __syncthreads();
    acc = s[threadIdx.x ^ T] - sums[threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}

// memlift-launch: wide_block<<<1, dim3(16, 4)>>>(data(64), 16, zeros(64))
// memlift-launch: wide_block<<<1, dim3(16, 4)>>>(data(64, 1), 16, zeros(64))
// memlift-launch: wide_block<<<1, dim3(16, 4)>>>(data(80), 20, zeros(64))
// memlift-launch: wide_block<<<1, dim3(12, 4)>>>(data(64), 16, zeros(64))
__global__ void wide_block(const short *in, int pitch, int *out) {
  __shared__ short s[4][16];
  s[threadIdx.y][threadIdx.x] = in[threadIdx.y * pitch + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 16 + threadIdx.x] = s[threadIdx.y ^ 1][threadIdx.x ^ 1];
}

// knob: tiles=2
// memlift-launch: grouped<<<1, 64>>>(data(64), 1, zeros(64))
// memlift-launch: grouped<<<1, 64>>>(data(576), 9, zeros(64))
__global__ void grouped(const int *in, int n, int *out) {
  __shared__ int s[2 * T];
  int acc = 0;
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * 2 * T + threadIdx.x];
    __syncthreads();
    acc = acc * 3 + s[threadIdx.x ^ T];
    __syncthreads();
  }
  out[threadIdx.x] = acc;
}
