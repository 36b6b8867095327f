#include "rules/tiles/WaitPoint.h"

namespace memlift {
namespace {

/// Moves the wait outwards and onwards from the copy until something needs the copy done.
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
  /// Whether the copy may stay in flight through these nodes. A jump out of them must be passed later.
  bool cross(Span Part, const Node *Carrier) {
    for (const Node *Jump : jumpsOver(Model, *Site.Store, Part))
      Pending.insert(Jump->Target);
    Obstacle = nullptr;
    const auto StopAt = [&](const Node *Step) {
      if (Step && Part.contains(Step->Index))
        Part.End = (Obstacle = Step)->Index;
    };
    StopAt(findSync(Model, Part));
    // Any read of the tile counts, since code written for lockstep warps reads its neighbours' slots.
    llvm::for_each(aliasesIn(Model, Part, Node::Read, *Site.Store), StopAt);
    for (const Node *Load : Site.Loads)
      llvm::for_each(aliasesIn(Model, Part, Node::Write, *Load), StopAt);
    for (const Node *Write : writesNear(Values, Part, *Site.Store, Carrier))
      if (Part.contains(Write->Index) && overlapInThread(Values, *Site.Store, *Write, Carrier, Layout) != Overlap::No)
        StopAt(Write);
    return !Obstacle;
  }

  /// Takes the last gap after Child that no obstacle and no jump comes before, and that text can go in.
  void offer(const Node &Block, const Node &Child) {
    const SourceLocation Close = Block.Source->getEndLoc();
    if (!Close.isFileID() || !Source.isUserCode(Close))
      return;
    const Span Free = {Child.End, Obstacle ? Obstacle->Index : Block.End};
    const Steps Jumps = jumpsOver(Model, *Site.Store, Free);
    for (WaitPoint Point = {&Block, positionIn(Block, Jumps.empty() ? Free.End : Jumps.front()->Index)};
         Point.index() >= Child.End; --Point.Position) {
      if (!Point.next() || Source.start(*Point.next())) {
        Best = Point;
        return;
      }
    }
  }

  bool leave(const Node &Child, const Node &Parent) {
    if (isa_and_nonnull<CompoundStmt>(Parent.Source) && Parent.What == Node::Sequence) {
      if (isInSwitchBody(Parent))
        return false;
      const bool IsBypassed = !Pending.empty(), Passes = cross({Child.End, Parent.End}, nullptr);
      if (!IsBypassed)
        offer(Parent, Child);
      return Passes;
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
