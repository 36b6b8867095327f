// Follows the bits of doubtful loads through registers, local and shared memory, until they are dropped or matter.
#include "tool/verify/cpu/Machine.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::cpu {

// The fields of an origin. The top bits rank it: first what is not tolerated, then what names a second access.
constexpr unsigned OtherShift = 19, ThreadShift = 33, IndexShift = 47, NamesOtherShift = 62, FatalShift = 63;
constexpr uint64_t ThreadMask = (1 << 14) - 1, MaxDoubts = 1 << 15;

static uint64_t indexOf(uint64_t Origin) { return Origin >> IndexShift & (MaxDoubts - 1); }

Taint Machine::intern(Doubt Load, function_ref<std::string()> Describe) {
  const unsigned Within = Load.At.Within ? Load.At.Within->Start >> address::RegionShift : 0;
  const auto [Known, IsNew] = DoubtIndex.try_emplace(
      {uint64_t(Load.Pc) << 32 | Load.OtherPc, Within << 8 | unsigned(Load.Why) << 4 | unsigned(Load.Excuse)},
      Doubted.size());
  const uint64_t Index = Known->second;
  if (IsNew && Index == MaxDoubts) {
    DoubtIndex.erase(Known);
    fail(Kind::Unmodelled, "the kernel has more than " + Twine(MaxDoubts) + " doubtful loads to follow");
    return {};
  }
  const bool IsOwn = Load.Excuse == Hazard::UninitialisedLocal;
  const bool Fatal = isLapse(Load.Excuse) ? Plan.Original && !IsOwn
                                          : Load.Excuse == Hazard::None || !is_contained(Plan.Tolerate, Load.Excuse);
  // Where a rewrite may copy unwritten bytes to is known from its original.
  const bool MayBePadding = IsOwn || (Load.Why == Cause::Unwritten && Plan.Original);
  const uint64_t Origin = uint64_t(Fatal) << FatalShift | uint64_t(Load.Why >= Cause::InFlight) << NamesOtherShift |
                          Index << IndexShift | (MayBePadding ? 0 : Taint::Matters);
  if (IsNew) {
    Load.Text = Describe ? Describe() : "";
    Doubted.push_back(std::move(Load));
  }
  return {~uint64_t(0), Origin};
}

Taint Machine::doubt(Cause Why, const Block &Owner, const Cell &At, unsigned Thread, uint32_t Pc, unsigned Other,
                     uint32_t OtherPc) {
  const uint64_t Offset = (&At - Owner.Cells.data()) << K.CellShift;
  if (K.Scratch.holds(Offset))
    return {};
  const bool ByMbarrier = Why == Cause::Unordered && At.Writer != At.Issuer;
  const Hazard Excuse = Why == Cause::Unwritten  ? Hazard::UninitialisedValue
                        : Why == Cause::Unfenced ? Hazard::UnfencedProxy
                        : Why != Cause::InFlight && !ByMbarrier && Thread / WarpSize == Other / WarpSize
                            ? Hazard::WithinWarp
                            : Hazard::None;
  Taint Made = intern({Why, Excuse, Pc, OtherPc}, nullptr);
  Made.Origin |= uint64_t(Thread) << ThreadShift | uint64_t(Other) << OtherShift | Offset;
  return Made;
}

/// A value keeps one origin only, so the race is put on record now, whether or not that one turns out to matter.
Taint Machine::doubtGlobal(Doubt Load, function_ref<std::string()> Describe) {
  Load.At.Within->Shown->Races |= Load.Excuse == Hazard::GlobalRace;
  return intern(std::move(Load), Describe);
}

Taint Machine::doubtOwn(Cause Why, unsigned Lane) {
  Taint Made = intern({Why, Hazard::UninitialisedLocal, P->Pc}, nullptr);
  Made.Origin |= uint64_t(thread(Lane)) << ThreadShift;
  return Made;
}

/// Unwritten bytes that are loaded along with written ones are the padding or the unused members of a structure.
void Machine::excusePadding(const Place &At, uint64_t Before, uint64_t Size, uint32_t Pc, Taint &Doubts) {
  if (const Doubt &Load = Doubted[indexOf(Doubts.Origin)]; !At.Owner || Load.Why != Cause::Unwritten || Load.Pc != Pc)
    return;
  const uint64_t First = At.Offset - std::min(Before, At.Offset);
  const uint64_t End = std::min<uint64_t>(At.Offset + Size, At.Owner->Shared.size());
  if (any_of(cells({nullptr, At.Owner, nullptr, First}, End - First),
             [](const Cell &One) { return One.Flags & Cell::Written; }))
    Doubts.Origin &= ~Taint::Matters;
}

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

std::string Machine::explain(const Doubt &Load, uint64_t Origin) const {
  if (Load.At.Within)
    return Load.Text;
  const unsigned Thread = Origin >> ThreadShift & ThreadMask, Other = Origin >> OtherShift & ThreadMask;
  if (Load.Excuse == Hazard::UninitialisedLocal)
    return formatv("{0} reads {1} before anything has written it", threadName(Thread),
                   Load.Why == Cause::UnwrittenLocal ? "its local memory" : "a variable");
  const std::string Writer = Other == Thread ? "the same thread" : threadName(Other);
  const Op Wrote = K.Code[Load.OtherPc].Code;
  std::string Why;
  if (Load.Why == Cause::Unwritten)
    Why = "before anything has written it";
  else if (Load.Why == Cause::InFlight)
    Why = "while an async copy to it by " + Writer + " is still in flight";
  else if (Load.Why == Cause::Overtaken)
    Why = "with no barrier before " + Writer + " overwrites it";
  else if (Load.Why == Cause::Unfenced)
    Why = unfencedBefore(K.Code[Load.OtherPc], Writer);
  else if (Wrote == Op::Copy)
    Why = "with no barrier after " + Writer + " waited for its async copy to it";
  else if (Wrote == Op::BulkCopy || Wrote == Op::StoreAsync)
    Why = "without having waited for the mbarrier phase that completes the copy to it by " + Writer;
  else
    Why = "with no barrier after the write by " + Writer;
  if (Load.Why >= Cause::Unordered && Load.Why != Cause::Unfenced && C->Order.distance({Other}, Thread) != Scope::Block)
    Why += " (in another block, so the order needs the cluster's scope)";
  return formatv("{0} reads {1} {2}", threadName(Thread), sharedName(Origin & (Taint::Matters - 1)), Why);
}

bool Machine::use(Taint Doubts, const Twine &How) {
  const Doubt &Load = Doubted[indexOf(Doubts.Origin)];
  const bool Races = Load.Excuse == Hazard::GlobalRace;
  if (Races ? Load.At.Within->Past->Racy
      : isLapse(Load.Excuse)
          ? overlooks(Load.Excuse)
          : any_of(Result.Tolerated, [&](const Fault &Known) { return Known.Excuse == Load.Excuse; }))
    return true;
  const bool NamesOther = Load.Why >= Cause::InFlight && Load.Why != Cause::Early;
  Fault Problem{Load.Why < Cause::InFlight    ? Kind::Uninitialised
                : Load.Why == Cause::InFlight ? Kind::InFlight
                : Load.Why == Cause::Unfenced ? Kind::Protocol
                                              : Kind::Race,
                (explain(Load, Doubts.Origin) + ", and the value " + How).str(),
                // A register has no load, so its use is the nearest place.
                K.chain(Load.Why == Cause::UnwrittenRegister && P ? P->Pc : Load.Pc),
                NamesOther ? K.chain(Load.OtherPc) : SourceChain(), Load.Excuse};
  Problem.InShared = !Load.At.Within && Load.Excuse != Hazard::UninitialisedLocal;
  return Races ? reportGlobalRace(std::move(Problem), Load.At) : report(std::move(Problem));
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
