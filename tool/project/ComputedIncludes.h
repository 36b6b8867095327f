// In: the macro definitions of a command's files, and the operands of their `#include MACRO` lines.
// Out: the names that those may stand for, in whichever branch of an `#if` a macro is defined.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringMap.h"

#include <set>
#include <string>

namespace memlift {

class ComputedIncludes {
public:
  /// A definition is what follows `#define`. Each name has its opening quote or bracket.
  const std::set<std::string> &expand(llvm::ArrayRef<llvm::StringRef> Definitions,
                                      const std::set<llvm::StringRef> &Operands);

private:
  llvm::StringMap<std::set<std::string>> Answers; ///< By the text that was preprocessed, which many commands share.
};

} // namespace memlift
