// A rule's answer for one site. It says what the rewrite does and rests on, and leaves it to the planner to weigh that.
#pragma once

#include "rules/builds/Grounds.h"

namespace memlift {

/// For one frame of one kernel.
struct Proposal {
  Kernel *In = nullptr;
  const Frame *Host = nullptr; ///< The outermost frame whose text is edited.
  SourceLocation Where;
  Reason Why;          ///< Unless it has edits.
  std::string Summary; ///< What the rewrite does.
  std::optional<EditList> Edits;
  SmallVector<const Node *> Takes;
  Span Contested; ///< Where it takes the place of the rule's rivals.
  Change Makes;
  std::vector<Knob> Knobs;
  Grounds RestsOn;
  std::optional<Reason> Assumption;
  /// What shows, with no guess about speed, that there is nothing to gain.
  std::optional<Reason> Futile;
  bool IsAskedFor = false; ///< By an annotation, so it needs no prediction.
  std::string LeftAlone;   ///< In place of the rule's.
  StringRef TakenBy;       ///< If not empty, the option that it needs besides --eager unless it pays.

  /// Keeps the edits, or the reason why there are none.
  bool take(OrReason<EditList> Made) {
    if (Made)
      Edits = std::move(*Made);
    else
      Why = Made.reason();
    return Edits.has_value();
  }
};

/// Whether all have edits, and the same ones.
inline bool agree(ArrayRef<Proposal> Answers) {
  return llvm::all_of(Answers, [&](const Proposal &Each) { return Each.Edits && Each.Edits == Answers.front().Edits; });
}

} // namespace memlift
