#include "rules/edit/Fetches.h"

#include "rules/analysis/Effects.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/edit/Expressions.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

/// Whether the function can be given two copies, with more parameters, that each do a part of its work.
bool canSplit(const SourceText &Source, const Node &Call) {
  const auto *Written = dyn_cast<CallExpr>(Call.Source);
  const auto *Whole = dyn_cast_or_null<Expr>(Call.Parent->Statement ? Call.Parent->Source : nullptr);
  if (!Written || !Whole || Whole->IgnoreImplicit() != Written || !Written->getType()->isVoidType() ||
      !Written->getNumArgs() || !Source.range(*Written->getArg(0)) || !Written->getRParenLoc().isFileID())
    return false;
  const FunctionDecl &Function = *Call.Callee->Function;
  const FunctionTypeLoc Signature = Function.getFunctionTypeLoc();
  return Signature && Signature.getLParenLoc().isFileID() && !Function.isConstexpr() &&
         !checkDuplicable(Source, *Call.Callee) && !Source.findDirective(Source.extent(Function.getSourceRange()));
}

} // namespace

OrReason<Fetch> matchFetch(const KernelModel &Model, const SourceText &Source, const LoopRegion &Loop, const Node &Load,
                           std::optional<LoadExpression> Whole) {
  const std::optional<LoadExpression> Written = Whole ? Whole : expressionOf(Model, Load);
  if (Load.Volatile || Load.Atomic)
    return Reason{"the load is volatile or atomic, so it cannot be made early", Load.location(), "it is here"};
  if (!Written)
    return Reason{"its load is inside an intrinsic, from where it cannot be moved", Load.location(),
                  "the load is here"};
  if (!Loop.Skips.empty() && Load.Index < Loop.Skips.back()->Index)
    return Reason{"it is loaded by iterations that then skip their tile", Load.location(), "the load is here"};
  const Frame &Own = *Written->In;
  SmallVector<const Node *, 1> Calls;
  for (const Node *Outer = &Load; Outer != Loop.Whole; Outer = Outer->Parent)
    if (Outer->Callee == &Own || (Outer->Callee && !Calls.empty()))
      Calls.push_back(Outer);
  std::ranges::reverse(Calls);
  Region Text = {Loop.Whole};
  for (const Node *Call : Calls) {
    Text.Split[Call->Callee] = Call;
    if (!canSplit(Source, *Call) || Text.unitOf(*Call) != Call->Parent)
      return Reason{"its load is in a function that cannot be split into loads and stores; only a plain function that "
                    "returns nothing, is defined above its call and has no preprocessor directive can",
                    Call->location(), "it is called here"};
  }
  Fetch Found = {&Load, *Written, Text.unitOf(Load), Calls};
  bool Movable = Found.Statement->In == &Own && !Text.isComposite(*Found.Statement) &&
                 isa<Expr, DeclStmt>(Found.Statement->Source) && isPure(Model, Written->Nodes) &&
                 !Written->Written->getType()->isPointerType();
  bool Editable = Source.range(*Written->Written) && Source.statement(*Found.Statement);
  for (const Node *Child = &Load; Child != Found.Statement; Child = Child->Parent) {
    const Node &Parent = *Child->Parent;
    Movable &=
        Parent.In != &Own || Parent.Index >= Written->Nodes.Begin || &Parent == Found.Statement || !Parent.Statement;
    if (Parent.What != Node::Branch || Parent.In != &Own || Child == &Parent.condition())
      continue;
    Movable &= isPure(Model, Parent.condition().span());
    Editable &= Source.range(*Parent.condition().Source).has_value();
    Found.Guards.insert(Found.Guards.begin(), {&Parent.condition(), Child == Parent.Children[1]});
  }
  if (!Editable)
    return writtenByMacro(Load.location());
  if (!Source.statement(*Found.Statement)->contains(*Source.range(*Written->Written)))
    return Reason{"its load is in a default argument", Load.location(), "the load is here"};
  if (!Movable)
    return Reason{"its load is part of a condition, or has side effects", Load.location(), "the load is here"};
  return Found;
}

bool isAmong(const Fetch &Load, ArrayRef<Fetch> Known) {
  return llvm::any_of(Known, [&](const Fetch &Each) {
    return Each.Expression.Written == Load.Expression.Written && Each.Calls == Load.Calls;
  });
}

Snippet underGuards(const SourceText &Source, const Fetch &Load, Snippet Statement) {
  for (const auto &[Condition, Holds] : llvm::reverse(Load.Guards))
    Statement =
        llvm::formatv("if ({0}) ", spellCondition(Source, *cast<Expr>(Condition->Source), Holds)).str() + Statement;
  return Statement;
}

} // namespace memlift
