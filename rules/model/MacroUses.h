// The macros by way of which a token got to its place.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

struct MacroUse {
  StringRef Name;
  SourceLocation InDefinition;
  bool TakesArguments = false;
};

/// Those that made the token, and those that had it as an argument.
SmallVector<MacroUse, 2> macrosBehind(SourceLocation Token, const ASTContext &Context);

/// Whether it takes no arguments, and is given by `-D` or defined only if it is not.
bool isSetByBuild(const MacroUse &Use, const SourceManager &Sources);

} // namespace memlift
