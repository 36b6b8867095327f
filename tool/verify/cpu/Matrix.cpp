// Tensor-core instructions. A matrix is cut into tiles of eight rows, and each register of a warp holds one tile.
#include "tool/verify/cpu/Machine.h"
#include "tool/verify/cpu/Numbers.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;

namespace memlift::cpu {

constexpr unsigned MaxSide = 32;

/// Visits each element that a lane holds, with its register, its first bit there, and its row and column.
/// This is the layout that PTX gives for mma. wmma's is unspecified, and the same rule serves for it.
template <class Visitor> static void forEachElement(const Fragment &Held, unsigned Lane, Visitor Visit) {
  const unsigned PerRegister = Held.perRegister(), Run = Held.Use == Fragment::Accumulator ? 2 : PerRegister;
  const unsigned Down = Held.Use == Fragment::B ? Held.Rows / (4 * Run) : Held.Rows / 8;
  const unsigned Tiles = Held.Rows * Held.Columns / (WarpSize * Run);
  for (unsigned Index = 0; Index < Held.Registers * PerRegister; ++Index) {
    const unsigned Tile = Index / Run % Tiles, Along = Lane % 4 * Run + Index % Run, Across = Lane / 4;
    const unsigned Register = Index / PerRegister, Shift = Index % PerRegister * Held.Element.Bits;
    if (Held.Use == Fragment::B)
      Visit(Register, Shift, Tile % Down * 4 * Run + Along, Tile / Down * 8 + Across);
    else
      Visit(Register, Shift, Tile % Down * 8 + Across, Tile / Down * 4 * Run + Along);
  }
}

/// Products are summed in double precision, in order, and rounded once. Hardware keeps fewer bits, in no stated order.
void Machine::multiply(const Instruction &I) {
  struct Matrix {
    double Values[MaxSide][MaxSide];
  };
  std::array<Matrix, 3> Operands;
  std::array<Taint, MaxSide> OfRow, OfColumn;
  SmallVector<Taint, 0> OfElement(W->Taints.empty() ? 0 : MaxSide * MaxSide);
  const Fragment *Held = &K.Fragments[I.Index];
  ArrayRef<Slot> Sources = I.In;
  for (unsigned Use = 0; Use < Operands.size(); ++Use) {
    const Fragment &One = Held[Use + 1];
    for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
      forEachElement(One, Lane, [&](unsigned Register, unsigned Shift, unsigned Y, unsigned X) {
        const uint64_t Bits = in(Sources[Register])[Lane] >> Shift;
        Operands[Use].Values[Y][X] =
            One.Element.isReal() ? toReal(Bits, One.Element) : int64_t(extend(Bits, One.Element));
        if (OfElement.empty())
          return;
        if (const Taint Doubts = taintOf(Sources[Register], Lane); Doubts.Bits >> Shift & One.Element.mask())
          (Use == Fragment::A ? OfRow[Y] : Use == Fragment::B ? OfColumn[X] : OfElement[Y * MaxSide + X]) |= Doubts;
      });
    Sources = Sources.drop_front(One.Registers);
  }
  auto &[Left, Right, Sum] = Operands;
  const Type Ty = Held[0].Element;
  for (unsigned Y = 0; Y < Held[0].Rows; ++Y)
    for (unsigned Inner = 0; Inner < Held[1].Columns; ++Inner)
      for (unsigned X = 0; X < Held[0].Columns; ++X)
        Sum.Values[Y][X] = Ty.Bits == 64 ? std::fma(Left.Values[Y][Inner], Right.Values[Inner][X], Sum.Values[Y][X])
                                         : Sum.Values[Y][X] + Left.Values[Y][Inner] * Right.Values[Inner][X];
  Overhead += Held[0].Rows * Held[0].Columns;
  for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
    forEachElement(Held[0], Lane, [&](unsigned Register, unsigned Shift, unsigned Y, unsigned X) {
      const double Value = Sum.Values[Y][X], Limit = I.Saturate ? INT32_MAX : 0x1p62;
      const uint64_t Bits = Ty.isReal() ? fromReal(Value, Ty) : int64_t(std::clamp(Value, -Limit - 1, Limit));
      Taint Doubts = OfRow[Y];
      Doubts |= OfColumn[X];
      Doubts |= OfElement.empty() ? Taint() : OfElement[Y * MaxSide + X];
      Doubts.Bits = Doubts ? Ty.mask() << Shift : 0;
      if (Shift)
        Doubts |= taintOf(I.Out[Register], Lane);
      put(I.Out[Register], Lane, (Shift ? in(I.Out[Register])[Lane] : 0) | (Bits & Ty.mask()) << Shift, Doubts);
    });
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
  std::vector<Row> Requests(Held.Registers * Held.perRegister());
  for (unsigned Lane = 0; Lane < WarpSize; ++Lane) {
    unsigned Index = 0;
    forEachElement(Held, Lane,
                   [&](unsigned, unsigned, unsigned Y, unsigned X) { Requests[Index++][Lane] = AddressOf(Y, X); });
  }
  for (size_t Index = 0; Index < Requests.size(); Index += Run)
    countRequest(I.Where, Requests[Index], AllLanes, Run * Size);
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
  for (unsigned Lane = 0; Lane < WarpSize && !Result.Failure; ++Lane)
    forEachElement(Held, Lane, [&](unsigned Register, unsigned Shift, unsigned Y, unsigned X) {
      const uint64_t Element = I.Transposed ? X * Stride + Y : Y * Stride + X;
      if (Result.Failure || !locate(I.Where, Start + Element * Size, Size, Size, How, Lane, At))
        return;
      if (How == Access::Write) {
        const Taint Doubts = taintOf(I.In[2 + Register], Lane);
        write(At, in(I.In[2 + Register])[Lane] >> Shift, Size, Lane, {Doubts.Bits >> Shift, Doubts.Origin});
        return;
      }
      Taint Doubts;
      const uint64_t Bits = read(At, Size, Lane, Doubts);
      Doubts.Bits <<= Shift;
      if (Shift)
        Doubts |= taintOf(I.Out[Register], Lane);
      put(I.Out[Register], Lane, (Shift ? in(I.Out[Register])[Lane] : 0) | Bits << Shift, Doubts);
    });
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
