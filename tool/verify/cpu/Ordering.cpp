#include "tool/verify/cpu/Ordering.h"

using namespace llvm;

namespace memlift::cpu {

bool Knowledge::covers(Stamp Access, Plane In) const {
  if (In == Plane::Happened && Access.Cluster == Cluster &&
      (Access.Agent == Thread || (Access.Agent - BlockStart < BlockThreads && Access.Time < BlockFloor) ||
       (Access.Agent / WarpSize == Thread / WarpSize && Access.Time < WarpFloor)))
    return true;
  const uint64_t Key = Clock::key(Access.Cluster, Access.Agent, In);
  return Access.Time < OfBlock.at(Key) || Access.Time < Own.at(Key);
}

/// The same question as Knowledge::covers, for the present and for many lanes.
Mask Ordering::unaware(Stamp Access, unsigned Warp, Mask Members) const {
  const unsigned Rank = Blocks.size() > 1 ? Warp * WarpSize / BlockThreads : 0;
  if (isHere(Access)) {
    if (Access.Agent / WarpSize == Warp)
      Members &= Access.Time < WarpFloors[Warp] ? 0 : ~(Mask(1) << Access.Agent % WarpSize);
    if (!Members || (Access.Agent - Rank * BlockThreads < BlockThreads && Access.Time < Blocks[Rank].Floor))
      return 0;
    Access.Cluster = Cluster;
  }
  const uint64_t Key = Clock::key(Access.Cluster, Access.Agent);
  if (Access.Time < Blocks[Rank].Known.at(Key))
    return 0;
  const Clock *Last = nullptr;
  bool Knows = false;
  for (const unsigned Lane : Lanes{Members}) {
    const Clock &Own = Threads[Warp * WarpSize + Lane];
    if (!Last || *Last != Own)
      Knows = Access.Time < Own.at(Key);
    Last = &Own;
    Members &= ~(Mask(Knows) << Lane);
  }
  return Members;
}

uint32_t Ordering::known(Stamp First, unsigned Count, Plane In, unsigned Thread) const {
  const uint64_t Key = Clock::key(isHere(First) ? Cluster : First.Cluster, First.Agent, In);
  return std::max(Blocks[Thread / BlockThreads].Known.at(Key, Count), Threads[Thread].at(Key, Count));
}

bool Ordering::blockPrecedes(Stamp Access, Plane In, unsigned Thread) const {
  if (In == Plane::Happened && distance(Access, Thread) == Scope::Block)
    return Access.Time < Blocks[Thread / BlockThreads].Floor;
  Access.Agent -= Access.Agent % BlockThreads;
  return Access.Time < known(Access, BlockThreads, In, Thread);
}

Scope Ordering::distance(Stamp Access, unsigned Thread) const {
  if (!isHere(Access))
    return Scope::Device;
  return Access.Agent / BlockThreads == Thread / BlockThreads ? Scope::Block : Scope::Cluster;
}

void Ordering::reset(uint32_t Serial, unsigned BlockCount, unsigned WarpsPerBlock) {
  *this = Ordering();
  Cluster = Serial;
  BlockThreads = WarpsPerBlock * WarpSize;
  Blocks.resize(BlockCount);
  WarpFloors.resize(size_t(BlockCount) * WarpsPerBlock);
  Threads.resize(size_t(BlockCount) * BlockThreads);
}

Knowledge Ordering::knowledge(unsigned Thread) const {
  const unsigned Rank = Thread / BlockThreads;
  const BlockState &Block = Blocks[Rank];
  return {Cluster,     Thread,         Rank * BlockThreads, BlockThreads, Block.Floor, WarpFloors[Thread / WarpSize],
          Block.Known, Threads[Thread]};
}

/// The lanes of a warp mostly ask for the same join one after another, so the last one is remembered.
void Ordering::join(Clock &Into, const Clock &From) {
  if (!From || (From == LastFrom && Into == LastJoined))
    return;
  if (From != LastFrom || Into != LastInto) {
    LastJoined = LastInto = Into;
    LastFrom = From;
    LastJoined |= From;
  }
  Into = LastJoined;
}

void Ordering::syncBlock(unsigned Rank) {
  BlockState &Block = Blocks[Rank];
  Block.Floor = ++Now;
  if (!AnyClock)
    return;
  for (Clock &Own : MutableArrayRef(Threads).slice(size_t(Rank) * BlockThreads, BlockThreads))
    join(Block.Known, std::exchange(Own, {}));
}

/// The lanes up to now, and the rest of their warp and block up to the floors.
Clock Ordering::ownPast(unsigned Warp, Mask Members, uint32_t BlockFloor, uint32_t WarpFloor) const {
  const uint64_t First = Clock::key(Cluster, Warp * WarpSize), Block = First - Warp * WarpSize % BlockThreads;
  Clock::Steps Made;
  Clock::append(Made, {Block, BlockFloor});
  for (const unsigned Lane : Lanes{(Members ^ Members << 1) | 1})
    Clock::append(Made, {First + Lane, Members >> Lane & 1 ? Now : std::max(BlockFloor, WarpFloor)});
  Clock::append(Made, {First + WarpSize, BlockFloor});
  Clock::append(Made, {Block + BlockThreads, 0});
  return Clock(Made);
}

void Ordering::syncWarp(unsigned Warp, Mask Members, bool AllLive) {
  Clock Common;
  ++Now;
  if (AllLive)
    WarpFloors[Warp] = Now;
  else
    Common = ownPast(Warp, Members, 0, 0);
  AnyClock |= !AllLive;
  if (!AnyClock)
    return;
  for (const unsigned Lane : Lanes{Members})
    join(Common, Threads[Warp * WarpSize + Lane]);
  for (const unsigned Lane : Lanes{Members})
    Threads[Warp * WarpSize + Lane] = Common;
}

Clock Ordering::release(unsigned Warp, Mask Members) {
  if (!Members)
    return {};
  ++Now;
  const BlockState &Block = Blocks[Warp * WarpSize / BlockThreads];
  Clock All = ownPast(Warp, Members, Block.Floor, WarpFloors[Warp]);
  All |= Block.Known;
  for (const unsigned Lane : Lanes{AnyClock ? Members : 0})
    join(All, Threads[Warp * WarpSize + Lane]);
  return All;
}

void Ordering::acquire(unsigned Warp, Mask Members, const Clock &From) {
  AnyClock |= bool(From);
  for (const unsigned Lane : Lanes{From ? Members : 0})
    join(Threads[Warp * WarpSize + Lane], From);
}

void Ordering::joinFenced(unsigned Warp, Mask Members, ScopedClocks FenceState::*Which, Scope At, const Clock &From) {
  Fenced.resize(Threads.size());
  for (const unsigned Lane : Lanes{Members})
    join((Fenced[Warp * WarpSize + Lane].*Which)[At], From);
}

void Ordering::acquireAtFence(unsigned Warp, Mask Members, Scope Needed, const Clock &From) {
  if (From)
    joinFenced(Warp, Members, &FenceState::Seen, Needed, From);
}

void Ordering::fenceProxies(unsigned Warp, Mask Members, unsigned Kinds) {
  const Clock All = release(Warp, Members), Own = ownPast(Warp, Members, 0, 0);
  Clock Made;
  for (const auto &[Kind, In] : {std::pair(SharedProxyFence, Plane::SharedProxy),
                                 {GlobalProxyFence, Plane::GlobalProxy},
                                 {AliasFence, Plane::Alias},
                                 {SharedProxyFence, Plane::OwnSharedProxy},
                                 {ClusterProxyFence, Plane::OwnClusterProxy},
                                 {GlobalProxyFence, Plane::OwnGlobalProxy},
                                 {SharedProxyFence, Plane::OwnInit},
                                 {InitFence, Plane::OwnInit}})
    if (Kinds & Kind)
      Made |= (In < Plane::OwnSharedProxy ? All : Own).in(In);
  acquire(Warp, Members, Made);
  if (!(Kinds & InitFence))
    return;
  Made |= Own.in(Plane::Initialised);
  for (const Scope To : ScopedClocks::upTo(Scope::Cluster))
    joinFenced(Warp, Members, &FenceState::Before, To, Made);
}

bool Ordering::fence(unsigned Warp, Mask Members, const Instruction &I) {
  if (I.Variant)
    fenceProxies(Warp, Members, I.Variant);
  bool Acquired = false;
  for (const Scope From : ScopedClocks::upTo(I.Reach))
    for (const unsigned Lane : Lanes{I.Acquires && hasFenced() ? Members : 0}) {
      const Clock Seen = std::exchange(Fenced[Warp * WarpSize + Lane].Seen[From], {});
      Acquired |= bool(Seen);
      acquire(Warp, Mask(1) << Lane, Seen);
    }
  if (!I.Releases)
    return Acquired;
  const Clock All = release(Warp, Members);
  Fenced.resize(Threads.size());
  for (const Scope To : ScopedClocks::upTo(I.Reach)) {
    // These fences are in one total order, so one thread's serves a flag that another sets after a barrier.
    if (I.Sequential)
      Blocks[Warp * WarpSize / BlockThreads].Sequenced[To] |= All;
    else
      joinFenced(Warp, Members, &FenceState::Before, To, All);
  }
  return Acquired;
}

Clock Ordering::releaseFenced(unsigned Warp, Mask Members, Scope To) {
  Clock All = Blocks[Warp * WarpSize / BlockThreads].Sequenced[To];
  for (const unsigned Lane : Lanes{hasFenced() ? Members : 0})
    join(All, Fenced[Warp * WarpSize + Lane].Before[To]);
  return All;
}

} // namespace memlift::cpu
