// memlift-prefetch: a tile loop that is not pipelined asks L2 for the next tile while it computes on this one.
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/edit/Expressions.h"
#include "rules/edit/Fetches.h"
#include "rules/edit/Loader.h"
#include "rules/edit/OverlapTest.h"
#include "rules/tiles/Lookahead.h"
#include "rules/tiles/Moves.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

constexpr unsigned L2LineBytes = 128;

struct Lookahead {
  TileLoop Loop;
  Fission Parts; ///< Its fetches are only prefetched. Its reads are those that the loader really makes.
  unsigned LineBytes = 0;
  SmallVector<Clash> Assumed = {};
};

/// The address of what the load reads.
OrReason<std::string> spellAddress(const SourceText &Source, const Fetch &Load) {
  const Expr &Written = *Load.Expression.Written;
  if (const auto *Unary = dyn_cast<UnaryOperator>(&Written); Unary && Unary->getOpcode() == UO_Deref)
    if (const std::optional<TextRange> Pointer = Source.range(*Unary->getSubExpr()))
      return Source.text(*Pointer).str();
  if (Written.isLValue() && Written.getObjectKind() == OK_Ordinary)
    return "&" + spellOperand(Source, Written);
  const auto *Call = dyn_cast<CallExpr>(&Written);
  if (!Call || Call->getNumArgs() != 1)
    return Reason{"what it loads has no address, as with a bit-field", Load.Load->location(), "the load is here"};
  const std::optional<TextRange> Pointer = Source.range(*Call->getArg(0));
  if (!Pointer)
    return writtenByMacro(Load.Load->location());
  return Source.text(*Pointer).str();
}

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
  const Node *Outermost = &Loop;
  for (const Node *Outer = Loop.Parent; Outer; Outer = Outer->Parent)
    Outermost = In.Taken.contains(Outer) ? Outer : Outermost;
  for (const Node &Step : In.Model.nodes(*Outermost)) {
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
  const OrReason<Fission> Parts = sliceForLoader(In.Model, Found.Loop, Fill, *Loads);
  if (!Parts)
    return Parts.reason();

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
std::optional<Reason> legal(const KernelModel &Model, Lookahead &Planned, std::optional<Reason> &Assumption) {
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
    if (std::optional<Reason> Why = checkWrites(Model, Crossed, Read, Assumption, Planned.Assumed))
      return Why;
  }
  return std::nullopt;
}

/// Declares a loader before the loop that prefetches where the loop loads, and calls it after the fill's barrier.
OrReason<EditList> rewrite(Program &Unit, const SourceText &Source, const KernelModel &Model,
                           const Lookahead &Planned) {
  const Node &Loop = *Planned.Loop.Whole;
  const Fission &Parts = Planned.Parts;
  if (const std::optional<Reason> Why = checkLoopText(Source, Planned.Loop, Parts, *Planned.Loop.Barrier))
    return *Why;
  const TextRange Whole = *Source.statement(Loop);

  const auto LinesIn = [&](const Frame &In) { return Unit.freshName("lines", *In.Function, "prefetch"); };
  const std::string Type = formatv("memlift::l2_lines<{0}> &", Planned.LineBytes);
  Pruning::ReplacementMap Replacements;
  llvm::DenseSet<const Node *> Prefetching;
  for (const Fetch &Each : Parts.Fetches) {
    const std::string Call = formatv("{0}.prefetch({1});", LinesIn(*Each.Expression.In), *spellAddress(Source, Each));
    Replacements[Each.Statement].push_back(underGuards(Source, Each, Call));
    Prefetching.insert_range(Each.Calls);
  }

  EditList Edits(Source);
  CallTreeEdits Calls(Unit, Source, *Loop.In);
  for (const Node *Call : llvm::make_second_range(Planned.Loop.Split)) {
    if (!Parts.Loader.contains(Call->Parent))
      continue;
    const Frame &Callee = *Call->Callee;
    Calls.duplicate(Callee, {"_prefetch", "it only prefetches what that loads"});
    if (Prefetching.contains(Call))
      Calls.passFirst(Callee, Type + LinesIn(Callee) + ", ", LinesIn(*Call->In) + ", ");
    Pruning Twin(Model, Source, Calls.in(Callee), Parts.Loader, Parts.LoaderNames, Replacements);
    Twin.prune(*Call->Children.back());
    if (Twin.obstacle())
      return writtenByMacro(*Twin.obstacle());
  }
  if (const std::optional<Reason> Why = Calls.resolve(Edits, Whole))
    return *Why;
  OrReason<Snippet> Body =
      loaderBody(Model, Source, Planned.Loop, Parts, Parts.Loader, Calls.in(*Loop.In), Replacements);
  if (!Body)
    return Body.reason();
  // One site, since a load whose line its neighbour has asked for issues nothing.
  // The executor reports a prefetch as a read of a whole line, which no load is.
  Body->Sites = {{0,
                  unsigned(Body->Text.size() - 1),
                  {Transfer::Plain, ReadsGlobal, 128, "prefetch", ", which needs a second tile"}}};

  const LoopMargins Margins = marginsOf(Source, Planned.Loop);
  const std::string Name =
      Unit.freshName("ahead", *Loop.In->Function, "loop " + llvm::Twine(Loop.Source->getBeginLoc().getRawEncoding()));
  const std::string Head = formatv("{0}auto {1} = memlift::prefetcher<{2}>([{3}]({4}{5}) mutable {{\n", Margins.Outer,
                                   Name, Planned.LineBytes, captureList(Source, Parts), Type, LinesIn(*Loop.In));
  surroundLoop(Source, Loop, Snippet(Head) + *Body + (Margins.Outer + "});\n"), "", Edits);
  Edits.insertStatementAfter(*Source.statement(*Planned.Loop.Barrier), Margins.Inner, Name + ".prefetch_next();");
  return Edits;
}

Proposal propose(Planning &Plan, const Occurrence &Found) {
  Kernel &In = *Found.In;
  const Node &Loop = *Found.At, &Fill = *Found.match<const Node *>();
  Proposal Answer = {.In = &In, .Host = Loop.In, .Where = Loop.location()};
  OrReason<Lookahead> Planned = match(Plan, In, Loop, Fill);
  if (const std::optional<Reason> Why = Planned ? legal(In.Model, *Planned, Answer.Assumption) : Planned.reason()) {
    Answer.Why = *Why;
    return Answer;
  }
  Knobs Site = Plan.knobsAt(Answer.Where);
  Planned->LineBytes = Site.number("line").value_or(L2LineBytes);
  Site.offer("line", llvm::Twine(Planned->LineBytes));
  if (!Answer.take(rewrite(Plan.Unit, Plan.Source, In.Model, *Planned)))
    return Answer;
  if (Plan.Options.Unsafe)
    declareRestrict(Plan.Source, In.Model, Loop, Planned->Assumed, *Answer.Edits);
  Answer.RestsOn = {.Window = Loop.span(), .Changed = {&Loop}};
  for (const Fetch &Each : Planned->Parts.Fetches)
    Answer.RestsOn.Changed.push_back(Each.Load);
  Answer.Futile = checkRepeats(In.Values, Loop);
  Answer.Contested = Loop.span();
  Answer.Makes.Loops = {{Loop.Index}};
  for (const Tile &Filled : Planned->Loop.Tiles)
    addFetches(Answer.Makes, In.Model, Planned->Loop, Filled, Planned->Parts.Fetches, MovedCopy::Prefetch,
               Planned->LineBytes);
  Answer.Summary = "tile loop can prefetch the next tile into L2 while it computes";
  Answer.Knobs = Site.Offered;
  return Answer;
}

void find(Planning &Plan, Kernel &In) {
  findFillingLoops(Plan, In, {"no loop with a barrier loads this tile from global memory"});
}

} // namespace

Rule prefetchRule() {
  return {.Name = "memlift-prefetch",
          .LeftAlone = "next tile not prefetched",
          .FirstArch = FirstAsyncArch,
          .Instruction = "L2 prefetch that memlift uses",
          .Knobs = {{"line", {"128", "64", "32"}}},
          .Find = find,
          .Propose = oneByOne<propose>};
}

} // namespace memlift
