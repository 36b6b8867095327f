#include "rules/analysis/CountedLoop.h"

#include "rules/analysis/Definitions.h"
#include "rules/analysis/Effects.h"

#include "clang/ASTMatchers/ASTMatchFinder.h"

namespace memlift {

namespace {

/// The operands of a chain of one operator, from the left.
void addOperands(const Expr &Whole, BinaryOperatorKind Opcode, SmallVectorImpl<const Expr *> &Into) {
  const auto *Chain = dyn_cast<BinaryOperator>(Whole.IgnoreParens());
  if (!Chain || Chain->getOpcode() != Opcode)
    return Into.push_back(&Whole);
  addOperands(*Chain->getLHS(), Opcode, Into);
  addOperands(*Chain->getRHS(), Opcode, Into);
}

std::optional<CountedLoop> findCounter(const KernelModel &Model, const Node &Loop) {
  using namespace ast_matchers;
  static const auto Start = expr(unless(initListExpr()), ignoringImpCasts(hasType(isInteger()))).bind("start");
  static const auto Counter = varDecl(hasType(isInteger())).bind("counter");
  static const auto Declared =
      declStmt(hasSingleDecl(varDecl(Counter, hasInitializer(anyOf(Start, initListExpr(hasInit(0, Start)))))));
  static const auto Init =
      stmt(anyOf(Declared, binaryOperator(hasOperatorName("="), hasRHS(Start), hasLHS(declRefExpr(to(Counter))))));
  static const auto Named = ignoringParenImpCasts(declRefExpr(to(Counter)));
  static const auto Advance = expr(
      anyOf(unaryOperator(hasOperatorName("++"), hasUnaryOperand(Named)),
            binaryOperator(hasOperatorName("+="), hasLHS(Named), hasRHS(expr(hasType(isInteger())).bind("step")))));
  const auto *For = dyn_cast_or_null<ForStmt>(Loop.Source);
  const auto Set = For && For->getInit() && For->getInc() ? match(Init, *For->getInit(), Model.context())
                                                          : SmallVector<BoundNodes, 1>();
  if (Set.empty())
    return std::nullopt;
  CountedLoop Found = {.Counter = Set[0].getNodeAs<VarDecl>("counter"), .Start = Set[0].getNodeAs<Expr>("start")};
  // The text of `int i = {0}` has no place for a second variable behind its start.
  if (isa<DeclStmt>(For->getInit()) && Found.Counter->getInitStyle() == VarDecl::CInit &&
      isa<InitListExpr>(Found.Counter->getInit()))
    return std::nullopt;

  SmallVector<const Expr *, 2> Steps;
  addOperands(*For->getInc(), BO_Comma, Steps);
  const Node *Update = nullptr;
  for (const Expr *Each : Steps)
    if (const auto Moves = match(Advance, *Each, Model.context());
        !Moves.empty() && Moves[0].getNodeAs<VarDecl>("counter") == Found.Counter) {
      Update = Model.writeOf(*Each, *Loop.In);
      Found.Step = Moves[0].getNodeAs<Expr>("step");
    }
  if (!Update)
    return std::nullopt;
  for (const Span Part : {Span{Loop.init().Index, Loop.init().End - 1}, Update->Operand})
    if (!isPure(Model, Part) || findNode(Model, Part, [](const Node &Step) { return Step.isMemoryAccess(); }))
      return std::nullopt;
  Found.Storage = Update->Targets[0];
  if (!Update->Whole || Update->isMemoryAccess() || Found.Storage->Escaped ||
      writesIn(Model, repeated(Loop), *Found.Storage).size() != 1)
    return std::nullopt;
  return Found;
}

} // namespace

std::optional<CountedLoop> matchCounter(const KernelModel &Model, const Node &Loop) {
  auto &Known = Model.remembered<llvm::DenseMap<const Node *, std::optional<CountedLoop>>>();
  if (const auto Entry = Known.find(&Loop); Entry != Known.end())
    return Entry->second;
  return Known[&Loop] = findCounter(Model, Loop);
}

std::optional<CountedLoop> matchCountedLoop(const KernelModel &Model, const Node &Loop) {
  const auto *For = dyn_cast_or_null<ForStmt>(Loop.Source);
  const Expr *Step = For ? For->getInc() : nullptr;
  const auto *Several = dyn_cast_or_null<BinaryOperator>(Step ? Step->IgnoreParens() : nullptr);
  return Several && Several->isCommaOp() ? std::nullopt : matchCounter(Model, Loop);
}

const BinaryOperator *constantLimitOf(const KernelModel &Model, const Node &Loop) {
  SmallVector<const Expr *, 2> Tests;
  if (const auto *Condition = dyn_cast_or_null<Expr>(Loop.condition().Source))
    addOperands(*Condition, BO_LAnd, Tests);
  for (const Expr *Each : Tests)
    if (const auto *Test = dyn_cast<BinaryOperator>(Each->IgnoreParens());
        Test && (Test->getOpcode() == BO_LT || Test->getOpcode() == BO_LE) &&
        Test->getRHS()->isIntegerConstantExpr(Model.context()))
      return Test;
  return nullptr;
}

} // namespace memlift
