// In: the text of timings.tsv. Out: what has to be planned to describe its rows.
// The times and ptxas's figures are left to timings.py, whose heading gives the format.
#pragma once

#include "rules/Finding.h"

#include "llvm/Support/Error.h"

#include <map>

namespace memlift::recorded {

struct Rewrite {
  std::string Rule;
  unsigned Line = 0; ///< In the plain kernel's file.
  std::vector<Knob> Knobs;
};

struct Variant {
  std::vector<Rewrite> Rewrites;
  std::map<unsigned, unsigned> Rows; ///< For each, the index of its launch.

  std::vector<Rewrite> rewritesOf(Phase When) const;
};

struct TimedKernel {
  std::vector<int64_t> Launches;           ///< The blocks of each.
  std::map<std::string, Variant> Variants; ///< By the table's spelling.
};

/// By the kernel's plain name.
using Table = std::map<std::string, TimedKernel>;

/// A row, by the headings of its columns.
using Cells = std::map<llvm::StringRef, llvm::StringRef>;
std::vector<Cells> cellsOf(llvm::StringRef Text);

/// Leaves out the kernels whose names do not start with Prefix.
llvm::Expected<Table> readTable(llvm::StringRef Text, llvm::StringRef Prefix);

/// As in the table.
std::string spell(const Rewrite &Each);

} // namespace memlift::recorded
