// Four tiles a stage. The loop is bound by arithmetic, so all there is to save is barriers and loop overhead.
#include "../kernels.h"
#include "async.cuh"

constexpr int kThreads = 128, kBodiesPerStage = 4 * kThreads, kStages = 2;

// nearest variant: nbody stages=2 tiles=4 l2=128
__global__ void __launch_bounds__(kThreads, 8)
    nbody(int count, const float4 *__restrict__ bodies, float softening2, float4 *__restrict__ accelerations) {
  __shared__ float4 others[kStages][kBodiesPerStage];
  const int index = blockIdx.x * kThreads + threadIdx.x;
  const float4 self = bodies[min(index, count - 1)];
  const int padded = stepsFor(count, kThreads) * kThreads;

  float4 acceleration = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
  pipeline<kStages>(
      stepsFor(count, kBodiesPerStage),
      [&](int step, int stage) {
#pragma unroll
        for (int first = 0; first < kBodiesPerStage; first += kThreads) {
          const int other = step * kBodiesPerStage + first + threadIdx.x;
          copy16(&others[stage][first + threadIdx.x], bodies + other, other < count);
        }
      },
      [&](int step, int stage) {
        const int end = min(kBodiesPerStage, padded - step * kBodiesPerStage);
#pragma unroll 1
        for (int first = 0; first < end; first += 32) {
#pragma unroll
          for (int i = 0; i < 32; ++i) {
            const float4 other = others[stage][first + i];
            const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
            const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening2);
            const float strength = other.w * inverse * inverse * inverse;
            acceleration.x += dx * strength;
            acceleration.y += dy * strength;
            acceleration.z += dz * strength;
          }
        }
      });
  if (index < count)
    accelerations[index] = acceleration;
}
