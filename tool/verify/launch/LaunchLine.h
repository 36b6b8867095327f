// In: the text after `// memlift-launch:`. Out: what it asks for, and the kernels that it names; and the reverse.
// A LaunchLine holds no data and knows no types. Prepare.h turns it into bytes.
#pragma once

#include "tool/verify/catalogue/Catalogue.h"

namespace memlift::checking {

/// One argument, or one member of a braced list.
struct Term {
  enum class Kind {
    Number,
    Null,
    Braces,
    // The builders. Those from Data to Permutation make one buffer.
    Data,
    Positive,
    Negative,
    Zeros,
    Filled,
    Indices,
    Ascending,
    Permutation,
    Alias,
    Replicas,
    Multicast,
  };
  Kind What = Kind::Number;
  Number Value;            ///< Also that of `filled`.
  std::vector<Term> Items; ///< Also the numbers after a builder's `or`.
  int64_t Count = 0;       ///< Elements; for `alias` and `multicast`, the argument; for `replicas`, the pointers.
  int64_t Range = 0;       ///< The bound of `indices`, the step of `ascending`, or the elements of each replica.
  int64_t Offset = 0;      ///< Elements past a 256-byte boundary, or into the aliased buffer.
  int64_t Advance = 0;     ///< The `+ k` after a builder.
  int Tag = -1;            ///< The maker's own; it comes back in BufferOrigin.

  bool makesBuffer() const { return What >= Kind::Data && What <= Kind::Permutation; }
};

struct LaunchLine {
  std::string KernelName;
  std::vector<std::string> TemplateArguments;
  Dim3 Grid, Block;
  unsigned SharedBytes = 0;
  std::vector<Term> Arguments;
  std::vector<std::pair<std::string, Term>> Variables; ///< From `with name = value, ...`.
  uint64_t FirstBlocks = 0;                            ///< From `first n`; as Launch::FirstBlocks.
  std::optional<Dim3> Cluster;                         ///< From `cluster n`.
};

llvm::Expected<LaunchLine> parseLaunchLine(llvm::StringRef Text, const Scope &Names);
std::string printLaunchLine(const LaunchLine &Line);
std::string printTerm(const Term &Value);

/// As a launch line spells it.
std::string printShape(const Dim3 &Shape);

/// A line with no arguments that names this instantiation.
LaunchLine launchLineFor(const Kernel &Target);

/// Whether the line's name and template arguments fit. Trailing template arguments may be left out.
bool namesKernel(const LaunchLine &Line, const Kernel &Target, const Scope &Names);

} // namespace memlift::checking
