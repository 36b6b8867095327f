// All-pairs gravity: each thread sums the pull on one body, a tile of the others at a time.
#include "kernels.h"

constexpr int kBodiesPerTile = 128;

__device__ __forceinline__ void addPull(float4 &acceleration, float4 self, float4 other, float softening2) {
  const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
  const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening2);
  const float strength = other.w * inverse * inverse * inverse;
  acceleration.x += dx * strength;
  acceleration.y += dy * strength;
  acceleration.z += dz * strength;
}

// memlift-launch: nbody<<<1, 128>>>(1100, data(1100), 0.01f, zeros(128))
// memlift-launch: nbody<<<2, 128>>>(130, data(130), 0.01f, zeros(130))
// memlift-launch: nbody<<<1, 128>>>(7, data(7), 0.01f, zeros(7))
__global__ void __launch_bounds__(kBodiesPerTile)
    nbody(int count, const float4 *__restrict__ bodies, float softening2, float4 *__restrict__ accelerations) {
  __shared__ float4 others[kBodiesPerTile];
  const int index = blockIdx.x * kBodiesPerTile + threadIdx.x;
  const float4 self = bodies[min(index, count - 1)];

  float4 acceleration = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
  for (int first = 0; first < count; first += kBodiesPerTile) {
    // A body with no mass pulls nothing, so zeros pad the last tile.
    const int other = first + threadIdx.x;
    others[threadIdx.x] = other < count ? bodies[other] : make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    __syncthreads();

#pragma unroll 8
    for (int i = 0; i < kBodiesPerTile; ++i)
      addPull(acceleration, self, others[i], softening2);
    __syncthreads();
  }
  if (index < count)
    accelerations[index] = acceleration;
}

void launchNbody(int count, const float4 *bodies, float softening2, float4 *accelerations) {
  nbody<<<blocksFor(count, kBodiesPerTile), kBodiesPerTile>>>(count, bodies, softening2, accelerations);
}
