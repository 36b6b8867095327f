// memlift-async-copy: a copy from global to shared memory becomes cp.async, waited for at the last safe point.
// The copies that share a wait make one finding.
#include "rules/analysis/Effects.h"
#include "rules/analysis/Overlap.h"
#include "rules/plan/Rule.h"
#include "rules/tiles/AsyncSite.h"
#include "rules/tiles/CopyHints.h"
#include "rules/tiles/WideText.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

constexpr StringRef LeftAlone = "copy left synchronous";

struct Group {
  WaitPoint Wait;
  SmallVector<CopySite, 2> Sites;
  std::vector<WideCopy> Wide;
  std::optional<Reason> Assumption;

  SourceLocation location() const { return Sites.front().Store->statementIn(*Wait.Block->In)->location(); }
};

using ByPlace = llvm::MapVector<std::pair<SourceLocation, unsigned>, SmallVector<Proposal, 1>>;

OrReason<CopySite> match(const Planning &Plan, const Kernel &In, const Node &Store) {
  if (const std::optional<Reason> Obstacle = Plan.obstacleIn(In))
    return *Obstacle;
  OrReason<CopySite> Site = matchCopy(In.Model, Store);
  if (const std::optional<Reason> Why = Site ? checkCopyText(Plan.Source, *Site) : std::nullopt)
    return *Why;
  return Site;
}

OrReason<AsyncSite> legal(const Planning &Plan, Kernel &In, const CopySite &Site) {
  for (const Node *Loop = Site.Store->enclosingLoop(); Loop; Loop = Loop->enclosingLoop())
    if (In.Taken.contains(Loop) ||
        findNode(In.Model, Loop->span(), [](const Node &Step) { return Step.What == Node::Async; }))
      return Reason{"the loop round it has other asynchronous copies in flight, which a wait here would drain"};
  std::optional<Reason> Assumption;
  if (const std::optional<EarlierWrite> Earlier = earlierWriteToSlot(In.Values, *Site.Store)) {
    // Only the launch knows that the arrays it lays out in dynamic shared memory are apart.
    if (earlierWriteToSlot(In.Values, *Site.Store, DynamicArrays::AreApart))
      return describeEarlierWrite(*Earlier, *Site.Store);
    Assumption = Reason{"the copy may overlap another array in dynamic shared memory", Earlier->Write->location(),
                        "which is written here"};
  }

  OrReason<WaitPoint> Wait =
      findWaitPoint(In.Values, Plan.Source, Site, Assumption ? DynamicArrays::AreApart : DynamicArrays::MayOverlap);
  if (!Wait)
    return Wait.reason();
  return AsyncSite{Site, *Wait, Assumption};
}

/// The gain comes from a thread having several copies in flight, or other loads to overlap with.
std::optional<Reason> worth(const KernelModel &Model, const Group &Copies) {
  if (llvm::any_of(Copies.Sites, [](const CopySite &Site) { return Site.Lane; }))
    return Reason{"one wide load would become several narrow copies, which is slower"};
  const CopySite &First = Copies.Sites.front();
  const Node *Loop = First.Store->enclosingLoop();
  const bool Repeats = Loop && !Loop->contains(*Copies.Wait.Block);
  if (const Node *Outer = Copies.Wait.Block->enclosingLoop();
      Outer && Repeats && Copies.Wide.empty() &&
      !findNode(Model, {Loop->End, Copies.Wait.index()},
                [&](const Node &Step) { return isOtherLoad(Copies.Sites, Step); }))
    return Reason{"a tile loop would wait for each tile as soon as it has asked for it, which gains nothing"};
  const bool Overlaps = findNode(Model, {First.Store->End, Copies.Wait.index()}, [](const Node &Step) {
    return Step.What == Node::Loop || (Step.What == Node::Read && Step.touches(Space::Global));
  });
  const auto Merges = [](const WideCopy &Copy) { return Copy.Form == WideCopy::Run; };
  if (Repeats || Overlaps || llvm::any_of(Copies.Wide, Merges))
    return std::nullopt;
  return Reason{"a single copy that is waited for at once has nothing to overlap with"};
}

OrReason<EditList> rewrite(Planning &Plan, const Group &Copies, StringRef Hints) {
  const SourceText &Source = Plan.Source;
  const Node &Block = *Copies.Wait.Block;
  CallTreeEdits Calls(Plan.Unit, Source, *Block.In, Hints);
  EditList Edits(Source);
  writeCopies(Plan.Unit, Source, Copies.Sites, Copies.Wide, Calls, Edits);
  for (const WideCopy &Copy : Copies.Wide)
    for (const VarDecl *Tile : Copy.Needs.Tiles)
      if (!Tile->hasExternalStorage() && isUnaligned(*Tile))
        alignTile(Source, *Tile, WideBytes, Edits);
  if (const std::optional<Reason> Why = Calls.resolve(Edits))
    return *Why;
  Edits.append(Calls.in(*Block.In));

  const Snippet Wait = "memlift::wait_copies();";
  if (const Node *Next = Copies.Wait.next()) {
    Edits.insertStatementBefore(*Source.start(*Next), Source.indentation(*Next->Source), Wait);
  } else {
    const StringRef Indentation = Source.indentation(*Block.Children.back()->Source);
    Edits.insertStatementBefore(Source.extent(Block.Source->getEndLoc()), Indentation, Wait);
  }
  return Edits;
}

Proposal propose(Planning &Plan, Kernel &In, const Group &Copies) {
  Proposal Answer = {.In = &In, .Host = Copies.Wait.Block->In, .Where = Copies.location()};
  Knobs Site = Plan.knobsAt(AsyncCopyRule, Answer.Where);
  OrReason<EditList> Edits = rewrite(Plan, Copies, chooseHints(Site, Copies.Sites, Copies.Wide));
  Answer.Knobs = Site.Offered;
  if (!Edits) {
    Answer.Why = Edits.reason();
    return Answer;
  }
  const std::optional<Reason> Futile = worth(In.Model, Copies);
  Grounds Proofs = groundsOf(Plan.Source, Copies.Sites, Copies.Wait, Copies.Assumption.has_value());
  Proofs.Holds = [Waits = Proofs.Holds, Wide = Copies.Wide](Arithmetic &Values) {
    return Waits(Values) && llvm::all_of(Wide, [&](const WideCopy &Copy) { return holdsUntested(Values, Copy); });
  };
  Answer.judge(Proofs, Copies.Assumption, Futile, Plan.Options);
  Answer.Summary =
      Copies.Sites.size() == 1
          ? "copy from global to shared memory can be asynchronous"
          : llvm::formatv("{0} copies from global to shared memory can be asynchronous", Copies.Sites.size()).str();
  if (!Copies.Wide.empty())
    Answer.Summary += ", 16 bytes at a time";
  Answer.Edits = std::move(*Edits);
  for (const CopySite &Site : Copies.Sites)
    Answer.Takes.push_back(Site.Store);
  return Answer;
}

/// Adds the kernel's answers to those for the same places in other kernels.
void proposeFor(Planning &Plan, Kernel &In, bool MayWiden, ByPlace &ByWait, ByPlace &Refusals) {
  const auto Refuse = [&](const Node &Store, const Reason &Why) {
    Refusals[{Store.location(), 0}].push_back({.In = &In, .Host = Store.In, .Where = Store.location(), .Why = Why});
  };
  llvm::MapVector<std::pair<const Node *, unsigned>, Group> Groups;
  for (const Node *Store : findFills(In.Model)) {
    if (In.Taken.contains(Store) || Plan.Source.isSuppressed(Store->location(), AsyncCopyRule))
      continue;
    const OrReason<AsyncSite> Found = matchAsyncSite(Plan, In, *Store);
    if (!Found) {
      Refuse(*Store, Found.reason());
      continue;
    }
    Group &Joined = Groups[{Found->Wait.Block, 2 * Found->Wait.Position + Found->Assumption.has_value()}];
    Joined.Wait = Found->Wait;
    Joined.Sites.push_back(Found->Site);
    Joined.Assumption = Joined.Assumption ? Joined.Assumption : Found->Assumption;
  }

  for (auto &[Place, Copies] : Groups) {
    if (MayWiden && mayWiden(Plan.knobsAt(AsyncCopyRule, Copies.location())))
      Copies.Wide = planWideCopies(In, Plan.Source, Copies.Sites, /*InStages=*/false);
    llvm::erase_if(Copies.Sites, [&](const CopySite &Site) {
      const bool Narrow = staysTooNarrow(Site, Copies.Wide);
      if (Narrow)
        Refuse(*Site.Store, describeNarrowCopy(Site));
      return Narrow;
    });
    if (!Copies.Sites.empty())
      ByWait[{Place.first->Source->getBeginLoc(), Place.second}].push_back(propose(Plan, In, Copies));
  }
}

} // namespace

OrReason<AsyncSite> matchAsyncSite(const Planning &Plan, Kernel &In, const Node &Store) {
  const OrReason<CopySite> Site = match(Plan, In, Store);
  return Site ? legal(Plan, In, *Site) : Site.reason();
}

Grounds groundsOf(const SourceText &Source, ArrayRef<CopySite> Sites, WaitPoint Wait, bool AssumesApart) {
  const Node *First = Sites.front().Store;
  while (First->Parent != Wait.Block)
    First = First->Parent;
  Grounds Proofs = {.Window = {First->Index, Wait.index()}, .CopiesBytes = true};
  for (const CopySite &Site : Sites) {
    Proofs.Changed.push_back(Site.Store);
    Proofs.Window.Begin = std::min(Proofs.Window.Begin, Site.Loads.front()->statementIn(*Wait.Block->In)->Index);
  }
  const DynamicArrays Layout = AssumesApart ? DynamicArrays::AreApart : DynamicArrays::MayOverlap;
  Proofs.Holds = [&Source, Sites = SmallVector<CopySite, 2>(Sites), Wait, Layout](Arithmetic &Values) {
    return llvm::all_of(Sites, [&](const CopySite &Site) {
      if (earlierWriteToSlot(Values, *Site.Store, Layout))
        return false;
      const OrReason<WaitPoint> Found = findWaitPoint(Values, Source, Site, Layout);
      return Found && Found->Block == Wait.Block && Found->Position == Wait.Position;
    });
  };
  return Proofs;
}

bool isOtherLoad(ArrayRef<CopySite> Sites, const Node &Step) {
  return Step.What == Node::Read && Step.touches(Space::Global) &&
         llvm::none_of(Sites, [&](const CopySite &Site) { return Site.Statement->contains(Step); });
}

void planAsyncCopies(Planning &Plan) {
  // The instantiations of a kernel are widened alike or not at all.
  llvm::MapVector<SourceLocation, SmallVector<Kernel *, 1>> Instantiations;
  for (Kernel &In : Plan.Unit.kernels())
    Instantiations[In.Model.kernel().getLocation()].push_back(&In);
  ByPlace ByWait, Refusals;
  for (const auto &Kernels : llvm::make_second_range(Instantiations)) {
    ByPlace Widened, Ignored;
    if (Kernels.size() > 1)
      for (Kernel *In : Kernels)
        proposeFor(Plan, *In, true, Widened, Ignored);
    const bool MayWiden = llvm::all_of(
        Widened, [&](const auto &Each) { return Each.second.size() >= Kernels.size() && agree(Each.second); });
    for (Kernel *In : Kernels)
      proposeFor(Plan, *In, MayWiden, ByWait, Refusals);
  }
  for (const ByPlace *Places : {&ByWait, &Refusals})
    for (const auto &Answers : llvm::make_second_range(*Places))
      Plan.settle(AsyncCopyRule, LeftAlone, Answers);
}

} // namespace memlift
