// multimem.st, and the alias fences between a multicast address and the addresses of its replicas.
#include "tool/verify/cpu/Machine.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::cpu {

constexpr size_t KeptAliasFences = 1 << 16;
constexpr unsigned WordBytes = 4;

bool Machine::storeMulticast(const Instruction &I) {
  const ArrayRef<Slot> Values = ArrayRef(I.In).drop_front();
  const unsigned Size = I.Ty.bytes(), Total = Size * Values.size();
  if (I.Releases)
    C->Order.fence(W->Index, P->Members, MemoryFence);
  for (const unsigned Lane : LaneOrder) {
    if (!(P->Members >> Lane & 1))
      continue;
    const uint64_t Address = in(I.In[0])[Lane] + I.Offset, Number = Address >> address::RegionShift;
    if (Number >= Regions.size() || !Regions[Number].Replicas)
      return fail(Kind::Protocol,
                  threadName(thread(Lane)) + " runs multimem.st on an address that is not a multicast one");
    ++Progress;
    for (const uint64_t Replica : *Regions[Number].Replicas) {
      Place At;
      if (!locate(Space::Global, Replica + (Address - Regions[Number].Start), Total, Total, Access::Write, Lane, At) ||
          !storeValues(I, Values, At, Lane))
        return false;
    }
  }
  return true;
}

void Machine::noteAliasFence() {
  ++AliasFences;
  for (const unsigned Lane : Lanes{ReplicaStores.empty() ? 0 : P->Members}) {
    if (C->AliasFences.size() == KeptAliasFences)
      C->AliasFences.pop_front();
    C->AliasFences.push_back({C->Order.now(), C->Order.knowledge(thread(Lane))});
  }
}

/// Any thread's fence will do that comes after the store and before the present.
bool Machine::lacksAliasFence(const ReplicaStore &Last, Access How, unsigned Thread) const {
  // What orders two clusters is not followed, so any fence counts there. A flag may be polled while it is stored.
  if (Last.Cluster != C->Number)
    return How == Access::Read && !K.Code[P->Pc].Strong && Last.FencesBefore == AliasFences;
  if (!C->Order.precedes(Last.When, Thread) || C->Order.fencedSince(Last.When, AliasFence, Thread))
    return false;
  for (const auto &[Time, Knew] : reverse(C->AliasFences)) {
    if (Time <= Last.When.Time)
      return true;
    if (Knew.covers(Last.When) && C->Order.precedes({Knew.Thread, Time}, Thread))
      return false;
  }
  return C->AliasFences.size() < KeptAliasFences;
}

bool Machine::checkAliases(const Place &At, uint64_t Size, Access How, unsigned Thread) {
  const bool Multicasts = K.Code[P->Pc].Code == Op::StoreMulticast;
  const uint64_t First = At.Within->Start + At.Offset;
  for (uint64_t Word = First / WordBytes; Word * WordBytes < First + Size; ++Word) {
    if (const auto Found = ReplicaStores.find(Word); Found != ReplicaStores.end()) {
      const ReplicaStore &Last = Found->second;
      if (Multicasts != (K.Code[Last.Pc].Code == Op::StoreMulticast) && lacksAliasFence(Last, How, Thread))
        return fail(
            Kind::Protocol,
            formatv("{0} {1} {2} through {3} address, with no fence.proxy.alias since it was stored through {4}",
                    threadName(Thread), How == Access::Read ? "reads" : "writes", placeName(At),
                    Multicasts ? "a multicast" : "its own", Multicasts ? "its own" : "a multicast one"),
            Last.Pc);
    }
    if (How == Access::Write)
      ReplicaStores[Word] = {C->Number, AliasFences, {Thread, C->Order.now()}, P->Pc};
  }
  return true;
}

} // namespace memlift::cpu
