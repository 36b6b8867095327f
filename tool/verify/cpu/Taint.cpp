// Follows the bits of doubtful loads through registers and local memory, until they are dropped or matter.
#include "tool/verify/cpu/Machine.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::cpu {

// The fields of an origin. The top bits rank it: first what is not tolerated, then what names a second access.
constexpr unsigned OtherShift = 19, ThreadShift = 33, IndexShift = 47, NamesOtherShift = 62, FatalShift = 63;
constexpr uint64_t ThreadMask = (1 << 14) - 1, MaxDoubts = 1 << 15;

Taint Machine::doubt(Cause Why, const Block &Owner, const Cell &At, unsigned Thread, unsigned Other, uint32_t OtherPc) {
  const uint64_t Offset = (&At - Owner.Cells.data()) << K.CellShift;
  if (K.Scratch.holds(Offset))
    return {};
  const bool ByMbarrier = Why == Cause::Unordered && At.Writer != At.Issuer;
  const Hazard Excuse = Why == Cause::Unwritten ? Hazard::UninitialisedValue
                        : Why != Cause::InFlight && !ByMbarrier && Thread / WarpSize == Other / WarpSize
                            ? Hazard::WithinWarp
                            : Hazard::None;
  const auto [Known, IsNew] =
      DoubtIndex.try_emplace({uint64_t(P->Pc) << 32 | OtherPc, unsigned(Why) << 4 | unsigned(Excuse)}, Doubted.size());
  const uint64_t Index = Known->second;
  if (IsNew && Index == MaxDoubts) {
    DoubtIndex.erase(Known);
    fail(Kind::Unmodelled, "the kernel has more than " + Twine(MaxDoubts) + " doubtful loads to follow");
    return {};
  }
  if (IsNew)
    Doubted.push_back({Why, Excuse, P->Pc, OtherPc});
  return {~uint64_t(0), uint64_t(!is_contained(Plan.Tolerate, Excuse) || Excuse == Hazard::None) << FatalShift |
                            uint64_t(Why != Cause::Unwritten) << NamesOtherShift | Index << IndexShift |
                            uint64_t(Thread) << ThreadShift | uint64_t(Other) << OtherShift | Offset};
}

bool Machine::use(Taint Doubts, const Twine &How) {
  const Doubt &Load = Doubted[Doubts.Origin >> IndexShift & (MaxDoubts - 1)];
  if (any_of(Result.Tolerated, [&](const Fault &Known) { return Known.Excuse == Load.Excuse; }))
    return true;
  const unsigned Thread = Doubts.Origin >> ThreadShift & ThreadMask, Other = Doubts.Origin >> OtherShift & ThreadMask;
  const std::string Writer = Other == Thread ? "the same thread" : threadName(Other);
  const Op Wrote = K.Code[Load.OtherPc].Code;
  Fault Problem{Kind::Race, "", K.chain(Load.Pc), K.chain(Load.OtherPc), Load.Excuse};
  std::string Why;
  if (Load.Why == Cause::Unwritten) {
    Problem.What = Kind::Uninitialised;
    Problem.Other.clear();
    Why = "before anything has written it";
  } else if (Load.Why == Cause::InFlight) {
    Problem.What = Kind::InFlight;
    Why = "while an async copy to it by " + Writer + " is still in flight";
  } else if (Load.Why == Cause::Overtaken) {
    Why = "with no barrier before " + Writer + " overwrites it";
  } else if (Wrote == Op::Copy) {
    Why = "with no barrier after " + Writer + " waited for its async copy to it";
  } else if (Wrote == Op::BulkCopy || Wrote == Op::StoreAsync) {
    Why = "without having waited for the mbarrier phase that completes the copy to it by " + Writer;
  } else {
    Why = "with no barrier after the write by " + Writer;
  }
  Problem.Message = formatv("{0} reads {1} {2}, and the value {3}", threadName(Thread),
                            sharedName(Doubts.Origin & maskTrailingOnes<uint64_t>(OtherShift)), Why, How.str());
  return report(std::move(Problem));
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
      } else if (I.Spread != Flow::Xor) {
        One = One.spread();
      }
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
