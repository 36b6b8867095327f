#include "tool/cli/Report.h"

namespace memlift {

size_t Report::fixable() const {
  return llvm::count_if(Found.Findings, [](const Finding &Site) { return Site.State == Status::Fixable; });
}

std::string counted(size_t Count, llvm::StringRef Noun) {
  return std::to_string(Count) + " " + Noun.str() + (Count == 1 ? "" : "s");
}

} // namespace memlift
