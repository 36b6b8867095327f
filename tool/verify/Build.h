// What nvcc made of one source file for one architecture.
#pragma once

#include "tool/verify/Target.h"

namespace memlift {

struct Build {
  std::string Ptx;   ///< With `.loc` and `.file` lines. The paths in them are the user's own.
  std::string Cubin; ///< The same code after ptxas.
};

/// Both versions of a file, built alike.
struct BuildPair {
  unsigned Arch = 80; ///< 80 for sm_80.
  Build Original, Rewritten;
  std::optional<Target> Machine; ///< That of the cubins, where it may not be that of the PTX.

  /// That of the PTX, with the suffix that Arch lacks.
  Target target() const {
    const llvm::StringRef Name = llvm::StringRef(Original.Ptx).split("\n.target ").second;
    return Target::parse(Name.take_front(Name.find_first_of(", \r\n"))).value_or(Target{Arch});
  }
  Target machine() const { return Machine.value_or(target()); }
};

} // namespace memlift
