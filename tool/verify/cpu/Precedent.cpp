#include "tool/verify/cpu/Precedent.h"

namespace memlift::cpu {

void Precedent::add(const Precedent &Other) {
  for (const auto &[Name, Added] : Other.Memories) {
    Memory &Known = Memories[Name];
    Known.Races |= Added.Races;
    Known.RepeatsStores |= Added.RepeatsStores;
    Known.Undefined |= Added.Undefined;
    Known.ReadEarly |= Added.ReadEarly;
    Known.WrittenEarly |= Added.WrittenEarly;
  }
  Lapses.insert(Other.Lapses.begin(), Other.Lapses.end());
  AwaitsGrid |= Other.AwaitsGrid;
  AcquiresFlags |= Other.AcquiresFlags;
  ReleasesToDevice |= Other.ReleasesToDevice;
  PollsDevice |= Other.PollsDevice;
  ReleasesToSystem |= Other.ReleasesToSystem;
  AcquiresFromSystem |= Other.AcquiresFromSystem;
}

} // namespace memlift::cpu
