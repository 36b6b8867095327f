// In: runs of adjacent elements. Out: the text that lets an array stand in for each.
#pragma once

#include "rules/analysis/Runs.h"
#include "rules/edit/EditList.h"

namespace memlift {

/// An lvalue for the run's first element, as it can be written just before a statement: its first, or an earlier one of
/// its stretch. If the run has guards, it is a lambda that gives the address of each trip's element. If it
/// MayWrap, it is two arguments: the base and the index.
OrReason<std::string> spellFirstElement(const KernelModel &Model, const SourceText &Source, const Run &Elements,
                                        const Node &Before);

/// The condition that one of a run's guards has its value in every trip, for just before the loop.
OrReason<std::string> spellGuard(const KernelModel &Model, const SourceText &Source, const Run &Elements,
                                 const std::pair<const Node *, bool> &Guard);

/// A template argument for the run's length in every build.
std::string spellLength(const SourceText &Source, const Run &Elements);

/// What the array is called after: the pointer that the first element is reached through.
std::string stemOf(const Run &Elements);

struct NamedRun {
  const Run *Elements;
  std::string Name, FirstElement;
};

/// Puts `Name[position]` for each member, removes the declarations that only their addresses used, and has a run's loop
/// unrolled. FirstElement is text that stays, with the names in it.
std::optional<Reason> substituteRuns(const KernelModel &Model, const SourceText &Source, ArrayRef<NamedRun> Runs,
                                     EditList &Edits);

} // namespace memlift
