// In: a file's edits. Out: further edits, which lay out the lines that those made or changed as `.clang-format` says.
// Every other line stays byte for byte, whatever clang-format thinks of it.
#pragma once

#include "tool/project/Problem.h"

#include "llvm/ADT/ArrayRef.h"

#include <memory>

namespace clang::format {
struct FormatStyle;
} // namespace clang::format

namespace memlift {

/// Insertions at one offset keep their order, and come before a replacement there.
std::vector<Edit> inOrder(llvm::ArrayRef<Edit> Edits);

/// Inserts the lines at one of Finding::IncludeAt, in the file that holds Text.
Edit includeEdit(const Location &Place, llvm::StringRef Text, llvm::ArrayRef<std::string> Directives);

struct AppliedEdits {
  std::string Text;
  std::vector<size_t> Starts; ///< Of each edit's text.
};
/// The edits are in order and do not overlap.
AppliedEdits applyEdits(llvm::StringRef Original, llvm::ArrayRef<Edit> Edits);

/// The default leaves edits as the rules indented them, like the code round them.
class ProjectStyle {
public:
  ProjectStyle() = default;
  /// The default if no `.clang-format` covers File or, with a warning, if one does and cannot be read.
  ProjectStyle(const std::string &File, Problems &Trouble);

  /// Edits are on Original, and the result is on the text that they give. Both are in order and do not overlap.
  std::vector<Edit> layOut(llvm::StringRef Original, llvm::ArrayRef<Edit> Edits) const;

  /// Both steps as one, for whoever offers a finding's edits by themselves. The result marks no sites.
  std::vector<Edit> laidOut(llvm::StringRef Original, llvm::ArrayRef<Edit> Edits) const;

private:
  std::shared_ptr<const clang::format::FormatStyle> Style;
};

} // namespace memlift
