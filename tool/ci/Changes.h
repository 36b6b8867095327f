// What a branch has touched, as git tells it.
#pragma once

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace memlift::ci {

/// The files that differ between the working tree and the merge base of Ref and HEAD, and the untracked ones that git
/// does not ignore. They are relative to Repository, and a renamed file is there under both its names.
llvm::Expected<std::vector<std::string>> changedFiles(const std::string &Repository, llvm::StringRef Ref);

} // namespace memlift::ci
