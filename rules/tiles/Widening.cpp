#include "rules/tiles/Widening.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Packing.h"
#include "rules/model/Names.h"
#include "rules/tiles/Halos.h"
#include "rules/tiles/Handover.h"
#include "rules/tiles/Pieces.h"

#include "clang/AST/ASTLambda.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

/// How many of the site's elements make 16 bytes; 0 if it cannot be widened.
unsigned elementsOf(const CopySite &Site) {
  const unsigned Size = Site.Store->Size;
  const bool Plain = !isLambdaCallOperator(Site.Statement->In->Function) && !Site.Lane && Site.Cleared.empty() &&
                     !Site.Destination.Pointer && Site.Loads.size() == 1 &&
                     (Site.Loads[0]->Place ? Site.Loads[0]->Size == Size : !!Site.Source.Pointer);
  return Plain && !isOwnMember(*Site.Store->Place) && !(Site.Loads[0]->Place && isOwnMember(*Site.Loads[0]->Place)) &&
                 Size < WideBytes && llvm::isPowerOf2_32(Size)
             ? WideBytes / Size
             : 0;
}

bool haveOneWidth(ArrayRef<CopySite> Sites) {
  const unsigned Elements = elementsOf(Sites.front());
  return Elements && llvm::all_of(Sites, [&](const CopySite &Site) { return elementsOf(Site) == Elements; });
}

/// Runs a proof for this build, and then for all that keep some conditions, which become a part of the copy's test.
bool proveForEveryBuild(Arithmetic &Today, bool InStages, WideCopy &Copy, Proof Holds) {
  const CopySite &First = Copy.Sites.front();
  const int64_t Elements = elementsOf(First);
  const auto Afresh = [&](Arithmetic &Values) {
    Copy.Needs = {Values, unsigned(Elements)};
    Copy.Fills.clear();
    Copy.Shape.clear();
    return Holds(Values) && (!InStages || llvm::all_of(Copy.Sites, [&](const CopySite &Site) {
             const auto &Tile = *cast<VarDecl>(Site.Store->Targets.front()->Decl);
             return !Copy.testsStagesOf(Tile) ||
                    Copy.Needs.require(Values.sizeOf(Tile.getType(), writtenTypeOf(Tile, Copy.frame(), Copy.frame())),
                                       WideBytes);
           }));
  };
  if (!Afresh(Today))
    return false;
  const OrReason<SmallVector<Condition, 2>> Conditions = findConditions(Today, Afresh);
  if (!Conditions)
    return false;
  Copy.Constants = *Conditions;
  const Frame &In = Copy.frame();
  const WrittenType Written = writtenTypeOf(*First.Store->Place, In, In);
  const std::optional<std::string> Type = spellType(First.Type, Written, In);
  Copy.HasNamedType = Type && isChangeable(Written, Today.model().context());
  SmallVector<const NamedDecl *, 1> Own;
  for (const Mention &Use : Copy.HasNamedType ? mentionsIn(Written.Text) : SmallVector<Mention>())
    if (Use.Decl->getParentFunctionOrMethod())
      Own.push_back(Use.Decl);
  // A run is so many elements long, whatever their size.
  const int64_t Least = Copy.Form == WideCopy::Run ? 1 : First.Store->Size / Copy.Needs.Headroom;
  if (Copy.HasNamedType && Least > 1)
    Copy.Constants.push_back({llvm::formatv("sizeof({0}) >= {1}", *Type, Least), Own});
  for (const auto [Number, Multiple] : Copy.Needs.Constants) {
    const NamedConstant &Named = Today.constants()[Number];
    const std::string Divisor =
        Copy.HasNamedType && Multiple == Elements ? "(16 / sizeof(" + *Type + "))" : std::to_string(Multiple);
    Copy.Constants.push_back({llvm::formatv("{0} % {1} == 0", Named.Text, Divisor), Named.Needs});
  }
  if (!Own.empty())
    Copy.Constants.push_back({"", Own});
  return true;
}

/// Finds the place for the run-time test, and checks that all it names is there.
bool placeTest(const KernelModel &Model, WideCopy &Copy) {
  unsigned Limit = Copy.span().Begin;
  for (const Object *Local : objectsOf(Model, &Copy.frame()))
    if (const ArrayRef<const Node *> Writes = Model.writesOf(*Local);
        Writes.size() > 1 && llvm::is_contained(Copy.Needs.Arguments, Local->Decl))
      Limit = std::min(Limit, Writes[1]->Index);
  const FunctionDecl &Function = *Copy.frame().Function;
  const Node *Body = Copy.Statements.front();
  while (Body && Body->Source != Function.getBody())
    Body = Body->Parent;
  if (!Body)
    return false;
  Copy.TestBefore = Body->Children[positionIn(*Body, Limit)];

  const SourceManager &Sources = Model.context().getSourceManager();
  const auto IsVisible = [&](const Decl *Declared) {
    return Sources.isBeforeInTranslationUnit(Sources.getExpansionLoc(Declared->getLocation()),
                                             Sources.getExpansionLoc(Copy.TestBefore->Source->getBeginLoc()));
  };
  const auto IsInScope = [&](const NamedDecl *Declared) {
    return IsVisible(Declared) &&
           (isa<ParmVarDecl>(Declared) || llvm::any_of(Body->Children, [&](const Node *Statement) {
              return isa<DeclStmt>(Statement->Source) && isDeclaredIn(*Declared, *Statement->Source);
            }));
  };
  const auto CanName = [&](const Condition &Each) { return llvm::all_of(Each.Needs, IsInScope); };
  if (!llvm::all_of(Copy.Constants, CanName) ||
      !llvm::all_of(Copy.Shape, [&](const ShapeTest &Test) { return CanName(Test.Threads); }))
    return false;
  // A dynamic tile's alignment is tested by name. A static one is given what it needs.
  return llvm::all_of(Copy.Needs.Tiles, [&](const VarDecl *Tile) {
    const DeclContext *Owner = Tile->getLexicalDeclContext();
    return Tile->hasExternalStorage() ? Owner == &Function && IsVisible(Tile)
                                      : Owner == &Function || Owner == &Model.kernel();
  });
}

/// One run of the proof for a loop.
class LoopProof {
public:
  LoopProof(Arithmetic &Values, WideCopy &Result)
      : Values(Values), Model(Values.model()), Loop(*Result.Statements.front()),
        Elements(elementsOf(Result.Sites.front())), Head(Values.headOf(*Result.Header.Storage, Loop)), Result(Result),
        Proof(Values, Result, Elements, Head) {}

  bool run() {
    Result.Form = WideCopy::OwnLoop;
    Result.Axes = 0;
    return header() && body() &&
           (Result.Form == WideCopy::OwnLoop || isUpperBound(*cast<Expr>(Loop.condition().Source)));
  }

  /// memlift::widen_halo tests that the loop ends with the tile.
  bool runForHalo() {
    Result.Form = WideCopy::OwnLoop;
    Result.Axes = 0;
    if (!header() || Result.Form != WideCopy::SpreadLoop)
      return false;
    Result.Form = WideCopy::HaloLoop;
    Proof.walkRows(Loop, Values.lengthOf(*matchTileElement(*Result.Sites.front().Store)->Line, *Loop.In));
    return Proof.holdsFor(Loop.body().span());
  }

private:
  /// Either one thread walks over the elements, or the block's threads take them in turns.
  bool header() {
    const Arithmetic::Symbol &Counter = Values.symbol(Head);
    if (!Counter.Start)
      return false;
    if (*Counter.Step == Polynomial(1))
      return Result.Needs.require(*Counter.Start, Elements);

    Result.Form = WideCopy::SpreadLoop;
    unsigned &Axes = Result.Axes;
    Polynomial Threads = 1, Written = 1;
    const Pattern Start = patternOf(Values, *Counter.Start);
    for (const Polynomial &Scale : Start.threadScales()) {
      if (Scale != Threads && !(Axes && expectThreads(Scale)))
        return false;
      const Polynomial Side = Values.specialRegister(std::string("ntid_") + "xyz"[Axes++]);
      Threads = Threads * Side;
      Written = Scale * Side;
    }
    return Axes && (*Counter.Step == Threads || *Counter.Step == Written || expectThreads(*Counter.Step));
  }

  bool expectThreads(const Polynomial &Count) {
    Condition Spelled;
    if (!(Values.today(Count) > 0) || !Values.spell(Count, Spelled.Text, Spelled.Needs))
      return false;
    Result.Shape.push_back({Result.Axes, Spelled});
    return true;
  }

  bool body() {
    const auto *Condition = conditionOf(Loop);
    return Condition && isPure(Model, Loop.condition().span()) && effectsIn(Model, {Loop.condition().span()}).empty() &&
           Proof.decidesByPiece(*Condition, Loop.condition()) && Proof.holdsFor(Loop.body().span());
  }

  /// Whether the condition stays false once it is. Otherwise where a thread stops depends on where it started.
  bool isUpperBound(const Expr &Condition) {
    const auto *Operator = dyn_cast<BinaryOperator>(Condition.IgnoreParenImpCasts());
    if (Proof.isFixed(Condition))
      return true;
    if (Operator && Operator->getOpcode() == BO_LAnd)
      return isUpperBound(*Operator->getLHS()) && isUpperBound(*Operator->getRHS());
    if (!Operator || !Operator->isRelationalOp())
      return false;
    const bool Less = Operator->getOpcode() == BO_LT || Operator->getOpcode() == BO_LE;
    const Expr &Lesser = *(Less ? Operator->getLHS() : Operator->getRHS());
    const Polynomial Value = Values.evaluate(Lesser, *Loop.In, Loop.condition());
    return Proof.isFixed(*(Less ? Operator->getRHS() : Operator->getLHS())) &&
           llvm::none_of((Value - Polynomial::symbol(Head)).symbols(),
                         [&](unsigned Number) { return Values.symbol(Number).Loop == &Loop; }) &&
           (Lesser.getType()->isSignedIntegerType() ||
            llvm::all_of(Value.terms(), [](const auto &Term) { return Term.second > 0; }));
  }

  Arithmetic &Values;
  const KernelModel &Model;
  const Node &Loop;
  const unsigned Elements, Head;
  WideCopy &Result;
  PieceProof Proof;
};

std::optional<WideCopy> widenLoop(Arithmetic &InKernel, bool InStages, const Node &Loop, const CountedLoop &Header,
                                  ArrayRef<CopySite> Sites) {
  const KernelModel &Model = InKernel.model();
  Arithmetic &Today = InKernel.inside(*Loop.In);
  WideCopy Copy = {
      .Statements = {&Loop}, .Header = Header, .Sites = SmallVector<CopySite, 4>(Sites), .Needs = {Today, 1}};
  if (!haveOneWidth(Sites) || !Loop.init().contains(birthOf(Model, *Header.Storage)) ||
      !proveForEveryBuild(Today, InStages, Copy, [&](Arithmetic &Values) { return LoopProof(Values, Copy).run(); }))
    return std::nullopt;
  if (Copy.Form == WideCopy::SpreadLoop && !isUniform(Model, repeated(Loop), Copy.Axes, Header.Storage))
    return std::nullopt;
  return holdsUntested(InKernel, Copy) && placeTest(Model, Copy) ? std::optional(Copy) : std::nullopt;
}

/// Whether something that the statements declare is named after them.
bool declaresForLater(const WideCopy &Copy) {
  SmallVector<const Stmt *> Inside;
  for (const Node *Statement : Copy.Statements)
    Inside.push_back(Statement->Source);
  if (llvm::none_of(Inside, llvm::IsaPred<DeclStmt>))
    return false;
  return llvm::any_of(mentionsIn(Copy.frame().Function->getBody(), Inside), [&](const Mention &Use) {
    return llvm::any_of(Inside, [&](const Stmt *Statement) { return isDeclaredIn(*Use.Decl, *Statement); });
  });
}

/// A tile with too few pieces for one warp saves too few instructions to pay for the test.
bool isSmall(const CopySite &Site) {
  constexpr int64_t WarpOfPieces = int64_t(32) * WideBytes;
  const Object &Tile = *Site.Store->Targets.front();
  return Site.Chunk && !Tile.Dynamic && Tile.Decl &&
         Tile.Decl->getASTContext().getTypeSizeInChars(Tile.Decl->getType()).getQuantity() < WarpOfPieces;
}

std::optional<WideCopy> widenStatements(Arithmetic &InKernel, bool InStages, ArrayRef<const Node *> Statements,
                                        ArrayRef<CopySite> Sites, unsigned Axes) {
  const KernelModel &Model = InKernel.model();
  Arithmetic &Values = InKernel.inside(*Statements.front()->In);
  const unsigned Elements = elementsOf(Sites.front());
  WideCopy Copy = {.Form = WideCopy::Block,
                   .Statements = SmallVector<const Node *, 2>(Statements),
                   .Axes = Axes,
                   .Needs = {Values, Elements}};
  llvm::append_range(Copy.Sites, Sites.take_while([&](const CopySite &Site) { return Copy.contains(*Site.Store); }));
  if (!haveOneWidth(Copy.Sites) || llvm::all_of(Copy.Sites, isSmall))
    return std::nullopt;
  const std::optional<ThreadInputs> Inputs = findThreadInputs(Model, Copy);
  if (!Inputs)
    return std::nullopt;
  Copy.Repeated = Inputs->Repeated;
  Copy.Axes = std::min(Axes, Inputs->Axes);
  const auto Holds = [&](Arithmetic &Any) {
    Copy.Needs.BlockSides.insert('x');
    PieceProof Proof(Any, Copy, Elements, Any.specialRegister("tid_x").symbols().front());
    for (const Node *Read : Inputs->Uniform)
      for (const unsigned Number :
           Any.read(*Read, Read->Place ? Read->Place->getType() : Model.context().VoidPtrTy).symbols())
        Proof.addUniform(Number);
    return Proof.holdsFor(Copy.span());
  };
  if (!declaresForLater(Copy) && proveForEveryBuild(Values, InStages, Copy, Holds) && holdsUntested(InKernel, Copy) &&
      placeTest(Model, Copy))
    return Copy;
  return std::nullopt;
}

/// The largest statements round the first of Sites, and the copies right after them, that a part of the block can run.
std::optional<WideCopy> widenBlock(Arithmetic &Values, bool InStages, ArrayRef<CopySite> Sites) {
  const CopySite &First = Sites.front();
  if (!elementsOf(First))
    return std::nullopt;
  const auto OnlyCopies = [&](const Node &Statement) {
    return !findNode(Values.model(), Statement.span(), [&](const Node &Step) {
      return synchronises(Step) || (Step.What == Node::Read && Step.isMemoryAccess() &&
                                    llvm::none_of(Sites, [&](const CopySite &Site) { return Site.Loads[0] == &Step; }));
    });
  };
  SmallVector<const Node *> Outwards;
  for (const Node *Each = First.Statement; Each && Each->In == First.Statement->In && OnlyCopies(*Each);
       Each = Each->Parent)
    if (Each->Statement && !isa<CompoundStmt>(Each->Source))
      Outwards.push_back(Each);

  for (const Node *Statement : llvm::reverse(Outwards)) {
    ArrayRef<const Node *> Alone = Statement, Together = Statement;
    if (const Node &Parent = *Statement->Parent;
        isa_and_nonnull<CompoundStmt>(Parent.Source) && !isInSwitchBody(Parent)) {
      const auto Holding = [&](const Node &Inner) { return Parent.Children.begin() + positionIn(Parent, Inner.Index); };
      Alone = Together = {Holding(First.origin()), Holding(*Statement) + 1};
      for (const CopySite &Site : Sites.drop_front()) {
        if (!Parent.contains(*Site.Store) || elementsOf(Site) != elementsOf(First) ||
            !std::all_of(Together.end(), Holding(*Site.Store) + 1, [&](const Node *Next) { return OnlyCopies(*Next); }))
          break;
        Together = {Together.begin(), Holding(*Site.Store) + 1};
      }
    }
    std::optional<WideCopy> Copy = widenStatements(Values, InStages, Together, Sites, 3);
    if (!Copy && Alone != Together)
      Copy = widenStatements(Values, InStages, Alone, Sites, 3);
    // Within rows of threads no instruction is saved, but a narrow type has no other way.
    if (!Copy && !First.Chunk)
      Copy = widenStatements(Values, InStages, Alone, Sites, 1);
    if (Copy)
      return Copy;
  }
  return std::nullopt;
}

bool isOneRun(Arithmetic &Values, const WideCopy &Run) {
  const CopySite &First = Run.Sites.front();
  return llvm::all_of(llvm::enumerate(Run.Sites), [&](const auto &Each) {
    const Polynomial Offset = int64_t(Each.index() * First.Store->Size);
    return Values.address(*Each.value().Store) == Values.address(*First.Store) + Offset &&
           sourceAddress(Values, Each.value()) == sourceAddress(Values, First) + Offset;
  });
}

/// Adjacent statements from the front of Sites that copy 16 adjacent bytes.
std::optional<WideCopy> widenRun(Arithmetic &InKernel, bool InStages, ArrayRef<CopySite> Sites) {
  const CopySite &First = Sites.front();
  Arithmetic &Values = InKernel.inside(*First.Statement->In);
  const unsigned Elements = elementsOf(First);
  if (!Elements || Sites.size() < Elements || !isa<CompoundStmt>(First.Statement->Parent->Source))
    return std::nullopt;
  WideCopy Run = {.Sites = SmallVector<CopySite, 4>(Sites.take_front(Elements)), .Needs = {Values, Elements}};
  for (const CopySite &Site : Run.Sites) {
    if (elementsOf(Site) != Elements || Site.Fill || Site.Temporary ||
        Site.Statement->Parent != First.Statement->Parent ||
        (!Run.Statements.empty() && Site.Statement->Index != Run.Statements.back()->End) ||
        !isPure(Values.model(), {Site.Statement->Index, Site.Store->Index}))
      return std::nullopt;
    Run.Statements.push_back(Site.Statement);
  }
  const auto IsAligned = [&](Arithmetic &Any) {
    return Run.Needs.require(Any.address(*First.Store), WideBytes) &&
           Run.Needs.require(sourceAddress(Any, First), WideBytes);
  };
  if (isOneRun(Values, Run) && proveForEveryBuild(Values, InStages, Run, IsAligned) && placeTest(Values.model(), Run))
    return Run;
  return std::nullopt;
}

} // namespace

bool WideCopy::covers(const Node &Store) const {
  return llvm::any_of(Sites, [&](const CopySite &Site) { return Site.Store == &Store; });
}

OrReason<WideCopy> widenHalo(Arithmetic &Values, const Node &Loop, ArrayRef<CopySite> Sites) {
  const KernelModel &Model = Values.model();
  const CopySite &First = Sites.front();
  const std::optional<TileElement> Element = matchTileElement(*First.Store);
  const std::optional<CountedLoop> Header = Element ? matchCountedLoop(Model, Loop) : std::nullopt;
  if (!Header || Loop.In->Caller || !haveOneWidth(Sites) ||
      llvm::any_of(Sites, [&](const CopySite &Site) { return Site.Store->Targets != First.Store->Targets; }))
    return Reason{"its copy loop is not one of the kernel's own that counts through one tile"};
  WideCopy Copy = {
      .Statements = {&Loop}, .Header = *Header, .Sites = SmallVector<CopySite, 4>(Sites), .Needs = {Values, 1}};
  const int64_t Columns = Values.lengthOf(*Element->Line, *Loop.In).constant().value_or(0);
  const unsigned Elements = elementsOf(First);
  for (; Copy.Lead < Elements && Copy.Lead + Elements <= Columns; ++Copy.Lead) {
    if (!proveForEveryBuild(Values, /*InStages=*/false, Copy,
                            [&](Arithmetic &Any) { return LoopProof(Any, Copy).runForHalo(); }))
      continue;
    if (!isUniform(Model, repeated(Loop), Copy.Axes, Header->Storage) || !holdsUntested(Values, Copy))
      return Reason{"its copies cannot pass from one thread to another"};
    if (!placeTest(Model, Copy))
      return Reason{"the test of its alignment has no place where all that it names is declared"};
    return Copy;
  }
  return Reason{"its threads are not seen to take the tile's elements in turns, from rows of aligned 16-byte pieces"};
}

bool holdsUntested(Arithmetic &Values, const WideCopy &Copy) {
  // Both sides of a run's test take its elements to be adjacent.
  if (Copy.Form == WideCopy::Run)
    return isOneRun(Values, Copy);
  return Copy.Form == WideCopy::OwnLoop || mayMoveWork(Values, Copy);
}

bool staysTooNarrow(const CopySite &Site, ArrayRef<WideCopy> Wide) {
  return !Site.Chunk && llvm::none_of(Wide, [&](const WideCopy &Copy) { return Copy.covers(*Site.Store); });
}

std::vector<WideCopy> findWideCopies(Arithmetic &Values, ArrayRef<CopySite> Unordered, bool InStages) {
  SmallVector<CopySite> Ordered(Unordered);
  std::ranges::sort(Ordered, {}, [](const CopySite &Site) { return Site.Store->Index; });
  std::vector<WideCopy> Found;
  for (ArrayRef<CopySite> Sites = Ordered; !Sites.empty();) {
    std::optional<WideCopy> Copy = widenRun(Values, InStages, Sites);
    const Node *Loop = Sites.front().Store->enclosingLoop();
    if (const auto Header = Loop && !Copy ? matchCountedLoop(Values.model(), *Loop) : std::nullopt)
      Copy = widenLoop(Values, InStages, *Loop, *Header,
                       Sites.take_while([&](const CopySite &Site) { return Loop->contains(*Site.Store); }));
    if (!Copy)
      Copy = widenBlock(Values, InStages, Sites);
    Sites = Sites.drop_front(Copy ? Copy->Sites.size() : 1);
    if (Copy)
      Found.push_back(std::move(*Copy));
  }
  return Found;
}

} // namespace memlift
