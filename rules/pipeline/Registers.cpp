// Whether a tile's loads can be made a tile ahead into registers. Its stores stay as and where they are.
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Names.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/edit/Expressions.h"
#include "rules/pipeline/Schedule.h"

#include "clang/ASTMatchers/ASTMatchFinder.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using namespace ast_matchers;

constexpr unsigned MaxRegisters = 64;

bool isLiteral(const Expr &Operand, unsigned Value) {
  const auto *Literal = dyn_cast<IntegerLiteral>(Operand.IgnoreParenImpCasts());
  return Literal && Literal->getValue() == Value && Literal->getLocation().isFileID();
}

/// Whether the expression has one value throughout the loop, and means the same anywhere in its body.
bool isFixedIn(const KernelModel &Model, const Expr &Operand, const Node &Loop) {
  const auto Declared = declarationsIn(*Loop.In->Function);
  return llvm::all_of(mentionsIn(&Operand), [&](const Mention &Use) {
    const auto Hides = [&](const NamedDecl *Other) {
      return Other->getDeclName() == Use.Decl->getDeclName() && isDeclaredIn(*Other, *Loop.Source);
    };
    return llvm::none_of(Declared, Hides) && !findNode(Model, Loop.span(), [&](const Node &Write) {
             return Write.What == Node::Write &&
                    llvm::any_of(Write.Targets, [&](const Object *Local) { return Local->Decl == Use.Decl; });
           });
  });
}

/// For `for (i = start; ...; i += step)`, the iteration's number is `(i - start) / step`.
std::optional<FetchDimension> dimensionOf(Kernel &In, const SourceText &Source, const Node &Loop, const Node &Load) {
  const auto Counter = ignoringParenImpCasts(declRefExpr(to(varDecl(equalsBoundNode("counter")))));
  const auto Start = expr().bind("start");
  const auto Matcher = forStmt(
      hasLoopInit(anyOf(declStmt(hasSingleDecl(varDecl(hasType(isInteger()), hasInitializer(Start)).bind("counter"))),
                        binaryOperator(hasOperatorName("="), hasRHS(Start),
                                       hasLHS(declRefExpr(to(varDecl(hasType(isInteger())).bind("counter"))))))),
      hasIncrement(anyOf(unaryOperator(hasOperatorName("++"), hasUnaryOperand(Counter)),
                         binaryOperator(hasOperatorName("+="), hasLHS(Counter), hasRHS(expr().bind("step"))))));
  const auto Matches = match(Matcher, *Loop.Source, In.Model.context());
  if (Matches.empty() || !isPure(In.Model, {Loop.init().Index + 1, Loop.init().End - 1}) ||
      findNode(In.Model, Loop.init().span(), [](const Node &Step) { return Step.isMemoryAccess(); }) ||
      findNode(In.Model, Loop.step().span(),
               [](const Node &Step) { return Step.isMemoryAccess() || synchronises(Step); }))
    return std::nullopt;
  const auto &Variable = *Matches[0].getNodeAs<VarDecl>("counter");
  const auto *First = Matches[0].getNodeAs<Expr>("start"), *Step = Matches[0].getNodeAs<Expr>("step");
  for (const Expr *Operand : {First, Step})
    if (Operand && (!Source.range(*Operand) || !isFixedIn(In.Model, *Operand, Loop) ||
                    !Operand->getType()->isIntegerType() || isa<InitListExpr>(Operand)))
      return std::nullopt;
  if (llvm::any_of(declarationsIn(*Loop.In->Function), [&](const NamedDecl *Other) {
        return Other->getDeclName() == Variable.getDeclName() && isDeclaredIn(*Other, *Loop.body().Source);
      }))
    return std::nullopt;

  const Polynomial Done = In.Values.counter(Loop);
  const Facts Known = In.Values.guardsOf(Load);
  FetchDimension Found = {&Loop, Variable.getNameAsString(), 1};
  while (!In.Values.isNonNegative(Polynomial(Found.Size - 1) - Done, Known))
    if (++Found.Size > MaxRegisters)
      return std::nullopt;
  const ArrayRef<const Node *> Updates =
      writesIn(In.Model, repeated(Loop), *Loop.step().Children.back()->Targets.front());
  if (Updates.size() != 1 || (Step && !In.Values.isNonNegative(In.Values.evaluate(*Step, *Loop.In, Loop.step()) - 1)))
    return std::nullopt;
  const bool Divides = Step && !isLiteral(*Step, 1);
  if (!isLiteral(*First, 0))
    Found.Index = llvm::formatv(Divides ? "({0} - {1})" : "{0} - {1}", Found.Index, spellOperand(Source, *First));
  if (Divides)
    Found.Index += " / " + spellOperand(Source, *Step);
  return Found;
}

OrReason<Fetch> matchFetch(const KernelModel &Model, const SourceText &Source, const TileLoop &Loop, const Node &Load) {
  const std::optional<LoadExpression> Written = expressionOf(Model, Load);
  if (Load.Volatile || Load.Atomic)
    return Reason{"the load is volatile or atomic, so it cannot be made early", Load.location(), "it is here"};
  if (!Written || Written->In != &Loop.host())
    return Reason{"its load is inside a function or intrinsic, from where it cannot be moved into registers",
                  Load.location(), "the load is here"};
  Fetch Found = {&Load, *Written, unitOf(Loop, Load)};
  bool Movable = !isComposite(*Found.Statement) && isa<Expr, DeclStmt>(Found.Statement->Source) &&
                 isPure(Model, Written->Nodes) && !Written->Written->getType()->isPointerType();
  bool Editable = Source.range(*Written->Written) && Source.statement(*Found.Statement);
  for (const Node *Child = &Load; Child != Found.Statement; Child = Child->Parent) {
    const Node &Parent = *Child->Parent;
    Movable &= Parent.In != &Loop.host() || Parent.Index >= Written->Nodes.Begin || &Parent == Found.Statement ||
               !Parent.Statement;
    if (Parent.What != Node::Branch || Parent.In != &Loop.host() || Child == &Parent.condition())
      continue;
    Movable &= isPure(Model, Parent.condition().span());
    Editable &= Source.range(*Parent.condition().Source).has_value();
    Found.Guards.insert(Found.Guards.begin(), {&Parent.condition(), Child == Parent.Children[1]});
  }
  if (!Editable)
    return writtenByMacro(Load.location());
  if (!Movable)
    return Reason{"its load is part of a condition, or has side effects", Load.location(), "the load is here"};
  return Found;
}

} // namespace

OrReason<RegisterTile> fetchTile(Kernel &In, const SourceText &Source, const TileLoop &Loop, const Tile &Filled) {
  llvm::SetVector<const Node *> Loads;
  for (const Node *Store : Filled.Stores)
    for (const Node *Load : loadsFeeding(In.Model, *Store))
      if (Loop.inPhase(*Load) && isGlobal(In.Model, *Load))
        Loads.insert(Load);

  RegisterTile Result;
  Result.Filled = &Filled;
  for (const Node *Load : Loads) {
    const OrReason<Fetch> Found = matchFetch(In.Model, Source, Loop, *Load);
    if (!Found)
      return Found.reason();
    if (llvm::any_of(Result.Fetches,
                     [&](const Fetch &Each) { return Each.Expression.Written == Found->Expression.Written; }))
      continue;
    uint64_t Words = llvm::divideCeil(In.Model.context().getTypeSize(Found->Expression.Written->getType()), 32);
    auto &Dimensions = Result.Dimensions[Load];
    for (const Node *Inner = Load->enclosingLoop(); Inner != Loop.Loop; Inner = Inner->enclosingLoop()) {
      const std::optional<FetchDimension> Dimension = dimensionOf(In, Source, *Inner, *Load);
      if (!Dimension)
        return Reason{"its copy loop has no small, constant bound, so its values do not fit registers",
                      Inner->location(), "the loop is here"};
      Dimensions.insert(Dimensions.begin(), *Dimension);
      Words *= Dimension->Size;
    }
    if (Result.Registers + Words > MaxRegisters)
      return Reason{llvm::formatv("it would take each thread more than {0} registers", MaxRegisters)};
    Result.Registers += Words;
    Result.Fetches.push_back(*Found);
  }
  return Result;
}

} // namespace memlift
