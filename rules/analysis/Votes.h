// `__syncthreads_count`, `_and` and `_or`: block barriers that give every thread the same result.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

/// Whether the statement begins with one vote, and besides only works with locals or leaves a loop.
bool isVoteStatement(const KernelModel &Model, const Node &Statement);

/// An `if` in a loop's own body by which the whole block leaves, as a vote says.
struct VotedExit {
  const Node *Vote = nullptr, *Test = nullptr; ///< One statement, or two in a row.
  const Node *Jump = nullptr;
  /// If set, a thread in which it has the value GoesOnIf knows before the vote that the block stays.
  const Expr *Predicate = nullptr;
  bool GoesOnIf = false;
  const Expr *Quorum = nullptr; ///< If set, it knows that only in a block of no more threads than this.
};
std::optional<VotedExit> matchVotedExit(const KernelModel &Model, const Node &Jump);

} // namespace memlift
