// memlift-pad-tile: each row of a shared array gets a few unused elements, so that a column lies in different banks.
// One tile, in all instantiations, makes one finding.
#include "rules/analysis/CopySite.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Paths.h"
#include "rules/pad-tile/Layout.h"
#include "rules/plan/Planning.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

namespace memlift::padding {
namespace {

/// Paddings repeat their effect after one pass over the banks. wmma wants its address aligned to 32 bytes.
constexpr int64_t BankCycleBytes = 128, FragmentAlign = 32;
/// As shares of the tile's cost: the least gain that is worth an edit, and the least that is worth more padding.
constexpr double LeastGain = 0.1, Tolerance = 0.02;
/// A tile that doubles has to save this much.
constexpr double GainPerGrowth = 0.33;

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
  Prospect(Kernel &In, const Layout &Rows) : In(In), Of(Rows.Of), Banks(In, Of, Rows.Accesses) {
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
  bool costsBlock(int64_t Elements, unsigned Arch) const {
    BlockDemand Padded = In.Demand;
    Padded.SharedBytes += added(Elements);
    return residentBlocks(Arch, Padded) < residentBlocks(Arch, In.Demand);
  }

  Kernel &In;
  Tile Of;
  BankModel Banks;
  int64_t Multiple = 1;
  bool Filled = false; ///< From global memory, by copies that another rule could make 16 bytes wide.
};

struct Choice {
  int64_t Elements = 0; ///< None if no padding helps, whatever the options.
  std::optional<Reason> Futile;
};

/// The smallest padding that does about as well as any.
OrReason<Choice> worth(ArrayRef<Prospect> All, std::optional<unsigned> Asked, const PlanOptions &Options) {
  const auto Any = [&](auto Test) { return llvm::any_of(All, Test); };
  if (!Any([](const Prospect &Each) { return Each.Banks.excess(0) > 0; }))
    return Choice{0, Reason{"its accesses have no bank conflicts"}};
  if (Asked == 0U)
    return Choice{0, Reason{"a padding of 0 was asked for"}};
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
    const double Growth = double(All.front().bytes(Elements)) / double(All.front().Of.RowBytes);
    if (Asked || (Helps && 1 - Cost >= std::max(LeastGain, Growth * GainPerGrowth)))
      Useful.push_back({Elements, Cost});
  }
  if (Useful.empty() && Asked)
    return Reason{llvm::formatv("a padding of {0} would misalign a wide access", *Asked)};
  if (Useful.empty())
    return Choice{0, Reason{"no small padding that keeps its alignment removes enough of its bank conflicts"}};
  llvm::erase_if(Useful,
                 [&](Candidate Try) { return Any([&](const Prospect &Each) { return !Each.fits(Try.Elements); }); });
  if (Useful.empty())
    return Reason{"padded, the kernel would pass the 48 KB of static shared memory; make a tile smaller"};

  const auto Prefer = [&](auto Test) {
    if (llvm::any_of(Useful, Test))
      llvm::erase_if(Useful, std::not_fn(Test));
  };
  const auto KeepsBlocks = [&](Candidate Try) {
    return !Any(
        [&](const Prospect &Each) { return Each.costsBlock(Try.Elements, Options.Machine.value_or(Options.Arch)); });
  };
  if (!Options.Eager)
    Prefer(KeepsBlocks);
  const double Least = std::ranges::min(Useful, {}, &Candidate::Cost).Cost;
  Prefer([&](Candidate Try) { return Try.Cost <= Least + Tolerance; });
  Prefer(KeepsBlocks);
  Prefer([&](Candidate Try) {
    return !Any([&](const Prospect &Each) { return Each.Filled && Each.bytes(Try.Elements) % WideBytes; });
  });
  if (Asked || KeepsBlocks(Useful.front()))
    return Choice{Useful.front().Elements};
  return Choice{Useful.front().Elements, Reason{"the padding would cost a resident block"}};
}

void propose(Planning &Plan, ArrayRef<Occurrence> Arrays) {
  const ValueDecl &Declared = *memoryOf(Arrays.front()).Decl;
  std::vector<Proposal> Answers;
  for (const Occurrence &Array : Arrays)
    Answers.push_back({.In = Array.In, .Where = Declared.getLocation()});
  const auto Refuse = [&](const Reason &Why, Status State = Status::Refused) {
    for (Proposal &Answer : Answers)
      std::tie(Answer.Why, Answer.State) = std::tie(Why, State);
    Plan.settle(Answers);
  };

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
    Prospects.emplace_back(*Array.In, *Found);
    Layouts.push_back(std::move(*Found));
  }

  Knobs Options = Plan.knobsAt(Declared.getLocation());
  const OrReason<Choice> Chosen = worth(Prospects, Options.number("padding"), Plan.Options);
  if (!Chosen)
    return Refuse(Chosen.reason());
  if (!Chosen->Elements)
    return Refuse(*Chosen->Futile, Status::NoGain);
  const OrReason<EditList> Edits = padRows(Plan.Unit, Plan.Source, Layouts, Chosen->Elements);
  if (!Edits)
    return Refuse(Edits.reason());

  Options.offer("padding", llvm::Twine(Chosen->Elements));
  for (auto [Answer, Rows, Each] : llvm::zip(Answers, Layouts, Prospects)) {
    Answer.Host = Rows.Of.Host;
    Answer.judge(
        {.Window = Answer.In->Model.root().span(),
         .Changed = llvm::map_to_vector(Rows.Accesses, [](const TileAccess &Access) { return Access.At; }),
         .Holds = [&Source = Plan.Source, Own = Rows](Arithmetic &Values) { return holdsFor(Values, Source, Own); },
         .Reshaped = {Rows.Of.Memory},
         .OnlyAddresses = true},
        Rows.Assumption, Chosen->Futile, Plan.Options);
    Answer.Summary = llvm::formatv("rows of '{0}' can be padded by {1} element{2} against bank conflicts",
                                   Declared.getName(), Chosen->Elements, Chosen->Elements == 1 ? "" : "s");
    Answer.Edits = *Edits;
    Answer.AddedShared = Each.added(Chosen->Elements);
    Answer.Knobs = Options.Offered;
  }
  Plan.settle(Answers);
}

void find(Planning &Plan, Kernel &In) {
  for (const Object *Memory : sharedObjectsOf(In.Model))
    if (Memory->Decl->getType()->isArrayType() && Plan.Source.isUserCode(Memory->Decl->getLocation()))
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
          .Propose = padding::propose};
}

} // namespace memlift
