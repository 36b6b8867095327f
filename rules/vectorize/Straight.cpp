// The runs of adjacent elements in statements with no loop, or in a loop of a few constant trips.
#include "rules/analysis/Alignment.h"
#include "rules/streams/RunMoves.h"
#include "rules/vectorize/Sites.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift::vectors {
namespace {

using llvm::formatv;

constexpr StringRef NotMerged = "adjacent accesses not merged";

struct Found {
  ArrayRef<const Node *> Statements;
  SmallVector<Run, 0> Runs;
  std::optional<Reason> Obstacle;
};

SourceLocation placeOf(const Run &Elements) { return Elements.Members.front().Place->getBeginLoc(); }

/// What the compiler knows of the place from its own type, and from that of a struct which it is in.
unsigned alignmentOf(const Expr &Place, const ASTContext &Context) {
  const Expr *Bare = Place.IgnoreParenImpCasts();
  const auto Of = [&](QualType Type) { return unsigned(Context.getTypeAlignInChars(Type).getQuantity()); };
  if (const auto *Member = dyn_cast<MemberExpr>(Bare))
    return Member->isArrow() ? Of(Member->getBase()->getType()->getPointeeType())
                             : alignmentOf(*Member->getBase(), Context);
  const auto *Element = dyn_cast<ArraySubscriptExpr>(Bare);
  const Expr *Array = Element ? Element->getBase()->IgnoreParenImpCasts() : nullptr;
  return Array && isa<MemberExpr>(Array) && Array->getType()->isArrayType() ? alignmentOf(*Array, Context)
                                                                            : Of(Bare->getType());
}

/// Cuts the run down to whole pieces that may be aligned, or says why it gains nothing.
std::optional<Reason> fitPieces(Arithmetic &Values, Run &Elements) {
  const unsigned Known = alignmentOf(*Elements.lowest().Place, Values.model().context());
  if (Elements.bytes() < 2 * Known || Known >= WideBytes)
    return Reason{Elements.ElementBytes < Known ? "their struct is aligned, so the compiler merges them by itself"
                                                : "each is as wide as an access can be"};
  if (Elements.bytes() > MostRunBytes)
    return Reason{formatv("they have over {0} bytes, which would all be in registers at once", MostRunBytes)};
  // With no loop, some elements at the end can stay as they are.
  const unsigned Fewest = Elements.Loop ? Elements.length() : std::max(1U, Elements.length() / 2 + 1);
  for (unsigned Length = Elements.length(); Length >= Fewest; --Length) {
    const unsigned Piece = pieceOf(Length * Elements.ElementBytes);
    if (Piece <= Known || Piece < 4 || !mayBeAligned(Values, Elements.address(Values), Piece))
      continue;
    if (!Elements.Loop)
      Elements.truncate(Length);
    return std::nullopt;
  }
  return Reason{"a wider access has to be aligned, and these are so in some threads at most"};
}

/// All the fields of a struct look adjacent, so it takes a word to say why they are no run.
void explainPadding(Planning &Plan, Kernel &In, ArrayRef<const Node *> Statements) {
  llvm::MapVector<const RecordDecl *, std::pair<const Node *, llvm::SmallPtrSet<const Decl *, 4>>> Used;
  for (const Node *Access : effectsIn(In.Model, Span{Statements.front()->Index, Statements.back()->End})) {
    const auto *Member = Access->Place && Access->touches(Space::Global) && Access->In == Statements.front()->In
                             ? dyn_cast<MemberExpr>(Access->Place->IgnoreParens())
                             : nullptr;
    if (const auto *Field = Member ? dyn_cast<FieldDecl>(Member->getMemberDecl()) : nullptr) {
      auto &[First, Fields] = Used[Field->getParent()];
      First = First ? First : Access;
      Fields.insert(Field);
    }
  }
  const ASTContext &Context = In.Model.context();
  for (const auto &[Class, Own] : Used)
    if (Own.second.size() > 1 && Own.second.size() == Class->getNumFields() &&
        !isPlainData(Context.getCanonicalTagType(Class), Context))
      Plan.refuse(In, Own.first->location(),
                  {formatv("'{0}' has padding, or is more than plain data, and a wide access would touch all its bytes",
                           Class->getName()),
                   Class->getLocation(), "declared here"},
                  NotMerged);
}

} // namespace

void findRuns(Planning &Plan, Kernel &In) {
  for (const ArrayRef<const Node *> Statements : straightStretchesOf(In.Model)) {
    const Span Window = {Statements.front()->Index, Statements.back()->End};
    if (llvm::none_of(effectsIn(In.Model, Window), [&](const Node *Each) { return Plan.looksAt(In, *Each); }))
      continue;
    SmallVector<Run, 0> Runs = runsIn(In.Values, Statements);
    llvm::erase_if(Runs, [&](const Run &Each) {
      Run Tried = Each;
      return (Each.length() == 1 || Each.bytes() > MostRunBytes) && fitPieces(In.Values, Tried);
    });
    if (Runs.empty()) {
      explainPadding(Plan, In, Statements);
      continue;
    }
    Plan.add(Statements.front()->Source->getBeginLoc(),
             {&In, Statements.front(), Found{Statements, std::move(Runs), obstacleToRuns(Plan, In, Statements)}},
             /*Variant=*/1);
  }
}

void proposeRuns(Planning &Plan, ArrayRef<Occurrence> Site) {
  // The text serves all instantiations, so a run that gains in one is kept in all.
  std::map<SourceLocation, unsigned> Periods;
  std::optional<Reason> Futile;
  for (const Occurrence &Each : Site)
    for (Run Elements : Each.match<Found>().Runs) {
      const SourceLocation Key = Elements.lowest().Place->getBeginLoc();
      if (const std::optional<Reason> Why = fitPieces(Each.In->Values, Elements))
        Futile = Futile.value_or(*Why);
      else
        Periods.try_emplace(Key, Elements.Period);
    }

  const RunPolicy Policy = {.Load = proofOf(Node::Read), .Store = proofOf(Node::Write), .BytesOf = [](const Run &Each) {
                              return pieceOf(Each.bytes());
                            }};
  std::vector<Proposal> Answers;
  const SourceLocation Where = placeOf(Site.front().match<Found>().Runs.front());
  for (const Occurrence &Each : Site) {
    const Found &Own = Each.match<Found>();
    Kernel &In = *Each.In;
    SmallVector<Run, 0> Runs;
    bool IsTaken = llvm::any_of(In.Changed.Batches,
                                [&](const BatchedLoop &Loop) { return In.Model.node(Loop.Loop).contains(*Each.At); });
    for (const Run &Elements : Own.Runs) {
      IsTaken |= llvm::any_of(Elements.Members,
                              [&](const ElementUse &Member) { return In.Taken.contains(Member.Accesses.front()); });
      if (const auto Kept = Periods.find(Elements.lowest().Place->getBeginLoc()); Kept != Periods.end())
        Runs.emplace_back(Elements).truncate(std::min(Kept->second, Elements.Period));
    }
    // The finding for the statement or the loop round them has said so.
    if (IsTaken && !Own.Obstacle)
      return;
    Proposal &Answer = Answers.emplace_back(Proposal{.In = &In, .Host = Each.At->In, .Where = Where});
    Answer.LeftAlone = NotMerged;
    if (Own.Obstacle || Runs.empty()) {
      Answer.Futile = Periods.empty() ? Futile : std::nullopt;
      Answer.Why = Own.Obstacle.value_or(Reason{"they are not adjacent in every instantiation and caller"});
      continue;
    }
    moveRuns(Plan, Own.Statements, Runs, Policy, Answer);
    unsigned Widest = 0;
    for (const Stream &Moved : Answer.Makes.Streams)
      Widest = std::max(Widest, Moved.Bytes);
    Answer.Summary = formatv("a thread's adjacent elements can move {0} bytes at a time", Widest);
  }
  Plan.settle(Answers);
}

} // namespace memlift::vectors
