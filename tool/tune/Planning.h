// In: recipes. Out: variants with their edits. Kernels are independent, so one survey plans a variant of each.
#pragma once

#include "tool/tune/Search.h"

namespace memlift::tuning {

/// Fills Work.Subjects with the kernels that have a site to rewrite or, if Every, with all.
void findSubjects(Campaign &Work, bool Every);

/// Gives each kernel what `fix` would plan, and what `fix --eager` would, where the search starts.
void planDefaults(Campaign &Work);

/// Plans what Propose gives for each open kernel, in order, until it has as many new variants as Room allows.
/// A recipe that is refused, or repeats the text of an earlier one, makes no variant.
void planVariants(Campaign &Work, llvm::function_ref<std::vector<Candidate>(Subject &)> Propose,
                  llvm::function_ref<size_t(const Subject &)> Room);

/// Gives the edits back to each winner that a record named. One that plans differently now fails, with an error.
void replanWinners(Campaign &Work);

/// Adds the variant's findings to those of a survey. Unit I of Into is unit Units[I] of the campaign.
void addFindings(const Variant &Chosen, llvm::ArrayRef<size_t> Units, Survey &Into);

std::string digestOf(llvm::StringRef Text);

} // namespace memlift::tuning
