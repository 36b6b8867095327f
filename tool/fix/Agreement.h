// In: the plans that several units, or several architectures of one, have for the same text. Out: one plan for all.
// Each has its own launches and GPU, so the cost model may choose differently in each. One choice is pinned for
// the others, and stands if it loses in none.
#pragma once

#include "tool/project/Unit.h"

namespace memlift {

/// The settings under which Other plans those of its kernels as Chosen does, if it has chosen otherwise for them.
std::vector<Setting> pinsFor(const Unit &Other, llvm::ArrayRef<const Finding *> Chosen);

/// Combines the finding's prediction with those of the same rewrite elsewhere, each with a name for that place.
/// Unless Eager, the finding is left alone if the whole does not pay.
void combineGains(Finding &Found, llvm::ArrayRef<std::pair<std::string, Prediction>> Elsewhere, bool Eager);

} // namespace memlift
