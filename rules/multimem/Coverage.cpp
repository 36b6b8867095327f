// Whether a loop or run visits each replica that an annotation names, and no other.
#include "rules/analysis/Effects.h"
#include "rules/analysis/Pattern.h"
#include "rules/model/Names.h"
#include "rules/multimem/Broadcast.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift::multimem {
namespace {

using llvm::formatv;

constexpr int64_t PointerBytes = 8;

/// What each trip adds, if that is a number; else 0.
int64_t stepOf(const Pattern &Value) { return Value.ByTrip.value_or(0).constant().value_or(0); }

const BinaryOperator *testOf(const Node &Decider) {
  const Expr *Condition = nullptr;
  if (const auto *For = dyn_cast<ForStmt>(Decider.Source))
    Condition = For->getCond();
  else if (const auto *Range = dyn_cast<CXXForRangeStmt>(Decider.Source))
    Condition = Range->getCond();
  else if (const auto *If = dyn_cast<IfStmt>(Decider.Source))
    Condition = If->getCond();
  return Condition ? dyn_cast<BinaryOperator>(Condition->IgnoreParenImpCasts()) : nullptr;
}

/// Whether the condition of the loop, or of a branch in it, holds in just the first Trips, if that is at least one.
bool holdsFor(Arithmetic &Values, const Node &Decider, const Node &Loop, const Polynomial &Trips) {
  const BinaryOperator *Test = testOf(Decider);
  if (!Test || !(Test->isRelationalOp() || Test->getOpcode() == BO_NE))
    return false;
  const auto Of = [&](const Expr *Side) { return Values.evaluate(*Side, *Loop.In, Decider.condition()); };
  const Pattern Gap = patternOf(Values, Of(Test->getRHS()) - Of(Test->getLHS()), &Loop);
  if (!stepOf(Gap))
    return false;
  const BinaryOperatorKind Opcode = Test->getOpcode();
  const bool Closes = Opcode == BO_NE || (stepOf(Gap) < 0) == (Opcode == BO_LT || Opcode == BO_LE);
  return Closes && Gap.First + (Trips - (Opcode == BO_LE || Opcode == BO_GE)) * stepOf(Gap) == 0;
}

/// Whether, in Count trips, the offset takes each value that a table of Count pointers has.
bool visitsAll(Arithmetic &Values, const Node &Loop, const Polynomial &Offset, const Polynomial &Count) {
  if (const Pattern Straight = patternOf(Values, Offset, &Loop); Straight.ByTrip)
    return (stepOf(Straight) == PointerBytes && Straight.First == 0) ||
           (stepOf(Straight) == -PointerBytes && Straight.First == (Count - 1) * PointerBytes);
  // `(rank + p) % count`. A remainder below zero would have left the table.
  return llvm::any_of(Offset.symbols(), [&](unsigned Number) {
    const std::optional<Arithmetic::Operation> &Quotient = Values.symbol(Number).Operator;
    return Quotient && Quotient->Opcode == BO_Div && Quotient->Right == Count &&
           Offset == (Quotient->Left - Polynomial::symbol(Number) * Count) * PointerBytes &&
           std::abs(stepOf(patternOf(Values, Quotient->Left, &Loop))) == 1;
  });
}

/// The symbols of an address, and for those that a loop moves, of where they started.
std::vector<unsigned> originsOf(const Arithmetic &Values, const Polynomial &Address) {
  std::vector<unsigned> Origins = Address.symbols();
  for (const unsigned Number : Address.symbols())
    llvm::append_range(Origins, Values.symbol(Number).Start.value_or(0).symbols());
  return Origins;
}

/// The annotation speaks of the values that the kernel was given.
std::optional<Reason> checkUnchanged(const KernelModel &Model, const Annotation &Line, const Node &Entry) {
  for (const Object &Local : Model.objects()) {
    if (Local.Where != Space::Local || !Local.Decl ||
        !llvm::is_contained({Line.Address.Root, Line.Table.Root, Line.Bound.Root}, Local.Decl))
      continue;
    if (const ArrayRef<const Node *> Writes = Model.writesOf(Local); Local.Escaped || Writes.size() > 1)
      return Reason{formatv("the kernel may change {0}, which the annotation names; change a copy", Local.name()),
                    Writes.back()->location(), Writes.size() > 1 ? "it is changed here" : ""};
  }
  for (const Node &Step : Model.nodes()) {
    if (!Step.isMemoryAccess())
      continue;
    if (Step.What == Node::Write && Step.Place && Step.Place->getType()->isPointerType() &&
        llvm::any_of(Entry.Targets, [&](const Object *Table) { return Step.touches(*Table); }))
      return Reason{formatv("the kernel may change the pointers in '{0}'", Line.Table.Text), Step.location(),
                    "a pointer is stored here"};
    if (Line.Address.Root->getType()->isPointerType() && Step.Targets.size() == 1 &&
        Step.Targets[0]->Decl == Line.Address.Root)
      return Reason{formatv("'{0}' is used as an ordinary pointer, which a multicast address cannot be; correct the "
                            "annotation",
                            Line.Address.Text),
                    Step.location(), "it is used here"};
  }
  return std::nullopt;
}

/// The annotation's number of peers, which follows the constant that it names.
Polynomial namedCount(Arithmetic &Values, const Annotation &Line) {
  if (llvm::isDigit(Line.Bound.Text.front()))
    return Line.Count;
  return Values.constant({.Text = Line.Bound.Text, .Value = Line.Count, .CanName = true});
}

} // namespace

std::optional<Polynomial> valueOf(Arithmetic &Values, const Path &Named) {
  for (const Node &Read : Values.model().nodes()) {
    if (Read.What != Node::Read || !Read.Place || Read.Targets.size() != 1 || Read.Targets[0]->Decl != Named.Root ||
        Read.isMemoryAccess())
      continue;
    const Polynomial Address = Values.address(Read);
    for (const unsigned Number : originsOf(Values, Address)) {
      Polynomial Wanted = Polynomial::symbol(Number) + int64_t(Named.Offset);
      if (Values.symbol(Number).Address != Named.Root)
        continue;
      if (Named.Type->isArrayType())
        return Wanted;
      if (Address == Wanted && Values.model().context().hasSameUnqualifiedType(Read.Place->getType(), Named.Type))
        return Values.read(Read, Read.Place->getType());
    }
  }
  return std::nullopt;
}

const Annotation *tableOf(Kernel &In, const Node &Read) {
  if (isa<MemberExpr>(Read.Place->IgnoreParenImpCasts()))
    return nullptr;
  const auto *Element = dyn_cast<ArraySubscriptExpr>(Read.Place->IgnoreParenImpCasts());
  const std::vector<unsigned> Origins = originsOf(In.Values, In.Values.address(Read));
  SmallVector<const Annotation *> Near;
  for (const Annotation &Line : *In.Model.remembered<Annotations>().Lines) {
    const std::optional<Polynomial> Table = valueOf(In.Values, Line.Table);
    if (Element && Table == In.Values.evaluate(*Element->getBase(), *Read.In, Read))
      return &Line;
    if (Table && !Table->symbols().empty() && llvm::is_contained(Origins, Table->symbols().front()))
      Near.push_back(&Line);
  }
  return Near.size() == 1 ? Near.front() : nullptr;
}

const Expr *fixedLengthOf(Arithmetic &Values, const Node &Loop) {
  const BinaryOperator *Test = testOf(Loop);
  if (!Test || Test->getOpcode() != BO_LT)
    return nullptr;
  const Expr &Length = *Test->getRHS();
  const Polynomial Trips = Values.evaluate(Length, *Loop.In, Loop.condition());
  const auto IsOwn = [&](const Mention &Use) { return isDeclaredIn(*Use.Decl, *Loop.Source); };
  return Values.today(Trips) > 0 && Length.isEvaluatable(Values.model().context()) &&
                 llvm::none_of(mentionsIn(&Length), IsOwn) && holdsFor(Values, Loop, Loop, Trips)
             ? &Length
             : nullptr;
}

std::optional<Reason> checkCoverage(Arithmetic &Values, const Broadcast &Site) {
  std::set<std::optional<int64_t>> Offsets;
  for (const PeerStore &Store : Site.Stores) {
    const Annotation &Line = *Store.Mapped;
    const Node &Entry = *Store.From.Read;
    if (std::optional<Reason> Why = checkUnchanged(Values.model(), Line, Entry))
      return Why;
    if (!Store.Replica ||
        Values.evaluate(*Store.Replica, *Entry.In, *Store.Effect) != Values.read(Entry, Entry.Place->getType()))
      return Store.because("an offset is added to the peer's pointer before this statement; add it in the store");
    const Polynomial Offset = Values.address(Entry) - *valueOf(Values, Line.Table);
    const std::optional<Polynomial> Count = Line.Bound.Root ? valueOf(Values, Line.Bound) : namedCount(Values, Line);
    const std::optional<int64_t> Fixed = Offset.constant();
    // A number of peers that is only known at run time is compared with the loop's length then.
    const Expr *Length = Site.Guard ? fixedLengthOf(Values, *Site.Loop) : nullptr;
    const bool Fits =
        !Site.Guard ||
        (Length &&
         (Line.Bound.Root ||
          Values.isNonNegative(Values.evaluate(*Length, *Entry.In, Site.Loop->condition()).unwrapped() - *Count)));
    const bool Covers = Site.Loop ? Count && Fits &&
                                        holdsFor(Values, Site.Guard ? *Site.Guard : *Site.Loop, *Site.Loop, *Count) &&
                                        visitsAll(Values, *Site.Loop, Offset, *Count)
                                  : &Line == Site.Stores.front().Mapped && Count == Polynomial(Site.Stores.size()) &&
                                        Fixed >= 0 && *Fixed % PointerBytes == 0 &&
                                        *Fixed / PointerBytes < Line.Count && Offsets.insert(Fixed).second;
    if (!Covers)
      return Reason{formatv("a multicast store reaches all of {0}[0..{1}) and no other, which memlift cannot show of "
                            "this {2}",
                            Line.Table.Text, Line.Bound.Text, Site.Loop ? "loop" : "run of stores"),
                    Line.Where, "the replicas are named here"};
  }
  return std::nullopt;
}

} // namespace memlift::multimem
