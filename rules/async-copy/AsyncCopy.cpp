// memlift-async-copy: a copy from global to shared memory becomes cp.async, waited for at the last safe point.
// The copies that share a wait make one finding.
#include "rules/analysis/Effects.h"
#include "rules/tiles/AsyncSite.h"
#include "rules/tiles/CopyHints.h"
#include "rules/tiles/WideText.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

struct Group {
  WaitPoint Wait;
  SmallVector<CopySite, 2> Sites;
  std::vector<WideCopy> Wide;
  std::optional<Reason> Assumption;

  SourceLocation location() const { return Sites.front().Store->statementIn(*Wait.Block->In)->location(); }
};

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

OrReason<EditList> rewrite(Planning &Plan, const KernelModel &Model, const Group &Copies, StringRef Hints) {
  const SourceText &Source = Plan.Source;
  const Node &Block = *Copies.Wait.Block;
  CallTreeEdits Calls(Plan.Unit, Source, *Block.In, Hints);
  EditList Edits(Source);
  writeCopies(Plan.Unit, Source, Model, Copies.Sites, Copies.Wide, Calls, Edits);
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
  Knobs Site = Plan.knobsAt(Answer.Where);
  if (!Answer.take(rewrite(Plan, In.Model, Copies, chooseHints(Site, Copies.Sites, Copies.Wide))))
    return Answer;
  Answer.Knobs = Site.Offered;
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
  Answer.Takes = Proofs.Changed;
  return Answer;
}

void find(Planning &Plan, Kernel &In) {
  llvm::MapVector<std::pair<const Node *, unsigned>, Group> Groups;
  for (const Node *Store : findFills(In.Model)) {
    if (In.Taken.contains(Store) || Plan.isSuppressed(Store->location()))
      continue;
    const OrReason<AsyncSite> Found = matchAsyncSite(Plan, In, *Store);
    if (!Found) {
      Plan.refuse(In, Store->location(), Found.reason());
      continue;
    }
    Group &Joined = Groups[{Found->Wait.Block, 1 + 2 * Found->Wait.Position + Found->Assumption.has_value()}];
    Joined.Wait = Found->Wait;
    Joined.Sites.push_back(Found->Site);
    Joined.Assumption = Joined.Assumption ? Joined.Assumption : Found->Assumption;
  }
  for (auto &[Place, Copies] : Groups)
    Plan.add(Place.first->Source->getBeginLoc(), {&In, Place.first, std::move(Copies)}, Place.second);
}

/// Copies stay narrow unless all occurrences widen them in the same way.
void proposeAll(Planning &Plan, ArrayRef<Occurrence> Found, bool MayWiden) {
  std::vector<Proposal> Answers;
  llvm::MapVector<SourceLocation, std::vector<Proposal>> TooNarrow;
  bool Widened = false;
  for (const Occurrence &Each : Found) {
    Group Copies = Each.match<Group>();
    if (MayWiden && mayWiden(Plan.knobsAt(Copies.location())))
      Copies.Wide = planWideCopies(*Each.In, Plan.Source, Copies.Sites, /*InStages=*/false);
    Widened |= !Copies.Wide.empty();
    llvm::erase_if(Copies.Sites, [&](const CopySite &Site) {
      const bool Narrow = staysTooNarrow(Site, Copies.Wide);
      if (const SourceLocation Where = Site.Store->location(); Narrow)
        TooNarrow[Where].push_back({.In = Each.In, .Where = Where, .Why = describeNarrowCopy(Site)});
      return Narrow;
    });
    if (!Copies.Sites.empty())
      Answers.push_back(propose(Plan, *Each.In, Copies));
  }
  if (Widened && Found.size() > 1 && (Answers.size() < Found.size() || !agree(Answers)))
    return proposeAll(Plan, Found, false);
  if (!Answers.empty())
    Plan.settle(Answers);
  for (const auto &Refusals : llvm::make_second_range(TooNarrow))
    Plan.settle(Refusals);
}

} // namespace

Rule asyncCopyRule() {
  return {.Name = "memlift-async-copy",
          .LeftAlone = "copy left synchronous",
          .FirstArch = FirstAsyncArch,
          .Instruction = "cp.async",
          .Knobs = {{"width", {"16", "element"}}, {"cache", {"cg", "ca"}}, {"l2", {"0", "128", "256"}}},
          .ExplainsEveryFill = true,
          .Find = find,
          .Propose = [](Planning &Plan, ArrayRef<Occurrence> Site) { proposeAll(Plan, Site, true); }};
}

} // namespace memlift
