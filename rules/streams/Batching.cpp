#include "rules/streams/Batching.h"

#include "rules/analysis/Packing.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/streams/BatchText.h"

namespace memlift {
namespace {

bool writes(const StreamUse &Use) {
  return llvm::any_of(Use.Accesses, [](const Node *Each) { return Each->What == Node::Write; });
}

/// Whether a plain pointer to its element would promise more alignment than that has.
bool isMisaligned(const LoopStream &Stream, const ASTContext &Context) {
  const Expr &Place = *Stream.Uses.front().Text.Written;
  return isPacked(Place) ||
         Context.getTypeAlign(Place.getType()) < Context.getTypeAlign(Place.getType().getCanonicalType());
}

/// The uses that read the element before the trip's first store to it. That store stays where it is.
SmallVector<const StreamUse *, 1> earlyUsesOf(const SourceText &Source, const KernelModel &Model,
                                              const LoopStream &Stream) {
  SmallVector<const StreamUse *, 1> Early;
  for (const StreamUse &Use : Stream.Uses) {
    const Node &Last = *Use.Accesses.back();
    if (!Stream.Writes.empty() && Last.Index > Stream.Writes.front()->Index)
      continue;
    const CompoundAssignOperator *Update = updateIn(Use);
    if (!writes(Use) || (Update && Update->getOperatorLoc().isFileID() && !Use.Text.InMacro &&
                         Source.range(*Update->getRHS()) && isPure(Model, Last.Operand)))
      Early.push_back(&Use);
  }
  return Early;
}

} // namespace

const CompoundAssignOperator *updateIn(const StreamUse &Use) {
  const Node &Last = *Use.Accesses.back();
  return Last.What == Node::Write && Last.In == Use.Statement->In ? dyn_cast<CompoundAssignOperator>(Last.Source)
                                                                  : nullptr;
}

bool Batching::isClaimed(const LoopStream &Stream) const {
  return llvm::is_contained(llvm::map_range(Claims, std::mem_fn(&ClaimedStream::Of)), &Stream);
}

std::optional<Reason> Batching::claim(const LoopStream &Wanted, const StreamPolicy &Policy) {
  const KernelModel &Model = In.Model;
  const auto Because = [&](StringRef Text) {
    return Reason{Text.str(), Wanted.first().location(), "the access is here"};
  };
  ClaimedStream Claim = {&Wanted, Policy};
  if (Policy.TakesWrites)
    llvm::append_range(Claim.Uses, llvm::make_pointer_range(Wanted.Uses));
  else
    Claim.Uses = earlyUsesOf(Plan.Source, Model, Wanted);
  if (isClaimed(Wanted) || Claim.Uses.empty() || Claim.Uses.front() != &Wanted.Uses.front())
    return Because("it only reads what the same trip has stored");

  // What lies in a claimed stream's address goes to the fetching lambda with that.
  const auto Hides = [](const ClaimedStream &Outer, const StreamUse *Inner) {
    return llvm::any_of(Outer.Uses, [&](const StreamUse *Each) {
      return Each->Text.Range.contains(Inner->Text.Range) && (Outer.Policy.TakesWrites || !writes(*Each));
    });
  };
  for (const ClaimedStream &Other : Claims) {
    llvm::erase_if(Claim.Uses, [&](const StreamUse *Use) { return Hides(Other, Use); });
    if (Claim.Uses.empty() || llvm::any_of(Other.Uses, [&](const StreamUse *Use) { return Hides(Claim, Use); }))
      return Because("it is a part of another stream's address, or has one in its own");
  }
  SmallVector<Spelling> Edited;
  for (const StreamUse *Use : Claim.Uses) {
    Edited.push_back(Use->Text);
    for (const Node *Access : Use->Accesses)
      if (Access->What == Node::Read || Policy.TakesWrites)
        (Access->What == Node::Read ? Claim.Reads : Claim.Writes).push_back(Access);
  }
  if (const std::optional<SourceLocation> Other = findOtherExpansion(Edited, *Loop.Whole->In->Function))
    return writtenByMacro(*Other);

  Claim.OpensTrip = llvm::all_of(Claim.Reads, [&](const Node *Read) { return mayOpenTrip(Model, Loop, *Read); });
  if ((!Policy.Slot.empty() || !Claim.OpensTrip) && !(Wanted.IsPlace && Wanted.InEveryTrip))
    return Because(Policy.Slot.empty()
                       ? "its load is under a guard or in a call, and follows a store or a barrier that "
                         "it may have to wait for"
                       : "its access is under a guard, or in a call");
  if ((!Policy.Slot.empty() || !Claim.OpensTrip) && isMisaligned(Wanted, Model.context()))
    return Because("it lies in a packed struct, and so may not be aligned");
  if (!spellElement(Plan.Source, Loop, Wanted))
    return Because("the type of its element has no name before the loop");

  SmallVector<ClaimedStream, 4> With = Claims;
  With.push_back(Claim);
  OrReason<Reordering> Allowed = findReordering(In.Values, motionOf(With));
  if (!Allowed)
    return Allowed.reason();
  Claims = std::move(With);
  Order = std::make_shared<Reordering>(std::move(*Allowed));
  return std::nullopt;
}

Motion Batching::motionOf(ArrayRef<ClaimedStream> Moved) const {
  llvm::SetVector<const Node *> Indices;
  for (const ClaimedStream &Each : Moved)
    Indices.insert_range(Each.Of->Indices);
  llvm::SetVector<const Node *> Early = Indices;
  Motion Result = {Loop.Whole, Loop.Whole};
  Result.ForBlock = ForBlock;
  // A load that is made again would not find a store that is put off.
  const bool MayWatch = llvm::all_of(Moved, [](const ClaimedStream &Each) { return Each.Writes.empty(); });
  for (const ClaimedStream &Each : Moved) {
    Steps All = Each.Reads;
    llvm::append_range(All, Each.Writes);
    if (Each.Policy.By == Stream::Kept) {
      Result.Kept.push_back(All);
      continue;
    }
    Early.insert_range(Each.Reads);
    llvm::append_range(Result.Late, Each.Writes);
    if (!Each.Writes.empty() && All.size() > 1)
      Result.Together.push_back(All);
    // A gather that turns out to meet a store is loaded again when its trip starts, which is too late for an index.
    if (MayWatch && Each.Policy.Slot.empty() && Each.OpensTrip && Each.Of->IsPlace &&
        !isMisaligned(*Each.Of, In.Model.context()) &&
        llvm::none_of(Each.Reads, [&](const Node *Read) { return Indices.contains(Read); }))
      llvm::append_range(Result.Watchable, Each.Reads);
  }
  Result.Early.assign(Early.begin(), Early.end());
  return Result;
}

void Batching::letOthersJoin() {
  for (const Rule *Each : Plan.laterRules())
    if (Each->Join && Plan.Options.Arch >= Each->FirstArch)
      Each->Join(*this);
}

unsigned Batching::registersOf(const LoopStream &Stream) const {
  return llvm::divideCeil(In.Model.context().getTypeSizeInChars(Stream.Type).getQuantity(), 4);
}

unsigned Batching::registersPerTrip() const {
  unsigned Words = 0;
  for (const ClaimedStream &Each : Claims) {
    if (Each.Policy.By != Stream::Ahead)
      continue;
    // A watched load keeps its address too.
    Words += registersOf(*Each.Of) + 2 * Order->Test.Watched.contains(Each.Reads.front());
  }
  return Words;
}

Proposal Batching::propose(Detail Wanted) const {
  const Node &Whole = *Loop.Whole;
  Proposal Answer = {.In = &In, .Host = Whole.In, .Where = Whole.location(), .Contested = Whole.span()};
  llvm::MapVector<const Node *, Stream> Moved;
  for (const ClaimedStream &Each : Claims) {
    for (const Node *Access : llvm::concat<const Node *const>(Each.Reads, Each.Writes))
      Moved.try_emplace(Access, Stream{Each.Policy.By, Access->Index, Each.Policy.Bytes});
    Answer.Makes.AddedRegisters += Each.Policy.By == Stream::Kept ? registersOf(*Each.Of) : 0;
  }
  for (const ClaimedStream &Each : Claims)
    for (const Node *Index : Each.Of->Indices)
      if (!Index->touches(Space::Shared))
        Moved.try_emplace(Index, Stream{Stream::Ahead, Index->Index});
  llvm::append_range(Answer.Makes.Streams, llvm::make_second_range(Moved));
  Answer.Makes.Batches.emplace_back(Batch).Loop = Whole.Index;
  Answer.Makes.AddedRegisters += Batch.Trips * Batch.Stages * registersPerTrip();
  Answer.Makes.Tests = Order->Test.pairs();
  if (Wanted == Detail::Sketch || !Answer.take(writeBatches(*this)))
    return Answer;

  Answer.Takes = {&Whole};
  llvm::append_range(Answer.Takes, Moved.keys());
  Answer.RestsOn = {.Window = Whole.span(), .Changed = Answer.Takes, .Bounded = Order->Bounded};
  Answer.RestsOn.StaysInWindow = !Loop.Sync;
  Answer.RestsOn.Holds = [Order = Order, Holds = Holds, Loop = &Loop](Arithmetic &Values) {
    return Order->holds(Values) && (!Loop->Sync || makesEqualTrips(Values, *Loop->Whole, Loop->Header)) &&
           llvm::all_of(Holds, [&](const auto &Proof) { return Proof(Values); });
  };
  return Answer;
}

void findThreadLoops(Planning &Plan, Kernel &In, llvm::function_ref<bool(const Node &Loop, const Node &Access)> Wants) {
  for (const Node *Loop : streamingLoopsOf(In.Model))
    if (!In.Taken.contains(Loop) && llvm::any_of(accessesIn(In.Model, *Loop), [&](const Node *Access) {
          return Plan.looksAt(In, *Access) && Wants(*Loop, *Access);
        }))
      Plan.add(Loop->Source->getBeginLoc(), {&In, Loop});
}

OrReason<const ThreadLoop *> threadLoopOf(Planning &Plan, const Occurrence &Site) {
  if (const std::optional<Reason> Obstacle = Plan.obstacleIn(*Site.In))
    return *Obstacle;
  const KernelModel &Model = Site.In->Model;
  for (const Node &Step : Model.nodes(withItsLoops(*Site.At))) {
    if (Site.In->Taken.contains(&Step) && (Step.contains(*Site.At) || Site.At->contains(Step)))
      return Reason{"another rewrite takes a part of it, or a loop round it", Step.location(), "this one"};
    if (Step.What == Node::Async && Site.At->contains(Step))
      return Reason{"it already loads asynchronously or ahead", Step.location(), "here"};
  }
  const OrReason<ThreadLoop> &Matched = matchThreadLoop(Plan.Source, *Site.In, *Site.At);
  if (!Matched)
    return Matched.reason();
  return &*Matched;
}

Proposal refusal(const Occurrence &Site, const Reason &Why) {
  return {.In = Site.In, .Host = Site.At->In, .Where = Site.At->location(), .Why = Why};
}

} // namespace memlift
