// In: the selected commands. Out: their units, and one list of findings for the whole project.
// A finding stays fixable only if every unit that compiles the edited text asks for the same edits.
#pragma once

#include "tool/project/Selection.h"
#include "tool/project/Unit.h"

#include <list>

namespace memlift {

struct Survey {
  /// The selected units, then those that were parsed only because they read a file that a finding edits.
  std::vector<Unit> Units;
  size_t Selected = 0;         ///< How many of them come first.
  std::list<Finding> Findings; ///< By file and place.
  std::list<Finding> Reserve;  ///< For each kernel with a layout change, the findings of the plan that is not in force.
  FileTexts Sources;           ///< The files that fixable findings edit, as they were parsed.
};

Survey survey(const Selection &Files, const ParseOptions &Options, Problems &Trouble);

/// The unit's own finding for the site and kernel of Merged, if it has one.
const Finding *findingIn(const Unit &Parsed, const Finding &Merged);

bool readsEditOf(const Unit &Parsed, const Finding &Found);

/// The fixable findings that change what the unit compiles.
std::vector<const Finding *> findingsSeenBy(const Unit &Parsed, const Survey &Found);

/// Turns a fixable finding into a refused one.
void withdraw(Finding &Found, const llvm::Twine &Why);

/// To be called after a layout change is withdrawn. Its kernel loses the others too, and gets its first plan back.
void settleLayouts(Survey &Found);

} // namespace memlift
