// Runs a warp: chooses among its paths, and executes arithmetic, branches and calls.
#include "tool/verify/cpu/Machine.h"

#include "llvm/Support/FormatVariadic.h"

#include <cstring>

using namespace llvm;

namespace memlift::cpu {

constexpr size_t MaxCallDepth = 1024;
constexpr uint64_t MaxStackBytes = 512 << 10;
/// Trips round a loop that reads a flag before the other threads get a turn: when nothing changes, and at most.
constexpr unsigned IdleLoopLimit = 16, PolledLoopLimit = 1 << 14;

/// One lane takes nearly as long as many, so a lone thread in an endless loop is made to reach the step limit sooner.
constexpr unsigned LeastWidth = 8;

void Machine::runWarp(Warp &Next) {
  W = &Next;
  B = Next.Owner;
  for (Path &Waiting : W->Paths)
    if (Waiting.State == Path::Status::Deferred)
      Waiting.State = Path::Status::Ready;
  while (!Result.Failure && pickPath() && withinStepLimit())
    execute();
  P = nullptr;
}

/// The path that is furthest behind goes first, so that lanes which parted at a branch meet again.
bool Machine::pickPath() {
  std::vector<Path> &Paths = W->Paths;
  erase_if(Paths, [](const Path &One) { return !One.Members; });
  // Lanes that are about to exit have nobody to wait for, and without them the others are a whole warp again.
  auto Urgency = [&](const Path &One) {
    return std::tuple(One.Callers.empty() && K.Code[One.Pc].Code == Op::Return, One.Callers.size(), ~One.Pc);
  };
  P = nullptr;
  for (Path &One : Paths)
    if (One.State == Path::Status::Ready && (!P || Urgency(One) > Urgency(*P)))
      P = &One;
  if (!P)
    return false;
  MeetingPc = ~uint32_t(0);
  for (Path &One : Paths) {
    if (&One == P || One.State == Path::Status::Blocked)
      continue;
    if (One.Pc == P->Pc && One.Callers == P->Callers)
      P->Members |= std::exchange(One.Members, 0);
    else if (One.Pc > P->Pc)
      MeetingPc = std::min(MeetingPc, One.Pc);
  }
  erase_if(Paths, [&](const Path &One) { return &One > P && !One.Members; });
  Registers = &W->Registers[P->FirstRow];
  return true;
}

Path &Machine::split(Mask Members) {
  if (Members == P->Members)
    return *P;
  P->Members &= ~Members;
  // A path that was merged into another leaves a gap, and the vector must not grow past its capacity.
  const auto Gap = find_if(W->Paths, [](const Path &One) { return !One.Members; });
  Path &Part = Gap != W->Paths.end() ? *Gap = *P : W->Paths.emplace_back(*P);
  Part.Members = Members;
  return Part;
}

/// These lanes try the instruction again in the next turn, and the others go on.
bool Machine::defer(Mask Members) {
  if (!Members)
    return true;
  Result.Steps -= popcount(Members);
  Path &Later = split(Members);
  Later.State = Path::Status::Deferred;
  if (&Later != P)
    ++P->Pc;
  return false;
}

void Machine::compute(const Instruction &I) {
  const Inputs In = {&in(I.In[0]), &in(I.In[1]), &in(I.In[2]), &in(I.In[3])};
  Row &Out = Registers[I.Out[0]];
  if (P->Members == W->Live || I.Each)
    return I.Apply(I, Out, In, P->Members);
  Row All;
  I.Apply(I, All, In, P->Members);
  for (const unsigned Lane : Lanes{P->Members})
    Out[Lane] = All[Lane];
}

uint64_t Machine::special(const Instruction &I, unsigned Lane) const {
  auto Along = [&](Dim3 Shape) { return I.Index == 0 ? Shape.X : I.Index == 1 ? Shape.Y : Shape.Z; };
  const unsigned InBlock = W->Index - B->Rank * WarpsPerBlock, Thread = InBlock * WarpSize + Lane;
  const Mask Self = Mask(1) << Lane;
  switch (I.as<Special>()) {
  case Special::Thread:
    return (I.Index == 0 ? Thread : Thread / (Given.Block.X * (I.Index == 1 ? 1 : Given.Block.Y))) % Along(Given.Block);
  case Special::BlockShape:
    return Along(Given.Block);
  case Special::Block:
    return Along(B->Position);
  case Special::GridShape:
    return Along(Given.Grid);
  case Special::Cluster:
    return Along(B->Position) / Along(ClusterShape);
  case Special::ClusterCount:
    return Along(Clusters);
  case Special::BlockInCluster:
    return Along(B->Position) % Along(ClusterShape);
  case Special::ClusterShape:
    return Along(ClusterShape);
  case Special::Rank:
    return B->Rank;
  case Special::Ranks:
    return ClusterShape.volume();
  case Special::ExplicitCluster:
    return K.Functions[0].Source->Cluster || Given.Cluster;
  case Special::Lane:
    return Lane;
  case Special::Warp:
    return InBlock;
  case Special::LanesEqual:
    return Self;
  case Special::LanesBelow:
    return Self - 1;
  case Special::LanesUpTo:
    return Self | (Self - 1);
  case Special::LanesAbove:
    return ~(Self | (Self - 1));
  case Special::LanesFrom:
    return ~(Self - 1);
  case Special::Time:
    return W->Time;
  case Special::DynamicShared:
    return Given.SharedBytes;
  }
  llvm_unreachable("every special register is handled");
}

/// A loop of atomics that makes progress keeps its turn, so that the order of sums does not depend on unrolling.
bool Machine::isSpinning() {
  W->Polled = false;
  W->IdleLoops = std::exchange(W->SeenProgress, Progress) == Progress ? W->IdleLoops + 1 : 0;
  if (W->IdleLoops < IdleLoopLimit && ++W->PolledLoops < PolledLoopLimit)
    return false;
  W->IdleLoops = W->PolledLoops = 0;
  return Spinning = true;
}

bool Machine::branch(const Instruction &I) {
  Mask Taken = P->Members;
  if (!I.In.empty()) {
    const Row &Condition = in(I.In[0]);
    Mask True = 0;
    for (unsigned Lane = 0; Lane < WarpSize; ++Lane)
      True |= Mask(Condition[Lane] & 1) << Lane;
    Taken &= I.Negated ? ~True : True;
    Effects[P->Pc] |= (Taken ? Point::Jumps : 0) | (Taken != P->Members ? Point::FallsThrough : 0);
  }
  if (!Taken)
    return ++P->Pc != MeetingPc;
  const bool Backward = I.Index <= P->Pc;
  if (Backward) {
    W->Trips = std::exchange(W->LoopEnd, P->Pc) == P->Pc ? W->Trips + 1 : 1;
    MostTrips[P->Pc] = std::max(MostTrips[P->Pc], W->Trips);
  }
  Path &Jumps = split(Taken);
  if (&Jumps != P)
    ++P->Pc;
  Jumps.Pc = I.Index;
  if (Backward && W->Polled && isSpinning()) {
    Jumps.State = Path::Status::Deferred;
    return false;
  }
  return W->Paths.size() == 1 && (!Backward || withinStepLimit());
}

/// Starts a function in the rows and frame that the path names. Both are zeroed, so that runs are repeatable.
bool Machine::enter(uint32_t Index) {
  const Function &Callee = K.Functions[Index];
  P->Function = Index;
  P->Pc = Callee.Entry;
  const size_t Rows = size_t(P->FirstRow) + Callee.Rows, End = P->Frame + Callee.FrameBytes;
  if (Rows > W->Registers.size()) {
    if (!reserve((Rows - W->Registers.size()) * (sizeof(Row) + sizeof(TaintRow))))
      return false;
    W->Registers.resize(Rows);
  }
  if (!W->Taints.empty())
    W->Taints.resize(W->Registers.size());
  Registers = &W->Registers[P->FirstRow];
  Overhead += Callee.Rows + Callee.FrameBytes / 8;
  const bool Plain = P->Members == W->Live && W->Taints.empty();
  if (Plain)
    std::memset(static_cast<void *>(Registers), 0, Callee.Rows * sizeof(Row));
  for (const unsigned Lane : Lanes{P->Members}) {
    for (Slot Register = 0; !Plain && Register < Callee.Rows; ++Register)
      put(Register, Lane, 0);
    Registers[FrameSlot][Lane] = P->Frame;
    Bytes &Stack = W->Locals[Lane];
    if (End > Stack.size()) {
      if (!reserve((End - Stack.size()) * (1 + Plan.Audit)))
        return false;
      Stack.resize(End);
      W->Unwritten[Lane].resize(Plan.Audit ? End : 0);
    }
    if (Plan.Audit)
      std::fill_n(W->Unwritten[Lane].begin() + P->Frame, Callee.FrameBytes, true);
    if (!Callee.Undefined.empty() && !overlooks(Hazard::UninitialisedLocal)) {
      const Taint Doubts = doubtOwn(Cause::UnwrittenRegister, Lane);
      for (const Slot Register : Callee.Undefined)
        put(Register, Lane, 0, Doubts);
    }
    std::fill_n(Stack.begin() + P->Frame, Callee.FrameBytes, 0);
    for (uint64_t At = P->Frame; !W->LocalOrigins.empty() && At < End; ++At)
      setLocalTaint(At, 1, Lane, {});
  }
  return true;
}

void Machine::copyFrames(ArrayRef<Extent> From, uint32_t FromFrame, ArrayRef<Extent> To, uint32_t ToFrame) {
  for (const auto &[Source, Target] : zip(From, To)) {
    const uint32_t Read = FromFrame + Source.Offset, Written = ToFrame + Target.Offset;
    const uint32_t Size = std::min(Source.Size, Target.Size);
    for (const unsigned Lane : Lanes{P->Members}) {
      std::copy_n(W->Locals[Lane].begin() + Read, Size, W->Locals[Lane].begin() + Written);
      if (Plan.Audit)
        std::copy_n(W->Unwritten[Lane].begin() + Read, Size, W->Unwritten[Lane].begin() + Written);
      for (uint32_t At = 0; !W->LocalOrigins.empty() && At < Size; ++At)
        setLocalTaint(Written + At, 1, Lane, localTaint(Read + At, 1, Lane));
    }
  }
}

void Machine::call(const Instruction &I) {
  const Row &Targets = in(I.In[0]);
  const uint64_t Target = Targets[*Lanes{P->Members}], Index = Target - address::of(address::Functions);
  Mask Others = 0;
  for (const unsigned Lane : Lanes{P->Members})
    Others |= Mask(Targets[Lane] != Target) << Lane;
  if (Others) {
    Result.Steps -= popcount(Others);
    split(Others);
  }
  if (!Index) {
    fail(Kind::Unmodelled, "the call to an external function through a pointer is not modelled");
    return;
  }
  const Signature &Site = K.Calls[I.Index];
  if (Index >= K.Functions.size() || K.Functions[Index].Parameters.size() != Site.Parameters.size()) {
    fail(Kind::OutOfBounds, threadName(thread(*Lanes{P->Members})) + " calls a pointer to no function of that type");
    return;
  }
  const Activation Caller = *P;
  const Function &Callee = K.Functions[Index], &Running = K.Functions[Caller.Function];
  const uint64_t Frame = alignTo(Caller.Frame + Running.FrameBytes, Callee.FrameAlign);
  if (P->Callers.size() == MaxCallDepth || Frame + Callee.FrameBytes > MaxStackBytes) {
    fail(Kind::OutOfBounds, formatv("{0} overflows its stack of {1} calls and {2} KB",
                                    threadName(thread(*Lanes{P->Members})), MaxCallDepth, MaxStackBytes >> 10));
    return;
  }
  P->Callers.push_back(Caller);
  P->FirstRow += Running.Rows;
  P->Frame = Frame;
  if (enter(Index))
    copyFrames(Site.Parameters, Caller.Frame, Callee.Parameters, Frame);
}

void Machine::leave() {
  if (P->Callers.empty())
    return exit();
  const Activation Caller = P->Callers.pop_back_val();
  copyFrames(K.Functions[P->Function].Results, P->Frame, K.Calls[K.Code[Caller.Pc].Index].Results, Caller.Frame);
  static_cast<Activation &>(*P) = Caller;
  ++P->Pc;
}

/// No barrier waits for a thread that has exited.
void Machine::exit() {
  ++Progress;
  if (C->Blocks.size() > 1)
    C->Gathered |= C->Order.release(W->Index, P->Members);
  W->Live &= ~std::exchange(P->Members, 0);
  if (!W->Live) {
    Result.Barriers = std::max<uint64_t>(Result.Barriers, *max_element(W->Barriers));
    --B->LiveWarps;
  }
  for (unsigned Number = 0; Number < B->Barriers.size(); ++Number)
    if (B->Barriers[Number].InUse)
      tryToRelease(Number);
  tryToReleaseCluster();
  if (!B->LiveWarps)
    retireBlock();
}

void Machine::execute() {
  const unsigned Width = popcount(P->Members), Idle = std::max(Width, LeastWidth) - Width;
  for (;;) {
    const Instruction &I = K.Code[P->Pc];
    if (!W->Taints.empty() && !followTaint(I))
      return;
    Result.Steps += Width;
    Overhead += Idle;
    if (Plan.CountTraffic)
      countTraffic(I);
    bool GoesOn = true;
    switch (I.Code) {
    case Op::Compute:
      compute(I);
      break;
    case Op::Special:
      // Time passes only when it is read, so both versions of a kernel see the same times.
      W->Time += I.as<Special>() == Special::Time ? 1000 : 0;
      for (const unsigned Lane : Lanes{P->Members})
        put(I.Out[0], Lane, special(I, Lane));
      break;
    case Op::ActiveMask:
      for (const unsigned Lane : Lanes{P->Members})
        put(I.Out[0], Lane, P->Members);
      break;
    case Op::Load:
      GoesOn = load(I);
      break;
    case Op::Store:
      GoesOn = store(I);
      break;
    case Op::StoreMulticast:
      GoesOn = storeMulticast(I);
      break;
    case Op::Atomic:
      GoesOn = atomic(I);
      break;
    case Op::MapAddress:
      GoesOn = mapAddress(I);
      break;
    case Op::Branch:
      if (branch(I))
        continue;
      return;
    case Op::Call:
      if (I.as<CallKind>() == CallKind::Device)
        return call(I);
      GoesOn = print(I);
      break;
    case Op::Return:
      return leave();
    case Op::Exit:
      return exit();
    case Op::Trap:
      GoesOn = fail(Kind::Trap, threadName(thread(*Lanes{P->Members})) + " executes a trap");
      break;
    case Op::Sleep:
      break;
    case Op::Fence:
      fence(I);
      break;
    case Op::AwaitGrid:
      C->Order.acquire(W->Index, P->Members, {Clock::key(Stamp::EarlierGrid, 0), 1});
      break;
    case Op::Barrier:
      return barrier(I);
    case Op::ClusterArrive:
      GoesOn = clusterArrive(I);
      break;
    case Op::ClusterWait:
      GoesOn = clusterWait(I);
      break;
    case Op::Collective:
      return collective(I);
    case Op::Copy:
      GoesOn = copy(I);
      break;
    case Op::BulkCopy:
    case Op::BulkPrefetch:
      GoesOn = bulkCopies(I);
      break;
    case Op::StoreAsync:
      GoesOn = storeAsync(I);
      break;
    case Op::Commit:
      for (const unsigned Lane : Lanes{P->Members})
        ++queue(I.as<Groups>(), thread(Lane)).Committed;
      break;
    case Op::Wait:
      GoesOn = wait(I);
      break;
    case Op::Mbarrier:
      GoesOn = mbarrier(I);
      break;
    case Op::Matrix:
      GoesOn = matrix(I);
      break;
    case Op::Unmodelled:
      GoesOn = fail(Kind::Unmodelled, K.Missing[I.Index] + " is not modelled");
      break;
    }
    if (!GoesOn || ++P->Pc == MeetingPc)
      return;
  }
}

} // namespace memlift::cpu
