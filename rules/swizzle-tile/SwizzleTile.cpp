// memlift-swizzle-tile: the pieces of each 128 bytes of a shared array change places, so that a column lies in
// different banks. That takes no more memory, and no knowledge of the rows. One tile, in all instantiations, makes one
// finding.
#include "rules/analysis/Effects.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Pattern.h"
#include "rules/analysis/Population.h"
#include "rules/analysis/Profile.h"
#include "rules/analysis/Swizzled.h"
#include "rules/cost/Banks.h"
#include "rules/cost/Workload.h"
#include "rules/plan/Planning.h"
#include "rules/swizzle-tile/Addresses.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift::swizzle {
namespace {

constexpr unsigned LeastPiece = 4, LongestStride = 4096;
/// As shares of the tile's wavefronts: what a swizzle may leave of them at most, and by how much two that do about as
/// well may differ.
constexpr double MostLeft = 0.75, Tolerance = 0.02;

const Object &memoryOf(const Occurrence &Array) { return *Array.match<const Object *>(); }
const VarDecl &variableOf(const Object &Memory) { return *cast<VarDecl>(Memory.Decl); }

bool isDynamicArray(const NamedDecl *Declared) {
  return isa<VarDecl>(Declared) && Declared->hasAttr<CUDASharedAttr>() && cast<VarDecl>(Declared)->hasExternalStorage();
}

/// Each kernel has its own dynamic memory, and is the place for it unless it declares a name for that itself.
const NamedDecl &siteOf(const KernelModel &Model, const Object &Memory) {
  if (!Memory.Dynamic)
    return *Memory.Decl;
  const ArrayRef<const NamedDecl *> Own = declarationsIn(Model.frames().front());
  const auto *First = llvm::find_if(Own, isDynamicArray);
  return First == Own.end() ? Model.kernel() : **First;
}

/// Those of the first launch. An address that is made of data has made-up conflicts, which any change would move.
SmallVector<const MemoryUse *> regularUsesOf(const Occurrence &Array) {
  SmallVector<const MemoryUse *> Found;
  Arithmetic &Values = Array.In->Values;
  // A pointer that is not understood is still one start for all lanes.
  const auto Scatters = [&](unsigned Number) {
    const Node *Read = Values.symbol(Number).Origin;
    return (coordinatesOf(Values, Polynomial::symbol(Number)) & MadeOf::Data) &&
           !(Read && Read->Place && Read->Place->getType()->isPointerType());
  };
  for (const MemoryUse &Use : workloadsOf(*Array.In)->front().Uses)
    if (const Node &Access = Array.In->Model.node(Use.Node);
        Access.touches(memoryOf(Array)) && llvm::none_of(addressOf(Values, Access).value_or(0).symbols(), Scatters))
      Found.push_back(&Use);
  return Found;
}

struct Candidate {
  Swizzle By;
  double Left = 0; ///< The share of the wavefronts that it leaves.
};

/// For each size of piece, the stride that leaves the fewest wavefronts.
SmallVector<Candidate, 3> findCandidates(ArrayRef<const MemoryUse *> Uses, bool IsDynamic) {
  const auto Wavefronts = [&](Swizzle By) {
    double Sum = 0;
    for (const MemoryUse *Use : Uses)
      Sum += Use->Instructions * Use->Bytes / Use->ElementBytes *
             wavefrontsOf(permuted(Use->Offsets, By), Use->ElementBytes);
    return Sum;
  };
  // As it is, the compiler may join the accesses.
  double Plain = 0;
  for (const MemoryUse *Use : Uses)
    Plain += Use->Instructions * Use->Wavefronts;
  SmallVector<Candidate, 3> Found;
  for (unsigned Piece = LeastPiece; Piece <= WideBytes; Piece *= 2) {
    Candidate &Best = Found.emplace_back(Swizzle(), HUGE_VAL);
    for (unsigned Stride = LineBytes; Stride <= (IsDynamic ? LineBytes : LongestStride); Stride *= 2) {
      const Swizzle By = {Piece, IsDynamic ? 0 : Stride};
      if (const double Left = Wavefronts(By) / std::max(Plain, 1.0); Left < Best.Left)
        Best = {By, Left};
    }
  }
  return Found;
}

bool helps(const Candidate &Each) { return Each.Left <= MostLeft; }

bool hasConflicts(const MemoryUse *Use) {
  return Use->Wavefronts * LineBytes > std::max(Use->Bytes, LeastPiece) * WarpLanes;
}

/// Whether the first launch has only assumed a value, and no other bears out that it is a multiple of the banks.
bool isAssumed(Kernel &In, unsigned Number) {
  const Arithmetic::Symbol &Symbol = In.Values.symbol(Number);
  const auto *Parameter = dyn_cast_or_null<ParmVarDecl>(Symbol.Argument);
  // Such as a member of a struct that the kernel is given.
  if (!Parameter)
    return Symbol.Origin && !Symbol.Loop;
  const unsigned Index = Parameter->getFunctionScopeIndex();
  if (const std::vector<int64_t> &Used = workloadsOf(In)->front().Arguments; Index < Used.size() && Used[Index])
    return false;
  SmallVector<int64_t> Given;
  for (const ExpectedLaunch &Launch : In.Expected)
    if (Index < Launch.Arguments.size() && Launch.Arguments[Index].Value)
      Given.push_back(*Launch.Arguments[Index].Value);
  return Given.empty() || llvm::any_of(Given, [](int64_t Each) { return Each % WarpLanes; });
}

/// Whether an assumed value sets how far apart the lanes are.
bool hasAssumedStride(Kernel &In, const Polynomial &Address) {
  Arithmetic &Values = In.Values;
  const auto Varies = [&](unsigned Number) {
    return coordinatesOf(Values, Polynomial::symbol(Number)) & MadeOf::ThreadIndex;
  };
  const auto IsGuess = [&](unsigned Number) {
    return !Varies(Number) && llvm::any_of(partsOf(Values, Polynomial::symbol(Number)),
                                           [&](unsigned Part) { return isAssumed(In, Part); });
  };
  SmallVector<Polynomial> Sums = {Address};
  for (const unsigned Part : partsOf(Values, Address)) {
    Sums.push_back(Values.symbol(Part).Start.value_or(0));
    llvm::append_range(Sums, operationOf(Values, Part).Operands);
  }
  return llvm::any_of(Sums, [&](const Polynomial &Sum) {
    return llvm::any_of(llvm::make_first_range(Sum.terms()), [&](const Polynomial::Monomial &Term) {
      return llvm::any_of(Term, Varies) && llvm::any_of(Term, IsGuess);
    });
  });
}

/// No key suits every row length: rows of an odd one have no conflicts, and any swizzle gives them some.
std::optional<Reason> checkRowLength(const Occurrence &Array) {
  for (const MemoryUse *Use : regularUsesOf(Array))
    if (const Node &Access = Array.In->Model.node(Use->Node);
        hasConflicts(Use) && hasAssumedStride(*Array.In, addressOf(Array.In->Values, Access).value_or(0)))
      return Reason{"its bank conflicts depend on a row length that may be odd, and then a swizzle adds some; add a "
                    "'// memlift-launch:' line with your real sizes",
                    Access.location(), "the access is here"};
  return std::nullopt;
}

/// Whether text that this build leaves out names a dynamic array. The model knows them all by the name of the first.
bool hidesDynamicArray(const Frame &In) {
  const auto IsHidden = [&](const NamedDecl *Declared) {
    return isDynamicArray(Declared) && hiddenNamesIn(In).contains(Declared->getName());
  };
  ASTContext &Context = In.Function->getASTContext();
  for (const DeclContext *Outer = In.Function->getParent(); Outer; Outer = Outer->getParent())
    for (const StringRef Name : hiddenNamesIn(In).keys())
      if (Outer->isFileContext() && llvm::any_of(Outer->lookup(&Context.Idents.get(Name)), IsHidden))
        return true;
  return llvm::any_of(declarationsIn(In), IsHidden);
}

/// Why the tile may have an access that the model does not list.
std::optional<Reason> findUnseenAccess(const KernelModel &Model, const Object &Memory) {
  if (Memory.Escaped)
    return Reason{"its address is stored, or goes to an asynchronous copy or a function that memlift cannot see into"};
  for (const Node &Step : Model.nodes()) {
    if ((Step.What == Node::Opaque || Step.What == Node::Async) && isReachableUnseen(Memory))
      return Reason{"code that memlift cannot see into may use dynamic shared memory too", Step.location(), "here"};
    if (Step.isAccess() && (Step.Targets.empty() || Step.touches(Space::Unknown)) &&
        (Model.hasStrayPointers() || isa_and_nonnull<AsmStmt>(Step.Source)))
      return Reason{"an access whose address cannot be traced may reach it", Step.location(), "the access is here"};
  }
  for (const Node *Call : userCallsOf(Model))
    if (Memory.Dynamic && hidesDynamicArray(*Call->Callee))
      return Reason{"the rewrite has to hold in every build, and code that this one leaves out uses it",
                    Call->Callee->Function->getLocation(), "in this function"};
  return std::nullopt;
}

/// Why a name for dynamic memory may not begin where the header's does. ptxas places each by its own alignment, which
/// is at least 16 bytes.
std::optional<Reason> checkDynamicStart(const KernelModel &Model) {
  const ASTContext &Context = Model.context();
  const auto IsNamed = [&](const AlignedAttr *Declared) {
    const Expr *Bytes = Declared->isAlignmentExpr() ? Declared->getAlignmentExpr() : nullptr;
    return Bytes && (!isa<IntegerLiteral, UnaryExprOrTypeTraitExpr>(Bytes->IgnoreImpCasts()) ||
                     !macroThatIs(Bytes->getSourceRange(), Context).empty());
  };
  for (const Node *Call : userCallsOf(Model))
    for (const Mention &Use : mentionsIn(*Call->Callee)) {
      if (!isDynamicArray(Use.Decl))
        continue;
      const auto &Array = *cast<VarDecl>(Use.Decl);
      if (llvm::any_of(Array.redecls(), [&](const VarDecl *Each) {
            return !Each->getType()->isIncompleteArrayType() || Context.getDeclAlign(Each).getQuantity() > WideBytes ||
                   llvm::any_of(Each->specific_attrs<AlignedAttr>(), IsNamed);
          }))
        return Reason{"an array of it has a size, or an alignment that is named or over 16 bytes, and may not begin "
                      "where dynamic shared memory does",
                      Array.getLocation(), "it is declared here"};
    }
  return std::nullopt;
}

bool isWholeLines(Arithmetic &Values, const VarDecl &Array, const Frame &Host) {
  const WrittenType Written = writtenTypeOf(Array, Host, Values.scope());
  return Values.keepsSize(Array.getType(), Written) &&
         llvm::all_of(Values.sizeOf(Array.getType(), Written).terms(),
                      [](const auto &Term) { return Term.second % LineBytes == 0; });
}

/// A tile in one kernel that can be swizzled.
struct Tile {
  Kernel *In;
  const Object *Memory;
  const Frame *Host;
  std::vector<Address> Addresses;
  uint64_t Slack = 0; ///< What its alignment may leave unused.
};

std::optional<Reason> placeStaticTile(const SourceText &Source, Tile &Found) {
  const KernelModel &Model = Found.In->Model;
  const VarDecl &Variable = variableOf(*Found.Memory);
  const auto Host = llvm::find_if(
      Model.frames(), [&](const Frame &Each) { return Each.Function == Variable.getParentFunctionOrMethod(); });
  if (Host == Model.frames().end())
    return Reason{"it is declared outside the kernel, where other code can use it; declare it in the kernel"};
  Found.Host = &*Host;
  if (!isWholeLines(Found.In->Values, Variable, *Host))
    return Reason{"its size is not a multiple of 128 bytes, so pieces of its last line would leave it"};
  if (!Variable.getLocation().isFileID() ||
      Source.text(Source.extent(Variable.getAttr<CUDASharedAttr>()->getLocation())) != "__shared__")
    return Reason{"a macro declares it, and it has to be aligned to 128 bytes; write the declaration out"};
  const ArrayRef<const Object *> All = sharedObjectsOf(Model);
  const auto IsRagged = [&](const Object *Each) {
    return !Each->Dynamic && Model.context().getTypeSizeInChars(Each->Decl->getType()).getQuantity() % LineBytes;
  };
  Found.Slack = llvm::count_if(All, IsRagged) * LineBytes;
  if (Found.Slack && (Found.In->HasUnseenShared || Found.In->Demand.SharedBytes + Found.Slack > SharedMemoryLimit))
    return Reason{"aligned to 128 bytes, it could take the kernel past its limit on shared memory"};
  return std::nullopt;
}

OrReason<Tile> legal(const SourceText &Source, const Occurrence &Array) {
  const KernelModel &Model = Array.In->Model;
  Tile Found = {Array.In, &memoryOf(Array), &Model.frames().front()};
  if (Model.unsupported())
    return *Model.unsupported();
  if (!Model.context().getLangOpts().CPlusPlus14)
    return Reason{"rewritten code needs C++14 or later"};
  if (std::optional<Reason> Why = findUnseenAccess(Model, *Found.Memory))
    return *Why;
  OrReason<std::vector<Address>> Addresses = findAddresses(Model, Source, *Found.Memory);
  if (!Addresses)
    return Addresses.reason();
  Found.Addresses = std::move(*Addresses);
  if (std::optional<Reason> Why = Found.Memory->Dynamic ? checkDynamicStart(Model) : placeStaticTile(Source, Found))
    return *Why;
  return Found;
}

/// An access stays as wide as it is. The toolkit's own follow from the type that they are given, which
/// memlift::swizzled looks at itself, but for a pointer's and a cast's.
bool keepsWidth(Arithmetic &Values, const SourceText &Source, const Address &Of) {
  const Node &Access = *Of.Access;
  if (Access.Place && Source.isUserCode(Access.In->Function->getLocation()))
    return Values.keepsSize(Access.Place->getType(), writtenTypeOf(*Access.Place, *Access.In, Values.scope()));
  const auto Keeps = [&](const Expr *Given, const Frame *In) {
    if (Given->isGLValue())
      return Values.keepsSize(Given->getType(), writtenTypeOf(*Given, *In, Values.scope()));
    const QualType Pointee = Given->getType()->getPointeeType();
    return Pointee.isNull() || Values.keepsSize(Pointee, writtenPointeeOf(*Given, *In, Values.scope()));
  };
  const Expr &Given = *Of.Text.Written;
  const QualType Pointee = Of.Form == Address::Pointer ? Given.getType()->getPointeeType() : QualType();
  return llvm::all_of(Of.Casts, [&](const auto &Cast) { return Keeps(Cast.first, Cast.second); }) &&
         (Pointee.isNull() || Values.keepsSize(Pointee, writtenPointeeOf(Given, *Of.In, Values.scope())));
}

bool holdsFor(Arithmetic &Values, const SourceText &Source, const Tile &Of) {
  return (Of.Memory->Dynamic || isWholeLines(Values, variableOf(*Of.Memory), *Of.Host)) &&
         llvm::all_of(Of.Addresses, [&](const Address &Each) { return keepsWidth(Values, Source, Each); });
}

/// The accesses to an address that an earlier one has too. The compiler may leave no instruction for them.
llvm::DenseSet<const Node *> findRepeats(ArrayRef<Tile> Tiles) {
  llvm::DenseSet<const Node *> Repeats;
  for (const Tile &Each : Tiles) {
    std::set<Polynomial> Seen;
    for (const Address &Place : Each.Addresses)
      if (!Seen.insert(*addressOf(Each.In->Values, *Place.Access)).second)
        Repeats.insert(Place.Access);
  }
  return Repeats;
}

Proposal describe(const SourceText &Source, const Tile &Of, Swizzle By) {
  Proposal Answer = {.In = Of.In,
                     .Host = Of.Host,
                     .Where = siteOf(Of.In->Model, *Of.Memory).getLocation(),
                     .Summary =
                         llvm::formatv("{0} can be swizzled in pieces of {1} bytes against bank conflicts",
                                       Of.Memory->Dynamic ? "dynamic shared memory" : Of.Memory->name(), By.PieceBytes),
                     .Makes = {.AddedShared = Of.Slack},
                     .Knobs = {{"swizzle", std::to_string(By.PieceBytes)}}};
  Answer.RestsOn = {.Window = Of.In->Model.root().span(),
                    .Changed = llvm::map_to_vector(Of.Addresses, std::mem_fn(&Address::Access)),
                    .Holds = [&Source, &Of](Arithmetic &Values) { return holdsFor(Values, Source, Of); },
                    .Reshaped = {Of.Memory},
                    .OnlyAddresses = true};
  Relayout &Moved = Answer.Makes.Layouts.emplace_back(Relayout{.Swizzled = By});
  llvm::append_range(Moved.Accesses, llvm::map_range(Answer.RestsOn.Changed, std::mem_fn(&Node::Index)));
  return Answer;
}

void proposeAll(Planning &Plan, ArrayRef<Occurrence> Arrays) {
  const KernelModel &Model = Arrays.front().In->Model;
  const Object &Memory = memoryOf(Arrays.front());
  const Knobs Site = Plan.knobsAt(siteOf(Model, Memory).getLocation());
  const std::optional<unsigned> Asked = Site.number("swizzle");
  const auto Refuse = [&](const Reason &Why, bool IsFutile = false) {
    Plan.settle(llvm::map_to_vector<1>(Arrays, [&](const Occurrence &Array) {
      return Proposal{.In = Array.In,
                      .Where = siteOf(Model, Memory).getLocation(),
                      .Why = Why,
                      .Futile = IsFutile ? std::optional(Why) : std::nullopt};
    }));
  };
  SmallVector<const MemoryUse *> Uses;
  for (const Occurrence &Array : Arrays)
    llvm::append_range(Uses, regularUsesOf(Array));
  if (!Asked && llvm::none_of(Uses, hasConflicts))
    return;
  SmallVector<Candidate, 3> Candidates = findCandidates(Uses, Memory.Dynamic);
  if (!Asked && llvm::none_of(Candidates, helps))
    return;

  std::vector<Tile> Tiles;
  std::vector<Address> All;
  for (const Occurrence &Array : Arrays) {
    OrReason<Tile> Found = legal(Plan.Source, Array);
    if (!Found)
      return Refuse(Found.reason());
    llvm::append_range(All, Found->Addresses);
    Tiles.push_back(std::move(*Found));
  }
  const unsigned Widest = std::ranges::max(All, {}, &Address::Bytes).Bytes;
  if (Asked && Asked < Widest)
    return Refuse({llvm::formatv("pieces of {0} bytes would split an access of {1}", *Asked, Widest)});
  llvm::erase_if(Candidates, [&](const Candidate &Each) {
    return Asked ? Each.By.PieceBytes != Asked : Each.By.PieceBytes < Widest || !helps(Each);
  });
  if (Candidates.empty())
    return Refuse({"no swizzle that keeps its wide accesses whole removes its bank conflicts"}, true);

  // The largest piece that does about as well as any, since a later rule widens a copy only within a piece.
  const double Least = std::ranges::min(Candidates, {}, &Candidate::Left).Left;
  while (Candidates.back().Left > Least + Tolerance)
    Candidates.pop_back();
  const Swizzle By = Candidates.back().By;
  OrReason<EditList> Edits = wrapAddresses(Plan.Unit, Plan.Source, All, findRepeats(Tiles), By);
  if (const auto *Declared = dyn_cast<VarDecl>(&siteOf(Model, Memory)); Edits && Declared)
    declareSwizzle(Plan.Source, *Declared, By, *Edits);
  std::vector<Proposal> Answers;
  for (const auto &[Each, Array] : llvm::zip(Tiles, Arrays)) {
    Answers.emplace_back(describe(Plan.Source, Each, By)).take(Edits);
    Answers.back().Futile = Edits ? checkRowLength(Array) : std::nullopt;
  }
  Plan.settle(Answers);
}

void find(Planning &Plan, Kernel &In) {
  for (const Object *Memory : sharedObjectsOf(In.Model)) {
    const ArrayRef<const Node *> Accesses = accessesOf(In.Model, *Memory);
    if (!Accesses.empty() && Plan.looksAt(In, *Accesses.front()) && Memory->Decl->getType()->isArrayType() &&
        Plan.Source.isUserCode(siteOf(In.Model, *Memory).getLocation()) && !In.Taken.contains(Accesses.front()) &&
        !isSwizzled(In.Values, *Memory))
      Plan.add(siteOf(In.Model, *Memory).getLocation(), {&In, nullptr, Memory});
  }
}

} // namespace
} // namespace memlift::swizzle

namespace memlift {

Rule swizzleTileRule() {
  return {.Name = "memlift-swizzle-tile",
          .LeftAlone = "tile not swizzled",
          .When = Phase::Layout,
          .Knobs = {{"swizzle", {"4", "8", "16"}}},
          .InKernel = SiteProof{.Effects = ReadsShared,
                                .Noun = "tile",
                                .Manner = " as far as a read of it",
                                .Anywhere = true,
                                .CutsConflicts = true},
          .Find = swizzle::find,
          .Propose = swizzle::proposeAll};
}

} // namespace memlift
