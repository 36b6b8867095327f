// Under nvcc's --restrict no two pointer parameters overlap, so the check infers no launch in which they do.
// RUN: sed 's/^#define EARLY 0/#define EARLY 1/' %s > %t.cu
// RUN: %{status} memlift verify %s --against %t.cu | FileCheck %s --check-prefix=ALIASED
// RUN: %{status} memlift verify %s --against %t.cu --format=json -- --restrict | FileCheck %s --implicit-check-not=alias
// ALIASED: alias(
// ALIASED: exit 1
// CHECK: "verdict": "same"
#define EARLY 0
__global__ void __launch_bounds__(32) twice(const int *in, int *out) {
  const int first = in[threadIdx.x];
  out[threadIdx.x] = 1;
  out[threadIdx.x] += EARLY ? first : in[threadIdx.x];
}
