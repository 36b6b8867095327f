// Advances an array of 28-byte particle structs into a second array; every field is written.
// arch: sm_90
// expect: coalesce rewrite
// memlift-launch: advance<<<2, 128>>>(data(200), zeros(200), 200, 0.01f)
// memlift-launch: advance<<<1, 128>>>(data(33, 1), zeros(33, 3), 33, 0.01f)
// memlift-launch: advance<<<1, 128>>>(data(1), zeros(1), 1, 0.01f)
// memlift-launch: advance<<<1, 128>>>(data(70), alias(0), 70, 0.01f)
#include <cuda_runtime.h>

struct Particle {
  float x, y, z;
  float vx, vy, vz;
  float age;
};

__global__ void advance(const Particle* now, Particle* next, int n, float dt) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;

  Particle p = now[i];
  p.vz -= 9.81f * dt;
  p.x += p.vx * dt;
  p.y += p.vy * dt;
  p.z += p.vz * dt;
  p.age += dt;
  next[i] = p;
}

void run_advance(const Particle* now, Particle* next, int n, float dt) {
  constexpr int kThreads = 128;
  advance<<<(n + kThreads - 1) / kThreads, kThreads>>>(now, next, n, dt);
}
