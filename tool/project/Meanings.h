// In: the AST of a unit, before and after a rewrite. Out: where text that the rewrite kept has come to mean something
// else. Edits paste text, and so can lose what the compiler had added to it: a type, a conversion, a choice of
// overload.
#pragma once

#include "rules/Finding.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <map>
#include <set>

namespace clang {
class ASTContext;
} // namespace clang

namespace memlift {

/// The expressions of one function, with its lambdas and in all its instantiations.
struct FunctionMeanings {
  struct Expression {
    std::set<std::string> Meanings;
    /// Texts that an edit to one operand leaves: the operator with the other operand.
    std::set<std::string> Remnants;
    Location Where;
  };
  std::map<std::string, Expression> ByText; ///< Without white space.
  Location Begin, End;
};
/// By qualified name, for the device functions in some files.
using Meanings = std::map<std::string, FunctionMeanings>;

Meanings readMeanings(clang::ASTContext &Context, llvm::function_ref<bool(const std::string &)> InFile);

struct ChangedMeaning {
  std::string Function;
  Location Where; ///< In the original.
  std::string What;
};

/// The first change in each function. A new function is held to the one whose name its own starts with.
std::vector<ChangedMeaning> changesBetween(const Meanings &Before, const Meanings &After);

} // namespace memlift
