// multimem.st, which writes every replica that a multicast address maps.
#include "tool/verify/cpu/Machine.h"

using namespace llvm;

namespace memlift::cpu {

bool Machine::storeMulticast(const Instruction &I) {
  const ArrayRef<Slot> Values = ArrayRef(I.In).drop_front();
  const unsigned Size = I.Ty.bytes(), Total = Size * Values.size();
  const Clock Released = releaseOf(I);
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
          !storeValues(I, Values, At, Lane, Released))
        return false;
    }
  }
  return true;
}

} // namespace memlift::cpu
