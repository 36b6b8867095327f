// Shuffles, votes, matches, reductions and `__syncwarp`. Their members may be at different instructions of one kind.
#include "tool/verify/cpu/Machine.h"

using namespace llvm;

namespace memlift::cpu {

namespace {

struct Outcome {
  uint64_t Value = 0;
  bool Flag = false;
  Mask Read = 0; ///< The lanes whose values it depends on.
};

struct Exchange {
  std::array<Mask, WarpSize> Members;
  Row Values, Selectors, Bounds;
};

} // namespace

static Outcome shuffle(Collective Mode, const Exchange &All, unsigned Lane) {
  const int Self = Lane, By = All.Selectors[Lane] & 31, Segment = All.Bounds[Lane] >> 8 & 31;
  const int Bound = (Self & Segment) | (All.Bounds[Lane] & 31 & ~Segment);
  const int Source = Mode == Collective::Up          ? Self - By
                     : Mode == Collective::Down      ? Self + By
                     : Mode == Collective::Butterfly ? Self ^ By
                                                     : (Self & Segment) | (By & ~Segment);
  const bool InRange = Mode == Collective::Up ? Source >= Bound : Source <= Bound;
  // What a lane that takes no part gives is undefined. The reader's own value is at least repeatable.
  const unsigned From = InRange && All.Members[Lane] >> Source & 1 ? Source : Lane;
  return {All.Values[From], InRange, Mask(1) << From};
}

static Outcome combine(const Instruction &I, const Exchange &All, unsigned Lane) {
  const auto Mode = I.as<Collective>();
  const Mask Members = All.Members[Lane];
  if (Mode <= Collective::Index)
    return shuffle(Mode, All, Lane);
  if (Mode == Collective::Elect)
    return {*Lanes{Members}, *Lanes{Members} == Lane};
  if (Mode == Collective::Reduce) {
    uint64_t Total = All.Values[*Lanes{Members}];
    for (const unsigned Other : Lanes{Members & (Members - 1)})
      Total = I.Each(I, Total, All.Values[Other], 0, 0);
    return {Total, false, Members};
  }
  const uint64_t Wanted = Mode >= Collective::MatchAny ? All.Values[Lane] : 1;
  Mask Agree = 0;
  for (const unsigned Other : Lanes{Members})
    Agree |= Mask(!((All.Values[Other] ^ Wanted) & I.Ty.mask())) << Other;
  const bool Unanimous = Agree == Members;
  switch (Mode) {
  case Collective::All:
    return {Unanimous, false, Members};
  case Collective::Any:
    return {Agree != 0, false, Members};
  case Collective::Same:
    return {Unanimous || !Agree, false, Members};
  case Collective::MatchAll:
    return {Unanimous ? Members : 0, Unanimous, Members};
  default:
    return {Agree, false, Members};
  }
}

void Machine::collective(const Instruction &I) {
  const bool OnlySyncs = I.as<Collective>() == Collective::Sync;
  Exchange All;
  std::array<Taint, WarpSize> Doubts, Steering;
  Mask Present = 0, Tainted = 0;
  for (const Path &One : W->Paths) {
    const Instruction &At = K.Code[One.Pc];
    if (At.Code != Op::Collective || At.Variant != I.Variant || At.Ty != I.Ty || At.Each != I.Each)
      continue;
    Present |= One.Members;
    const Row *Rows = &W->Registers[One.FirstRow];
    for (const unsigned Lane : Lanes{One.Members}) {
      All.Members[Lane] = (in(At.In[0], Rows)[Lane] | Mask(1) << Lane) & W->Live;
      All.Values[Lane] = in(At.In[1], Rows)[Lane];
      All.Selectors[Lane] = in(At.In[2], Rows)[Lane];
      All.Bounds[Lane] = in(At.In[3], Rows)[Lane];
      if (W->Taints.empty())
        continue;
      Doubts[Lane] = taintOf(At.In[1], Lane, One.FirstRow);
      Steering[Lane] = taintOf(At.In[2], Lane, One.FirstRow).spread();
      Tainted |= Mask(bool(Doubts[Lane])) << Lane;
    }
  }
  // Lanes meet those that name the same members. Sloppy masks still work when everyone they name is here at once.
  Mask Ready = 0, Named = 0;
  for (const unsigned Lane : Lanes{P->Members})
    Named |= All.Members[Lane];
  if (!(Named & ~P->Members))
    Ready = P->Members;
  for (Mask Left = P->Members & ~Ready; Left;) {
    const Mask Members = All.Members[*Lanes{Left}];
    Mask Group = 0;
    for (const unsigned Lane : Lanes{Present})
      Group |= Mask(All.Members[Lane] == Members) << Lane;
    Ready |= Group == Members ? Group : 0;
    Left &= ~Group;
  }
  if (OnlySyncs) {
    countBarrier(Ready);
    for (Mask Left = Ready; Left; Left &= ~All.Members[*Lanes{Left}])
      C->Order.syncWarp(W->Index, All.Members[*Lanes{Left}], All.Members[*Lanes{Left}] == W->Live);
  }
  Result.Steps = Result.Steps - popcount(P->Members) + popcount(Ready);
  P->State = Path::Status::Deferred;
  for (size_t Index = 0; Ready && Index < W->Paths.size(); ++Index) {
    P = &W->Paths[Index];
    const Mask Members = P->Members & Ready;
    if (!Members)
      continue;
    Ready &= ~Members;
    const Instruction &At = K.Code[P->Pc];
    Registers = &W->Registers[P->FirstRow];
    for (const unsigned Lane : Lanes{At.Out.empty() ? 0 : Members}) {
      const Outcome Got = combine(I, All, Lane);
      Taint Inherited = Steering[Lane];
      for (const unsigned Other : Lanes{Got.Read & Tainted})
        Inherited |= I.as<Collective>() <= Collective::Index ? Doubts[Other] : Doubts[Other].spread();
      put(At.Out[0], Lane, Got.Value, Inherited);
      if (At.Out.size() > 1)
        put(At.Out[1], Lane, Got.Flag, I.as<Collective>() <= Collective::Index ? Steering[Lane] : Inherited);
    }
    Path &Done = split(Members);
    Done.State = Path::Status::Ready;
    ++Done.Pc;
  }
}

} // namespace memlift::cpu
