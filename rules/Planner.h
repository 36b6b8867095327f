// In: the AST of the device side of one translation unit.
// Out: a finding for every site, with edits where a rule takes it and a reason where none does.
// The rules touch no file, start no process and print nothing.
#pragma once

#include "rules/Finding.h"

#include "llvm/ADT/ArrayRef.h"

#include <optional>

namespace clang {
class ASTContext;
class SourceLocation;
} // namespace clang

namespace memlift {

constexpr llvm::StringRef PipelineRule = "memlift-pipeline", AsyncCopyRule = "memlift-async-copy",
                          PadTileRule = "memlift-pad-tile", StAsyncRule = "memlift-st-async",
                          MultimemRule = "memlift-multimem", StoreHintRule = "memlift-store-hint",
                          BulkLoadRule = "memlift-bulk-load", BulkStoreRule = "memlift-bulk-store",
                          PrefetchRule = "memlift-prefetch";

/// A rule's knob, and the values that it takes.
struct KnobKind {
  llvm::StringRef Rule, Name;
  std::vector<llvm::StringRef> Values;
};

/// Each rule's knobs, those that change the most first.
llvm::ArrayRef<KnobKind> knobKinds();

/// Asks for a value of a knob. A site that cannot have it is refused, with the reason.
struct Setting {
  std::string Knob, Value;
  std::string Rule; ///< If empty, every rule that has the knob.
  std::string File; ///< With Line, a finding's place. If empty, every site.
  unsigned Line = 0;
  auto operator<=>(const Setting &) const = default;
};

struct PlanOptions {
  unsigned Arch = 80;             ///< 80 for sm_80.
  std::vector<std::string> Rules; ///< The enabled rules, by full name.
  bool Eager = false;             ///< Sites with no predicted gain become fixable.
  bool Unsafe = false;            ///< Sites that rest on a named assumption become fixable.
  std::string Kernel;             ///< If not empty, only kernels with this plain or qualified name.
  std::optional<unsigned> Stages; ///< From 2 to MaxStages.
  std::vector<Setting> Settings;  ///< A later one wins.
  /// The GPU whose resident blocks count, where it may be newer than Arch: 86 for `-arch=compute_80 -code=sm_86`.
  std::optional<unsigned> Machine;
  bool RestrictParameters = false; ///< As nvcc's `--restrict`: every pointer parameter of a kernel is `__restrict__`.
};

constexpr unsigned MaxStages = 8;

/// A kernel that holds, or uses something that holds, a parse error. It has no findings.
struct BrokenKernel {
  std::string Kernel;
  Location Where;
};

struct Plan {
  std::vector<Finding> Findings; ///< In source order.
  std::vector<BrokenKernel> Broken;
};

/// The full names of all rules, in the order in which they are offered a site.
llvm::ArrayRef<llvm::StringRef> ruleNames();

/// Plans every kernel outside system headers, and honours NOLINT comments. Errors are the places of Clang's errors.
Plan plan(clang::ASTContext &Context, const PlanOptions &Options, llvm::ArrayRef<clang::SourceLocation> Errors);

/// The text of memlift.cuh.
llvm::StringRef deviceHeader();

} // namespace memlift
