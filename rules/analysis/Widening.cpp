#include "rules/analysis/Widening.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Names.h"
#include "rules/analysis/Overlap.h"
#include "rules/analysis/Window.h"

namespace memlift {
namespace {

/// How many of the site's elements make 16 bytes; 0 if it cannot be widened.
unsigned elementsOf(const CopySite &Site) {
  const unsigned Size = Site.Store->Size;
  const bool Plain = !Site.Statement->In->Caller && !Site.Lane && !Site.Destination.Pointer && Site.Loads.size() == 1 &&
                     Site.Loads[0]->Place && Site.Loads[0]->Size == Size;
  return Plain && Size < WideBytes && llvm::isPowerOf2_32(Size) ? WideBytes / Size : 0;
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

/// Finds the place for the run-time test, and checks that all it names is there.
bool placeTest(const KernelModel &Model, WideCopy &Copy) {
  unsigned Limit = Copy.Sites.front().Store->Index;
  for (const Object &Local : Model.objects()) {
    if (Local.Where != Space::Local || !llvm::is_contained(Copy.Needs.Arguments, Local.Decl))
      continue;
    if (const ArrayRef<const Node *> Writes = Model.writesOf(Local); Writes.size() > 1)
      Limit = std::min(Limit, Writes[1]->Index);
  }
  const Node &Body = *Model.root().Children.back();
  Copy.TestBefore = *llvm::find_if(Body.Children, [&](const Node *Statement) { return Statement->End > Limit; });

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
  if (Copy.Loop) {
    collectNamedConstants(Copy.Loop->condition().Source, Model.context(), Copy.Constants);
    collectNamedConstants(Copy.Loop->body().Source, Model.context(), Copy.Constants);
    llvm::erase_if(Copy.Constants, [&](const Expr *Constant) {
      return !llvm::all_of(mentionsIn(Constant), [&](const Mention &Use) { return IsVisible(Use.Decl); });
    });
  }
  // A dynamic tile's alignment is tested by name. A static one is given what it needs.
  return llvm::all_of(Copy.Needs.Tiles, [&](const VarDecl *Tile) {
    const bool InKernel = Tile->getLexicalDeclContext() == &Model.kernel();
    return InKernel && (!Tile->hasExternalStorage() || IsVisible(Tile));
  });
}

class LoopWidener {
public:
  LoopWidener(Arithmetic &Values, const Node &Loop, const CountedLoop &Header, ArrayRef<CopySite> Sites)
      : Values(Values), Model(Values.model()), Loop(Loop), Elements(elementsOf(Sites.front())),
        Head(Values.headOf(*Header.Storage, Loop)),
        Result{.Loop = &Loop, .Header = Header, .Sites = SmallVector<CopySite, 4>(Sites), .Needs = {Values, Elements}} {
  }

  std::optional<WideCopy> run() {
    if (Elements && Loop.init().contains(*Model.writesOf(*Result.Header.Storage).front()) && header() && body() &&
        (!Result.Spread || mayMoveWork()) && placeTest(Model, Result))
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

    Result.Spread = true;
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
    Result.Shape.push_back({Axes, Threads.value_or(0), Written});
    return Threads > 0;
  }

  /// Whether the symbol has one value for all the elements of a 16-byte piece.
  bool isSameAcrossPiece(unsigned Number) {
    const Arithmetic::Symbol &Each = Values.symbol(Number);
    if (!Each.Loop || !Loop.contains(*Each.Loop))
      return true;
    return Each.Floor && stepsWithCounter(Each.Floor->first, 1) && isSameAcrossPiece(Each.Floor->second) &&
           Result.Needs.require(Each.Floor->second, Elements);
  }

  bool isSameAcrossPiece(const Polynomial &Value) {
    return !Value.overflowed() &&
           llvm::all_of(Value.symbols(), [&](unsigned Number) { return isSameAcrossPiece(Number); });
  }

  /// Whether Value is Size times the counter, plus a whole number of pieces.
  bool stepsWithCounter(const Polynomial &Value, int64_t Size) {
    const Polynomial Rest = Value - Polynomial::symbol(Head) * Size;
    return isSameAcrossPiece(Rest) && Result.Needs.require(Rest, Elements * Size);
  }

  bool isFixed(const Expr &Value) const {
    return llvm::none_of(mentionsIn(&Value), [&](const Mention &Use) { return isDeclaredIn(*Use.Decl, *Loop.Source); });
  }

  /// Whether the condition goes the same way for all the elements of a piece.
  bool decidesByPiece(const Expr &Condition, const Node &At) {
    const Expr *Bare = Condition.IgnoreParenImpCasts();
    if (isFixed(*Bare))
      return true;
    if (const auto *Not = dyn_cast<UnaryOperator>(Bare); Not && Not->getOpcode() == UO_LNot)
      return decidesByPiece(*Not->getSubExpr(), At);
    if (const auto *Name = dyn_cast<DeclRefExpr>(Bare); Name && Name->getType()->isBooleanType()) {
      const Node *Read = Model.readOf(*Name, *At.In);
      const ArrayRef<const Node *> Writes = Read ? Model.writesOf(*Read->Targets[0]) : ArrayRef<const Node *>();
      return Writes.size() == 1 && Writes[0]->Value && decidesByPiece(*Writes[0]->Value, *Writes[0]);
    }
    const auto *Operator = dyn_cast<BinaryOperator>(Bare);
    if (Operator && Operator->isLogicalOp())
      return decidesByPiece(*Operator->getLHS(), At) && decidesByPiece(*Operator->getRHS(), At);
    if (!Operator || !Operator->isComparisonOp() || !Operator->getLHS()->getType()->isIntegerType())
      return false;

    Polynomial Left = Values.evaluate(*Operator->getLHS(), *At.In, At),
               Right = Values.evaluate(*Operator->getRHS(), *At.In, At);
    BinaryOperatorKind Opcode = Operator->getOpcode();
    if (Left.coefficientOf(Head) == Polynomial(0)) {
      std::swap(Left, Right);
      Opcode = BinaryOperator::reverseComparisonOp(Opcode);
    }
    if (Left.coefficientOf(Head) == Polynomial(0))
      return isSameAcrossPiece(Left) && isSameAcrossPiece(Right);
    // Each side is looked at alone, since an unsigned one may wrap.
    return !Operator->isEqualityOp() && stepsWithCounter(Left, 1) && isSameAcrossPiece(Right) &&
           Result.Needs.require(Right + (Opcode == BO_LE || Opcode == BO_GT), Elements);
  }

  bool fill(const Node &Store) {
    const auto *Whole = dyn_cast_or_null<Expr>(Store.Parent->Statement);
    Result.Fills.push_back(&Store);
    return Whole && Whole->IgnoreImplicit() == Store.Source && Store.In == Loop.In && Store.Value &&
           isFixed(*Store.Value) && llvm::any_of(Result.Sites, [&](const CopySite &Site) {
             return Site.Store->Targets == Store.Targets &&
                    Model.context().hasSameUnqualifiedType(Site.Type, Store.Place->getType());
           });
  }

  bool step(const Node &Step) {
    if (synchronises(Step) || Step.What == Node::Output || Step.What == Node::Switch ||
        (Step.In == Loop.In && (Step.What == Node::Loop || Step.What == Node::Jump)))
      return false;
    if (Step.What == Node::Branch && Step.In == Loop.In) {
      const auto *Condition = dyn_cast_or_null<Expr>(Step.condition().Source);
      return Condition && decidesByPiece(*Condition, Step.condition());
    }
    if (!Step.isAccess())
      return true;
    if (!Step.isMemoryAccess())
      return Step.What == Node::Read || llvm::all_of(Step.Targets, [&](const Object *Local) {
               return Loop.body().contains(*Model.writesOf(*Local).front());
             });
    const bool Copies =
        llvm::any_of(Result.Sites, [&](const CopySite &Site) { return Site.Store == &Step || Site.Loads[0] == &Step; });
    return (Copies || (Step.What == Node::Write && fill(Step))) &&
           stepsWithCounter(Values.address(Step), WideBytes / Elements);
  }

  bool body() {
    const auto *Condition = dyn_cast_or_null<Expr>(Loop.condition().Source);
    const auto Fits = [&](const CopySite &Site) {
      return elementsOf(Site) == Elements && (!Site.Fill || isFixed(*Site.Fill));
    };
    return Condition && llvm::all_of(Result.Sites, Fits) && isPure(Model, Loop.condition().span()) &&
           effectsIn(Model, {Loop.condition().span()}).empty() && decidesByPiece(*Condition, Loop.condition()) &&
           llvm::all_of(Model.nodes(Loop.body()), [&](const Node &Step) { return step(Step); });
  }

  /// Every thread that shares the loop must reach it with the same values, and none may rely on which slots are its
  /// own.
  bool mayMoveWork() {
    if (!isUniform(Model, repeated(Loop), Axes, Result.Header.Storage) || !isReachedTogether(Model, Loop, Axes))
      return false;
    const Steps Own = effectsIn(Model, {Loop.span()});
    Steps Beside = effectsBefore(Model, Loop);
    Beside.append(effectsAfter(Model, Loop));
    const Node *Outer = Loop.enclosingLoop();
    const bool InSameRound =
        !Outer || (Outer->body().Children.size() && isBarrierStatement(Model, *Outer->body().Children.back()) &&
                   !hasContinue(Model, *Outer) && !Outer->enclosingLoop());
    return llvm::all_of(Beside, [&](const Node *Other) {
      if (Other->What != Node::Write || !Other->onlyTouches(Space::Shared) || Loop.contains(*Other))
        return !conflict(Other, Own);
      // Two threads cannot write one slot, or the original would race.
      return llvm::all_of(Own, [&](const Node *Mine) {
        return !mayAlias(*Mine, *Other) ||
               (InSameRound && overlapInThread(Values, *Mine, *Other, nullptr) == Overlap::No);
      });
    });
  }

  Arithmetic &Values;
  const KernelModel &Model;
  const Node &Loop;
  const unsigned Elements, Head;
  unsigned Axes = 0; ///< How many of x, y and z the loop is spread over.
  WideCopy Result;
};

/// Adjacent statements from the front of Sites that copy 16 adjacent bytes.
std::optional<WideCopy> widenRun(Arithmetic &Values, ArrayRef<CopySite> Sites) {
  const CopySite &First = Sites.front();
  const unsigned Elements = elementsOf(First), Size = First.Store->Size;
  if (!Elements || Sites.size() < Elements || !isa<CompoundStmt>(First.Statement->Parent->Source))
    return std::nullopt;
  const Polynomial To = Values.address(*First.Store), From = Values.address(*First.Loads[0]);
  for (const auto [Index, Site] : llvm::enumerate(Sites.take_front(Elements))) {
    const Polynomial Offset = int64_t(Index * Size);
    if (elementsOf(Site) != Elements || Site.Fill || Site.Temporary ||
        Site.Statement->Parent != First.Statement->Parent ||
        (Index && Site.Statement->Index != Sites[Index - 1].Statement->End) ||
        !isPure(Values.model(), {Site.Statement->Index, Site.Store->Index}) ||
        Values.address(*Site.Store) != To + Offset || Values.address(*Site.Loads[0]) != From + Offset)
      return std::nullopt;
  }
  WideCopy Run = {.Sites = SmallVector<CopySite, 4>(Sites.take_front(Elements)), .Needs = {Values, Elements}};
  if (Run.Needs.require(To, WideBytes) && Run.Needs.require(From, WideBytes) && placeTest(Values.model(), Run))
    return Run;
  return std::nullopt;
}

} // namespace

bool WideCopy::covers(const Node &Store) const {
  return llvm::any_of(Sites, [&](const CopySite &Site) { return Site.Store == &Store; });
}

std::vector<WideCopy> findWideCopies(Arithmetic &Values, ArrayRef<CopySite> Unordered) {
  SmallVector<CopySite> Ordered(Unordered);
  std::ranges::sort(Ordered, {}, [](const CopySite &Site) { return Site.Store->Index; });
  std::vector<WideCopy> Found;
  for (ArrayRef<CopySite> Sites = Ordered; !Sites.empty();) {
    std::optional<WideCopy> Copy = widenRun(Values, Sites);
    const Node *Loop = Sites.front().Store->enclosingLoop();
    if (const auto Header = Loop && !Copy && !Loop->In->Caller ? matchCountedLoop(Values.model(), *Loop) : std::nullopt)
      Copy = LoopWidener(Values, *Loop, *Header, Sites.take_while([&](const CopySite &Site) {
               return Loop->contains(*Site.Store);
             })).run();
    Sites = Sites.drop_front(Copy ? Copy->Sites.size() : 1);
    if (Copy)
      Found.push_back(std::move(*Copy));
  }
  return Found;
}

} // namespace memlift
