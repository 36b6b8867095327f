// In: a kernel's variants so far. Out: the recipes to try next, the most promising first. It knows no knob by name.
#pragma once

#include "tool/tune/Tuning.h"

namespace memlift::tuning {

struct Candidate {
  Recipe How;
  const Variant *Parent = nullptr;
  std::optional<Setting> Move;
};

/// What the cost model ranks next after the centre, the best first.
std::vector<Candidate> alternatives(const Subject &Kernel);

/// One step from the centre: another value of one knob that is not pinned, or one site left alone.
std::vector<Candidate> singleMoves(const Subject &Kernel, llvm::ArrayRef<Setting> Pinned);

/// Two of the steps that have been built. It is for a bundle, which has no times to go by.
std::vector<Candidate> pairedMoves(const Subject &Kernel);

/// Moves the centre to the fastest variant, and gives the steps that won taken together, then the steps from there.
/// Nothing, if no variant beats the centre by more than the noise.
std::vector<Candidate> descend(Subject &Kernel, llvm::ArrayRef<Setting> Pinned);

/// Such as "pipeline@41:stages=3,tiles=2 async-copy@60:off".
std::string nameOf(const Recipe &How);

} // namespace memlift::tuning
