// Conversions between a register's bits and the numbers they stand for.
#pragma once

#include "tool/verify/cpu/Kernel.h"

namespace memlift::cpu {

/// The low bits that the type uses, extended to 64 by its signedness.
inline uint64_t extend(uint64_t Bits, Type Ty) {
  const unsigned Unused = 64 - Ty.Bits;
  return Ty.Class == Type::Signed ? uint64_t(int64_t(Bits << Unused) >> Unused) : Bits << Unused >> Unused;
}

inline float asFloat(uint64_t Bits) { return llvm::bit_cast<float>(uint32_t(Bits)); }
inline double asDouble(uint64_t Bits) { return llvm::bit_cast<double>(Bits); }

// Every computed NaN is the same one. The host's would depend on the order of operands, which a rewrite may change.
inline uint64_t bitsOf(float Value) { return Value == Value ? llvm::bit_cast<uint32_t>(Value) : 0x7FFFFFFF; }
inline uint64_t bitsOf(double Value) { return Value == Value ? llvm::bit_cast<uint64_t>(Value) : 0xFFF8000000000000; }

/// The value of one element of a real type, which is exact. Flush turns a subnormal into zero.
double toReal(uint64_t Bits, Type Ty, bool Flush = false);

/// Rounds to one element of a real type. With Finite, what is too large becomes the largest finite value.
/// For f32 the host's rounding mode is used instead of Round.
uint64_t fromReal(double Value, Type Ty, Rounding Round = Rounding::Nearest, bool Finite = false);

/// Turns a subnormal element into a zero of the same sign.
uint64_t flushSubnormal(uint64_t Bits, Type Ty);

} // namespace memlift::cpu
