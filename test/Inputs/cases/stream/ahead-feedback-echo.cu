// Trap: an in-place echo reads the sample that was written `delay` iterations earlier.
// arch: sm_90
// expect: run-ahead either
// memlift-launch: echo<<<1, 32>>>(data(70*20), 70, 20, 1, 0.5f)
// memlift-launch: echo<<<2, 32>>>(data(70*33, 1), 70, 33, 3, 0.5f)
// memlift-launch: echo<<<1, 32>>>(data(90*8), 90, 8, 17, 0.5f)
// memlift-launch: echo<<<1, 32>>>(data(8), 1, 8, 1, 0.5f)
#include <cuda_runtime.h>

__global__ void echo(float* audio, int samples, int channels, int delay, float feedback) {
  int ch = blockIdx.x * blockDim.x + threadIdx.x;
  if (ch >= channels) return;
  for (int t = delay; t < samples; t++)
    audio[t * channels + ch] += feedback * audio[(t - delay) * channels + ch];
}

void run_echo(float* audio, int samples, int channels, int delay, float feedback) {
  echo<<<(channels + 31) / 32, 32>>>(audio, samples, channels, delay, feedback);
}
