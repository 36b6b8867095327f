#include "rules/analysis/Widening.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Handover.h"
#include "rules/analysis/Names.h"
#include "rules/analysis/Pieces.h"
#include "rules/analysis/Window.h"

#include "clang/AST/ASTLambda.h"

namespace memlift {
namespace {

/// How many of the site's elements make 16 bytes; 0 if it cannot be widened.
unsigned elementsOf(const CopySite &Site) {
  const unsigned Size = Site.Store->Size;
  const bool Plain = !isLambdaCallOperator(Site.Statement->In->Function) && !Site.Lane && !Site.Destination.Pointer &&
                     Site.Loads.size() == 1 &&
                     (Site.Loads[0]->Place ? Site.Loads[0]->Size == Size : !!Site.Source.Pointer);
  return Plain && Size < WideBytes && llvm::isPowerOf2_32(Size) ? WideBytes / Size : 0;
}

bool haveOneWidth(ArrayRef<CopySite> Sites) {
  const unsigned Elements = elementsOf(Sites.front());
  return Elements && llvm::all_of(Sites, [&](const CopySite &Site) { return elementsOf(Site) == Elements; });
}

bool isNamed(const Stmt &Constant) {
  return Constant.getBeginLoc().isMacroID() || isa<DeclRefExpr, SubstNonTypeTemplateParmExpr>(Constant) ||
         llvm::any_of(Constant.children(), [](const Stmt *Part) { return Part && isNamed(*Part); });
}

/// The largest integer constants in the code that depend on a name: a macro, a constant or a template parameter.
void collectNamedConstants(const Stmt *Source, const ASTContext &Context, SmallVectorImpl<const Expr *> &Found) {
  const auto *Value = dyn_cast_or_null<Expr>(Source);
  if (Value && Value->getType()->isIntegerType() && Value->isPRValue() && Value->isIntegerConstantExpr(Context)) {
    if (isNamed(*Value))
      Found.push_back(Value);
    return;
  }
  if (Source)
    for (const Stmt *Child : Source->children())
      collectNamedConstants(Child, Context, Found);
}

/// The constants in the copy's text, in the variables that it repeats, and in the lengths of its tiles' rows.
void collectNamedConstants(const ASTContext &Context, WideCopy &Copy) {
  if (Copy.Form == WideCopy::Block) {
    for (const VarDecl *Variable : Copy.Repeated)
      collectNamedConstants(Variable->getInit(), Context, Copy.Constants);
    for (const Node *Statement : Copy.Statements)
      collectNamedConstants(Statement->Source, Context, Copy.Constants);
  } else if (Copy.Form != WideCopy::Run) {
    collectNamedConstants(Copy.Statements[0]->condition().Source, Context, Copy.Constants);
    collectNamedConstants(Copy.Statements[0]->body().Source, Context, Copy.Constants);
  }
  for (const VarDecl *Tile : Copy.Needs.Tiles) {
    auto Rows = Tile->getTypeSourceInfo()->getTypeLoc().getAsAdjusted<ArrayTypeLoc>();
    const Expr *Length = nullptr;
    while (Rows && (Rows = Rows.getElementLoc().getAsAdjusted<ArrayTypeLoc>()))
      Length = Rows.getSizeExpr();
    collectNamedConstants(Length, Context, Copy.Constants);
  }
}

/// Finds the place for the run-time test, and checks that all it names is there.
bool placeTest(const KernelModel &Model, WideCopy &Copy) {
  unsigned Limit = Copy.span().Begin;
  for (const Object &Local : Model.objects()) {
    if (Local.Where != Space::Local || Local.Owner != &Copy.frame() ||
        !llvm::is_contained(Copy.Needs.Arguments, Local.Decl))
      continue;
    if (const ArrayRef<const Node *> Writes = Model.writesOf(Local); Writes.size() > 1)
      Limit = std::min(Limit, Writes[1]->Index);
  }
  const FunctionDecl &Function = *Copy.frame().Function;
  const Node *Body = Copy.Statements.front();
  while (Body && Body->Source != Function.getBody())
    Body = Body->Parent;
  if (!Body)
    return false;
  Copy.TestBefore = *llvm::find_if(Body->Children, [&](const Node *Statement) { return Statement->End > Limit; });

  const SourceManager &Sources = Model.context().getSourceManager();
  const auto IsVisible = [&](const Decl *Declared) {
    return Sources.isBeforeInTranslationUnit(Sources.getExpansionLoc(Declared->getLocation()),
                                             Sources.getExpansionLoc(Copy.TestBefore->Source->getBeginLoc()));
  };
  for (ShapeTest &Test : Copy.Shape)
    if (Test.Written &&
        !(Test.Written->isEvaluatable(Model.context()) &&
          llvm::all_of(mentionsIn(Test.Written), [&](const Mention &Use) { return IsVisible(Use.Decl); })))
      Test.Written = nullptr;
  collectNamedConstants(Model.context(), Copy);
  llvm::erase_if(Copy.Constants, [&](const Expr *Constant) {
    return !llvm::all_of(mentionsIn(Constant), [&](const Mention &Use) {
      const DeclContext *Owner = Use.Decl->getParentFunctionOrMethod();
      return IsVisible(Use.Decl) && (!Owner || Owner == &Function);
    });
  });
  // A dynamic tile's alignment is tested by name. A static one is given what it needs.
  return llvm::all_of(Copy.Needs.Tiles, [&](const VarDecl *Tile) {
    const DeclContext *Owner = Tile->getLexicalDeclContext();
    return Tile->hasExternalStorage() ? Owner == &Function && IsVisible(Tile)
                                      : Owner == &Function || Owner == &Model.kernel();
  });
}

class LoopWidener {
public:
  LoopWidener(Arithmetic &InKernel, const Node &Loop, const CountedLoop &Header, ArrayRef<CopySite> Sites)
      : InKernel(InKernel), Values(InKernel.inside(*Loop.In)), Model(Values.model()), Loop(Loop),
        Elements(elementsOf(Sites.front())), Head(Values.headOf(*Header.Storage, Loop)),
        Result{.Form = WideCopy::OwnLoop,
               .Statements = {&Loop},
               .Header = Header,
               .Sites = SmallVector<CopySite, 4>(Sites),
               .Needs = {Values, Elements}},
        Proof(Values, Result, Elements, Head) {}

  std::optional<WideCopy> run() {
    if (haveOneWidth(Result.Sites) && Loop.init().contains(*Model.writesOf(*Result.Header.Storage).front()) &&
        header() && body() && (Result.Form == WideCopy::OwnLoop || maySpread()) && placeTest(Model, Result))
      return Result;
    return std::nullopt;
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
    Polynomial Rest = *Counter.Start, Threads = 1, Written = 1;
    for (const char Axis : {'x', 'y', 'z'}) {
      const Polynomial Index = Values.specialRegister(std::string("tid_") + Axis);
      const Polynomial Scale = Rest.coefficientOf(Index.symbols().front());
      if (Scale == Polynomial(0))
        break;
      if (Scale != Threads && !(Axes && expectThreads(Scale, nullptr)))
        return false;
      const Polynomial Side = Values.specialRegister(std::string("ntid_") + Axis);
      Rest = Rest - Scale * Index;
      Threads = Threads * Side;
      Written = Scale * Side;
      ++Axes;
    }
    return Axes && Rest == Polynomial(0) &&
           (*Counter.Step == Threads || *Counter.Step == Written || expectThreads(*Counter.Step, Result.Header.Step));
  }

  bool expectThreads(const Polynomial &Count, const Expr *Written) {
    const std::optional<int64_t> Threads = Count.constant();
    Result.Shape.push_back({Result.Axes, Threads.value_or(0), Written});
    return Threads > 0;
  }

  bool body() {
    const auto *Condition = dyn_cast_or_null<Expr>(Loop.condition().Source);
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

  bool maySpread() {
    return isUpperBound(*cast<Expr>(Loop.condition().Source)) &&
           isUniform(Model, repeated(Loop), Result.Axes, Result.Header.Storage) && mayMoveWork(InKernel, Result);
  }

  Arithmetic &InKernel, &Values;
  const KernelModel &Model;
  const Node &Loop;
  const unsigned Elements, Head;
  WideCopy Result;
  PieceProof Proof;
};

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

std::optional<WideCopy> widenStatements(Arithmetic &InKernel, ArrayRef<const Node *> Statements,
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
  Copy.Needs.BlockSides.insert('x');
  PieceProof Proof(Values, Copy, Elements, Values.specialRegister("tid_x").symbols().front());
  for (const Node *Read : Inputs->Uniform)
    for (const unsigned Number :
         Values.read(*Read, Read->Place ? Read->Place->getType() : Model.context().VoidPtrTy).symbols())
      Proof.addUniform(Number);
  if (Proof.holdsFor(Copy.span()) && !declaresForLater(Copy) && mayMoveWork(InKernel, Copy) && placeTest(Model, Copy))
    return Copy;
  return std::nullopt;
}

/// The largest statements round the first of Sites, and the copies right after them, that a part of the block can run.
std::optional<WideCopy> widenBlock(Arithmetic &Values, ArrayRef<CopySite> Sites) {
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
      const auto Holding = [&](const Node &Inner) {
        return llvm::find_if(Parent.Children, [&](const Node *Child) { return Child->End > Inner.Index; });
      };
      Alone = Together = {Holding(*First.Loads[0]), Holding(*Statement) + 1};
      for (const CopySite &Site : Sites.drop_front()) {
        if (!Parent.contains(*Site.Store) || elementsOf(Site) != elementsOf(First) ||
            !std::all_of(Together.end(), Holding(*Site.Store) + 1, [&](const Node *Next) { return OnlyCopies(*Next); }))
          break;
        Together = {Together.begin(), Holding(*Site.Store) + 1};
      }
    }
    std::optional<WideCopy> Copy = widenStatements(Values, Together, Sites, 3);
    if (!Copy && Alone != Together)
      Copy = widenStatements(Values, Alone, Sites, 3);
    // Within rows of threads no instruction is saved, but a narrow type has no other way.
    if (!Copy && !First.Chunk)
      Copy = widenStatements(Values, Alone, Sites, 1);
    if (Copy)
      return Copy;
  }
  return std::nullopt;
}

/// Adjacent statements from the front of Sites that copy 16 adjacent bytes.
std::optional<WideCopy> widenRun(Arithmetic &InKernel, ArrayRef<CopySite> Sites) {
  const CopySite &First = Sites.front();
  Arithmetic &Values = InKernel.inside(*First.Statement->In);
  const unsigned Elements = elementsOf(First), Size = First.Store->Size;
  if (!Elements || Sites.size() < Elements || !isa<CompoundStmt>(First.Statement->Parent->Source))
    return std::nullopt;
  const Polynomial To = Values.address(*First.Store), From = sourceAddress(Values, First);
  for (const auto [Index, Site] : llvm::enumerate(Sites.take_front(Elements))) {
    const Polynomial Offset = int64_t(Index * Size);
    if (elementsOf(Site) != Elements || Site.Fill || Site.Temporary ||
        Site.Statement->Parent != First.Statement->Parent ||
        (Index && Site.Statement->Index != Sites[Index - 1].Statement->End) ||
        !isPure(Values.model(), {Site.Statement->Index, Site.Store->Index}) ||
        Values.address(*Site.Store) != To + Offset || sourceAddress(Values, Site) != From + Offset)
      return std::nullopt;
  }
  WideCopy Run = {.Sites = SmallVector<CopySite, 4>(Sites.take_front(Elements)), .Needs = {Values, Elements}};
  for (const CopySite &Site : Run.Sites)
    Run.Statements.push_back(Site.Statement);
  if (Run.Needs.require(To, WideBytes) && Run.Needs.require(From, WideBytes) && placeTest(Values.model(), Run))
    return Run;
  return std::nullopt;
}

} // namespace

bool WideCopy::covers(const Node &Store) const {
  return llvm::any_of(Sites, [&](const CopySite &Site) { return Site.Store == &Store; });
}

bool staysTooNarrow(const CopySite &Site, ArrayRef<WideCopy> Wide) {
  return !Site.Chunk && llvm::none_of(Wide, [&](const WideCopy &Copy) { return Copy.covers(*Site.Store); });
}

std::vector<WideCopy> findWideCopies(Arithmetic &Values, ArrayRef<CopySite> Unordered) {
  SmallVector<CopySite> Ordered(Unordered);
  std::ranges::sort(Ordered, {}, [](const CopySite &Site) { return Site.Store->Index; });
  std::vector<WideCopy> Found;
  for (ArrayRef<CopySite> Sites = Ordered; !Sites.empty();) {
    std::optional<WideCopy> Copy = widenRun(Values, Sites);
    const Node *Loop = Sites.front().Store->enclosingLoop();
    if (const auto Header = Loop && !Copy ? matchCountedLoop(Values.model(), *Loop) : std::nullopt)
      Copy = LoopWidener(Values, *Loop, *Header, Sites.take_while([&](const CopySite &Site) {
               return Loop->contains(*Site.Store);
             })).run();
    if (!Copy)
      Copy = widenBlock(Values, Sites);
    Sites = Sites.drop_front(Copy ? Copy->Sites.size() : 1);
    if (Copy)
      Found.push_back(std::move(*Copy));
  }
  return Found;
}

} // namespace memlift
