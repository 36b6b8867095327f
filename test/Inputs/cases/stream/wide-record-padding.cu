// Trap: every field of a 16-byte record is assigned, but its five padding bytes are not.
// arch: sm_90
// expect: vectorize either
// memlift-launch: fill_events<<<2, 32>>>(data(45), data(45*16), 45, 7)
// memlift-launch: fill_events<<<1, 32>>>(data(9, 1), data(9*16, 4), 9, 7)
// memlift-launch: fill_events<<<1, 32>>>(data(1), data(16), 1, 7)
#include <cuda_runtime.h>
#include <stdint.h>

struct Event {
  uint8_t kind;
  float energy;
  uint16_t detector;
  int32_t serial;
};

__global__ void fill_events(const float* energy, void* buffer, int n, int detector) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;

  float e = energy[i];
  Event* event = static_cast<Event*>(buffer) + i;
  event->kind = e > 1.0f ? 2 : 1;
  event->energy = e;
  event->detector = (uint16_t)detector;
  event->serial = i;
}
