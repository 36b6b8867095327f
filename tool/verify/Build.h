// What nvcc made of one source file for one architecture.
#pragma once

#include <string>

namespace memlift {

struct Build {
  std::string Ptx;   ///< With `.loc` and `.file` lines. The paths in them are the user's own.
  std::string Cubin; ///< The same code after ptxas.
};

/// Both versions of a file, built alike.
struct BuildPair {
  unsigned Arch = 80; ///< 80 for sm_80.
  Build Original, Rewritten;
};

} // namespace memlift
