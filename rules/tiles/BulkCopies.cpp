#include "rules/tiles/BulkCopies.h"

#include "rules/analysis/Effects.h"
#include "rules/analysis/Overlap.h"
#include "rules/analysis/Packing.h"
#include "rules/tiles/Handover.h"
#include "rules/tiles/Pieces.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

/// A bulk copy sees a plain store, and overwrites one, only after the storing thread's proxy fence.
std::optional<Reason> checkProxies(const KernelModel &Model, BulkCopy &Copy, Span Window) {
  const Node &Store = *Copy.Site.Store, &Load = *Copy.Site.Loads.front();
  const Span Earlier = allUpTo(Store);
  if (const Node *Unseen = findSync(Model, Earlier, {Node::Opaque}))
    return Reason{"it follows " + describeEffect(*Unseen).str(), Unseen->location(), "it is here"};
  for (const Span Outside :
       {Span{0, std::min(Window.Begin, Earlier.End)}, Span{std::min(Window.End, Earlier.End), Earlier.End}})
    if (const Steps Writes = aliasesIn(Model, Outside, Node::Write, Store); !Writes.empty())
      return Reason{"the tile is also written by a store that no proxy fence would follow", Writes.front()->location(),
                    "it is here"};
  for (const Steps Writes = aliasesIn(Model, Earlier, Node::Write, Load);
       const Node &Write : llvm::make_pointee_range(Writes)) {
    if (!Write.isMemoryAccess())
      continue;
    constexpr StringRef Text = "the kernel may have written the source, which a bulk copy would not see";
    if (!aliasOnlyByArguments(Write, Load))
      return Reason{Text.str(), Write.location(), "it is written here"};
    Copy.Assumption = Reason{Text.str(), Write.location(),
                             llvm::formatv("{0} may overlap {1}; if it never does, declare both __restrict__",
                                           Write.Targets.front()->name(), Load.Targets.front()->name())};
  }
  return std::nullopt;
}

} // namespace

OrReason<BulkCopy> matchBulkCopy(Arithmetic &Values, const SourceText &Source, const CopySite &Site, Span Window) {
  const Node &Store = *Site.Store;
  if (Site.Statement->In->Caller || Site.Destination.Pointer)
    return Reason{"the copy is in a function, and only the kernel's own text can name an mbarrier"};
  const bool IsHeldApart =
      Site.Held.size() > 1 || (Site.Held.size() == 1 && Site.origin().Parent->End != Site.Statement->Index);
  if (Site.Lane || IsHeldApart || !Site.Cleared.empty() || Site.Loads.size() != 1 ||
      (!Site.Loads[0]->Place && !Site.Source.Pointer) ||
      (Site.Temporary && !Site.Statement->Parent->contains(*Site.Loads[0])) || Store.Targets.size() != 1)
    return Reason{"the copy does not move one whole element from one place"};
  if (cast<Expr>(Store.Source)->getExprLoc().isMacroID())
    return writtenByMacro(Store.location());
  if (isOwnMember(*Store.Place) || isOwnMember(*Site.Source.Written))
    return Reason{"it copies a member of a struct, whose neighbours are other members"};
  const RowSide Sides[] = {{Values.address(Store), Store.Size}, {sourceAddress(Values, Site), Store.Size}};
  OrReason<Row> Moved = findRow(Values, Source, Store, Site.Source.Written, Sides, Site.Fill ? Site.Loads[0] : nullptr);
  if (!Moved)
    return Moved.reason();
  if (Site.Fill)
    Moved->Loop = nullptr;

  BulkCopy Copy = {Site, *Moved, Window};
  const WideCopy Shared = {
      .Form = WideCopy::SpreadLoop, .Statements = {Moved->Statement}, .Sites = {Site}, .Needs = {Values, 1}};
  if (!mayMoveWork(Values, Shared))
    return Reason{"a thread relies on having copied its own slots, with no barrier in between"};
  if (std::optional<Reason> Why = checkProxies(Values.model(), Copy, Window))
    return *Why;
  return Copy;
}

bool holdsFor(Arithmetic &Values, const SourceText &Source, const BulkCopy &Copy) {
  const OrReason<BulkCopy> Again = matchBulkCopy(Values, Source, Copy.Site, Copy.Window);
  return Again && Again->Moved.isSameAs(Copy.Moved);
}

void writeBulkCopies(const SourceText &Source, ArrayRef<BulkCopy> Copies, StringRef Rows, CallTreeEdits &Calls) {
  for (const BulkCopy &Each : Copies) {
    const bool Leaves = Each.Moved.Loop && Source.text(*Source.statement(*Each.Site.Statement)).ends_with(";");
    Calls.makeAsync(Each.Site, {.FirstArgument = Each.Moved.spell(Source),
                                .Object = (Leaves ? "if (" : "") + Rows.str(),
                                .Tail = Leaves ? ") break" : ""});
  }
}

} // namespace memlift
