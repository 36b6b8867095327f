#include "rules/analysis/Votes.h"

#include "rules/analysis/Dependence.h"

namespace memlift {
namespace {

const CallExpr *voteIn(const KernelModel &Model, const Node &Statement) {
  const Node *Barrier = findSync(Model, Statement.span(), {Node::Barrier});
  if (!Barrier || !isa_and_nonnull<Expr, DeclStmt, IfStmt>(Statement.Source) || !runsOnceIn(Model, *Barrier, Statement))
    return nullptr;
  const auto [Call, In] = toolkitCallOf(*Barrier);
  const auto DoesMore = [&](const Node &Step) {
    return (&Step != Barrier && synchronises(Step)) || Step.isMemoryAccess() || Step.isContinue();
  };
  const bool IsVote =
      llvm::is_contained({"__syncthreads_count", "__syncthreads_and", "__syncthreads_or"}, calleeNameOf(Call));
  return IsVote && In == Statement.In && !findNode(Model, Statement.span(), DoesMore) ? Call : nullptr;
}

/// Whether evaluating it once more, just before its statement, does nothing and gives the same. ptxas may fuse two
/// copies of floating-point arithmetic in different ways.
bool canRepeat(const Stmt &Source) {
  const auto *Binary = dyn_cast<BinaryOperator>(&Source);
  const auto *Unary = dyn_cast<UnaryOperator>(&Source);
  if (isa<CallExpr, StmtExpr, CXXConstructExpr>(Source) || (Unary && Unary->isIncrementDecrementOp()) ||
      (Binary && (Binary->isAssignmentOp() || Binary->getType()->isFloatingType())))
    return false;
  return isa<PseudoObjectExpr>(Source) ||
         llvm::all_of(Source.children(), [](const Stmt *Part) { return !Part || canRepeat(*Part); });
}

/// The variable that the statement declares, to hold all of the vote's result, or whether it is zero.
const VarDecl *holderOf(const Node &Statement, const CallExpr &Vote) {
  const auto *Declaration = dyn_cast<DeclStmt>(Statement.Source);
  const auto *Variable =
      Declaration && Declaration->isSingleDecl() ? dyn_cast<VarDecl>(Declaration->getSingleDecl()) : nullptr;
  if (!Variable || !Variable->hasInit() || Variable->getInit()->IgnoreParenImpCasts() != &Vote)
    return nullptr;
  const QualType Type = Variable->getType();
  return Type->isIntegerType() && (Type->isBooleanType() || Variable->getASTContext().getIntWidth(Type) >= 16)
             ? Variable
             : nullptr;
}

} // namespace

bool isVoteStatement(const KernelModel &Model, const Node &Statement) { return voteIn(Model, Statement); }

std::optional<VotedExit> matchVotedExit(const KernelModel &Model, const Node &Jump) {
  const Node *Test = guardOf(Model, Jump), *Loop = Test ? Test->enclosingLoop() : nullptr;
  const auto *If =
      Loop && Test->Parent == &Loop->body() && !Jump.isContinue() ? dyn_cast<IfStmt>(Test->Source) : nullptr;
  if (!If || If->getElse() || If->getInit() || If->getConditionVariable() || exitsOf(Model, *Test) != Steps{&Jump})
    return std::nullopt;
  const unsigned Position = positionIn(Loop->body(), Test->Index);
  const bool IsApart = Position && !findSync(Model, Test->span());
  VotedExit Found = {IsApart ? Loop->body().Children[Position - 1] : Test, Test, &Jump};
  const CallExpr *Vote = voteIn(Model, *Found.Vote);
  const VarDecl *Holder = Vote && IsApart ? holderOf(*Found.Vote, *Vote) : nullptr;
  if (!Vote || (IsApart && !Holder))
    return std::nullopt;

  // The condition is the result, its negation, or a comparison of it with what all threads have alike.
  const Expr *Result = If->getCond()->IgnoreParenImpCasts(), *Other = nullptr;
  BinaryOperatorKind Opcode = BO_NE;
  if (const auto *Not = dyn_cast<UnaryOperator>(Result); Not && Not->getOpcode() == UO_LNot) {
    Opcode = BO_EQ;
    Result = Not->getSubExpr()->IgnoreParenImpCasts();
  } else if (const auto *Binary = dyn_cast<BinaryOperator>(Result); Binary && Binary->isComparisonOp()) {
    Opcode = Binary->getOpcode();
    Result = Binary->getLHS()->IgnoreParenImpCasts();
    Other = Binary->getRHS();
  }
  if (const auto *Name = dyn_cast<DeclRefExpr>(Result); Holder ? !Name || Name->getDecl() != Holder : Result != Vote)
    return std::nullopt;
  const Node *Read = Holder ? Model.readOf(*Result, *Test->In) : Model.hiddenReadOf(*Vote, *Test->In);
  if (Other && (!Other->getType()->isIntegerType() || !canRepeat(*Other) || !Read ||
                !isUniform(Model, {Read->End, Test->condition().End})))
    return std::nullopt;

  // In another build, a macro may name another kind of vote.
  if (Vote->getCallee()->getExprLoc().isMacroID())
    return Found;
  const Expr &Predicate = *Vote->getArg(0)->IgnoreImpCasts();
  if (findNode(Model, Test->condition().span(), std::mem_fn(&Node::isMemoryAccess)) || !canRepeat(Predicate) ||
      !Predicate.getType()->isIntegerType() || Model.context().getIntWidth(Predicate.getType()) > 32)
    return Found;
  const auto *Literal = dyn_cast_or_null<IntegerLiteral>(Other ? Other->IgnoreImpCasts() : nullptr);
  const bool WithZero = !Other || (Literal && Literal->getValue() == 0 && Literal->getLocation().isFileID());
  const StringRef Kind = calleeNameOf(Vote).rsplit('_').second;
  // One thread's yes keeps a count or an `or` from zero. Its no keeps an `and` at zero, and a count below the block.
  if (WithZero && Opcode == (Kind == "and" ? BO_NE : BO_EQ)) {
    Found.Predicate = &Predicate;
    Found.GoesOnIf = Kind != "and";
  } else if (!WithZero && Kind == "count" && (Opcode == BO_EQ || Opcode == BO_GE) &&
             !(Holder && Holder->getType()->isBooleanType())) {
    Found.Predicate = &Predicate;
    Found.Quorum = Other;
  }
  return Found;
}

} // namespace memlift
