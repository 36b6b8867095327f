// The text of a swizzled tile: a call round each address, and a line at the declaration that says so.
#include "rules/builds/Grounds.h"
#include "rules/cost/Workload.h"
#include "rules/swizzle-tile/Addresses.h"

#include "clang/Basic/CharInfo.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift::swizzle {
namespace {

std::string argumentsOf(Swizzle By) {
  return By.StrideBytes ? llvm::formatv("<{0}, {1}>", By.PieceBytes, By.StrideBytes).str()
                        : llvm::formatv("<{0}>", By.PieceBytes).str();
}

} // namespace

OrReason<EditList> wrapAddresses(Program &Unit, const SourceText &Source, ArrayRef<Address> All,
                                 const llvm::DenseSet<const Node *> &Repeats, Swizzle By) {
  llvm::MapVector<const Frame *, FrameEdits> ByFrame;
  std::map<std::tuple<FileID, unsigned, int64_t>, Snippet> Heads; // The outer one first.
  for (const Address &Each : All) {
    // A macro would take the comma between the template's arguments for one of its own.
    const std::string Head =
        llvm::formatv("{0}memlift::swizzled{1}{2}(", Each.Text.InMacro && By.StrideBytes ? "(" : "",
                      Each.Form < Address::Pointer ? "" : "_address", argumentsOf(By));
    const auto [File, Begin, End] = Each.Text.Range;
    ByFrame[Each.In].add(Each.Text, Head);
    Snippet &Joint = Heads.try_emplace({File, Begin, -int64_t(End)}, Head).first->second;
    if (Joint.Text != Head)
      return Reason{"the uses of one expression need different edits", Each.Text.Written->getBeginLoc(), "it is here"};
    if (!Repeats.contains(Each.Access) && isOnLineOf(*Each.Access, *Each.In, Each.Text.Range, Source))
      Joint.Sites = {{0, unsigned(Head.size()), {.Effects = ReadsShared | WritesShared, .Noun = "access"}}};
  }
  if (std::optional<Reason> Why = checkOtherUses(Unit, ByFrame, "an address is worked out",
                                                 "pass it the element, or give this tile a function of its own"))
    return *Why;

  // Insertions, so that an access can lie in the index of another.
  std::map<std::pair<FileID, unsigned>, Snippet> Inserted;
  for (const auto &[Place, Head] : Heads) {
    const auto [File, Begin, Back] = Place;
    Snippet &Before = Inserted[{File, Begin}];
    // As in `return*p`.
    if (Before.Text.empty() && isAsciiIdentifierContinue(Source.buffer(File)[Begin - 1]))
      Before.Text = " ";
    Before += Head;
    Inserted[{File, -Back}] += Head.Text.starts_with('(') ? "))" : ")";
  }
  EditList Edits(Source);
  for (const auto &[Place, Text] : Inserted)
    Edits.insertBefore({Place.first, Place.second, Place.second}, Text);
  return Edits;
}

void declareSwizzle(const SourceText &Source, const VarDecl &Tile, Swizzle By, EditList &Edits) {
  const TextRange Whole = Source.extent(Tile.getSourceRange());
  if (Tile.isLocalVarDecl() && Source.isUserCode(Tile.getLocation()) && Source.startsLine(Whole))
    Edits.insertBefore(Whole, llvm::formatv("// Every access to {0} has to go through memlift::swizzled{1}.\n{2}",
                                            Tile.hasExternalStorage() ? "dynamic shared memory" : Tile.getName(),
                                            argumentsOf(By), Source.indentation(Whole))
                                  .str());
  if (Tile.hasExternalStorage())
    return;
  for (const AlignedAttr *Declared : Tile.specific_attrs<AlignedAttr>()) {
    const Expr *Bytes = Declared->isAlignmentExpr() ? Declared->getAlignmentExpr() : nullptr;
    const std::optional<Spelling> Old = Bytes ? spellingOf(*Bytes, Source, Tile.getASTContext()) : std::nullopt;
    if (int Number = 0; Old && Whole.contains(Old->Range) && !Source.text(Old->Range).getAsInteger(10, Number)) {
      if (Number < LineBytes)
        Edits.replace(Old->Range, std::to_string(LineBytes));
      return;
    }
  }
  alignTile(Source, Tile, LineBytes, Edits);
}

} // namespace memlift::swizzle
