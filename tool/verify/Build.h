// What nvcc made of one source file for one architecture.
#pragma once

#include "tool/verify/Launch.h"
#include "tool/verify/Target.h"

#include <map>

namespace memlift {

/// How a version's host code launches a kernel whose last parameter is one of memlift.cuh's.
struct HostCode {
  Relaunch How;
  std::string Unreadable; ///< If not empty, why that is not known.
  std::string Mistake;    ///< If not empty, how it differs from the original's in a way that How cannot show.
};

struct Build {
  std::string Ptx;                         ///< With `.loc` and `.file` lines. The paths in them are the user's own.
  std::string Cubin;                       ///< The same code after ptxas.
  std::map<std::string, HostCode> Hosts{}; ///< Of a second version, by the kernels' names without their parameters.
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
