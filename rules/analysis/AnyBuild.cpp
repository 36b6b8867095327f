// Arithmetic for every build of a kernel's text. A named constant is a symbol. Addresses count elements with this
// build's size, which is as good as any other until a cast lets two types meet.
#include "rules/analysis/Arithmetic.h"

#include "llvm/ADT/StringExtras.h"

namespace memlift {

Constants &Arithmetic::constants() {
  if (ThisBuild)
    return ThisBuild->constants();
  if (!Names)
    Names = std::make_shared<Constants>(Model, scope());
  return *Names;
}

Arithmetic Arithmetic::forBuildsWith(const Premises &Known) {
  Arithmetic Values(Model, Scope);
  Values.ThisBuild = this;
  Values.Given = Known;
  return Values;
}

Arithmetic &Arithmetic::forAnyBuild() {
  if (!AnyBuild)
    AnyBuild = std::make_shared<Arithmetic>(forBuildsWith({}));
  return *AnyBuild;
}

bool Arithmetic::isKept(unsigned Number) {
  Met.insert(Number);
  const auto Known = Given.find(Number);
  return Known != Given.end() && Known->second.What == Premise::Value;
}

Polynomial Arithmetic::constant(unsigned Number) {
  const NamedConstant &Named = constants()[Number];
  if (isKept(Number))
    return Named.Value;
  const auto Known = Given.find(Number);
  const int64_t Factor = Known == Given.end() ? 1 : Known->second.Modulus;
  const unsigned Own = intern({nullptr, nullptr, OfConstant, Number, 0}, nullptr).first;
  Symbol &Described = Symbols[Own];
  Described.Today = Named.Value / Factor;
  if (Factor == 1)
    Described.Named = Number;
  if (Named.IsSize || Known != Given.end())
    Described.Min = Named.Value > 0;
  // A build in which it is so much larger that an index overflows is wrong as it is.
  const double Most = std::abs(double(*Described.Today)) + 1;
  Described.Bounds = {Described.Min ? double(*Described.Min) : -Most, Most};
  return Polynomial::symbol(Own) * Factor;
}

Polynomial Arithmetic::constant(const NamedConstant &Named) {
  return ThisBuild ? constant(constants().add(Named)) : Named.Value;
}

Polynomial Arithmetic::constant(const Expr &Source, const Frame *In) {
  if (!ThisBuild || !constants().hasNames(Source, In)) {
    const std::optional<llvm::APSInt> Known = integerOf(Model, Source);
    return literal(Known ? *Known : Source.EvaluateKnownConstInt(Model.context()));
  }
  if (const Polynomial *Known = ConstantValues.lookup({&Source, In}))
    return *Known;
  const Polynomial &Value = Computed.emplace_back(computeConstant(Source, In));
  ConstantValues[{&Source, In}] = &Value;
  return Value;
}

Polynomial Arithmetic::computeConstant(const Expr &Source, const Frame *In) {
  const Constants::Meaning Is = constants().meaningOf(Source, In);
  if (Is.Named)
    return fit(constant(*Is.Named), Source.getType());
  if (Is.StandsFor && Is.StandsFor->getType()->isIntegralOrEnumerationType())
    return fit(constant(*Is.StandsFor, Is.In), Source.getType());

  const auto IsNumber = [&](const Expr *Operand) { return integerOf(Model, *Operand).has_value(); };
  const auto *Cast = dyn_cast<CastExpr>(&Source);
  const auto *Binary = dyn_cast<BinaryOperator>(&Source);
  const auto *Size = dyn_cast<UnaryExprOrTypeTraitExpr>(&Source);
  std::optional<Polynomial> Value;
  if (isa<ParenExpr, ConstantExpr>(Source)) {
    Value = constant(*llvm::cast<Expr>(*Source.child_begin()), In);
  } else if (Cast && IsNumber(Cast->getSubExpr()) &&
             (Cast->getCastKind() == CK_LValueToRValue || isWordSized(Source.getType()))) {
    Value = fit(constant(*Cast->getSubExpr(), In), Source.getType());
  } else if (Binary && (Binary->isAdditiveOp() || Binary->isMultiplicativeOp()) && isWordSized(Source.getType()) &&
             IsNumber(Binary->getLHS()) && IsNumber(Binary->getRHS())) {
    Value = operate(Binary->getOpcode(), constant(*Binary->getLHS(), In), constant(*Binary->getRHS(), In),
                    Source.getType());
  } else if (Size && Size->getKind() == UETT_SizeOf && (In || Size->isArgumentType())) {
    const QualType Type = Size->getTypeOfArgument().getNonReferenceType();
    const WrittenType Written = Size->isArgumentType()
                                    ? resolved({Size->getArgumentTypeInfo()->getTypeLoc(), In}, scope())
                                    : writtenTypeOf(*Size->getArgumentExpr(), *In, scope());
    if (keepsSize(Type, Written))
      return sizeOf(Type, Written);
    if (!Type->isArrayType())
      return constant(constants().sizeOf(Type, Written));
  }
  return Value ? *Value : fit(constant(constants().whole(Source, In)), Source.getType());
}

std::optional<int64_t> Arithmetic::today(const Polynomial &Value) const {
  int64_t Sum = 0;
  for (const auto &[Term, Coefficient] : Value.terms()) {
    int64_t Product = Coefficient;
    for (const unsigned Number : Term)
      if (!Symbols[Number].Today || llvm::MulOverflow(Product, *Symbols[Number].Today, Product))
        return std::nullopt;
    if (llvm::AddOverflow(Sum, Product, Sum))
      return std::nullopt;
  }
  return Value.overflowed() ? std::nullopt : std::optional(Sum);
}

bool Arithmetic::spell(const Polynomial &Value, std::string &Text, SmallVectorImpl<const NamedDecl *> &Needs) {
  const auto SpellFactor = [&](const Symbol &Factor) {
    if (Factor.Named) {
      const NamedConstant &Named = constants()[*Factor.Named];
      Text += Named.Text;
      Needs.append(Named.Needs);
      return Named.CanName;
    }
    Text += "(";
    const bool Spelled = Factor.Operator && Factor.Operator->Opcode == BO_Div &&
                         spell(Factor.Operator->Left, Text, Needs) &&
                         (Text += " / (", spell(Factor.Operator->Right, Text, Needs));
    Text += "))";
    return Spelled;
  };
  if (const std::optional<int64_t> Number = Value.constant()) {
    Text += std::to_string(*Number);
    return true;
  }
  if (Value.terms().size() != 1)
    return false;
  const auto &[Term, Coefficient] = Value.terms().front();
  llvm::ListSeparator Times(" * ");
  if (Coefficient != 1)
    Text += StringRef(Times).str() + std::to_string(Coefficient);
  return llvm::all_of(Term, [&](unsigned Number) { return Text += Times, SpellFactor(Symbols[Number]); });
}

Polynomial Arithmetic::lengthOf(const ConstantArrayType &Array, WrittenType Written) {
  Written = ThisBuild ? asArray(Written, scope()) : WrittenType();
  const Expr *Bound = Written.Text ? Written.Text.castAs<ArrayTypeLoc>().getSizeExpr() : nullptr;
  if (Bound && !Bound->isValueDependent())
    return constant(*Bound, Written.In).unwrapped();
  return ThisBuild ? constant({.Text = "the length of '" + QualType(&Array, 0).getAsString() + "'",
                               .Value = Array.getSExtSize(),
                               .IsSize = true})
                   : Array.getSExtSize();
}

Polynomial Arithmetic::lengthOf(const Expr &Array, const Frame &In) {
  return lengthOf(*Model.context().getAsConstantArrayType(Array.getType()),
                  ThisBuild ? writtenTypeOf(Array, In, scope()) : WrittenType());
}

Polynomial Arithmetic::sizeOf(QualType Type, WrittenType Written) {
  const ConstantArrayType *Array = Model.context().getAsConstantArrayType(Type);
  if (!Array || !ThisBuild)
    return Model.context().getTypeSizeInChars(Type).getQuantity();
  return lengthOf(*Array, Written) * sizeOf(Array->getElementType(), innerOf(Written, scope()));
}

bool Arithmetic::keepsSize(QualType Type, WrittenType Written) {
  if (!ThisBuild)
    return true;
  Type = Model.context().getBaseElementType(Type);
  Written = baseElementOf(Written, scope());
  return Type->isIncompleteType() || Type->isPointerType() || !isChangeable(Written, Model.context()) ||
         isKept(constants().orIdentity(constants().sizeOf(Type, Written), Type, Written));
}

bool Arithmetic::keepsBytes(const Expr &Place, const Frame &In) {
  const WrittenType Written = writtenTypeOf(Place, In, scope());
  return !ThisBuild || !isChangeable(Written, Model.context()) ||
         !Place.getType().isTriviallyCopyableType(Model.context()) ||
         isKept(constants().orIdentity(constants().plainnessOf(Place.getType(), Written), Place.getType(), Written));
}

/// Whether an integer variable has this build's sign, and is no narrower than an int.
bool Arithmetic::keepsKind(const Object &Local) {
  const auto *Variable = dyn_cast_or_null<VarDecl>(Local.Decl);
  if (!ThisBuild || !Variable || !Variable->getType()->isIntegerType() || !isWordSized(Variable->getType()) ||
      Variable->getType()->isEnumeralType() || Variable->getType()->getContainedAutoType())
    return true;
  return keepsKind(Variable->getType(), writtenTypeOf(*Variable, *Local.Owner, scope()));
}

bool Arithmetic::keepsKind(QualType Type, WrittenType Written) {
  return !isChangeable(Written, Model.context()) || isKept(constants().kindOf(Type, Written));
}

/// Whether a member in memory lies where it does in this build, in a struct of the same size.
bool Arithmetic::keepsPlace(const MemberExpr &Member, const Frame &In) {
  const Expr &Base = *Member.getBase();
  const auto *Name = dyn_cast<DeclRefExpr>(Base.IgnoreParenImpCasts());
  const auto *Variable = Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
  if (!ThisBuild || isa<CXXThisExpr>(Base.IgnoreParenImpCasts()) ||
      (Variable && Variable->hasLocalStorage() && Variable->getType()->isRecordType()) ||
      Member.getType()->isPointerType())
    return true;
  const QualType Class = Member.isArrow() ? Base.getType()->getPointeeType() : Base.getType();
  const WrittenType Written = Member.isArrow() ? writtenPointeeOf(Base, In, scope()) : writtenTypeOf(Base, In, scope());
  return !(hasChosenLayout(Class, Model.context()) || (Written.Text && isChosen(Written, Model.context()))) ||
         isKept(constants().placeOf(*llvm::cast<FieldDecl>(Member.getMemberDecl()), Class, Written));
}

/// Whether a constant has a part that is no constant, and that another value of a condition would let count.
bool Arithmetic::foldsVariables(const Stmt &Source) const {
  const auto *Logical = dyn_cast<BinaryOperator>(&Source);
  const bool Chooses = isa<ConditionalOperator>(Source) || (Logical && Logical->isLogicalOp());
  return !isa<UnaryExprOrTypeTraitExpr>(Source) && llvm::any_of(Source.children(), [&](const Stmt *Part) {
    return Part && ((Chooses && !llvm::cast<Expr>(Part)->isEvaluatable(Model.context())) || foldsVariables(*Part));
  });
}

/// The value of `c ? a : b`, `c && a` or `c || a`, if c is known and settles it.
std::optional<Polynomial> Arithmetic::shortCircuit(const Expr &Source, const Frame &In, const Node &At) {
  const auto *Choice = dyn_cast<ConditionalOperator>(&Source);
  const Expr &Condition = Choice ? *Choice->getCond() : *llvm::cast<BinaryOperator>(Source).getLHS();
  const std::optional<int64_t> Known = evaluate(Condition, In, At).constant();
  if (!Known)
    return std::nullopt;
  if (Choice)
    return evaluate(*Known ? *Choice->getTrueExpr() : *Choice->getFalseExpr(), In, At);
  const auto &Logical = llvm::cast<BinaryOperator>(Source);
  return (*Known != 0) == (Logical.getOpcode() == BO_LOr) ? Polynomial(*Known != 0)
                                                          : evaluate(*Logical.getRHS(), In, At);
}

/// An offset that counts elements of one type says nothing about another's, unless both sizes are known.
Polynomial Arithmetic::reinterpreted(const Polynomial &Address, const CastExpr &Cast, const Frame &In) {
  const std::vector<unsigned> Parts = Address.symbols();
  const auto KeepsSize = [&](const Expr &Side) {
    if (Cast.getCastKind() == CK_LValueBitCast)
      return keepsSize(Side.getType(), writtenTypeOf(Side, In, scope()));
    return !Side.getType()->isPointerType() ||
           keepsSize(Side.getType()->getPointeeType(), writtenPointeeOf(Side, In, scope()));
  };
  const bool HasOffset = Parts.size() != 1 || Address != Polynomial::symbol(Parts[0]) || Symbols[Parts[0]].Step;
  if (!ThisBuild || !HasOffset || (KeepsSize(*Cast.getSubExpr()) & int(KeepsSize(Cast))))
    return Address;
  return opaque({&Cast, &In, OfView, Address, 0}, nullptr, Model.context().VoidPtrTy);
}

} // namespace memlift
