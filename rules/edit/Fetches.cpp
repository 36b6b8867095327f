#include "rules/edit/Fetches.h"

#include "rules/analysis/Dependence.h"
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

SmallVector<const Node *> loadsInto(const KernelModel &Model, const TileLoop &Loop, const Tile &Filled) {
  llvm::SetVector<const Node *> Loads;
  for (const Node *Store : Filled.Stores)
    for (const Node *Load : loadsFeeding(Model, *Store))
      if (Loop.inPhase(*Load) && isGlobal(Model, *Load))
        Loads.insert(Load);

  // A load that another's expression holds is part of that one's address.
  Loads.remove_if([&, All = Loads](const Node *Load) {
    return llvm::any_of(All, [&](const Node *Other) {
      const auto Outer = expressionOf(Model, *Other), Own = expressionOf(Model, *Load);
      return Outer && Own && Outer->Written != Own->Written && Outer->Nodes.Begin <= Load->Index &&
             Load->Index < Outer->Nodes.End;
    });
  });
  return SmallVector<const Node *>(Loads.getArrayRef());
}

OrReason<Fetch> matchFetch(const KernelModel &Model, const SourceText &Source, TileLoop Loop, const Node &Load) {
  const std::optional<LoadExpression> Written = expressionOf(Model, Load);
  if (Load.Volatile || Load.Atomic)
    return Reason{"the load is volatile or atomic, so it cannot be made early", Load.location(), "it is here"};
  if (!Written)
    return Reason{"its load is inside an intrinsic, from where it cannot be moved", Load.location(),
                  "the load is here"};
  if (!Loop.Skips.empty() && Load.Index < Loop.Skips.back()->Index)
    return Reason{"it is loaded by iterations that then skip their tile", Load.location(), "the load is here"};
  const Frame &Own = *Written->In;
  for (const Node *Outer = &Load; Outer != Loop.Loop; Outer = Outer->Parent)
    if (Outer->Callee && isCalledFrom(&Own, *Outer->Callee))
      Loop.Split.insert(Loop.Split.begin(), Outer);
  for (const Node *Call : Loop.Split)
    if (!canSplit(Source, *Call) || unitOf(Loop, *Call) != Call->Parent)
      return Reason{"its load is in a function that cannot be split into loads and stores; only a plain function that "
                    "returns nothing, is defined above its call and has no preprocessor directive can",
                    Call->location(), "it is called here"};
  Fetch Found = {&Load, *Written, unitOf(Loop, Load), SmallVector<const Node *, 1>(ArrayRef(Loop.Split))};
  bool Movable = Found.Statement->In == &Own && !isComposite(Loop, *Found.Statement) &&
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
  if (!Movable)
    return Reason{"its load is part of a condition, or has side effects", Load.location(), "the load is here"};
  return Found;
}

bool isAmong(const Fetch &Load, ArrayRef<Fetch> Known) {
  return llvm::any_of(Known, [&](const Fetch &Each) {
    return Each.Expression.Written == Load.Expression.Written && Each.Calls == Load.Calls;
  });
}

void splitCallsOf(ArrayRef<Fetch> Loads, TileLoop &Loop) {
  for (const Fetch &Load : Loads)
    for (const Node *Call : Load.Calls)
      if (!llvm::is_contained(Loop.Split, Call))
        Loop.Split.push_back(Call);
}

Snippet underGuards(const SourceText &Source, const Fetch &Load, Snippet Statement) {
  for (const auto &[Condition, Holds] : llvm::reverse(Load.Guards))
    Statement =
        llvm::formatv("if ({0}) ", spellCondition(Source, *cast<Expr>(Condition->Source), Holds)).str() + Statement;
  return Statement;
}

} // namespace memlift
