// In: a compile command. Out: what its compiler would really do, and the arguments with which Clang reads the file
// as that compiler does. For nvcc, `--dryrun` answers, so every spelling of a flag means what it means to nvcc.
#pragma once

#include "tool/project/Command.h"
#include "tool/project/Process.h"

namespace memlift {

struct Toolkit {
  std::string Root; ///< Empty where a distribution has spread the toolkit over /usr.
  std::string Ptxas;
  std::vector<std::string> Includes; ///< The real paths of the toolkit's own headers.
  std::string GccFolder;             ///< The host compiler's, whose C++ library the build uses.
  std::vector<Flag> Preprocessor;    ///< The flags of nvcc's device-side preprocessor.
  std::vector<Target> Targets;       ///< What the command builds, oldest first. Empty if it is lone and names none.
};

using ProcessRunner = llvm::Expected<Exit> (*)(const Invocation &);

/// Commands with the same flags share one answer. runProcess needs beginRun.
llvm::Expected<Toolkit> askToolkit(const Command &Given, ProcessRunner Run = runProcess);

/// The build's newest architecture, else sm_80.
Target defaultArch(const Command &Given, const Toolkit &Tools);

/// The driver that belongs to the Clang library in use. Clang's own headers are found from it.
const std::string &clangPath();

inline constexpr llvm::StringLiteral NvccDeclarationsPath = "/memlift/NvccDeclarations.cuh";
llvm::StringRef nvccDeclarations();

/// A command line that lacks only the source, and parses the device side for Arch. The caller sees to it that
/// nvccDeclarations are found at Declarations.
std::vector<std::string> clangArguments(const Command &Given, const Toolkit &Tools, const Target &Arch,
                                        llvm::StringRef Declarations = NvccDeclarationsPath);

} // namespace memlift
