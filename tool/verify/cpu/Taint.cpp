// Follows the bits of doubtful loads through registers, local and shared memory, until they are dropped or matter.
#include "tool/verify/cpu/Machine.h"

using namespace llvm;

namespace memlift::cpu {

void Machine::taintCells(const Place &At, uint64_t Size, Taint Doubts) {
  const unsigned CellBits = 8 << K.CellShift;
  At.Owner->Origins.resize(At.Owner->Cells.size());
  for (Cell &One : cells(At, Size)) {
    if (Doubts.Bits & maskTrailingOnes<uint64_t>(CellBits)) {
      One.Flags |= Cell::Tainted;
      At.Owner->Origins[&One - At.Owner->Cells.data()] = Doubts.Origin;
    }
    Doubts.Bits = rotr(Doubts.Bits, CellBits);
  }
}

Taint Machine::taintOf(Slot Register, unsigned Lane, uint32_t FirstRow) const {
  if (W->Taints.empty() || Register & ConstantBit)
    return {};
  const TaintRow &Of = W->Taints[FirstRow + Register];
  return Of.Tainted >> Lane & 1 ? Taint{Of.Bits[Lane], Of.Origins[Lane]} : Taint();
}

void Machine::setTaint(uint32_t RowIndex, unsigned Lane, Taint Doubts) {
  if (W->Taints.empty()) {
    if (!Doubts)
      return;
    W->Taints.resize(W->Registers.size());
  }
  TaintRow &Of = W->Taints[RowIndex];
  Of.Tainted = (Of.Tainted & ~(Mask(1) << Lane)) | Mask(bool(Doubts)) << Lane;
  if (Doubts) {
    Of.Bits[Lane] = Doubts.Bits;
    Of.Origins[Lane] = Doubts.Origin;
  }
}

void Machine::spreadTaint(const Instruction &I) {
  Mask Affected = 0;
  for (const Slot Source : I.In)
    if (!(Source & ConstantBit))
      Affected |= W->Taints[P->FirstRow + Source].Tainted & P->Members;
  const uint32_t Out = P->FirstRow + I.Out[0];
  // An instruction that moves bits is applied to each input's taint in turn, with its other data taken as clean.
  std::array<Row, 2> Arrived;
  for (unsigned Moved = 0; Affected && I.Spread == Flow::Moved && Moved < Arrived.size(); ++Moved) {
    Row Bits{};
    for (const unsigned Lane : Lanes{Affected})
      Bits[Lane] = taintOf(I.In[Moved], Lane).Bits;
    Inputs In;
    for (unsigned Index = 0; Index < In.size(); ++Index)
      In[Index] = Index == Moved ? &Bits : &in(I.Moves >> Index & 1 ? Zero : I.In[Index]);
    if (I.Moves >> Moved & 1)
      I.Apply(I, Arrived[Moved], In, Affected);
  }
  for (const unsigned Lane : Lanes{Affected}) {
    Taint Total;
    for (unsigned Index = 0; Index < I.In.size(); ++Index) {
      Taint One = taintOf(I.In[Index], Lane);
      if (!One)
        continue;
      if (I.Spread == Flow::And || I.Spread == Flow::Or) {
        const uint64_t Other = in(I.In[1 - Index])[Lane];
        One.Bits &= ((I.Spread == Flow::And ? Other : ~Other) | taintOf(I.In[1 - Index], Lane).Bits) & I.Ty.mask();
      } else if (I.Spread == Flow::Moved && I.Moves >> Index & 1) {
        One.Bits = Arrived[Index][Lane];
      } else {
        One = {I.Spread == Flow::Xor ? One.Bits : ~uint64_t(0), One.Origin | Taint::Matters};
      }
      // Copies move whole bytes.
      if (const uint64_t Lowest = One.Bits & 0x0101010101010101; One.Bits != Lowest * 0xFF)
        One.Origin |= Taint::Matters;
      Total |= One;
    }
    setTaint(Out, Lane, Total);
  }
  W->Taints[Out].Tainted &= ~P->Members | Affected;
}

/// Inputs that are data are left to the instruction. The others steer the kernel, so taint in them is a fault.
bool Machine::followTaint(const Instruction &I) {
  size_t Steering = I.In.size();
  StringRef How = "is used in an address or size";
  switch (I.Code) {
  case Op::Compute:
    spreadTaint(I);
    return true;
  case Op::Store:
  case Op::StoreMulticast:
  case Op::Atomic:
    Steering = 1;
    break;
  case Op::StoreAsync:
    Steering = 2;
    break;
  case Op::Matrix:
    Steering = I.as<MatrixOp>() <= MatrixOp::StoreRows                                     ? 1
               : is_contained({MatrixOp::Transpose, MatrixOp::Multiply}, I.as<MatrixOp>()) ? 0
                                                                                           : 2;
    break;
  case Op::Collective:
    Steering = 1;
    [[fallthrough]];
  case Op::Barrier:
  case Op::Mbarrier:
    How = "is used to synchronise";
    break;
  case Op::Branch:
    How = "decides a branch";
    break;
  default:
    break;
  }
  for (const Slot Source : ArrayRef(I.In).take_front(Steering))
    if (!(Source & ConstantBit))
      for (const unsigned Lane : Lanes{W->Taints[P->FirstRow + Source].Tainted & P->Members})
        if (!use(taintOf(Source, Lane), How))
          return false;
  return true;
}

Taint Machine::localTaint(uint64_t Offset, unsigned Size, unsigned Lane) const {
  Taint Doubts;
  for (unsigned Byte = 0; Byte < Size && !W->LocalOrigins.empty(); ++Byte)
    if (const auto Known = W->LocalOrigins.find((Offset + Byte) * WarpSize + Lane); Known != W->LocalOrigins.end())
      Doubts |= {uint64_t(0xFF) << Byte * 8, Known->second};
  return Doubts;
}

Taint Machine::readLocal(uint64_t Offset, unsigned Size, unsigned Lane) {
  Taint Doubts = localTaint(Offset, Size, Lane);
  for (unsigned Byte = 0; Byte < Size && !overlooks(Hazard::UninitialisedLocal); ++Byte)
    if (W->Unwritten[Lane][Offset + Byte])
      Doubts |= {uint64_t(0xFF) << Byte * 8, doubtOwn(Cause::UnwrittenLocal, Lane).Origin};
  return Doubts;
}

void Machine::setLocalTaint(uint64_t Offset, unsigned Size, unsigned Lane, Taint Doubts) {
  if (!Doubts && W->LocalOrigins.empty())
    return;
  const size_t Before = W->LocalOrigins.getMemorySize();
  for (unsigned Byte = 0; Byte < Size; ++Byte) {
    const uint32_t Key = (Offset + Byte) * WarpSize + Lane;
    if (uint8_t(Doubts.Bits >> Byte * 8))
      W->LocalOrigins[Key] = Doubts.Origin;
    else
      W->LocalOrigins.erase(Key);
  }
  if (const size_t After = W->LocalOrigins.getMemorySize(); After > Before)
    reserve(After - Before);
}

} // namespace memlift::cpu
