// Whether code means the same in a lambda that captures everything by reference.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

/// What a local variable without a name is, and why a lambda cannot capture it. Empty for any other declaration.
StringRef describeUncapturable(const NamedDecl &Declared);

/// Why a statement of the function cannot move into a lambda.
std::optional<Reason> checkLambdaBody(const Stmt &Code, const FunctionDecl &Function);

} // namespace memlift
