#include "rules/HeaderVersion.h"

#include "rules/Planner.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace memlift {

unsigned headerVersion(llvm::StringRef Text) {
  // A formatter may have been over it.
  static const llvm::Regex Definition(R"(#[[:blank:]]*define[[:blank:]]+MEMLIFT_HEADER_VERSION[[:space:]\]+([0-9]+))");
  llvm::SmallVector<llvm::StringRef, 2> Match;
  unsigned Version = 0;
  return Definition.match(Text, &Match) && llvm::to_integer(Match[1], Version, 10) ? Version : 0;
}

bool isCurrentHeader(llvm::StringRef Text) { return headerVersion(Text) >= headerVersion(deviceHeader()); }

} // namespace memlift
