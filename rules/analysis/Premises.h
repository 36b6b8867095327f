// In: a proof that holds for the values which named constants have in this build.
// Out: the least that another build has to keep of those values for it to hold there too.
#pragma once

#include "rules/analysis/Arithmetic.h"

namespace memlift {

/// It is run again and again, each time with less known about the named constants.
using Proof = llvm::function_ref<bool(Arithmetic &)>;

/// One condition, as text for the function that Today has for its scope.
struct Condition {
  std::string Text;
  SmallVector<const NamedDecl *, 1> Needs; ///< What Text names of that function's own.
};

/// The constants in Kept keep their values in any case. For a proof that has results besides its answer, the last run
/// is the one with just these conditions.
OrReason<SmallVector<Condition, 2>> findConditions(Arithmetic &Today, Proof Holds, ArrayRef<unsigned> Kept = {},
                                                   bool HasResults = true);

} // namespace memlift
