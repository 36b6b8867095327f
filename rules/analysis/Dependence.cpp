#include "rules/analysis/Dependence.h"

#include "rules/analysis/Votes.h"

#include "llvm/Support/Regex.h"

namespace memlift {
namespace {

constexpr unsigned StepsPerAncestor = 8;

/// Walks backwards from a value through the locals that it reads and the decisions that chose their writes.
class Ancestry {
public:
  /// The region within which a write's control matters; null to stop at that write.
  using RegionOf = llvm::function_ref<const Node *(const Node &Write)>;

  Ancestry(const KernelModel &Model, ArrayRef<Span> Values) : Model(Model) {
    for (const Span Value : Values)
      add(Value);
  }

  /// Goes on until it meets a node that satisfies Test, and says whether it did.
  bool meets(RegionOf Region, llvm::function_ref<bool(const Node &)> Test) {
    for (unsigned Next = 0, Write = 0; Next < Nodes.size(); ++Next) {
      const Node &Step = *Nodes[Next];
      if (Test(Step))
        return true;
      // A pointer may lead to a local or to memory.
      if (Step.What == Node::Read)
        for (const Object *Local : Step.Targets)
          if (Local->Where == Space::Local)
            Seen.add(Model, Step, *Local);
      for (; Write < Seen.Writes.size(); ++Write)
        if (const Node *Within = Region(*Seen.Writes[Write]))
          follow(*Seen.Writes[Write], *Within);
    }
    return false;
  }

  llvm::SetVector<const Node *> Nodes;
  ReachingWrites Seen;
  bool SkipsVotes = false; ///< An exit that all threads take together does not set one's values apart.

private:
  void add(Span Part) {
    Model.spend(StepsPerAncestor * (Part.End - Part.Begin));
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
      if (Jump->Target != &Model.root() && Region.contains(*Jump->Target) &&
          !(SkipsVotes && matchVotedExit(Model, *Jump)))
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

bool meetsAncestor(const KernelModel &Model, Span Value, llvm::function_ref<bool(const Node &)> Test,
                   const Object *Given, bool SkipsVotes) {
  // Every thread that reaches Value took the same way through the statements round it.
  const Node &Use = Model.node(std::min(Value.Begin, Model.root().End - 1));
  const auto Region = [&](const Node &Write) -> const Node * {
    if (Given && Write.touches(*Given))
      return nullptr;
    const Node *Common = &Write;
    while (!Common->contains(Use))
      Common = Common->Parent;
    return Common;
  };
  Ancestry Found(Model, Value);
  Found.SkipsVotes = SkipsVotes;
  return Found.meets(Region, [&](const Node &Step) { return isUntraceable(Step) || Test(Step); });
}

} // namespace

/// Also adds the writes whose values it reads to those that are still to be looked at.
bool FeedSearch::loadsDirectly(const Node &Write) {
  // An access follows the nodes that compute its address, so going backwards finds it first.
  Span Skipped;
  for (const Node &Read : llvm::reverse(Model.nodes(Write.Operand))) {
    if (Read.What != Node::Read || Skipped.contains(Read.Index))
      continue;
    Skipped = Read.Address;
    if (!Read.isMemoryAccess())
      for (const Object *Local : Read.Targets)
        Seen.add(Model, Read, *Local);
    else if (Test(Read))
      return true;
  }
  return false;
}

bool FeedSearch::feeds(const Node &Store) {
  const size_t First = Seen.Writes.size();
  Seen.Writes.insert(&Store);
  SmallVector<size_t> Readers = {0}; // For each write of this search, the one that led to it.
  for (size_t Next = 0; First + Next < Seen.Writes.size(); ++Next) {
    const Node &Write = *Seen.Writes[First + Next];
    if (Fed.contains(&Write) || loadsDirectly(Write)) {
      for (; Next; Next = Readers[Next])
        Fed.insert(Seen.Writes[First + Next]);
      Seen = {};
      return true;
    }
    Readers.resize(Seen.Writes.size() - First, Next);
  }
  return false;
}

SmallVector<const Node *> loadsFeeding(const KernelModel &Model, const Node &Store) {
  SmallVector<const Node *> Loads;
  FeedSearch(Model, [&](const Node &Load) { return Loads.push_back(&Load), false; }).feeds(Store);
  std::ranges::sort(Loads, {}, &Node::Index);
  Loads.erase(llvm::unique(Loads), Loads.end());
  return Loads;
}

bool isInvariant(const KernelModel &Model, Span Value, const Node &Loop) {
  const Node *Outermost = &withItsLoops(Loop);
  const auto Region = [&](const Node &Write) -> const Node * {
    if (Loop.body().contains(Write))
      return &Loop.body();
    if (Outermost->body().contains(Write))
      return &Outermost->body();
    return Outermost->repeats(Write) ? Outermost : nullptr;
  };
  Ancestry Found(Model, Value);
  return !Found.meets(Region, [](const Node &Step) { return isUntraceable(Step) || Step.isMemoryAccess(); }) &&
         llvm::none_of(Found.Seen.CarriedBy, [&](const Node *Carrier) { return Carrier->contains(Loop); });
}

llvm::SetVector<const Node *> ancestorsOf(const KernelModel &Model, ArrayRef<Span> Values) {
  Ancestry Found(Model, Values);
  Found.meets([&](const Node &) { return &Model.root(); }, [](const Node &) { return false; });
  return std::move(Found.Nodes);
}

bool dependsOn(const KernelModel &Model, Span Value, llvm::function_ref<bool(const Node &)> Test, const Object *Given) {
  return meetsAncestor(Model, Value, Test, Given, false);
}

bool isUniform(const KernelModel &Model, Span Value, unsigned Axes, const Object *Given) {
  struct Uniformity : llvm::DenseMap<std::tuple<unsigned, unsigned, unsigned, const Object *>, bool> {};
  // Until the answer is in, it is no. Finding it may ask about other values.
  Uniformity &Answers = Model.remembered<Uniformity>();
  const auto Key = std::tuple(Value.Begin, Value.End, Axes, Given);
  if (const auto [Known, IsNew] = Answers.try_emplace(Key, false); !IsNew)
    return Known->second;
  const auto TellsApart = [&](const Node &Step) { return Step.ThreadAxis && *Step.ThreadAxis < Axes; };
  const bool Holds = !meetsAncestor(Model, Value, TellsApart, Given, true);
  return Answers[Key] = Holds;
}

bool isReachedTogether(const KernelModel &Model, const Node &Statement, unsigned Axes) {
  const auto IsUniform = [&](const Decision &Each) { return isUniform(Model, decisionOf(*Each.Guard), Axes); };
  // Unseen code may end a thread.
  return llvm::all_of(decisionsOn(Model, &Statement, Model.root()), IsUniform) &&
         !findSync(Model, {0, Statement.Index}, {Node::Opaque});
}

} // namespace memlift
