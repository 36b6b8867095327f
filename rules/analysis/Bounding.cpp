#include "rules/analysis/Bounding.h"

#include "rules/analysis/CounterCopy.h"
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Slice.h"

#include "llvm/Support/SaveAndRestore.h"

namespace memlift {
namespace {

/// Past this a test costs more to read and to run than it is worth.
constexpr size_t MostTerms = 200;

/// Whether no trip of the loop is followed by another without it.
bool isInEveryTrip(const KernelModel &Model, const Node &Step, const Node &Loop) {
  const auto Leaves = [&](const Node *Jump) {
    return Jump->Target->contains(Loop) && (Jump->Target != &Loop || !Jump->isContinue() || Loop.step().contains(Step));
  };
  return guardOf(Model, Step) == &Loop && llvm::all_of(jumpsOver(Model, Step, {Loop.Index, Step.Index}), Leaves);
}

/// Says whether the condition is nothing but those tests.
bool collectConjuncts(const Expr *Condition, SmallVectorImpl<const BinaryOperator *> &Tests) {
  const auto *Binary = dyn_cast_or_null<BinaryOperator>(Condition ? Condition->IgnoreParens() : nullptr);
  if (Binary && Binary->getOpcode() == BO_LAnd) {
    const bool Left = collectConjuncts(Binary->getLHS(), Tests);
    return collectConjuncts(Binary->getRHS(), Tests) && Left;
  }
  if (!Binary || !Binary->isRelationalOp() || !Binary->getLHS()->getType()->isIntegerType())
    return false;
  Tests.push_back(Binary);
  return true;
}

} // namespace

Term Bounding::make(RangeTerm::Kind What, StringRef Word, ArrayRef<Term> Operands, StringRef Type) {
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

Term Bounding::operand(Term Inner) {
  return Inner && Terms[*Inner].What == RangeTerm::Operator ? make(RangeTerm::Enclosed, "", Inner) : Inner;
}

Term Bounding::offset(Term Base, bool Adds, Term By) {
  return make(RangeTerm::Operator, Adds ? "+" : "-", {Base, operand(By)});
}

SmallVector<unsigned> Bounding::partsOf(unsigned Made) const {
  SmallVector<unsigned> Parts = {Made};
  for (size_t Next = 0; Next < Parts.size(); ++Next)
    for (const unsigned Operand : Terms[Parts[Next]].Operands)
      if (!llvm::is_contained(Parts, Operand))
        Parts.push_back(Operand);
  Model.spend(Parts.size() * Parts.size());
  return Parts;
}

bool Bounding::isSingle(Term Made) const {
  // Its text repeats a part for each use.
  SmallVector<unsigned> Words(Made.has_value(), Made.value_or(0));
  for (size_t Next = 0; Next < Words.size(); ++Next) {
    const RangeTerm &Each = Terms[Words[Next]];
    if (Next > MostTerms || (Each.What == RangeTerm::Converted
                                 ? Each.Type.empty()
                                 : !llvm::is_contained({RangeTerm::Value, RangeTerm::Operator, RangeTerm::Enclosed,
                                                        RangeTerm::Variable, RangeTerm::Pointee, RangeTerm::Member},
                                                       Each.What)))
      return false;
    Words.append(Each.Operands);
  }
  return Made.has_value();
}

Term Bounding::single(Term Made) const {
  while (Made && Terms[*Made].What == RangeTerm::Enclosed)
    Made = Terms[*Made].Operands.front();
  return isSingle(Made) ? Made : std::nullopt;
}

bool Bounding::haveOneOffset(unsigned One, unsigned Other) const {
  const RangeTerm &Left = Terms[One], &Right = Terms[Other];
  if (Left.What != Right.What || Left.What == RangeTerm::Value)
    return Left.What == Right.What;
  if (Left.What == RangeTerm::Span)
    return haveOneOffset(Left.Operands[0], Right.Operands[0]) && haveOneOffset(Left.Operands[1], Right.Operands[1]);
  // A choice may fall otherwise for each.
  const auto Chooses = [&](unsigned Offset) {
    return llvm::any_of(partsOf(Offset), [&](unsigned Part) { return Terms[Part].What == RangeTerm::Either; });
  };
  if (Left.What == RangeTerm::Operator
          ? Left.Word != Right.Word || Left.Operands[1] != Right.Operands[1] || Chooses(Left.Operands[1])
          : Left.What != RangeTerm::Enclosed && (Left.What != RangeTerm::Variable || !Left.Type.empty()))
    return false;
  return haveOneOffset(Left.Operands[0], Right.Operands[0]);
}

void Bounding::addLoads(unsigned Made, llvm::SetVector<const Node *> &Into) const {
  for (const unsigned Part : partsOf(Made))
    if (const auto Own = Loads.find(Part); Own != Loads.end())
      Into.insert_range(Own->second);
}

bool Bounding::isVisible(const NamedDecl &Declared, bool IsUsedInFirst) const {
  if (!Declared.getParentFunctionOrMethod())
    return true;
  if (Declared.getParentFunctionOrMethod() != Host.Function && !Declared.isTemplateParameter())
    return false;
  if (!IsUsedInFirst && !hasUniqueName(Declared, Host))
    return false;
  if (const Node *Statement = declarationOf(Model, Declared, Host))
    return Statement->End <= First.Index && Statement->Parent->contains(First);
  for (const Node *Outer = First.enclosingLoop(); Outer; Outer = Outer->enclosingLoop())
    if (Outer->In == &Host && Outer->init().Source && isDeclaredIn(Declared, *Outer->init().Source))
      return true;
  return isa<ParmVarDecl>(Declared) || Declared.isTemplateParameter();
}

std::optional<std::string> Bounding::spell(QualType Type, WrittenType Written) const {
  WrittenType Root;
  const std::optional<std::string> Text = spellType(Type, Written, Host, &Root);
  const auto IsVisible = [&](const Mention &Use) {
    return isVisible(*Use.Decl, false) && hasUniqueName(*Use.Decl, Host);
  };
  return Text && llvm::all_of(mentionsIn(Root.Text), IsVisible) ? Text : std::nullopt;
}

Term Bounding::convert(Term Inner, QualType Type, WrittenType Written, StringRef Suffix) {
  const std::optional<std::string> Name = spell(Type, Written);
  return Name ? make(RangeTerm::Converted, "", Inner, *Name + Suffix.str()) : std::nullopt;
}

Term Bounding::variable(const VarDecl &Variable, const Frame &In, Term Inner) {
  const QualType Type = Variable.getType();
  const std::optional<std::string> Name = Type->isPointerType() ? "" : spell(Type, writtenTypeOf(Variable, In, Host));
  if (Name)
    return make(RangeTerm::Variable, Variable.getName(), Inner, *Name);
  // It has its value's type, and gets no other value.
  const bool IsDeduced = Type->getContainedAutoType() && !isAssigned(Variable, In);
  return IsDeduced ? make(RangeTerm::Variable, Variable.getName(), Inner) : std::nullopt;
}

Term Bounding::variable(const Object &Local, Term Inner) {
  return variable(*cast<VarDecl>(Local.Decl), *Local.Owner, Inner);
}

bool Bounding::isAssigned(const VarDecl &Variable, const Frame &In) const {
  return llvm::any_of(objectsOf(Model, &In), [&](const Object *Local) {
    return Local->Decl == &Variable && Model.writesOf(*Local).size() > 1;
  });
}

bool Bounding::isAtHand(const Object &Local, Version Which, const Node &Sample) const {
  const Version Before = versionAt(Model, First, Local);
  const auto IsUnset = [](const Node *Write) {
    return !Write->Value && !Write->Place && !isa_and_nonnull<ParmVarDecl>(Write->Targets.front()->Decl);
  };
  return Local.Decl && Local.Owner == &Host && Which.How == Before.How && Which.At == Before.At &&
         isVisible(*Local.Decl, Sample.In == &Host && First.contains(Sample)) &&
         llvm::none_of(reachingWrites(Model, First, Local).Writes, IsUnset) &&
         (Over == Thread || (Which.How == Version::Written && Which.At->Parent == &Model.root()) ||
          isUniform(Model, Sample.span(), Over == Block ? 3 : 1));
}

std::optional<Bounding::Update> Bounding::updateOf(const Object &Local, const Node &Round) const {
  const ArrayRef<const Node *> Writes = writesIn(Model, repeated(Round), Local);
  if (Writes.size() != 1)
    return std::nullopt;
  const Node &Write = *Writes.front();
  if (!Write.Whole || !Write.Place || Write.enclosingLoop() != &Round || Round.condition().contains(Write))
    return std::nullopt;
  const Node *Old = Model.readOf(*Write.Place, *Write.In);
  if (const auto *Unary = dyn_cast<UnaryOperator>(Write.Source))
    return Update{&Write, Old, nullptr, Unary->isIncrementOp()};
  if (const auto *Sum = dyn_cast_or_null<BinaryOperator>(Write.Value ? Write.Value->IgnoreParenImpCasts() : nullptr);
      Sum && Sum->isAdditiveOp() && isa<DeclRefExpr>(Sum->getLHS()->IgnoreParenImpCasts())) {
    Old = Model.readOf(*Sum->getLHS()->IgnoreParenImpCasts(), *Write.In);
    if (Old && localOf(*Old) == &Local)
      return Update{&Write, Old, Sum->getRHS(), Sum->getOpcode() == BO_Add};
  }
  const auto *Compound = dyn_cast<CompoundAssignOperator>(Write.Source);
  if (!Compound || (Compound->getOpcode() != BO_AddAssign && Compound->getOpcode() != BO_SubAssign))
    return std::nullopt;
  return Update{&Write, Old, Compound->getRHS(), Compound->getOpcode() == BO_AddAssign};
}

Term Bounding::stepOf(const Update &Change) {
  return Change.Step ? value(*Change.Step, *Change.Write->In) : make(RangeTerm::Value, "1");
}

Term Bounding::startOf(const Object &Local, const Node &Round, const Update &Change) {
  return contents(Local, versionOnEntry(Model, Round, Local), *Change.Old);
}

std::optional<Bounding::Count> Bounding::counterOf(const Node &Round, const Object *Wanted) {
  SmallVector<const BinaryOperator *> Tests;
  collectConjuncts(conditionOf(Round), Tests);
  for (const BinaryOperator *Test : Tests) {
    const Expr &Name = *Test->getLHS()->IgnoreParenImpCasts();
    const Node *Read = isa<DeclRefExpr>(Name) ? Model.readOf(Name, *Round.In) : nullptr;
    const Object *Local = Read ? localOf(*Read) : nullptr;
    if (!Local || Local->Decl != cast<DeclRefExpr>(Name).getDecl() || (Wanted && Local != Wanted))
      continue;
    const std::optional<Update> Change = updateOf(*Local, Round);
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

Term Bounding::carried(const Object &Local, const Node &Round) {
  if (const Object *Counter = counterCopiedBy(Model, Round, Local))
    return variable(Local, carried(*Counter, Round));
  if (const std::optional<Count> Own = counterOf(Round, &Local))
    return Own->Values;
  const std::optional<Update> Change = updateOf(Local, Round);
  const std::optional<Count> Other = Change ? counterOf(Round, nullptr) : std::nullopt;
  if (!Other)
    return std::nullopt;
  const Term Trips = make(RangeTerm::Trips, "", {Other->Values, Other->Step});
  const Term Moved = Change->Step ? make(RangeTerm::Operator, "*", {Trips, operand(stepOf(*Change))}) : Trips;
  return variable(Local, offset(startOf(Local, Round, *Change), Change->Adds, Moved));
}

Term Bounding::written(const Object &Local, const Node &Write) {
  if (!Local.Decl || Local.Decl->getType()->isReferenceType()) {
    if (!Write.Value)
      return std::nullopt;
    return operand(Write.Value->isGLValue() ? address(*Write.Value, *Write.ValueIn)
                                            : value(*Write.Value, *Write.ValueIn));
  }
  if (Write.Value) {
    const Term Given = value(*Write.Value, *Write.ValueIn);
    const auto IsFixed = [&](WrittenType Type) { return !isChangeable(Type, Model.context()); };
    const Expr &Unconverted = *Write.Value->IgnoreParenImpCasts();
    const bool NeedsNoCast = Over != Block && isSingle(Given) &&
                             Model.context().hasSameUnqualifiedType(Unconverted.getType(), Local.Decl->getType()) &&
                             IsFixed(writtenTypeOf(Unconverted, *Write.ValueIn, Host)) &&
                             IsFixed(writtenTypeOf(*cast<VarDecl>(Local.Decl), *Local.Owner, Host));
    return NeedsNoCast ? operand(Given) : variable(Local, Given);
  }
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

Term Bounding::contents(const Object &Local, Version Which, const Node &Sample) {
  const llvm::SaveAndRestore Deeper(Depth, Depth + 1);
  const auto Key = std::tuple(&Local, Which.At, int(Which.How));
  // A value that needs itself finds none.
  if (const auto [Entry, IsNew] = Known.try_emplace(Key); !IsNew || Depth > MostDepth)
    return Entry->second;
  const bool IsScalar =
      Local.Decl && (Local.Decl->getType()->isIntegerType() || Local.Decl->getType()->isPointerType());
  const llvm::SaveAndRestore<const Node *> InAnyTrip(Entering, nullptr);
  Term Found;
  if (IsScalar && isAtHand(Local, Which, Sample))
    Found = make(RangeTerm::Value, Local.Decl->getName());
  else if (Over != Block && Local.Decl && Local.Decl->getType()->isReferenceType() && isAtHand(Local, Which, Sample))
    Found = make(RangeTerm::Value, "&" + Local.Decl->getNameAsString());
  else if (Which.How == Version::Written && (IsScalar || !Local.Decl || Local.Decl->getType()->isReferenceType()))
    Found = written(Local, *Which.At);
  else if (Which.How == Version::Carried && IsScalar && Window.contains(Which.At->Index))
    Found = carried(Local, *Which.At);
  return Known[Key] = Found;
}

const Object *Bounding::localOf(const Node &Read) {
  return Read.isMemoryAccess() || Read.Volatile || Read.Targets.size() != 1 || Read.Targets.front()->Escaped
             ? nullptr
             : Read.Targets.front();
}

Term Bounding::read(const Node &Read) {
  const Object *Local = localOf(Read);
  if (!Local)
    return std::nullopt;
  // A loop's condition also sees the values that end it.
  for (const Node *Round = Read.enclosingLoop(); Round; Round = Round->enclosingLoop())
    if (Round->condition().contains(Read) && Window.contains(Round->Index) &&
        !writesIn(Model, repeated(*Round), *Local).empty())
      return Round == Entering && Local->Owner == Round->In
                 ? contents(*Local, versionOnEntry(Model, *Round, *Local), Read)
                 : std::nullopt;
  return contents(*Local, versionAt(Model, Read, *Local), Read);
}

Term Bounding::entryOf(const Node &Round) {
  SmallVector<const BinaryOperator *> Tests;
  if (!collectConjuncts(conditionOf(Round), Tests) || !isPure(Model, Round.condition().span()))
    return std::nullopt;
  At = &Round.condition();
  const llvm::SaveAndRestore<const Node *> BeforeFirstTrip(Entering, &Round);
  Term All;
  for (const BinaryOperator *Test : Tests) {
    const Term Own = make(RangeTerm::Operator, Test->getOpcodeStr(),
                          {value(*Test->getLHS(), *Round.In), value(*Test->getRHS(), *Round.In)});
    All = Test == Tests.front() ? Own : make(RangeTerm::Operator, "&&", {All, Own});
  }
  return single(All);
}

} // namespace memlift
