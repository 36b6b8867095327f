// In: a rewritten site, and what a run did to memory. Out: whether the site ran in the way that it was rewritten for.
#pragma once

#include "tool/verify/Check.h"
#include "tool/verify/cpu/Executor.h"

namespace memlift::checking {

/// The instruction that has to run on a site's lines.
struct Proof {
  std::optional<cpu::MemoryUse::Kind> What; ///< Nothing if any kind will do.
  uint8_t Effects = 0;                      ///< Any one of them.
  unsigned LeastBytes = 0;
  llvm::StringRef Manner; ///< Completes "no launch ran the rewritten copy".
  llvm::StringRef Noun = "copy";
  bool Anywhere = false; ///< It may be on any line of the kernel.
};

Proof proofOf(const RewrittenSite &Site, unsigned Arch);
bool proves(llvm::ArrayRef<cpu::MemoryUse> Uses, const RewrittenSite &Site, unsigned Arch);

} // namespace memlift::checking
