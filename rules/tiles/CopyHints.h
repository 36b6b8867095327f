// The cache options of a site's asynchronous copies.
#pragma once

#include "rules/plan/Knobs.h"
#include "rules/tiles/Widening.h"

namespace memlift {

/// Whether the knobs let the site's copies be widened.
bool mayWiden(const Knobs &Site);

/// Whether they let a tile with a halo be laid out anew for that.
bool widensHalos(const Knobs &Site);

/// The clause that ends a message if a site cannot have a setting.
std::string doesNotApply(StringRef Knob, StringRef Value, const Reason &Obstacle);
/// For a knob with a plain value and one for a form that no search of the planner's turns to. Offers it unless there
/// is an Obstacle, and says whether the site takes the form. If a setting asks for it, Said gains Does or the obstacle.
bool takesForm(Knobs &Site, StringRef Knob, const std::optional<Reason> &Obstacle, StringRef Does, std::string &Said);
/// The same for the knob `halo`, which the site's widening has followed already.
void offerHalos(Knobs &Site, const std::optional<Reason> &Obstacle, std::string &Said);

/// Offers the knobs that matter for these copies. Returns their last argument, which is empty for the defaults.
std::string chooseHints(Knobs &Site, ArrayRef<CopySite> Copies, ArrayRef<WideCopy> Wide);

} // namespace memlift
