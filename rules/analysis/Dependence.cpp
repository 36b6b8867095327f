#include "rules/analysis/Dependence.h"

#include "rules/analysis/Definitions.h"

#include "llvm/Support/Regex.h"

namespace memlift {
namespace {

/// Walks backwards from a value through the locals that it reads and the decisions that chose their writes.
class Ancestry {
public:
  /// The region within which a write's control matters; null to stop at that write.
  using RegionOf = llvm::function_ref<const Node *(const Node &Write)>;

  Ancestry(const KernelModel &Model, ArrayRef<Span> Values, RegionOf Region) : Model(Model) {
    for (const Span Value : Values)
      add(Value);
    for (unsigned Next = 0; Next < Nodes.size(); ++Next) {
      const Node &Read = *Nodes[Next];
      if (Read.What != Node::Read || Read.isMemoryAccess())
        continue;
      for (const Object *Local : Read.Targets) {
        const ReachingWrites Found = reachingWrites(Model, Read, *Local);
        CarriedBy.insert_range(Found.CarriedBy);
        for (const Node *Write : Found.Writes)
          if (const Node *Within = Region(*Write))
            follow(*Write, *Within);
      }
    }
  }

  llvm::SetVector<const Node *> Nodes, CarriedBy;

private:
  void add(Span Part) {
    for (const Node &Each : Model.nodes(Part))
      Nodes.insert(&Each);
  }

  void follow(const Node &Step, const Node &Region) {
    if (!Followed.insert(&Step).second)
      return;
    Nodes.insert(&Step);
    add(Step.Address);
    add(Step.Operand);
    const Control Decisions = controlOf(Model, Step, Region);
    for (const Node *Guard : Decisions.Guards)
      add(decisionOf(*Guard));
    for (const Node *Jump : Decisions.Jumps)
      if (Jump->Target != &Model.root() && Region.contains(*Jump->Target))
        follow(*Jump, Region);
  }

  const KernelModel &Model;
  llvm::DenseSet<const Node *> Followed;
};

bool readsSpecialRegister(const Stmt *Source) {
  static const llvm::Regex Special("%[a-z_]{2}");
  const auto *Assembly = dyn_cast_or_null<GCCAsmStmt>(Source);
  return Assembly && Special.match(Assembly->getAsmString());
}

/// Whether the node yields something that the model cannot see into.
bool isUntraceable(const Node &Step) {
  if (Step.isAccess())
    return Step.Volatile || Step.Atomic || readsSpecialRegister(Step.Source) ||
           llvm::any_of(Step.Targets, [](const Object *Memory) { return Memory->Escaped; });
  return Step.What > Node::Write;
}

} // namespace

Span decisionOf(const Node &Guard) {
  return isa<DoStmt>(Guard.Source) ? Guard.step().span() : Guard.condition().span();
}

Control controlOf(const KernelModel &Model, const Node &Inner, const Node &Region) {
  Control Found;
  unsigned Reach = Inner.Index;
  for (const Node *Child = &Inner; Child != &Region; Child = Child->Parent) {
    const Node &Parent = *Child->Parent;
    if (Parent.What == Node::Sequence || Parent.What == Node::Call || Child == Parent.Children.front())
      continue;
    Found.Guards.push_back(&Parent);
    if (Parent.What == Node::Loop)
      Reach = Parent.End;
  }
  for (const Node &Jump : Model.nodes({Region.Index, Reach}))
    if (Jump.Target && &Jump != &Inner && Jump.Target->contains(Inner))
      Found.Jumps.push_back(&Jump);
  return Found;
}

SmallVector<const Node *> loadsFeeding(const KernelModel &Model, const Node &Store) {
  llvm::SetVector<const Node *> Writes, Loads;
  Writes.insert(&Store);
  for (unsigned Next = 0; Next < Writes.size(); ++Next) {
    // An access follows the nodes that compute its address, so going backwards finds it first.
    Span Skipped;
    for (const Node &Read : llvm::reverse(Model.nodes(Writes[Next]->Operand))) {
      if (Read.What != Node::Read || Skipped.contains(Read.Index))
        continue;
      Skipped = Read.Address;
      if (Read.isMemoryAccess())
        Loads.insert(&Read);
      else
        for (const Object *Local : Read.Targets)
          Writes.insert_range(reachingWrites(Model, Read, *Local).Writes);
    }
  }
  SmallVector<const Node *> Ordered(Loads.takeVector());
  llvm::sort(Ordered, [](const Node *Left, const Node *Right) { return Left->Index < Right->Index; });
  return Ordered;
}

bool isInvariant(const KernelModel &Model, Span Value, const Node &Loop) {
  const Node *Outermost = &Loop;
  while (const Node *Outer = Outermost->enclosingLoop())
    Outermost = Outer;
  const Ancestry Found(Model, Value, [&](const Node &Write) -> const Node * {
    if (Loop.body().contains(Write))
      return &Loop.body();
    if (Outermost->body().contains(Write))
      return &Outermost->body();
    return Outermost->repeats(Write) ? Outermost : nullptr;
  });
  return llvm::none_of(Found.CarriedBy, [&](const Node *Carrier) { return Carrier->contains(Loop); }) &&
         llvm::none_of(Found.Nodes, [](const Node *Step) { return isUntraceable(*Step) || Step->isMemoryAccess(); });
}

llvm::SetVector<const Node *> ancestorsOf(const KernelModel &Model, ArrayRef<Span> Values) {
  return Ancestry(Model, Values, [&](const Node &) { return &Model.root(); }).Nodes;
}

bool dependsOn(const KernelModel &Model, Span Value, llvm::function_ref<bool(const Node &)> Test, const Object *Given) {
  // Every thread that reaches Value took the same way through the statements round it.
  const Node &Use = *Model.nodes({Value.Begin, Value.Begin + 1}).begin();
  const Ancestry Found(Model, Value, [&](const Node &Write) -> const Node * {
    if (Given && Write.touches(*Given))
      return nullptr;
    const Node *Common = &Write;
    while (!Common->contains(Use))
      Common = Common->Parent;
    return Common;
  });
  return llvm::any_of(Found.Nodes, [&](const Node *Step) { return isUntraceable(*Step) || Test(*Step); });
}

bool isUniform(const KernelModel &Model, Span Value, unsigned Axes, const Object *Given) {
  return !dependsOn(Model, Value, [&](const Node &Step) { return Step.ThreadAxis && *Step.ThreadAxis < Axes; }, Given);
}

bool isReachedTogether(const KernelModel &Model, const Node &Statement, unsigned Axes) {
  llvm::SetVector<const Node *> Deciding;
  Deciding.insert(&Statement);
  for (unsigned Next = 0; Next < Deciding.size(); ++Next) {
    const Control Decisions = controlOf(Model, *Deciding[Next], Model.root());
    if (!llvm::all_of(Decisions.Guards, [&](const Node *Guard) { return isUniform(Model, decisionOf(*Guard), Axes); }))
      return false;
    Deciding.insert_range(Decisions.Jumps);
  }
  // Unseen code may end a thread.
  return llvm::none_of(Model.nodes({0, Statement.Index}), [](const Node &Step) { return Step.What == Node::Opaque; });
}

} // namespace memlift
