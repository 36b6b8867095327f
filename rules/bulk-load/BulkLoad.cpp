// memlift-bulk-load: where the block copies or gathers contiguous rows into a tile, one thread asks for each row with
// cp.async.bulk, and the block waits on an mbarrier.
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/tiles/AsyncSite.h"
#include "rules/tiles/Moves.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

/// The copies that one barrier publishes.
struct Group {
  WaitPoint Wait;
  SmallVector<BulkCopy, 2> Copies;
  std::optional<Reason> Assumption;
};

OrReason<BulkCopy> legal(const Planning &Plan, Kernel &In, const AsyncSite &Found) {
  const KernelModel &Model = In.Model;
  const Node *Barrier = Found.Wait.next();
  if (!Barrier || Barrier->In->Caller || !isBarrierStatement(Model, *Barrier))
    return Reason{"the tile is needed before the next block barrier"};
  const Node *Earlier = barrierBefore(Model, *Found.Wait.Block, Barrier->Index, holdsBarrier);
  const unsigned Begin = Earlier ? Earlier->End : Found.Wait.Block->Index;
  OrReason<BulkCopy> Copy = matchBulkCopy(In.Values, Plan.Source, Found.Site, {Begin, Barrier->Index});
  if (!Copy)
    return Copy;
  if (!isReachedTogether(Model, *Barrier, 3))
    return Reason{"some threads may not reach the barrier, and an mbarrier would wait for them", Barrier->location(),
                  "the barrier is here"};
  if (In.Demand.SharedBytes + 2 * WideBytes > SharedMemoryLimit)
    return Reason{"an mbarrier would pass the 48 KB limit on static shared memory"};
  if (!Copy->Assumption)
    Copy->Assumption = In.HasUnseenShared ? noRoomForMbarrier() : Found.Assumption;
  return Copy;
}

OrReason<EditList> rewrite(Planning &Plan, const Kernel &In, const Group &Rows) {
  const SourceText &Source = Plan.Source;
  const Node &Top = *In.Model.root().Children.back()->Children.front(), &Barrier = *Rows.Wait.next();
  if (!Source.start(Top))
    return writtenByMacro(Top.location());
  const std::string Owner = std::to_string(Source.start(Barrier)->Begin);
  const std::string Name = Plan.Unit.freshName("bulk", In.Model.kernel(), Owner);

  CallTreeEdits Calls(Plan.Unit, Source, *Top.In);
  writeBulkCopies(Source, Rows.Copies, Name, Calls);
  EditList Edits(Source);
  if (const std::optional<Reason> Why = Calls.resolve(Edits))
    return *Why;
  Edits.append(Calls.in(*Top.In));
  const StringRef Indentation = Source.indentation(*Top.Source);
  Edits.insertLinesBefore(*Source.start(Top), Indentation,
                          formatv("{0}__shared__ memlift::mbarrier {1};\n{0}memlift::bulk_loads {2}({1});\n",
                                  Indentation, Plan.Unit.freshName(Name + "_barrier", In.Model.kernel(), Owner), Name)
                              .str());
  for (const BulkCopy &Each : Rows.Copies)
    if (const auto *Tile = cast<VarDecl>(Each.Site.Store->Targets.front()->Decl);
        !Tile->hasExternalStorage() && isUnaligned(*Tile) && Tile->getLocation().isFileID())
      alignTile(Source, *Tile, WideBytes, Edits);
  Edits.insertStatementBefore(*Source.start(Barrier), Source.indentation(*Barrier.Source), Name + ".wait();");
  return Edits;
}

Proposal propose(Planning &Plan, const Occurrence &Found) {
  Kernel &In = *Found.In;
  const auto &Rows = Found.match<Group>();
  Proposal Answer = {.In = &In, .Host = Rows.Wait.Block->In, .Where = Rows.Copies.front().Site.Statement->location()};
  if (!Answer.take(rewrite(Plan, In, Rows)))
    return Answer;
  const auto Sites = llvm::map_to_vector(Rows.Copies, [](const BulkCopy &Each) { return Each.Site; });
  Grounds Proofs = groundsOf(Plan.Source, Sites, Rows.Wait, Rows.Assumption.has_value());
  // Any store before a bulk copy needs a proxy fence, however many barriers lie between.
  Proofs.ReachesBack = true;
  Proofs.Holds = [&Source = Plan.Source, Waits = Proofs.Holds, Copies = Rows.Copies](Arithmetic &Values) {
    return Waits(Values) && llvm::all_of(Copies, [&](const BulkCopy &Each) { return holdsFor(Values, Source, Each); });
  };
  Answer.RestsOn = Proofs;
  Answer.Assumption = Rows.Assumption;
  Answer.Summary = "rows can be loaded by bulk copies";
  Answer.Makes.AddedShared = WideBytes;
  for (const BulkCopy &Each : Rows.Copies)
    addBulkCopy(Answer.Makes, *Each.Site.Store, *Each.Site.Loads.front(), Each.Moved);
  Answer.Contested = Rows.Copies.front().Window;
  Answer.Takes = Proofs.Changed;
  return Answer;
}

void find(Planning &Plan, Kernel &In) {
  llvm::MapVector<const Node *, Group> Groups;
  for (const Node *Store : findFills(In.Model)) {
    if (In.Taken.contains(Store) || !Plan.looksAt(In, *Store) || Plan.isSuppressed(Store->location()))
      continue;
    const OrReason<AsyncSite> Site = matchAsyncSite(Plan, In, *Store);
    if (!Site && Plan.othersExplainFills())
      continue;
    const OrReason<BulkCopy> Copy = Site ? legal(Plan, In, *Site) : Site.reason();
    if (!Copy) {
      Plan.refuse(In, Store->location(), Copy.reason());
      continue;
    }
    Group &Joined = Groups[Site->Wait.next()];
    Joined.Wait = Site->Wait;
    Joined.Copies.push_back(*Copy);
    Joined.Assumption = Joined.Assumption ? Joined.Assumption : Copy->Assumption;
  }
  for (auto &[Barrier, Rows] : Groups)
    Plan.add(Barrier->Source->getBeginLoc(), {&In, Barrier, std::move(Rows)}, 1);
}

} // namespace

Rule bulkLoadRule() {
  return {.Name = "memlift-bulk-load",
          .LeftAlone = "copy not made in bulk",
          .FirstArch = FirstClusterArch,
          .Instruction = "bulk copies",
          .Find = find,
          .Propose = oneByOne<propose>};
}

} // namespace memlift
