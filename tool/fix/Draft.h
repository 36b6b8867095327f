// In: some fixable findings. Out: the files as they would be with those edits, and where the rewritten copies are.
#pragma once

#include "tool/fix/DeviceHeader.h"

namespace memlift {

struct Draft {
  struct Site {
    const Finding *From = nullptr;
    std::string File;
    unsigned FirstLine = 0, LastLine = 0;
    SiteProof Needs;
  };
  FileTexts Files; ///< With memlift.cuh, where that has to change.
  std::vector<Site> Sites;
  std::map<std::string, std::vector<unsigned>> OriginalLines; ///< As Comparison::OriginalLines.
};

/// Extra are further edits, each in a file that a finding edits.
/// Fails if edits overlap, lie outside their file, or lack a layout change that they rest on.
llvm::Expected<Draft> draft(llvm::ArrayRef<const Finding *> Findings, const FileTexts &Sources,
                            const HeaderPlan &Header, llvm::ArrayRef<Edit> Extra = {});

} // namespace memlift
