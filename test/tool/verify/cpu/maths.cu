// The maths library is ordinary PTX. The expected values are those of the host's library.
// RUN: nvcc -ptx -lineinfo -arch=sm_80 %s -o %t.ptx && run-ptx %t.ptx %s | FileCheck %s --implicit-check-not=also
// RUN: nvcc -ptx -use_fast_math -arch=sm_75 %s -o %t.ptx && run-ptx %t.ptx %s | FileCheck %s --implicit-check-not=also
#include <cassert>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define NEAR(value, expected, error) assert(fabs(double(value) - (expected)) <= (error) * fabs(expected))

// The argument is 1, which the compiler cannot know.
template <class Real> __device__ void functions(Real one, double error) {
  const Real x = one * Real(0.75);
  NEAR(sin(x), 0.6816387600233341, error);
  NEAR(cos(x), 0.7316888688738209, error);
  NEAR(tan(x), 0.9315964599440725, error);
  NEAR(asin(x), 0.848062078981481, error);
  NEAR(atan2(x, -one), 2.498091544796509, error);
  NEAR(exp(x), 2.117000016612675, error);
  NEAR(expm1(x), 1.1170000166126748, error);
  NEAR(log(x), -0.2876820724517809, error);
  NEAR(log1p(x), 0.5596157879354227, error);
  NEAR(pow(x, one * Real(2.5)), 0.48713928962874675, error);
  NEAR(tanh(x), 0.6351489523872873, error);
  NEAR(erf(x), 0.7111556336535151, error);
  NEAR(lgamma(x), 0.20328095143129538, error);
  NEAR(cbrt(x), 0.9085602964160698, error);
  NEAR(rsqrt(x), 1.1547005383792517, error);
  NEAR(hypot(x, one), 1.25, error);
  NEAR(fmod(10 * one, x), 0.25, error);
  assert(round(x + x) == 2 && rint(x + x + one) == 2 && floor(-x) == -1 && isnan(log(-x)) && isinf(one / (one - 1)));
}

extern "C" __global__ void library(int one) {
  functions<float>(one, 2e-6);
  functions<double>(one, 4e-15);
  // A large argument takes the slow reduction, with its table and carry chains.
  NEAR(sin(1e22 * one), -0.8522008497671888, 4e-15);
  NEAR(sinf(1048576.0f * one), 0.3304931400217347, 2e-6);
}
// LAUNCH: library 1 1 1
// CHECK: library: ok{{$}}

extern "C" __global__ void halves(int one, __half2 *sum) {
  const __half h = __float2half(0.75f * one);
  const __half2 pair = __hfma2(__halves2half2(h, -h), __float2half2_rn(2), __floats2half2_rn(1, 4));
  assert(__low2float(pair) == 2.5f && __high2float(pair) == 2.5f && __hgt(h, __hneg(h)) && __hbeq2(pair, pair));
  NEAR(__half2float(hexp(h)), 2.117, 1e-3);
  NEAR(__half2float(__hdiv(h, __int2half_rn(7))), 0.107142, 1e-3);
  NEAR(__low2float(h2sqrt(pair)), 1.58113, 1e-3);
  const __nv_bfloat16 b = __float2bfloat16(257.0f * one);
  assert(__bfloat162float(b) == 256);
#if __CUDA_ARCH__ >= 800
  assert(__bfloat162float(b * b + b) == 65536 && __bfloat162float(__hmax(b, -b)) == 256);
#endif
  atomicAdd(sum, pair);
}
// Four times 2.5 is 0x4900.
// LAUNCH: halves 1 4 1 zeros(1) hex=0
// CHECK: halves: ok 00490049{{$}}
