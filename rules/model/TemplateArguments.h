// What the calls that lead to a frame have written for its template parameters, and for those of its class.
#pragma once

#include "rules/model/SourceText.h"

namespace memlift {

struct ParameterUse {
  const Frame *In;
  const NamedDecl *Parameter; ///< Of the frame's function, or of its class.
  SourceLocation Where;
};

struct GivenArgument {
  const Expr *Value;
  const Frame *In;
  SmallVector<ParameterUse, 2> Through; ///< The use itself, then each type parameter that has handed its class on.
};

/// The argument behind an expression that is only a template parameter, as `Pitch` is in `Rows<32>::at`.
std::optional<GivenArgument> argumentBehind(const Expr &Use, const Frame &In);

/// Whether the text is an arm of an `if constexpr` that the literals in the frame's calls discard, whatever the build.
bool isAlwaysDiscarded(const SourceText &Source, TextRange Arm, const Frame &In);

/// Whether the frame's function names the variable in text that this build leaves out, other than in such arms.
bool mayBeNamedUnseen(const NamedDecl &Variable, const Frame &In);

/// Whether the frame is of the only method of its name in a class that the calls name, whatever the build.
bool isOfFixedClass(const Frame &Called);

/// Whether an `#if`, in its own file or the main one, holds what may be another definition or a specialisation of it.
bool mayBeRedefined(const SourceText &Source, const NamedDecl &Declared);

} // namespace memlift
