#include "rules/analysis/Crossings.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Overlap.h"

namespace memlift {
namespace {

/// A barrier of the block or the warp, after which a thread may read what another wrote. A shuffle or a vote is none.
bool isHandover(const Node &Step) {
  const StringRef Name = Step.What == Node::WarpSync ? calleeNameOf(toolkitCallOf(Step).first) : "";
  return Step.What == Node::Barrier || (Step.What == Node::WarpSync && !Name.starts_with("__shfl") &&
                                        !llvm::is_contained({"__ballot_sync", "__any_sync", "__all_sync"}, Name));
}

bool shareSet(ArrayRef<Steps> Sets, const Node &One, const Node &Other) {
  return llvm::any_of(
      Sets, [&](const Steps &Each) { return llvm::is_contained(Each, &One) && llvm::is_contained(Each, &Other); });
}

bool areApart(Arithmetic &Values, const Node &First, const Node &Second, const Node *Carrier) {
  struct Answers : std::map<std::tuple<const Node *, const Node *, const Node *>, bool> {};
  if (aliasOnlyByArguments(First, Second))
    return false;
  const auto [Known, IsNew] = Values.remembered<Answers>().try_emplace({&First, &Second, Carrier});
  if (IsNew)
    Known->second = overlapInThread(Values, First, Second, Carrier) == Overlap::No;
  return Known->second;
}

} // namespace

const Node *findPoll(const KernelModel &Model, Span Window) {
  return findNode(Model, Window, [&](const Node &Read) {
    const Node *Loop = Read.What == Node::Read && Read.isMemoryAccess() ? Read.enclosingLoop() : nullptr;
    if (!Loop || !Window.contains(Loop->Index) || Read.onlyTouches(Space::Shared))
      return false;
    const StringRef Name = calleeNameOf(toolkitCallOf(Read).first);
    return (Name.empty() ? isa_and_nonnull<AsmStmt>(Read.Source) : Name.starts_with("__ld") && Name != "__ldg") &&
           (Loop->condition().contains(Read) || isInvariant(Model, Read.Address, *Loop));
  });
}

std::optional<Reason> checkSynchronisation(const KernelModel &Model, const Motion &Moved) {
  const auto Across = [](StringRef What, const Node &Step) {
    return Reason{("no " + What + " may move across " + describeEffect(Step)).str(), Step.location(), "it is here"};
  };
  if (const Node *Step = findNode(Model, Moved.window(), [](const Node &Each) {
        return synchronises(Each) && Each.What != Node::Barrier && Each.What != Node::WarpSync &&
               !(Each.isAccess() && isReduction(Each));
      }))
    return Across("access", *Step);
  if (const Node *Poll = findPoll(Model, Moved.window()))
    return Reason{"no access may move in a loop that may wait for another block", Poll->location(), "it polls here"};
  const Node *Handover = findNode(Model, Moved.window(), isHandover);
  if (!Handover)
    return std::nullopt;

  Steps All = Moved.Early;
  llvm::append_range(All, Moved.Late);
  for (const Steps &Each : Moved.Kept)
    llvm::append_range(All, Each);
  if (llvm::any_of(All, [](const Node *Access) { return Access->What == Node::Write; }))
    return Across("store", *Handover);
  // Threads that are elsewhere in the kernel may meet this one at a barrier of their own.
  // So may those of its warp that have made fewer trips.
  const bool IsInStep =
      isReachedTogether(Model, *Moved.First, 3) && !findNode(Model, Moved.window(), [&](const Node &Step) {
        return Step.What == Node::WarpSync && isHandover(Step) && !isReachedTogether(Model, Step, 3);
      });
  const SmallVector<Span> Elsewhere = IsInStep ? windowBefore(Model, *Moved.First) : SmallVector{Model.root().span()};
  for (const Node *Access : All) {
    const auto IsTestable = [&](const Node *Write) { return aliasOnlyByArguments(*Write, *Access); };
    const auto IsClear = [&](Span Part) { return aliasesIn(Model, Part, Node::Write, *Access).empty(); };
    if (!llvm::all_of(aliasesIn(Model, Moved.window(), Node::Write, *Access), IsTestable) ||
        !llvm::all_of(Elsewhere, IsClear))
      return Reason{"another thread may write what a load would read before " + describeEffect(*Handover).str(),
                    Handover->location(), "it is here"};
  }
  return std::nullopt;
}

std::vector<Crossing> findCrossings(Arithmetic &Values, const Motion &Moved, std::vector<Reordering::Proved> &Proved) {
  const KernelModel &Model = Values.model();
  const Span Window = Moved.window();
  llvm::MapVector<std::pair<const Node *, const Node *>, bool> Pairs; // With whether they pass within a trip too.
  const auto Add = [&](const Node &Access, bool PassesEarlier, bool PassesLater) {
    for (const Node::Kind What : {Node::Write, Node::Read}) {
      if (What == Node::Read && Access.What == Node::Read)
        continue;
      for (const Node *Other : aliasesIn(Model, Window, What, Access)) {
        if (Other == &Access || shareSet(Moved.Kept, Access, *Other))
          continue;
        if (PassesEarlier || Moved.ForBlock)
          Pairs[{Other, &Access}] |= PassesEarlier;
        if (PassesLater || Moved.ForBlock)
          Pairs[{&Access, Other}] |= PassesLater;
      }
    }
  };
  for (const Node *Load : Moved.Early)
    Add(*Load, true, false);
  for (const Node *Store : Moved.Late)
    Add(*Store, false, true);
  for (const Steps &Each : Moved.Kept)
    for (const Node *Access : Each)
      Add(*Access, true, true);

  std::vector<Crossing> Found;
  for (const auto &[Pair, PassInTrip] : Pairs) {
    const auto [First, Second] = Pair;
    const auto MayMeet = [&](const Node *Carrier) {
      if (!areApart(Values, *First, *Second, Carrier))
        return true;
      Proved.push_back({First, Second, Carrier});
      return false;
    };
    Crossing Each = {First, Second};
    Each.InOneTrip =
        PassInTrip && First->Index < Second->Index && !shareSet(Moved.Together, *First, *Second) && MayMeet(nullptr);
    for (const Node *Loop = First->enclosingLoop(); Loop && Window.contains(Loop->Index); Loop = Loop->enclosingLoop())
      Each.AcrossTrips = Each.AcrossTrips || (Loop->repeats(*Second) && MayMeet(Loop));
    if (Each.InOneTrip || Each.AcrossTrips)
      Found.push_back(Each);
  }
  return Found;
}

} // namespace memlift
