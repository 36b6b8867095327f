// In: the knobs of a site, and what each setting of them would do. Out: the variants that the model likes best.
// No text is written here, so a variant may yet turn out to be illegal.
#pragma once

#include "rules/plan/Gain.h"
#include "rules/plan/Knobs.h"

namespace memlift {

/// A sketch has only In, Host, Where, Knobs and Makes, and there is none if the site cannot have those knobs.
enum class Detail { Sketch, Text };
using Proposer = llvm::function_ref<std::vector<Proposal>(const Knobs &, Detail)>;

/// Knobs that gain only together, so that all their combinations are tried. One that lists no values has all.
using KnobGroup = std::vector<KnobKind>;

struct Variant {
  std::vector<Knob> Knobs;
  Change Makes; ///< In the site's first occurrence.
  Prediction Predicted;
};

/// The best variant, and then a few that pay and take other amounts of registers and shared memory, of which one
/// takes the least. Plainest is the answer for Site as it is, which wins a tie.
std::vector<Variant> shortlist(const Knobs &Site, ArrayRef<KnobGroup> Groups, ArrayRef<Proposal> Plainest,
                               Proposer Propose, const PlanOptions &Options);

} // namespace memlift
