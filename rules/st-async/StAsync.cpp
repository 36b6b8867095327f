// memlift-st-async: stores into another block's shared memory complete on that block's mbarrier, so that it waits for
// its own data and not for the whole cluster.
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Overlap.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/plan/Planning.h"
#include "rules/st-async/Exchange.h"
#include "rules/tiles/Moves.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

constexpr unsigned MbarrierBytes = 8;

bool hasOneBlockClusters(const FunctionDecl &Function) {
  const auto *Sides = Function.getAttr<CUDAClusterDimsAttr>();
  return Sides &&
         llvm::all_of(ArrayRef<const Expr *>{Sides->getX(), Sides->getY(), Sides->getZ()}, [&](const Expr *Side) {
           return !Side || Side->getIntegerConstantExpr(Function.getASTContext()) == llvm::APSInt::get(1);
         });
}

OrReason<Exchange> match(const Planning &Plan, const Kernel &In, const Node &Store) {
  if (const std::optional<Reason> Obstacle = Plan.obstacleIn(In))
    return *Obstacle;
  if (hasOneBlockClusters(In.Model.kernel()))
    return Reason{"st.async is undefined in a cluster of one block"};
  return matchExchange(In.Model, Store);
}

/// Every thread of a block has to arrive on the mbarrier, once for each round of stores.
std::optional<Reason> checkArrivals(const Kernel &In, const Exchange &Found) {
  const KernelModel &Model = In.Model;
  const Node &Barrier = *Found.Barrier;
  for (const Node *Jump : jumpsOver(Model, Barrier, allUpTo(Barrier)))
    if (Found.Window.contains(Jump->Index) ||
        (Jump->Target == &Model.root() &&
         (withItsLoops(Barrier).contains(*Jump) || !isReachedTogether(Model, *Jump, 3))))
      return Reason{"some threads may leave before the barrier, and an mbarrier would wait for them", Jump->location(),
                    "they leave here"};
  if (const Node *Unseen = findSync(Model, allUpTo(Barrier), {Node::Opaque}))
    return Reason{"the kernel has " + describeEffect(*Unseen).str(), Unseen->location(), "it is here"};
  for (const Node *Each : llvm::concat<const Node *const>(Found.Openers, ArrayRef(Found.Barrier)))
    if (In.Taken.contains(Each))
      return Reason{"the next or the last exchange relies on one of its barriers, so only one of the two can change",
                    Each->location(), "the barrier is here"};
  return std::nullopt;
}

/// The mbarrier orders a block's own threads, and the bytes sent to it. The cluster barrier may have ordered more.
std::optional<Reason> checkProtected(const Exchange &Found, std::optional<Reason> &Assumption) {
  constexpr StringRef Text = "the barrier also orders other memory between blocks";
  for (const Node *Step : llvm::concat<const Node *const>(Found.Before, Found.After))
    if (Step->isAccess() ? Step->touches(Space::Unknown)
                         : llvm::is_contained(Found.Before, Step) || Step->What != Node::Fence)
      return Reason{Text.str(), Step->location(),
                    Step->isAccess() ? "this may be in another block's shared memory"
                                     : "it is next to " + describeEffect(*Step).str()};
  for (const Node *Earlier : Found.Before) {
    for (const Node *Later : Found.After) {
      if (!Earlier->touches(Space::Global) || !Later->isAccess() || !mayAlias(*Earlier, *Later) ||
          (Earlier->What == Node::Read && Later->What == Node::Read))
        continue;
      const std::string First = Earlier->Targets.front()->name(), Second = Later->Targets.front()->name();
      if (!aliasOnlyByArguments(*Earlier, *Later))
        return Reason{Text.str(), Later->location(), formatv("{0} is used on both sides of it", First)};
      Assumption = Reason{Text.str(), Later->location(),
                          formatv("{0} may overlap {1}; if it never does, declare both __restrict__", Second, First)};
    }
  }
  return std::nullopt;
}

/// Until the wait, a store is not ordered with its own block's accesses to the same slot.
std::optional<Reason> checkSlots(Arithmetic &Values, const Exchange &Found) {
  const Polynomial Stride = Values.specialRegister("cluster_stride");
  const auto RankOf = [&](const Node &Access) {
    return isRemote(Access) ? Values.address(Access).coefficientOf(Stride.symbols().front())
                            : Values.specialRegister("cluster_ctarank");
  };
  const auto IsTraced = [&](const Node &Access) {
    return Access.Place && Access.Size && llvm::any_of(Values.address(Access).symbols(), [&](unsigned Number) {
             return Values.symbol(Number).Address != nullptr;
           });
  };
  const auto OffsetOf = [&](const Node &Access) {
    return Values.address(Access) - (isRemote(Access) ? RankOf(Access) * Stride : 0);
  };
  const bool Ordered = findSync(Values.model(), Found.Window, {Node::Barrier, Node::WarpSync});
  const auto Collide = [&](const Node &First, const Node &Second, const Node *Carrier) {
    if (!IsTraced(First) || !IsTraced(Second))
      return true;
    // Where threads wait for each other, another thread's access counts too, and only the ranks can tell them apart.
    if (const Node &Remote = isRemote(First) ? First : Second; Ordered)
      return isRemote(First) == isRemote(Second) ||
             mayMeet(Values, {Remote, RankOf(First), 1}, {Remote, RankOf(Second), 1}, nullptr);
    return mayMeet(Values, {First, RankOf(First), 1}, {Second, RankOf(Second), 1}, Carrier) &&
           mayMeet(Values, {First, OffsetOf(First), First.Size}, {Second, OffsetOf(Second), Second.Size}, Carrier);
  };

  Steps Accesses = Found.Before;
  for (const RemoteStore &Each : Found.Stores)
    Accesses.push_back(Each.Store);
  for (const RemoteStore &Each : Found.Stores) {
    const Node &Store = *Each.Store;
    for (const Node *Other : Accesses) {
      const auto IsTile = [&](const Object *Remote) {
        return Other->touches(*Remote) || Other->touches(*Remote->Mirrors);
      };
      if (llvm::none_of(Store.Targets, IsTile))
        continue;
      // A read has its value before a later store starts.
      bool Hazard = Other != &Store && (Other->What == Node::Write || Other->Index > Store.Index) &&
                    Collide(*Other, Store, nullptr);
      for (const Node *Loop = Store.enclosingLoop(); Loop && !Loop->contains(*Found.Barrier);
           Loop = Loop->enclosingLoop())
        Hazard |= Loop->repeats(*Other) && (Collide(Store, *Other, Loop) || Collide(*Other, Store, Loop));
      if (Hazard)
        return Reason{"its slot may be used again before the barrier, and st.async lands at any time until the wait",
                      Other->location(), "it may be used here"};
    }
  }
  return std::nullopt;
}

std::optional<Reason> legal(Kernel &In, const Exchange &Found, std::optional<Reason> &Assumption) {
  if (In.Demand.SharedBytes + 2 * MbarrierBytes > SharedMemoryLimit)
    return Reason{"an mbarrier would pass the 48 KB limit on static shared memory"};
  if (In.HasUnseenShared)
    Assumption = noRoomForMbarrier();
  if (std::optional<Reason> Why = checkArrivals(In, Found))
    return Why;
  if (std::optional<Reason> Why = checkProtected(Found, Assumption))
    return Why;
  return checkSlots(In.Values, Found);
}

OrReason<EditList> rewrite(Planning &Plan, const KernelModel &Model, const Exchange &Found) {
  const SourceText &Source = Plan.Source;
  const FunctionDecl &Function = Model.kernel();
  const Node *Top = &withItsLoops(*Found.Openers.front());
  while (!Top->Parent->contains(*Found.Barrier) || !isa<CompoundStmt>(Top->Parent->Source))
    Top = Top->Parent;
  const std::optional<TextRange> Start = Source.start(*Top), Barrier = Source.statement(*Found.Barrier);
  if (!Start || !Barrier)
    return writtenByMacro(Found.Barrier->location());

  const std::string Owner = std::to_string(Barrier->Begin), Mailbox = Plan.Unit.freshName("mailbox", Function, Owner);
  const OrReason<Snippet> Senders = spellSenders(Plan.Unit, Source, Model, Found, Mailbox);
  if (!Senders)
    return Senders.reason();
  EditList Edits(Source);
  const StringRef Indentation = Source.indentation(*Top->Source);
  Edits.insertLinesBefore(*Start, Indentation,
                          formatv("{0}__shared__ memlift::mbarrier {1};\n{0}memlift::mailbox {2}({1});\n", Indentation,
                                  Plan.Unit.freshName(Mailbox + "_barrier", Function, Owner), Mailbox)
                              .str());
  for (const RemoteStore &Each : Found.Stores) {
    const std::optional<TextRange> Place = Source.range(*Each.Store->Place), Value = Source.range(*Each.Store->Value);
    if (!Place || !Value || !cast<Expr>(Each.Store->Source)->getExprLoc().isFileID())
      return writtenByMacro(Each.Store->location());
    const TextRange Operator = Source.extent(cast<Expr>(Each.Store->Source)->getExprLoc());
    Edits.insertBefore(*Place, Mailbox + ".send(");
    Edits.replace(Place->back().through(Operator), "," + Source.text(Place->upTo(Operator)).rtrim(" \t"));
    Edits.insertAfter(*Value, ")");
    Edits.markSite(Place->through(*Value), {.What = Transfer::AsyncStore,
                                            .Effects = WritesShared,
                                            .Noun = "store",
                                            .Manner = " as st.async, which needs a cluster of several blocks",
                                            .FirstArch = FirstClusterArch,
                                            .Fallback = WritesShared});
  }
  Edits.replace(*Barrier, Snippet(Mailbox + ".receive(") + *Senders + ");");
  return Edits;
}

Proposal propose(Planning &Plan, const Occurrence &Site) {
  Kernel &In = *Site.In;
  const auto &Found = Site.match<Exchange>();
  Proposal Answer = {.In = &In, .Host = Found.Barrier->In, .Where = Found.Stores.front().Store->location()};
  const std::optional<Reason> Illegal = legal(In, Found, Answer.Assumption);
  if (!Answer.take(Illegal ? *Illegal : rewrite(Plan, In.Model, Found)))
    return Answer;
  Answer.Summary = "with st.async, a block can wait for its own data and not for the whole cluster";
  Answer.Makes.AddedShared = MbarrierBytes;
  addDroppedBarrier(Answer.Makes, In.Model, *Found.Barrier);
  // The change says that a barrier goes, and not that a block would wait for the cluster at the next one all the same.
  if (Found.After.empty())
    Answer.Futile = Reason{"nothing that touches memory comes between this barrier and the next"};
  Answer.Takes = {Found.Barrier};
  Answer.Takes.append(Found.Openers);
  for (const RemoteStore &Each : Found.Stores)
    Answer.Takes.push_back(Each.Store);
  // Every thread has to arrive, and the barrier may have ordered any access between blocks.
  Answer.RestsOn = {.Window = In.Model.root().span(),
                    .Changed = Answer.Takes,
                    .Holds =
                        [Found](Arithmetic &Values) {
                          return !checkSlots(Values, Found) && llvm::all_of(Found.Stores, [&](const RemoteStore &Each) {
                            return Values.keepsBytes(*Each.Store->Place, *Each.Store->In);
                          });
                        },
                    .OrdersAll = true};
  return Answer;
}

void find(Planning &Plan, Kernel &In) {
  for (const Node &Store : In.Model.nodes()) {
    if (Store.What != Node::Write || !isRemote(Store))
      continue;
    if (OrReason<Exchange> Found = match(Plan, In, Store); !Found)
      Plan.refuse(In, Store.location(), Found.reason());
    else if (Found->Stores.front().Store == &Store)
      Plan.add(Store.location(), {&In, &Store, std::move(*Found)});
  }
}

} // namespace

Rule stAsyncRule() {
  return {.Name = "memlift-st-async",
          .LeftAlone = "store to another block left as it is",
          .FirstArch = FirstClusterArch,
          .Instruction = "st.async",
          .Find = find,
          .Propose = oneByOne<propose>};
}

} // namespace memlift
