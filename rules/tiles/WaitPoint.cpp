#include "rules/tiles/WaitPoint.h"

#include "rules/analysis/Effects.h"
#include "rules/analysis/Overlap.h"

namespace memlift {
namespace {

/// Moves the wait outwards and onwards from the copy, one statement at a time, until something needs the copy done.
class Search {
public:
  Search(Arithmetic &Values, const SourceText &Source, const CopySite &Site, DynamicArrays Layout)
      : Values(Values), Model(Values.model()), Source(Source), Site(Site), Layout(Layout) {}

  std::optional<WaitPoint> run() {
    for (const Node *Child = Site.Statement; const Node *Parent = Child->Parent; Child = Parent)
      if (!leave(*Child, *Parent))
        break;
    return Best;
  }

  const Node *Obstacle = nullptr;

private:
  bool needsCopyDone(const Node &Step, const Node *Carrier) {
    if (synchronises(Step))
      return true;
    // Any read of the tile counts, since code written for lockstep warps reads its neighbours' slots.
    if (Step.What == Node::Read)
      return mayAlias(Step, *Site.Store);
    return Step.What == Node::Write &&
           (llvm::any_of(Site.Loads, [&](const Node *Load) { return mayAlias(Step, *Load); }) ||
            overlapInThread(Values, *Site.Store, Step, Carrier, Layout) != Overlap::No);
  }

  /// Whether the copy may stay in flight through these nodes. A jump out of them must be passed later.
  bool cross(Span Part, const Node *Carrier) {
    Obstacle = findNode(Model, Part, [&](const Node &Step) { return needsCopyDone(Step, Carrier); });
    for (const Node &Jump : Model.nodes(Part))
      if (Jump.Target && Jump.Target->contains(*Site.Store))
        Pending.insert(Jump.Target);
    return !Obstacle;
  }

  void offer(const Node &Block, unsigned Position) {
    const WaitPoint Point = {&Block, Position};
    const SourceLocation Close = Block.Source->getEndLoc();
    if (Pending.empty() && Close.isFileID() && Source.isUserCode(Close) &&
        (!Point.next() || Source.start(*Point.next())))
      Best = Point;
  }

  bool leave(const Node &Child, const Node &Parent) {
    if (isa_and_nonnull<CompoundStmt>(Parent.Source) && Parent.What == Node::Sequence) {
      if (isInSwitchBody(Parent))
        return false;
      unsigned Position = llvm::find(Parent.Children, &Child) - Parent.Children.begin() + 1;
      for (; Position < Parent.Children.size(); ++Position) {
        offer(Parent, Position);
        if (!cross(Parent.Children[Position]->span(), nullptr))
          return false;
      }
      offer(Parent, Position);
      return true;
    }
    if (Parent.What == Node::Switch || !Parent.Parent)
      return false;
    if (Parent.What == Node::Branch)
      return !Parent.condition().contains(Child);
    if (!cross({Child.End, Parent.End}, nullptr) || (Parent.What == Node::Loop && !cross(repeated(Parent), &Parent)))
      return false;
    Pending.erase(&Parent);
    return Parent.What != Node::Loop || Parent.repeats(Child);
  }

  Arithmetic &Values;
  const KernelModel &Model;
  const SourceText &Source;
  const CopySite &Site;
  DynamicArrays Layout;
  std::optional<WaitPoint> Best;
  llvm::SmallPtrSet<const Node *, 4> Pending; ///< What jumps that would bypass a wait here lead out of.
};

} // namespace

OrReason<WaitPoint> findWaitPoint(Arithmetic &Values, const SourceText &Source, const CopySite &Site,
                                  DynamicArrays Layout) {
  Search Outwards(Values, Source, Site, Layout);
  if (const std::optional<WaitPoint> Point = Outwards.run())
    return *Point;
  if (!Outwards.Obstacle)
    return Reason{"there is no place for the wait between the statements of a block"};
  return Reason{"the copy has to be finished before its own loop or statement goes on", Outwards.Obstacle->location(),
                "this needs it done"};
}

} // namespace memlift
