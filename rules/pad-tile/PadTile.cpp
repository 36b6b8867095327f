// memlift-pad-tile: each row of a shared array gets a few unused elements, so that a column lies in different banks.
// One tile, in all instantiations, makes one finding.
#include "rules/analysis/CopySite.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Paths.h"
#include "rules/analysis/Population.h"
#include "rules/analysis/Swizzled.h"
#include "rules/pad-tile/Arguments.h"
#include "rules/plan/Planning.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

namespace memlift::padding {
namespace {

/// Paddings repeat their effect after one pass over the banks. wmma wants its address aligned to 32 bytes.
constexpr int64_t BankCycleBytes = 128, FragmentAlign = 32;
/// As a share of the tile's cost: paddings that differ by no more do about as well.
constexpr double Tolerance = 0.02;

const Object &memoryOf(const Occurrence &Array) { return *Array.match<const Object *>(); }

bool isFlat(const ValueDecl &Array) {
  return !Array.getType()->getAsArrayTypeUnsafe()->getElementType()->isArrayType();
}

void addFactors(const Expr &Product, SmallVectorImpl<const Expr *> &Factors) {
  const auto *Binary = dyn_cast<BinaryOperator>(Product.IgnoreParenImpCasts());
  if (!Binary || Binary->getOpcode() != BO_Mul)
    return Factors.push_back(&Product);
  addFactors(*Binary->getRHS(), Factors);
  addFactors(*Binary->getLHS(), Factors);
}

/// The ways to see the array as rows: by its last bound, or by each factor of its only one.
OrReason<SmallVector<Tile, 2>> match(const KernelModel &Model, const Object &Memory) {
  const ASTContext &Context = Model.context();
  const auto &Variable = *cast<VarDecl>(Memory.Decl);
  if (Model.unsupported())
    return *Model.unsupported();
  if (Memory.Dynamic)
    return Reason{"it is in dynamic shared memory, whose size the launch sets; pad it there by hand"};
  if (Memory.Escaped && findSync(Model, Model.root().span(), {Node::Async}))
    return Reason{"it is filled asynchronously already, by copies whose width and alignment rest on its row length; "
                  "pad it before they are added"};
  if (Memory.Escaped)
    return Reason{"its address is stored, or goes to a function that memlift cannot see into"};
  const auto Host = llvm::find_if(
      Model.frames(), [&](const Frame &Each) { return Each.Function == Variable.getParentFunctionOrMethod(); });
  if (Host == Model.frames().end())
    return Reason{"it is declared outside the kernel, where other code can use it; declare it in the kernel"};

  const Expr *Bound = lastBoundOf(Variable);
  const bool Flat = isFlat(Variable);
  SmallVector<const Expr *> Lengths;
  if (Bound && Flat)
    addFactors(*Bound, Lengths);
  else if (Bound)
    Lengths.push_back(Bound);
  if (Lengths.size() < (Flat ? 2 : 1))
    return Reason{"its declaration does not spell the length of a row; declare it as [R][C] or [R * C]"};
  const int64_t Element = Context.getTypeSizeInChars(Context.getBaseElementType(Variable.getType())).getQuantity();
  SmallVector<Tile, 2> Views;
  for (const Expr *Length : Lengths)
    if (const int64_t Count = Length->EvaluateKnownConstInt(Context).getExtValue(); Count > 0 && Element > 0)
      Views.push_back({&Memory, &*Host, Length, Flat, Element, Count * Element,
                       Context.getTypeSizeInChars(Variable.getType()).getQuantity()});
  return Views;
}

/// Of a flat array's views, the one that its indices spell most often.
OrReason<Layout> legal(const SourceText &Source, Kernel &In, ArrayRef<Tile> Views) {
  const auto TextOf = [&](const Expr *Value) { return Source.text(Source.extent(Value->getSourceRange())); };
  const auto Fit = [&](const Layout &Each) {
    int Spelled = 0, Divided = 0, Alike = 0;
    for (const RowUse &Use : llvm::drop_begin(Each.Uses)) {
      ++(Use.What == RowUse::Length ? Spelled : Divided);
      Alike += TextOf(Use.Written) == TextOf(Each.Of.Length);
    }
    return std::tuple(Spelled > 0, !Each.Assumption, -Divided, Alike);
  };
  std::optional<OrReason<Layout>> Best;
  for (const Tile &View : Views)
    if (OrReason<Layout> Found = findLayout(In, Source, View);
        !Best || (Found && (!*Best || Fit(*Found) > Fit(**Best))))
      Best = std::move(Found);
  return Best.value_or(Reason{"it is empty"});
}

/// The conflicts of the plain accesses to an array whose rows are not known.
bool hasConflicts(const Occurrence &Array) {
  std::vector<TileAccess> Accesses;
  for (const Node &Access : llvm::make_pointee_range(accessesOf(Array.In->Model, memoryOf(Array))))
    if (Access.Place && Access.Size)
      Accesses.push_back({&Access, Array.In->Values.address(Access), 0, Access.Size});
  return BankModel(*Array.In, {.RowBytes = SharedMemoryLimit}, Accesses).excess(0) > 0;
}

/// An access whose lanes cannot be told apart, since its offset is in a member of a local struct.
std::optional<Reason> findHiddenOffset(Arithmetic &Values, const Layout &Rows) {
  for (const TileAccess &Access : Rows.Accesses)
    for (const unsigned Part : partsOf(Values, Access.Offset))
      if (const Node *Read = Values.symbol(Part).Origin;
          Read && Read->Place && !Read->isMemoryAccess() && isa<MemberExpr>(Read->Place->IgnoreParens()) &&
          !isa_and_nonnull<ParmVarDecl>(Read->Targets.front()->Decl) && !Values.symbol(Part).Operator &&
          !Values.symbol(Part).Floor && Values.symbol(Part).Register.empty())
        return Reason{"its bank conflicts depend on a member of a struct, whose value memlift does not know; make that "
                      "a const member of a plain struct, or a local",
                      Read->location(), "it is read here"};
  return std::nullopt;
}

bool isEven(const Arithmetic &Values, const Polynomial &Value) {
  return llvm::all_of(Value.terms(), [&](const auto &Term) {
    return Term.second % 2 == 0 || llvm::any_of(Term.first, [&](unsigned Number) {
             const Arithmetic::Symbol &Factor = Values.symbol(Number);
             return Factor.Start && isEven(Values, *Factor.Start) && isEven(Values, *Factor.Step);
           });
  });
}

/// What padding would do to a tile in one kernel.
struct Prospect {
  Prospect(Kernel &In, const Layout &Rows, unsigned Arch)
      : In(In), Of(Rows.Of), Banks(In, Of, Rows.Accesses), Arch(Arch) {
    for (const TileAccess &Access : Rows.Accesses)
      Multiple =
          std::lcm(Multiple, Access.FragmentRows && !isEven(In.Values, Access.Row) ? FragmentAlign : Access.Align);
    for (const RowUse &Use : Rows.Uses)
      Multiple = std::lcm(Multiple, Use.Unit);
    Filled = Of.RowBytes % WideBytes == 0 &&
             llvm::any_of(findFills(In.Model), [&](const Node *Store) { return Store->touches(*Of.Memory); });
  }

  int64_t bytes(int64_t Elements) const { return Elements * Of.ElementBytes; }
  int64_t added(int64_t Elements) const { return bytes(Elements) * Of.rows(); }
  bool aligns(int64_t Elements) const { return bytes(Elements) % Multiple == 0; }
  bool fits(int64_t Elements) const { return In.Demand.SharedBytes + added(Elements) <= SharedMemoryLimit; }
  unsigned residentWith(int64_t Elements) const {
    BlockDemand Padded = In.Demand;
    Padded.SharedBytes += added(Elements);
    return residentBlocks(Arch, Padded);
  }

  Kernel &In;
  Tile Of;
  BankModel Banks;
  unsigned Arch;
  int64_t Multiple = 1;
  bool Filled = false; ///< From global memory, by copies that another rule could make 16 bytes wide.
};

/// The paddings that remove conflicts. The first is the smallest that does about as well as any, and each of the rest
/// is the same among the smaller ones. Without any, Futile may say that there is nothing to gain.
OrReason<SmallVector<int64_t>> findPaddings(ArrayRef<Prospect> All, std::optional<unsigned> Asked, bool &Futile) {
  const auto Any = [&](auto Test) { return llvm::any_of(All, Test); };
  const auto NoGain = [&](const char *Text) {
    Futile = true;
    return Reason{Text};
  };
  if (!Any([](const Prospect &Each) { return Each.Banks.excess(0) > 0; }))
    return NoGain("its accesses have no bank conflicts");
  if (Asked == 0U)
    return NoGain("a padding of 0 was asked for");
  if (Any([](const Prospect &Each) { return Each.In.HasUnseenShared; }))
    return Reason{"the kernel may have dynamic shared memory, or another file's, too, and more static memory could "
                  "make its launch fail"};

  struct Candidate {
    int64_t Elements;
    double Cost;
  };
  std::vector<Candidate> Useful;
  const int64_t Most = std::max<int64_t>(BankCycleBytes / All.front().Of.ElementBytes, 1);
  for (int64_t Elements = Asked.value_or(1); Elements <= Asked.value_or(Most); ++Elements) {
    if (Any([&](const Prospect &Each) { return !Each.aligns(Elements); }))
      continue;
    double Cost = 0;
    for (const Prospect &Each : All)
      Cost += Each.Banks.cost(Each.bytes(Elements)) / std::max(Each.Banks.cost(0), 1.0) / double(All.size());
    const bool Helps =
        Any([&](const Prospect &Each) { return Each.Banks.excess(Each.bytes(Elements)) < Each.Banks.excess(0); });
    if (Asked || (Helps && Cost < 1 - Tolerance))
      Useful.push_back({Elements, Cost});
  }
  if (Useful.empty() && Asked)
    return Reason{llvm::formatv("a padding of {0} would misalign a wide access", *Asked)};
  if (Useful.empty())
    return NoGain("no padding that keeps its alignment removes its bank conflicts");
  llvm::erase_if(Useful,
                 [&](Candidate Try) { return Any([&](const Prospect &Each) { return !Each.fits(Try.Elements); }); });
  if (Useful.empty())
    return Reason{"padded, the kernel would pass the 48 KB of static shared memory; make a tile smaller"};

  // The model sees one phase at a time, so it does not know that a later rule could widen the tile's copies.
  const auto Rank = [&](Candidate Try, double Least) {
    return std::pair(Try.Cost > Least + Tolerance,
                     Any([&](const Prospect &Each) { return Each.Filled && Each.bytes(Try.Elements) % WideBytes; }));
  };
  SmallVector<int64_t> Paddings;
  for (const double Best = std::ranges::min(Useful, {}, &Candidate::Cost).Cost; !Useful.empty();) {
    const double Least = std::ranges::min(Useful, {}, &Candidate::Cost).Cost;
    const auto Next = std::ranges::min_element(Useful, {}, [&](Candidate Try) { return Rank(Try, Least); });
    if (Paddings.empty() || Least > Best + Tolerance || Any([&](const Prospect &Each) {
          return Each.residentWith(Next->Elements) > Each.residentWith(Paddings.back());
        }))
      Paddings.push_back(Next->Elements);
    Useful.erase(Next, Useful.end());
  }
  return Paddings;
}

/// In the functions that spell the row length, or else in the template arguments that give it to them.
OrReason<EditList> rewrite(Planning &Plan, std::vector<Layout> Layouts, int64_t Elements) {
  OrReason<EditList> InPlace = padRows(Plan.Unit, Plan.Source, Layouts, Elements);
  if (InPlace)
    return InPlace;
  for (Layout &Rows : Layouts)
    Rows = withOuterArguments(Plan.Unit, Plan.Source, Rows);
  return padRows(Plan.Unit, Plan.Source, Layouts, Elements);
}

Proposal propose(Planning &Plan, const Layout &Rows, const Prospect &Padded, int64_t Elements) {
  const ValueDecl &Declared = *Rows.Of.Memory->Decl;
  Proposal Answer = {.In = &Padded.In,
                     .Host = Rows.Of.Host,
                     .Where = Declared.getLocation(),
                     .Summary = llvm::formatv("rows of '{0}' can be padded by {1} element{2} against bank conflicts",
                                              Declared.getName(), Elements, Elements == 1 ? "" : "s"),
                     .Makes = {.AddedShared = uint64_t(Padded.added(Elements))},
                     .Knobs = {{"padding", std::to_string(Elements)}},
                     .Assumption = Rows.Assumption};
  Answer.RestsOn = {
      .Window = Answer.In->Model.root().span(),
      .Changed = llvm::map_to_vector(Rows.Accesses, [](const TileAccess &Access) { return Access.At; }),
      .Holds = [&Source = Plan.Source, &Rows](Arithmetic &Values) { return holdsFor(Values, Source, Rows); },
      .Reshaped = {Rows.Of.Memory},
      .OnlyAddresses = true};
  Answer.Takes = Answer.RestsOn.Changed;
  if (!Answer.Takes.empty())
    Answer.Contested = Answer.Takes.front()->span();
  Relayout &Moved = Answer.Makes.Layouts.emplace_back(
      Relayout{.RowBytes = unsigned(Rows.Of.RowBytes), .PaddingBytes = unsigned(Padded.bytes(Elements))});
  llvm::append_range(Moved.Accesses, llvm::map_range(Answer.RestsOn.Changed, std::mem_fn(&Node::Index)));
  return Answer;
}

void proposeAll(Planning &Plan, ArrayRef<Occurrence> Arrays) {
  const SourceLocation Where = memoryOf(Arrays.front()).Decl->getLocation();
  bool Futile = false;
  const auto Refuse = [&](const Reason &Why) {
    Plan.settle(llvm::map_to_vector<1>(Arrays, [&](const Occurrence &Array) {
      return Proposal{.In = Array.In, .Where = Where, .Why = Why, .Futile = Futile ? std::optional(Why) : std::nullopt};
    }));
  };

  // No other rule lays it out either.
  const Knobs Site = Plan.knobsAt(Where);
  if (Site.anyNumber("padding") == 0U)
    for (const Occurrence &Array : Arrays)
      Array.In->Taken.insert_range(accessesOf(Array.In->Model, memoryOf(Array)));

  std::vector<Layout> Layouts;
  std::vector<Prospect> Prospects;
  for (const Occurrence &Array : Arrays) {
    const OrReason<SmallVector<Tile, 2>> Views = match(Array.In->Model, memoryOf(Array));
    OrReason<Layout> Found = Views ? legal(Plan.Source, *Array.In, *Views) : Views.reason();
    if (!Found) {
      // An array with one bound is no tile unless it has conflicts.
      if (!isFlat(*memoryOf(Array).Decl) || llvm::any_of(Arrays, hasConflicts))
        Refuse(Found.reason());
      return;
    }
    Prospects.emplace_back(*Array.In, *Found, Plan.Options.Machine.value_or(Plan.Options.Arch));
    Layouts.push_back(std::move(*Found));
  }

  const OrReason<SmallVector<int64_t>> Paddings = findPaddings(Prospects, Site.anyNumber("padding"), Futile);
  if (!Paddings && Prospects.front().Banks.excess(0) == 0)
    return Refuse(findHiddenOffset(Prospects.front().In.Values, Layouts.front()).value_or(Paddings.reason()));
  if (!Paddings)
    return Refuse(Paddings.reason());
  const auto Propose = [&](const Knobs &Asked, Detail Wanted) {
    const int64_t Elements = Asked.anyNumber("padding").value_or(Paddings->front());
    std::vector<Proposal> Answers;
    for (const auto &[Rows, Padded] : llvm::zip(Layouts, Prospects))
      Answers.push_back(propose(Plan, Rows, Padded, Elements));
    if (Wanted == Detail::Text)
      for (const OrReason<EditList> Edits = rewrite(Plan, Layouts, Elements); Proposal &Each : Answers)
        Each.take(Edits);
    return Answers;
  };
  const auto Values = llvm::map_to_vector(*Paddings, [](int64_t Elements) { return std::to_string(Elements); });
  const KnobGroup Searched = {{"padding", {Values.begin(), Values.end()}}};
  Plan.choose(Site, Searched, Plan.write(Site, Propose), Propose);
}

void find(Planning &Plan, Kernel &In) {
  for (const Object *Memory : sharedObjectsOf(In.Model))
    if (Memory->Decl->getType()->isArrayType() && Plan.Source.isUserCode(Memory->Decl->getLocation()) &&
        !isSwizzled(In.Values, *Memory))
      Plan.add(Memory->Decl->getLocation(), {&In, nullptr, Memory});
}

} // namespace
} // namespace memlift::padding

namespace memlift {

Rule padTileRule() {
  return {.Name = "memlift-pad-tile",
          .LeftAlone = "tile not padded",
          .When = Phase::Layout,
          .Knobs = {{"padding", {"0", "1", "2", "4", "8", "16", "32"}}},
          // Where only a declaration changes, this is all that has the kernel checked.
          .InKernel = SiteProof{.Effects = ReadsShared,
                                .Noun = "tile",
                                .Manner = " as far as a read of it",
                                .Anywhere = true,
                                .CutsConflicts = true},
          .Find = padding::find,
          .Propose = padding::proposeAll};
}

} // namespace memlift
