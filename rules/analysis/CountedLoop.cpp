#include "rules/analysis/CountedLoop.h"

#include "rules/analysis/Definitions.h"
#include "rules/analysis/Effects.h"

#include "clang/ASTMatchers/ASTMatchFinder.h"

namespace memlift {

std::optional<CountedLoop> matchCountedLoop(const KernelModel &Model, const Node &Loop) {
  using namespace ast_matchers;
  static const auto Counter = ignoringParenImpCasts(declRefExpr(to(varDecl(equalsBoundNode("counter")))));
  static const auto Start = expr(unless(initListExpr()), ignoringImpCasts(hasType(isInteger()))).bind("start");
  static const auto Declared =
      declStmt(hasSingleDecl(varDecl(hasType(isInteger()), hasInitializer(Start)).bind("counter")));
  static const auto Assigned = binaryOperator(hasOperatorName("="), hasRHS(Start),
                                              hasLHS(declRefExpr(to(varDecl(hasType(isInteger())).bind("counter")))));
  static const auto Header =
      forStmt(hasLoopInit(anyOf(Declared, Assigned)),
              hasIncrement(anyOf(unaryOperator(hasOperatorName("++"), hasUnaryOperand(Counter)),
                                 binaryOperator(hasOperatorName("+="), hasLHS(Counter),
                                                hasRHS(expr(hasType(isInteger())).bind("step"))))));
  const auto Matches = match(Header, *Loop.Source, Model.context());
  if (Matches.empty())
    return std::nullopt;

  for (const Node *Part : {&Loop.init(), &Loop.step()})
    if (!isPure(Model, {Part->Index, Part->End - 1}) ||
        findNode(Model, Part->span(), [](const Node &Step) { return Step.isMemoryAccess(); }))
      return std::nullopt;
  const Node &Update = *Loop.step().Children.back();
  if (!Update.Whole || Update.Targets[0]->Escaped || writesIn(Model, repeated(Loop), *Update.Targets[0]).size() != 1)
    return std::nullopt;
  return CountedLoop{Matches[0].getNodeAs<VarDecl>("counter"), Update.Targets[0], Matches[0].getNodeAs<Expr>("start"),
                     Matches[0].getNodeAs<Expr>("step")};
}

} // namespace memlift
