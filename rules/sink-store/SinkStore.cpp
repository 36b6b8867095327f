// memlift-sink-store: an element that a loop uses in every trip waits in a register, and is loaded and stored once.
#include "rules/sink-store/SinkStore.h"

#include "rules/analysis/Overlap.h"
#include "rules/streams/ThreadLoop.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

/// The first access of the loop that stays put, and is a store or has one in its way.
const Node *findCandidate(Kernel &In, const Node &Loop, Node::Kind What) {
  return findNode(In.Model, repeated(Loop), [&](const Node &Access) {
    return Access.What == What && Access.isMemoryAccess() && staysPut(In.Values, Access, Loop) &&
           (What == Node::Write ||
            (Access.enclosingLoop() == &Loop && !aliasesIn(In.Model, Loop.span(), Node::Write, Access).empty()));
  });
}

void find(Planning &Plan, Kernel &In) {
  // Of a nest only one loop is taken: the outermost in which the deepest store stays put. Loads come second.
  SmallVector<std::tuple<bool, int, unsigned>> Loops;
  for (const Node &Loop : In.Model.nodes()) {
    if (Loop.What != Node::Loop || !Plan.Source.isUserCode(Loop.Source->getBeginLoc()))
      continue;
    int Deepest = 0;
    for (const Node &Store : In.Model.nodes(repeated(Loop)))
      if (Store.What == Node::Write && Store.isMemoryAccess() && Plan.looksAt(In, Store) &&
          staysPut(In.Values, Store, Loop)) {
        int Depth = 0;
        for (const Node *Round = Store.enclosingLoop(); Round; Round = Round->enclosingLoop())
          ++Depth;
        Deepest = std::max(Deepest, Depth);
      }
    if (Deepest)
      Loops.emplace_back(false, -Deepest, Loop.Index);
    else if (Plan.looksAt(In, Loop) && findCandidate(In, Loop, Node::Read))
      Loops.emplace_back(true, -int(Loop.Index), Loop.Index);
  }
  llvm::sort(Loops);
  for (const auto &Each : Loops) {
    const Node &Loop = In.Model.node(std::get<2>(Each));
    Plan.add(Loop.Source->getBeginLoc(), {&In, &Loop});
  }
}

bool meetsTakenLoop(const Occurrence &Site) {
  return llvm::any_of(Site.In->Taken, [&](const Node *Taken) {
    return Site.At->contains(*Taken) || (Taken->What == Node::Loop && Taken->contains(*Site.At));
  });
}

/// The loads that can take the register's value instead, where their address turns out to be a cell's.
Steps redirectableLoads(const SourceText &Source, const KernelModel &Model, const Node &Loop,
                        ArrayRef<const Cell *> Kept) {
  Steps Loads;
  for (const Node &Load : Model.nodes(repeated(Loop))) {
    if (Load.What != Node::Read || Load.In != Loop.In || !Load.isMemoryAccess() || !Load.Place ||
        !isa<ArraySubscriptExpr>(Load.Place) || !Load.Place->getType()->isArithmeticType() ||
        !Source.range(*Load.Place) || Source.extent(Load.Place->getSourceRange()) != *Source.range(*Load.Place))
      continue;
    const auto Serves = [&](const Cell *Each) {
      return !Each->IsWritten || (Each->ReadOnEntry && hasTypeOf(*Each, *Load.Place, *Loop.In));
    };
    const auto Updates = [&](const Node &Store) { return Store.What == Node::Write && Store.Place == Load.Place; };
    if (llvm::all_of(Kept, Serves) && !findNode(Model, Load.Parent->span(), Updates))
      Loads.push_back(&Load);
  }
  return Loads;
}

/// Adds the cell to those that are kept, or says why not.
std::optional<Reason> keep(const Planning &Plan, Kernel &In, const Node &Loop, const Cell &Own, Sinking &Planned) {
  if (const std::optional<Reason> Why = Own.Obstacle ? Own.Obstacle : checkText(Plan.Source, In.Model, Loop, Own))
    return Why;
  SmallVector<const Cell *, 2> Kept = Planned.Kept;
  Kept.push_back(&Own);
  Motion Moved = {&Loop, &Loop};
  for (const Cell *Each : Kept) {
    Moved.Kept.push_back(Each->Accesses);
    llvm::append_range(Moved.Entered, Each->ReadOnEntry.value_or(Steps()));
  }
  Moved.Watchable = redirectableLoads(Plan.Source, In.Model, Loop, Kept);
  OrReason<Reordering> Order = findReordering(In.Values, Moved);
  if (const std::optional<Reason> Why = Order ? checkFusion(In.Values, Loop, Kept) : Order.reason())
    return Why;
  Planned = {std::move(Kept), std::move(*Order)};
  return std::nullopt;
}

OrReason<Sinking> match(const Planning &Plan, Kernel &In, const Node &Loop) {
  const KernelModel &Model = In.Model;
  if (const std::optional<Reason> Obstacle = Plan.obstacleIn(In))
    return *Obstacle;
  if (const Steps Exits = exitsOf(Model, Loop); !Exits.empty())
    return Reason{"the loop returns from its function; leave it by 'break' instead", Exits.front()->location(),
                  "it is here"};

  // nvcc may unroll what it did not.
  for (const Node &Inner : Model.nodes(Loop))
    if (const std::optional<Reason> Why = Inner.What == Node::Loop ? checkCarriedProducts(Model, Inner) : std::nullopt)
      return *Why;
  if (const std::optional<Reason> Why = checkProductsRound(Model, Loop))
    return *Why;

  Sinking Planned;
  std::optional<Reason> First;
  const auto Try = [&](const Cell &Own) {
    const std::optional<Reason> Why = keep(Plan, In, Loop, Own, Planned);
    First = First ? First : Why;
  };
  for (const Cell &Own : cellsOf(In.Values, Loop))
    if (Own.IsWritten)
      Try(Own);
  // nvcc hoists a load by itself once no store is in its way.
  const auto Stays = [&](const Node *Store) {
    return llvm::none_of(Planned.Kept, [&](const Cell *Each) { return llvm::is_contained(Each->Accesses, Store); });
  };
  const Node *Store = findCandidate(In, Loop, Node::Write);
  for (const Cell &Own : Store &&Planned.Kept.empty() ? ArrayRef<Cell>() : cellsOf(In.Values, Loop))
    if (!Own.IsWritten && llvm::any_of(aliasesIn(Model, Loop.span(), Node::Write, *Own.Accesses.front()), Stays))
      Try(Own);
  if (!Planned.Kept.empty())
    return Planned;
  return First
             ? *First
             : Reason{
                   "the element has no address that can be written before the loop, or only a called function names it",
                   (Store ? Store : findCandidate(In, Loop, Node::Read))->location(), "it is here"};
}

/// nvcc keeps an element that every trip updates in a register by itself, if no other access may alias it.
bool isKeptAlready(const KernelModel &Model, const Node &Loop, const Cell &Own) {
  const auto IsOwn = [&](const Node *Access) { return llvm::is_contained(Own.Accesses, Access); };
  return Own.ReadOnEntry && llvm::all_of(Own.Accesses, [&](const Node *Access) {
           return runsOnceIn(Model, *Access, Access->enclosingLoop()->body()) &&
                  llvm::all_of(aliasesIn(Model, Loop.span(), Node::Read, *Access), IsOwn) &&
                  llvm::all_of(aliasesIn(Model, Loop.span(), Node::Write, *Access), IsOwn);
         });
}

void describe(const KernelModel &Model, const Node &Loop, const Sinking &Planned, Proposal &Answer) {
  Answer.Takes = {&Loop};
  Answer.Contested = Loop.span();
  Answer.RestsOn = {.Window = Loop.span(),
                    .Holds = [Order = Planned.Order](Arithmetic &Values) { return Order.holds(Values); },
                    .StaysInWindow = true,
                    .StepsPointers = true,
                    .Bounded = Planned.Order.Bounded};
  for (const Cell *Own : Planned.Kept) {
    llvm::append_range(Answer.Takes, Own->Accesses);
    llvm::append_range(Answer.RestsOn.Changed, Own->Accesses);
    for (const Node *Access : Own->Accesses)
      if (Own->ReadOnEntry || Access->What == Node::Write)
        Answer.Makes.Streams.push_back({Stream::Kept, Access->Index});
    Answer.Makes.AddedRegisters += llvm::divideCeil(Model.context().getTypeSize(Own->Type), 32);
  }
  llvm::append_range(Answer.RestsOn.Bounded, llvm::make_first_range(Planned.Order.Test.Watched));
  Answer.Makes.Tests = Planned.Order.Test.pairs();
  if (llvm::all_of(Planned.Kept, [&](const Cell *Own) { return isKeptAlready(Model, Loop, *Own); }))
    Answer.Futile = {"nothing may alias it, so nvcc keeps it in a register already"};
  const Cell &First = *Planned.Kept.front();
  const StringRef Verb = First.IsWritten ? "store" : "load";
  Answer.Summary =
      Planned.Kept.size() > 1
          ? llvm::formatv("loop can keep {0} elements in registers, and {1} them once", Planned.Kept.size(), Verb).str()
          : llvm::formatv("loop can keep an element of {0} in a register, and {1} it once",
                          First.Accesses.front()->Targets.front()->name(), Verb)
                .str();
}

Proposal propose(Planning &Plan, const Occurrence &Site) {
  Kernel &In = *Site.In;
  const Node &Loop = *Site.At;
  Proposal Answer = {.In = &In, .Host = Loop.In, .Where = Loop.location()};
  const OrReason<Sinking> Planned = match(Plan, In, Loop);
  if (Answer.take(Planned ? rewrite(Plan, In.Model, Loop, *Planned) : Planned.reason()))
    describe(In.Model, Loop, *Planned, Answer);
  return Answer;
}

} // namespace

Rule sinkStoreRule() {
  return {.Name = "memlift-sink-store",
          .LeftAlone = "element not kept in a register",
          .CountedAs = "loop with an invariant access",
          .Find = find,
          // The finding of the loop that is taken speaks for its nest.
          .Propose =
              [](Planning &Plan, ArrayRef<Occurrence> Site) {
                if (llvm::none_of(Site, meetsTakenLoop))
                  oneByOne<propose>(Plan, Site);
              },
          .Join = keepInBatches};
}

} // namespace memlift
