// One thread stores the elements of others, and does it later. So a block barrier has to part the store from whatever
// it is ordered with: after a proxy fence on one side, and after a wait on the other.
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Overlap.h"
#include "rules/bulk-store/Site.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift::stores {
namespace {

class Scheduler {
public:
  /// With Trusting, different kernel parameters are taken not to overlap.
  Scheduler(const Kernel &In, const SourceText &Source, const Site &Found, bool Trusting)
      : In(In), Model(In.Model), Source(Source), Found(Found), Store(*Found.Store), Trusting(Trusting),
        Call(Found.Call) {}

  OrReason<Schedule> run() {
    if (Found.Staged)
      stage();
    else
      publish();
    for (const Prelude::Completion Each : {Prelude::RowsWritten, Prelude::TileRead}) {
      if (Failure)
        return *Failure;
      Awaited = Each;
      Seen.clear();
      leave(*Result.Unit, nullptr);
    }
    if (Failure)
      return *Failure;
    for (const Node *Return : Leavers)
      waitBefore(*Return, Prelude::RowsWritten);
    Result.FencesGlobal = findNode(Model, allUpTo(Store), [&](const Node &Step) {
      if (&Step == &Store)
        return Call->enclosingLoop() != nullptr;
      return usesRows(Step);
    });
    return Result;
  }

private:
  /// Whether the node touches the stored rows, or may hand them to another thread or take them from one.
  bool usesRows(const Node &Step) const {
    if (synchronises(Step))
      return Step.What != Node::Barrier && Step.What != Node::WarpSync;
    return Step.isAccess() && mayAlias(Step, Store) && !(Trusting && aliasOnlyByArguments(Step, Store));
  }

  /// All calls of a function share its staging tile.
  bool writesTile(const Node &Step) const {
    return Step.What == Node::Write && (Found.Staged ? Step.Source == Store.Source : mayAlias(Step, *Found.Load));
  }

  const Node *hazardIn(Span Part) const {
    return findNode(Model, Part,
                    [&](const Node &Step) { return &Step != &Store && (usesRows(Step) || writesTile(Step)); });
  }

  bool isUsableBarrier(const Node &Statement) const {
    return Statement.Statement && isInBlock(Statement) && isBarrierStatement(Model, Statement) &&
           Source.start(Statement);
  }

  bool canAddBarrier(const Node &Statement) const {
    return Statement.Statement && isInBlock(Statement) && Source.start(Statement) &&
           isReachedTogether(Model, Statement, 3);
  }

  void fail(StringRef Text, const Node &Cause) {
    if (!Failure)
      Failure = Reason{Text.str(), Cause.location(), "it is here"};
  }

  void failToPart(const Node &Hazard) {
    const std::string What = synchronises(Hazard) ? describeEffect(Hazard).str()
                             : writesTile(Hazard) ? "a write to the tile"
                                                  : "another access that may touch its rows";
    fail("no block barrier parts it from " + What + ", and none can be added there", Hazard);
  }

  /// A thread that has left makes no fence.
  void checkLeavers(const Node &Fence) {
    for (const Node *Jump : jumpsOver(Model, Model.root(), allUpTo(Fence)))
      if (hazardIn(allUpTo(*Jump)) && !isReachedTogether(Model, *Jump, 3))
        fail("a thread may return between its stores and the proxy fence", *Jump);
  }

  void stage() {
    Result.Unit = Found.Moved.Statement;
    if (const Node *Hazard = hazardIn(Result.Unit->span()))
      failToPart(*Hazard);
    else if (!canAddBarrier(*Result.Unit))
      fail("staging needs a block barrier, and no statement that only stores rows is reached by all threads",
           *Result.Unit);
  }

  /// Goes back from the store to a barrier. If a hazard comes first, adds one as far out as it can.
  void publish() {
    const Node *Unit = Found.Statement, *Hazard = hazardIn(Unit->span());
    for (const Node *Child = Unit; !Hazard && Child->Parent != Call; Child = Child->Parent) {
      const Node &Parent = *Child->Parent;
      if (canAddBarrier(*Child))
        std::tie(Added, Result.Unit) = std::pair(Child, Unit);
      if (Parent.What == Node::Loop) {
        Hazard = hazardIn(Parent.span());
        Hazard = Hazard ? Hazard : findSync(Model, Parent.span(), {Node::Barrier, Node::WarpSync});
        Unit = &Parent;
      } else if (Parent.What == Node::Branch) {
        Hazard = hazardIn(Parent.condition().span());
      }
      for (const Node *Earlier : llvm::reverse(Parent.Children)) {
        if (Hazard || Parent.What != Node::Sequence || Earlier->Index >= Child->Index)
          continue;
        if (isUsableBarrier(*Earlier)) {
          std::tie(Added, Result.Unit) = std::pair(nullptr, Unit);
          Result.Before[Earlier].Fence = true;
          return checkLeavers(*Earlier);
        }
        Hazard = hazardIn(Earlier->span());
      }
    }
    if (Added)
      Result.Before[Added] = {.Fence = true, .Barrier = true};
    else if (Hazard)
      failToPart(*Hazard);
    else
      fail("no block barrier comes before it, and none can be added there", Store);
  }

  // The rest follows every path from the store until the wait is due. Last is the latest barrier on the path.

  const Node *needsWait(Span Part) const {
    return findNode(Model, Part, [&](const Node &Step) {
      return Awaited == Prelude::RowsWritten ? usesRows(Step) : writesTile(Step);
    });
  }

  void waitBefore(const Node &Statement, Prelude::Completion Level) {
    Prelude::Completion &Wait = Result.Before[&Statement].Wait;
    Wait = std::max(Wait, Level);
  }

  /// Whether the part needs the wait, which is then placed before Next at the latest.
  bool stopsAt(Span Part, const Node *Next, const Node *Last) {
    const Node *Hazard = needsWait(Part);
    if (!Hazard)
      return false;
    // Another rule may put its first copies before the statement too.
    if (Last) {
      waitBefore(*Last, Awaited);
    } else if (Next && canAddBarrier(*Next) &&
               !findNode(Model, Next->span(), [&](const Node &Step) { return In.Taken.contains(&Step); })) {
      waitBefore(*Next, Awaited);
      Result.Before[Next].Barrier = true;
    } else {
      failToPart(*Hazard);
    }
    return true;
  }

  void enter(const Node &Statement, const Node *Last) {
    if (!Seen.insert({&Statement, Last}).second || Result.Before.lookup(&Statement).Wait >= Awaited)
      return;
    if (isUsableBarrier(Statement))
      return goPast(Statement, &Statement);
    if (&Statement == Added)
      Last = Added;
    if (&Statement == Result.Unit) {
      stopsAt(Statement.span(), &Statement, Last);
    } else if (!Statement.contains(Store)) {
      if (!stopsAt(Statement.span(), &Statement, Last))
        leave(Statement, Last);
    } else if (Statement.What == Node::Sequence) {
      enter(*Statement.Children.front(), Last);
    } else if (Statement.What == Node::Branch) {
      if (!stopsAt(Statement.condition().span(), &Statement, Last))
        for (const Node *Arm : llvm::drop_begin(Statement.Children))
          enter(*Arm, Last);
    } else if (!stopsAt({Statement.Index, Statement.condition().End}, &Statement, Last)) {
      enter(Statement.body(), Last);
      goPast(Statement, Last);
    }
  }

  /// Takes every way out of a statement.
  void leave(const Node &Statement, const Node *Last) {
    for (const Node *Jump : exitsOf(Model, Statement)) {
      if (Jump->Target == Call)
        exit(*Jump->statementIn(Found.host()), Last);
      else if (Jump->isContinue())
        repeat(*Jump->Target, Last);
      else
        goPast(*Jump->Target, Last);
    }
    if (!isa_and_nonnull<ReturnStmt, BreakStmt, ContinueStmt>(Statement.Source))
      goPast(Statement, Last);
  }

  void goPast(const Node &Statement, const Node *Last) {
    const Node &Parent = *Statement.Parent;
    if (&Parent == Call)
      exit(Statement, Last);
    else if (Parent.What == Node::Loop)
      repeat(Parent, Last);
    else if (Parent.What == Node::Sequence && &Statement != Parent.Children.back())
      enter(*Parent.Children[positionIn(Parent, Statement.End)], Last);
    else
      goPast(Parent, Last);
  }

  void repeat(const Node &Loop, const Node *Last) {
    if (stopsAt(Loop.step().span(), nullptr, Last) || stopsAt(Loop.condition().span(), nullptr, Last))
      return;
    enter(Loop.body(), Last);
    goPast(Loop, Last);
  }

  /// Place is a `return`, or the body for its end.
  void exit(const Node &Place, const Node *Last) {
    // The caller's text stays as it is, so what it needs has to be done here.
    if (const Node *Hazard = Call->Parent ? needsWait(allAfter(Model, *Call)) : nullptr) {
      if (!Last && (!Model.jumpsTo(*Call).empty() || !isReachedTogether(Model, *Call, 3)))
        return failToPart(*Hazard);
      waitBefore(Last ? *Last : Place, Awaited);
      if (!Last)
        Result.Before[&Place].Barrier = true;
    } else if (Place.Parent != Call && !isReachedTogether(Model, Place, 3)) {
      // Others may go on to use the rows of a thread that has returned, and so misses the wait that they make.
      if (Awaited == Prelude::TileRead || needsWait(allAfter(Model, Place)))
        Leavers.push_back(&Place);
    } else if (Awaited == Prelude::TileRead) {
      waitBefore(Place, Prelude::TileRead);
    }
  }

  const Kernel &In;
  const KernelModel &Model;
  const SourceText &Source;
  const Site &Found;
  const Node &Store;
  const bool Trusting;
  const Node *Call;            ///< Of the host.
  const Node *Added = nullptr; ///< The statement that gets a fence and a barrier.
  Prelude::Completion Awaited = Prelude::None;
  llvm::DenseSet<std::pair<const Node *, const Node *>> Seen;
  SmallVector<const Node *> Leavers; ///< The returns that only some threads take.
  std::optional<Reason> Failure;
  Schedule Result;
};

} // namespace

OrReason<Schedule> schedule(const Kernel &In, const SourceText &Source, const Site &Found) {
  OrReason<Schedule> Sure = Scheduler(In, Source, Found, false).run();
  if (Sure)
    return Sure;
  OrReason<Schedule> Assumed = Scheduler(In, Source, Found, true).run();
  if (Assumed)
    Assumed->Assumption = Reason{llvm::formatv("{0} may overlap another parameter that is used beside the store",
                                               Found.Store->Targets.front()->name()),
                                 Sure.reason().Where, "if it never does, declare both __restrict__"};
  return Assumed;
}

} // namespace memlift::stores
