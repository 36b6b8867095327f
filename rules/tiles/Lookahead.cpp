#include "rules/tiles/Lookahead.h"

#include "rules/analysis/CopySite.h"
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Overlap.h"
#include "rules/tiles/TileLoop.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {

FillingLoops findFillingLoops(const KernelModel &Model) {
  FillingLoops Found;
  llvm::MapVector<const Node *, const Node *> FirstFills;
  for (const Node *Fill : findFills(Model)) {
    const Node *Loop = synchronisedLoopOf(Model, *Fill);
    if (Loop && llvm::any_of(loadsFeeding(Model, *Fill),
                             [&](const Node *Load) { return Loop->repeats(*Load) && isGlobal(Model, *Load); }))
      FirstFills.insert({Loop, Fill});
    else
      Found.OtherFills.push_back(Fill);
  }
  Found.Loops = FirstFills.takeVector();
  std::ranges::sort(Found.Loops, {},
                    [](const auto &Each) { return std::pair(Each.first->End, -int(Each.first->Index)); });
  return Found;
}

std::optional<Reason> checkCrossing(const Node &Step) {
  if (Step.What == Node::Fence || Step.What == Node::Opaque ||
      (Step.isAccess() && synchronises(Step) && !Step.onlyTouches(Space::Shared)))
    return Reason{llvm::formatv("no load may move across {0}", describeEffect(Step)), Step.location(), "it is here"};
  return std::nullopt;
}

std::optional<Reason> checkWrites(const KernelModel &Model, Span Crossed, ArrayRef<const Node *> Reads,
                                  std::optional<Reason> &Assumption) {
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
