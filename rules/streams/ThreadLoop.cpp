#include "rules/streams/ThreadLoop.h"

#include "rules/analysis/CopySite.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/model/Captures.h"
#include "rules/model/Names.h"

namespace memlift {
namespace {

struct AccessesByLoop {
  explicit AccessesByLoop(const KernelModel &Model) {
    const SourceManager &Sources = Model.context().getSourceManager();
    for (const Node &Access : Model.nodes())
      if (const Node *Loop = Access.isMemoryAccess() && isGlobal(Model, Access) ? Access.enclosingLoop() : nullptr;
          Loop && !Sources.isInSystemHeader(Loop->In->Function->getLocation()))
        Accesses[Loop].push_back(&Access);
    llvm::append_range(Loops, Accesses.keys());
    std::ranges::sort(Loops, {}, [](const Node *Each) { return std::pair(Each->End, -int(Each->Index)); });
  }

  llvm::MapVector<const Node *, Steps> Accesses;
  Steps Loops;
};

struct MatchedLoops {
  std::map<const Node *, OrReason<ThreadLoop>> ByLoop;
};

/// A batch loads for trips that have not begun, so nothing may keep them from coming.
std::optional<Reason> checkEnds(const SourceText &Source, const KernelModel &Model, const Node &Loop) {
  for (const Node &Step : Model.nodes(Loop)) {
    if (Step.What == Node::Jump && Step.Target->contains(Loop) && !Step.isContinue())
      return Reason{"it may end early, and then the loads of later trips must not be made", Step.location(),
                    "it ends here"};
    if (Step.What == Node::Output || Step.What == Node::Opaque)
      return Reason{("it has " + describeEffect(Step) + ", after which later trips may not come").str(),
                    Step.location(), "it is here"};
  }
  for (const Word &Each : Source.wordsOf(Source.extent(Loop.body().Source->getSourceRange())))
    if (Each.isName() && Each.Text.contains_insensitive("assert") && !Each.Text.contains_insensitive("static"))
      return Reason{"it has an assertion, after which later trips may not come in another build",
                    Source.location(Each.Range), "it is here"};
  return std::nullopt;
}

std::optional<Reason> checkText(const SourceText &Source, const KernelModel &Model, const Node &Loop) {
  if (!Source.statement(Loop.body()))
    return writtenByMacro(Loop.location());
  if (Loop.In->Function->isConstexpr())
    return Reason{"it is in a constexpr function, which may hold no lambda before C++17"};
  for (const Node *Jump : Model.jumpsTo(Loop))
    if (!Source.statement(*Jump->Parent))
      return writtenByMacro(Jump->location());
  for (const Node &Step : Model.nodes(Loop.body()))
    if (const auto *Declared = dyn_cast_or_null<DeclStmt>(Step.Statement);
        Declared && Step.In == Loop.In &&
        isa<BaseUsingDecl, UsingDirectiveDecl, NamespaceAliasDecl>(*Declared->decl_begin()))
      return Reason{"it has a using-declaration; move that before the loop", Step.location(), "it is here"};
  return checkLambdaBody(*Loop.body().Source, *Loop.In->Function);
}

OrReason<ThreadLoop> match(const SourceText &Source, Kernel &In, const Node &Loop) {
  const KernelModel &Model = In.Model;
  if (std::optional<Reason> Why = checkEnds(Source, Model, Loop))
    return *Why;
  const OrReason<Trips> Header = matchTrips(In, Loop);
  if (!Header)
    return Header.reason();
  if (std::optional<Reason> Why = checkText(Source, Model, Loop))
    return *Why;
  if (std::optional<Reason> Why = checkCarriedProducts(Model, Loop))
    return *Why;
  ThreadLoop Found = {.Whole = &Loop, .Header = *Header};
  Found.Sync = findSync(Model, Loop.span(), {Node::Barrier, Node::WarpSync});
  // A driver has several copies of the body, and threads that wait for each other have to be in the same one.
  if (Found.Sync && !makesEqualTrips(In.Values, Loop, *Header))
    return Reason{"its threads wait for each other, and may not all make the same number of trips",
                  Found.Sync->location(), "they wait here"};
  Found.HasInnerLoop = findNode(Model, Loop.body().span(), [](const Node &Step) { return Step.What == Node::Loop; });
  findStreams(Source, In, Found);
  return Found;
}

} // namespace

ArrayRef<const Node *> streamingLoopsOf(const KernelModel &Model) { return Model.remembered<AccessesByLoop>().Loops; }

Steps accessesIn(const KernelModel &Model, const Node &Loop) {
  return Model.remembered<AccessesByLoop>().Accesses.lookup(&Loop);
}

const OrReason<ThreadLoop> &matchThreadLoop(const SourceText &Source, Kernel &In, const Node &Loop) {
  auto &Known = In.Model.remembered<MatchedLoops>().ByLoop;
  if (const auto Entry = Known.find(&Loop); Entry != Known.end())
    return Entry->second;
  return Known.emplace(&Loop, match(Source, In, Loop)).first->second;
}

} // namespace memlift
