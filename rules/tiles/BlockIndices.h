// In: a block copy, whose statements will run for another thread. Out: the names of that thread's indices there.
// They hide none of the kernel's own, unless a macro spells those, where no edit can reach them.
#pragma once

#include "rules/analysis/Program.h"
#include "rules/edit/Renaming.h"
#include "rules/tiles/Widening.h"

namespace memlift {

struct BlockIndices {
  StringRef Function;     ///< Of memlift.cuh.
  std::string Parameters; ///< Of its lambda, after the width.
  Renames Names;
  SmallVector<const VarDecl *, 3> Passed; ///< The repeated variables that are a parameter, and need no declaration.
};

/// IsMoved says that a repeated variable is no longer declared outside the copy.
BlockIndices nameIndices(Program &Unit, const SourceText &Source, const KernelModel &Model, const WideCopy &Copy,
                         llvm::function_ref<bool(const VarDecl &)> IsMoved);

} // namespace memlift
