// What keeps a loader's early reads in order with the rest of its loop: a test of their ranges, or a vote.
#include "rules/analysis/Crossings.h"
#include "rules/analysis/Dependence.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/pipeline/Schedule.h"
#include "rules/tiles/Lookahead.h"

namespace memlift {
namespace {

bool isBehindPointerParameters(const Node &Access) {
  return llvm::all_of(Access.Targets, [](const Object *Memory) {
    return isa<ParmVarDecl>(Memory->Decl) && Memory->Decl->getType()->isPointerType();
  });
}

/// Where the test fails, the loader runs at the start of the load phase. These reads have to see the same there.
OrReason<Ranges> findTest(Kernel &In, const Schedule &Planned) {
  const TileLoop &Loop = Planned.Loop;
  if (!Planned.Bulk.empty() || !Loop.Skips.empty() || Planned.waitsForVote())
    return Reason{"a loop with bulk copies, skipped tiles or a vote for its exit has no test for that"};
  for (const auto &[Write, Read] : Planned.Clashes) {
    if (!isBehindPointerParameters(*Write) || !isBehindPointerParameters(*Read))
      return Reason{"only pointer parameters can be tested"};
    if (!Loop.inPhase(*Read) || Loop.inPhase(*Write) || findSync(In.Model, {Loop.Phase.Begin, Read->Index}))
      return Reason{"a test needs the loads together before the barrier, with no such write among them"};
  }
  return boundAccesses(In.Values, *Loop.Whole, Planned.Clashes);
}

/// The loader runs a trip to its end, where the loop may leave by its vote.
const Node *findReadBehindVote(const Schedule &Planned) {
  if (!Planned.Vote || Planned.Vote->Vote->Index < Planned.Loop.Barrier->Index)
    return nullptr;
  const Node &Loop = *Planned.Loop.Whole;
  for (const Node *Read : Planned.Parts.Reads)
    if (Loop.step().contains(*Read) || (Loop.body().contains(*Read) && Read->Index > Planned.Vote->Test->Index))
      return Read;
  return nullptr;
}

} // namespace

OrReason<std::optional<VotedExit>> takeVotedExit(Kernel &In, const SourceText &Source, TileLoop &Loop) {
  for (const Node *Exit : Loop.Exits) {
    const std::optional<VotedExit> Found = matchVotedExit(In.Model, *Exit);
    if (!Found || Found->Test->Parent != &Loop.Whole->body())
      continue;
    if (Found->Vote != Loop.Barrier && (!Found->Predicate || !Loop.Skips.empty()))
      return Reason{
          "no thread can tell before this vote that the loop goes on, and the next tile must not be read if it "
          "does not",
          Found->Vote->location(), "the vote is here"};
    for (const Expr *Part : {Found->Predicate, Found->Quorum})
      if (Part && !Source.range(*Part))
        return writtenByMacro(Found->Vote->location());
    llvm::erase(Loop.Exits, Exit);
    return Found;
  }
  return std::optional<VotedExit>();
}

std::optional<Reason> keepApart(Kernel &In, Schedule &Planned, std::optional<Reason> &Assumption) {
  if (const Node *Read = findReadBehindVote(Planned))
    return Reason{"the next tile depends on a load behind the vote, which must not be made if the loop ends there",
                  Read->location(), "the load is here"};
  if (const Node *Poll = findPoll(In.Model, Planned.Loop.Whole->body().span()))
    return Reason{"no load may move across a loop that may wait for another block", Poll->location(), "it polls here"};
  if (std::optional<Reason> Why =
          checkWrites(In.Model, Planned.Loop.Whole->span(), Planned.Parts.Reads, Assumption, Planned.Clashes);
      Why || !Assumption)
    return Why;
  const OrReason<Ranges> Test = findTest(In, Planned);
  if (!Test) {
    Assumption->Detail += " (there is no run-time test, as " + Test.reason().Text + ")";
    return std::nullopt;
  }
  Assumption.reset();
  Planned.Tested = *Test;
  Planned.Indices = Reason{"its loads may have to keep their order with its stores"};
  return std::nullopt;
}

const Node *Schedule::beforeLoads() const {
  const Node &Body = Loop.Whole->body();
  const Node *Earlier =
      Loop.Phase.Begin > Body.Index + 1 ? Body.Children[positionIn(Body, Loop.Phase.Begin - 1)] : nullptr;
  return Vote && Vote->Vote == Earlier ? Vote->Test : Earlier;
}

void describeOtherText(const SourceText &Source, const KernelModel &Model, const Schedule &Planned, Grounds &Proofs) {
  SmallVector<Span> Addresses;
  for (const auto &[Write, Read] : Planned.Tested ? ArrayRef(Planned.Clashes) : ArrayRef<Clash>()) {
    Proofs.Bounded.append({Write, Read});
    Addresses.push_back(Write->Address);
  }
  // Any part of the compute may then have a say in which slots it reads.
  if (llvm::any_of(Planned.Staged, std::mem_fn(&StagedTile::RestsOnReads)))
    return;

  const Node &Loop = *Planned.Loop.Whole, &Body = Loop.body();
  const TextRange Whole = *Source.statement(Loop), Block = Source.extent(Body.Source->getSourceRange());
  Proofs.Rearranged = {{Whole.File, Whole.Begin, Block.Begin + 1}, {Whole.File, Block.End - 1, Whole.End}};
  // The test repeats the text of the addresses that it bounds.
  const llvm::SetVector<const Node *> Repeated = ancestorsOf(Model, Addresses);
  for (const Node *Statement : Body.Children)
    if (!Planned.Parts.Kept.contains(Statement) || Planned.Parts.Loader.contains(Statement) ||
        Planned.Loop.inPhase(*Statement) || holdsBarrier(Model, *Statement) ||
        (Planned.Vote && Statement == Planned.Vote->Test) ||
        findNode(Model, Statement->span(), [&](const Node &Step) { return Repeated.contains(&Step); }))
      Proofs.Rearranged.push_back(
          Source.start(*Statement)->through(Source.extent(Statement->Source->getSourceRange())));

  Proofs.Computing = {Planned.Loop.Barrier->End, Body.End};
  const auto IsHalo = [](const WideCopy &Copy) { return Copy.Form == WideCopy::HaloLoop; };
  for (const StagedTile &Each : Planned.Staged)
    if (Planned.Parts.KeptNames.contains(Each.Variable) && llvm::none_of(Planned.Wide, IsHalo))
      Proofs.Readable.push_back(Each.Filled->Memory);
  // A tile that keeps its stores also needs its barriers.
  for (const RegisterTile &Each : Planned.InRegisters)
    if (!Planned.Barriers.Removed)
      Proofs.Readable.push_back(Each.Filled->Memory);
}

} // namespace memlift
