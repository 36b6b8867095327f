// NVRTC builds memlift.cuh, with its fast paths and with its fallbacks.
// REQUIRES: nvrtc
// RUN: %{python} %S/Inputs/nvrtc.py %{nvrtc} %s -I%{header} -arch=sm_80
// RUN: %{python} %S/Inputs/nvrtc.py %{nvrtc} %s -I%{header} -arch=sm_90
#include "memlift.cuh"

extern "C" __global__ void broadcast(float4 *all, const float4 *in) {
  __shared__ float4 tile[64];
  memlift::copy_async(tile[threadIdx.x], in[threadIdx.x]);
  memlift::wait_copies();
  memlift::multicast_store(all[threadIdx.x], tile[threadIdx.x]);
  memlift::hinted(all[64 + threadIdx.x]) = tile[threadIdx.x];
}
