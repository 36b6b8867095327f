// Records why a load is doubtful, and words the fault if its value turns out to matter.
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

} // namespace memlift::cpu
