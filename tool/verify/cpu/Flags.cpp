// Release and acquire through memory: what a strong write passes on, and what a strong read learns from it.
#include "tool/verify/cpu/Machine.h"

using namespace llvm;

namespace memlift::cpu {

/// Joining two clocks takes about as long for this many of their steps as one instruction does.
constexpr unsigned StepsPerInstruction = 8;

/// The same bytes have the same key, whichever block names them and in whichever space.
static uint64_t flagKey(const Place &At) {
  return At.Offset + (At.Owner ? uint64_t(At.Owner->Rank) << address::RankShift : At.Within->Start);
}

/// Only an audit asks what one cluster knows of another.
Flags &Machine::flagsOf(const Place &At) { return At.Within && Plan.Audit ? GlobalFlags : C->LocalFlags; }

/// Names the running thread's block, cluster or launch.
uint64_t Machine::domain(Scope Which) const {
  return Which == Scope::Device ? 0 : Clock::key(C->Order.cluster(), Which == Scope::Block ? B->Rank + 1 : 0);
}

static auto *findDomain(Flag &One, uint64_t Domain) {
  return partition_point(One.Released, [&](const auto &Entry) { return Entry.first < Domain; });
}

void Machine::noteScope(const Instruction &I) {
  Result.Shown.ReleasesToDevice |= I.Reach >= Scope::Device && I.Releases;
  Result.Shown.ReleasesToSystem |= I.Reach == Scope::System && I.Releases;
  Result.Shown.AcquiresFromSystem |= I.Reach == Scope::System && I.Acquires;
}

void Machine::fence(const Instruction &I) {
  noteScope(I);
  Result.Shown.AcquiresFlags |= C->Order.fence(W->Index, P->Members, I);
  if (I.Variant & SharedProxyFence)
    W->UnfencedReaders &= ~P->Members;
}

/// What a write passes on by itself, with no fence before it.
Clock Machine::releaseOf(const Instruction &I) {
  noteScope(I);
  return I.Releases ? C->Order.release(W->Index, P->Members) : Clock();
}

bool Machine::publish(const Instruction &I, const Place &At, unsigned Lane, const Clock &Released) {
  if (!K.ReadsFlags || (!At.Owner && !At.Within))
    return true;
  Flags &All = flagsOf(At);
  const uint64_t Writer = Clock::key(C->Order.cluster(), thread(Lane));
  // A reader of this store learns nothing from what it replaced, unless the same thread released that.
  if (I.Code != Op::Atomic && !All.empty())
    if (const auto Old = All.find(flagKey(At)); Old != All.end() && (!I.Strong || Old->second.Writer != Writer))
      All.erase(Old);
  if (!I.Strong || (!Released && !C->Order.hasFenced()))
    return true;
  for (const Scope To : ScopedClocks::upTo(I.Reach)) {
    const Clock Passed = Released ? Released : C->Order.releaseFenced(W->Index, Mask(1) << Lane, To);
    if (!Passed)
      break;
    Flag &One = All[flagKey(At)];
    One.Writer = Writer;
    if (To == Scope::Device && std::exchange(One.LastWide, Passed) == Passed)
      break;
    auto *Entry = findDomain(One, domain(To));
    if (Entry == One.Released.end() || Entry->first != domain(To))
      Entry = One.Released.insert(Entry, {domain(To), {}});
    else if (Entry->second != Passed)
      Overhead += Entry->second.size() / StepsPerInstruction;
    Entry->second |= Passed;
  }
  return fits(All.getMemorySize());
}

void Machine::observe(const Instruction &I, const Place &At, unsigned Lane) {
  if (I.Discards || (!At.Owner && !At.Within))
    return;
  const auto Found = flagsOf(At).find(flagKey(At));
  if (Found == flagsOf(At).end())
    return;
  const bool Acquires = I.Acquires || (I.Customary && Allowed.UnfencedPolls);
  for (const Scope From : ScopedClocks::upTo(I.Reach)) {
    const auto *Entry = findDomain(Found->second, domain(From));
    if (Entry == Found->second.Released.end() || Entry->first != domain(From))
      continue;
    if (std::exchange(LastObserved[From], Entry->second) != Entry->second)
      Overhead += Entry->second.size() / StepsPerInstruction;
    if (Acquires)
      C->Order.acquire(W->Index, Mask(1) << Lane, Entry->second);
    else
      C->Order.acquireAtFence(W->Index, Mask(1) << Lane, From, Entry->second);
    Result.Shown.AcquiresFlags |= I.Acquires;
    CustomMatters |= I.Customary;
  }
  // The flag's own store comes after the fence, yet before whatever follows a read of it.
  if (I.Code == Op::Atomic)
    return;
  if (At.Owner) {
    for (Cell &One : cells(At, I.Ty.bytes()))
      One.Flags |= One.Flags & Cell::Strong ? Cell::Observed : 0;
  } else if (History *Past = At.Within->Past.get()) {
    Past->forEachCell(At.Offset, I.Ty.bytes(), History::Need::Existing, [](GlobalCell &One, uint64_t, unsigned) {
      One.Strong.Excused = true;
      return true;
    });
  }
}

} // namespace memlift::cpu
