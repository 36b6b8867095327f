// Moves, comparisons and selections, which apply to every type.
#include "tool/verify/cpu/Decoder.h"
#include "tool/verify/cpu/Numbers.h"

using namespace llvm;

namespace memlift::cpu {

using Word = uint64_t;
using Inst = const Instruction &;

/// A comparison is the set of these outcomes for which it is true.
enum Outcome : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

template <class Number> static bool holds(uint8_t Outcomes, Number A, Number B) {
  return (A < B ? Less : A == B ? Equal : A > B ? Greater : Unordered) & Outcomes;
}

template <class Number> static RowFunction compareAs() {
  return allLanes([](Inst I, Word A, Word B, Word) {
    return (((Number(A) < Number(B)) * Less | (Number(A) == Number(B)) * Equal | (Number(A) > Number(B)) * Greater) &
            I.Variant) != 0;
  });
}

/// Index is where the compared element starts in a packed register.
static Word compareElements(Inst I, Word A, Word B, Word, Word) {
  if (I.Ty.isReal())
    return holds(I.Variant, toReal(A >> I.Index, I.Ty, I.Flush), toReal(B >> I.Index, I.Ty, I.Flush));
  if (I.Ty.Class == Type::Signed)
    return holds(I.Variant, int64_t(extend(A, I.Ty)), int64_t(extend(B, I.Ty)));
  return holds(I.Variant, extend(A, I.Ty), extend(B, I.Ty));
}

static void choose(Decoder &D, Type Ty, Slot Out, Slot IfTrue, Slot IfFalse, Slot Condition) {
  Instruction &I = D.compute(allLanes([](Inst, Word A, Word B, Word C) { return B ^ ((A ^ B) & -(C & 1)); }), Ty, Out,
                             {IfTrue, IfFalse, Condition});
  I.Spread = Flow::Moved;
  I.Moves = 3;
}

static void pack(Decoder &D, Slot Out, Slot Low, Slot High, uint8_t LowBits) {
  Instruction &I =
      D.compute(allLanes([](Inst Self, Word A, Word B, Word) { return (A & Self.Ty.mask()) | B << Self.Ty.Bits; }),
                {Type::Untyped, LowBits}, Out, {Low, High});
  I.Spread = Flow::Moved;
  I.Moves = 3;
}

namespace {

/// The part that `setp` and `set` share: a comparison, optionally combined with a further predicate.
class Comparison {
public:
  Comparison(Decoder &D, Type Ty) : D(D), Ty(Ty), Flush(D.take("ftz")), Combine(D.takeOne({"and", "or", "xor"})) {
    constexpr uint8_t Tables[] = {2, 5, 1, 3, 4, 6, 1, 3, 4, 6, 10, 13, 9, 11, 12, 14, 7, 8};
    const auto Which = D.takeOne({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs", "equ", "neu", "ltu",
                                  "leu", "gtu", "geu", "num", "nan"});
    D.require(Which && (Ty.Lanes == 1 || Ty.isReal()));
    Outcomes = Tables[Which.value_or(0)];
    A = D.source(Ty);
    B = D.source(Ty);
    Other = Combine ? D.source(Pred) : Zero;
  }

  Slot emit(Slot Out, unsigned Element = 0, bool Opposite = false) {
    const Slot Plain = Combine ? D.temporary() : Out;
    Instruction &I =
        Ty.isInteger() && Ty.Bits == 32
            ? D.compute(Ty.Class == Type::Signed ? compareAs<int32_t>() : compareAs<uint32_t>(), Ty, Plain, {A, B})
            : D.compute(compareElements, Ty, Plain, {A, B});
    I.Variant = Opposite ? ~Outcomes : Outcomes;
    I.Flush = Flush;
    I.Index = Element * Ty.Bits;
    if (Combine) {
      const LaneFunction Join = [](Inst Self, Word X, Word Y, Word, Word) {
        return Self.Spread == Flow::And ? X & Y : Self.Spread == Flow::Or ? X | Y : X ^ Y;
      };
      D.compute(Join, Pred, Out, {Plain, Other}).Spread = std::array{Flow::And, Flow::Or, Flow::Xor}[*Combine];
    }
    return Out;
  }

private:
  Decoder &D;
  Type Ty;
  bool Flush;
  std::optional<unsigned> Combine;
  uint8_t Outcomes;
  Slot A, B, Other;
};

} // namespace

static void setPredicate(Decoder &D) {
  const Type Ty = D.takeType();
  const Term &Out = D.operand();
  Comparison Test(D, Ty);
  if (Out.Form != Term::Pair) {
    D.require(Ty.Lanes == 1);
    Test.emit(D.target(Out));
    return;
  }
  const Slot First = Test.emit(D.temporary());
  Test.emit(D.target(Out.Items[1]), Ty.Lanes - 1, Ty.Lanes == 1);
  D.move(D.target(Out.Items[0]), First);
}

static void setValue(Decoder &D) {
  const Type Result = D.takeType(), Ty = D.takeType();
  const Slot Out = D.target(), True = D.constant(Result.isReal() ? fromReal(1, Result) : ~Word(0));
  Comparison Test(D, Ty);
  if (Ty.Lanes == 1)
    return choose(D, Result, Out, True, Zero, Test.emit(D.temporary()));
  const Slot Halves[] = {D.temporary(), D.temporary()};
  for (const unsigned Element : {0, 1})
    choose(D, Result, Halves[Element], True, Zero, Test.emit(D.temporary(), Element));
  pack(D, Out, Halves[0], Halves[1], 16);
}

static void moveValue(Decoder &D) {
  const Type Ty = D.takeType();
  const Term &To = D.operand(), &From = D.operand();
  const Term &Vector = To.Form == Term::Vector ? To : From;
  if (Vector.Form != Term::Vector) {
    const Slot Value = D.source(From, Ty);
    return D.move(D.target(To), Value);
  }
  const size_t Count = Vector.Items.size();
  if (!D.require((Count == 1 || Count == 2 || Count == 4) && Ty.bytes() >= Count))
    return;
  const Type Part{Type::Untyped, uint8_t(Ty.bytes() * 8 / Count)};
  if (&Vector == &From) {
    Slot Whole = D.source(From.Items[0], Part);
    for (size_t Index = 1; Index < Count; ++Index) {
      const Slot Wider = D.temporary();
      pack(D, Wider, Whole, D.source(From.Items[Index], Part), Index * Part.Bits);
      Whole = Wider;
    }
    return D.move(D.target(To), Whole);
  }
  const Slot Whole = D.source(From, Ty);
  for (const auto &[Index, Element] : enumerate(To.Items)) {
    Instruction &I = D.compute(allLanes([](Inst Self, Word A, Word, Word) { return A >> Self.Index & Self.Ty.mask(); }),
                               Part, D.target(Element), {Whole});
    I.Index = Index * Part.Bits;
    I.Spread = Flow::Moved;
    I.Moves = 1;
  }
}

bool decodeSelection(Decoder &D) {
  const StringRef Name = D.opcode();
  if (Name == "mov") {
    moveValue(D);
  } else if (Name == "setp") {
    setPredicate(D);
  } else if (Name == "set") {
    setValue(D);
  } else if (Name == "selp" || Name == "slct") {
    const Type Ty = D.takeType(), Tested = Name == "selp" ? Pred : D.takeType();
    const Slot Out = D.target(), A = D.source(Ty), B = D.source(Ty);
    Slot Condition = D.source(Tested);
    if (Name == "slct") {
      Instruction &I = D.compute(compareElements, Tested, D.temporary(), {Condition, Zero});
      I.Variant = Equal | Greater;
      I.Flush = D.take("ftz");
      Condition = I.Out[0];
    }
    choose(D, Ty, Out, A, B, Condition);
  } else {
    return false;
  }
  return true;
}

} // namespace memlift::cpu
