#include "tool/verify/cpu/Clock.h"

using namespace llvm;

namespace memlift::cpu {

static thread_local uint64_t BytesInUse = 0;

uint64_t Clock::bytesInUse() { return BytesInUse; }

Clock::Storage::Storage(ArrayRef<Step> Sorted) : All(Sorted) { BytesInUse += sizeof(Storage) + All.size_in_bytes(); }
Clock::Storage::~Storage() { BytesInUse -= sizeof(Storage) + All.size_in_bytes(); }

Clock::Clock(ArrayRef<Step> Sorted) {
  if (!Sorted.empty())
    Held = makeIntrusiveRefCnt<Storage>(Sorted);
}

uint32_t Clock::least(uint64_t Key, unsigned Count) const {
  const ArrayRef<Step> All = steps();
  const Step *Next = All.begin() + Held->LastFound;
  if ((Next != All.begin() && Next[-1].From > Key) || (Next != All.end() && Next->From <= Key)) {
    Next = partition_point(All, [&](const Step &One) { return One.From <= Key; });
    Held->LastFound = Next - All.begin();
  }
  uint32_t Time = Next == All.begin() ? 0 : Next[-1].Time;
  for (; Next != All.end() && Next->From < Key + Count; ++Next)
    Time = std::min(Time, Next->Time);
  return Time;
}

Clock &Clock::operator|=(const Clock &Other) {
  if (!Other || Other == *this)
    return *this;
  if (!Held)
    return *this = Other;
  Steps Both;
  uint32_t Mine = 0, Theirs = 0;
  bool Gains = false, Gives = false;
  for (ArrayRef<Step> A = steps(), B = Other.steps(); !A.empty() || !B.empty();) {
    const uint64_t From = std::min(A.empty() ? UINT64_MAX : A[0].From, B.empty() ? UINT64_MAX : B[0].From);
    if (!A.empty() && A[0].From == From)
      Mine = A.consume_front().Time;
    if (!B.empty() && B[0].From == From)
      Theirs = B.consume_front().Time;
    Gains |= Theirs > Mine;
    Gives |= Mine > Theirs;
    append(Both, {From, std::max(Mine, Theirs)});
  }
  // Sharing the other's steps lets the next join of the two end at once.
  return *this = !Gives ? Other : !Gains ? *this : Clock(Both);
}

Clock Clock::in(Plane Other) const {
  Steps Moved;
  for (const Step &One : steps().take_while([](const Step &One) { return !(One.From >> PlaneShift); }))
    Moved.push_back({One.From | uint64_t(Other) << PlaneShift, One.Time});
  return Clock(Moved);
}

} // namespace memlift::cpu
