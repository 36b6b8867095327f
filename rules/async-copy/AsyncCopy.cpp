// memlift-async-copy: a copy from global to shared memory becomes cp.async, waited for at the last safe point.
// The copies that share a wait make one finding.
#include "rules/tiles/AsyncSite.h"
#include "rules/tiles/CopyHints.h"
#include "rules/tiles/Halos.h"
#include "rules/tiles/Moves.h"
#include "rules/tiles/WideText.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

struct Group {
  Kernel *In = nullptr;
  WaitPoint Wait;
  SmallVector<CopySite, 2> Sites;
  std::vector<WideCopy> Wide;
  Unrollable CopyLoops;
  std::optional<Reason> NoHalos, Assumption;

  SourceLocation location() const { return Sites.front().Store->statementIn(*Wait.Block->In)->location(); }
};

OrReason<EditList> rewrite(Planning &Plan, const KernelModel &Model, const Group &Copies, StringRef Hints,
                           ArrayRef<StridedLoop> Unrolled) {
  const SourceText &Source = Plan.Source;
  const Node &Block = *Copies.Wait.Block;
  CallTreeEdits Calls(Plan.Unit, Source, *Block.In, Hints);
  EditList Edits(Source);
  writeCopies(Plan.Unit, Source, Model, Copies.Sites, Copies.Wide, Calls, Edits, nullptr, Unrolled);
  for (const WideCopy &Copy : Copies.Wide) {
    if (Copy.Form == WideCopy::HaloLoop)
      declareHalo(Source, Copy, Edits);
    for (const VarDecl *Tile : Copy.Needs.Tiles)
      if (!Tile->hasExternalStorage() && isUnaligned(*Tile))
        alignTile(Source, *Tile, WideBytes, Edits);
  }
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

Proposal propose(Planning &Plan, Knobs Site, const Group &Copies, Detail Wanted) {
  Proposal Answer = {.In = Copies.In, .Host = Copies.Wait.Block->In, .Where = Copies.location()};
  const std::string Hints = chooseHints(Site, Copies.Sites, Copies.Wide);
  std::string Said;
  offerHalos(Site, Copies.NoHalos, Said);
  const SmallVector<StridedLoop> Unrolled = chooseUnrolled(Site, Copies.CopyLoops, Said);
  Answer.Knobs = Site.Offered;
  addHaloLayouts(Answer.Makes, Copies.In->Model, Copies.Wide);
  Answer.Makes.AddedShared = bytesAddedByHalos(Copies.Wide);
  addAsyncCopies(Answer.Makes, Site, Copies.Sites, Copies.Wide);
  if (Wanted == Detail::Sketch || !Answer.take(rewrite(Plan, Copies.In->Model, Copies, Hints, Unrolled)))
    return Answer;
  Grounds Proofs = groundsOf(Plan.Source, Copies.Sites, Copies.Wait, Copies.Assumption.has_value());
  Proofs.Holds = [Waits = Proofs.Holds, Wide = Copies.Wide](Arithmetic &Values) {
    return Waits(Values) && llvm::all_of(Wide, [&](const WideCopy &Copy) { return holdsUntested(Values, Copy); });
  };
  for (const WideCopy &Copy : Copies.Wide)
    if (Copy.Form == WideCopy::HaloLoop)
      Proofs.Reshaped.push_back(Copy.Sites.front().Store->Targets.front());
  Proofs.MovesOnlyChanged = true;
  Answer.RestsOn = Proofs;
  Answer.Assumption = Copies.Assumption;
  Answer.Contested = Proofs.Window;
  Answer.Summary =
      Copies.Sites.size() == 1
          ? "copy from global to shared memory can be asynchronous"
          : llvm::formatv("{0} copies from global to shared memory can be asynchronous", Copies.Sites.size()).str();
  if (!Copies.Wide.empty())
    Answer.Summary += ", 16 bytes at a time";
  Answer.Summary += Said;
  Answer.Takes = Proofs.Changed;
  return Answer;
}

void find(Planning &Plan, Kernel &In) {
  llvm::MapVector<std::pair<const Node *, unsigned>, Group> Groups;
  for (const Node *Store : findFills(In.Model)) {
    if (In.Taken.contains(Store) || !Plan.looksAt(In, *Store) || Plan.isSuppressed(Store->location()))
      continue;
    const OrReason<AsyncSite> Found = matchAsyncSite(Plan, In, *Store);
    if (!Found) {
      Plan.refuse(In, Store->location(), Found.reason());
      continue;
    }
    Group &Joined = Groups[{Found->Wait.Block, 1 + 2 * Found->Wait.Position + Found->Assumption.has_value()}];
    Joined.In = &In;
    Joined.Wait = Found->Wait;
    Joined.Sites.push_back(Found->Site);
    Joined.Assumption = Joined.Assumption ? Joined.Assumption : Found->Assumption;
  }
  for (auto &[Place, Copies] : Groups)
    Plan.add(Place.first->Source->getBeginLoc(), {&In, Place.first, std::move(Copies)}, Place.second);
}

/// What has to be alike in all occurrences for a copy to get one edit: its text, the calls that lead there, its form.
using CopyKey = std::tuple<std::vector<SourceLocation>, bool, bool, bool>;

CopyKey keyOf(const Group &Copies, const CopySite &Site) {
  std::vector<SourceLocation> Path = {Site.Statement->Source->getBeginLoc()};
  for (const Frame *In = Site.Statement->In; In != Copies.Wait.Block->In; In = In->Caller)
    Path.push_back(In->Call->getExprLoc());
  return {Path, Site.ZeroFill, Site.Fill != nullptr, Site.Source.IsSliced};
}

/// A site's occurrences, with their copies widened where they can be, or with none.
struct Form {
  Form(Planning &Plan, ArrayRef<Occurrence> Found, bool MayWiden, bool WithHalos = false) {
    for (const Occurrence &Each : Found)
      Groups.push_back(Each.match<Group>());
    keepCommonCopies();
    do {
      for (Group &Copies : Groups)
        widen(Plan, Copies, MayWiden, WithHalos);
    } while (keepCommonCopies());
    llvm::erase_if(Groups, [](const Group &Copies) { return Copies.Sites.empty(); });
    for (Group &Copies : Groups)
      Copies.CopyLoops = findUnrollable(*Copies.In, Plan.Source, Copies.Sites, Copies.Wide, *Copies.Wait.Block);
    agreeOnTrips(llvm::map_to_vector(Groups, [](Group &Copies) { return &Copies.CopyLoops; }));
  }

  std::vector<Group> Groups;
  llvm::MapVector<SourceLocation, std::vector<Proposal>> LeftOut;
  bool IsWidened = false;

private:
  void leaveOut(const Group &Copies, const CopySite &Site, const Reason &Why) {
    const SourceLocation Where = Site.Store->location();
    LeftOut[Where].push_back({.In = Copies.In, .Where = Where, .Why = Why});
  }

  /// Also leaves out the copies that stay too narrow.
  void widen(Planning &Plan, Group &Copies, bool MayWiden, bool WithHalos) {
    if (MayWiden) {
      Copies.Wide = planWideCopies(*Copies.In, Plan.Source, Copies.Sites, /*InStages=*/false);
      std::vector<WideCopy> Unused = WithHalos ? std::vector<WideCopy>() : Copies.Wide;
      Copies.NoHalos = addHaloLoops(*Copies.In, Plan.Source, Copies.Sites, WithHalos ? Copies.Wide : Unused);
    }
    IsWidened |= !Copies.Wide.empty();
    llvm::erase_if(Copies.Sites, [&](const CopySite &Site) {
      if (!staysTooNarrow(Site, Copies.Wide))
        return false;
      Reason Why = describeNarrowCopy(Site);
      Why.Text += WithHalos && Copies.NoHalos ? doesNotApply("halo", "wide", *Copies.NoHalos) : "";
      leaveOut(Copies, Site, Why);
      return true;
    });
  }

  /// Leaves out the copies that only some occurrences have, if that leaves any. Says whether it has.
  bool keepCommonCopies() {
    std::map<CopyKey, size_t> Count;
    for (const Group &Copies : Groups)
      for (const CopySite &Site : Copies.Sites)
        ++Count[keyOf(Copies, Site)];
    const size_t Common = llvm::count(llvm::make_second_range(Count), Groups.size());
    if (!Common || Common == Count.size())
      return false;
    for (Group &Copies : Groups)
      llvm::erase_if(Copies.Sites, [&](const CopySite &Site) {
        if (Count[keyOf(Copies, Site)] == Groups.size())
          return false;
        const FunctionDecl &Host = *Copies.Wait.Block->In->Function;
        leaveOut(Copies, Site,
                 {llvm::formatv("only some instantiations and callers of '{0}' can make this copy asynchronous in "
                                "this way",
                                Host.getNameAsString())});
        return true;
      });
    return true;
  }
};

void proposeAll(Planning &Plan, ArrayRef<Occurrence> Found) {
  const Form Wide(Plan, Found, true), Narrow(Plan, Found, false);
  std::optional<Form> WithHalos;
  const auto FormFor = [&](const Knobs &Site) -> const Form & {
    if (widensHalos(Site))
      return WithHalos ? *WithHalos : WithHalos.emplace(Plan, Found, true, true);
    return mayWiden(Site) ? Wide : Narrow;
  };
  const auto KnobsOf = [&](const Form &Each) {
    return Plan.knobsAt((Each.Groups.empty() ? Found.front().match<Group>() : Each.Groups.front()).location());
  };
  Knobs Site = KnobsOf(Wide);
  const auto Propose = [&](const Knobs &Asked, Detail Wanted) {
    std::vector<Proposal> Answers;
    // A variant has the same copies.
    if (FormFor(Asked).LeftOut.size() == FormFor(Site).LeftOut.size())
      for (const Group &Copies : FormFor(Asked).Groups)
        Answers.push_back(propose(Plan, Asked, Copies, Wanted));
    return Answers;
  };

  std::vector<Proposal> Plainest = Plan.write(Site, Propose);
  // Copies stay narrow unless all occurrences widen them in the same way.
  if (!mayWiden(Site) ||
      (FormFor(Site).IsWidened && Found.size() > 1 && (Plainest.size() < Found.size() || !agree(Plainest)))) {
    Site = KnobsOf(Narrow).with({{"width", "element"}});
    Plainest = Plan.write(Site, Propose);
  }
  static const KnobGroup Searched[] = {{{"width"}}, {{"cache"}}, {{"l2"}}};
  if (!Plainest.empty())
    Plan.choose(Site, Searched, Plainest, Propose);
  for (const auto &Refusals : llvm::make_second_range(FormFor(Site).LeftOut))
    Plan.settle(Refusals);
}

} // namespace

Rule asyncCopyRule() {
  return {.Name = "memlift-async-copy",
          .LeftAlone = "copy left synchronous",
          .FirstArch = FirstAsyncArch,
          .Instruction = "cp.async",
          .Knobs = {{"width", {"16", "element"}},
                    {"halo", {"narrow", "wide"}},
                    {"copies", {"source", "unrolled"}},
                    {"cache", {"cg", "ca"}},
                    {"l2", {"0", "128", "256"}}},
          .ExplainsEveryFill = true,
          .Find = find,
          .Propose = proposeAll};
}

} // namespace memlift
