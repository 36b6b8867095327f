// What the host functions of memlift.cuh ask of the runtime, whose calls the linker turns to the ones here.
// RUN: nvcc -std=c++14 -arch=sm_80 -I %{header} %s %S/Inputs/namesake.cu -o %t -Xlinker --wrap=cudaFuncSetAttribute,--wrap=cudaFuncGetAttributes \
// RUN:   -Xlinker --wrap=cudaLaunchKernel,--wrap=cudaLaunchKernelExC
// RUN: %t | FileCheck %s --match-full-lines
#include "memlift.cuh"

#include <cstdio>

struct Tiles {
  float tile[3][6000];
};
static __global__ void moved(int, memlift::dynamic_shared<Tiles>) {}
size_t bytesOfNamesake();
__global__ void staged(int, memlift::dynamic_stages<2>) {}

static int Arch = 80, Room = 99 * 1024;

static cudaError_t show(size_t Bytes, void **Arguments) {
  printf("launch %zu bytes, %d, %u\n", Bytes, *(int *)Arguments[0], *(unsigned *)Arguments[1]);
  return cudaSuccess;
}

extern "C" {
cudaError_t __wrap_cudaFuncSetAttribute(const void *, cudaFuncAttribute Which, int Value) {
  printf("%s %d\n", Which == cudaFuncAttributeMaxDynamicSharedMemorySize ? "limit" : "other", Value);
  return Value <= Room ? cudaSuccess : cudaErrorInvalidValue;
}
cudaError_t __wrap_cudaFuncGetAttributes(cudaFuncAttributes *Has, const void *) {
  Has->ptxVersion = Arch;
  Has->sharedSizeBytes = 1024;
  Has->maxDynamicSharedSizeBytes = 47 * 1024;
  return cudaSuccess;
}
cudaError_t __wrap_cudaLaunchKernel(const void *, dim3, dim3, void **Arguments, size_t Bytes, cudaStream_t) {
  return show(Bytes, Arguments);
}
cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t *Config, const void *, void **Arguments) {
  return show(Config->dynamicSmemBytes, Arguments);
}
}

int main() {
  // CHECK:      limit 72000
  // CHECK-NEXT: 72000
  printf("%zu\n", memlift::shared_bytes(moved));

  // Another source has a kernel and a struct of the same names.
  // CHECK-NEXT: limit 64000
  // CHECK-NEXT: 64000
  printf("%zu\n", bytesOfNamesake());

  // Stages start on 128 bytes. The limit rises only if it has to, and a launch that cannot grow stays as it was.
  // CHECK-NEXT: 512
  // CHECK-NEXT: limit 100352
  // CHECK-NEXT: 100352
  // CHECK-NEXT: 50177
  for (size_t Bytes : {130, 50176, 50177})
    printf("%zu\n", memlift::shared_bytes(staged, Bytes));

  // CHECK-NEXT: launch 256 bytes, 7, 100
  // CHECK-NEXT: launch 256 bytes, 7, 100
  int Seven = 7;
  void *Arguments[] = {&Seven};
  cudaLaunchKernel(staged, 1, 1, memlift::launch_arguments(staged, Arguments, 100), memlift::shared_bytes(staged, 100));
  cudaLaunchConfig_t Config = {};
  Config.dynamicSmemBytes = 100;
  cudaLaunchKernelEx(memlift::launch_config(staged, &Config), staged, Seven, Config.dynamicSmemBytes);

  // CHECK-NEXT: 130
  Arch = 75;
  printf("%zu\n", memlift::shared_bytes(staged, 130));

  // Where the stages do not fit, the launch succeeds, and the kernel traps for want of them.
  // CHECK-NEXT: limit 72000
  // CHECK-NEXT: 0
  Room = 64 * 1024;
  printf("%zu\n", memlift::shared_bytes(moved));
}
