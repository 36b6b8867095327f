// Tensor-core instructions. A matrix is cut into tiles of eight rows, and each register of a warp holds one tile.
#include "tool/verify/cpu/Machine.h"
#include "tool/verify/cpu/Numbers.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <cstring>

using namespace llvm;

namespace memlift::cpu {

constexpr unsigned MaxSide = 32;
/// Below this stride, no element's address passes the 32 bits of a shared one.
constexpr uint64_t SharedMemoryStrides = 1 << 16;

namespace {

/// Where a fragment's elements are. This is the layout that PTX gives for mma. wmma's is unspecified, and the same rule
/// serves for it.
class Layout {
public:
  /// One element of each lane, with its register, its first bit there, and lane 0's row and column.
  struct Element {
    unsigned Register, Shift, Y, X;
  };

  explicit Layout(const Fragment &Held) {
    const unsigned PerRegister = Held.perRegister(), Run = Held.Use == Fragment::Accumulator ? 2 : PerRegister;
    const bool IsB = Held.Use == Fragment::B;
    const unsigned Down = IsB ? Held.Rows / (4 * Run) : Held.Rows / 8;
    Distinct = Held.Rows * Held.Columns / WarpSize;
    for (unsigned Index = 0; Index < Held.Registers * PerRegister; ++Index) {
      const unsigned Tile = Index % Distinct / Run, Along = Index % Run;
      Elements.push_back({Index / PerRegister, Index % PerRegister * Held.Element.Bits,
                          IsB ? Tile % Down * 4 * Run + Along : Tile % Down * 8,
                          IsB ? Tile / Down * 8 : Tile / Down * 4 * Run + Along});
    }
    for (unsigned Lane = 0; Lane < WarpSize; ++Lane) {
      (IsB ? LaneY : LaneX)[Lane] = Lane % 4 * Run;
      (IsB ? LaneX : LaneY)[Lane] = Lane / 4;
    }
  }

  unsigned row(const Element &Each, unsigned Lane) const { return Each.Y + LaneY[Lane]; }
  unsigned column(const Element &Each, unsigned Lane) const { return Each.X + LaneX[Lane]; }

  SmallVector<Element, 32> Elements;
  unsigned Distinct; ///< After so many, a lane's elements repeat.

private:
  std::array<unsigned, WarpSize> LaneY, LaneX;
};

using Matrix = std::array<std::array<double, MaxSide>, MaxSide>;

/// Of an element that has several copies, the last counts.
void unpack(const Layout &Places, Type Ty, function_ref<const Row &(unsigned)> RegisterAt, Matrix &Into) {
  auto Each = [&](auto ValueOf) {
    for (const Layout::Element &One : ArrayRef(Places.Elements).take_back(Places.Distinct)) {
      const Row &Bits = RegisterAt(One.Register);
      for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
        Into[Places.row(One, Lane)][Places.column(One, Lane)] = ValueOf(Bits[Lane] >> One.Shift);
    }
  };
  if (Ty.Class == Type::Half) {
    static const auto Halves =
        to_vector_of<float, 0>(map_range(seq(1 << 16), [&](int Bits) { return toReal(Bits, Ty); }));
    Each([Table = Halves.data()](uint16_t Bits) { return Table[Bits]; });
  } else if (Ty.Class == Type::Float && Ty.Bits == 32) {
    Each([](uint64_t Bits) { return asFloat(Bits); });
  } else {
    Each([&](uint64_t Bits) { return Ty.isReal() ? toReal(Bits, Ty) : int64_t(extend(Bits, Ty)); });
  }
}

/// Eight columns at a time, which stay in the host's registers.
template <class Step>
void accumulate(const Matrix &Left, const Matrix &Right, Matrix &Sum, const Fragment &Shape, unsigned Depth, Step Add) {
  for (unsigned Y = 0; Y < Shape.Rows; ++Y)
    for (unsigned X = 0; X < Shape.Columns; X += 8) {
      std::array<double, 8> Sums;
      std::copy_n(&Sum[Y][X], 8, Sums.begin());
      for (size_t Inner = 0; Inner < Depth; ++Inner)
        for (size_t Next = 0; Next < 8; ++Next)
          Sums[Next] = Add(Left[Y][Inner], Right[Inner][X + Next], Sums[Next]);
      copy(Sums, &Sum[Y][X]);
    }
}

} // namespace

/// Products are summed in double precision, in order, and rounded once. Hardware keeps fewer bits, in no stated order.
void Machine::multiply(const Instruction &I) {
  std::array<Matrix, 3> Operands;
  std::array<Taint, MaxSide> OfRow, OfColumn;
  SmallVector<Taint, 0> OfElement;
  const Fragment *Held = &K.Fragments[I.Index];
  ArrayRef<Slot> Sources = I.In;
  auto IsTainted = [&](Slot Register) {
    return !(Register & ConstantBit) && W->Taints[P->FirstRow + Register].Tainted;
  };
  if (!W->Taints.empty() && any_of(concat<const Slot>(I.In, I.Out), IsTainted))
    OfElement.resize(size_t(MaxSide) * MaxSide);
  for (unsigned Use = 0; Use < Operands.size(); ++Use) {
    const Fragment &One = Held[Use + 1];
    const Layout Places(One);
    unpack(Places, One.Element, [&](unsigned Index) -> const Row & { return in(Sources[Index]); }, Operands[Use]);
    for (unsigned Lane = 0; Lane < WarpSize && !OfElement.empty(); ++Lane)
      for (const Layout::Element &Each : Places.Elements) {
        const unsigned Y = Places.row(Each, Lane), X = Places.column(Each, Lane);
        if (const Taint Doubts = taintOf(Sources[Each.Register], Lane); Doubts.Bits >> Each.Shift & One.Element.mask())
          (Use == Fragment::A ? OfRow[Y] : Use == Fragment::B ? OfColumn[X] : OfElement[Y * MaxSide + X]) |= Doubts;
      }
    Sources = Sources.drop_front(One.Registers);
  }
  auto &[Left, Right, Sum] = Operands;
  const Type Ty = Held[0].Element;
  if (Ty.Bits == 64)
    accumulate(Left, Right, Sum, Held[0], Held[1].Columns,
               [](double X, double Y, double Z) { return std::fma(X, Y, Z); });
  else
    accumulate(Left, Right, Sum, Held[0], Held[1].Columns, [](double X, double Y, double Z) { return Z + X * Y; });
  Overhead += Held[0].Rows * Held[0].Columns;
  const Layout Places(Held[0]);
  const double Limit = I.Saturate ? INT32_MAX : 0x1p62;
  for (const Layout::Element &Each : Places.Elements) {
    const Slot Out = I.Out[Each.Register];
    if (OfElement.empty() && Ty.Class == Type::Float && Ty.Bits == 32) {
      for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
        Registers[Out][Lane] = bitsOf(float(Sum[Places.row(Each, Lane)][Places.column(Each, Lane)]));
      continue;
    }
    for (unsigned Lane = 0; Lane < WarpSize; ++Lane) {
      const unsigned Y = Places.row(Each, Lane), X = Places.column(Each, Lane);
      const uint64_t Bits = Ty.isReal() ? fromReal(Sum[Y][X], Ty) : int64_t(std::clamp(Sum[Y][X], -Limit - 1, Limit));
      Taint Doubts = OfRow[Y];
      Doubts |= OfColumn[X];
      Doubts |= OfElement.empty() ? Taint() : OfElement[Y * MaxSide + X];
      Doubts.Bits = Doubts ? Ty.mask() << Each.Shift : 0;
      if (Each.Shift)
        Doubts |= taintOf(Out, Lane);
      put(Out, Lane, (Each.Shift ? in(Out)[Lane] : 0) | (Bits & Ty.mask()) << Each.Shift, Doubts);
    }
  }
}

/// The requests that ptxas makes of a wmma load or store.
void Machine::countFragment(const Instruction &I) {
  const Fragment &Held = K.Fragments[I.Index];
  const unsigned Size = Held.Element.bytes();
  const uint64_t Start = in(I.In[0])[0], Stride = uint32_t(in(I.In[1])[0]);
  auto AddressOf = [&](unsigned Y, unsigned X) {
    return Start + (I.Transposed ? X * Stride + Y : Y * Stride + X) * Size;
  };
  if (Size == 2) {
    // ldmatrix reads a tile of 8 by 8 in either layout, and plain accesses to one touch the same words.
    for (unsigned Y = 0; Y < Held.Rows; Y += 8)
      for (unsigned X = 0; X < Held.Columns; X += 8) {
        Row Addresses{};
        for (unsigned Line = 0; Line < 8; ++Line)
          Addresses[Line] = AddressOf(Y, X) + Line * Stride * Size;
        countRequest(I.Where, Addresses, 0xFF, 16);
      }
    return;
  }
  // A lane's elements that are neighbours in memory move together.
  const bool Adjacent = (Held.Use == Fragment::B) == I.Transposed;
  const unsigned Run = !Adjacent ? 1 : Held.Use == Fragment::Accumulator ? 2 : Held.perRegister();
  const Layout Places(Held);
  for (size_t Index = 0; Index < Places.Elements.size(); Index += Run) {
    Row Addresses;
    for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
      Addresses[Lane] =
          AddressOf(Places.row(Places.Elements[Index], Lane), Places.column(Places.Elements[Index], Lane));
    countRequest(I.Where, Addresses, AllLanes, Run * Size);
  }
}

bool Machine::moveFragment(const Instruction &I) {
  const Fragment &Held = K.Fragments[I.Index];
  const Access How = I.Out.empty() ? Access::Write : Access::Read;
  const unsigned Size = Held.Element.bytes();
  const uint64_t Start = in(I.In[0])[0], Stride = uint32_t(in(I.In[1])[0]);
  for (unsigned Lane = 1; Lane < WarpSize; ++Lane)
    if (in(I.In[0])[Lane] != Start || uint32_t(in(I.In[1])[Lane]) != Stride)
      return fail(Kind::Protocol,
                  threadName(thread(Lane)) + " gives wmma another address or stride than the rest of its warp");
  // The manual asks for 32 bytes, but padded tiles that work in practice have only the 16 that the hardware needs.
  Place At;
  if (!locate(I.Where, Start, Size, 16, How, 0, At))
    return false;
  if (Stride * Size % 16)
    return fail(Kind::Misaligned, formatv("{0} gives wmma a stride of {1} bytes, which is not a multiple of 16",
                                          threadName(thread(0)), Stride * Size));
  if (Plan.CountWavefronts)
    countFragment(I);
  Overhead += Held.Rows * Held.Columns;
  const Layout Places(Held);
  auto AddressOf = [&](const Layout::Element &Each, unsigned Lane) {
    const unsigned Y = Places.row(Each, Lane), X = Places.column(Each, Lane);
    return Start + (I.Transposed ? X * Stride + Y : Y * Stride + X) * Size;
  };
  // As in loadQuickly. A register whose elements are neighbours in memory is one load.
  const unsigned PerRegister = Held.perRegister(), Run = (Held.Use == Fragment::B) == I.Transposed ? PerRegister : 1;
  auto LoadQuickly = [&](unsigned Index) {
    const Layout::Element &Each = Places.Elements[Index];
    Row &Out = Registers[I.Out[Each.Register]];
    if (!W->Taints.empty())
      W->Taints[P->FirstRow + I.Out[Each.Register]].Tainted = 0;
    if (Index >= Places.Distinct) {
      Out = in(I.Out[Places.Elements[Index - Places.Distinct].Register]);
      return true;
    }
    Row Offsets;
    for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
      Offsets[Lane] = AddressOf(Each, Lane);
    Mask Plain = AllLanes;
    const uint8_t *Data = admitSharedLoads(Run * Size, Offsets, Plain);
    if (!Data || Plain != AllLanes)
      return false;
    auto Gather = [&](auto Value) {
      for (unsigned Lane = 0; Lane < WarpSize; ++Lane) {
        std::memcpy(&Value, Data + Offsets[Lane], sizeof Value);
        Out[Lane] = (Each.Shift ? Out[Lane] : 0) | uint64_t(Value) << Each.Shift;
      }
    };
    if (Run * Size == 2)
      Gather(uint16_t());
    else
      Gather(uint32_t());
    return true;
  };
  bool Quick = How == Access::Read && At.Owner == B && Stride < SharedMemoryStrides && (Size == 2 || Size == 4);
  for (unsigned Index = 0; Quick && Index < Places.Elements.size(); Index += Run)
    Quick = LoadQuickly(Index);
  for (unsigned Lane = 0; Lane < WarpSize && !Quick; ++Lane)
    for (const Layout::Element &Each : Places.Elements) {
      if (Result.Failure || !locate(I.Where, AddressOf(Each, Lane), Size, Size, How, Lane, At))
        return false;
      if (How == Access::Write) {
        const Slot From = I.In[2 + Each.Register];
        const Taint Doubts = taintOf(From, Lane);
        write(At, in(From)[Lane] >> Each.Shift, Size, Lane, {Doubts.Bits >> Each.Shift, Doubts.Origin});
        continue;
      }
      const Slot Out = I.Out[Each.Register];
      Taint Doubts;
      const uint64_t Bits = read(At, Size, Lane, Doubts);
      Doubts.Bits <<= Each.Shift;
      if (Each.Shift)
        Doubts |= taintOf(Out, Lane);
      put(Out, Lane, (Each.Shift ? in(Out)[Lane] : 0) | Bits << Each.Shift, Doubts);
    }
  return !Result.Failure;
}

/// ldmatrix and stmatrix: each of the first lanes names one row of 16 bytes.
bool Machine::moveRows(const Instruction &I) {
  const Access How = I.Out.empty() ? Access::Write : Access::Read;
  const ArrayRef<Slot> Tiles = How == Access::Read ? ArrayRef(I.Out) : ArrayRef(I.In).drop_front();
  if (Plan.CountWavefronts)
    countAccess(I, I.Where, maskTrailingOnes<Mask>(8 * Tiles.size()), 16);
  std::array<Place, WarpSize> Rows;
  for (unsigned Lane = 0; Lane < 8 * Tiles.size(); ++Lane) {
    if (!locate(I.Where, in(I.In[0])[Lane], 16, 16, How, Lane, Rows[Lane]))
      return false;
    if (!Rows[Lane].Owner)
      return fail(Kind::OutOfBounds, threadName(thread(Lane)) + " names a matrix row that is not in shared memory");
  }
  for (const auto &[Tile, Register] : enumerate(Tiles))
    for (unsigned Lane = 0; Lane < WarpSize; ++Lane) {
      uint64_t Value = 0;
      Taint Doubts = How == Access::Write ? taintOf(Register, Lane) : Taint();
      for (const unsigned Half : {0, 1}) {
        const unsigned Along = Lane % 4 * 2 + Half, Across = Lane / 4, Shift = Half * 16;
        const Place At = Rows[Tile * 8 + (I.Transposed ? Along : Across)].plus(2 * (I.Transposed ? Across : Along));
        if (How == Access::Read) {
          Taint Part;
          Value |= read(At, 2, Lane, Part) << Shift;
          Doubts |= {Part.Bits << Shift, Part.Origin};
        } else if (!write(At, in(Register)[Lane] >> Shift, 2, Lane, {Doubts.Bits >> Shift, Doubts.Origin})) {
          return false;
        }
      }
      if (How == Access::Read)
        put(Register, Lane, Value, Doubts);
    }
  return true;
}

void Machine::transpose(const Instruction &I) {
  Row Values{};
  std::array<Taint, WarpSize> Doubts;
  for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
    for (const unsigned Half : {0, 1}) {
      const unsigned From = (Lane % 4 * 2 + Half) * 4 + Lane / 8;
      auto Pick = [&](uint64_t Bits) { return (Bits >> Lane / 4 % 2 * 16 & 0xFFFF) << Half * 16; };
      const Taint Source = taintOf(I.In[0], From);
      Values[Lane] |= Pick(in(I.In[0])[From]);
      Doubts[Lane] |= {Pick(Source.Bits), Source.Origin};
    }
  for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
    put(I.Out[0], Lane, Values[Lane], Doubts[Lane]);
}

bool Machine::matrix(const Instruction &I) {
  if (W->Live != AllLanes)
    return fail(Kind::Protocol, threadName(thread(*Lanes{P->Members})) +
                                    " executes a matrix instruction in a warp of fewer than 32 threads");
  if (P->Members != AllLanes)
    return defer(P->Members);
  const auto Which = I.as<MatrixOp>();
  if (Which == MatrixOp::Multiply || Which == MatrixOp::Transpose) {
    Which == MatrixOp::Multiply ? multiply(I) : transpose(I);
    return true;
  }
  // Which lane touches which element is not the program's choice, so the access is ordered with the whole warp's.
  Progress += I.Out.empty();
  C->Order.syncWarp(W->Index, AllLanes, true);
  const bool Done = Which <= MatrixOp::StoreRows ? moveRows(I) : moveFragment(I);
  C->Order.syncWarp(W->Index, AllLanes, true);
  return Done;
}

} // namespace memlift::cpu
