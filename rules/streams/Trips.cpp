// A loop's header: its counter, and whether all its trips are known when it starts.
#include "rules/analysis/CounterCopy.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Overlap.h"
#include "rules/analysis/Pattern.h"
#include "rules/streams/ThreadLoop.h"

namespace memlift {
namespace {

void addSteps(const Expr *Whole, SmallVectorImpl<const Expr *> &Into) {
  const auto *Comma = dyn_cast_or_null<BinaryOperator>(Whole ? Whole->IgnoreParens() : nullptr);
  if (Comma && Comma->isCommaOp()) {
    addSteps(Comma->getLHS(), Into);
    addSteps(Comma->getRHS(), Into);
  } else if (Whole) {
    Into.push_back(Whole->IgnoreParens());
  }
}

const Decl *variableIn(const Expr *Value) {
  const auto *Name = dyn_cast_or_null<DeclRefExpr>(Value ? Value->IgnoreParenImpCasts() : nullptr);
  return Name ? Name->getDecl() : nullptr;
}

class Matcher {
public:
  Matcher(Kernel &In, const Node &Loop) : In(In), Model(In.Model), Loop(Loop), For(dyn_cast<ForStmt>(Loop.Source)) {}

  OrReason<Trips> run() {
    if (!matchCondition() || !matchUpdate() || !matchSteps())
      return Reason{
          "it does not count an integer towards a bound in equal steps, so its trips are not known in advance"};
    if (std::optional<Reason> Why = checkInvariant(Loop.condition().span()))
      return *Why;
    if (std::optional<Reason> Why = checkInvariant(Found.Update->Operand))
      return *Why;
    // Their text goes before the loop, where not even a constant of the body's, or the counter's type, has a name.
    for (const Expr *Part : {Found.Bound, Found.Step})
      for (const Mention &Use : mentionsIn(Part))
        if (Use.Decl == Found.Counter || isDeclaredIn(*Use.Decl, *Loop.body().Source))
          return Reason{"its bound or its step names what the loop declares; declare that before the loop", Use.Where,
                        "here"};
    for (const Span Part : {Loop.step().span(), Found.Update->Operand})
      if (const Node *Load = findNode(Model, Part, std::mem_fn(&Node::isMemoryAccess)))
        return Reason{"its step uses memory; work it out before the loop", Load->location(), "here"};
    if (const Node *Effect = findNode(Model, Loop.init().span(), [](const Node &Step) {
          return synchronises(Step) || (Step.What == Node::Write && Step.isMemoryAccess());
        }))
      return Reason{"its initialisation does more than set variables", Effect->location(), "here"};
    findStart();
    return Found;
  }

private:
  bool matchCondition() {
    const auto *While = dyn_cast<WhileStmt>(Loop.Source);
    if (For ? !For->getCond() || For->getConditionVariable() : !While || While->getConditionVariable())
      return false;
    const auto *Test = dyn_cast<BinaryOperator>(conditionOf(Loop)->IgnoreParens());
    if (!Test || !Test->isRelationalOp() || !Test->getLHS()->getType()->isIntegerType())
      return false;
    for (const bool IsLeft : {true, false}) {
      const Expr &Side = *(IsLeft ? Test->getLHS() : Test->getRHS())->IgnoreParenImpCasts();
      const auto *Counter = dyn_cast_or_null<VarDecl>(variableIn(&Side));
      const Node *Read = Counter ? Model.readOf(Side, *Loop.In) : nullptr;
      if (!Read || Read->isMemoryAccess() || !isOwnInteger(*Counter, *Read->Targets[0]))
        continue;
      const ArrayRef<const Node *> Writes = writesIn(Model, repeated(Loop), *Read->Targets[0]);
      if (Writes.size() != 1)
        continue;
      const BinaryOperatorKind Opcode = Test->getOpcode();
      Found = {.Counter = Counter,
               .Storage = Read->Targets[0],
               .Named = Counter,
               .Bound = IsLeft ? Test->getRHS() : Test->getLHS(),
               .Down = (Opcode == BO_GT || Opcode == BO_GE) == IsLeft,
               .Inclusive = Opcode == BO_LE || Opcode == BO_GE,
               .Update = Writes.front()};
      return true;
    }
    return false;
  }

  /// The lambdas get a copy of it, which nothing from outside the loop could point to.
  bool isOwnInteger(const VarDecl &Variable, const Object &Storage) const {
    const QualType Type = Variable.getType();
    return Storage.Decl == Variable.getCanonicalDecl() && Storage.Owner == Loop.In && Type->isIntegerType() &&
           !Type->isEnumeralType() && !Type.isVolatileQualified() && Model.context().getTypeSize(Type) >= 32 &&
           Model.context().getTypeSize(Type) <= 64 && !isHeldOutside(Model, Loop, Storage);
  }

  bool matchUpdate() {
    if (!Found.Update->Whole || Found.Update->In != Loop.In)
      return false;
    if (const auto *Unary = dyn_cast<UnaryOperator>(Found.Update->Source))
      return Unary->isDecrementOp() == Found.Down;
    const auto *Binary = dyn_cast<BinaryOperator>(Found.Update->Source);
    if (Binary && Binary->getOpcode() == BO_Assign)
      Binary = dyn_cast<BinaryOperator>(Binary->getRHS()->IgnoreParenImpCasts());
    if (!Binary || variableIn(Binary->getLHS()) != Found.Counter)
      return false;
    Found.Step = Binary->getRHS();
    const BinaryOperatorKind Opcode = Binary->getOpcode();
    return Found.Step->getType()->isIntegerType() &&
           (Found.Down ? Opcode == BO_Sub || Opcode == BO_SubAssign : Opcode == BO_Add || Opcode == BO_AddAssign);
  }

  bool namesCounter(const Stmt *Code) const {
    return llvm::is_contained(llvm::map_range(mentionsIn(Code), std::mem_fn(&Mention::Decl)), Found.Counter);
  }

  /// In a `while`, the update is a statement of the body after which nothing names the counter.
  bool endsBody() const {
    const Node &Statement = *Found.Update->Parent;
    return Statement.Source == Found.Update->Source && Statement.Parent == &Loop.body() && !Loop.step().Source &&
           isa<CompoundStmt>(Loop.body().Source) && !hasContinue(Model, Loop) &&
           !findNode(Model, {Statement.End, Loop.End},
                     [&](const Node &Read) { return Read.touches(*Found.Storage); }) &&
           llvm::none_of(Loop.body().Children,
                         [&](const Node *Each) { return Each->Index > Statement.Index && namesCounter(Each->Source); });
  }

  /// `for (int i = wide; wide < n; wide += step, i = wide)`, whose body names only `i`.
  bool renewsCopy(const Node &Write) {
    const auto *Declared = dyn_cast_or_null<DeclStmt>(For->getInit());
    const auto *Copy = Declared && Declared->isSingleDecl() ? dyn_cast<VarDecl>(Declared->getSingleDecl()) : nullptr;
    if (!Copy || !isOwnInteger(*Copy, *Write.Targets[0]) ||
        counterCopiedBy(Model, Loop, *Write.Targets[0]) != Found.Storage || namesCounter(Loop.body().Source))
      return false;
    Found.Named = Copy;
    return true;
  }

  bool matchSteps() {
    if (!Loop.step().contains(*Found.Update))
      return endsBody();
    SmallVector<const Expr *, 2> Steps;
    addSteps(For->getInc(), Steps);
    for (const Expr *Each : Steps) {
      const Node *Write = Model.writeOf(*Each, *Loop.In);
      if (Write == Found.Update || (Write && Steps.size() == 2 && renewsCopy(*Write)))
        continue;
      if (!Write || !Write->Whole || namesCounter(Each) || !isPure(Model, Write->Operand))
        return false;
      Found.MoreSteps.push_back(Each);
    }
    return llvm::is_contained(Steps, Found.Update->Source);
  }

  /// The bound and the step are worked out once. Each part reads the counter once, besides.
  std::optional<Reason> checkInvariant(Span Part) const {
    unsigned CounterReads = 0;
    const auto Changes = [&](const Node &Read) {
      if (Read.What != Node::Read || Read.onlyTouches(Space::Constant))
        return false;
      if (Read.isMemoryAccess())
        return findSync(Model, Loop.span()) || !aliasesIn(Model, Loop.span(), Node::Write, Read).empty();
      if (Read.touches(*Found.Storage))
        return ++CounterReads > 1;
      return llvm::any_of(Read.Targets, [&](const Object *Local) {
        return Local->Escaped ||
               (!Part.contains(birthOf(Model, *Local).Index) && !writesIn(Model, repeated(Loop), *Local).empty());
      });
    };
    const Node *Changing = isPure(Model, Part) ? findNode(Model, Part, Changes) : &Model.node(Part.Begin);
    if (Changing)
      return Reason{"its bound or its step may change while it runs; put that in a variable before the loop",
                    Changing->location(), "it is here"};
    return std::nullopt;
  }

  void findStart() {
    const ArrayRef<const Node *> Sets = writesIn(Model, Loop.init().span(), *Found.Storage);
    if (Sets.size() != 1 || !Sets[0]->Value || isa<InitListExpr>(Sets[0]->Value) || Sets[0]->In != Loop.In ||
        !isPure(Model, Sets[0]->Operand))
      return;
    Found.Start = Sets[0]->Value;
    const std::optional<int64_t> Room = In.Values.today(distanceOf(In.Values, Loop, Found)),
                                 Step = In.Values.today(stepOf(In.Values, Loop, Found));
    if (Room && Step && *Step > 0)
      Found.Count = *Room > 0 ? llvm::divideCeil(*Room, *Step) : 0;
  }

  Kernel &In;
  const KernelModel &Model;
  const Node &Loop;
  const ForStmt *For;
  Trips Found;
};

} // namespace

bool isHeldOutside(const KernelModel &Model, const Node &Loop, const Object &Local) {
  // A callee's variables are gone when the call returns.
  return Local.Escaped || llvm::any_of(holdersOf(Model, Local), [&](const Object *Holder) {
           return !Loop.body().contains(birthOf(Model, *Holder)) && isCalledFrom(Loop.In, *Holder->Owner);
         });
}

Polynomial stepOf(Arithmetic &Values, const Node &Loop, const Trips &Header) {
  return Header.Step ? Values.evaluate(*Header.Step, *Loop.In, *Header.Update) : Polynomial(1);
}

Polynomial distanceOf(Arithmetic &Values, const Node &Loop, const Trips &Header) {
  const unsigned Head = Values.headOf(*Header.Storage, Loop);
  const Polynomial First = Values.symbol(Head).Start.value_or(Polynomial::symbol(Head));
  const Polynomial Bound = Values.evaluate(*Header.Bound, *Loop.In, Loop.condition());
  return (Header.Down ? First - Bound : Bound - First) + Header.Inclusive;
}

OrReason<Trips> matchTrips(Kernel &In, const Node &Loop) { return Matcher(In, Loop).run(); }

bool makesEqualTrips(Arithmetic &Values, const Node &Loop, const Trips &Header) {
  return llvm::none_of(ArrayRef<Polynomial>{distanceOf(Values, Loop, Header), stepOf(Values, Loop, Header)},
                       [&](const Polynomial &Each) {
                         return changesIn(Values, Each, Loop) ||
                                (inputsOf(Values, Each) & (MadeOf::ThreadIndex | MadeOf::Data));
                       });
}

} // namespace memlift
