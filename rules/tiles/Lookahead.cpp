#include "rules/tiles/Lookahead.h"

#include "rules/analysis/CopySite.h"
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Overlap.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

/// The innermost loop round a fill in which threads wait for each other, or null.
const Node *synchronisedLoopOf(const KernelModel &Model, const Node &Fill) {
  for (const Node::Kind Wanted : {Node::Barrier, Node::WarpSync})
    for (const Node *Loop = Fill.enclosingLoop(); Loop; Loop = Loop->enclosingLoop())
      if (findSync(Model, Loop->span(), {Wanted}))
        return Loop;
  return nullptr;
}

} // namespace

void findFillingLoops(Planning &Plan, Kernel &In, const Reason &NoLoop, StringRef LeftAlone) {
  const KernelModel &Model = In.Model;
  llvm::MapVector<const Node *, const Node *> FirstFills;
  Steps OtherFills;
  for (const Node *Fill : findFills(Model)) {
    if (!Plan.looksAt(In, *Fill))
      continue;
    const Node *Loop = synchronisedLoopOf(Model, *Fill);
    if (Loop && llvm::any_of(loadsFeeding(Model, *Fill),
                             [&](const Node *Load) { return Loop->repeats(*Load) && isGlobal(Model, *Load); }))
      FirstFills.insert({Loop, Fill});
    else
      OtherFills.push_back(Fill);
  }
  // An inner loop runs more often, so it comes first.
  auto Loops = FirstFills.takeVector();
  std::ranges::sort(Loops, {}, [](const auto &Each) { return std::pair(Each.first->End, -int(Each.first->Index)); });
  for (const auto &[Loop, Fill] : Loops)
    if (!In.Taken.contains(Loop))
      Plan.add(Loop->Source->getBeginLoc(), {&In, Loop, Fill});
  if (!Plan.othersExplainFills())
    for (const Node *Fill : OtherFills)
      Plan.refuse(In, Fill->location(), NoLoop, LeftAlone);
}

OrReason<Fission> sliceForLoader(const KernelModel &Model, LoopRegion &Loop, const Node &Fill, ArrayRef<Fetch> Fetches,
                                 ArrayRef<const Node *> Stores, ArrayRef<const Node *> Ignored) {
  for (const Fetch &Load : Fetches)
    for (const Node *Call : Load.Calls)
      Loop.Split[Call->Callee] = Call;
  OrReason<Fission> Parts = sliceLoop(Model, Loop, Stores, Fetches, Ignored);
  if (Parts && Stores.empty() && Parts->Fetches.empty())
    return Reason{"the statement that loads the tile also works out where the next one is; split it", Fill.location(),
                  "it is here"};
  return Parts;
}

std::optional<Reason> checkCrossing(const Node &Step) {
  if (Step.What == Node::Fence || Step.What == Node::Opaque ||
      (Step.isAccess() && synchronises(Step) && !Step.onlyTouches(Space::Shared) && !isReduction(Step)))
    return Reason{llvm::formatv("no load may move across {0}", describeEffect(Step)), Step.location(), "it is here"};
  return std::nullopt;
}

std::optional<Reason> checkWrites(const KernelModel &Model, Span Crossed, ArrayRef<const Node *> Reads,
                                  std::optional<Reason> &Assumption, SmallVectorImpl<Clash> &Assumed) {
  for (const Node &Write : Model.nodes(Crossed)) {
    if (Write.What != Node::Write || !Write.isMemoryAccess())
      continue;
    for (const Node *Read : Reads) {
      if (!mayAlias(Write, *Read))
        continue;
      const std::string Written = Write.Targets.front()->name(), Loaded = Read->Targets.front()->name();
      const char *Text = "the loop may write memory that a later tile reads";
      if (!aliasOnlyByArguments(Write, *Read))
        return Reason{Text, Write.location(),
                      llvm::formatv("{0} is written here, and the loads read {1}", Written, Loaded)};
      Assumed.push_back({&Write, Read});
      if (!Assumption)
        Assumption =
            Reason{Text, Write.location(),
                   llvm::formatv("{0} is written here and may overlap {1}; if it never does, declare both __restrict__",
                                 Written, Loaded)};
    }
  }
  return std::nullopt;
}

std::optional<Reason> checkRepeats(Arithmetic &Values, const Node &Loop) {
  const Facts Entered = Values.guardsOf(Loop.body());
  if (Values.isNonNegative(Values.counter(Loop) * -1, Entered))
    return Reason{"the loop runs at most once"};
  return std::nullopt;
}

} // namespace memlift
