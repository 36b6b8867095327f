// A glvalue and a pointer to it both lower to the same set of objects, so `&` and `*` change nothing here.
#include "rules/model/Lowering.h"

#include "clang/AST/ASTLambda.h"
#include "clang/AST/ExprConcepts.h"

namespace memlift {
namespace {

Objects only(Object *Memory) {
  Objects One;
  One.insert(Memory);
  return One;
}

bool capturesByCopy(const FunctionDecl &Function, const ValueDecl &Variable) {
  const auto *Method = dyn_cast<CXXMethodDecl>(&Function);
  if (!Method || !Method->getParent()->isLambda())
    return false;
  return llvm::any_of(Method->getParent()->captures(), [&](const LambdaCapture &Capture) {
    return Capture.capturesVariable() && Capture.getCapturedVar() == &Variable &&
           Capture.getCaptureKind() == LCK_ByCopy;
  });
}

bool usesThis(const Stmt *Source) {
  return Source && (isa<CXXThisExpr>(Source) || llvm::any_of(Source->children(), usesThis));
}

} // namespace

Lowering::Evaluated Lowering::evaluate(const Expr &Source) {
  const unsigned Begin = Model.Nodes.size();
  Objects Points = expression(Source);
  return {std::move(Points), {Begin, unsigned(Model.Nodes.size())}, &Source, Current};
}

Objects Lowering::operands(const Stmt &Source) {
  Objects Points;
  for (const Stmt *Child : Source.children())
    if (const auto *Operand = dyn_cast_or_null<Expr>(Child))
      Points.set_union(expression(*Operand));
  return Points;
}

Objects Lowering::name(const DeclRefExpr &Reference) {
  if (const auto *Binding = dyn_cast<BindingDecl>(Reference.getDecl()))
    return Binding->getBinding() ? expression(*Binding->getBinding()) : only(unknown());
  const auto *Variable = dyn_cast<VarDecl>(Reference.getDecl());
  if (!Variable)
    return {};

  // A lambda's body names the variable itself, unless it or a lambda round it holds a copy.
  const Frame *Owner = Current;
  if (Variable->hasLocalStorage() && !Variable->hasAttr<CUDASharedAttr>()) {
    for (; Owner && (Variable->isInitCapture() || Variable->getDeclContext() != Owner->Function);
         Owner = Owner->Caller) {
      if (!Owner->Function->Encloses(Current->Function) || !capturesByCopy(*Owner->Function, *Variable))
        continue;
      return loadObject(thisOf(*Owner), Reference, Context.VoidPtrTy);
    }
    if (!Owner) {
      if (Reference.isNonOdrUse())
        return only(object(Variable, nullptr, {.Where = Space::Constant, .Decl = Variable}));
      return contents(loadObject(thisOf(*Current), Reference, Context.VoidPtrTy), Context.VoidPtrTy);
    }
  }
  Object *Memory = variable(*Variable, *Owner);
  if (!Variable->getType()->isReferenceType())
    return only(Memory);
  return loadObject(Memory, Reference, Context.VoidPtrTy);
}

Objects Lowering::valueOf(const Expr &Place) {
  // Each arm of `c ? a : b` gets a load of its own, under its own condition.
  const auto *Choice = dyn_cast<ConditionalOperator>(KernelModel::bare(Place));
  if (Choice && Choice->isGLValue() && !Place.getType().isVolatileQualified())
    return choice(*Choice, *Choice->getCond(), Choice->getTrueExpr(), Choice->getFalseExpr(), &Lowering::valueOf);
  return load(evaluate(Place));
}

Objects Lowering::cast(const CastExpr &Cast) {
  const Expr &Operand = *Cast.getSubExpr();
  switch (Cast.getCastKind()) {
  case CK_LValueToRValue:
    if (const auto *Name = dyn_cast<DeclRefExpr>(Operand.IgnoreParens());
        Name && Name->isNonOdrUse() == NOUR_Constant && Name->getType()->isArithmeticType())
      return {};
    [[fallthrough]];
  case CK_LValueToRValueBitCast:
    return valueOf(Operand);
  case CK_IntegralToPointer: {
    Objects Points = expression(Operand);
    return Points.empty() ? only(unknown()) : Points;
  }
  case CK_PointerToBoolean:
  case CK_IntegralToBoolean:
  case CK_IntegralToFloating:
  case CK_NullToPointer:
  case CK_ToVoid:
    expression(Operand);
    return {};
  default:
    return expression(Operand);
  }
}

Objects Lowering::choice(const Expr &Source, const Expr &Condition, const Expr *Then, const Expr *Else,
                         Objects (Lowering::*Lower)(const Expr &)) {
  Scope Branch(*this, Node::Branch, &Source);
  part({&Condition});
  Objects Points;
  for (const Expr *Arm : {Then, Else}) {
    Scope Part(*this, Node::Sequence, Arm);
    if (Arm)
      Points.set_union((this->*Lower)(*Arm));
  }
  return Points;
}

Objects Lowering::binary(const BinaryOperator &Operator) {
  const Expr &Left = *Operator.getLHS(), &Right = *Operator.getRHS();
  if (Operator.getOpcode() == BO_LAnd)
    return choice(Operator, Left, &Right, nullptr);
  if (Operator.getOpcode() == BO_LOr)
    return choice(Operator, Left, nullptr, &Right);

  if (Operator.isAssignmentOp()) {
    Evaluated Value = evaluate(Right);
    const Evaluated Place = evaluate(Left);
    if (Operator.isCompoundAssignmentOp()) {
      if (Left.getType()->isPointerType())
        Value.Points.clear();
      load(Place);
      Value.Source = nullptr;
      Value.Nodes.End = Model.Nodes.size();
    }
    store(Operator, Place, Value);
    return Place.Points;
  }

  Objects Points = expression(Left);
  Objects Second = expression(Right);
  if (Operator.isCommaOp())
    return Second;
  const bool LeftPoints = Left.getType()->isPointerType(), RightPoints = Right.getType()->isPointerType();
  if (Operator.isComparisonOp() || (LeftPoints && RightPoints))
    return {};
  // An offset, wherever it came from, leaves a pointer in the object that it was in.
  if (LeftPoints || Operator.isPtrMemOp())
    return Points;
  if (RightPoints)
    return Second;
  Points.set_union(Second);
  return Points;
}

Objects Lowering::unary(const UnaryOperator &Operator) {
  if (!Operator.isIncrementDecrementOp())
    return expression(*Operator.getSubExpr());
  const Evaluated Place = evaluate(*Operator.getSubExpr());
  Objects Old = load(Place);
  store(Operator, Place, {.Nodes = {Place.Nodes.Begin, unsigned(Model.Nodes.size())}});
  return Operator.isGLValue() ? Place.Points : Old;
}

Objects Lowering::expression(const Expr &Source) {
  if (const auto *Reference = dyn_cast<DeclRefExpr>(&Source))
    return name(*Reference);
  if (const auto *Cast = dyn_cast<CastExpr>(&Source))
    return cast(*Cast);
  if (const auto *Operator = dyn_cast<BinaryOperator>(&Source))
    return binary(*Operator);
  if (const auto *Operator = dyn_cast<UnaryOperator>(&Source))
    return unary(*Operator);
  if (const auto *Call = dyn_cast<CallExpr>(&Source))
    return call(*Call);
  if (const auto *Construction = dyn_cast<CXXConstructExpr>(&Source))
    return construct(*Construction);
  // No build runs the condition of an `if constexpr`, or a template's argument.
  if (isa<ConstantExpr>(Source) && Source.isPRValue() && Source.getType()->isArithmeticType())
    return {};
  if (const auto *Choice = dyn_cast<ConditionalOperator>(&Source))
    return choice(Source, *Choice->getCond(), Choice->getTrueExpr(), Choice->getFalseExpr());

  if (const auto *Element = dyn_cast<ArraySubscriptExpr>(&Source)) {
    Objects Points = expression(*Element->getBase());
    expression(*Element->getIdx());
    return Points;
  }
  if (const auto *Member = dyn_cast<MemberExpr>(&Source)) {
    Evaluated Base = evaluate(*Member->getBase());
    if (const auto *Static = dyn_cast<VarDecl>(Member->getMemberDecl()))
      return only(variable(*Static, *Current));
    if (!Member->getMemberDecl()->getType()->isReferenceType())
      return Base.Points;
    Base.Source = nullptr;
    access(Node::Read, &Source, Base, QualType());
    return contents(Base.Points, Context.VoidPtrTy);
  }
  if (isa<CXXThisExpr>(Source)) {
    Objects This = loadObject(thisOf(*Current), Source, Context.VoidPtrTy);
    // In a lambda this is the closure, which holds either the enclosing object's address or a copy of it.
    if (isLambdaCallOperator(Current->Function))
      This.set_union(contents(This, Context.VoidPtrTy));
    return This;
  }
  if (const auto *Temporary = dyn_cast<MaterializeTemporaryExpr>(&Source)) {
    initialise(temporary(Temporary), Temporary, evaluate(*Temporary->getSubExpr()));
    return only(temporary(Temporary));
  }
  if (const auto *Property = dyn_cast<PseudoObjectExpr>(&Source); Property && Property->getResultExpr())
    return expression(*Property->getResultExpr());
  if (const auto *Value = dyn_cast<OpaqueValueExpr>(&Source); Value && Value->getSourceExpr())
    return expression(*Value->getSourceExpr());
  if (const auto *Default = dyn_cast<CXXDefaultArgExpr>(&Source))
    return expression(*Default->getExpr());
  if (const auto *Default = dyn_cast<CXXDefaultInitExpr>(&Source)) {
    // An aggregate has no constructor, whose frame would hold its `this`.
    if (!isa<CXXConstructorDecl>(Current->Function) ||
        Current->Function->getParent() != Default->getField()->getParent())
      if (usesThis(Default->getExpr()))
        refuse("a default initialiser in an aggregate uses another member, which memlift does not follow",
               Default->getExpr()->getBeginLoc());
    return expression(*Default->getExpr());
  }
  if (const auto *Block = dyn_cast<StmtExpr>(&Source)) {
    statement(Block->getSubStmt());
    if (Source.getType()->isVoidType() || Source.getType()->isFloatingType())
      return {};
    refuse("the kernel takes a value from a statement expression, which memlift does not follow", Source.getBeginLoc());
    return {};
  }
  if (isa<StringLiteral, PredefinedExpr, SourceLocExpr>(Source))
    return only(object(&Context, nullptr, {.Where = Space::Constant}));
  if (isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr, TypeTraitExpr, SizeOfPackExpr, ConceptSpecializationExpr,
          RequiresExpr, OffsetOfExpr, IntegerLiteral, FloatingLiteral, CharacterLiteral, CXXBoolLiteralExpr,
          CXXNullPtrLiteralExpr, GNUNullExpr, ImplicitValueInitExpr, CXXScalarValueInitExpr, ArrayInitIndexExpr>(
          Source))
    return {};
  if (isa<ParenExpr, FullExpr, SubstNonTypeTemplateParmExpr, InitListExpr, CXXParenListInitExpr, LambdaExpr,
          ArrayInitLoopExpr, CXXStdInitializerListExpr, CXXRewrittenBinaryOperator, ExtVectorElementExpr>(Source))
    return operands(Source);

  if (isa<CXXBindTemporaryExpr>(Source))
    refuse("the kernel has a temporary with a destructor, which memlift does not follow", Source.getBeginLoc());
  escape(operands(Source));
  leaf(Node::Opaque, &Source);
  Model.StrayPointers = true;
  return only(unknown());
}

} // namespace memlift
