// The terms for expressions and accesses. Bounding.cpp has those for variables.
#include "rules/analysis/Bounding.h"

#include "rules/analysis/ChosenParameters.h"

#include "clang/AST/ASTLambda.h"
#include "llvm/Support/SaveAndRestore.h"

namespace memlift {
namespace {

/// For an element of an array, that array. People go past the end of `rows[0]`, and of an array of one.
const Expr *arrayOf(const KernelModel &Model, const Expr &Place) {
  const auto *Subscript = dyn_cast<ArraySubscriptExpr>(&Place);
  const Expr *Array = Subscript ? Subscript->getBase()->IgnoreParenImpCasts() : nullptr;
  const ConstantArrayType *Type = Array ? Model.context().getAsConstantArrayType(Array->getType()) : nullptr;
  if (!Type || Type->getZExtSize() < 2 || !isa<DeclRefExpr, MemberExpr, ArraySubscriptExpr>(Array))
    return nullptr;
  const auto *Row = dyn_cast<ArraySubscriptExpr>(Array);
  return Row && integerOf(Model, *Row->getIdx()) ? nullptr : Array;
}

/// For the name of a reference, `this` or `*this`, the write that binds it to an lvalue.
const Node *bindingOf(const KernelModel &Model, const Expr &Place, const Frame &In) {
  const auto *Unary = dyn_cast<UnaryOperator>(&Place);
  const Expr &Own =
      Unary && Unary->getOpcode() == UO_Deref && isa<CXXThisExpr>(Unary->getSubExpr()) ? *Unary->getSubExpr() : Place;
  const auto *Name = dyn_cast<DeclRefExpr>(&Own);
  const bool IsBound =
      Name ? !Name->refersToEnclosingVariableOrCapture() : isa<CXXThisExpr>(Own) && !isLambdaCallOperator(In.Function);
  const Node *Read = IsBound ? Model.hiddenReadOf(Own, In) : nullptr;
  if (!Read || Read->isMemoryAccess() || Read->Targets.size() != 1 || Model.writesOf(*Read->Targets[0]).size() != 1)
    return nullptr;
  const Node &Birth = birthOf(Model, *Read->Targets[0]);
  return Birth.Value && Birth.Value->isGLValue() ? &Birth : nullptr;
}

/// For a call such as `warp.thread_rank()` in the window, the object, if the same call before the window gives the
/// same.
const VarDecl *steadyGroupOf(const KernelModel &Model, const CallExpr &Call, const Frame &In, Span Window) {
  const auto *Member = dyn_cast<MemberExpr>(Call.getCallee()->IgnoreImpCasts());
  const auto *Name =
      Member && !Member->isArrow() ? dyn_cast<DeclRefExpr>(Member->getBase()->IgnoreParenImpCasts()) : nullptr;
  if (!Name || Call.getNumArgs() || !Call.getType()->isIntegerType() || !Call.getBeginLoc().isFileID() ||
      Member->hasExplicitTemplateArgs() || calleeNameOf(&Call).empty() ||
      !Model.context().getSourceManager().isInSystemHeader(Member->getMemberDecl()->getLocation()))
    return nullptr;
  const Node *Called =
      findNode(Model, Window, [&](const Node &Step) { return Step.Callee && Step.Source == &Call && Step.In == &In; });
  const auto Changes = [&](const Object *Local) {
    return Local->Escaped || (!Called->contains(birthOf(Model, *Local)) && !writesIn(Model, Window, *Local).empty());
  };
  const auto MayDiffer = [&](const Node &Step) {
    return Step.isMemoryAccess() || (Step.What == Node::Read && llvm::any_of(Step.Targets, Changes));
  };
  return Called && isPure(Model, Called->span()) && !findNode(Model, Called->span(), MayDiffer)
             ? dyn_cast<VarDecl>(Name->getDecl())
             : nullptr;
}

/// Whether another instantiation may discard the read, and give its variable a type that has no such member or sum.
bool mayLoseMeaning(const KernelModel &Model, const Node &Read, const ValueDecl &Variable, Span Window) {
  const QualType Type = Variable.getType().getNonReferenceType();
  if (Type->isIntegerType() ||
      (!Type->getAs<SubstTemplateTypeParmType>() && !Type->getAs<TemplateSpecializationType>()))
    return false;
  for (const Node *Guard = guardOf(Model, Read); Guard && Window.contains(Guard->Index); Guard = guardOf(Model, *Guard))
    if (const auto *If = dyn_cast<IfStmt>(Guard->Source); If && If->isConstexpr())
      return true;
  return false;
}

} // namespace

Term Bounding::load(const Expr &Place, const Frame &In) {
  if (const Node *Read = Model.readOf(Place, In); Read && Read->isMemoryAccess())
    return loadOnEntry(*Read);
  std::string Members;
  const Expr *Base = Place.IgnoreParenImpCasts();
  for (const MemberExpr *Member; (Member = dyn_cast<MemberExpr>(Base)) && !Member->isArrow();
       Base = Member->getBase()->IgnoreParens())
    Members.insert(0, "." + Member->getMemberDecl()->getNameAsString());
  const auto *Name = dyn_cast<DeclRefExpr>(Base);
  const Node *Read = Name ? Model.readOf(Place, In) : nullptr;
  const Object *Local = Read ? localOf(*Read) : nullptr;
  if (!Local || Local->Decl != Name->getDecl() || StringRef(Members).contains("..") || Place.refersToBitField() ||
      mayLoseMeaning(Model, *Read, *Name->getDecl(), Window))
    return std::nullopt;
  if (const StringRef Macro = macroForParameter(Model, *Read); !Macro.empty())
    return &In == &Host ? make(RangeTerm::Value, Macro) : std::nullopt;
  if (Members.empty())
    return read(*Read);
  return isAtHand(*Local, versionAt(Model, *Read, *Local), *Read)
             ? make(RangeTerm::Value, Name->getDecl()->getNameAsString() + Members)
             : std::nullopt;
}

Term Bounding::loadOnEntry(const Node &Read) {
  if (Over != Thread || First.What != Node::Loop || Read.In != &Host || synchronises(Read) ||
      Read.Index >= First.condition().End || !First.contains(Read) || Read.Place->refersToBitField() ||
      guardOf(Model, Read) != (First.init().contains(Read) ? guardOf(Model, First) : &First))
    return std::nullopt;
  const llvm::SaveAndRestore<const Node *> InAnyTrip(Entering, nullptr);
  const Term Loaded = make(RangeTerm::Pointee, "", single(address(*Read.Place, Host)));
  if (Loaded)
    Loads[*Loaded].push_back(&Read);
  return Loaded;
}

Term Bounding::operate(BinaryOperatorKind Opcode, Term Left, Term Right, const Expr &Second) {
  if (!llvm::is_contained({BO_Add, BO_Sub, BO_Mul, BO_Div, BO_Rem, BO_Shl, BO_Shr, BO_And}, Opcode) ||
      !Second.getType()->isIntegerType())
    return std::nullopt;
  // The original may divide only where it has tested the divisor. A range can be divided by anything.
  if (llvm::is_contained({BO_Div, BO_Rem, BO_Shl, BO_Shr}, Opcode) && !integerOf(Model, Second))
    Left = make(RangeTerm::Converted, "", Left);
  return make(RangeTerm::Operator, BinaryOperator::getOpcodeStr(Opcode), {Left, Right});
}

Term Bounding::named(unsigned Constant) {
  const NamedConstant &Each = Names[Constant];
  const auto IsVisible = [&](const NamedDecl *Own) { return isVisible(*Own, false); };
  return Each.CanName && llvm::all_of(Each.Needs, IsVisible) ? make(RangeTerm::Value, Each.Text) : std::nullopt;
}

Term Bounding::constant(const Expr &Source, const Frame &In) {
  const Constants::Meaning Is = Names.meaningOf(Source, &In);
  if (const Term Own = Is.Named ? named(*Is.Named) : std::nullopt)
    return Own;
  const auto *Name = dyn_cast<DeclRefExpr>(&Source);
  if (const auto *Local = Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
      Local && Local->getParentFunctionOrMethod() == In.Function && Local->isLocalVarDecl() && Local->hasInit() &&
      Name->getLocation().isFileID())
    return &In == &Host && isVisible(*Local, false) ? make(RangeTerm::Value, Local->getName())
                                                    : variable(*Local, In, value(*Local->getInit(), In));
  if (Is.StandsFor && Is.In && Source.getType()->isBuiltinType())
    return make(RangeTerm::Converted, "", value(*Is.StandsFor, *Is.In),
                printType(Source.getType().getCanonicalType(), *Host.Function));
  if (Is.Named || Is.StandsFor)
    return std::nullopt;
  const auto *Literal = dyn_cast<IntegerLiteral>(&Source);
  if (!Literal)
    return named(Names.whole(Source, &In));
  const bool IsLong = Model.context().getIntWidth(Literal->getType()) > 32;
  return make(RangeTerm::Value, std::to_string(Literal->getValue().getZExtValue()) +
                                    (Literal->getType()->isUnsignedIntegerType() ? "u" : "") + (IsLong ? "ll" : ""));
}

Term Bounding::specialRegister(const Expr &Source, const Frame &In) {
  const Polynomial &Value = Values.evaluate(Source, In, *At);
  if (Value.symbols().size() != 1 || Value != Polynomial::symbol(Value.symbols().front()))
    return std::nullopt;
  const auto [Kind, Axis] = StringRef(Values.symbol(Value.symbols().front()).Register).split('_');
  if (Kind == "tid")
    return Over == Block || (Over == AlongX && Axis == "x") ? make(RangeTerm::ThreadIndex, Axis)
                                                            : make(RangeTerm::Value, ("threadIdx." + Axis).str());
  const StringRef Name = Kind == "ntid" ? "blockDim." : Kind == "ctaid" ? "blockIdx." : "gridDim.";
  return Kind == "ntid" || Kind.ends_with("ctaid") ? make(RangeTerm::Value, (Name + Axis).str()) : std::nullopt;
}

Term Bounding::converted(const CastExpr &Cast, const Frame &In) {
  const Expr &Operand = *Cast.getSubExpr();
  const CastKind Kind = Cast.getCastKind();
  if (Kind == CK_LValueToRValue)
    return integerOf(Model, Cast) ? constant(*Operand.IgnoreParens(), In) : load(Operand, In);
  if (Kind == CK_ArrayToPointerDecay && Over != Block)
    return make(RangeTerm::Pointee, "", single(address(Operand, In)));
  if (Kind != CK_NoOp && Kind != CK_IntegralCast && Kind != CK_BitCast)
    return std::nullopt;
  // The terms' own operators and variables convert as the source's do.
  if (isa<ImplicitCastExpr>(Cast))
    return value(Operand, In);
  if (!Cast.getType()->isPointerType())
    return convert(value(Operand, In), Cast.getType(), writtenTypeOf(Cast, In, Host));
  return convert(value(Operand, In), Cast.getType()->getPointeeType(), writtenPointeeOf(Cast, In, Host), " *");
}

Term Bounding::result(const CallExpr &Call, const Frame &In) {
  const StringRef Name = calleeNameOf(&Call);
  if ((Name == "min" || Name == "max") && Call.getNumArgs() == 2 && Call.getType()->isIntegerType() &&
      Model.context().getSourceManager().isInSystemHeader(Call.getDirectCallee()->getLocation()))
    return make(Name == "min" ? RangeTerm::Minimum : RangeTerm::Maximum, "",
                {value(*Call.getArg(0), In), value(*Call.getArg(1), In)});
  if (const VarDecl *Group = Over == Thread && &In == &Host ? steadyGroupOf(Model, Call, In, Window) : nullptr;
      Group && isVisible(*Group, false))
    return make(RangeTerm::Value, (Group->getName() + "." + Name + "()").str());
  const Node *Read = Model.hiddenReadOf(Call, In);
  const Term Returned = Read ? read(*Read) : std::nullopt;
  return Call.getType()->isPointerType() ? Returned : convert(Returned, Call.getType(), writtenTypeOf(Call, In, Host));
}

Term Bounding::value(const Expr &Source, const Frame &In) {
  const llvm::SaveAndRestore Deeper(Depth, Depth + 1);
  const QualType Type = Source.getType();
  if (Depth > MostDepth || !Source.isPRValue() || Type->isBooleanType() ||
      !(Type->isIntegerType() || Type->isPointerType()))
    return std::nullopt;
  const bool IsConstant = integerOf(Model, Source).has_value();
  if (IsConstant && Names.meaningOf(Source, &In).Named)
    return constant(Source, In);
  if (const auto *Enclosed = dyn_cast<ParenExpr>(&Source))
    return make(RangeTerm::Enclosed, "", value(*Enclosed->getSubExpr(), In));
  if (const auto *Full = dyn_cast<FullExpr>(&Source))
    return value(*Full->getSubExpr(), In);
  if (const auto *Cast = dyn_cast<CastExpr>(&Source))
    return converted(*Cast, In);
  if (isa<PseudoObjectExpr>(Source))
    return specialRegister(Source, In);
  if (const auto *Binary = dyn_cast<BinaryOperator>(&Source))
    return operate(Binary->getOpcode(), value(*Binary->getLHS(), In), value(*Binary->getRHS(), In), *Binary->getRHS());
  if (const auto *Unary = dyn_cast<UnaryOperator>(&Source)) {
    const Expr &Operand = *Unary->getSubExpr();
    if (Unary->getOpcode() == UO_Minus)
      return operand(offset(make(RangeTerm::Value, "0"), false, value(Operand, In)));
    if (Unary->getOpcode() == UO_AddrOf)
      return operand(address(Operand, In));
    return Unary->isPostfix() ? load(Operand, In) : std::nullopt;
  }
  if (const auto *Choice = dyn_cast<ConditionalOperator>(&Source); Choice && Type->isIntegerType())
    return make(RangeTerm::Either, "", {value(*Choice->getTrueExpr(), In), value(*Choice->getFalseExpr(), In)});
  if (IsConstant)
    return constant(Source, In);
  if (const auto *Call = dyn_cast<CallExpr>(&Source))
    return result(*Call, In);
  const Node *This = isa<CXXThisExpr>(Source) ? Model.hiddenReadOf(Source, In) : nullptr;
  return This ? read(*This) : std::nullopt;
}

Term Bounding::address(const Expr &Place, const Frame &In) {
  const Expr &Bare = *Place.IgnoreParens();
  if (const auto *Element = dyn_cast<ArraySubscriptExpr>(&Bare))
    return offset(value(*Element->getBase(), In), true, value(*Element->getIdx(), In));
  if (const auto *Unary = dyn_cast<UnaryOperator>(&Bare))
    return Unary->getOpcode() == UO_Deref ? value(*Unary->getSubExpr(), In) : std::nullopt;
  if (const auto *Cast = dyn_cast<CastExpr>(&Bare)) {
    const Term Inner = Cast->getSubExpr()->isGLValue() ? address(*Cast->getSubExpr(), In) : std::nullopt;
    if (Cast->getCastKind() == CK_NoOp && isa<ImplicitCastExpr>(Cast))
      return Inner;
    return Cast->getCastKind() == CK_NoOp || Cast->getCastKind() == CK_LValueBitCast
               ? convert(Inner, Cast->getType(), writtenTypeOf(*Cast, In, Host), " *")
               : std::nullopt;
  }
  if (const auto *Member = dyn_cast<MemberExpr>(&Bare))
    return Over != Block ? member(*Member, In) : std::nullopt;
  // A reference, or a call that returns one.
  const Node *Read = isa<DeclRefExpr, CallExpr>(Bare) ? Model.hiddenReadOf(Bare, In) : nullptr;
  const auto *Name = dyn_cast<DeclRefExpr>(&Bare);
  if (const auto *Global = Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
      Global && !Read && Over != Block && Global->getDeclContext()->isTranslationUnit() &&
      !isa<VarTemplateSpecializationDecl>(Global) && !Global->getType()->isIncompleteType() &&
      Name->getLocation().isFileID() && &In == &Host)
    return make(RangeTerm::Value, "&::" + Global->getNameAsString());
  return Read && !(Name && Name->refersToEnclosingVariableOrCapture()) ? read(*Read) : std::nullopt;
}

Term Bounding::member(const MemberExpr &Member, const Frame &In) {
  const auto *Field = dyn_cast<FieldDecl>(Member.getMemberDecl());
  if (!Field || Field->isBitField() || Field->getType()->isReferenceType() || !Field->getIdentifier() ||
      Field->getAccess() != AS_public || !Member.getMemberLoc().isFileID())
    return std::nullopt;
  const Expr &Base = *Member.getBase();
  return make(RangeTerm::Member, Field->getName(), single(Member.isArrow() ? value(Base, In) : address(Base, In)));
}

WholeElement Bounding::elementOf(const Node &Access) const {
  const auto [Call, Caller] = toolkitCallOf(Access);
  const StringRef Name = calleeNameOf(Call);
  if (Name.starts_with("atomic") || Name.starts_with("__ld") || Name.starts_with("__st"))
    return Call->getNumArgs() && Call->getArg(0)->getType()->isPointerType() ? WholeElement{Call->getArg(0), Caller}
                                                                             : WholeElement();
  for (WholeElement Found = {Access.Place, Access.In}; Found.Source;) {
    const Expr &Place = *Found.Source->IgnoreParens();
    if (const auto *Member = dyn_cast<MemberExpr>(&Place)) {
      Found = {Member->getBase(), Found.In, dyn_cast<FieldDecl>(Member->getMemberDecl())};
      if (!Found.Field || Found.Field->getType()->isReferenceType())
        break;
      if (Member->isArrow() && (Over == Block || !isa<CXXThisExpr>(Found.Source)))
        return Found;
    } else if (const Expr *Array = Over != Block ? arrayOf(Model, Place) : nullptr) {
      Found = {Array, Found.In};
    } else if (const Node *Binding = Over != Block ? bindingOf(Model, Place, *Found.In) : nullptr;
               Binding && Window.contains(Binding->Index)) {
      Found = {Binding->Value, Binding->ValueIn, Found.Field};
    } else if (const auto *Cast = dyn_cast<ImplicitCastExpr>(&Place); Cast && Cast->getCastKind() == CK_NoOp) {
      Found.Source = Cast->getSubExpr();
    } else if (const auto *Chained = dyn_cast<BinaryOperator>(&Place); Chained && Chained->isAssignmentOp()) {
      Found.Source = Chained->getLHS();
    } else {
      return Found;
    }
  }
  return {};
}

Term Bounding::pointerTo(const Node &Access) {
  At = &Access;
  const WholeElement Own = elementOf(Access);
  if (!Own.Source)
    return std::nullopt;
  return Own.Source->isGLValue() ? address(*Own.Source, *Own.In) : value(*Own.Source, *Own.In);
}

Term Bounding::pointerTo(const Expr &Place, const Frame &In, const Node &Near) {
  At = &Near;
  return single(Place.isGLValue() ? address(Place, In) : value(Place, In));
}

Term Bounding::valueOf(const Arithmetic::Symbol &Wanted) {
  if (Wanted.Named)
    return &Values.scope() == &Host ? named(*Wanted.Named) : std::nullopt;
  At = Wanted.Origin;
  return At && At->Place && !At->isMemoryAccess() ? single(load(*At->Place, *At->In)) : std::nullopt;
}

} // namespace memlift
