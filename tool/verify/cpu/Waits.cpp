// Counts the sectors that a warp asks global memory for, and the round trips that it waits for one after another.
// ptxas starts a load as early as it can: once its address is known, within its run of straight code, and after the
// stores that may alias it. So the order of the PTX matters only in these ways.
#include "tool/verify/cpu/Machine.h"

#include "llvm/ADT/Sequence.h"

using namespace llvm;

namespace memlift::cpu {

constexpr unsigned SectorBytes = 32;
/// More than any block has, so the copy itself reports a larger size.
constexpr uint64_t MaxBulkBytes = 256 << 10;

/// No access is wider than a sector or crosses into the next, but for a bulk copy.
unsigned Machine::sectorsOf(const Instruction &I) const {
  const bool Copies = I.Code == Op::Copy || I.Code == Op::BulkCopy;
  if (!Copies && (!is_contained({Op::Load, Op::Store, Op::Atomic}, I.Code) ||
                  !is_contained({Space::Global, Space::Generic}, I.Where)))
    return 0;
  const bool FromGlobal = Copies && I.Where != Space::Global;
  SmallVector<uint64_t, WarpSize> Sectors;
  for (const unsigned Lane : Lanes{P->Members}) {
    const uint64_t Address = FromGlobal ? in(I.In[1])[Lane] : in(I.In[0])[Lane] + I.Offset;
    const uint64_t Region = Address >> address::RegionShift, Size = Copies ? uint32_t(in(I.In[2])[Lane]) : 1;
    if (Size && Region >= address::FirstBuffer && Region < address::FirstConstant)
      append_range(Sectors,
                   seq_inclusive(Address / SectorBytes, (Address + std::min(Size, MaxBulkBytes) - 1) / SectorBytes));
  }
  sort(Sectors);
  return unique(Sectors) - Sectors.begin();
}

void Machine::awaitArrival(Arrival Value) {
  uint32_t &Now = W->Timing->Now;
  Traffic[Value.Load].RoundTrips += std::max(Now, Value.Time) - Now;
  Now = std::max(Now, Value.Time);
}

void Machine::countTraffic(const Instruction &I) {
  Pace &Timing = *W->Timing;
  Timing.Rows.resize(W->Registers.size());
  ++Result.Issued;
  Arrival Ready;
  for (const Slot Source : I.In)
    if (!(Source & ConstantBit))
      Ready = std::max(Ready, Timing.Rows[P->FirstRow + Source]);
  // ptxas gives both sides of a move one register.
  if (!I.IsMove)
    awaitArrival(Ready);
  const unsigned Sectors = sectorsOf(I);
  Traffic[P->Pc].Sectors += Sectors;
  const uint32_t Start = std::max({Ready.Time, Timing.RunStart, I.NonCoherent ? 0 : Timing.LastStore});
  switch (I.Code) {
  case Op::Compute:
  case Op::Special:
  case Op::Collective:
    break;
  case Op::Load:
  case Op::Store:
  case Op::Atomic:
    if (Sectors)
      Ready = {Start + 1, P->Pc};
    if (Sectors && I.Code != Op::Load)
      Timing.LastStore = Start;
    break;
  case Op::Copy:
    if (Sectors)
      Timing.Groups.back() = {Timing.Now + 1, P->Pc};
    break;
  case Op::Commit:
    if (I.as<Groups>() == Groups::Copies)
      Timing.Groups.emplace_back();
    break;
  case Op::Wait:
    for (; I.as<Groups>() == Groups::Copies && Timing.Groups.size() - 1 > I.Index; Timing.Groups.pop_front())
      awaitArrival(Timing.Groups.front());
    [[fallthrough]];
  default:
    Timing.RunStart = Timing.Now;
  }
  for (const Slot Target : I.Out)
    Timing.Rows[P->FirstRow + Target] = Ready;
}

void Machine::collectTraffic() {
  for (const auto &[Pc, Count] : enumerate(Traffic))
    if (Count.Sectors)
      Result.Traffic[K.certainChain(Pc)] += Count;
}

} // namespace memlift::cpu
