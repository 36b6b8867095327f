#include "rules/streams/RunMoves.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Reordering.h"
#include "rules/edit/RunText.h"
#include "rules/model/Captures.h"
#include "rules/streams/LoopSlice.h"

#include "clang/AST/ASTLambda.h"

namespace memlift {
namespace {

/// In a generic lambda, `v.get<0>()` may need the word `template`.
const Stmt *findMemberTemplate(const Stmt *Code) {
  if (const auto *Member = dyn_cast_or_null<MemberExpr>(Code);
      !Code || (Member && Member->hasExplicitTemplateArgs() && !Member->hasTemplateKeyword()))
    return Code;
  for (const Stmt *Part : Code->children())
    if (const Stmt *Found = findMemberTemplate(Part))
      return Found;
  return nullptr;
}

class RunPlanner {
public:
  RunPlanner(Planning &Plan, Kernel &In, ArrayRef<const Node *> Statements, const RunPolicy &Policy)
      : Plan(Plan), In(In), Model(In.Model), Statements(Statements), Policy(Policy) {}

  /// Keeps the runs that may move.
  void add(ArrayRef<Run> Runs) {
    SmallVector<Run, 2> Next;
    unsigned End = 0;
    for (const Run &Each : Runs) {
      if (const std::optional<Reason> Why = checkText(Each, *Each.First)) {
        fail(*Why);
        continue;
      }
      if (Each.First->Index >= End)
        addGroup(std::exchange(Next, {}));
      Next.push_back(Each);
      End = std::max(End, Each.Last->End);
    }
    addGroup(Next);
  }

  void describe(Proposal &Answer) {
    EditList Edits(Plan.Source);
    if (const std::optional<Reason> Why = Groups.empty() ? FirstWhy : writeRuns(Plan, Model, Groups, Policy, Edits)) {
      Answer.Why = *Why;
      return;
    }
    Answer.Edits = std::move(Edits);
    const Span Window = {Groups.front().First->Index, Groups.back().Last->End};
    Answer.RestsOn = {.Window = Window, .StaysInWindow = true, .StepsPointers = true};
    for (const auto &[Group, Order] : llvm::zip(Groups, Orders)) {
      unsigned Registers = 0;
      for (const Run &Each : Group.Runs) {
        for (const Run::Member &Member : Each.Members)
          for (const Node *Access : Member.Accesses) {
            Answer.Makes.Streams.push_back({Policy.By, Access->Index, Policy.BytesOf(Each)});
            Answer.RestsOn.Changed.push_back(Access);
          }
        Registers += Each.bytes() / 4;
      }
      Answer.Makes.AddedRegisters = std::max(Answer.Makes.AddedRegisters, Registers);
      Answer.Makes.Tests += Group.Runs.size() + Group.Test.Apart.size() + Group.Test.ApartOrSame.size();
      llvm::append_range(Answer.RestsOn.Bounded, Order.Bounded);
    }
    Answer.RestsOn.Holds = [Groups = Groups, Orders = Orders](Arithmetic &Values) {
      const auto Holds = [&](const auto &Each) { return Each.holds(Values); };
      return llvm::all_of(Groups, [&](const RunGroup &Each) { return llvm::all_of(Each.Runs, Holds); }) &&
             llvm::all_of(Orders, Holds);
    };
    // A rule that batches the loop would move the same accesses.
    const Node *Loop = Answer.RestsOn.Changed.front()->enclosingLoop();
    Answer.Takes = Answer.RestsOn.Changed;
    if (Loop)
      Answer.Takes.push_back(Loop);
    Answer.Contested = Loop ? Loop->span() : Window;
  }

private:
  void fail(const Reason &Why) { FirstWhy = FirstWhy.value_or(Why); }

  /// Whether a value that is worked out again before a statement has arithmetic that nvcc may fuse.
  bool mayRound(const Expr &Value, Span Nodes, const Node &Before) const {
    return holdsFloatingArithmetic(&Value) || llvm::any_of(ancestorsOf(Model, Nodes), [&](const Node *Write) {
             return Write->What == Node::Write && Write->Index >= Before.Index &&
                    holdsFloatingArithmetic(Write->Value ? Write->Value : Write->Source);
           });
  }

  std::optional<Reason> checkText(const Run &Each, const Node &Before) const {
    bool Rounds = mayRound(Each.lowest().whole(), Each.lowest().Address, Before);
    for (const auto &Guard : Each.Guards) {
      if (const OrReason<std::string> Text = spellGuard(Model, Plan.Source, Each, Guard); !Text)
        return Text.reason();
      Rounds |= mayRound(*conditionOf(*Guard.first), Guard.first->condition().span(), Before);
    }
    if (Rounds)
      return Reason{"their address or their guard needs floating-point arithmetic, which could round differently if it "
                    "were done twice"};
    const OrReason<std::string> Text = spellFirstElement(Model, Plan.Source, Each, Before);
    return Text ? std::nullopt : std::optional(Text.reason());
  }

  /// If they cannot all move, each gets a try in turn.
  void addGroup(ArrayRef<Run> Runs) {
    if (Runs.empty() || tryGroup(Runs))
      return;
    SmallVector<Run, 2> Kept;
    for (const Run &Each : Runs.size() > 1 ? Runs : ArrayRef<Run>()) {
      Kept.push_back(Each);
      if (!tryGroup(Kept))
        Kept.pop_back();
      else if (Kept.size() > 1)
        Groups.erase(Groups.end() - 2), Orders.erase(Orders.end() - 2);
    }
  }

  bool tryGroup(ArrayRef<Run> Runs) {
    RunGroup Group = {SmallVector<Run, 2>(Runs), Runs.front().First, Runs.front().Last};
    Motion Moved;
    for (const Run &Each : Runs) {
      Group.Last = Each.Last->Index > Group.Last->Index ? Each.Last : Group.Last;
      llvm::append_range(Moved.Early, Each.accesses(Node::Read));
      llvm::append_range(Moved.Late, Each.accesses(Node::Write));
      for (unsigned Position = 0; Each.Stores && Position < Each.Period; ++Position) {
        Steps &Own = Moved.Together.emplace_back();
        for (const Run::Member &Member : Each.Members)
          if (Member.Position == Position)
            llvm::append_range(Own, Member.Accesses);
      }
    }
    std::tie(Moved.First, Moved.Last) = std::pair(Group.First, Group.Last);
    OrReason<Reordering> Order = findReordering(In.Values, Moved);
    Group.NeedsTest =
        Order && (Order->needsTest() || llvm::any_of(Runs, [](const Run &Each) { return !Each.Guards.empty(); }));
    if (const std::optional<Reason> Why = !Order ? Order.reason() : Group.NeedsTest ? checkLambda(Group) : std::nullopt)
      return fail(*Why), false;
    Group.Test = Order->Test;
    Groups.push_back(std::move(Group));
    Orders.push_back(std::move(*Order));
    return true;
  }

  /// With a test the statements become a lambda, and all addresses are worked out before it.
  std::optional<Reason> checkLambda(const RunGroup &Group) const {
    const auto Refuse = [](const llvm::Twine &Because, SourceLocation Where) {
      return Reason{("the buffers may overlap, and the statements cannot be put under a test, since " + Because +
                     "; declare the pointers __restrict__, or load all before storing any")
                        .str(),
                    Where, "here"};
    };
    const Frame &Host = *Group.First->In;
    const TextRange Whole = Plan.Source.extent({Group.First->Source->getBeginLoc(), Group.Last->Source->getEndLoc()});
    const auto IsOutside = [&](const Mention &Use) { return !Whole.contains(Plan.Source.extent(Use.Where)); };
    for (const Node *Statement : within(Statements, {Group.First->Index, Group.Last->End})) {
      if (std::optional<Reason> Why = checkLambdaBody(*Statement->Source, *Host.Function))
        return Why;
      if (isa<ReturnStmt>(Statement->Source))
        return Refuse("one of them returns", Statement->location());
      if (const Stmt *Member = findMemberTemplate(Statement->Source))
        return Refuse("one of them gives a member template its arguments", Member->getBeginLoc());
      const auto *Declares = dyn_cast<DeclStmt>(Statement->Source);
      for (const Decl *Each : Declares ? Declares->decls() : DeclStmt::decl_const_range(nullptr, nullptr)) {
        const auto *Variable = dyn_cast<VarDecl>(Each);
        const bool IsLast = Group.Last == Group.Last->Parent->Children.back();
        if (!IsLast &&
            (!Variable || isa<DecompositionDecl>(Variable) || hiddenNamesIn(Host).contains(Variable->getName()) ||
             llvm::any_of(mentionsOf(Model, *Variable, Host), IsOutside)))
          return Refuse("what one of them declares is used later", Each->getLocation());
      }
    }
    for (const Object *Local : objectsOf(Model, &Host))
      if (const unsigned Birth = Model.writesOf(*Local).empty() ? 0 : birthOf(Model, *Local).Index;
          Birth >= Group.First->Index && Birth < Group.Last->End &&
          findNode(
              Model, {Group.Last->End, Group.Last->Parent->End},
              [&](const Node &Step) { return Step.touches(*Local); }))
        return Refuse("what one of them declares is used later", Model.node(Birth).location());
    for (const Run &Each : Group.Runs)
      if (std::optional<Reason> Why = checkText(Each, *Group.First))
        return Why;
    // The lambda is a template, and each instance would have its own.
    for (const NamedDecl *Declared : declarationsIn(Host))
      if (const auto *Variable = dyn_cast<VarDecl>(Declared);
          Variable && !IsOutside({Variable, Variable->getLocation()}) &&
          (Variable->isStaticLocal() || Variable->hasAttr<CUDASharedAttr>()))
        return Refuse("they declare memory", Variable->getLocation());
    return std::nullopt;
  }

  Planning &Plan;
  Kernel &In;
  const KernelModel &Model;
  ArrayRef<const Node *> Statements;
  const RunPolicy &Policy;
  SmallVector<RunGroup, 2> Groups;
  SmallVector<Reordering, 2> Orders; ///< One for each group.
  std::optional<Reason> FirstWhy;
};

} // namespace

/// Rules for tiles copy and move the text round what they take.
std::optional<Reason> obstacleToRuns(const Planning &Plan, const Kernel &In, ArrayRef<const Node *> Statements) {
  if (std::optional<Reason> Why = Plan.obstacleIn(In))
    return Why;
  const Node &First = *Statements.front();
  if (First.In->Function->isConstexpr() && !isLambdaCallOperator(First.In->Function))
    return Reason{"they are in a constexpr function, which cannot test an address"};
  const Span Window = {First.Index, Statements.back()->End};
  const auto IsInside = [&](unsigned Index) { return Window.contains(Index); };
  bool IsTaken =
      findNode(In.Model, Window, [&](const Node &Step) { return In.Taken.contains(&Step); }) ||
      llvm::any_of(In.Changed.Copies, [&](const MovedCopy &Each) { return llvm::any_of(Each.Loads, IsInside); });
  for (const Node *Outer = First.Parent; Outer; Outer = Outer->Parent)
    IsTaken |= In.Taken.contains(Outer);
  return IsTaken ? std::optional(Reason{"another rule has rewritten them, or a loop round them"}) : std::nullopt;
}

void moveRuns(Planning &Plan, ArrayRef<const Node *> Statements, ArrayRef<Run> Runs, const RunPolicy &Policy,
              Proposal &Answer) {
  RunPlanner Planner(Plan, *Answer.In, Statements, Policy);
  Planner.add(Runs);
  Planner.describe(Answer);
}

} // namespace memlift
