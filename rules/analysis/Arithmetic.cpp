#include "rules/analysis/Arithmetic.h"

#include "clang/AST/ASTLambda.h"
#include "llvm/ADT/BitVector.h"

namespace memlift {
namespace {

enum SymbolKind {
  OfExpression,
  OfObject,
  OfCounter,
  OfQuotient,
  OfFloor,
  OfPart,
  OfVersion,
  OfOperator = OfVersion + 3
};

bool isWordSized(QualType Type, const ASTContext &Context) {
  return Type->isPointerType() || Type->isReferenceType() || (Type->isIntegerType() && Context.getTypeSize(Type) >= 32);
}

const Expr *conditionOf(const Node &Guard) { return dyn_cast_or_null<Expr>(Guard.condition().Source); }

/// Whether control never leaves the statement by its end.
bool alwaysJumps(const Node &Statement) {
  if (Statement.What == Node::Sequence && !Statement.Children.empty())
    return alwaysJumps(*Statement.Children.back());
  return Statement.What == Node::Jump;
}

} // namespace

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

std::optional<int64_t> Arithmetic::sizeOf(QualType Type) const {
  if (Type.isNull() || Type->isIncompleteType() || !Type->isConstantSizeType())
    return std::nullopt;
  return Model.context().getTypeSizeInChars(Type).getQuantity();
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
  if (Added && Type->isUnsignedIntegerType())
    Symbols[Number].Min = 0;
  return Polynomial::symbol(Number);
}

Polynomial Arithmetic::counter(const Node &Loop) {
  const unsigned Number = intern({&Loop, nullptr, OfCounter, 0, 0}, &Loop).first;
  Symbols[Number].Min = 0;
  Symbols[Number].Step = 1;
  return Polynomial::symbol(Number);
}

Polynomial Arithmetic::quotient(const Polynomial &Dividend, const Polynomial &Divisor, bool RoundsDown) {
  const bool NonNegative = isNonNegative(Dividend);
  RoundsDown |= NonNegative;
  const auto [Number, Added] =
      intern({nullptr, nullptr, RoundsDown ? OfFloor : OfQuotient, Dividend, Divisor}, nullptr);
  const Polynomial Result = Polynomial::symbol(Number);
  Symbols[Number].Operator = {BO_Div, Dividend, Divisor};
  if (RoundsDown)
    Symbols[Number].Floor = {Dividend, Divisor};
  if (Added && isNonNegative(Divisor)) {
    const Polynomial Remainder = Dividend - Result * Divisor;
    Symbols[Number].Definition = {Divisor - 1 - Remainder, RoundsDown ? Remainder : Remainder + Divisor - 1};
    if (NonNegative)
      Symbols[Number].Min = 0;
  }
  return Result;
}

std::optional<Polynomial> Arithmetic::binary(BinaryOperatorKind Opcode, Polynomial Left, Polynomial Right,
                                             QualType LeftType, QualType RightType) {
  if (RightType->isPointerType() && Opcode == BO_Add)
    return binary(Opcode, Right, Left, RightType, LeftType);
  if (RightType->isPointerType() || Left.overflowed() || Right.overflowed())
    return std::nullopt;
  if (LeftType->isPointerType()) {
    const auto Size = sizeOf(LeftType->getPointeeType());
    if (!Size)
      return std::nullopt;
    Right = Right * *Size;
  }

  const auto Constant = Right.constant();
  const bool Shiftable = Constant && *Constant >= 0 && *Constant < 31;
  // An unsigned operand that wrapped is not the polynomial's value, so its quotient is not either.
  const auto IsExact = [&] { return !LeftType->isUnsignedIntegerType() || isNonNegative(Left); };
  if (Opcode == BO_Add)
    return Left + Right;
  if (Opcode == BO_Sub)
    return Left - Right;
  if (Opcode == BO_Mul)
    return Left * Right;
  if (Opcode == BO_Shl && Shiftable)
    return Left * (int64_t(1) << *Constant);
  if (Opcode == BO_Shr && Shiftable && IsExact())
    return quotient(Left, int64_t(1) << *Constant, true);
  if (Opcode == BO_And && Constant && *Constant > 0 && llvm::isPowerOf2_64(*Constant + 1))
    return Left - quotient(Left, *Constant + 1, true) * (*Constant + 1);
  if (Opcode == BO_Div && IsExact())
    return quotient(Left, Right, false);
  if (Opcode == BO_Rem && IsExact())
    return Left - quotient(Left, Right, false) * Right;
  Polynomial Result = opaque({LeftType.getCanonicalType().getTypePtr(), nullptr, OfOperator + int(Opcode), Left, Right},
                             nullptr, LeftType);
  Symbols[Result.symbols().front()].Operator = {Opcode, Left, Right};
  return Result;
}

Polynomial Arithmetic::specialRegister(StringRef Name) {
  const unsigned Number = intern({&Model.context().Idents.get(Name), nullptr, OfObject, 0, 0}, nullptr).first;
  Symbol &Register = Symbols[Number];
  Register.Register = Name;
  Register.Min = Name.starts_with("n");
  if (Name.contains("tid"))
    Register.Definition = {Polynomial(1023 + *Register.Min) - Polynomial::symbol(Number)};
  return Polynomial::symbol(Number);
}

std::optional<Polynomial> Arithmetic::call(const CallExpr &Call) {
  const FunctionDecl *Callee = Call.getDirectCallee();
  StringRef Name = Callee && Callee->getIdentifier() ? Callee->getName() : "";
  if (Name.consume_front("__nvvm_read_ptx_sreg_") &&
      (llvm::is_contained({"tid", "ntid", "ctaid", "nctaid"}, Name.split('_').first) || Name == "cluster_ctarank"))
    return specialRegister(Name);
  return std::nullopt;
}

unsigned Arithmetic::headOf(const Object &Local, const Node &Loop) {
  return valueOf(Local, {Version::Carried, &Loop}, Local.Decl->getType()).symbols().front();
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
    return binary(BinaryOperator::getOpForCompoundAssignment(Update->getOpcode()), Old,
                  evaluate(Operand, *Write.In, Write), Update->getComputationLHSType(), Operand.getType());
  }
  return binary(llvm::cast<UnaryOperator>(Write.Source)->isIncrementOp() ? BO_Add : BO_Sub, Old, 1, Type,
                Model.context().IntTy);
}

void Arithmetic::describeInduction(unsigned Number, const Object &Local, const Node &Loop, QualType Type) {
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
  const Polynomial Head = Polynomial::symbol(Number), Step = *Next - Head;
  if (Step.overflowed() || llvm::any_of(Step.symbols(), [&](unsigned Each) {
        return Symbols[Each].Loop && Loop.contains(*Symbols[Each].Loop);
      }))
    return;

  const Polynomial Start = valueOf(Local, versionOnEntry(Model, Loop, Local), Type);
  const Polynomial Slack = Head - Start - Step * counter(Loop);
  const bool Grows = isNonNegative(Step);
  Symbol &Described = Symbols[Number];
  Described.Step = Step;
  Described.Start = Start;
  Described.Definition = {Slack, Slack * -1};
  if (Grows)
    Described.Definition.push_back(Head - Start);
  if (Grows && isNonNegative(Start))
    Described.Min = 0;
}

Polynomial Arithmetic::valueOf(const Object &Local, Version Which, QualType Type) {
  const Key Name = {&Local, Which.At, OfVersion + int(Which.How), 0, 0};
  const bool Follows = isWordSized(Type, Model.context());
  if (Which.How == Version::Carried) {
    const auto [Number, Added] = intern(Name, Which.At);
    if (Added && Follows)
      describeInduction(Number, Local, *Which.At, Type);
    return Polynomial::symbol(Number);
  }
  const bool Passed = Scope ? Local.Owner == Scope && isa_and_nonnull<ParmVarDecl>(Local.Decl) &&
                                  Local.Decl->getType()->isScalarType() && Which.At == Model.writesOf(Local).front()
                            : Which.At->Parent == &Model.root() && Type->isScalarType();
  if (Which.How == Version::Written && Follows)
    if (const std::optional<Polynomial> Value = written(*Which.At);
        Value && !Value->overflowed() && !(Scope && Passed && isNameless(*Value)))
      return *Value;
  const Polynomial Value = opaque(Name, Which.At->enclosingLoop(), Type);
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
  switch (Cast.getCastKind()) {
  case CK_LValueToRValue:
    if (const Node *Read = Model.readOf(Operand, In))
      return read(*Read, Cast.getType());
    return std::nullopt;
  case CK_IntegralCast:
  case CK_PointerToIntegral:
    if (!isWordSized(Cast.getType(), Model.context()))
      return std::nullopt;
    [[fallthrough]];
  case CK_ArrayToPointerDecay:
  case CK_BitCast:
  case CK_LValueBitCast:
  case CK_IntegralToPointer:
  case CK_NoOp:
    return evaluate(Operand, In, At);
  default:
    return std::nullopt;
  }
}

Polynomial Arithmetic::compute(const Expr &Source, const Frame &In, const Node &At) {
  const ASTContext &Context = Model.context();
  const auto Of = [&](const Expr *Operand) { return evaluate(*Operand, In, At); };
  if (Expr::EvalResult Result; Source.isPRValue() && Source.getType()->isIntegralOrEnumerationType() &&
                               Source.EvaluateAsInt(Result, Context) && Result.Val.getInt().isRepresentableByInt64()) {
    // Adding a huge unsigned constant is how a small one gets subtracted.
    const llvm::APSInt &Value = Result.Val.getInt();
    if (Value.isSigned() || Value.getBitWidth() < 32 || !Value.isSignBitSet())
      return Value.getExtValue();
  }

  std::optional<Polynomial> Value;
  const auto *Name = dyn_cast<DeclRefExpr>(&Source);
  const auto *Variable = Name ? dyn_cast<VarDecl>(Name->getDecl()) : nullptr;
  if (Name && Name->refersToEnclosingVariableOrCapture() && Model.hiddenReadOf(Source, In)) {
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
      Value =
          binary(BO_Add, Of(Element->getBase()), Of(Element->getIdx()), Element->getBase()->getType(), Context.IntTy);
  } else if (const auto *Member = dyn_cast<MemberExpr>(&Source)) {
    const auto *Field = dyn_cast<FieldDecl>(Member->getMemberDecl());
    if (Field && Source.isGLValue() && !Field->isBitField() && !Field->getType()->isReferenceType() &&
        !Field->getParent()->isInvalidDecl())
      Value = Of(Member->getBase()) + Context.toCharUnitsFromBits(Context.getFieldOffset(Field)).getQuantity();
  } else if (const auto *Unary = dyn_cast<UnaryOperator>(&Source)) {
    if (llvm::is_contained({UO_AddrOf, UO_Deref, UO_Plus}, Unary->getOpcode()))
      Value = Of(Unary->getSubExpr());
    else if (Unary->getOpcode() == UO_Minus)
      Value = Of(Unary->getSubExpr()) * -1;
    else if (const Node *Old = Unary->isPostfix() ? Model.readOf(*Unary->getSubExpr(), In) : nullptr)
      Value = read(*Old, Source.getType());
  } else if (const auto *Binary = dyn_cast<BinaryOperator>(&Source)) {
    if (Source.isPRValue() && isWordSized(Source.getType(), Context) && !Binary->isCommaOp() && !Binary->isPtrMemOp() &&
        !Binary->isAssignmentOp())
      Value = binary(Binary->getOpcode(), Of(Binary->getLHS()), Of(Binary->getRHS()), Binary->getLHS()->getType(),
                     Binary->getRHS()->getType());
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

void Arithmetic::assume(const Expr &Condition, bool Holds, const Frame &In, const Node &At, Facts &Known) {
  const Expr *Bare = Condition.IgnoreParens();
  if (const auto *Cast = dyn_cast<ImplicitCastExpr>(Bare); Cast && Cast->getCastKind() == CK_LValueToRValue) {
    const Node *Read = Model.readOf(*Cast->getSubExpr(), In);
    if (!Read || Read->isMemoryAccess() || Read->Targets.size() != 1)
      return;
    const Version Which = versionAt(Model, *Read, *Read->Targets.front());
    if (Which.How == Version::Written && Which.At->Value && Which.At->Value->getType()->isBooleanType())
      assume(*Which.At->Value, Holds, *Which.At->ValueIn, *Which.At, Known);
    return;
  }
  if (const auto *Not = dyn_cast<UnaryOperator>(Bare); Not && Not->getOpcode() == UO_LNot)
    return assume(*Not->getSubExpr(), !Holds, In, At, Known);
  const auto *Operator = dyn_cast<BinaryOperator>(Bare);
  if (!Operator)
    return;
  if (Operator->getOpcode() == (Holds ? BO_LAnd : BO_LOr)) {
    assume(*Operator->getLHS(), Holds, In, At, Known);
    assume(*Operator->getRHS(), Holds, In, At, Known);
    return;
  }
  const QualType Type = Operator->getLHS()->getType();
  if (!(Operator->isRelationalOp() || Operator->isEqualityOp()) || !isWordSized(Type, Model.context()))
    return;

  const Polynomial Left = evaluate(*Operator->getLHS(), In, At), Right = evaluate(*Operator->getRHS(), In, At);
  // A value that wrapped is greater than its polynomial, so only the greater side has to be exact.
  const auto Exceeds = [&](const Polynomial &Greater, const Polynomial &Lesser, int By) {
    const std::vector<unsigned> Parts = Greater.symbols();
    const bool IsSize = Parts.size() == 1 && Greater == Polynomial::symbol(Parts[0]) && Symbols[Parts[0]].Argument &&
                        Lesser.symbols().size() > 0;
    if (!Type->isUnsignedIntegerType() || isNonNegative(Greater, Known) || (IsSize && Holds))
      Known.push_back(Greater - Lesser - By);
  };
  const BinaryOperatorKind Opcode =
      Holds ? Operator->getOpcode() : BinaryOperator::negateComparisonOp(Operator->getOpcode());
  if (Opcode == BO_LT || Opcode == BO_LE || Opcode == BO_EQ)
    Exceeds(Right, Left, Opcode == BO_LT);
  if (Opcode == BO_GT || Opcode == BO_GE || Opcode == BO_EQ)
    Exceeds(Left, Right, Opcode == BO_GT);
}

Facts Arithmetic::guardsOf(const Node &Inner) {
  if (!Inner.Parent)
    return {};
  const Node &Parent = *Inner.Parent;
  Facts Known = guardsOf(Parent);
  const auto Decided = [&](const Node &Guard, bool Holds) {
    if (const Expr *Condition = conditionOf(Guard))
      assume(*Condition, Holds, *Guard.In, Guard.condition(), Known);
  };
  if ((Parent.What == Node::Branch || Parent.What == Node::Loop) && Inner.Index >= Parent.condition().End)
    Decided(Parent, Parent.What == Node::Loop || &Inner == Parent.Children[1]);
  if (Parent.What == Node::Sequence && !isInSwitchBody(Parent))
    for (const Node *Earlier : Parent.Children)
      if (Earlier->End <= Inner.Index && Earlier->What == Node::Branch && alwaysJumps(*Earlier->Children[1]))
        Decided(*Earlier, false);
  return Known;
}

void Arithmetic::addDefinitions(SmallVectorImpl<const Polynomial *> &Known, std::deque<Polynomial> &Bounds) const {
  SmallVector<const Polynomial::Monomial *, 8> Products;
  llvm::BitVector Defined(Symbols.size()), Alone(Symbols.size());
  const auto IsNew = [&](const Polynomial::Monomial &Term) {
    if (Term.empty() ||
        (Term.size() == 1 ? Alone.test(Term[0]) : llvm::is_contained(llvm::make_pointee_range(Products), Term)))
      return false;
    if (Term.size() == 1)
      Alone.set(Term[0]);
    else
      Products.push_back(&Term);
    return true;
  };
  for (size_t Next = 0; Next < Known.size(); ++Next) {
    for (const Polynomial::Monomial &Term : llvm::make_first_range(Known[Next]->terms())) {
      if (!IsNew(Term))
        continue;
      std::optional<int64_t> Least = 1;
      for (const unsigned Number : Term) {
        const Symbol &Factor = Symbols[Number];
        Least = Least && Factor.Min ? std::optional(*Least * *Factor.Min) : std::nullopt;
        if (!Defined[Number])
          llvm::append_range(Known, llvm::make_pointer_range(Factor.Definition));
        Defined.set(Number);
      }
      if (Least)
        Known.push_back(&Bounds.emplace_back(Polynomial::product(Term) - *Least));
    }
  }
}

Facts Arithmetic::withDefinitions(Facts Known) const {
  auto All = llvm::to_vector_of<const Polynomial *, 64>(llvm::make_pointer_range(Known));
  std::deque<Polynomial> Bounds;
  addDefinitions(All, Bounds);
  const size_t Given = Known.size();
  Known.reserve(All.size());
  llvm::append_range(Known, llvm::make_pointee_range(llvm::drop_begin(All, Given)));
  return Known;
}

/// A sum of products of what is never negative needs no solver.
bool Arithmetic::isPlainlyNonNegative(const Polynomial &Value) const {
  return llvm::all_of(Value.terms(), [&](const auto &Term) {
    return Term.second > 0 && llvm::all_of(Term.first, [&](unsigned Number) { return Symbols[Number].Min >= 0; });
  });
}

bool Arithmetic::isNonNegative(const Polynomial &Value, ArrayRef<Polynomial> Known) const {
  if (Value.overflowed() || isPlainlyNonNegative(Value))
    return !Value.overflowed();
  const Polynomial Negative = Polynomial(-1) - Value;
  auto All = llvm::to_vector_of<const Polynomial *, 64>(llvm::make_pointer_range(Known));
  All.push_back(&Negative);
  std::deque<Polynomial> Bounds;
  addDefinitions(All, Bounds);
  return isContradictory(All);
}

} // namespace memlift
