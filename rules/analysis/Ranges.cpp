#include "rules/analysis/Ranges.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Slice.h"

#include "llvm/Support/SaveAndRestore.h"

namespace memlift {
namespace {

/// Past these a test costs more to read and to run than it is worth.
constexpr size_t MostTerms = 200, MostPairs = 32;
constexpr unsigned MostDepth = 60;

using Term = std::optional<unsigned>;

/// A variable's one change in each trip of a loop.
struct Update {
  const Node *Write = nullptr, *Old = nullptr;
  const Expr *Step = nullptr; ///< Null for 1.
  bool Adds = true;
};

std::optional<Update> updateOf(const KernelModel &Model, const Object &Local, const Node &Loop) {
  const ArrayRef<const Node *> Writes = writesIn(Model, repeated(Loop), Local);
  if (Writes.size() != 1)
    return std::nullopt;
  const Node &Write = *Writes.front();
  if (!Write.Whole || !Write.Place || Write.enclosingLoop() != &Loop || Loop.condition().contains(Write))
    return std::nullopt;
  const Node *Old = Model.readOf(*Write.Place, *Write.In);
  if (const auto *Unary = dyn_cast<UnaryOperator>(Write.Source))
    return Update{&Write, Old, nullptr, Unary->isIncrementOp()};
  const auto *Compound = dyn_cast<CompoundAssignOperator>(Write.Source);
  if (!Compound || (Compound->getOpcode() != BO_AddAssign && Compound->getOpcode() != BO_SubAssign))
    return std::nullopt;
  return Update{&Write, Old, Compound->getRHS(), Compound->getOpcode() == BO_AddAssign};
}

/// Whether no trip of the loop is followed by another without it.
bool isInEveryTrip(const KernelModel &Model, const Node &Step, const Node &Loop) {
  const auto Leaves = [&](const Node *Jump) {
    return Jump->Target->contains(Loop) && (Jump->Target != &Loop || !Jump->isContinue() || Loop.step().contains(Step));
  };
  return guardOf(Model, Step) == &Loop && llvm::all_of(jumpsOver(Model, Step, {Loop.Index, Step.Index}), Leaves);
}

void collectConjuncts(const Expr *Condition, SmallVectorImpl<const BinaryOperator *> &Tests) {
  const auto *Binary = dyn_cast_or_null<BinaryOperator>(Condition ? Condition->IgnoreParens() : nullptr);
  if (Binary && Binary->getOpcode() == BO_LAnd) {
    collectConjuncts(Binary->getLHS(), Tests);
    collectConjuncts(Binary->getRHS(), Tests);
  } else if (Binary && Binary->isRelationalOp() && Binary->getLHS()->getType()->isIntegerType()) {
    Tests.push_back(Binary);
  }
}

class Bounding {
public:
  Bounding(Arithmetic &Values, const Node &Loop)
      : Values(Values), Model(Values.model()), Loop(Loop), Host(*Loop.In), Names(Values.inside(Host).constants()) {}

  /// A pointer to an element that holds all the bytes of the access.
  Term elementOf(const Node &Access) {
    At = &Access;
    const auto [Call, In] = toolkitCallOf(Access);
    const StringRef Name = calleeNameOf(Call);
    if (Name.starts_with("atomic") || Name.starts_with("__ld") || Name.starts_with("__st"))
      return Call->getNumArgs() && Call->getArg(0)->getType()->isPointerType() ? value(*Call->getArg(0), *In) : Term();
    const Expr *Place = Access.Place;
    while (const auto *Member = dyn_cast_or_null<MemberExpr>(Place ? Place->IgnoreParens() : nullptr)) {
      if (!isa<FieldDecl>(Member->getMemberDecl()) || Member->getMemberDecl()->getType()->isReferenceType())
        return std::nullopt;
      if (Member->isArrow())
        return value(*Member->getBase(), *Access.In);
      Place = Member->getBase();
    }
    return Place ? address(*Place, *Access.In) : Term();
  }

  std::vector<RangeTerm> Terms;

private:
  Term make(RangeTerm::Kind What, StringRef Word, ArrayRef<Term> Operands = {}, StringRef Type = "") {
    RangeTerm Made = {What, Word.str(), Type.str()};
    for (const Term Each : Operands) {
      if (!Each)
        return std::nullopt;
      Made.Operands.push_back(*Each);
    }
    Model.spend(Terms.size());
    const size_t Number = llvm::find(Terms, Made) - Terms.begin();
    if (Number == Terms.size() && Number < MostTerms)
      Terms.push_back(std::move(Made));
    return Number < MostTerms ? Term(Number) : std::nullopt;
  }

  /// For an operand that the source does not have in this place.
  Term operand(Term Inner) {
    return Inner && Terms[*Inner].What == RangeTerm::Operator ? make(RangeTerm::Enclosed, "", Inner) : Inner;
  }

  Term offset(Term Base, bool Adds, Term By) {
    return make(RangeTerm::Operator, Adds ? "+" : "-", {Base, operand(By)});
  }

  /// Whether the name can be used just before the loop. One that the loop's own text uses is hidden by no other there.
  bool isVisible(const NamedDecl &Declared, bool IsUsedInLoop) const {
    if (!Declared.getParentFunctionOrMethod())
      return true;
    if (Declared.getParentFunctionOrMethod() != Host.Function && !Declared.isTemplateParameter())
      return false;
    if (!IsUsedInLoop && !hasUniqueName(Declared, Host))
      return false;
    if (const Node *Statement = declarationOf(Model, Declared, Host))
      return Statement->End <= Loop.Index && Statement->Parent->contains(Loop);
    for (const Node *Outer = Loop.enclosingLoop(); Outer; Outer = Outer->enclosingLoop())
      if (Outer->In == &Host && Outer->init().Source && isDeclaredIn(Declared, *Outer->init().Source))
        return true;
    return isa<ParmVarDecl>(Declared) || Declared.isTemplateParameter();
  }

  std::optional<std::string> spell(QualType Type, WrittenType Written) const {
    WrittenType Root;
    const std::optional<std::string> Text = spellType(Type, Written, Host, &Root);
    const auto IsVisible = [&](const Mention &Use) {
      return isVisible(*Use.Decl, false) && hasUniqueName(*Use.Decl, Host);
    };
    return Text && llvm::all_of(mentionsIn(Root.Text), IsVisible) ? Text : std::nullopt;
  }

  Term convert(Term Inner, QualType Type, WrittenType Written, StringRef Suffix = "") {
    const std::optional<std::string> Name = spell(Type, Written);
    return Name ? make(RangeTerm::Converted, "", Inner, *Name + Suffix.str()) : std::nullopt;
  }

  /// A pointer keeps the type that it had, since every cast on the way is a term.
  Term variable(const VarDecl &Variable, const Frame &In, Term Inner) {
    const QualType Type = Variable.getType();
    const std::optional<std::string> Name = Type->isPointerType() ? "" : spell(Type, writtenTypeOf(Variable, In, Host));
    if (Name)
      return make(RangeTerm::Variable, Variable.getName(), Inner, *Name);
    // It has its value's type, and gets no other value.
    const bool IsDeduced = Type->getContainedAutoType() && !isAssigned(Variable, In);
    return IsDeduced ? make(RangeTerm::Variable, Variable.getName(), Inner) : std::nullopt;
  }

  Term variable(const Object &Local, Term Inner) { return variable(*cast<VarDecl>(Local.Decl), *Local.Owner, Inner); }

  bool isAssigned(const VarDecl &Variable, const Frame &In) const {
    return llvm::any_of(objectsOf(Model, &In), [&](const Object *Local) {
      return Local->Decl == &Variable && Model.writesOf(*Local).size() > 1;
    });
  }

  /// Whether all threads have the value that Sample reads, under the variable's name, just before the loop.
  bool isAtHand(const Object &Local, Version Which, const Node &Sample) const {
    const Version Before = versionAt(Model, Loop, Local);
    const auto IsUnset = [](const Node *Write) {
      return !Write->Value && !Write->Place && !isa_and_nonnull<ParmVarDecl>(Write->Targets.front()->Decl);
    };
    return Local.Decl && Local.Owner == &Host && Which.How == Before.How && Which.At == Before.At &&
           isVisible(*Local.Decl, Sample.In == &Host && Loop.contains(Sample)) &&
           llvm::none_of(reachingWrites(Model, Loop, Local).Writes, IsUnset) &&
           ((Which.How == Version::Written && Which.At->Parent == &Model.root()) || isUniform(Model, Sample.span()));
  }

  Term stepOf(const Update &Change) {
    return Change.Step ? value(*Change.Step, *Change.Write->In) : make(RangeTerm::Value, "1");
  }

  Term startOf(const Object &Local, const Node &Round, const Update &Change) {
    return contents(Local, versionOnEntry(Model, Round, Local), *Change.Old);
  }

  struct Count {
    Term Values, Step;
  };

  /// A variable that the loop's condition keeps within a bound, and that each trip takes towards it.
  std::optional<Count> counterOf(const Node &Round, const Object *Wanted) {
    SmallVector<const BinaryOperator *> Tests;
    collectConjuncts(conditionOf(Round), Tests);
    for (const BinaryOperator *Test : Tests) {
      const Expr &Name = *Test->getLHS()->IgnoreParenImpCasts();
      const Node *Read = isa<DeclRefExpr>(Name) ? Model.readOf(Name, *Round.In) : nullptr;
      const Object *Local = Read ? localOf(*Read) : nullptr;
      if (!Local || Local->Decl != cast<DeclRefExpr>(Name).getDecl() || (Wanted && Local != Wanted))
        continue;
      const std::optional<Update> Change = updateOf(Model, *Local, Round);
      const auto &Variable = *cast<VarDecl>(Local->Decl);
      const std::optional<std::string> Type = spell(Variable.getType(), writtenTypeOf(Variable, *Round.In, Host));
      if (!Change || !Type || Change->Adds != (Test->getOpcode() == BO_LT || Test->getOpcode() == BO_LE) ||
          !isInEveryTrip(Model, *Change->Write, Round))
        continue;
      const Term Step = stepOf(*Change);
      Term Start = startOf(*Local, Round, *Change);
      // The counter converts its start itself.
      if (Start && Terms[*Start].What == RangeTerm::Variable && Terms[*Start].Word == Variable.getName() &&
          Terms[*Start].Type == *Type)
        Start = Terms[*Start].Operands.front();
      const Term All =
          make(RangeTerm::Counter, Test->getOpcodeStr(), {Start, value(*Test->getRHS(), *Round.In), Step}, *Type);
      if (const Term Named = make(RangeTerm::Variable, Variable.getName(), All))
        return Count{Named, Step};
    }
    return std::nullopt;
  }

  /// What a variable holds at the start of any trip. Those that are no counter have moved on by a step a trip at most.
  Term carried(const Object &Local, const Node &Round) {
    if (const std::optional<Count> Own = counterOf(Round, &Local))
      return Own->Values;
    const std::optional<Update> Change = updateOf(Model, Local, Round);
    const std::optional<Count> Other = Change ? counterOf(Round, nullptr) : std::nullopt;
    if (!Other)
      return std::nullopt;
    const Term Trips = make(RangeTerm::Trips, "", {Other->Values, Other->Step});
    const Term Moved = Change->Step ? make(RangeTerm::Operator, "*", {Trips, operand(stepOf(*Change))}) : Trips;
    return variable(Local, offset(startOf(Local, Round, *Change), Change->Adds, Moved));
  }

  Term written(const Object &Local, const Node &Write) {
    if (!Local.Decl || Local.Decl->getType()->isReferenceType()) {
      if (!Write.Value)
        return std::nullopt;
      return operand(Write.Value->isGLValue() ? address(*Write.Value, *Write.ValueIn)
                                              : value(*Write.Value, *Write.ValueIn));
    }
    if (Write.Value)
      return variable(Local, value(*Write.Value, *Write.ValueIn));
    const Node *Old = Write.Place ? Model.readOf(*Write.Place, *Write.In) : nullptr;
    const auto *Unary = dyn_cast_or_null<UnaryOperator>(Write.Source);
    const auto *Compound = dyn_cast_or_null<CompoundAssignOperator>(Write.Source);
    if (Old && Unary)
      return variable(Local, offset(read(*Old), Unary->isIncrementOp(), make(RangeTerm::Value, "1")));
    if (!Old || !Compound)
      return std::nullopt;
    const Expr &Right = *Compound->getRHS();
    return variable(Local, operate(BinaryOperator::getOpForCompoundAssignment(Compound->getOpcode()), read(*Old),
                                   operand(value(Right, *Write.In)), Right));
  }

  /// Sample is a read of the variable that has this version, or one that is made from it.
  Term contents(const Object &Local, Version Which, const Node &Sample) {
    const llvm::SaveAndRestore Deeper(Depth, Depth + 1);
    const auto Key = std::tuple(&Local, Which.At, int(Which.How));
    // A value that needs itself finds none.
    if (const auto [Entry, IsNew] = Known.try_emplace(Key); !IsNew || Depth > MostDepth)
      return Entry->second;
    const bool IsScalar =
        Local.Decl && (Local.Decl->getType()->isIntegerType() || Local.Decl->getType()->isPointerType());
    Term Found;
    if (IsScalar && isAtHand(Local, Which, Sample))
      Found = make(RangeTerm::Value, Local.Decl->getName());
    else if (Which.How == Version::Written && (IsScalar || !Local.Decl || Local.Decl->getType()->isReferenceType()))
      Found = written(Local, *Which.At);
    else if (Which.How == Version::Carried && IsScalar && Loop.contains(*Which.At))
      Found = carried(Local, *Which.At);
    return Known[Key] = Found;
  }

  static const Object *localOf(const Node &Read) {
    return Read.isMemoryAccess() || Read.Volatile || Read.Targets.size() != 1 || Read.Targets.front()->Escaped
               ? nullptr
               : Read.Targets.front();
  }

  Term read(const Node &Read) {
    const Object *Local = localOf(Read);
    if (!Local)
      return std::nullopt;
    // A loop's condition also sees the values that end it.
    for (const Node *Round = Read.enclosingLoop(); Round; Round = Round->enclosingLoop())
      if (Round->condition().contains(Read) && Loop.contains(*Round) &&
          !writesIn(Model, repeated(*Round), *Local).empty())
        return std::nullopt;
    return contents(*Local, versionAt(Model, Read, *Local), Read);
  }

  /// A local variable, or a member of one.
  Term load(const Expr &Place, const Frame &In) {
    std::string Members;
    const Expr *Base = Place.IgnoreParenImpCasts();
    for (const MemberExpr *Member; (Member = dyn_cast<MemberExpr>(Base)) && !Member->isArrow();
         Base = Member->getBase()->IgnoreParens())
      Members.insert(0, "." + Member->getMemberDecl()->getNameAsString());
    const auto *Name = dyn_cast<DeclRefExpr>(Base);
    const Node *Read = Name ? Model.readOf(Place, In) : nullptr;
    const Object *Local = Read ? localOf(*Read) : nullptr;
    if (!Local || Local->Decl != Name->getDecl() || StringRef(Members).contains("..") || Place.refersToBitField())
      return std::nullopt;
    if (Members.empty())
      return read(*Read);
    return isAtHand(*Local, versionAt(Model, *Read, *Local), *Read)
               ? make(RangeTerm::Value, Name->getDecl()->getNameAsString() + Members)
               : std::nullopt;
  }

  Term operate(BinaryOperatorKind Opcode, Term Left, Term Right, const Expr &Second) {
    if (!llvm::is_contained({BO_Add, BO_Sub, BO_Mul, BO_Div, BO_Rem, BO_Shl, BO_Shr, BO_And}, Opcode) ||
        !Second.getType()->isIntegerType())
      return std::nullopt;
    // The original may divide only where it has tested the divisor. A range can be divided by anything.
    if (llvm::is_contained({BO_Div, BO_Rem, BO_Shl, BO_Shr}, Opcode) && !integerOf(Model, Second))
      Left = make(RangeTerm::Converted, "", Left);
    return make(RangeTerm::Operator, BinaryOperator::getOpcodeStr(Opcode), {Left, Right});
  }

  Term named(unsigned Constant) {
    const NamedConstant &Each = Names[Constant];
    const auto IsVisible = [&](const NamedDecl *Own) { return isVisible(*Own, false); };
    return Each.CanName && llvm::all_of(Each.Needs, IsVisible) ? make(RangeTerm::Value, Each.Text) : std::nullopt;
  }

  /// Of a constant that is not made of operands.
  Term constant(const Expr &Source, const Frame &In) {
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

  Term specialRegister(const Expr &Source, const Frame &In) {
    const Polynomial &Value = Values.evaluate(Source, In, *At);
    if (Value.symbols().size() != 1 || Value != Polynomial::symbol(Value.symbols().front()))
      return std::nullopt;
    const auto [Kind, Axis] = StringRef(Values.symbol(Value.symbols().front()).Register).split('_');
    if (Kind == "tid")
      return make(RangeTerm::ThreadIndex, Axis);
    const StringRef Name = Kind == "ntid" ? "blockDim." : Kind == "ctaid" ? "blockIdx." : "gridDim.";
    return Kind == "ntid" || Kind.ends_with("ctaid") ? make(RangeTerm::Value, (Name + Axis).str()) : std::nullopt;
  }

  Term converted(const CastExpr &Cast, const Frame &In) {
    const Expr &Operand = *Cast.getSubExpr();
    const CastKind Kind = Cast.getCastKind();
    if (Kind == CK_LValueToRValue)
      return integerOf(Model, Cast) ? constant(*Operand.IgnoreParens(), In) : load(Operand, In);
    if (Kind != CK_NoOp && Kind != CK_IntegralCast && Kind != CK_BitCast)
      return std::nullopt;
    // The terms' own operators and variables convert as the source's do.
    if (isa<ImplicitCastExpr>(Cast))
      return value(Operand, In);
    if (!Cast.getType()->isPointerType())
      return convert(value(Operand, In), Cast.getType(), writtenTypeOf(Cast, In, Host));
    return convert(value(Operand, In), Cast.getType()->getPointeeType(), writtenPointeeOf(Cast, In, Host), " *");
  }

  Term result(const CallExpr &Call, const Frame &In) {
    const StringRef Name = calleeNameOf(&Call);
    if ((Name == "min" || Name == "max") && Call.getNumArgs() == 2 && Call.getType()->isIntegerType() &&
        Model.context().getSourceManager().isInSystemHeader(Call.getDirectCallee()->getLocation()))
      return make(Name == "min" ? RangeTerm::Minimum : RangeTerm::Maximum, "",
                  {value(*Call.getArg(0), In), value(*Call.getArg(1), In)});
    const Node *Read = Model.hiddenReadOf(Call, In);
    const Term Returned = Read ? read(*Read) : std::nullopt;
    return Call.getType()->isPointerType() ? Returned
                                           : convert(Returned, Call.getType(), writtenTypeOf(Call, In, Host));
  }

  /// Of an integer or a pointer.
  Term value(const Expr &Source, const Frame &In) {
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
      return operate(Binary->getOpcode(), value(*Binary->getLHS(), In), value(*Binary->getRHS(), In),
                     *Binary->getRHS());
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

  /// Of an lvalue, as a pointer to its type.
  Term address(const Expr &Place, const Frame &In) {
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
    // A reference, or a call that returns one.
    const Node *Read = isa<DeclRefExpr, CallExpr>(Bare) ? Model.hiddenReadOf(Bare, In) : nullptr;
    const auto *Name = dyn_cast<DeclRefExpr>(&Bare);
    return Read && !(Name && Name->refersToEnclosingVariableOrCapture()) ? read(*Read) : std::nullopt;
  }

  Arithmetic &Values;
  const KernelModel &Model;
  const Node &Loop;
  const Frame &Host;
  Constants &Names;
  const Node *At = nullptr;
  std::map<std::tuple<const Object *, const Node *, int>, Term> Known;
  unsigned Depth = 0;
};

} // namespace

OrReason<Ranges> boundAccesses(Arithmetic &Values, const Node &Loop, ArrayRef<Clash> Clashes) {
  Bounding Bounds(Values, Loop);
  llvm::DenseMap<const Node *, unsigned> Elements;
  Ranges Found;
  size_t Pairs = 0;
  for (const auto &[Write, Read] : Clashes) {
    for (const Node *Access : {Write, Read}) {
      if (Elements.contains(Access))
        continue;
      const Term Element = Bounds.elementOf(*Access);
      if (!Element)
        return Reason{"the addresses in " + Access->Targets.front()->name() + " cannot be bounded before the loop"};
      Elements[Access] = *Element;
    }
    if (Pairs += Found.Apart[Elements[Write]].insert(Elements[Read]); Pairs > MostPairs)
      return Reason{"there are too many accesses to test"};
  }
  Found.Terms = std::move(Bounds.Terms);
  return Found;
}

} // namespace memlift
