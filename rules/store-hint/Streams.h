// In: a finding's stores. Out: the loads that stream their values in, with the edits that give those a cache hint too.
#pragma once

#include "rules/plan/Knobs.h"
#include "rules/plan/Proposal.h"

namespace memlift::hints {

constexpr StringRef LoadsKnob = "loads";

/// Answers has one proposal for each instantiation, which takes its stores. Offers the knob if all have such loads in
/// the kernel's own text, and adds the hints that it asks for.
void hintStreams(const Program &Unit, const SourceText &Source, Knobs &Site, MutableArrayRef<Proposal> Answers);

} // namespace memlift::hints
