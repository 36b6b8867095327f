// `cvt`, between any two numeric types.
#include "tool/verify/cpu/Decoder.h"
#include "tool/verify/cpu/Numbers.h"

#include <cmath>

using namespace llvm;

namespace memlift::cpu {

using Word = uint64_t;
using Inst = const Instruction &;

/// What Instruction::Variant holds.
enum ConversionFlag : uint8_t { ToIntegral = 1, StaysFinite = 2 };

static Word largest(Type Ty) { return Ty.mask() >> (Ty.Class == Type::Signed); }
static Word smallest(Type Ty) { return Ty.Class == Type::Signed ? ~largest(Ty) : 0; }

/// `.ftz` applies to whichever side is f32.
static bool flushes(Inst I, Type Side) { return I.Flush && Side == Type{Type::Float, 32}; }

static Word clampInteger(Word A, Type From, Type To) {
  const Word Value = extend(A, From);
  if (From.Class == Type::Signed && int64_t(Value) < 0)
    return std::max(int64_t(Value), int64_t(smallest(To)));
  return std::min(Value, largest(To));
}

static Word realToInteger(Inst I, Word A, Word, Word, Word) {
  const double Value = std::nearbyint(toReal(A, I.From, flushes(I, I.From)));
  if (std::isnan(Value))
    return I.From.Bits == 64 || I.Ty.Bits == 64 ? Word(1) << (I.Ty.Bits - 1) : 0;
  if (Value >= std::ldexp(1.0, I.Ty.Bits - (I.Ty.Class == Type::Signed)))
    return largest(I.Ty);
  if (Value <= double(int64_t(smallest(I.Ty))))
    return smallest(I.Ty);
  return Value < 0 ? Word(int64_t(Value)) : Word(Value);
}

static Word finish(Inst I, double Value) {
  if (I.Saturate)
    Value = Value > 0 ? std::min(Value, 1.0) : 0;
  if (I.Rectify && Value <= 0)
    Value = 0;
  const Word Bits = fromReal(Value, I.Ty, I.Round, I.Variant & StaysFinite);
  return flushes(I, I.Ty) ? flushSubnormal(Bits, I.Ty) : Bits;
}

static Word integerToReal(Inst I, Word A, Word, Word, Word) {
  const Word Value = extend(A, I.From);
  const bool Negative = I.From.Class == Type::Signed && int64_t(Value) < 0;
  Word Magnitude = Negative ? -Value : Value;
  if (!Magnitude)
    return 0;
  if (I.Ty.Bits == 64)
    return finish(I, Negative ? double(int64_t(Value)) : double(Value));
  // Bits that a double cannot hold are folded into the lowest that it can, so that there is one rounding.
  if (Magnitude >> 53 && Magnitude & 0x7FF)
    Magnitude = (Magnitude & ~Word(0x7FF)) | 0x800;
  return finish(I, Negative ? -double(Magnitude) : double(Magnitude));
}

static Word realToReal(Inst I, Word A, Word B, Word, Word) {
  auto One = [&](Word Bits) {
    const double Value = toReal(Bits, I.From, flushes(I, I.From));
    return finish(I, I.Variant & ToIntegral ? std::nearbyint(Value) : Value);
  };
  if (I.Ty.Lanes == 1)
    return One(A);
  if (I.From.Lanes == 1)
    return One(A) << I.Ty.Bits | One(B);
  return One(A >> I.From.Bits) << I.Ty.Bits | One(A);
}

static void betweenIntegers(Decoder &D, Type To, Type From, Slot Out, Slot In) {
  D.require(To.Lanes == 1 && From.Lanes == 1);
  if (D.take("sat")) {
    D.compute([](Inst I, Word A, Word, Word, Word) { return clampInteger(A, I.From, I.Ty); }, To, Out, {In}).From =
        From;
    return;
  }
  Instruction &I = D.compute(
      allLanes([](Inst Self, Word A, Word, Word) { return extend(extend(A, Self.From), Self.Ty); }), To, Out, {In});
  I.From = From;
  I.Spread = Flow::Moved;
  I.Moves = 1;
}

/// `cvt.pack.sat`: two integers, clamped, below what is left of a third.
static void packIntegers(Decoder &D, Type To, Type From, Slot Out, Slot High) {
  D.require(D.take("sat") && To.isInteger() && To.Bits <= 16 && From.isInteger());
  const Slot Low = D.source(From), Rest = To.Bits == 8 ? D.source(D.takeType()) : Zero;
  const LaneFunction Pack = [](Inst I, Word A, Word B, Word C, Word) {
    auto Field = [&](Word Value) { return clampInteger(Value, I.From, I.Ty) & I.Ty.mask(); };
    return (C << I.Ty.Bits | Field(A)) << I.Ty.Bits | Field(B);
  };
  D.compute(Pack, To, Out, {High, Low, Rest}).From = From;
}

bool decodeConversion(Decoder &D) {
  if (D.opcode() != "cvt")
    return false;
  const Type To = D.takeType(), From = D.takeType();
  const Slot Out = D.target(), A = D.source(From);
  if (D.take("pack")) {
    packIntegers(D, To, From, Out, A);
    return true;
  }
  if (To.isInteger() && From.isInteger()) {
    betweenIntegers(D, To, From, Out, A);
    return true;
  }
  const bool BothReal = To.isReal() && From.isReal();
  D.require(To != Pred && From != Pred && (BothReal ? To.Lanes >= From.Lanes : To.Lanes == 1 && From.Lanes == 1));
  const Slot B = To.Lanes > From.Lanes ? D.source(From) : Zero;
  Instruction &I = D.compute(BothReal ? realToReal : To.isReal() ? integerToReal : realToInteger, To, Out, {A, B});
  I.From = From;
  const auto Integral = D.takeOne({"rni", "rzi", "rmi", "rpi"});
  I.Round = Rounding(Integral ? *Integral : D.takeOne({"rn", "rz", "rm", "rp", "rna"}).value_or(0));
  D.require(I.Round != Rounding::Away || To.Class == Type::TF32);
  I.Variant = (Integral ? ToIntegral : 0) | (To.Class > Type::Float && D.take("satfinite") ? StaysFinite : 0);
  I.Flush = D.take("ftz");
  I.Saturate = D.take("sat");
  I.Rectify = To.isReal() && D.take("relu");
  return true;
}

} // namespace memlift::cpu
