// In: a place in a kernel.
// Out: what can run before and after it, as far as the nearest barriers, and which decisions lead to it.
// Answers are spans, and come from lists that are made once, so that a long kernel does not make each question long.
#pragma once

#include "rules/analysis/Definitions.h"
#include "rules/analysis/Effects.h"

namespace memlift {

using Steps = SmallVector<const Node *>;

/// The number of the first child that does not end before this index.
unsigned positionIn(const Node &Parent, unsigned Index);

/// The first node in Part that synchronises, and is of one of the kinds if any are given. Null if there is none.
const Node *findSync(const KernelModel &Model, Span Part, ArrayRef<Node::Kind> Kinds = {});
/// The accesses to memory in these parts, and whatever orders them across blocks.
Steps effectsIn(const KernelModel &Model, ArrayRef<Span> Parts);

/// The outermost loop that repeats the node, or else the node.
const Node &withItsLoops(const Node &Step);
/// All that can have run when the node is done.
inline Span allUpTo(const Node &Step) { return {0, withItsLoops(Step).End}; }
/// All that can run after it.
Span allAfter(const KernelModel &Model, const Node &Step);
/// The jumps by which control can leave the subtree.
Steps exitsOf(const KernelModel &Model, const Node &Tree);

using BarrierTest = bool (*)(const KernelModel &, const Node &Statement);
/// Whether there is a block barrier anywhere in it.
bool holdsBarrier(const KernelModel &Model, const Node &Statement);
/// The statement of a block that is the nearest barrier on one side of an index. Null if there is none, if Block is no
/// compound statement, or if a case label can lead past it.
const Node *barrierBefore(const KernelModel &Model, const Node &Block, unsigned Index,
                          BarrierTest Test = isBarrierStatement);
const Node *barrierAfter(const KernelModel &Model, const Node &Block, unsigned Index,
                         BarrierTest Test = isBarrierStatement);
/// The barrier after From, unless a thread that is in From can jump past it and run on.
const Node *sureBarrierAfter(const KernelModel &Model, const Node &Block, Span From,
                             BarrierTest Test = isBarrierStatement);

/// What can run next to a statement with no block barrier in between, and so at the same time in another thread.
/// Each includes the statement itself if a loop can run it again before a barrier.
SmallVector<Span> windowBefore(const KernelModel &Model, const Node &Statement);
SmallVector<Span> windowAfter(const KernelModel &Model, const Node &Statement);

struct Stretch {
  Span Nodes;
  const Node *Carrier = nullptr; ///< Set if they ran in an earlier trip of this loop.
};
/// What the node's own thread can have run since its last block barrier, however deep that lies. The nearest is first.
/// It looks for no barrier before the index Earliest, which lies in no loop.
SmallVector<Stretch> sinceLastBarrier(const KernelModel &Model, const Node &Step, unsigned Earliest = 0);

/// The conditions and jumps inside Region that decide whether, or how often, Inner runs.
struct Control {
  SmallVector<const Node *> Guards; ///< Branches, loops and switches round Inner, innermost first.
  SmallVector<const Node *> Jumps;
};
Control controlOf(const KernelModel &Model, const Node &Inner, const Node &Region);

/// The nodes that a guard evaluates to make its decision.
Span decisionOf(const Node &Guard);

/// The condition of a branch, a loop or a switch; null if it has none, or has it in its step.
inline const Expr *conditionOf(const Node &Guard) { return dyn_cast_or_null<Expr>(Guard.condition().Source); }
/// The value that the condition of its parent has whenever Child runs, if that is a branch or a loop.
std::optional<bool> neededOfParent(const Node &Child);

/// A guard round a node, or round a jump that can pass over it.
struct Decision {
  const Node *Guard, *Of;
};
/// Whether it matters that a thread leaves the region, or the kernel, altogether.
enum class Leaving { Counts, IsIgnored };
/// All in Region that decides whether, or how often, the nodes run. Their own guards come first.
SmallVector<Decision> decisionsOn(const KernelModel &Model, ArrayRef<const Node *> Inner, const Node &Region,
                                  Leaving Exits = Leaving::Counts);

} // namespace memlift
