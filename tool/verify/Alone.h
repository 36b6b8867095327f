// In: what the AST says about a file's kernels, and that file as nvcc built it.
// Out: for each kernel, whether it has a fault of its own: a race, a read of a copy in flight, an overrun.
#pragma once

#include "tool/verify/Check.h"

namespace memlift {

/// The verdict on one instantiation that ran with no other version beside it.
struct LoneVerdict {
  enum class Kind { Clean, Faulty, Unchecked };

  std::string Kernel, Symbol; ///< As in KernelVerdict.
  Location Where;
  Kind Result = Kind::Unchecked;
  std::string Reason;
  std::vector<Note> Notes;
  std::vector<std::string> Launches; ///< Those that ran clean, and then the one with the fault.
  bool Inferred = false;

  llvm::StringRef resultName() const;
};

/// Runs only the originals, on the CPU. Fails on a launch line that does not parse.
llvm::Expected<std::vector<LoneVerdict>> checkAlone(const Comparison &Versions);

} // namespace memlift
