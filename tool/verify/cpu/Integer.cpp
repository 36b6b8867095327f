// Integer arithmetic, logic and bit fields.
#include "tool/verify/cpu/Decoder.h"
#include "tool/verify/cpu/Numbers.h"

#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace memlift::cpu {

using Word = uint64_t;
using Wide = __int128;
using Inst = const Instruction &;

static Wide valueOf(Word Bits, Type Ty) {
  return Ty.Class == Type::Signed ? Wide(int64_t(extend(Bits, Ty))) : Wide(extend(Bits, Ty));
}

static Word highProduct(Word A, Word B, Type Ty) {
  return Word(static_cast<unsigned __int128>(valueOf(A, Ty)) * valueOf(B, Ty) >> Ty.Bits);
}

static Word saturate(Wide Value) { return Word(std::clamp<Wide>(Value, INT32_MIN, INT32_MAX)); }

template <bool Greater> static Word extreme(Inst I, Word A, Word B, Word, Word) {
  Word Result = 0;
  for (unsigned Shift = 0; Shift < I.Ty.Bits * I.Ty.Lanes; Shift += I.Ty.Bits) {
    const Wide X = valueOf(A >> Shift, I.Ty), Y = valueOf(B >> Shift, I.Ty);
    const Wide Chosen = Greater ? std::max(X, Y) : std::min(X, Y);
    Result |= (I.Rectify && Chosen < 0 ? 0 : Word(Chosen) & I.Ty.mask()) << Shift;
  }
  return Result;
}

LaneFunction takeReduction(Decoder &D, Type Ty) {
  constexpr LaneFunction Operations[] = {
      [](Inst, Word A, Word B, Word, Word) { return A + B; },
      [](Inst, Word, Word B, Word, Word) { return B; },
      extreme<false>,
      extreme<true>,
      [](Inst, Word A, Word B, Word, Word) { return A & B; },
      [](Inst, Word A, Word B, Word, Word) { return A | B; },
      [](Inst, Word A, Word B, Word, Word) { return A ^ B; },
      [](Inst I, Word A, Word B, Word, Word) { return extend(A, I.Ty) >= extend(B, I.Ty) ? 0 : A + 1; },
      [](Inst I, Word A, Word B, Word, Word) { return !A || extend(A, I.Ty) > extend(B, I.Ty) ? B : A - 1; },
  };
  const auto Index = D.takeOne({"add", "exch", "min", "max", "and", "or", "xor", "inc", "dec"});
  D.require(Index && (Ty.isReal() ? *Index == 0 : Ty.isInteger() && Ty.Lanes == 1));
  return Ty.isReal() ? addReals : Operations[Index.value_or(0)];
}

template <class Function> static Instruction &simple(Decoder &D, Function Operation, Type Ty, unsigned Arity) {
  const Slot Out = D.target();
  SmallVector<Slot, 4> In;
  while (In.size() < Arity)
    In.push_back(D.source(Ty));
  return D.compute(Operation, Ty, Out, In);
}

static void moves(Instruction &I, uint8_t Sources) {
  I.Spread = Flow::Moved;
  I.Moves = Sources;
}

/// add, sub and mad that read or write the carry flag.
static void withCarry(Decoder &D, Type Ty, bool CarryIn, bool CarryOut) {
  const Slot Out = D.target();
  Slot A = D.source(Ty), B = D.source(Ty);
  if (D.opcode().starts_with("mad")) {
    const auto High = D.takeOne({"lo", "hi"});
    D.require(High.has_value());
    const Slot Product = D.temporary();
    D.compute([](Inst I, Word X, Word Y, Word, Word) { return I.Variant ? highProduct(X, Y, I.Ty) : X * Y; }, Ty,
              Product, {A, B})
        .Variant = High.value_or(0);
    A = Product;
    B = D.source(Ty);
  }
  // Index is how far the wide result is shifted: 0 for the sum, and the type's width for the carry or borrow.
  const LaneFunction Sum = [](Inst I, Word X, Word Y, Word Carry, Word) {
    const Wide Left = X & I.Ty.mask(), Right = Wide(Y & I.Ty.mask()) + (Carry & 1);
    return Word((I.Negated ? Left - Right : Left + Right) >> I.Index);
  };
  const Slot Result = D.temporary(), Carry = CarryIn ? CarrySlot : Zero;
  const bool Subtracts = D.opcode().starts_with("sub");
  D.compute(Sum, Ty, Result, {A, B, Carry}).Negated = Subtracts;
  if (CarryOut) {
    Instruction &I = D.compute(Sum, Ty, CarrySlot, {A, B, Carry});
    I.Negated = Subtracts;
    I.Index = Ty.Bits;
  }
  D.move(Out, Result);
}

static void multiply(Decoder &D, Type Ty, unsigned Arity, bool Narrow) {
  const auto Part = D.takeOne({"lo", "hi", "wide"});
  if (!D.require(Part && (*Part != 2 || (Ty.Bits < 64 && !Narrow))))
    return;
  if (Narrow) {
    simple(
        D,
        +[](Inst I, Word A, Word B, Word C, Word) {
          const Type Low24{I.Ty.Class, 24};
          return (extend(A, Low24) * extend(B, Low24) >> I.Index) + C;
        },
        Ty, Arity)
        .Index = *Part * 16;
  } else if (*Part == 1) {
    simple(D, +[](Inst I, Word A, Word B, Word C, Word) { return highProduct(A, B, I.Ty) + C; }, Ty, Arity);
  } else if (*Part == 0 && Ty.Bits == 64) {
    simple(D, allLanes([](Inst, Word A, Word B, Word C) { return A * B + C; }), Ty, Arity);
  } else if (*Part == 0 || (Ty.Bits == 32 && Ty.Class != Type::Signed)) {
    simple(D, allLanes([](Inst, Word A, Word B, Word C) { return Word(uint32_t(A)) * uint32_t(B) + C; }), Ty, Arity);
  } else if (Ty.Bits == 32) {
    simple(D, allLanes([](Inst, Word A, Word B, Word C) { return int64_t(int32_t(A)) * int32_t(B) + C; }), Ty, Arity);
  } else {
    simple(D, +[](Inst I, Word A, Word B, Word C, Word) { return extend(A, I.Ty) * extend(B, I.Ty) + C; }, Ty, Arity);
  }
}

/// Division by zero gives an unspecified value on a GPU, and no fault.
template <bool Remainder> static Word divide(Inst I, Word A, Word B, Word, Word) {
  A = extend(A, I.Ty);
  B = extend(B, I.Ty);
  if (!B)
    return ~Word(0);
  if (I.Ty.Class != Type::Signed)
    return Remainder ? A % B : A / B;
  if (B == ~Word(0))
    return Remainder ? 0 : -A;
  return Remainder ? int64_t(A) % int64_t(B) : int64_t(A) / int64_t(B);
}

static Word dotProduct(Inst I, Word A, Word B, Word C, Word) {
  for (unsigned Term = 0; Term < 32U / I.Ty.Bits; ++Term)
    C += extend(A >> Term * I.Ty.Bits, I.Ty) * extend(B >> (Term + I.Index) * 8, I.From);
  return C;
}

/// With Variant, the four differences are added to the third operand instead of being packed.
static Word byteDifferences(Inst I, Word A, Word B, Word C, Word) {
  Word Result = I.Variant ? C : 0;
  for (unsigned Shift = 0; Shift < 32; Shift += 8) {
    const Word Distance = std::abs(int64_t(extend(A >> Shift, I.Ty) - extend(B >> Shift, I.From)));
    Result += I.Variant ? Distance : (Distance & 0xFF) << Shift;
  }
  return Result;
}

static bool arithmetic(Decoder &D, Type Ty) {
  const StringRef Name = D.opcode();
  if (is_contained({"add", "sub", "mad", "addc", "subc", "madc"}, Name)) {
    if (const bool CarryOut = D.take("cc"); CarryOut || Name.ends_with("c")) {
      withCarry(D, Ty, Name.ends_with("c"), CarryOut);
      return true;
    }
  }
  if ((Name == "add" || Name == "sub") && Ty == Type{Type::Signed, 32} && D.take("sat")) {
    simple(
        D,
        +[](Inst I, Word A, Word B, Word, Word) {
          return saturate(valueOf(A, I.Ty) + (I.Negated ? -1 : 1) * valueOf(B, I.Ty));
        },
        Ty, 2)
        .Negated = Name == "sub";
  } else if (Name == "add") {
    simple(D, allLanes([](Inst, Word A, Word B, Word) { return A + B; }), Ty, 2);
  } else if (Name == "sub") {
    simple(D, allLanes([](Inst, Word A, Word B, Word) { return A - B; }), Ty, 2);
  } else if (Name == "neg") {
    simple(D, allLanes([](Inst, Word A, Word, Word) { return -A; }), Ty, 1);
  } else if (Name == "abs") {
    simple(D, +[](Inst I, Word A, Word, Word, Word) { return valueOf(A, I.Ty) < 0 ? -A : A; }, Ty, 1);
  } else if (is_contained({"mul", "mad", "mul24", "mad24"}, Name)) {
    multiply(D, Ty, Name.starts_with("mul") ? 2 : 3, Name.ends_with("24"));
  } else if (Name == "div" || Name == "rem") {
    simple(D, Name == "div" ? divide<false> : divide<true>, Ty, 2);
  } else if (Name == "sad") {
    simple(
        D,
        +[](Inst I, Word A, Word B, Word C, Word) { return C + (valueOf(A, I.Ty) < valueOf(B, I.Ty) ? B - A : A - B); },
        Ty, 3);
  } else if (Name == "vabsdiff4") {
    Instruction &I = simple(D, byteDifferences, {D.takeType().Class, 8}, 3);
    I.From = {D.takeType().Class, 8};
    I.Variant = D.take("add");
  } else if (Name == "dp4a" || Name == "dp2a") {
    Instruction &I = simple(D, dotProduct, {Ty.Class, uint8_t(Name == "dp4a" ? 8 : 16)}, 3);
    I.From = {D.takeType().Class, 8};
    if (Name == "dp2a")
      I.Index = D.take("hi") ? 2 : (D.require(D.take("lo")), 0);
  } else {
    return false;
  }
  return true;
}

static Word lookUp(Inst I, Word A, Word B, Word C, Word) {
  Word Result = 0;
  for (unsigned Case = 0; Case < 8; ++Case)
    if (I.Index >> Case & 1)
      Result |= (Case & 4 ? A : ~A) & (Case & 2 ? B : ~B) & (Case & 1 ? C : ~C);
  return Result;
}

static bool logic(Decoder &D, Type Ty) {
  const StringRef Name = D.opcode();
  if (Name == "and") {
    simple(D, allLanes([](Inst, Word A, Word B, Word) { return A & B; }), Ty, 2).Spread = Flow::And;
  } else if (Name == "or") {
    simple(D, allLanes([](Inst, Word A, Word B, Word) { return A | B; }), Ty, 2).Spread = Flow::Or;
  } else if (Name == "xor" || Name == "not") {
    Instruction &I = simple(D, allLanes([](Inst, Word A, Word B, Word) { return A ^ B; }), Ty, Name == "xor" ? 2 : 1);
    I.Spread = Flow::Xor;
    if (Name == "not")
      I.In[1] = D.constant(Ty.mask());
  } else if (Name == "cnot") {
    simple(D, +[](Inst I, Word A, Word, Word, Word) { return Word(!extend(A, I.Ty)); }, Ty, 1);
  } else if (Name == "lop3") {
    Instruction &I = simple(D, lookUp, Ty, 3);
    I.Spread = Flow::Xor;
    I.Index = D.immediate();
  } else {
    return false;
  }
  return true;
}

static Word extractField(Inst I, Word A, Word Start, Word Length, Word) {
  Start &= 0xFF;
  Length &= 0xFF;
  if (!Length)
    return 0;
  const Word Shifted = Word(valueOf(A, I.Ty) >> std::min<Word>(Start, 64));
  return extend(Shifted, {I.Ty.Class, uint8_t(std::min<Word>(Length, 64))});
}

static Word insertField(Inst, Word Field, Word Into, Word Start, Word Length) {
  Start &= 0xFF;
  if (Start >= 64)
    return Into;
  const Word Bits = maskTrailingOnes<Word>(std::min<Word>(Length & 0xFF, 64)) << Start;
  return (Into & ~Bits) | (Field << Start & Bits);
}

static Word permuteBytes(Inst, Word A, Word B, Word Selectors, Word) {
  const Word Both = B << 32 | uint32_t(A);
  Word Result = 0;
  for (unsigned Byte = 0; Byte < 4; ++Byte, Selectors >>= 4) {
    const auto Chosen = int8_t(Both >> (Selectors & 7) * 8);
    Result |= Word(uint8_t(Selectors & 8 ? Chosen >> 7 : Chosen)) << Byte * 8;
  }
  return Result;
}

static Word findTopBit(Inst I, Word A, Word, Word, Word) {
  const Word Bits = (valueOf(A, I.Ty) < 0 ? ~A : A) & I.Ty.mask();
  return !Bits ? ~Word(0) : I.Variant ? I.Ty.Bits - 1 - Log2_64(Bits) : Log2_64(Bits);
}

static Word findNthSetBit(Inst, Word Bits, Word Base, Word Nth, Word) {
  const int64_t Offset = int32_t(Nth);
  if (!Offset)
    return Bits >> (Base & 31) & 1 ? Base : ~Word(0);
  int64_t Left = std::abs(Offset);
  for (uint32_t At = Base; At < 32; At += Offset > 0 ? 1 : -1)
    if ((Bits >> At & 1) && --Left == 0)
      return At;
  return ~Word(0);
}

static Word bitMask(Inst I, Word Start, Word Length, Word, Word) {
  auto Limit = [&](uint32_t Value) { return I.Saturate ? std::min(Value, 32U) : Value & 31; };
  return maskTrailingOnes<Word>(Limit(Length)) << Limit(Start);
}

static Word extendField(Inst I, Word A, Word Length, Word, Word) {
  const uint8_t Bits = I.Saturate ? std::min(uint32_t(Length), 32U) : Length & 31;
  return Bits ? extend(A, {I.Ty.Class, Bits}) : 0;
}

static Word funnelShift(Inst I, Word Low, Word High, Word Count, Word) {
  const Word Both = High << 32 | uint32_t(Low);
  const unsigned By = I.Saturate ? std::min(uint32_t(Count), 32U) : Count & 31;
  return I.Variant ? uint32_t(Both >> By) : Both << By >> 32;
}

static bool takeClamp(Decoder &D) { return D.take("clamp") || !D.require(D.take("wrap")); }

static bool bits(Decoder &D, Type Ty) {
  const StringRef Name = D.opcode();
  if (Name == "shl") {
    moves(simple(D, allLanes([](Inst, Word A, Word B, Word) { return uint32_t(B) < 64 ? A << (B & 63) : 0; }), Ty, 2),
          1);
  } else if (Name == "shr" && Ty.Class == Type::Signed) {
    const auto Shift = [](Inst I, Word A, Word B, Word) {
      return int64_t(extend(A, {Type::Signed, I.Ty.Bits})) >> std::min(uint32_t(B), 63U);
    };
    moves(simple(D, allLanes(Shift), Ty, 2), 1);
  } else if (Name == "shr") {
    const auto Shift = [](Inst I, Word A, Word B, Word) {
      return uint32_t(B) < 64 ? (A & I.Ty.mask()) >> (B & 63) : 0;
    };
    moves(simple(D, allLanes(Shift), Ty, 2), 1);
  } else if (Name == "shf") {
    Instruction &I = simple(D, funnelShift, Ty, 3);
    I.Variant = D.take("r") || !D.require(D.take("l"));
    I.Saturate = takeClamp(D);
    moves(I, 3);
  } else if (Name == "bfe") {
    moves(simple(D, extractField, Ty, 3), 1);
  } else if (Name == "bfi") {
    moves(simple(D, insertField, Ty, 4), 3);
  } else if (Name == "prmt") {
    moves(simple(D, permuteBytes, Ty, 3), 3);
  } else if (Name == "bfind") {
    simple(D, findTopBit, Ty, 1).Variant = D.take("shiftamt");
  } else if (Name == "bmsk" || Name == "szext") {
    simple(D, Name == "bmsk" ? bitMask : extendField, Ty, 2).Saturate = takeClamp(D);
  } else if (Name == "fns") {
    simple(D, findNthSetBit, Ty, 3);
  } else if (Name == "popc") {
    simple(D, +[](Inst I, Word A, Word, Word, Word) { return Word(popcount(A & I.Ty.mask())); }, Ty, 1);
  } else if (Name == "clz") {
    simple(D, +[](Inst I, Word A, Word, Word, Word) { return Word(I.Ty.Bits - bit_width(A & I.Ty.mask())); }, Ty, 1);
  } else if (Name == "brev") {
    moves(simple(D, +[](Inst I, Word A, Word, Word, Word) { return reverseBits(A) >> (64 - I.Ty.Bits); }, Ty, 1), 1);
  } else {
    return false;
  }
  return true;
}

bool decodeInteger(Decoder &D, Type Ty) {
  if (Ty.isInteger() && (D.opcode() == "min" || D.opcode() == "max")) {
    simple(D, D.opcode() == "min" ? extreme<false> : extreme<true>, Ty, 2).Rectify = D.take("relu");
    return true;
  }
  if (Ty.Lanes == 2 && D.opcode() == "add") {
    simple(D, +[](Inst, Word A, Word B, Word, Word) { return ((A >> 16) + (B >> 16)) << 16 | uint16_t(A + B); }, Ty, 2);
    return true;
  }
  return Ty.Lanes == 1 && (logic(D, Ty) || (Ty.isInteger() && (arithmetic(D, Ty) || bits(D, Ty))));
}

} // namespace memlift::cpu
