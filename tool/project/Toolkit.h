// In: a compile command. Out: what its compiler would really do, and the arguments with which Clang reads the file
// as that compiler does. For nvcc, `--dryrun` answers, so every spelling of a flag means what it means to nvcc.
#pragma once

#include "tool/project/Command.h"

namespace memlift {

struct Toolkit {
  std::string Root; ///< Empty where a distribution has spread the toolkit over /usr.
  std::string Ptxas;
  std::vector<std::string> Includes; ///< The real paths of the toolkit's own headers.
  std::string GccFolder;             ///< The host compiler's, whose C++ library the build uses.
  std::vector<Flag> Preprocessor;    ///< The flags of nvcc's device-side preprocessor.
  std::vector<Target> Targets;       ///< What the command builds, oldest first. Empty if it is lone and names none.
};

/// Commands with the same flags share one answer. Needs beginRun.
llvm::Expected<Toolkit> askToolkit(const Command &Given);

/// A whole command line that parses the device side for Arch. The forced include of an nvcc command has to be found
/// at NvccDeclarationsPath.
std::vector<std::string> clangArguments(const Command &Given, const Toolkit &Tools, const Target &Arch);

inline constexpr llvm::StringLiteral NvccDeclarationsPath = "/memlift/NvccDeclarations.cuh";
llvm::StringRef nvccDeclarations();

} // namespace memlift
