// A kernel for each way in which rules build their text. Größe: a word that Latin-1 spells in its own way.
// memlift-launch: product<<<1, dim3(16, 16)>>>(48, data(16*48), data(48*16), zeros(256))
__global__ void product(int depth, const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c) {
  __shared__ float left[16][16];
  __shared__ float right[16][16]; // Größe
  const int x = threadIdx.x, y = threadIdx.y;
  float sum = 0.0f;
  for (int k = 0; k < depth; k += 16) {
    // This comment moves with the copies, whatever the Größe of its lines.
    left[y][x] = a[y * depth + k + x];
    right[y][x] = b[(k + y) * 16 + x]; // And so does this one.
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 16; ++i)
      sum += left[y][i] * right[i][x];
    __syncthreads();
  }
  c[y * 16 + x] = sum;
}

// memlift-launch: transpose<<<1, dim3(32, 32)>>>(data(1024), zeros(1024))
__global__ void transpose(const float *__restrict__ in, float *__restrict__ out) {
  __shared__ float tile[32 * 32];
  tile[threadIdx.y * 32 + threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x * 32 + threadIdx.y]; // NOLINT(memlift-store-hint)
}

// memlift-launch: mirror<<<1, 64>>>(data(1024), zeros(1024))
__global__ void mirror(const float *__restrict__ in, float *__restrict__ out) {
  __shared__ float row[1024];
  __shared__ float turned[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x)
    row[i] = in[i];
  __syncthreads();
  for (int i = threadIdx.x; i < 1024; i += blockDim.x)
    turned[i] = 2.0f * row[1023 - i];
  __syncthreads();
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) {
    out[i] = turned[i];
  }
}

// memlift-launch: lookUp<<<1, 32>>>(64, indices(64, 8), data(8*32), zeros(32))
__global__ void lookUp(int count, const int *__restrict__ picks, const float *__restrict__ table, float *out) {
  // NOLINTNEXTLINE
  out[threadIdx.x] = table[picks[count - 1] * 32 + threadIdx.x];
}

// memlift-launch: scale<<<2, 32>>>(data(64), zeros(64))
__global__ void scale(const float *__restrict__ in, float *__restrict__ out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 2.0f * in[i];
}

// memlift-launch: share<<<1, 32>>>(data(32), replicas(2, 32), multicast(1), 2)
// memlift-multicast: everyone maps peers[0..world)
__global__ void share(const float *__restrict__ in, float *const *peers, float *everyone, int world) {
  const float value = in[threadIdx.x];
  for (int peer = 0; peer < world; ++peer)
    peers[peer][threadIdx.x] = value;
}
