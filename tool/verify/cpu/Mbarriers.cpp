// mbarriers: arrivals, transaction counts and phases, and the copies that signal them.
#include "tool/verify/cpu/Machine.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::cpu {

constexpr int64_t MaxCount = (1 << 20) - 1;
constexpr unsigned MaxAgents = 0xFFFF;

Mbarrier *Machine::findMbarrier(Space Where, uint64_t Address, unsigned Lane, Place &At) {
  if (!locate(Where, Address, 8, 8, Access::Write, Lane, At))
    return nullptr;
  auto Who = [&] { return threadName(thread(Lane)) + " uses the mbarrier at " + placeName(At); };
  Mbarrier *Barrier = nullptr;
  if (At.Owner)
    if (const auto Known = At.Owner->Mbarriers.find(At.Offset); Known != At.Owner->Mbarriers.end())
      Barrier = &Known->second;
  if (!Barrier || !Barrier->Valid)
    fail(Kind::Protocol, Who() + ", which is not initialised");
  else if (const Cell &First = cells(At, 1)[0]; First.Writes != Barrier->InitWrites)
    fail(Kind::Protocol, Who() + ", which has been overwritten", First.WritePc);
  else if (C->Order.precedes(Barrier->Initialised, thread(Lane)) ||
           C->Order.fenced(Barrier->Initialised, Plane::Initialised, thread(Lane)) ||
           conflict(Kind::Race,
                    Who() + " with no barrier after its initialisation by " + threadName(Barrier->Initialised.Agent),
                    Barrier->InitPc, true, false))
    return Barrier;
  return nullptr;
}

/// For mbarrier.init, or with no count for mbarrier.inval. Neither leaves a value that a load could use.
bool Machine::setMbarrierBytes(const Place &At, unsigned Lane, uint32_t Count) {
  const uint8_t Before = Effects[P->Pc];
  if (!write(At, Count, 8, Lane, {}))
    return false;
  Effects[P->Pc] = Before;
  for (Cell &One : cells(At, 8))
    One.Flags = (One.Flags & ~Cell::Written) | (Count ? Cell::HoldsMbarrier : 0);
  return true;
}

bool Machine::reachesCluster(const Instruction &I) {
  CustomMatters |= I.Customary;
  return I.Reach >= Scope::Cluster || (I.Customary && Allowed.UnscopedMbarriers);
}

bool Machine::initialiseMbarrier(const Instruction &I, unsigned Lane) {
  const uint32_t Count = in(I.In[1])[Lane];
  Place At;
  if (!locate(I.Where, in(I.In[0])[Lane], 8, 8, Access::Write, Lane, At))
    return false;
  if (At.Owner != B || Count < 1 || Count > MaxCount)
    return fail(Kind::Protocol,
                formatv("{0} initialises an mbarrier at {1} with the count {2}; it must be in the block's "
                        "shared memory, with a count from 1 to {3}",
                        threadName(thread(Lane)), placeName(At), Count, MaxCount));
  Mbarrier &Barrier = B->Mbarriers[At.Offset];
  // Several threads often initialise one alike, which is no worse than their storing one value.
  if (Barrier.Valid && !Barrier.Phase && !Barrier.Bytes && Barrier.Pending == Count && Barrier.Expected == Count)
    for (Cell &One : cells(At, 8))
      One.Flags &= ~Cell::HoldsMbarrier;
  if (!setMbarrierBytes(At, Lane, Count))
    return false;
  if (!Barrier.Arriving.empty())
    return conflict(Kind::InFlight,
                    threadName(thread(Lane)) + " initialises the mbarrier at " + placeName(At) +
                        " while a copy that signals it is still in flight",
                    Barrier.Arriving.front().Pc, true, false);
  if (!Barrier.Agent && C->Agents + 2 > MaxAgents)
    return fail(Kind::Unmodelled, "the cluster has too many mbarriers");
  // They are freed with the cluster, so only a new maximum takes more memory.
  if (!Barrier.Agent && C->Agents >= MostAgents) {
    MostAgents = C->Agents + 1;
    if (!reserve(4 * sizeof(Mbarrier)))
      return false;
  }
  const unsigned Agent = Barrier.Agent ? Barrier.Agent : std::exchange(C->Agents, C->Agents + 2);
  Barrier = {.Valid = true,
             .Expected = Count,
             .Pending = Count,
             .Agent = Agent,
             .Initialised = {thread(Lane), C->Order.now()},
             .InitPc = P->Pc,
             .InitWrites = cells(At, 1)[0].Writes};
  return true;
}

/// A phase completes when no arrival and no byte is outstanding.
bool Machine::update(Mbarrier &Barrier, int64_t Arrivals, int64_t Transferred) {
  ++Progress;
  Barrier.Pending -= Arrivals;
  Barrier.Bytes -= Transferred;
  if (Barrier.Pending < 0)
    return fail(
        Kind::Protocol,
        formatv("an mbarrier gets more arrivals in one phase than the {0} it was initialised for", Barrier.Expected),
        Barrier.InitPc);
  if (std::abs(Barrier.Bytes) > MaxCount)
    return fail(Kind::Protocol, formatv("an mbarrier's transaction count reaches {0} bytes, past the limit of {1}",
                                        Barrier.Bytes, MaxCount));
  if (Barrier.Pending || Barrier.Bytes)
    return true;
  ++Barrier.Phase;
  Barrier.Pending = Barrier.Expected;
  Barrier.Gathered[Scope::Block] |= C->Order.releaseAgent(Barrier.Agent);
  if (Barrier.Gathered[Scope::Cluster])
    Barrier.Gathered[Scope::Cluster] |= C->Order.releaseAgent(Barrier.Agent + 1);
  Barrier.Completed = Barrier.Gathered;
  return true;
}

bool Machine::signalOnLanding(Space Where, uint64_t Address, unsigned Lane, const Copy &Next) {
  Place At;
  Mbarrier *Barrier = findMbarrier(Where, Address, Lane, At);
  if (!Barrier)
    return false;
  if (At.Owner != Next.To.Owner)
    return fail(Kind::Protocol, formatv("{0} copies to {1}, but signals an mbarrier in another block",
                                        threadName(Next.Thread), placeName(Next.To)));
  if (!K.Code[Barrier->InitPc].FromLibrary && !C->Order.fenced(Barrier->Initialised, Plane::OwnInit, Next.Thread))
    return fail(Kind::Protocol,
                formatv("{0} starts a copy that signals the mbarrier at {1}, with no fence.mbarrier_init or "
                        "fence.proxy.async after its initialisation",
                        threadName(Next.Thread), placeName(At)),
                Barrier->InitPc);
  // An st.async completes as a release by its thread.
  if (Clock &Into = Barrier->Gathered[At.Owner == B ? Scope::Block : Scope::Cluster];
      K.Code[Next.Pc].Code == Op::StoreAsync && (Lane == *Lanes{P->Members} || !Into))
    Into |= C->Order.release(W->Index, P->Members);
  Barrier->Arriving.push_back(Next);
  while (Plan.Copies == Schedule::Landing::Early && !Barrier->Arriving.empty())
    if (!landNext(*Barrier))
      return false;
  return true;
}

bool Machine::landNext(Mbarrier &Barrier) {
  Copy Done = Barrier.Arriving.front();
  Barrier.Arriving.pop_front();
  if (Done.Size) {
    const bool Sent =
        K.Code[Done.Pc].Code == Op::StoreAsync && &C->Blocks[Done.Thread / WarpSize / WarpsPerBlock] != Done.To.Owner;
    return land(Done, Barrier.Agent + Sent) && update(Barrier, 0, Done.Size);
  }
  --InFlight;
  landCopiesOf(Done.Thread, Done.Serial);
  Barrier.Gathered[Scope::Block] |= C->Order.releaseAgent(Done.Thread);
  return update(Barrier, 1, 0);
}

bool Machine::arrive(const Instruction &I, Mbarrier &Barrier, Scope Distance, Mask Members) {
  const auto Which = I.as<MbarrierOp>();
  if ((Which == MbarrierOp::Arrive || Which == MbarrierOp::Drop) && (Distance == Scope::Block || reachesCluster(I)))
    Barrier.Gathered[Distance] |=
        I.Releases ? C->Order.release(W->Index, Members) : C->Order.releaseFenced(W->Index, Members, Distance);
  const uint64_t Phase = Barrier.Phase;
  for (const unsigned Lane : Lanes{Members}) {
    if (Which == MbarrierOp::Track || Which == MbarrierOp::TrackOnly) {
      if (!countInFlight())
        return false;
      Barrier.Pending += Which == MbarrierOp::Track;
      Barrier.Arriving.push_back(
          {.Pc = P->Pc, .Thread = thread(Lane), .Serial = queue(Groups::Copies, thread(Lane)).Issued});
      continue;
    }
    const int64_t Count = uint32_t(in(I.In[1])[Lane]), Size = uint32_t(in(I.In[2])[Lane]);
    if (Size)
      Barrier.LastExpectPc = P->Pc;
    if (Which == MbarrierOp::Drop)
      Barrier.Expected -= Count;
    if (!I.Out.empty())
      put(I.Out[0], Lane, Barrier.Phase);
    if (!update(Barrier, Count, Which == MbarrierOp::Complete ? Size : -Size))
      return false;
  }
  return !I.Incomplete || Barrier.Phase == Phase ||
         fail(Kind::Protocol,
              threadName(thread(*Lanes{Members})) +
                  " completes an mbarrier's phase with an arrival that is marked noComplete",
              Barrier.InitPc);
}

/// Returns the lanes whose phase has not completed. Late copies land here, and no more of them than the phase needs.
Mask Machine::test(const Instruction &I, Mbarrier &Barrier, Mask Members) {
  Mask Waiting = 0;
  for (const unsigned Lane : Lanes{Members}) {
    const uint64_t Wanted = in(I.In[1])[Lane];
    auto Done = [&] {
      return I.as<MbarrierOp>() == MbarrierOp::Test ? Wanted < Barrier.Phase : (Wanted ^ Barrier.Phase) & 1;
    };
    while (!Done() && !Barrier.Arriving.empty())
      if (!landNext(Barrier))
        return Members;
    Waiting |= Mask(!Done()) << Lane;
  }
  const bool Far = Barrier.Completed[Scope::Cluster] && reachesCluster(I);
  for (const Scope From : ScopedClocks::upTo(Far ? Scope::Cluster : Scope::Block)) {
    if (I.Acquires)
      C->Order.acquire(W->Index, Members & ~Waiting, Barrier.Completed[From]);
    else
      C->Order.acquireAtFence(W->Index, Members & ~Waiting, From, Barrier.Completed[From]);
  }
  countBarrier(Members & ~Waiting);
  for (const unsigned Lane : Lanes{TimedOut ? Members : Members & ~Waiting})
    put(I.Out[0], Lane, !(Waiting >> Lane & 1));
  return Waiting;
}

bool Machine::mbarrier(const Instruction &I) {
  const auto Which = I.as<MbarrierOp>();
  Mask Waiting = 0;
  for (Mask Left = P->Members; Left;) {
    const unsigned First = *Lanes{Left};
    if (Which == MbarrierOp::Init) {
      Left &= Left - 1;
      if (!initialiseMbarrier(I, First))
        return false;
      continue;
    }
    const Row &Addresses = in(I.In[0]);
    Mask Members = 0;
    for (const unsigned Lane : Lanes{Left})
      Members |= Mask(Addresses[Lane] == Addresses[First]) << Lane;
    Left &= ~Members;
    // The last lane is the least likely to be the one that initialised it, and so shows a missing barrier best.
    Place At;
    Mbarrier *Barrier = findMbarrier(I.Where, Addresses[First], Log2_32(Members), At);
    if (!Barrier)
      return false;
    if (Which == MbarrierOp::Invalidate)
      Barrier->Valid = !setMbarrierBytes(At, First, 0);
    else if (Which != MbarrierOp::Test && Which != MbarrierOp::TestParity)
      arrive(I, *Barrier, At.Owner == B ? Scope::Block : Scope::Cluster, Members);
    else if (At.Owner != B)
      fail(Kind::Protocol,
           threadName(thread(First)) + " waits on the mbarrier at " + placeName(At) + ", which is not its own block's");
    else
      Waiting |= test(I, *Barrier, Members);
    if (Result.Failure)
      return false;
  }
  AwaitsMbarrier |= Waiting != 0;
  if (!Waiting || !TimedOut || W->TimedOutIn == Round)
    return defer(Waiting);
  W->TimedOutIn = Round;
  return true;
}

} // namespace memlift::cpu
