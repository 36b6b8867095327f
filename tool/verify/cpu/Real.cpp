// Floating-point arithmetic. What PTX calls approximate is computed as well as the host can.
#include "tool/verify/cpu/Decoder.h"
#include "tool/verify/cpu/Numbers.h"

#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using namespace llvm;

// Without the instruction, a fused multiply-add is a library call for each lane.
#ifdef __x86_64__
#define MEMLIFT_WITH_FMA __attribute__((target_clones("fma", "default")))
#else
#define MEMLIFT_WITH_FMA
#endif

namespace memlift::cpu {

using Word = uint64_t;
using Inst = const Instruction &;

enum class RealOp : uint8_t { Add, Sub, Mul, Fma, Div, Rcp, Sqrt, Rsqrt, Sin, Cos, Lg2, Ex2, Tanh, Min, Max };

MEMLIFT_WITH_FMA static void fuseFloats(Row &__restrict Out, const Row &A, const Row &B, const Row &C) {
  for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
    Out[Lane] = bitsOf(std::fma(asFloat(A[Lane]), asFloat(B[Lane]), asFloat(C[Lane])));
}

MEMLIFT_WITH_FMA static void fuseDoubles(Row &__restrict Out, const Row &A, const Row &B, const Row &C) {
  for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
    Out[Lane] = bitsOf(std::fma(asDouble(A[Lane]), asDouble(B[Lane]), asDouble(C[Lane])));
}

static void fuseRows(Inst I, Row &Out, const Inputs &In, Mask) {
  Row Result;
  (I.Ty.Bits == 32 ? fuseFloats : fuseDoubles)(Result, *In[0], *In[1], *In[2]);
  Out = Result;
}

template <class Real> static Real extreme(Inst I, Real A, Real B, bool Greater) {
  if (std::isnan(A) || std::isnan(B))
    return I.Index ? NAN : std::isnan(A) ? B : A;
  const bool Less = A < B || (A == B && std::signbit(A));
  return Less == Greater ? B : A;
}

template <auto As> static RowFunction plainOperation(RealOp Which) {
  switch (Which) {
  case RealOp::Add:
    return allLanes([](Inst, Word A, Word B, Word) { return bitsOf(As(A) + As(B)); });
  case RealOp::Sub:
    return allLanes([](Inst, Word A, Word B, Word) { return bitsOf(As(A) - As(B)); });
  case RealOp::Mul:
    return allLanes([](Inst, Word A, Word B, Word) { return bitsOf(As(A) * As(B)); });
  case RealOp::Div:
    return allLanes([](Inst, Word A, Word B, Word) { return bitsOf(As(A) / As(B)); });
  case RealOp::Fma:
    return fuseRows;
  case RealOp::Min:
    return allLanes([](Inst I, Word A, Word B, Word) { return bitsOf(extreme(I, As(A), As(B), false)); });
  case RealOp::Max:
    return allLanes([](Inst I, Word A, Word B, Word) { return bitsOf(extreme(I, As(A), As(B), true)); });
  default:
    return nullptr;
  }
}

/// An inexact sum gets an odd last bit, so that rounding it again to a narrow type is the same as rounding once.
static double sumToOdd(double A, double B) {
  const double Sum = A + B, Part = Sum - A, Error = (A - (Sum - Part)) + (B - Part);
  if (!std::isfinite(Sum) || Error == 0 || bit_cast<Word>(Sum) % 2)
    return Sum;
  return std::nextafter(Sum, Error > 0 ? INFINITY : -INFINITY);
}

/// A double has over twice a float's digits, so a sum, product, quotient or root rounds to f32 as if in one step.
static double evaluate(Inst I, RealOp Which, double A, double B, double C) {
  switch (Which) {
  case RealOp::Add:
    return A + B;
  case RealOp::Sub:
    return A - B;
  case RealOp::Mul:
    return A * B;
  case RealOp::Fma:
    if (I.Ty.Class != Type::Float)
      return sumToOdd(A * B, C);
    return I.Ty.Bits == 32 ? std::fma(float(A), float(B), float(C)) : std::fma(A, B, C);
  case RealOp::Div:
    return A / B;
  case RealOp::Rcp:
    return 1 / A;
  case RealOp::Sqrt:
    return std::sqrt(A);
  case RealOp::Rsqrt:
    return 1 / std::sqrt(A);
  case RealOp::Sin:
    return std::sin(A);
  case RealOp::Cos:
    return std::cos(A);
  case RealOp::Lg2:
    return std::log2(A);
  case RealOp::Ex2:
    return std::exp2(A);
  case RealOp::Tanh:
    return std::tanh(A);
  case RealOp::Min:
  case RealOp::Max:
    return extreme(I, A, B, Which == RealOp::Max);
  }
  llvm_unreachable("every operation is handled");
}

/// What Instruction::Index holds for a quotient, reciprocal or root, each of which has an exact form too.
enum Accuracy : uint8_t { Exact, Approximate, FullRange };

/// Stays within the one unit in the last place that PTX allows, but does not pass for the exact instruction.
static Word approximate(Inst I, Word Nearest, double Value) {
  if (I.Ty.Bits == 64)
    return Nearest >> 32 << 32;
  const float Rounded = asFloat(Nearest), Other = std::nextafter(Rounded, Value > Rounded ? INFINITY : -INFINITY);
  const bool Moves = Rounded != Value && std::isnormal(Rounded) && std::isnormal(Other);
  return Moves && (I.Index == Approximate || Nearest % 2) ? bitsOf(Other) : Nearest;
}

static bool hasExactForm(RealOp Which) { return Which >= RealOp::Div && Which <= RealOp::Sqrt; }

static Word apply(Inst I, RealOp Which, Word A, Word B, Word C) {
  Word Result = 0;
  for (unsigned Shift = 0; Shift < I.Ty.Bits * I.Ty.Lanes; Shift += I.Ty.Bits) {
    double Value = evaluate(I, Which, toReal(A >> Shift, I.Ty, I.Flush), toReal(B >> Shift, I.Ty, I.Flush),
                            toReal(C >> Shift, I.Ty, I.Flush));
    if (I.Saturate)
      Value = Value > 0 ? std::min(Value, 1.0) : 0;
    if (I.Rectify && Value <= 0)
      Value = 0;
    Word Bits = fromReal(Value, I.Ty, I.Round);
    if (hasExactForm(Which) && I.Index != Exact)
      Bits = approximate(I, Bits, Value);
    Result |= (I.Flush ? flushSubnormal(Bits, I.Ty) : Bits) << Shift;
  }
  return Result;
}

Word addReals(Inst I, Word A, Word B, Word, Word) { return apply(I, RealOp::Add, A, B, 0); }

static Word signBits(Type Ty) { return (Ty.Lanes == 2 ? 0x10001 : Word(1)) << (Ty.Bits - 1); }

static Word flushAll(Inst I, Word A, Word, Word, Word) {
  const Word Low = flushSubnormal(A, I.Ty) & I.Ty.mask();
  return I.Ty.Lanes == 1 ? Low : flushSubnormal(A >> 16, I.Ty) << 16 | Low;
}

static void changeSign(Decoder &D, Type Ty) {
  const Slot Out = D.target(), Signs = D.constant(signBits(Ty));
  Slot A = D.source(Ty);
  if (D.take("ftz")) {
    Instruction &Flush = D.compute(flushAll, Ty, D.temporary(), {A});
    Flush.Part = D.opcode() == "neg" ? Fusible::Negation : Fusible::No;
    A = Flush.Out[0];
  }
  if (D.opcode() == "neg")
    D.compute(allLanes([](Inst, Word X, Word Sign, Word) { return X ^ Sign; }), Ty, Out, {A, Signs}).Part =
        Fusible::Negation;
  else if (D.opcode() == "abs")
    D.compute(allLanes([](Inst, Word X, Word Sign, Word) { return X & ~Sign; }), Ty, Out, {A, Signs});
  else
    D.compute(allLanes([](Inst, Word X, Word Sign, Word Y) { return (X & Sign) | (Y & ~Sign); }), Ty, Out,
              {A, Signs, D.source(Ty)});
}

static Word classify(Inst I, Word A, Word, Word, Word) {
  const int Class = I.Ty.Bits == 32 ? std::fpclassify(asFloat(A)) : std::fpclassify(asDouble(A));
  const bool Answers[] = {
      Class != FP_NAN && Class != FP_INFINITE, Class == FP_INFINITE, Class != FP_NAN, Class == FP_NAN,
      Class == FP_NORMAL || Class == FP_ZERO,  Class == FP_SUBNORMAL};
  return Answers[I.Variant];
}

/// Instruction::Index says whether to negate the product or the addend.
enum Negates : uint8_t { Neither, TheProduct, TheAddend };

static Word fuseLane(Inst I, Word A, Word B, Word C, Word) {
  const Word Signs = signBits(I.Ty);
  return apply(I, RealOp::Fma, I.Index == TheProduct ? A ^ Signs : A, B, I.Index == TheAddend ? C ^ Signs : C);
}

static void fuseSignedRows(Inst I, Row &Out, const Inputs &In, Mask Active) {
  Row Signed = *In[I.Index == TheAddend ? 2 : 0];
  for (Word &Each : Signed)
    Each ^= I.Index == Neither ? 0 : signBits(I.Ty);
  fuseRows(I, Out, I.Index == TheAddend ? Inputs{In[0], In[1], &Signed} : Inputs{&Signed, In[1], In[2]}, Active);
}

void fuseInto(Instruction &Sum, unsigned Operand, Slot Factor) {
  Sum.Index = Sum.Part == Fusible::Sum ? Neither : Operand ? TheProduct : TheAddend;
  Sum.In = {Sum.In[Operand], Factor, Sum.In[1 - Operand], Zero};
  Sum.Part = Fusible::No;
  if (Sum.Each)
    Sum.Each = fuseLane;
  else
    Sum.Apply = fuseSignedRows;
}

static Fusible partOf(RealOp Which, bool StatesRounding, bool Saturates) {
  if (StatesRounding)
    return hasExactForm(Which) ? Fusible::Subroutine : Fusible::No;
  if (Which == RealOp::Mul)
    return Saturates ? Fusible::No : Fusible::Product;
  return Which == RealOp::Add ? Fusible::Sum : Which == RealOp::Sub ? Fusible::Difference : Fusible::No;
}

static void arithmetic(Decoder &D, Type Ty, RealOp Which) {
  const bool Chooses = Which == RealOp::Min || Which == RealOp::Max;
  const unsigned Arity = Which == RealOp::Fma ? 3 : Which <= RealOp::Div || Chooses ? 2 : 1;
  const std::optional<unsigned> Stated = D.takeOne({"rn", "rz", "rm", "rp"});
  const auto Round = Rounding(Stated.value_or(0));
  D.require(Round == Rounding::Nearest || Ty.Class == Type::Float);
  Accuracy Precision = Exact;
  if (hasExactForm(Which))
    Precision = D.take("approx") ? Approximate : D.take("full") ? FullRange : Exact;
  else if (Which > RealOp::Sqrt && !Chooses)
    D.require(D.take("approx"));
  const bool Flush = D.take("ftz"), Saturate = D.take("sat"), Rectify = D.take("relu");
  const Fusible Part = partOf(Which, Stated.has_value(), Saturate);
  const Slot Out = D.target();
  SmallVector<Slot, 3> In;
  while (In.size() < Arity)
    In.push_back(D.source(Ty));
  if (Ty.Class == Type::Float && Round == Rounding::Nearest && !Flush && !Saturate && !Rectify && Precision == Exact) {
    if (const RowFunction Plain = Ty.Bits == 32 ? plainOperation<asFloat>(Which) : plainOperation<asDouble>(Which)) {
      Instruction &I = D.compute(Plain, Ty, Out, In);
      I.Index = Chooses && D.take("NaN");
      I.Part = Part;
      return;
    }
  }
  Instruction &I = D.compute(
      [](Inst Self, Word A, Word B, Word C, Word) { return apply(Self, Self.as<RealOp>(), A, B, C); }, Ty, Out, In);
  I.Variant = uint8_t(Which);
  I.Part = Part;
  I.Round = Round;
  I.Flush = Flush;
  I.Saturate = Saturate;
  I.Rectify = Rectify;
  I.Index = Chooses ? D.take("NaN") : unsigned(Precision);
}

bool decodeReal(Decoder &D, Type Ty) {
  if (Ty.Class > Type::BFloat)
    return false;
  const StringRef Name = D.opcode();
  if (Name == "neg" || Name == "abs" || Name == "copysign") {
    changeSign(D, Ty);
    return true;
  }
  if (Name == "testp") {
    const auto Question = D.takeOne({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
    const Slot Out = D.target();
    D.compute(classify, Ty, Out, {D.source(Ty)}).Variant = Question.value_or(0);
    return Question && Ty.Class == Type::Float;
  }
  const auto Which = StringSwitch<std::optional<RealOp>>(Name)
                         .Case("add", RealOp::Add)
                         .Case("sub", RealOp::Sub)
                         .Case("mul", RealOp::Mul)
                         .Cases({"fma", "mad"}, RealOp::Fma)
                         .Case("div", RealOp::Div)
                         .Case("rcp", RealOp::Rcp)
                         .Case("sqrt", RealOp::Sqrt)
                         .Case("rsqrt", RealOp::Rsqrt)
                         .Case("sin", RealOp::Sin)
                         .Case("cos", RealOp::Cos)
                         .Case("lg2", RealOp::Lg2)
                         .Case("ex2", RealOp::Ex2)
                         .Case("tanh", RealOp::Tanh)
                         .Case("min", RealOp::Min)
                         .Case("max", RealOp::Max)
                         .Default(std::nullopt);
  if (Which)
    arithmetic(D, Ty, *Which);
  return Which.has_value();
}

} // namespace memlift::cpu
