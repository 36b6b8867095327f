// In: the AST of the device side of one translation unit.
// Out: a finding for every site, with edits where a rule takes it and a reason where none does.
// The rules touch no file, start no process and print nothing.
#pragma once

#include "rules/model/Launches.h"
#include "rules/plan/Options.h"
#include "rules/plan/Rule.h"

namespace clang {
class ASTContext;
class FunctionDecl;
class SourceLocation;
} // namespace clang

namespace memlift {

/// A kernel that holds, or uses something that holds, a parse error. It has no findings.
struct BrokenKernel {
  std::string Kernel;
  Location Where;
};

struct Plan {
  std::vector<Finding> Findings; ///< In source order.
  std::vector<BrokenKernel> Broken;
  /// For each instantiation of a kernel: itself, and then the functions that it calls.
  std::vector<std::vector<const clang::FunctionDecl *>> Kernels;
};

/// The full names of all rules, in the order in which they are offered a site.
llvm::ArrayRef<llvm::StringRef> ruleNames();
const Rule &ruleNamed(llvm::StringRef Name);
/// The knobs of all rules.
llvm::ArrayRef<KnobKind> knobKinds();

/// Plans every kernel outside system headers, and honours NOLINT comments. Errors are the places of Clang's errors.
/// Each phase plans the text as it is, with no regard to the other: tool/fix/Phases.h combines them.
Plan plan(clang::ASTContext &Context, const PlanOptions &Options, llvm::ArrayRef<clang::SourceLocation> Errors,
          const LaunchSource &Launches = nullptr);

} // namespace memlift
