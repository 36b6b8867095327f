// Decodes the tensor-core instructions: mma, wmma, ldmatrix, stmatrix and movmatrix.
#include "tool/verify/cpu/Decoder.h"

using namespace llvm;

namespace memlift::cpu {

namespace {

struct Shape {
  unsigned M = 8, N = 8, K = 4;
};

} // namespace

static Shape takeShape(Decoder &D) {
  constexpr Shape Shapes[] = {{8, 8, 4},   {8, 8, 16},  {16, 8, 4},   {16, 8, 8},  {16, 8, 16},
                              {16, 8, 32}, {16, 16, 8}, {16, 16, 16}, {32, 8, 16}, {8, 32, 16}};
  const auto Index = D.takeOne({"m8n8k4", "m8n8k16", "m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32", "m16n16k8",
                                "m16n16k16", "m32n8k16", "m8n32k16"});
  return D.require(Index.has_value()) ? Shapes[*Index] : Shape();
}

static Fragment fragment(Decoder &D, Fragment::Role Use, Shape Size, Type Element) {
  if (!D.require(Element.Lanes == 1 && Element.bytes() && Element.Class != Type::Untyped))
    Element = U32;
  Fragment Result{Use, Element, Use == Fragment::B ? Size.K : Size.M, Use == Fragment::A ? Size.K : Size.N};
  const unsigned PerRegister = Result.perRegister();
  Result.Registers = Result.Rows * Result.Columns / (WarpSize * PerRegister);
  // This refuses Volta's m8n8k4 for f16, in which each quarter of the warp has its own matrices.
  D.require(Use == Fragment::Accumulator ? PerRegister <= 2 : Size.K % (4 * PerRegister) == 0);
  // wmma gives f16 operands eight registers, whatever the shape, and repeats the values.
  if (D.opcode() == "wmma" && Use != Fragment::Accumulator && Element.Class == Type::Half)
    Result.Registers = 8;
  D.Link.Result.Fragments.push_back(Result);
  return Result;
}

static bool takeLayout(Decoder &D) {
  bool ByColumn = false;
  D.require(D.takeIf([&](StringRef Word) { return (ByColumn = Word == "col") || Word == "row"; }));
  return ByColumn;
}

/// Index is the first of four fragments: D, A, B and C.
static void multiply(Decoder &D) {
  const Shape Size = takeShape(D);
  const bool ColumnsOfA = takeLayout(D), ColumnsOfB = takeLayout(D);
  D.require(D.opcode() == "wmma" || (!ColumnsOfA && ColumnsOfB));
  SmallVector<Type, 4> Types;
  for (Type Next; D.takeIf([&](StringRef Word) { return bool(Next = Type::named(Word)); });)
    Types.push_back(Next);
  if (Types.size() == 2)
    Types.insert(Types.begin() + 1, 2, Type{Type::Half, 16});
  if (!D.require(Types.size() == 4 && all_of(Types, [&](Type Ty) { return Ty.isReal() == Types[0].isReal(); })))
    return;
  const uint32_t First = D.Link.Result.Fragments.size();
  const auto Out = D.targets(fragment(D, Fragment::Accumulator, Size, Types[0]).Registers);
  SmallVector<Slot, 4> In;
  for (const Fragment::Role Use : {Fragment::A, Fragment::B, Fragment::Accumulator})
    In.append(D.sources(Types[Use + 1], fragment(D, Use, Size, Types[Use + 1]).Registers));
  Instruction &I = D.emit(Op::Matrix, MatrixOp::Multiply);
  I.Index = First;
  I.Out = Out;
  I.In = In;
  I.Saturate = Types[0].isInteger() && D.take("satfinite");
}

/// The inputs are the address, the stride in elements, and what is stored.
static void moveFragment(Decoder &D, bool Stores) {
  const auto Use = Stores ? (D.require(D.take("d")), std::optional(2U)) : D.takeOne({"a", "b", "c"});
  D.require(Use.has_value());
  const bool ByColumn = takeLayout(D);
  const Space Where = D.takeSpace();
  const uint32_t Index = D.Link.Result.Fragments.size();
  const Shape Size = takeShape(D);
  const Fragment Held = fragment(D, Fragment::Role(Use.value_or(0)), Size, D.takeType());
  SmallVector<Slot, 4> Out, Values;
  if (!Stores)
    Out = D.targets(Held.Registers);
  const Slot Address = D.addressValue(Where);
  if (Stores)
    Values = D.sources(Held.Element, Held.Registers);
  const Slot Stride = D.hasOperand() ? D.source(U32) : D.constant(ByColumn ? Held.Rows : Held.Columns);
  Instruction &I = D.emit(Op::Matrix, Stores ? MatrixOp::StoreFragment : MatrixOp::LoadFragment);
  I.Ty = Held.Element;
  I.Where = Where;
  I.Index = Index;
  I.Transposed = ByColumn;
  I.Out = Out;
  I.In = {Address, Stride};
  I.In.append(Values);
}

static void moveRows(Decoder &D, bool Stores) {
  const auto Width = D.takeOne({"x1", "x2", "x4"});
  D.require(Width && D.take("m8n8") && D.take("b16"));
  const unsigned Count = 1U << Width.value_or(0);
  const Space Where = D.takeSpace();
  SmallVector<Slot, 4> Out;
  if (!Stores)
    Out = D.targets(Count);
  SmallVector<Slot, 4> In = {D.addressValue(Where)};
  if (Stores)
    In.append(D.sources(U32, Count));
  Instruction &I = D.emit(Op::Matrix, Stores ? MatrixOp::StoreRows : MatrixOp::LoadRows);
  I.Ty = {Type::Untyped, 16};
  I.Where = Where;
  I.Transposed = D.take("trans");
  I.Out = Out;
  I.In = In;
}

bool decodeMatrix(Decoder &D) {
  const StringRef Name = D.opcode();
  if (!is_contained({"mma", "wmma", "ldmatrix", "stmatrix", "movmatrix"}, Name))
    return false;
  D.require(D.take("sync") && D.take("aligned"));
  if (Name == "mma" || (Name == "wmma" && D.take("mma"))) {
    multiply(D);
  } else if (Name == "wmma") {
    moveFragment(D, !D.take("load") && D.require(D.take("store")));
  } else if (Name == "movmatrix") {
    D.require(D.take("m8n8") && D.take("trans") && D.take("b16"));
    const Slot Out = D.target(), In = D.source(U32);
    Instruction &I = D.emit(Op::Matrix, MatrixOp::Transpose);
    I.Out = {Out};
    I.In = {In};
  } else {
    moveRows(D, Name == "stmatrix");
  }
  return true;
}

} // namespace memlift::cpu
