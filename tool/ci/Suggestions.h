// In: a survey with edits. Out: for each fixable finding, the edits that another program can make for it.
// Each suggestion is whole: it has the include, and all that a layout change ties to it.
#pragma once

#include "tool/fix/DeviceHeader.h"

namespace memlift::ci {

struct Suggestion {
  std::map<std::string, std::vector<Edit>> ByFile; ///< Whole lines of the original, in order and apart.
  size_t Sites = 0;                                ///< How many it rewrites.
  std::string Obstacle;                            ///< Why there are no edits, with the way out.
};

class Suggester {
public:
  Suggester(const Selection &Files, const Survey &Found);

  /// Site is a fixable finding of the tiles as they are.
  Suggestion suggest(const Finding &Site) const;

private:
  std::list<Finding> InForce;
  FileTexts Sources;
  HeaderPlan Header;
};

/// Leaves Found with the findings of the tiles as they are, as a survey without edits has them. So every format reports
/// the same sites, and one baseline serves them all.
void dropSecondPlans(Survey &Found);

} // namespace memlift::ci
