#include "rules/analysis/Arithmetic.h"

#include "rules/analysis/ChosenParameters.h"
#include "rules/analysis/CounterCopy.h"
#include "rules/analysis/Members.h"
#include "rules/analysis/Swizzled.h"

#include "clang/AST/ASTLambda.h"
#include "llvm/Support/SaveAndRestore.h"

namespace memlift {
namespace {

/// What a count of trips or of blocks is taken to stay below, where the question is whether an index overflows.
constexpr double MaxCount = 1 << 20;

constexpr unsigned StepsPerExpression = 100;
/// A value at the end of a longer chain of writes is unknown, since each link takes some of the stack.
constexpr unsigned MaxDepth = 500;

} // namespace

bool Arithmetic::isWordSized(QualType Type) const {
  if (Type->isPointerType() || Type->isReferenceType())
    return true;
  return Type->isIntegerType() && llvm::is_contained({32U, 64U}, Model.context().getIntWidth(Type));
}

Arithmetic &Arithmetic::inside(const Frame &Called) {
  if (!Called.Caller)
    return *this;
  std::shared_ptr<Arithmetic> &Known = ByScope[&Called];
  if (!Known)
    Known = std::make_shared<Arithmetic>(Model, &Called);
  return *Known;
}

/// Whether the value is made of more than constants, special registers and the addresses of static shared variables.
bool Arithmetic::isNameless(const Polynomial &Value) const {
  return llvm::any_of(Value.symbols(), [&](unsigned Number) {
    const VarDecl *Variable = Symbols[Number].Address;
    return Symbols[Number].Register.empty() &&
           !(Variable && Variable->hasAttr<CUDASharedAttr>() && !Variable->hasExternalStorage());
  });
}

std::pair<unsigned, bool> Arithmetic::intern(const Key &Name, const Node *Loop) {
  const auto [Entry, Added] = Numbers.try_emplace(Name, Symbols.size());
  if (Added) {
    for (const Polynomial *Operand : {&std::get<3>(Name), &std::get<4>(Name)})
      for (const unsigned Number : Operand->symbols())
        if (const Node *Inner = Symbols[Number].Loop; Inner && (!Loop || Loop->contains(*Inner)))
          Loop = Inner;
    Symbols.push_back({.Loop = Loop});
  }
  return {Entry->second, Added};
}

Polynomial Arithmetic::opaque(const Key &Name, const Node *Loop, QualType Type) {
  const auto [Number, Added] = intern(Name, Loop);
  if (Added)
    Symbols[Number].Bounds = boundsOf(Type);
  if (Added && Type->isUnsignedIntegerType())
    Symbols[Number].Min = 0;
  return Polynomial::symbol(Number);
}

Polynomial Arithmetic::counter(const Node &Loop) {
  const unsigned Number = intern({&Loop, nullptr, OfCounter, 0, 0}, &Loop).first;
  Symbols[Number].Min = 0;
  Symbols[Number].Bounds = {0, MaxCount};
  Symbols[Number].Step = 1;
  return Polynomial::symbol(Number);
}

/// Type is the left operand's, after any promotion.
std::optional<Polynomial> Arithmetic::binary(BinaryOperatorKind Opcode, const Expr &LeftSource, const Polynomial &Left,
                                             const Polynomial &Right, QualType Type, const Frame &In) {
  if (!Type->isPointerType())
    return isWordSized(Type) ? operate(Opcode, Left, Right, Type) : std::nullopt;
  const QualType Pointee = Type->getPointeeType();
  if (Left.overflowed() || Right.overflowed() || Pointee->isIncompleteType() || !Pointee->isConstantSizeType())
    return std::nullopt;
  const bool HasBounds = ThisBuild && Pointee->isArrayType();
  const Polynomial Bytes =
      Right * sizeOf(Pointee, HasBounds ? writtenPointeeOf(LeftSource, In, scope()) : WrittenType());
  return Opcode == BO_Add ? Left + Bytes : Left - Bytes;
}

Polynomial Arithmetic::specialRegister(StringRef Name) {
  const unsigned Number = intern({&Model.context().Idents.get(Name), nullptr, OfObject, 0, 0}, nullptr).first;
  Symbol &Register = Symbols[Number];
  Register.Register = Name;
  Register.Min = Name.starts_with("n");
  Register.Bounds = {double(*Register.Min), Name.contains("tid") ? 1024 : MaxCount};
  if (Name.contains("tid"))
    Register.Definition = {Polynomial(1023 + *Register.Min) - Polynomial::symbol(Number)};
  return Polynomial::symbol(Number);
}

std::optional<Polynomial> Arithmetic::call(const CallExpr &Call) {
  const FunctionDecl *Callee = Call.getDirectCallee();
  StringRef Name = Callee && Callee->getIdentifier() ? Callee->getName() : "";
  if (Name.consume_front("__nvvm_read_ptx_sreg_") && !Name.ends_with("_w") &&
      (llvm::is_contained({"tid", "ntid", "ctaid", "nctaid"}, Name.split('_').first) || Name == "cluster_ctarank"))
    return specialRegister(Name);
  return std::nullopt;
}

unsigned Arithmetic::headOf(const Object &Local, const Node &Loop) {
  return valueOf(Local, {Version::Carried, &Loop}, Local.Decl->getType()).symbols().front();
}

Polynomial Arithmetic::changeBy(const Node &Write) {
  const Object &Local = *Write.Targets.front();
  const QualType Type = Local.Decl->getType();
  return valueOf(Local, {Version::Written, &Write}, Type) - valueOf(Local, versionAt(Model, Write, Local), Type);
}

std::optional<Polynomial> Arithmetic::written(const Node &Write) {
  if (Write.Value)
    return evaluate(*Write.Value, *Write.ValueIn, Write);
  if (!Write.Place)
    return std::nullopt;
  const QualType Type = Write.Place->getType();
  const Polynomial Old = read(*Model.readOf(*Write.Place, *Write.In), Type);
  if (const auto *Update = dyn_cast<CompoundAssignOperator>(Write.Source)) {
    const Expr &Operand = *Update->getRHS();
    if (!Operand.getType()->isIntegerType())
      return std::nullopt;
    const QualType Common = Update->getComputationLHSType();
    const std::optional<Polynomial> New =
        binary(BinaryOperator::getOpForCompoundAssignment(Update->getOpcode()), *Write.Place, fit(Old, Common),
               evaluate(Operand, *Write.In, Write), Common, *Write.In);
    return New ? std::optional(fit(*New, Type)) : std::nullopt;
  }
  return binary(llvm::cast<UnaryOperator>(Write.Source)->isIncrementOp() ? BO_Add : BO_Sub, *Write.Place, Old, 1, Type,
                *Write.In);
}

std::optional<Polynomial> Arithmetic::valueAfter(const Node &Write) {
  if (!Written.contains(&Write)) {
    const llvm::SaveAndRestore Deeper(Depth, Depth + 1);
    std::optional<Polynomial> Value = Depth <= MaxDepth ? written(Write) : std::nullopt;
    Written[&Write] = Value ? &Computed.emplace_back(std::move(*Value)) : nullptr;
  }
  const Polynomial *Known = Written.lookup(&Write);
  return Known ? std::optional(*Known) : std::nullopt;
}

/// The `bound` of a loop that goes on only while `local < bound`, or `<=`.
const Expr *Arithmetic::upperBoundOf(const Object &Local, const Node &Loop) const {
  const auto *Test = dyn_cast_or_null<BinaryOperator>(Loop.condition().Source);
  while (Test && Test->getOpcode() == BO_LAnd)
    Test = dyn_cast<BinaryOperator>(Test->getLHS()->IgnoreParens());
  const auto *Name = Test && (Test->getOpcode() == BO_LT || Test->getOpcode() == BO_LE)
                         ? dyn_cast<DeclRefExpr>(Test->getLHS()->IgnoreParenImpCasts())
                         : nullptr;
  return Name && Name->getDecl() == Local.Decl && Loop.In == Local.Owner ? Test->getRHS() : nullptr;
}

void Arithmetic::describeInduction(unsigned Number, const Object &Local, const Node &Loop, QualType Type) {
  const llvm::SaveAndRestore Nested(Describing, Describing + 1);
  const ArrayRef<const Node *> Writes = writesIn(Model, repeated(Loop), Local);
  if (Writes.size() != 1 || !Writes.front()->Whole)
    return;
  const Node &Update = *Writes.front();
  const Node &Part = Loop.step().contains(Update) ? Loop.step() : Loop.body();
  if (!Part.contains(Update) || !runsOnceIn(Model, Update, Part))
    return;
  const std::optional<Polynomial> Next = written(Update);
  if (!Next)
    return;
  const Polynomial Head = Polynomial::symbol(Number);
  Polynomial Step = *Next - Head;
  if (Step.overflowed() || llvm::any_of(Step.symbols(), [&](unsigned Each) {
        return Symbols[Each].Loop && Loop.contains(*Symbols[Each].Loop);
      }))
    return;

  const Expr *Bound = upperBoundOf(Local, Loop);
  const Interval Each = boundsOf(Step);
  const auto LimitOfTest = [&] {
    return Bound && Bound->getType()->isIntegerType()
               ? boundsOf(exact(evaluate(*Bound, *Loop.In, Loop.condition()), Bound->getType())).High
               : HUGE_VAL;
  };
  // Whatever wraps here fails the test next.
  // Another build's constant is taken to fit an int, but need not fit a narrower type.
  const auto StaysNarrow = [&] {
    const auto IsUnknown = [&](const Polynomial &Value) {
      return llvm::any_of(Value.symbols(), [&](unsigned Part) { return Symbols[Part].Today.has_value(); });
    };
    return Bound && keepsSize(Type, writtenTypeOf(*llvm::cast<VarDecl>(Local.Decl), *Local.Owner, scope())) &&
           !IsUnknown(Step) && !IsUnknown(evaluate(*Bound, *Loop.In, Loop.condition()));
  };
  if (Type->isUnsignedIntegerType() && !isa<DoStmt>(Loop.Source) &&
      (isWordSized(Type) ? Each.High < 0 : StaysNarrow()) && Step.knownBits() >= Model.context().getIntWidth(Type) &&
      LimitOfTest() + std::max(-Each.Low, Each.High) < boundsOf(Type).High)
    Symbols[Number].StepInBody = Step.unwrapped();
  if (!isWordSized(Type))
    return;

  const Polynomial Start = valueOf(Local, versionOnEntry(Model, Loop, Local), Type), First = exact(Start, Type);
  const Interval Reach = boundsOf(First) + Each * Interval{0, MaxCount};
  if (Type->isIntegerType() && Step.knownBits() >= Model.context().getIntWidth(Type) && !Step.isExact()) {
    // It cannot wrap in steps that leave it far from its type's ends, that its loop's test stops, or that a guard
    // allows.
    const bool Counts = Each.Low >= 0 && (isSize(Step, Type) || isOfRegisters(Step)) && Bound;
    if (Reach.isWithin(boundsOf(Type)) || Counts ||
        (Each.High <= 0 && Type->isUnsignedIntegerType() && isNonNegative(Next->unwrapped(), guardsOf(Update))))
      Step = Step.unwrapped();
  }
  const Polynomial Slack = Head - First - Step * counter(Loop);
  const bool Grows = isNonNegative(Step);
  const double Limit = Grows ? LimitOfTest() : HUGE_VAL;
  Symbol &Described = Symbols[Number];
  Described.Step = Step;
  Described.Start = Start;
  if (!Step.isExact())
    return;
  Described.Definition = {Slack, Slack * -1};
  Described.Bounds = Described.Bounds & Reach & Interval{.High = std::max(boundsOf(First).High, Limit + Each.High)};
  if (Grows)
    Described.Definition.push_back(Head - First);
  if (Grows && isNonNegative(First))
    Described.Min = 0;
}

Polynomial Arithmetic::valueOf(const Object &Local, Version Which, QualType Type) {
  const Key Name = {&Local, Which.At, OfVersion + int(Which.How), 0, 0};
  const bool KeepsKind = keepsKind(Local), Follows = isWordSized(Type) && KeepsKind;
  if (const Object *Counter =
          Which.How == Version::Carried && Follows ? counterCopiedBy(Model, *Which.At, Local) : nullptr;
      Counter && isWordSized(Counter->Decl->getType()) && keepsKind(*Counter))
    return fit(valueOf(*Counter, Which, Counter->Decl->getType()), Type);
  if (Which.How == Version::Carried) {
    const auto [Number, Added] = intern(Name, Which.At);
    Symbols[Number].Variable = &Local;
    if (Added && KeepsKind) {
      Symbols[Number].Bounds = boundsOf(Type);
      if (Type->isUnsignedIntegerType())
        Symbols[Number].Min = 0;
    }
    if (Added && (Follows || (KeepsKind && Type->isUnsignedIntegerType() && !Type->isBooleanType())))
      describeInduction(Number, Local, *Which.At, Type);
    return Polynomial::symbol(Number);
  }
  const bool Passed = Scope ? Local.Owner == Scope && isa_and_nonnull<ParmVarDecl>(Local.Decl) &&
                                  Local.Decl->getType()->isScalarType() && Which.At == Model.writesOf(Local).front()
                            : Which.At->Parent == &Model.root() && Type->isScalarType();
  if (Which.How == Version::Written && Follows) {
    const std::optional<Polynomial> Value = valueAfter(*Which.At);
    if (Value && !Value->overflowed() && !(Scope && Passed && isNameless(*Value)))
      return *Value;
    // The function has a name of its own for a constant that it is given.
    if (const auto Given = Value && Passed && Model.writesOf(Local).size() == 1 ? today(*Value) : std::nullopt)
      return constant({.Text = Local.Decl->getNameAsString(), .Value = *Given, .CanName = true});
  }
  const Polynomial Value = opaque(Name, Which.At->enclosingLoop(), KeepsKind ? Type : Model.context().VoidPtrTy);
  if (Passed && Which.How == Version::Written)
    Symbols[Value.symbols().front()].Argument = llvm::cast<VarDecl>(Local.Decl);
  return Value;
}

Polynomial Arithmetic::read(const Node &Read, QualType Type) {
  Polynomial Value = contentsAt(Read, Type);
  if (const std::vector<unsigned> Named = Value.symbols();
      Named.size() == 1 && Value == Polynomial::symbol(Named[0]) && !Symbols[Named[0]].Origin)
    Symbols[Named[0]].Origin = &Read;
  return Value;
}

Polynomial Arithmetic::contentsAt(const Node &Read, QualType Type) {
  if (Read.isMemoryAccess() || Read.Targets.size() != 1 || Read.Volatile)
    return opaque({&Read, nullptr, OfExpression, 0, 0}, Read.enclosingLoop(), Type);
  if (const StringRef Macro = ThisBuild ? macroForParameter(Model, Read) : ""; !Macro.empty())
    return opaque({&Model.context().Idents.get(Macro), nullptr, OfView, 0, 0}, nullptr, Type);
  if (const auto [Write, Value] = initialiserSeenBy(Model, Read); Write && isWordSized(Type))
    return evaluate(*Value, *Write->In, *Write);
  const Object &Local = *Read.Targets.front();
  const Version Which = versionAt(Model, Read, Local);
  if (!Read.Place ||
      (Local.Decl && Model.context().hasSameUnqualifiedType(Local.Decl->getType(), Read.Place->getType())))
    return valueOf(Local, Which, Type);
  Polynomial Address = address(Read);
  if (Address.overflowed())
    return Address;
  return opaque({Which.At, Type.getCanonicalType().getTypePtr(), OfPart, Address, int(Which.How)},
                Which.How == Version::Carried ? Which.At : Which.At->enclosingLoop(), Type);
}

std::optional<Polynomial> Arithmetic::cast(const CastExpr &Cast, const Frame &In, const Node &At) {
  const Expr &Operand = *Cast.getSubExpr();
  if (ThisBuild && isa<ExplicitCastExpr>(Cast) && Cast.isPRValue() && Cast.getType()->isIntegerType() &&
      isWordSized(Cast.getType()) && !Cast.getType()->isEnumeralType() &&
      !keepsKind(Cast.getType(), writtenTypeOf(Cast, In, scope())))
    return std::nullopt;
  switch (Cast.getCastKind()) {
  case CK_LValueToRValue:
    if (const Node *Read = Model.readOf(Operand, In))
      return read(*Read, Cast.getType());
    return std::nullopt;
  case CK_IntegralCast:
    if (!isWordSized(Cast.getType()))
      return std::nullopt;
    return fit(evaluate(Operand, In, At), Cast.getType());
  case CK_PointerToIntegral:
    if (!isWordSized(Cast.getType()))
      return std::nullopt;
    [[fallthrough]];
  case CK_BitCast:
  case CK_LValueBitCast:
  case CK_IntegralToPointer: {
    const Polynomial Address = reinterpreted(evaluate(Operand, In, At), Cast, In);
    return Cast.isPRValue() && Cast.getType()->isIntegerType() && Model.context().getIntWidth(Cast.getType()) < 64
               ? Address.wrapped(32)
               : Address;
  }
  case CK_AddressSpaceConversion:
    // All that an address is sure to keep in another window is its alignment, up to a line's.
    return evaluate(Operand, In, At).wrapped(7);
  case CK_ArrayToPointerDecay:
  case CK_NoOp:
    return evaluate(Operand, In, At);
  default:
    return std::nullopt;
  }
}

Polynomial Arithmetic::compute(const Expr &Source, const Frame &In, const Node &At) {
  const ASTContext &Context = Model.context();
  const auto Of = [&](const Expr *Operand) { return evaluate(*Operand, In, At); };
  Model.spend(StepsPerExpression);
  if (const auto *Braces = dyn_cast<InitListExpr>(&Source);
      Braces && Braces->getNumInits() == 1 && Source.getType()->isScalarType())
    return Of(Braces->getInit(0));
  const std::optional<llvm::APSInt> Folds = Source.isPRValue() ? integerOf(Model, Source) : std::nullopt;
  if (Folds && !(ThisBuild && foldsVariables(Source)))
    return ThisBuild ? constant(Source, &In) : literal(*Folds);

  std::optional<Polynomial> Value;
  const auto *Logical = dyn_cast<BinaryOperator>(&Source);
  const auto *Name = dyn_cast<DeclRefExpr>(&Source);
  const auto *Variable = Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
  if (Folds && (isa<ConditionalOperator>(Source) || (Logical && Logical->isLogicalOp()))) {
    Value = shortCircuit(Source, In, At);
  } else if (Name && Name->refersToEnclosingVariableOrCapture() && Model.hiddenReadOf(Source, In)) {
    // A captured copy, which the model files under the closure as a whole.
  } else if (const Node *Read = Model.hiddenReadOf(Source, In)) {
    if (!isa<CXXThisExpr>(Source) || !isLambdaCallOperator(In.Function))
      Value = read(*Read, Source.isGLValue() ? Context.VoidPtrTy : Source.getType());
  } else if (Variable) {
    const bool Dynamic = Variable->hasAttr<CUDASharedAttr>() && Variable->hasExternalStorage();
    const void *Owner = Variable->hasLocalStorage() ? &In : nullptr;
    Value =
        opaque({Dynamic ? nullptr : Variable->getCanonicalDecl(), Owner, OfObject, 0, 0}, nullptr, Context.VoidPtrTy);
    Symbols[Value->symbols().front()].Address = Variable;
  } else if (const auto *Cast = dyn_cast<CastExpr>(&Source)) {
    Value = cast(*Cast, In, At);
  } else if (const auto *Property = dyn_cast<PseudoObjectExpr>(&Source); Property && Property->getResultExpr()) {
    Value = Of(Property->getResultExpr());
  } else if (Source.IgnoreParens() != &Source) {
    Value = Of(Source.IgnoreParens());
  } else if (const auto *Full = dyn_cast<FullExpr>(&Source)) {
    Value = Of(Full->getSubExpr());
  } else if (const auto *Element = dyn_cast<ArraySubscriptExpr>(&Source)) {
    if (Element->getBase()->getType()->isPointerType())
      Value = binary(BO_Add, *Element->getBase(), Of(Element->getBase()), Of(Element->getIdx()),
                     Element->getBase()->getType(), In);
  } else if (const auto *Member = dyn_cast<MemberExpr>(&Source)) {
    const auto *Field = dyn_cast<FieldDecl>(Member->getMemberDecl());
    if (Field && Source.isGLValue() && !Field->isBitField() && !Field->getType()->isReferenceType() &&
        !Field->getParent()->isInvalidDecl())
      Value = keepsPlace(*Member, In)
                  ? Of(Member->getBase()) + Context.toCharUnitsFromBits(Context.getFieldOffset(Field)).getQuantity()
                  : opaque({Field, nullptr, OfView, Of(Member->getBase()), 0}, nullptr, Context.VoidPtrTy);
  } else if (const auto *Unary = dyn_cast<UnaryOperator>(&Source)) {
    if (llvm::is_contained({UO_AddrOf, UO_Deref, UO_Plus}, Unary->getOpcode()))
      Value = Of(Unary->getSubExpr());
    else if (Unary->getOpcode() == UO_Minus)
      Value = binary(BO_Sub, Source, 0, Of(Unary->getSubExpr()), Source.getType(), In);
    else if (const Node *Old = Unary->isPostfix() ? Model.readOf(*Unary->getSubExpr(), In) : nullptr)
      Value = read(*Old, Source.getType());
  } else if (const auto *Binary = dyn_cast<BinaryOperator>(&Source)) {
    const Expr *Left = Binary->getLHS(), *Right = Binary->getRHS();
    if (Binary->isAssignmentOp() && Source.isGLValue())
      return Of(Left);
    if (Right->getType()->isPointerType())
      std::swap(Left, Right);
    if (Source.isPRValue() && isWordSized(Source.getType()) && !Binary->isCommaOp() && !Binary->isPtrMemOp() &&
        !Binary->isAssignmentOp() && !Right->getType()->isPointerType())
      Value = binary(Binary->getOpcode(), *Left, Of(Left), Of(Right), Left->getType(), In);
  } else if (const Swizzle By = swizzleCalledBy(Source); By.PieceBytes) {
    const Operation Made = swizzling(Of(llvm::cast<CallExpr>(Source).getArg(0)), By);
    // Of an address in the shared window only the low bits are known, so no two count as one.
    const bool IsWhole = Made.Left.knownBits() >= 32;
    if (!Made.Left.overflowed() && (IsWhole || (Source.isPRValue() && Source.getType()->isIntegerType()))) {
      const void *Own = IsWhole ? nullptr : &Source, *Owner = IsWhole ? nullptr : &In;
      Value = opaque({Own, Owner, OfOperator + int(Made.Opcode), Made.Left, Made.Right}, nullptr, Context.VoidPtrTy);
      Symbols[Value->symbols().front()].Operator = Made;
    }
  } else if (const auto *Call = dyn_cast<CallExpr>(&Source)) {
    // An address in the cluster is one in the block, in a window that the rank selects.
    const FunctionDecl *Callee = Call->getDirectCallee();
    Value = Callee && Callee->getIdentifier() && Callee->getName() == "__nvvm_mapa"
                ? Of(Call->getArg(0)) + Of(Call->getArg(1)) * specialRegister("cluster_stride")
                : call(*Call);
  }
  if (Value)
    return *Value;
  Value = opaque({&Source, &In, OfExpression, 0, 0}, At.enclosingLoop(),
                 Source.isGLValue() ? Context.VoidPtrTy : Source.getType());
  Symbol &Described = Symbols[Value->symbols().front()];
  std::tie(Described.Source, Described.In, Described.At) = std::tuple(&Source, &In, &At);
  return *Value;
}

const Polynomial &Arithmetic::evaluate(const Expr &Source, const Frame &In, const Node &At) {
  if (const Polynomial *Known = Values.lookup({&Source, &In}))
    return *Known;
  const Polynomial &Value = Computed.emplace_back(compute(Source, In, At));
  Values.try_emplace({&Source, &In}, &Value);
  return Value;
}

} // namespace memlift
