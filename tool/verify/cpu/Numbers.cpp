#include "tool/verify/cpu/Numbers.h"

#include <cmath>

using namespace llvm;

namespace memlift::cpu {

namespace {

struct Format {
  int Exponent, Fraction;
  int bias() const { return (1 << (Exponent - 1)) - 1; }
  uint64_t sign() const { return uint64_t(1) << (Exponent + Fraction); }
  uint64_t infinity() const { return sign() - (uint64_t(1) << Fraction); }
};

} // namespace

/// A tf32 is the top 19 bits of its register.
constexpr unsigned TF32Padding = 13;

static Format formatOf(Type Ty) {
  switch (Ty.Class) {
  case Type::Half:
    return {5, 10};
  case Type::BFloat:
    return {8, 7};
  case Type::TF32:
    return {8, 10};
  case Type::E4M3:
    return {4, 3};
  case Type::E5M2:
    return {5, 2};
  default:
    return Ty.Bits == 32 ? Format{8, 23} : Format{11, 52};
  }
}

static double powerOfTwo(int Exponent) { return asDouble(uint64_t(Exponent + 1023) << 52); }

uint64_t flushSubnormal(uint64_t Bits, Type Ty) {
  const Format F = formatOf(Ty);
  return Bits & F.infinity() ? Bits : Bits & F.sign();
}

double toReal(uint64_t Bits, Type Ty, bool Flush) {
  if (Flush)
    Bits = flushSubnormal(Bits, Ty);
  if (Ty.Class == Type::Float)
    return Ty.Bits == 32 ? asFloat(Bits) : asDouble(Bits);
  if (Ty.Class == Type::TF32)
    Bits >>= TF32Padding;
  const Format F = formatOf(Ty);
  const uint64_t Magnitude = Bits & (F.sign() - 1), One = uint64_t(1) << F.Fraction;
  const int Exponent = Magnitude >> F.Fraction;
  double Value = double(int64_t(Exponent ? One + Magnitude % One : Magnitude)) *
                 powerOfTwo(std::max(Exponent, 1) - F.bias() - F.Fraction);
  // e4m3 has no infinity, and one NaN.
  if (Ty.Class == Type::E4M3 ? Magnitude == F.sign() - 1 : Magnitude >= F.infinity())
    Value = Magnitude == F.infinity() ? INFINITY : NAN;
  return Bits & F.sign() ? -Value : Value;
}

/// Works on integers, so it does not depend on the host's rounding mode.
static uint64_t narrow(double Value, Type Ty, Rounding Round, bool Finite) {
  const Format F = formatOf(Ty);
  if (std::isnan(Value))
    return F.sign() - 1;
  const bool Negative = std::signbit(Value);
  const uint64_t Sign = Negative ? F.sign() : 0, Raw = bit_cast<uint64_t>(std::fabs(Value));
  const uint64_t Largest = Ty.Class == Type::E4M3 ? F.sign() - 2 : F.infinity() - 1;
  if (std::isinf(Value))
    return Sign | (Finite ? Largest : Largest + 1);
  const int Exponent = int(Raw >> 52) - 1023 + F.bias();
  const uint64_t Hidden = uint64_t(1) << 52, Significand = Raw % Hidden + (Raw >= Hidden ? Hidden : 0);
  const int Dropped = std::min(52 - F.Fraction + std::max(1 - Exponent, 0), 62);
  const uint64_t Half = uint64_t(1) << (Dropped - 1), Rest = Significand & (2 * Half - 1);
  uint64_t Magnitude = (Significand >> Dropped) + (uint64_t(std::max(Exponent - 1, 0)) << F.Fraction);
  const bool Outward = Round == (Negative ? Rounding::Down : Rounding::Up);
  if (Round == Rounding::Nearest)
    Magnitude += Rest > Half || (Rest == Half && Magnitude % 2);
  else
    Magnitude += Round == Rounding::Away ? Rest >= Half : Outward && Rest;
  const bool Overflows = !Finite && (Outward || Round == Rounding::Nearest || Round == Rounding::Away);
  return Sign | std::min(Magnitude, Largest + Overflows);
}

uint64_t fromReal(double Value, Type Ty, Rounding Round, bool Finite) {
  if (Ty.Class == Type::Float)
    return Ty.Bits == 32 ? bitsOf(float(Value)) : bitsOf(Value);
  return narrow(Value, Ty, Round, Finite) << (Ty.Class == Type::TF32 ? TF32Padding : 0);
}

} // namespace memlift::cpu
