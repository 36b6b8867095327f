#include "rules/tiles/Strides.h"

#include "rules/analysis/Effects.h"
#include "rules/analysis/Paths.h"
#include "rules/analysis/Pattern.h"
#include "rules/edit/Expressions.h"
#include "rules/model/Captures.h"
#include "rules/tiles/CopyHints.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

/// Each unrolled copy of a tile loop may keep its offsets in registers.
constexpr unsigned MostTrips = 8;

/// The text of a header that is not its three operands, with the loop's pragma.
std::array<TextRange, 4> gapsOf(const SourceText &Source, const StridedLoop &Strided) {
  const TextRange Start = *Source.range(*Strided.Header.Start), End = *Source.range(*Strided.End),
                  Step = *Source.range(*Strided.Header.Step);
  const TextRange Close = Source.extent(cast<ForStmt>(Strided.Loop->Source)->getRParenLoc());
  return {Source.statement(*Strided.Loop)->front().upTo(Start), Start.upTo(End), End.upTo(Step),
          Step.back().through(Close)};
}

bool isEditable(const SourceText &Source, const StridedLoop &Strided) {
  const auto &Written = *cast<ForStmt>(Strided.Loop->Source);
  const std::optional<TextRange> Whole = Source.statement(*Strided.Loop);
  if (!Whole || !Written.getForLoc().isFileID() || !Written.getRParenLoc().isFileID() ||
      !Strided.Header.Counter->getLocation().isFileID() || !Written.getCond()->getExprLoc().isFileID() ||
      !Written.getInc()->getExprLoc().isFileID() || !Source.range(*Strided.Header.Start) ||
      !Source.range(*Strided.End) || !Source.range(*Strided.Header.Step) || !Source.statement(Strided.Loop->body()) ||
      !Written.getBody()->getBeginLoc().isFileID() || Source.findDirective(*Whole))
    return false;
  const StringRef Pragma = Source.text(Whole->front().upTo(Source.extent(Written.getForLoc()))).trim();
  return (Pragma.empty() || Pragma == "#pragma unroll") &&
         llvm::none_of(gapsOf(Source, Strided), [&](TextRange Gap) { return Source.text(Gap).contains('/'); });
}

/// Whether the part of the header reads nothing that the loop changes, but for the counter.
bool isSteady(const KernelModel &Model, const StridedLoop &Strided, Span Part) {
  return !findNode(Model, Part, [&](const Node &Read) {
    return Read.isMemoryAccess() ||
           (Read.What == Node::Read && llvm::any_of(Read.Targets, [&](const Object *Local) {
              return Local != Strided.Header.Storage &&
                     (Local->Escaped || !writesIn(Model, Strided.Loop->body().span(), *Local).empty());
            }));
  });
}

/// Whether it loads nothing but for these copies, and stores only to their tiles.
bool onlyCopies(const KernelModel &Model, const Node &Loop, ArrayRef<CopySite> Sites) {
  return !findNode(Model, Loop.span(), [&](const Node &Step) {
    return Step.isMemoryAccess() && llvm::none_of(Sites, [&](const CopySite &Site) {
             return Step.What == Node::Write
                        ? Site.Store == &Step || (Site.Store->Targets == Step.Targets && !matchCopy(Model, Step))
                        : Site.Statement->contains(Step) || llvm::is_contained(Site.Loads, &Step);
           });
  });
}

/// The elements of the largest tile that the loop copies to, unless one's size is not known.
std::optional<int64_t> capacityOf(const Node &Loop, ArrayRef<CopySite> Sites) {
  int64_t Most = 0;
  for (const CopySite &Site : Sites)
    for (const Object *Tile : Loop.contains(*Site.Store) ? Site.Store->Targets : Objects()) {
      if (Tile->Dynamic || !Tile->Decl || Tile->Decl->getType()->isIncompleteType())
        return std::nullopt;
      const CharUnits Bytes = Tile->Decl->getASTContext().getTypeSizeInChars(Tile->Decl->getType());
      Most = std::max<int64_t>(Most, Bytes.getQuantity() / Site.Store->Size);
    }
  return Most;
}

/// The most trips that a thread of the expected block takes, if they are at most Limit and the compiler cannot tell.
OrReason<unsigned> estimateTrips(Kernel &In, const StridedLoop &Strided, std::optional<int64_t> Capacity,
                                 unsigned Limit) {
  Arithmetic &Values = In.Values;
  const Node &Loop = *Strided.Loop;
  const Arithmetic::Symbol &Counter = Values.symbol(Values.headOf(*Strided.Header.Storage, Loop));
  const Reason Unbounded = {llvm::formatv("its copy loop is not known to end within {0} copies a thread", MostTrips)};
  if (!Counter.Start)
    return Unbounded;
  if (Counter.Start->constant() && Counter.Step->constant())
    return Reason{"its copy loop has a constant start and step, so the compiler can unroll it"};
  const int64_t Width = In.BlockWidth.value_or(In.Demand.Threads);
  const std::optional<int64_t> Step = substituted(*Counter.Step, [&](unsigned Number) {
                                        const StringRef Name = Values.symbol(Number).Register;
                                        return Name == "ntid_x"   ? Width
                                               : Name == "ntid_y" ? In.Demand.Threads / std::max<int64_t>(Width, 1)
                                               : Name == "ntid_z" ? 1
                                                                  : Polynomial::symbol(Number);
                                      }).constant();
  if (Step < 1 || Step > std::numeric_limits<int32_t>::max())
    return Unbounded;
  const Polynomial Length = (Values.evaluate(*Strided.End, *Loop.In, Loop.condition()) - *Counter.Start).unwrapped();
  const Facts Known = Values.guardsOf(Loop);
  const auto Exceeds = [&](unsigned Trips) {
    return !(Capacity && *Step * Trips >= *Capacity) &&
           !Values.isNonNegative(Polynomial(*Step * Trips) - Length, Known);
  };
  if (Exceeds(Limit))
    return Unbounded;
  const auto Counts = llvm::seq_inclusive(1U, Limit);
  return *llvm::partition_point(Counts, Exceeds);
}

OrReason<StridedLoop> matchUnrolled(Kernel &In, const SourceText &Source, const Node &Loop, ArrayRef<CopySite> Sites,
                                    ArrayRef<WideCopy> Wide, unsigned Limit) {
  unsigned Elements = 1;
  for (const WideCopy &Copy : Wide) {
    const bool IsOwn = Copy.Form != WideCopy::Block && Copy.Statements.front() == &Loop;
    if (IsOwn && Copy.Form != WideCopy::SpreadLoop)
      return Reason{"widening has changed its copy loop's trips"};
    // The two lambdas would end in one place.
    if (!Copy.contains(Loop) && Loop.contains(*Copy.Statements.front()) && !isa<CompoundStmt>(Loop.body().Source))
      return Reason{"the loop round its widened copy has no braces"};
    Elements = IsOwn ? WideBytes / Copy.Sites.front().Store->Size : Elements;
  }
  OrReason<StridedLoop> Found = matchStridedLoop(In.Model, Source, Loop);
  if (!Found)
    return Found;
  if (!onlyCopies(In.Model, Loop, Sites))
    return Reason{"its copy loop has other loads or stores too"};
  const OrReason<unsigned> Trips = estimateTrips(In, *Found, capacityOf(Loop, Sites), Limit * Elements);
  if (!Trips)
    return Trips.reason();
  Found->Trips = llvm::divideCeil(*Trips, Elements);
  return Found;
}

} // namespace

OrReason<StridedLoop> matchStridedLoop(const KernelModel &Model, const SourceText &Source, const Node &Loop) {
  const Reason OtherForm = {"its copy loop is not written 'for (int i = first; i < end; i += step)'"};
  const std::optional<CountedLoop> Header = matchCountedLoop(Model, Loop);
  const auto *Test = dyn_cast_or_null<BinaryOperator>(Loop.condition().Source);
  if (!Header || !Header->Step || !isa<DeclStmt>(Loop.init().Source) || !Test || Test->getOpcode() != BO_LT ||
      cast<ForStmt>(Loop.Source)->getConditionVariable())
    return OtherForm;
  const VarDecl &Counter = *Header->Counter;
  const auto *Compared = dyn_cast<DeclRefExpr>(Test->getLHS()->IgnoreImpCasts());
  if (!Compared || Compared->getDecl() != &Counter || Counter.getInitStyle() != VarDecl::CInit ||
      !Counter.hasLocalStorage() || Counter.getType()->getContainedAutoType() || Counter.getType().hasQualifiers() ||
      Model.context().getTypeSize(Counter.getType()) < 32)
    return OtherForm;
  const StridedLoop Found = {&Loop, *Header, Test->getRHS()};
  // As an argument, a bit-field would have the type that it is declared with.
  for (const Expr *Operand : {Header->Start, Found.End, Header->Step})
    if (const Expr *Bare = Operand->IgnoreParenImpCasts();
        !Bare->getType()->isIntegerType() || Bare->getSourceBitField() ||
        llvm::any_of(mentionsIn(Operand), [&](const Mention &Use) { return Use.Decl == &Counter; }))
      return OtherForm;
  if (Loop.In->Function->isConstexprSpecified())
    return Reason{"its copy loop is in a constexpr function"};
  if (findNode(Model, Loop.span(), [&](const Node &Step) {
        return synchronises(Step) || (Step.What == Node::Jump && Step.Target->contains(Loop));
      }))
    return Reason{"its copy loop synchronises, or has a break, continue or return"};
  if (!isPure(Model, Loop.condition().span()) || !isSteady(Model, Found, Loop.condition().span()) ||
      !isSteady(Model, Found, Loop.step().span()))
    return Reason{"the end or the step of its copy loop may change between trips"};
  if (!isEditable(Source, Found))
    return Reason{"its copy loop has a directive or a pragma of its own, or a macro or comment in its header"};
  if (std::optional<Reason> Why = checkLambdaBody(*Loop.Source, *Loop.In->Function))
    return std::move(*Why);
  return Found;
}

Unrollable findUnrollable(Kernel &In, const SourceText &Source, ArrayRef<CopySite> Sites, ArrayRef<WideCopy> Wide,
                          const Node &Within) {
  llvm::MapVector<const Node *, OrReason<StridedLoop>> Seen;
  for (const CopySite &Copy : Sites) {
    unsigned Room = MostTrips;
    for (const Node *Loop = Copy.Store->enclosingLoop(); Loop && Loop != &Within && Within.contains(*Loop);
         Loop = Loop->enclosingLoop()) {
      if (!Seen.contains(Loop))
        Seen.try_emplace(Loop, matchUnrolled(In, Source, *Loop, Sites, Wide, Room));
      if (const OrReason<StridedLoop> &Inner = Seen.find(Loop)->second)
        Room = std::max(Room / Inner->Trips, 1U);
    }
  }
  Unrollable Found;
  for (const OrReason<StridedLoop> &Each : llvm::make_second_range(Seen))
    if (Each)
      Found.Loops.push_back(*Each);
  if (!Seen.empty())
    Found.WhyNone = Found.Loops.empty() ? Seen.front().second.reason()
                                        : Reason{"not all instantiations and callers can unroll its copy loop"};
  return Found;
}

void agreeOnTrips(ArrayRef<Unrollable *> All) {
  const auto PlaceOf = [](const StridedLoop &Each) { return Each.Loop->Source->getBeginLoc(); };
  llvm::DenseMap<SourceLocation, unsigned> Most;
  for (const Unrollable *Found : All)
    for (const StridedLoop &Each : Found->Loops)
      Most[PlaceOf(Each)] = std::max(Most.lookup(PlaceOf(Each)), Each.Trips);
  for (auto &[Place, Trips] : Most)
    for (const Unrollable *Found : All)
      Trips = llvm::is_contained(llvm::map_range(Found->Loops, PlaceOf), Place) ? Trips : 0;
  for (Unrollable *Found : All) {
    for (StridedLoop &Each : Found->Loops)
      Each.Trips = Most.lookup(PlaceOf(Each));
    llvm::erase_if(Found->Loops, [](const StridedLoop &Each) { return !Each.Trips; });
  }
}

SmallVector<StridedLoop> chooseUnrolled(Knobs &Site, const Unrollable &Found, std::string &Said) {
  const std::optional<Reason> Obstacle = Found.Loops.empty() ? std::optional(Found.WhyNone) : std::nullopt;
  return takesForm(Site, "copies", Obstacle, "its copy loops are unrolled", Said) ? Found.Loops
                                                                                  : SmallVector<StridedLoop>();
}

void writeLoopCalls(const SourceText &Source, ArrayRef<LoopCall> Loops, CallTreeEdits &Calls) {
  SmallVector<LoopCall> InnerFirst(Loops);
  std::ranges::sort(InnerFirst, std::greater(), [](const LoopCall &Each) { return Each.Strided.Loop->Index; });
  // Loops that end in one place get one edit, since equal ones would be made only once.
  llvm::MapVector<std::pair<const Frame *, unsigned>, std::pair<TextRange, std::string>> Endings;
  for (const auto &[Strided, Head, Parameters, IsIndented] : InnerFirst) {
    const Node &Loop = *Strided.Loop;
    const VarDecl &Counter = *Strided.Header.Counter;
    const auto [Opening, BeforeEnd, BeforeStep, Closing] = gapsOf(Source, Strided);
    const TextRange Body = *Source.statement(Loop.body());
    const bool HasBraces = isa<CompoundStmt>(Loop.body().Statement);
    const StringRef Margin = Source.indentation(*Loop.Source), Own = Source.indentation(Opening);
    const std::string Level = IsIndented ? Source.levelOf(*Loop.In->Function) : "";
    // The call takes the place of a pragma, which may have had a margin of its own.
    const std::string Lead =
        Source.text(Opening).starts_with("#") ? Margin.substr(Own.size()).str() + (Own.empty() ? Level : "") : "";

    EditList &Edits = Calls.in(*Loop.In);
    Edits.replace(Opening, Lead + Head);
    Edits.replace(BeforeEnd, ", ");
    Edits.replace(BeforeStep, ", ");
    Edits.replace(Closing, llvm::formatv(", [&]({0}{1} {2}){3}", Parameters, spellTypeOf(Counter), Counter.getName(),
                                         HasBraces ? "" : " {")
                               .str());
    auto &[Place, Ending] = Endings[{Loop.In, Body.End}];
    Place = Body;
    Ending += HasBraces ? ");" : Source.startsLine(Body) ? "\n" + Margin.str() + Level + "});" : " });";
  }
  for (const auto &[Where, Ending] : Endings)
    Calls.in(*Where.first).insertAfter(Ending.first, Ending.second);
}

} // namespace memlift
