// The executor fuses the multiplies and adds that ptxas does. a * a is 1 + 2^-11 + 2^-24, and rounds to c, so a
// difference is 0 unless it is fused. SASS holds what ptxas makes of the same PTX.
// RUN: nvcc -ptx -lineinfo -arch=sm_90 %s -o %t.ptx && run-ptx %t.ptx %s | FileCheck %s --implicit-check-not=also
// RUN: not grep fma %t.ptx
// RUN: nvcc -cubin -arch=sm_90 %t.ptx -o %t.cubin
// RUN: cuobjdump -sass %t.cubin | grep -oE 'Function : \w+|[FD](FMA|MUL|ADD)' | tr '\n' ' ' | sed 's/Function :/\n/g' \
// RUN:   | FileCheck %s --check-prefix=SASS --match-full-lines
#define KERNEL extern "C" __global__ void
#define OPERANDS const float a = x[0], b = x[1], c = x[2]

// LAUNCH: minus 1 1 bytes(0008803f0008803f0010803f) zeros(2) hex=1
// CHECK: minus: ok 000080B300008033
// SASS-DAG: minus FFMA FFMA
KERNEL minus(const float *x, float *out) {
  OPERANDS;
  const float product = a * b;
  out[0] = c - product;
  out[1] = product - c;
}

// LAUNCH: negated 1 1 bytes(0008803f0008803f001080bf) zeros(1) hex=1
// CHECK: negated: ok 000080B3
// SASS-DAG: negated FFMA
KERNEL negated(const float *x, float *out) {
  OPERANDS;
  out[0] = -(a * b) - c;
}

// LAUNCH: stored 1 1 bytes(0008803f0008803f0010803f) zeros(2) hex=1
// CHECK: stored: ok 000000000010803F
// SASS-DAG: stored FMUL FADD
KERNEL stored(const float *x, float *out) {
  OPERANDS;
  out[0] = c - a * b;
  out[1] = a * b;
}

// LAUNCH: rounded 1 1 bytes(0008803f0008803f0010803f) zeros(1) hex=1
// CHECK: rounded: ok 00000000
// SASS-DAG: rounded FMUL FADD
KERNEL rounded(const float *x, float *out) {
  OPERANDS;
  out[0] = c - __fmul_rn(a, b);
}

// LAUNCH: invariant 1 1 bytes(0008803f0008803f0010803f) zeros(1) 1 hex=1
// CHECK: invariant: ok 00000000
// SASS-DAG: invariant FMUL FADD
KERNEL invariant(const float *x, float *out, int n) {
  const float product = x[0] * x[1];
#pragma unroll 1
  for (int i = 0; i < n; ++i)
    out[i] = x[i + 2] - product;
}

// Of two products the first is fused, unless it has another use.
// LAUNCH: first 1 1 bytes(0008803f0008803f0008803f0008803f) zeros(1) hex=1
// CHECK: first: ok 00008033
// SASS-DAG: first FMUL FFMA
KERNEL first(const float *x, float *out) { out[0] = x[0] * x[1] - x[2] * x[3]; }

// LAUNCH: second 1 1 bytes(0008803f0008803f0008803f0008803f0010803f) zeros(2) hex=1
// CHECK: second: ok 000080B300000000
// SASS-DAG: second FMUL {{FFMA FADD|FADD FFMA}}
KERNEL second(const float *x, float *out) {
  const float shared = x[0] * x[1], c = x[4];
  out[0] = shared - x[2] * x[3];
  out[1] = c - shared;
}

// The same with 1 + 2^-27.
// LAUNCH: doubles 1 1 bytes(000000020000f03f000000020000f03f000000040000f03f) zeros(2) hex=1
// CHECK: doubles: ok 00000000000090BC
// SASS-DAG: doubles DFMA
KERNEL doubles(const double *x, double *out) { out[0] = x[2] - x[0] * x[1]; }
