// memlift-prefetch: a tile loop that is not pipelined asks L2 for the next tile while it computes on this one.
#include "rules/prefetch/Prefetch.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/edit/Fetches.h"
#include "rules/plan/Planning.h"
#include "rules/tiles/Lookahead.h"

namespace memlift::prefetch {
namespace {

constexpr unsigned L2LineBytes = 128;

/// Whether the address depends on a variable that one iteration hands to the next.
bool movesOn(const KernelModel &Model, const Node &Load, const Node &Loop) {
  const auto IsCarried = [&](const Node &Read) {
    return Read.What == Node::Read && Loop.repeats(Read) && llvm::any_of(Read.Targets, [&](const Object *Local) {
             return Local->Where == Space::Local &&
                    llvm::is_contained(reachingWrites(Model, Read, *Local).CarriedBy, &Loop);
           });
  };
  return Load.Address.Begin != Load.Address.End && dependsOn(Model, Load.Address, IsCarried);
}

OrReason<Fetch> matchLoad(const KernelModel &Model, const SourceText &Source, const TileLoop &Loop, const Node &Load) {
  if (!movesOn(Model, Load, *Loop.Whole))
    return Reason{"every iteration loads the same addresses, so there is no next tile", Load.location(),
                  "the load is here"};
  OrReason<Fetch> Found = matchFetch(Model, Source, Loop, Load);
  if (!Found)
    return Found;
  const OrReason<std::string> Address = spellAddress(Source, *Found);
  return Address ? Found : Address.reason();
}

/// A load that cannot be prefetched is no obstacle to the others.
OrReason<SmallVector<Fetch>> matchLoads(const KernelModel &Model, const SourceText &Source, const TileLoop &Loop) {
  SmallVector<Fetch> All, Wanted;
  std::optional<Reason> FirstWhy;
  for (const Tile &Filled : Loop.Tiles) {
    for (const Node *Load : loadsInto(Model, Loop, Filled)) {
      const OrReason<Fetch> Found = matchLoad(Model, Source, Loop, *Load);
      if (!Found && !FirstWhy)
        FirstWhy = Found.reason();
      if (Found && !isAmong(*Found, All))
        All.push_back(*Found);
    }
  }
  // The loader needs the value of a load that is in the address or the condition of another.
  llvm::copy_if(All, std::back_inserter(Wanted), [&](const Fetch &Each) {
    return llvm::none_of(All, [&](const Fetch &Other) {
      return (&Other != &Each && Other.Expression.Nodes.contains(Each.Load->Index)) ||
             llvm::any_of(Other.Guards, [&](const auto &Guard) { return Guard.first->contains(*Each.Load); });
    });
  });
  if (Wanted.empty() && FirstWhy)
    return *FirstWhy;
  return Wanted;
}

OrReason<Lookahead> match(const Planning &Plan, const Kernel &In, const Node &Loop, const Node &Fill) {
  if (const std::optional<Reason> Obstacle = Plan.obstacleIn(In))
    return *Obstacle;
  for (const Node &Step : In.Model.nodes()) {
    if (Step.What == Node::Async && Loop.contains(Step))
      return Reason{"it already loads asynchronously or ahead", Step.location(), "here"};
    if (Step.What == Node::Loop && In.Taken.contains(&Step) && (Step.contains(Loop) || Loop.contains(Step)))
      return Reason{"a loop inside or round it becomes a pipeline", Step.location(), "this one"};
  }
  const OrReason<TileLoop> Matched = matchTileLoop(In.Model, Loop, Fill);
  if (!Matched)
    return Matched.reason();
  const OrReason<SmallVector<Fetch>> Loads = matchLoads(In.Model, Plan.Source, *Matched);
  if (!Loads)
    return Loads.reason();
  Lookahead Found = {*Matched};
  splitCallsOf(*Loads, Found.Loop);
  const OrReason<Fission> Parts = sliceLoop(In.Model, Found.Loop, {}, *Loads, {});
  if (!Parts)
    return Parts.reason();
  if (Parts->Fetches.empty())
    return Reason{"the statement that loads the tile also works out where the next one is; split it", Fill.location(),
                  "it is here"};

  Found.Parts = *Parts;
  llvm::erase_if(Found.Parts.Reads, [&](const Node *Read) {
    const std::optional<LoadExpression> Own = expressionOf(In.Model, *Read);
    return Own && llvm::any_of(Parts->Fetches, [&](const Fetch &Each) {
             return Each.Expression.Written == Own->Written && Each.Expression.In == Own->In;
           });
  });
  // The loop itself loses nothing.
  Found.Parts.Kept.insert_range(Loop.body().Children);
  Found.Parts.KeptNames.insert_range(Parts->LoaderNames);
  return Found;
}

/// All that may run between the last barrier before the loop and the loop's end.
Span withLeadIn(const KernelModel &Model, const Node &Loop) {
  if (const Node *Earlier = barrierBefore(Model, *Loop.Parent, Loop.Index))
    return {Earlier->End, Loop.End};
  return Loop.enclosingLoop() ? Model.root().span() : Span{0, Loop.End};
}

/// A prefetch yields no value, so only what the loader really reads, such as indices and exits, has to hold still.
std::optional<Reason> legal(const KernelModel &Model, const Lookahead &Planned, std::optional<Reason> &Assumption) {
  const Node &Loop = *Planned.Loop.Whole;
  const Node &Barrier = *findSync(Model, Loop.span(), {Node::Barrier, Node::WarpSync});
  for (const Node *Read : Planned.Parts.Reads) {
    if (Read->onlyTouches(Space::Constant))
      continue;
    // The loader passes over the first tile before the loop, and so before any barrier in it.
    const Span Crossed = Read->Index > Barrier.Index ? withLeadIn(Model, Loop) : Loop.span();
    for (const Node &Step : Model.nodes(Crossed)) {
      if (std::optional<Reason> Why = checkCrossing(Step))
        return Why;
      if (Step.What == Node::Async && Read->touches(Space::Shared))
        return Reason{"the next tile's address may depend on an asynchronous copy that only the loop's own barrier "
                      "publishes; put a barrier before the loop",
                      Step.location(), "the copy is here"};
    }
    if (std::optional<Reason> Why = checkWrites(Model, Crossed, Read, Assumption))
      return Why;
  }
  return std::nullopt;
}

/// A line takes hundreds of cycles to arrive, which only a loop of compute can cover.
std::optional<Reason> worth(Kernel &In, const TileLoop &Loop) {
  if (std::optional<Reason> Why = checkRepeats(In.Values, *Loop.Whole))
    return Why;
  if (!findNode(In.Model, Loop.Whole->body().span(),
                [&](const Node &Step) { return Step.What == Node::Loop && !Loop.inPhase(Step); }))
    return Reason{"no loop computes on the tile, so the next one would be loaded before its prefetch has arrived"};
  return std::nullopt;
}

Proposal propose(Planning &Plan, const Occurrence &Found) {
  Kernel &In = *Found.In;
  const Node &Loop = *Found.At, &Fill = *Found.match<const Node *>();
  Proposal Answer = {.In = &In, .Host = Loop.In, .Where = Loop.location()};
  OrReason<Lookahead> Planned = match(Plan, In, Loop, Fill);
  std::optional<Reason> Assumption;
  if (const std::optional<Reason> Why = Planned ? legal(In.Model, *Planned, Assumption) : Planned.reason()) {
    Answer.Why = *Why;
    return Answer;
  }
  Knobs Site = Plan.knobsAt(Answer.Where);
  Planned->LineBytes = Site.number("line").value_or(L2LineBytes);
  Site.offer("line", llvm::Twine(Planned->LineBytes));
  if (!Answer.take(rewrite(Plan.Unit, Plan.Source, In.Model, *Planned)))
    return Answer;
  Grounds Proofs = {.Window = Loop.span(), .Changed = {&Loop}};
  for (const Fetch &Each : Planned->Parts.Fetches)
    Proofs.Changed.push_back(Each.Load);
  Answer.judge(Proofs, Assumption, worth(In, Planned->Loop), Plan.Options);
  Answer.Summary = "tile loop can prefetch the next tile into L2 while it computes";
  Answer.Knobs = Site.Offered;
  return Answer;
}

void find(Planning &Plan, Kernel &In) {
  const FillingLoops Found = findFillingLoops(In.Model);
  for (const auto &[Loop, Fill] : Found.Loops)
    if (!In.Taken.contains(Loop))
      Plan.add(Loop->Source->getBeginLoc(), {&In, Loop, Fill});
  if (!Plan.othersExplainFills())
    for (const Node *Fill : Found.OtherFills)
      Plan.refuse(In, Fill->location(), {"no loop with a barrier loads this tile from global memory"});
}

} // namespace
} // namespace memlift::prefetch

namespace memlift {

Rule prefetchRule() {
  return {.Name = "memlift-prefetch",
          .LeftAlone = "next tile not prefetched",
          .FirstArch = FirstAsyncArch,
          .Instruction = "L2 prefetch that memlift uses",
          .Knobs = {{"line", {"128", "64", "32"}}},
          .Find = prefetch::find,
          .Propose = oneByOne<prefetch::propose>};
}

} // namespace memlift
