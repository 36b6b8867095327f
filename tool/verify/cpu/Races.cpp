// Keeps the history of shared memory, and holds each access against it.
#include "tool/verify/cpu/Machine.h"

#include "llvm/Support/FormatVariadic.h"

#include <cstring>

using namespace llvm;

namespace memlift::cpu {

/// The size of a batch of suspects, in words. A launch with more is run again for each batch.
constexpr uint64_t SuspectBudget = 16 << 20, WordsPerSuspect = 32;

MutableArrayRef<Cell> Machine::cells(const Place &At, uint64_t Size) const {
  const uint64_t First = At.Offset >> K.CellShift;
  return {At.Owner->Cells.data() + First, Size ? ((At.Offset + Size - 1) >> K.CellShift) - First + 1 : 0};
}

std::pair<uint64_t, uint64_t> Machine::suspectKey(const Block &Owner, const Cell &At) const {
  return {C->Number, uint64_t(Owner.Rank) << 56 | uint64_t(&At - Owner.Cells.data()) << 32 | At.Writes};
}

Taint Machine::readCell(Block &Owner, Cell &At, unsigned Thread) {
  const bool Strong = K.Code[P->Pc].Strong;
  Taint Doubts;
  if (At.Flags & Cell::InFlight)
    Doubts = doubt(Cause::InFlight, Owner, At, Thread, At.Issuer, At.WritePc);
  else if (!(At.Flags & Cell::Written))
    Doubts = doubt(Cause::Unwritten, Owner, At, Thread, Thread, 0);
  else if (!(Strong && At.Flags & Cell::Strong) && !C->Order.precedes({At.Writer, At.WriteTime}, Thread))
    Doubts = doubt(Cause::Unordered, Owner, At, Thread, At.Issuer, At.WritePc);
  if (At.Flags & Cell::Tainted)
    Doubts |= {~uint64_t(0), Owner.Origins[&At - Owner.Cells.data()]};
  if (At.Flags & Cell::Watched || !At.Writes) {
    const auto Next = Watched.Writes.find(suspectKey(Owner, At));
    if (Next != Watched.Writes.end() && !(Strong && Next->second.Strong) &&
        !Next->second.Writer.covers({Thread, C->Order.now()}))
      Doubts |= doubt(Cause::Overtaken, Owner, At, Thread, Next->second.Writer.Thread, Next->second.Pc);
  }
  if (&Owner == B && Thread / WarpSize == W->Index)
    At.noteRead(W->Index, Mask(1) << Thread % WarpSize, C->Order.floorOf(B->Rank), C->Order.now());
  else
    At.Flags |= Cell::ReadRemotely;
  return Doubts;
}

Taint Machine::readShared(const Place &At, uint64_t Size, unsigned Thread) {
  const unsigned CellBits = 8 << K.CellShift;
  Taint Doubts;
  unsigned Shift = 0;
  for (Cell &One : cells(At, Size)) {
    if (const Taint Part = readCell(*At.Owner, One, Thread))
      Doubts |= {maskTrailingOnes<uint64_t>(std::min<uint64_t>(CellBits, Size * 8)) << Shift, Part.Origin};
    Shift = (Shift + CellBits) % 64;
  }
  return Doubts;
}

bool Machine::readsPrecede(const Block &Owner, const Cell &At, unsigned Thread) const {
  if (At.Flags & Cell::ReadRemotely)
    return false;
  if (!At.ReadTime || (&Owner == B && At.ReadTime < C->Order.floorOf(B->Rank)))
    return true;
  if (At.ReadWarp == Cell::ManyWarps)
    return false;
  for (const unsigned Lane : Lanes{At.ReadLanes})
    if (!C->Order.precedes({At.ReadWarp * WarpSize + Lane, At.ReadTime}, Thread))
      return false;
  return true;
}

void Machine::suspect(const Block &Owner, const Cell &At, unsigned Thread) {
  if (SuspectsSeen++ < Watched.End || SuspectWords > SuspectBudget)
    return;
  const Knowledge Known = C->Order.knowledge(Thread);
  const Clock *Newest = Known.Own ? Known.Own.get() : Known.OfBlock.get();
  SuspectWords += WordsPerSuspect + (std::exchange(LastSuspectClock, Newest) != Newest ? 2 * C->Agents : 0);
  Found.Writes[suspectKey(Owner, At)] = {Known, P->Pc, K.Code[P->Pc].Strong};
  Found.End = SuspectsSeen;
}

/// Holds a write against the copies in flight and the previous write.
bool Machine::checkOverwrite(const Block &Owner, const Cell &At, const uint8_t *Data, unsigned Thread) {
  const Instruction &I = K.Code[P->Pc];
  const bool Flying = At.Flags & Cell::InFlight;
  const uint64_t Offset = (&At - Owner.Cells.data()) << K.CellShift;
  if (K.Scratch.holds(Offset))
    return true;
  if (At.Lent) {
    const Copy *Reader = findCopy([&](const Copy &One) {
      return One.From.Owner == &Owner && !One.SourceFree && Offset - One.From.Offset < One.Size;
    });
    return fail(Kind::InFlight,
                formatv("{0} writes {1} while a bulk copy by {2}, which has not been waited for, may still read it",
                        threadName(Thread), sharedName(Offset), threadName(Reader->Thread)),
                Reader->Pc);
  }
  PlainStore Last{{At.Writer, At.WriteTime}, At.WritePc};
  unsigned Issuer = At.Issuer;
  if (I.Strong && At.Flags & Cell::Strong) {
    if (!(At.Flags & Cell::HidesPlainWrite))
      return true;
    Last = Owner.Hidden.lookup(&At - Owner.Cells.data());
    Issuer = Last.When.Agent < C->Warps.size() * WarpSize ? Last.When.Agent : Issuer;
  }
  if (!Flying && C->Order.precedes(Last.When, Thread))
    return true;
  Hazard Excuse = Hazard::None;
  if (Issuer != Thread && !std::memcmp(&(Flying ? Owner.Incoming : Owner.Shared)[Offset], Data, 1U << K.CellShift))
    Excuse = Hazard::SameValueWrites;
  else if (!Flying && Last.When.Agent / WarpSize == Thread / WarpSize)
    Excuse = Hazard::WithinWarp;
  if (any_of(Result.Tolerated, [&](const Fault &Known) { return Known.Excuse == Excuse; }))
    return true;
  const bool Copies = I.Code == Op::Copy || I.Code == Op::BulkCopy || I.Code == Op::StoreAsync;
  if (Flying)
    return fail(Kind::InFlight,
                formatv("{0} {1} {2} while an async copy to it by {3} is still in flight", threadName(Thread),
                        Copies ? "starts a second copy to" : "writes", sharedName(Offset), threadName(Issuer)),
                Last.Pc, Excuse);
  return fail(Kind::Race,
              formatv("{0} writes {1}{2} with no barrier after the write by {3}", threadName(Thread),
                      Excuse == Hazard::SameValueWrites ? "the same value to " : "", sharedName(Offset),
                      threadName(Issuer)),
              Last.Pc, Excuse);
}

bool Machine::writeShared(const Place &At, const uint8_t *Data, uint64_t Size, unsigned Thread, Taint Doubts,
                          bool Async) {
  Block &Owner = *At.Owner;
  const uint8_t Flags = Cell::Written | (Async ? Cell::InFlight : K.Code[P->Pc].Strong ? Cell::Strong : 0);
  const uint32_t Floor = &Owner == B ? C->Order.floorOf(B->Rank) : 0, Threads = WarpsPerBlock * WarpSize;
  const unsigned CellBytes = 1 << K.CellShift;
  Effects[P->Pc] |= MemoryUse::WritesShared;
  for (Cell &One : cells(At, Size)) {
    const bool Settled = !One.Writes || (One.WriteTime < Floor && One.Writer - B->Rank * Threads < Threads &&
                                         !(One.Flags & Cell::InFlight) && !One.Lent);
    if (!Settled && !checkOverwrite(Owner, One, Data, Thread))
      return false;
    if (!readsPrecede(Owner, One, Thread))
      suspect(Owner, One, Thread);
    const bool Hides =
        Flags & Cell::Strong && !Settled && (One.Flags & Cell::HidesPlainWrite || !(One.Flags & Cell::Strong));
    if (Hides && !(One.Flags & Cell::Strong))
      Owner.Hidden[&One - Owner.Cells.data()] = {{One.Writer, One.WriteTime}, One.WritePc};
    One = {C->Order.now(), P->Pc, One.Writes + 1, 0, 0, 0, uint16_t(Thread), uint16_t(Thread), Flags, One.Lent};
    One.Flags |= Hides ? Cell::HidesPlainWrite : 0;
    if (!Watched.Writes.empty() && Watched.Writes.contains(suspectKey(Owner, One)))
      One.Flags |= Cell::Watched;
    if (Doubts.Bits & maskTrailingOnes<uint64_t>(CellBytes * 8)) {
      One.Flags |= Cell::Tainted;
      Owner.Origins.resize(Owner.Cells.size());
      Owner.Origins[&One - Owner.Cells.data()] = Doubts.Origin;
    }
    Doubts.Bits = rotr(Doubts.Bits, CellBytes * 8);
    Data += CellBytes;
  }
  return true;
}

} // namespace memlift::cpu
