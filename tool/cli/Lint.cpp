#include "tool/cli/Commands.h"

namespace memlift {

void lint(Report &Done) {
  if (size_t Sites = Done.fixable()) {
    Done.Summary = counted(Sites, "site") + " can be rewritten by `memlift fix`.";
    Done.raise(Ending::Found);
  } else if (Done.Trouble.Errors.empty()) {
    Done.Summary = "Nothing to rewrite in " + counted(Done.Found.Units.size(), "file") + ".";
  }
}

} // namespace memlift
