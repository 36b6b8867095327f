// In: a file's PTX. Out: what its kernels need of a launch, apart from the figures that ptxas reports.
#pragma once

#include "tool/project/Resources.h"

#include "llvm/Support/Error.h"

namespace memlift {

llvm::Error addPtxTraits(std::string Ptx, std::map<std::string, Resources> &Functions);

} // namespace memlift
