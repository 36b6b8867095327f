// Two types that are one in this build may be two in another, and a rewrite must not lose what would then lie between.
#include "rules/builds/Types.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Lookup.h"
#include "rules/model/Intrinsics.h"

namespace memlift {
namespace {

const Expr &withoutImplicit(const Expr &Value) {
  const Expr *Bare = Value.IgnoreImplicit()->IgnoreParens();
  const auto *Construction = dyn_cast<CXXConstructExpr>(Bare);
  if (Construction && copiesBytes(Construction->getConstructor()))
    return withoutImplicit(*Construction->getArg(0));
  return Bare == &Value ? *Bare : withoutImplicit(*Bare);
}

/// The object that a place is a member of, or the place itself.
const Expr &wholeOf(const Expr &Place) {
  const Expr *Bare = Place.IgnoreParenImpCasts();
  if (const auto *Member = dyn_cast<MemberExpr>(Bare); Member && !Member->isArrow())
    return wholeOf(*Member->getBase());
  const auto *Element = dyn_cast<ArraySubscriptExpr>(Bare);
  const auto *Array = Element ? dyn_cast<MemberExpr>(Element->getBase()->IgnoreParenImpCasts()) : nullptr;
  return Array && Array->getType()->isArrayType() ? wholeOf(*Array) : *Bare;
}

/// Whether it spells no value, as `T()` and `{}` do not, or, with `Zeros`, none but zeros.
bool isBlank(const Stmt *Value, bool Zeros = false) {
  if (const auto *Whole = dyn_cast_or_null<IntegerLiteral>(Value))
    return Zeros && Whole->getValue().isZero();
  if (const auto *Real = dyn_cast_or_null<FloatingLiteral>(Value))
    return Zeros && Real->getValue().isZero();
  return !Value || (isa<InitListExpr, ImplicitValueInitExpr, CXXScalarValueInitExpr, CXXConstructExpr, CastExpr,
                        ParenExpr, MaterializeTemporaryExpr, FullExpr>(Value) &&
                    llvm::all_of(Value->children(), [&](const Stmt *Part) { return isBlank(Part, Zeros); }));
}

} // namespace

TypeConditions::Typed TypeConditions::typeOf(const Expr &Value, const Frame &In) const {
  return {Value.getType(), writtenTypeOf(Value, In, Names.scope())};
}

/// The type of the object that a place is in.
TypeConditions::Typed TypeConditions::wholeTypeOf(const Expr &Place, const Frame &In) const {
  const Expr &Whole = wholeOf(Place);
  const auto *Member = dyn_cast<MemberExpr>(&Whole);
  return Member ? Typed{Member->getBase()->getType()->getPointeeType(),
                        writtenPointeeOf(*Member->getBase(), In, Names.scope())}
                : typeOf(Whole, In);
}

void TypeConditions::pin(const Typed &Each) {
  if (isChosen(Each.Written, Model.context()))
    Needed.insert(Names.identityOf(Each.Type, Each.Written));
  // The class may itself use an alias.
  if (const WrittenType Own = {Each.Written.Text}; Each.Written.Through && isChosen(Own, Model.context()))
    if (const unsigned Number = Names.identityOf(Each.Type, Own); Names[Number].CanName)
      Needed.insert(Number);
}

bool TypeConditions::mayPart(const Typed &One, const Typed &Other) const {
  const ASTContext &Context = Model.context();
  if (!isChosen(One.Written, Context) && !isChosen(Other.Written, Context))
    return false;
  const std::optional<std::string> Name = spellType(One.Type, One.Written, Names.scope());
  return !Name || Name != spellType(Other.Type, Other.Written, Names.scope());
}

/// If the new text compiles only while they are alike, the assertion is just for its message.
void TypeConditions::keepAlike(const Typed &One, const Typed &Other, bool IsEnforced) {
  if (!mayPart(One, Other))
    return;
  const unsigned Both = Names.likenessOf(One.Type, One.Written, Other.Type, Other.Written);
  if (Names[Both].CanName) {
    Needed.insert(Both);
    return;
  }
  if (IsEnforced)
    return;
  pin(One);
  pin(Other);
}

void TypeConditions::keepLayout(const Typed &Each) {
  const ASTContext &Context = Model.context();
  if (!Each.Written.Text || !(isChosen(Each.Written, Context) || hasChosenLayout(Each.Type, Context)))
    return;
  Needed.insert(Names.orIdentity(Names.sizeOf(Each.Type, Each.Written), Each.Type, Each.Written));
  if (Context.getTypeAlign(Each.Type) < Context.getTypeSize(Each.Type))
    Needed.insert(Names.orIdentity(Names.alignmentOf(Each.Type, Each.Written), Each.Type, Each.Written));
}

bool TypeConditions::findsLoad(const Stmt &Code, const Frame &In) const {
  const auto *Value = dyn_cast<Expr>(&Code);
  const auto *Call = dyn_cast<CallExpr>(&Code);
  const Node *Read = Value && Value->isLValue() ? Model.readOf(*Value, In) : nullptr;
  return (Read && Read->isMemoryAccess()) ||
         (Call && Call->getNumArgs() == 1 && Call->getArg(0)->getType()->isPointerType()) ||
         llvm::any_of(Code.children(), [&](const Stmt *Part) { return Part && findsLoad(*Part, In); });
}

/// Follows a value back to its load, through each place where it would be converted if the types there differed.
void TypeConditions::keepUnconverted(const Typed &To, const Expr &Written, const Frame &In, bool IsEnforced) {
  const Expr &Value = withoutImplicit(Written);
  if (const auto *Choice = dyn_cast<ConditionalOperator>(&Value)) {
    for (const Expr *Arm : {Choice->getTrueExpr(), Choice->getFalseExpr()}) {
      const Expr &Own = withoutImplicit(*Arm);
      if (findsLoad(Own, In))
        keepUnconverted(To, Own, In, IsEnforced || Choice->isPRValue());
      else
        keepFill(To, *Arm, In);
    }
    return;
  }
  const Typed From = typeOf(Value, In);
  const auto *Call = dyn_cast<CallExpr>(&Value);
  const FunctionDecl *Loader = Call && Call->isPRValue() ? Call->getDirectCallee() : nullptr;
  keepAlike(To, From, IsEnforced && (Value.isGLValue() || !isa<ExplicitCastExpr>(Value)));
  if (const FunctionTypeLoc Signature =
          Loader && !Loader->isTemplateInstantiation() ? Loader->getFunctionTypeLoc() : FunctionTypeLoc())
    if (const Typed Result = {Value.getType(), resolved({Signature.getReturnLoc()}, Names.scope())};
        isChosen(Result.Written, Model.context()))
      keepAlike(To, Result, false);
  if (const auto *Cast = dyn_cast<ExplicitCastExpr>(&Value); Cast && Cast->isPRValue())
    return keepUnconverted(From, *Cast->getSubExpr(), In, false);
  const Expr &Whole = wholeOf(Value);
  const auto *Name = dyn_cast<DeclRefExpr>(&Whole);
  const auto *Local = Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
  if (const auto *Parameter = dyn_cast_or_null<ParmVarDecl>(Local)) {
    if (const Expr *Argument = In.Caller ? argumentFor(*Parameter, In) : nullptr)
      keepUnconverted(typeOf(Whole, In), *Argument, *In.Caller, false);
  } else if (const Node *Read = Local && Local->hasLocalStorage() ? Model.readOf(Whole, In) : nullptr;
             Read && !Read->isMemoryAccess() && Model.writesOf(*Read->Targets.front()).size() > 1) {
    // It becomes a pointer, which takes no other type. Its fills are converted as before.
    for (const Node *Write : Model.writesOf(*Read->Targets.front()))
      if (Write->Whole && Write->Value && findsLoad(*Write->Value, *Write->ValueIn))
        keepUnconverted(typeOf(Whole, In), *Write->Value, *Write->ValueIn, IsEnforced);
      else if (Write->Whole)
        keepBlank(typeOf(Whole, In), Write->Value);
  } else if (Local && Local->hasLocalStorage() && Local->hasInit()) {
    keepUnconverted(typeOf(Whole, In), *Local->getInit(), In, false);
  }
}

/// `T()` is all zeros only while T has no constructor or initialisers of its own, and `T(0)` while T is no other class.
void TypeConditions::keepBlank(const Typed &To, const Expr *Fill) {
  const CXXRecordDecl *Class = To.Type->getAsCXXRecordDecl();
  const bool HasNumber = !isBlank(Fill);
  if (!isBlank(Fill, true) || !isChosen(To.Written, Model.context()) ||
      (Class && !HasNumber && !Class->hasTrivialDefaultConstructor()))
    return;
  NamedConstant Plain = Names[Names.identityOf(To.Type, To.Written)];
  const std::optional<std::string> Name = spellType(To.Type, To.Written, Names.scope());
  if (!Name || !Plain.CanName || (Class && HasNumber))
    return pin(To);
  Plain.Text = (HasNumber ? "!__is_class(" : "__is_trivially_constructible(") + *Name + ")";
  Needed.insert(Names.add(Plain));
}

/// `c ? x : 0.0f` takes x through a float, which rounds a large integer.
void TypeConditions::keepFill(const Typed &To, const Expr &Arm, const Frame &In) {
  keepBlank(To, &Arm);
  const Typed Fill = typeOf(withoutImplicit(Arm), In);
  if (const StringRef Macro = macroThatIs(Arm.getSourceRange(), Model.context());
      !Macro.empty() && To.Type->isIntegerType() && mentionsIn(&Arm).empty())
    Needed.insert(
        Names.add({.Text = ("decltype(" + Macro + ")(0.5) == 0").str(), .Value = 1, .CanName = true, .IsTruth = true}));
  if (!mayPart(To, Fill) || (!isChosen(Fill.Written, Model.context()) && !Fill.Type->isRealFloatingType()))
    return;
  const unsigned Holds = Names.roomOf(To.Type, To.Written, Fill.Type, Fill.Written);
  if (Names[Holds].CanName) {
    Needed.insert(Holds);
    return;
  }
  // One that a function works out, as numeric_limits does, is taken to be made for the tile's type.
  if (!Fill.Written.In && Model.context().hasSameUnqualifiedType(To.Type, Fill.Type))
    return;
  pin(To);
  pin(Fill);
}

void TypeConditions::keepWrittenIn(const Stmt *Code, const Frame &In) {
  if (!Code)
    return;
  if (isa<ExplicitCastExpr, CXXTemporaryObjectExpr>(Code))
    pinElement(typeOf(*cast<Expr>(Code), In));
  for (const Stmt *Part : Code->children())
    keepWrittenIn(Part, In);
}

void TypeConditions::pinElement(Typed Each) {
  while (Each.Written.Text && !Each.Written.Member &&
         (Each.Written.Text.getAs<PointerTypeLoc>() || Each.Written.Text.getAs<ArrayTypeLoc>())) {
    Each.Written = innerOf(Each.Written, Names.scope());
    Each.Type = Each.Written.Text ? Each.Written.Text.getType() : QualType();
  }
  if (Each.Written.Text)
    pin(Each);
}

/// A bulk copy takes a row from the address of its first element. An iterator's next element may be anywhere.
void TypeConditions::keepPointers(ArrayRef<const Node *> Changed) {
  SmallVector<Span> Addresses;
  for (const Node *Step : Changed) {
    if (Step->isMemoryAccess())
      Addresses.push_back(Step->Address);
    if (Step->What == Node::Write)
      for (const Node *Load : loadsFeeding(Model, *Step))
        Addresses.push_back(Load->Address);
  }
  for (const Node *Read : ancestorsOf(Model, Addresses))
    if (Read->What == Node::Read && Read->Place && Read->Place->getType()->isPointerType())
      if (const Typed Own = typeOf(*Read->Place, *Read->In); isFromArgument(Own.Written, Model.context()))
        pin(Own);
}

void TypeConditions::addFor(const Grounds &Why) {
  const SourceManager &Sources = Model.context().getSourceManager();
  const auto HasPlace = [&](const Node &Step) {
    return Step.isMemoryAccess() && Step.Place && !Sources.isInSystemHeader(Step.In->Function->getLocation());
  };
  for (const Node *Step : Why.Changed) {
    if (Why.OnlyAddresses || !HasPlace(*Step))
      continue;
    const Typed Own = typeOf(*Step->Place, *Step->In);
    // The new text has to spell it as this build has it.
    if (!(Why.CopiesBytes && Step->What == Node::Write) && Own.Written.Through &&
        !spellType(Own.Type, writtenTypeOf(*Step->Place, *Step->In, *Step->In), *Step->In))
      pin(Own);
    if (Why.CopiesBytes && Step->Value && !loadsFeeding(Model, *Step).empty())
      keepUnconverted(Own, *Step->Value, *Step->ValueIn, true);
  }

  if (Why.ReachesBack || Why.StepsPointers)
    keepPointers(Why.Changed);

  SmallVector<const Node *> Accesses = Why.Changed;
  for (const Object *Tile : Why.Reshaped)
    llvm::append_range(Accesses, accessesOf(Model, *Tile));
  if (Why.SpellsTypes)
    llvm::append_range(Accesses, llvm::make_pointer_range(Model.nodes()));
  std::ranges::sort(Accesses, {}, &Node::Index);
  for (const Node &Step : llvm::make_pointee_range(llvm::make_range(Accesses.begin(), llvm::unique(Accesses)))) {
    if (!HasPlace(Step))
      continue;
    if (Why.SpellsTypes && !Step.onlyTouches(Space::Shared))
      pinElement(wholeTypeOf(*Step.Place, *Step.In));
    // An array that moves, or whose bytes are counted, is no longer laid out to suit any type that it is read as.
    for (const Object *Memory : Step.Targets) {
      const Object *Array = Memory->Mirrors && llvm::is_contained(Why.Changed, &Step) ? Memory->Mirrors : Memory;
      if (Array == Memory && !llvm::is_contained(Why.Reshaped, Memory))
        continue;
      const auto &Declared = *cast<VarDecl>(Array->Decl);
      const Typed Used = wholeTypeOf(*Step.Place, *Step.In),
                  Element = {Model.context().getBaseElementType(Declared.getType()),
                             baseElementOf(writtenTypeOf(Declared, *Step.In, Names.scope()), Names.scope())};
      if (Used.Written.Text &&
          (mayPart(Used, Element) || !Model.context().hasSameUnqualifiedType(Used.Type, Element.Type))) {
        keepLayout(Used);
        keepLayout(Element);
      }
    }
  }

  if (!Why.SpellsTypes)
    return;
  for (const Node &Step : Model.nodes(Why.Window))
    if (Step.Statement && !Sources.isInSystemHeader(Step.In->Function->getLocation()))
      keepWrittenIn(Step.Source, *Step.In);
  for (const ParmVarDecl *Parameter : Model.kernel().parameters())
    if (!Parameter->getType()->isArithmeticType())
      pinElement({Parameter->getType(), writtenTypeOf(*Parameter, Names.scope(), Names.scope())});
}

/// The bases through which a class has the members of Wanted.
void TypeConditions::addBases(const CXXRecordDecl *Class, const CXXRecordDecl &Wanted,
                              SmallVectorImpl<Typed> &All) const {
  if (!Class || !Class->hasDefinition())
    return;
  for (const CXXBaseSpecifier &Base : Class->bases()) {
    const CXXRecordDecl *Next = Base.getType()->getAsCXXRecordDecl();
    if (!Next || (Next->getCanonicalDecl() != Wanted.getCanonicalDecl() && !Next->isDerivedFrom(&Wanted)))
      continue;
    // An argument of a class template is settled with that class.
    if (!isa<ClassTemplateSpecializationDecl>(Class))
      All.push_back({Base.getType(), resolved({Base.getTypeSourceInfo()->getTypeLoc()}, Names.scope())});
    addBases(Next, Wanted, All);
  }
}

SmallVector<TypeConditions::Typed, 2> TypeConditions::choosersOf(const Frame &Called) const {
  const auto *Call = dyn_cast<CallExpr>(Called.Call);
  const Frame &In = *Called.Caller;
  SmallVector<Typed, 2> All;
  const auto Add = [&](const Expr &Operand) {
    const Expr &Own = withoutImplicit(Operand);
    const QualType Type = Own.getType();
    if (Type->isPointerType() || Type->isArrayType())
      All.push_back(
          {Type->isArrayType() ? Model.context().getAsArrayType(Type)->getElementType() : Type->getPointeeType(),
           writtenPointeeOf(Own, In, Names.scope())});
    else
      All.push_back(typeOf(Own, In));
  };
  const Expr *Callee = Call ? Call->getCallee()->IgnoreParenImpCasts() : nullptr;
  if (!Call)
    return All;
  if (const auto *Member = dyn_cast<MemberExpr>(Callee)) {
    Add(*Member->getBase());
  } else if (isa<CXXOperatorCallExpr>(Call) && isa<CXXMethodDecl>(Called.Function)) {
    Add(*Call->getArg(0));
  } else if (const auto *Name = dyn_cast<DeclRefExpr>(Callee); Name && isa<CXXMethodDecl>(Called.Function)) {
    if (const TypeLoc Class = Name->hasQualifier() ? Name->getQualifierLoc().getAsTypeLoc() : TypeLoc())
      All.push_back({Class.getType(), resolved({Class, &In}, Names.scope())});
  }
  if (const auto *Method = dyn_cast<CXXMethodDecl>(Called.Function); Method && !All.empty())
    addBases(All.front().Type->getAsCXXRecordDecl(), *Method->getParent(), All);
  // Arguments choose among the overloads in one place.
  const auto Overloads = Called.Function->getDeclContext()->getRedeclContext()->lookup(Called.Function->getDeclName());
  if (!Overloads.empty() && !Overloads.isSingleResult())
    for (const Expr *Argument : Call->arguments())
      Add(*Argument);
  llvm::erase_if(All,
                 [&](const Typed &Each) { return !Each.Written.Text || !isChosen(Each.Written, Model.context()); });
  return All;
}

} // namespace memlift
