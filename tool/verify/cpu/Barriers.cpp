// The barriers of a block and of a cluster.
#include "tool/verify/cpu/Machine.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::cpu {

void Machine::countBarrier(Mask Members) {
  for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
    W->Barriers[Lane] += Members >> Lane & 1;
}

/// Earlier holds the lanes of the warp that have reached the same barrier already, by the instruction at TheirPc.
bool Machine::checkAligned(const Instruction &I, Mask Earlier, uint32_t &TheirPc) {
  const uint32_t Other = std::exchange(TheirPc, P->Pc);
  if (!Earlier || Other == P->Pc || !(I.Aligned || K.Code[Other].Aligned) || overlooks(Hazard::DivergentBarrier))
    return true;
  return fail(Kind::Protocol,
              formatv("{0} and {1} reach a barrier by different instructions, though it is one that a warp has to "
                      "reach together",
                      threadName(thread(*Lanes{P->Members})), threadName(thread(*Lanes{Earlier}))),
              Other, Hazard::DivergentBarrier);
}

void Machine::barrier(const Instruction &I) {
  const unsigned First = *Lanes{P->Members};
  const uint32_t Number = in(I.In[0])[First], Count = in(I.In[1])[First];
  Mask Others = 0;
  for (const unsigned Lane : Lanes{I.In[0] & ConstantBit ? 0 : P->Members})
    Others |= Mask(uint32_t(in(I.In[0])[Lane]) != Number) << Lane;
  if (Others) {
    Result.Steps -= popcount(Others);
    split(Others);
  }
  if (Number >= B->Barriers.size() || Count % WarpSize) {
    fail(Kind::Protocol, formatv("{0} uses barrier {1} for {2} threads; there are 16 barriers, which count whole warps",
                                 threadName(thread(First)), Number, Count));
    return;
  }
  BlockBarrier &Barrier = B->Barriers[Number];
  auto Threads = [&](unsigned Named) { return Named ? Named : WarpsPerBlock * WarpSize; };
  if (Barrier.InUse && Threads(Barrier.Count) != Threads(Count)) {
    fail(Kind::Protocol,
         formatv("{0} arrives at barrier {1} expecting {2} threads, while others there expect {3}",
                 threadName(thread(First)), Number, Threads(Count), Threads(Barrier.Count)),
         Barrier.Pc);
    return;
  }
  Barrier.InUse = true;
  Barrier.Count = Count;
  Barrier.Pc = P->Pc;
  ++Progress;
  countBarrier(P->Members);
  const unsigned Index = W - B->Warps.data();
  if (!checkAligned(I, Barrier.Partial[Index], W->BarrierPc))
    return;
  Barrier.Partial[Index] |= P->Members;
  if (I.as<BarrierKind>() == BarrierKind::Arrive) {
    Barrier.Gathered |= C->Order.release(W->Index, P->Members);
    ++P->Pc;
  } else {
    for (const unsigned Lane : Lanes{I.Out.empty() ? 0 : P->Members}) {
      ++Barrier.Voters;
      Barrier.Votes += in(I.In[2])[Lane] & 1;
    }
    Barrier.Waiting[Index] |= P->Members;
    P->State = Path::Status::Blocked;
  }
  tryToRelease(Number);
}

/// A warp counts, as 32 threads, once all of its live lanes have arrived.
void Machine::tryToRelease(unsigned Number) {
  BlockBarrier &Barrier = B->Barriers[Number];
  const unsigned Index = W - B->Warps.data();
  if (Barrier.Partial[Index] && !(W->Live & ~Barrier.Partial[Index])) {
    Barrier.Partial[Index] = 0;
    Barrier.Counted |= uint32_t(1) << Index;
    ++Barrier.Warps;
  }
  const unsigned Needed = Barrier.Count ? Barrier.Count / WarpSize : WarpsPerBlock;
  if (Barrier.Warps < Needed) {
    if (Barrier.Warps < B->LiveWarps || Needed > WarpsPerBlock)
      return;
    for (const auto &[Other, Member] : enumerate(B->Warps))
      if (Member.Live && !(Barrier.Counted >> Other & 1))
        return;
  }
  releaseWaiters(Number);
}

void Machine::releaseWaiters(unsigned Number) {
  BlockBarrier &Barrier = B->Barriers[Number];
  auto Released = [&](size_t Index) {
    return Barrier.Counted >> Index & 1 ? Barrier.Waiting[Index] & ~Barrier.Partial[Index] : 0;
  };
  if (all_of(enumerate(B->Warps), [&](const auto &One) { return Released(One.index()) == One.value().Live; })) {
    C->Order.syncBlock(B->Rank);
    if (none_of(B->Warps, [](const Warp &Member) { return Member.UnfencedReaders; }))
      B->FencedFloor = C->Order.now();
  } else {
    for (const auto &[Index, Member] : enumerate(B->Warps))
      Barrier.Gathered |= C->Order.release(Member.Index, Member.Live ? Released(Index) : AllLanes);
    for (const auto &[Index, Member] : enumerate(B->Warps))
      C->Order.acquire(Member.Index, Released(Index), Barrier.Gathered);
  }
  for (auto [Index, Member] : enumerate(B->Warps)) {
    const Mask Members = Released(Index);
    Barrier.Waiting[Index] &= ~Members;
    for (Path &Waiter : Member.Paths) {
      if (!(Waiter.Members & Members))
        continue;
      const Instruction &I = K.Code[Waiter.Pc++];
      Waiter.State = Path::Status::Deferred;
      if (I.Out.empty())
        continue;
      const uint64_t Value = I.as<BarrierKind>() == BarrierKind::Count ? Barrier.Votes
                             : I.as<BarrierKind>() == BarrierKind::All ? Barrier.Votes == Barrier.Voters
                                                                       : Barrier.Votes > 0;
      for (const unsigned Lane : Lanes{Waiter.Members})
        Member.Registers[Waiter.FirstRow + I.Out[0]][Lane] = Value;
      if (!Member.Taints.empty())
        Member.Taints[Waiter.FirstRow + I.Out[0]].Tainted &= ~Waiter.Members;
    }
  }
  Barrier.Warps = Barrier.Votes = Barrier.Voters = Barrier.Counted = 0;
  Barrier.Gathered = {};
  Barrier.InUse = any_of(Barrier.Partial, [](Mask Arrived) { return Arrived != 0; });
}

bool Machine::clusterArrive(const Instruction &I) {
  if (const Mask Twice = W->OwesClusterWait & P->Members)
    return fail(Kind::Protocol,
                threadName(thread(*Lanes{Twice})) + " arrives at the cluster barrier twice without waiting");
  ++Progress;
  countBarrier(P->Members);
  if (!checkAligned(I, W->InClusterBarrier, W->ArrivePc))
    return false;
  C->Gathered |= I.Releases ? C->Order.release(W->Index, P->Members)
                            : C->Order.releaseFenced(W->Index, P->Members, Scope::Cluster);
  W->InClusterBarrier |= P->Members;
  W->OwesClusterWait |= P->Members;
  tryToReleaseCluster();
  return true;
}

void Machine::tryToReleaseCluster() {
  Mask Arrived = 0;
  for (const Warp &Member : C->Warps) {
    if (Member.Live & ~Member.InClusterBarrier)
      return;
    Arrived |= Member.InClusterBarrier;
  }
  if (!Arrived)
    return;
  for (Warp &Member : C->Warps)
    Member.InClusterBarrier = 0;
  C->Completed = C->Gathered;
  C->HasMet = true;
}

bool Machine::clusterWait(const Instruction &I) {
  if (const Mask Early = P->Members & ~W->OwesClusterWait)
    return fail(Kind::Protocol,
                threadName(thread(*Lanes{Early})) + " waits at the cluster barrier without having arrived");
  if (W->InClusterBarrier & P->Members)
    return defer(P->Members);
  if (!checkAligned(I, W->Live & ~W->OwesClusterWait, W->WaitPc))
    return false;
  W->OwesClusterWait &= ~P->Members;
  C->Order.acquire(W->Index, P->Members, C->Completed);
  return true;
}

} // namespace memlift::cpu
