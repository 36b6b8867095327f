// A row is the elements that differ only in one index. All else, in the addresses and in the conditions on the way to
// the store, has to be the same for them, except for upper bounds on that index, which shorten the row.
#include "rules/tiles/Rows.h"

#include "rules/analysis/CountedLoop.h"
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Overlap.h"
#include "rules/analysis/Pattern.h"
#include "rules/cost/Occupancy.h"
#include "rules/edit/Expressions.h"
#include "rules/model/Names.h"

#include "llvm/Support/FormatVariadic.h"

#include <set>

namespace memlift {
namespace {

using llvm::formatv;

/// Threads whose index takes every value below Count.
struct Team {
  Polynomial Count;
  std::string Text, Test;
  unsigned Axes = 0;
};

void collectIntegers(const Stmt *Source, SmallVectorImpl<const Expr *> &Found) {
  if (const auto *Value = dyn_cast_or_null<Expr>(Source);
      Value && Value->isPRValue() && Value->getType()->isIntegerType())
    Found.push_back(Value);
  if (Source && !isa<PseudoObjectExpr, UnaryExprOrTypeTraitExpr>(Source))
    for (const Stmt *Child : Source->children())
      collectIntegers(Child, Found);
}

/// Whether an `else` may be the next word, which would take to an `if` that the statement became.
bool precedesElse(const Node &Statement) {
  for (const Node *Outer = Statement.Parent; !isa_and_nonnull<CompoundStmt>(Outer->Source); Outer = Outer->Parent)
    if (const auto *If = dyn_cast_or_null<IfStmt>(Outer->Source); If && If->getElse())
      return true;
  return false;
}

class RowSearch {
public:
  RowSearch(Arithmetic &Values, const SourceText &Source, const Node &Store, const Expr &Index)
      : Values(Values), Model(Values.model()), Source(Source), Store(Store), Index(Index),
        Position(Values.evaluate(Index, *Store.In, Store)) {}

  bool steps(ArrayRef<RowSide> Sides) {
    return !Values.today(Position) && canRepeat(Index, Store) && classify() &&
           llvm::all_of(Sides, [&](const RowSide &Side) { return InRow.holds(Side.Address - Position * Side.Size); });
  }

  OrReason<Row> finish(const Node &Moves) {
    for (const auto [Guard, Of] : decisionsOn(Model, &Moves, Model.root()))
      if (!decides(*Guard,
                   Of == &Moves && (Guard->What == Node::Loop ? Guard == Walk : Guard->Children[1]->contains(Moves))))
        return Reason{"a condition skips some elements of a row, and not just those at its end, or a macro hides it",
                      Guard->location(), "the condition is here"};
    if (const Node *Other = Walk ? findInterleaved() : nullptr)
      return Reason{"the loop over a row does something between its elements that needs them one at a time",
                    Other->location(), "it is here"};
    // Their bytes together could be more than an mbarrier can count.
    if (!Threads.Axes && isUniform(Model, Store.Address) && isReachedTogether(Model, Store, 3))
      return Reason{"every thread copies the whole row; spread the loop over the block"};
    if (Result.Length.empty() && Result.Limits.empty())
      return Reason{"its loop has no upper bound of the form `index < length`", Walk->location(), "the loop is here"};
    Result.Index = &Index;
    Result.Limits += Threads.Test.empty() ? "" : ".when(" + Threads.Test + ")";
    findStatement();
    return Result;
  }

private:
  static std::optional<unsigned> symbolOf(const Polynomial &Value) {
    const std::vector<unsigned> Symbols = Value.symbols();
    return Symbols.size() == 1 && Value == Polynomial::symbol(Symbols[0]) ? std::optional(Symbols[0]) : std::nullopt;
  }

  /// Something in the walk that could notice the whole row moving with its first element.
  const Node *findInterleaved() const {
    const Node &Statement = *Store.statementIn(*Store.In);
    return findNode(Model, Walk->span(), [&](const Node &Step) {
      if (!Step.isMemoryAccess() || synchronises(Step) || Statement.contains(Step))
        return synchronises(Step);
      if (Step.What == Node::Read)
        return mayAlias(Step, Store);
      return bool(findNode(Model, Statement.span(),
                           [&](const Node &Read) { return Read.What == Node::Read && mayAlias(Step, Read); }));
    });
  }

  /// For `x % divisor`, the symbol of the quotient.
  std::optional<unsigned> quotientIn(const Polynomial &Value) const {
    for (const unsigned Number : Value.symbols())
      if (const auto &Floor = Values.symbol(Number).Floor;
          Floor && Values.today(Floor->second) > 1 &&
          Value == Floor->first - Polynomial::symbol(Number) * Floor->second)
        return Number;
    return std::nullopt;
  }

  /// The threads among which Value takes each value from 0 on once: a block's first sides, or a part of them.
  std::optional<Team> teamOf(const Polynomial &Value) {
    if (const std::optional<unsigned> Number = quotientIn(Value)) {
      const auto &[Dividend, Divisor] = *Values.symbol(*Number).Floor;
      std::optional<Team> Whole = quotientIn(Dividend) ? std::nullopt : teamOf(Dividend);
      if (!Whole)
        return std::nullopt;
      Shared.insert(*Number);
      const std::string Size = spellDivisor(Divisor);
      return Team{Divisor, Size, both(Whole->Test, Whole->Text + " % " + Size + " == 0"), Whole->Axes};
    }
    Team Found = {1};
    const Pattern Own = patternOf(Values, Value);
    for (const Polynomial &Scale : Own.threadScales()) {
      const char Axis = "xyz"[Found.Axes];
      if (Scale != Found.Count && !(Found.Axes && expect(Found, Scale)))
        return std::nullopt;
      Moving.insert(Values.specialRegister(std::string("tid_") + Axis).symbols().front());
      Found.Count = Scale * Values.specialRegister(std::string("ntid_") + Axis);
      Found.Text += formatv("{0}blockDim.{1}", Found.Axes++ ? " * " : "", Axis);
    }
    return Found.Axes ? std::optional(Found) : std::nullopt;
  }

  /// In the user's words where they hold at the store, so that the row follows a constant that is changed later.
  /// Otherwise it is this build's number, and empty if other builds have another.
  std::string spell(const Polynomial &Value, const Expr *Written) const {
    const bool Holds =
        Written && Written->isIntegerConstantExpr(Model.context()) && Values.constant(*Written, Store.In) == Value &&
        Source.range(*Written) &&
        llvm::all_of(mentionsIn(Written), [&](const Mention &Use) { return hasUniqueName(*Use.Decl, *Store.In); });
    return Holds ? spellOperand(Source, *Written) : Value.constant() ? std::to_string(*Value.constant()) : "";
  }

  std::string spellDivisor(const Polynomial &Value) const {
    const Expr *Written = Index.IgnoreParenImpCasts();
    if (const auto *Name = dyn_cast<DeclRefExpr>(Written); Name && isa<VarDecl>(Name->getDecl()))
      if (const Expr *Initial = cast<VarDecl>(Name->getDecl())->getInit();
          Initial && !isa<ParmVarDecl>(Name->getDecl()))
        Written = Initial->IgnoreParenImpCasts();
    const auto *Remainder = dyn_cast<BinaryOperator>(Written);
    return spell(Value, Remainder && Remainder->getOpcode() == BO_Rem ? Remainder->getRHS() : nullptr);
  }

  static std::string both(const std::string &First, const std::string &Second) {
    return First.empty() ? Second : First + " && " + Second;
  }

  /// Adds the test that the team has this many threads.
  bool expect(Team &Found, const Polynomial &Count, const Expr *Written = nullptr) const {
    if (!Values.today(Count) || Values.today(Found.Count))
      return false;
    Found.Test = both(Found.Test, Found.Text + " == " + spell(Count, Written));
    return true;
  }

  /// Whether the symbol is the counter of a loop that, between its threads, takes every value from 0 on.
  bool walks(const Polynomial &Value) {
    const std::optional<unsigned> Number = symbolOf(Value);
    const Arithmetic::Symbol *Counter = Number ? &Values.symbol(*Number) : nullptr;
    if (!Counter || !Counter->Start || !Counter->Step || !Counter->Loop->repeats(Store) ||
        !matchCountedLoop(Model, *Counter->Loop))
      return false;
    Walk = Counter->Loop;
    Moving.insert(*Number);
    if (*Counter->Start == Polynomial(0))
      return *Counter->Step == Polynomial(1);
    const std::optional<Team> Found = teamOf(*Counter->Start);
    Threads = Found.value_or(Team());
    Polynomial Sides = 1;
    for (const char Axis : StringRef("xyz").take_front(Threads.Axes))
      Sides = Sides * Values.specialRegister(std::string("ntid_") + Axis);
    return Found && (*Counter->Step == Threads.Count || (!Values.today(Threads.Count) && *Counter->Step == Sides) ||
                     expect(Threads, *Counter->Step, matchCountedLoop(Model, *Walk)->Step));
  }

  bool classify() {
    if (const std::optional<Team> Found = teamOf(Position)) {
      Threads = *Found;
      Result.Length = Found->Text;
      Result.MaxElements = Found->Count.constant();
      return true;
    }
    Moving.clear();
    Shared.clear();
    const std::optional<unsigned> Quotient = quotientIn(Position);
    if (!Quotient)
      return walks(Position);
    const auto &[Dividend, Divisor] = *Values.symbol(*Quotient).Floor;
    Result.MaxElements = Divisor.constant();
    Result.Length = spellDivisor(Divisor);
    // The elements of such a row belong to whichever threads come by, so nothing may depend on a team's place either.
    const bool Walks = walks(Dividend) && Shared.empty();
    Shared = {*Quotient};
    return Walks;
  }

  std::optional<bool> judge(unsigned Number, const Arithmetic::Symbol &Each) {
    // A loop inside the walk, or the walk itself, may be at another iteration for another element.
    if (Moving.contains(Number) || (Each.Start && Walk && Walk->contains(*Each.Loop)))
      return false;
    if (Shared.contains(Number))
      return true;
    return isUntracedLocal(Each) ? std::optional(isReadFixed(*Each.Origin)) : std::nullopt;
  }

  bool isReadFixed(const Node &Read) {
    if (Read.Place && !InRow.holds(Values.address(Read)))
      return false;
    if (const ArrayRef<const Node *> Writes = Model.writesOf(*Read.Targets.front());
        Read.Targets.size() == 1 && Writes.size() == 1 && Writes[0]->Value &&
        Writes[0]->Value->getType()->isScalarType() && !Read.Targets.front()->Escaped)
      return InRow.holds(*Writes[0]->Value, *Writes[0]->ValueIn, *Writes[0]);
    return isUniform(Model, Read.span(), Threads.Axes) && !dependsOn(Model, Read.span(), [&](const Node &Step) {
             return Walk && Step.What == Node::Write && Walk->repeats(Step);
           });
  }

  /// Whether the expression, written at From, can be written again at the store and have the same value.
  bool canRepeat(const Expr &Value, const Node &From) const {
    const Span Between = {std::min(From.Index, Store.statementIn(*Store.In)->Index), Store.End};
    return From.In == Store.In && Source.range(Value) && !Value.HasSideEffects(Model.context(), false) &&
           llvm::all_of(mentionsIn(&Value), [&](const Mention &Use) {
             const auto Hides = [&](const NamedDecl *Other) {
               return Other != Use.Decl && Other->getDeclName() == Use.Decl->getDeclName() && &From != &Store &&
                      isDeclaredIn(*Other, *From.Parent->Source);
             };
             return llvm::none_of(declarationsIn(*Store.In), Hides) && !isAssignedIn(Model, Between, *Use.Decl, &Store);
           });
  }

  bool decides(const Node &Guard, bool MayShorten) {
    const Node &Part = isa<DoStmt>(Guard.Source) ? Guard.step() : Guard.condition();
    const auto *Condition = dyn_cast_or_null<Expr>(Part.Source);
    return !Part.Source || (Condition && decides(*Condition, Part, MayShorten && Guard.What != Node::Switch));
  }

  bool decides(const Expr &Condition, const Node &At, bool MayShorten) {
    if (InRow.holds(Condition, *At.In, At))
      return true;
    const auto *Test = dyn_cast<BinaryOperator>(Condition.IgnoreParenImpCasts());
    if (!Test || !MayShorten)
      return false;
    // The right side of `&&` may be safe to evaluate only where the left holds, as it does at the store.
    if (Test->getOpcode() == BO_LAnd)
      return decides(*Test->getLHS(), At, true) && decides(*Test->getRHS(), At, true);
    const Expr &Lesser = *Test->getLHS(), &Bound = *Test->getRHS();
    if (Test->getOpcode() != BO_LT || !Lesser.getType()->isIntegerType() || !canRepeat(Lesser, At) ||
        !canRepeat(Bound, At))
      return false;
    // The row is spelled outside the statement's own conditional, which may be what makes a read safe.
    const Node *Own = At.statementIn(*Store.In);
    if ((Own == Store.statementIn(*Store.In) || isa<DeclStmt>(Own->Source)) &&
        findNode(Model, At.span(), [](const Node &Step) { return Step.isMemoryAccess(); }))
      return false;
    const Polynomial First = Values.evaluate(Lesser, *At.In, At) - Position;
    if (!InRow.holds(First) || !InRow.holds(Bound, *At.In, At) ||
        (Lesser.getType()->isUnsignedIntegerType() &&
         !llvm::all_of(First.terms(), [](const auto &Term) { return Term.second > 0; }) &&
         !Values.isNonNegative((First + Position).unwrapped())))
      return false;
    if (const auto Most = Values.evaluate(Bound, *At.In, At).constant(); Most && First == Polynomial(0))
      Result.MaxElements = std::min(*Most, Result.MaxElements.value_or(*Most));
    if (Result.Length.empty() && First == Polynomial(0))
      std::tie(Result.Length, Result.Bound, Result.BoundAt) = std::tuple(textOf(Source, Bound), &Bound, &At);
    else
      Result.Limits += formatv(".below({0}, {1})", textOf(Source, Lesser), textOf(Source, Bound));
    return true;
  }

  void findStatement() {
    const auto OnlyCopies = [&](const Node &Statement) {
      return !findNode(Model, Statement.span(), [&](const Node &Step) {
        return synchronises(Step) || Step.What == Node::Output || (Step.Target && !Statement.contains(*Step.Target)) ||
               (Step.What == Node::Write && &Step != &Store && llvm::any_of(Step.Targets, [&](const Object *Written) {
                  return Step.isMemoryAccess() || !Statement.contains(birthOf(Model, *Written));
                }));
      });
    };
    Result.Statement = Store.statementIn(*Store.In);
    for (const Node *Outer = Result.Statement; Outer && Outer->In == Store.In && OnlyCopies(*Outer);
         Outer = Outer->Parent)
      if (Outer->Statement && !isa<CompoundStmt>(Outer->Source))
        Result.Statement = Outer;
    const Node *Nearest = &Store;
    while (Nearest && Nearest->What != Node::Loop && Nearest->What != Node::Switch)
      Nearest = Nearest->Parent;
    if (Walk && Walk == Nearest && Result.Statement->contains(*Walk) && symbolOf(Position) &&
        !precedesElse(*Store.statementIn(*Store.In)))
      Result.Loop = Walk;
  }

  Arithmetic &Values;
  const KernelModel &Model;
  const SourceText &Source;
  const Node &Store;
  const Expr &Index;
  const Polynomial Position;
  Team Threads;
  const Node *Walk = nullptr;        ///< The loop that goes along the row, if there is one.
  std::set<unsigned> Moving, Shared; ///< The symbols that differ within a row, and the quotients of them that do not.
  Sameness InRow{Values, std::bind_front(&RowSearch::judge, this)}; ///< For all elements of a row.
  Row Result;
};

} // namespace

std::string Row::spell(const SourceText &Source) const {
  return formatv("memlift::row({0}{1}){2}", textOf(Source, *Index), Length.empty() ? "" : ", " + Length, Limits);
}

OrReason<Row> findRow(Arithmetic &Values, const SourceText &Source, const Node &Store, const Expr *Other,
                      ArrayRef<RowSide> Sides, const Node *Load) {
  SmallVector<const Expr *> Indices;
  collectIntegers(Store.Place, Indices);
  collectIntegers(Other, Indices);
  std::optional<Reason> Why;
  for (const Expr *Index : Indices) {
    RowSearch Search(Values, Source, Store, *Index);
    if (!Search.steps(Sides))
      continue;
    OrReason<Row> Found = Search.finish(Load ? *Load : Store);
    if (Found && Found->MaxElements && *Found->MaxElements * Sides.front().Size % WideBytes)
      Found = Reason{"a whole row is not a multiple of 16 bytes"};
    if (Found)
      return Found;
    Why = Why ? Why : Found.reason();
  }
  return Why.value_or(
      Reason{"neighbouring threads or iterations do not copy neighbouring elements on both sides, so there "
             "is no row to move at once"});
}

} // namespace memlift
