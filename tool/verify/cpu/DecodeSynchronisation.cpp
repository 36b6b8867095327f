// Decodes barriers, fences, mbarriers and the instructions that a warp executes together.
#include "tool/verify/cpu/Decoder.h"

using namespace llvm;

namespace memlift::cpu {

/// The inputs are the members, then up to three values. The results are a value and a predicate.
static Instruction &collective(Decoder &D, Collective Which, Type Ty, const Term *Out, unsigned Values) {
  SmallVector<Slot, 4> In(4, Zero);
  for (unsigned Index = 1; Index <= Values; ++Index)
    In[Index] = D.source(Ty);
  In[0] = D.source(U32);
  Instruction &I = D.emit(Op::Collective, Which);
  I.Ty = Ty;
  I.In = In;
  if (Out && Out->Form == Term::Pair)
    I.Out = {D.target(Out->Items[0]), D.target(Out->Items[1])};
  else if (Out)
    I.Out = {D.target(*Out)};
  return I;
}

static bool warpOperation(Decoder &D) {
  const StringRef Name = D.opcode();
  if (Name == "activemask") {
    D.require(D.take("b32"));
    D.emit(Op::ActiveMask).Out = {D.target()};
    return true;
  }
  if (!is_contained({"shfl", "vote", "match", "redux", "elect"}, Name))
    return false;
  D.require(D.take("sync"));
  const Term *Out = &D.operand();
  auto Mode = [&](Collective First, std::initializer_list<StringRef> Names) {
    const auto Index = D.takeOne(Names);
    D.require(Index.has_value());
    return Collective(unsigned(First) + Index.value_or(0));
  };
  if (Name == "elect") {
    collective(D, Collective::Elect, U32, Out, 0);
    return true;
  }
  const Type Ty = D.takeType();
  if (Name == "shfl")
    collective(D, Mode(Collective::Up, {"up", "down", "bfly", "idx"}), Ty, Out, 3);
  else if (Name == "vote")
    collective(D, Mode(Collective::All, {"all", "any", "uni", "ballot"}), Pred, Out, 1);
  else if (Name == "match")
    collective(D, Mode(Collective::MatchAny, {"any", "all"}), Ty, Out, 1);
  else if (D.require(Ty.isInteger()))
    collective(D, Collective::Reduce, Ty, Out, 1).Each = takeReduction(D, Ty);
  return true;
}

static void clusterBarrier(Decoder &D, bool Aligned) {
  const bool Arrives = D.take("arrive");
  D.require(Arrives || D.take("wait"));
  Instruction &I = D.emit(Arrives ? Op::ClusterArrive : Op::ClusterWait);
  I.Releases = Arrives && D.takeOne({"relaxed", "release"}) != 0U;
  I.Aligned = Aligned;
}

/// The inputs are the barrier's number, the count of threads (0 for all) and the predicate to reduce.
static void barrier(Decoder &D) {
  const bool Aligned = D.take("aligned") || D.opcode() == "bar";
  if (D.take("cluster"))
    return clusterBarrier(D, Aligned);
  if (D.take("warp")) {
    D.require(D.take("sync"));
    collective(D, Collective::Sync, U32, nullptr, 0);
    return;
  }
  const bool Reduces = D.take("red");
  const auto Kind = Reduces ? D.takeOne({"popc", "and", "or"}) : D.takeOne({"sync", "arrive"});
  D.require(Kind.has_value());
  SmallVector<Slot, 4> Out;
  if (Reduces) {
    D.require(D.takeType() == (Kind == 0U ? U32 : Pred));
    Out = {D.target()};
  }
  const Slot Number = D.source(U32), Count = D.operandsLeft() > Reduces ? D.source(U32) : Zero;
  const Slot Vote = Reduces ? D.source(Pred) : Zero;
  Instruction &I = D.emit(Op::Barrier, Kind.value_or(0) + (Reduces ? unsigned(BarrierKind::Count) : 0));
  I.Out = Out;
  I.In = {Number, Count, Vote};
  I.Aligned = Aligned;
}

static unsigned proxyFence(Decoder &D) {
  if (D.take("alias"))
    return AliasFence;
  D.require(D.take("async"));
  constexpr unsigned AllShared = SharedProxyFence | ClusterProxyFence;
  constexpr unsigned Kinds[] = {SharedProxyFence, AllShared, GlobalProxyFence, AllShared | GlobalProxyFence};
  return Kinds[D.takeOne({"shared::cta", "shared::cluster", "global"}).value_or(3)];
}

static void fence(Decoder &D) {
  Instruction &I = D.emit(Op::Fence);
  if (D.take("proxy")) {
    I.Variant = proxyFence(D);
    return;
  }
  enum Order : uint8_t { Sequential, Both, Acquire, Release };
  const auto Given =
      Order(D.takeOne({"sc", "acq_rel", "acquire", "release"}).value_or(D.opcode() == "membar" ? Sequential : Both));
  const auto Reach = D.takeScope();
  if (D.take("mbarrier_init")) {
    D.require(Given == Release && Reach == Scope::Cluster);
    I.Variant = InitFence;
    return;
  }
  D.require(Reach.has_value());
  I.Reach = Reach.value_or(Scope::Block);
  I.Acquires = Given != Release;
  I.Releases = Given != Acquire;
  I.Sequential = Given == Sequential;
}

/// A dependent grid waits for the end of this one before it may read its results, wherever it is launched from.
static void gridDependency(Decoder &D) {
  if (!D.take("launch_dependents") && D.require(D.take("wait")))
    D.emit(Op::AwaitGrid);
}

/// The inputs are the address, then a count of arrivals or the phase to wait for, then a count of bytes.
static void mbarrier(Decoder &D) {
  const Space Where = D.takeSpace();
  D.require(D.take("b64"));
  const bool Relaxed = D.takeOne({"relaxed", "release", "acquire"}) == 0U;
  const auto Reach = D.takeScope();
  const auto Found = D.takeOne({"init", "inval", "arrive", "arrive_drop", "expect_tx", "complete_tx", "test_wait"});
  const bool Tries = !Found && D.require(D.take("try_wait"));
  auto Which = Found ? MbarrierOp(*Found) : MbarrierOp::Test;
  const bool Arrives = Which == MbarrierOp::Arrive || Which == MbarrierOp::Drop;
  SmallVector<Slot, 4> Out;
  if (Arrives || Which == MbarrierOp::Test)
    Out = {D.target()};
  SmallVector<Slot, 4> In = {D.addressValue(Where), Zero, Zero};
  if (Arrives) {
    const bool Expects = D.take("expect_tx");
    In[1] = !Expects && D.hasOperand() ? D.source(U32) : D.constant(1);
    In[2] = Expects ? D.source(U32) : Zero;
  } else if (Which != MbarrierOp::Invalidate) {
    In[Which == MbarrierOp::Expect || Which == MbarrierOp::Complete ? 2 : 1] = D.source(U64);
  }
  if (Which == MbarrierOp::Test && D.take("parity"))
    Which = MbarrierOp::TestParity;
  // The time limit of try_wait is only a hint.
  if (Tries && D.hasOperand())
    D.source(U32);
  Instruction &I = D.emit(Op::Mbarrier, Which);
  I.Where = Where;
  I.Releases = Arrives && !Relaxed;
  I.Acquires = !Arrives && !Relaxed;
  I.Reach = Reach.value_or(Scope::Block);
  I.Customary = !Reach;
  I.Incomplete = Arrives && D.take("noComplete");
  I.Out = Out;
  I.In = In;
}

bool decodeSynchronisation(Decoder &D) {
  const StringRef Name = D.opcode();
  if (Name == "bar" || Name == "barrier")
    barrier(D);
  else if (Name == "fence" || Name == "membar")
    fence(D);
  else if (Name == "mbarrier")
    mbarrier(D);
  else if (Name == "griddepcontrol")
    gridDependency(D);
  else
    return warpOperation(D);
  return true;
}

} // namespace memlift::cpu
