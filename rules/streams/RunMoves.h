// In: runs of adjacent elements in one stretch of statements, and a way to move them. Out: a proposal whose text is
//     auto q_run = memlift::load_run<4>(q[4 * i]); ... q_run[1] ... q_run.write_back();
// or, where a test has to come first, memlift::with_runs(apart, memlift::read_run<4>(q[4 * i]), [&](auto q_run) {...});
#pragma once

#include "rules/analysis/Ranges.h"
#include "rules/analysis/Runs.h"
#include "rules/plan/Planning.h"

namespace memlift {

struct RunPolicy {
  Stream::Way By = Stream::Wide;
  /// The header has load_NOUN and blank_NOUN, and with_NOUNs for read_NOUN, written_NOUN and updated_NOUN.
  std::string Noun = "run";
  std::string MoreArguments; ///< After the length in their template arguments, with its own comma.
  SiteProof Load, Store;
  unsigned (*BytesOf)(const Run &) = nullptr; ///< For Stream::Bytes.
};

/// Why no run of the statements can be rewritten. It is for a Rule::Find, before the rule has taken any itself.
std::optional<Reason> obstacleToRuns(const Planning &Plan, const Kernel &In, ArrayRef<const Node *> Statements);

/// Fills in an answer that has its kernel, with those of the runs that may move. The caller sets Summary.
void moveRuns(Planning &Plan, ArrayRef<const Node *> Statements, ArrayRef<Run> Runs, const RunPolicy &Policy,
              Proposal &Answer);

/// Runs whose statements overlap, and which so move past each other.
struct RunGroup {
  SmallVector<Run, 2> Runs;
  const Node *First = nullptr, *Last = nullptr;
  bool NeedsTest = false;
  Ranges Test;
};

/// RunMovesText.cpp
std::optional<Reason> writeRuns(Planning &Plan, const KernelModel &Model, ArrayRef<RunGroup> Groups,
                                const RunPolicy &Policy, EditList &Edits);

} // namespace memlift
