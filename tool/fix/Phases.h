// In: a unit's findings, and those of a second plan that was made on its new layout.
// Out: one list of findings, all on the original text, in which Finding::RestsOn and GivesWayTo tell the plans apart.
#pragma once

#include "tool/project/Unit.h"

namespace memlift {

/// A unit's files with all its layout changes, and the way back to the original.
class LaidOutText {
public:
  /// Sources are the original files, and must outlive it.
  LaidOutText(llvm::ArrayRef<Finding> Findings, const FileTexts &Sources);

  /// Those that a layout change edits, and what those need of memlift.cuh.
  const FileTexts &files() const { return Files; }

  /// Where a line of the original now is. A layout change may add lines, such as a static_assert.
  unsigned lineOf(const std::string &File, unsigned Line) const;

  /// Adds to Findings those of Replanned that are in kernels with a new layout.
  void merge(std::vector<Finding> Replanned, std::vector<Finding> &Findings);

private:
  /// The text of layout edits that touch each other.
  struct Span {
    unsigned Begin = 0, End = 0, OriginalBegin = 0, OriginalEnd = 0;
    std::optional<Edit> Within; ///< The edit of the second plan that has taken it in.
  };

  llvm::MutableArrayRef<Span> spansTouching(const std::string &File, unsigned Begin, unsigned End);
  unsigned originalOffset(const std::string &File, unsigned Offset);
  void mapBack(Location &Where);
  Edit mapBack(llvm::ArrayRef<Edit> Neighbours);
  void mapBack(Finding &Found);

  const FileTexts &Sources;
  FileTexts Files;
  std::map<std::string, std::vector<Span>> Spans;
};

} // namespace memlift
