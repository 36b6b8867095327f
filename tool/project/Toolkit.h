// In: a compile command. Out: what its compiler would really do, and the arguments with which Clang reads the file
// as that compiler does. For nvcc, `--dryrun` answers, so every spelling of a flag means what it means to nvcc.
#pragma once

#include "tool/project/Command.h"

#include <map>

namespace memlift {

/// As `-gencode arch=compute_80,code=sm_86`. The first decides what the source means, and the second what it costs.
struct Gencode {
  Target Source, Machine;
  auto operator<=>(const Gencode &) const = default;
};

struct Toolkit {
  std::string Root; ///< Empty where a distribution has spread the toolkit over /usr.
  std::string Ptxas, HostCompiler;
  std::string Identity;              ///< Of its programs and their steps, for the cache.
  std::vector<std::string> Includes; ///< The real paths of the toolkit's own headers.
  std::string GccFolder;             ///< The host compiler's, whose C++ library the build uses.
  std::vector<Flag> Preprocessor;    ///< The flags of nvcc's device-side preprocessor that all targets share.
  /// For each target, the rest of those flags, as `NAME` or `NAME=VALUE`.
  std::map<Target, std::vector<std::string>> Macros;
  std::vector<Gencode> Codes; ///< What the command builds, oldest first. Empty if it is lone and names none.
  bool Defaulted = true;      ///< The compiler chose them, since the command names none, or `native` finds no GPU.
  bool RestrictsParameters = false; ///< As `--restrict`.

  /// Each Source once, oldest first.
  std::vector<Target> targets() const;
  /// For the build's own machine, if it has one for Source.
  Gencode codeFor(const Target &Source) const;
  /// The build's machines besides that one.
  std::set<unsigned> otherMachines(const Target &Source) const;
  std::vector<std::string> macrosOf(const Target &Source) const;
};

/// Also is a target that the user has asked for, which the command may not build.
/// Commands with the same flags share one answer.
llvm::Expected<Toolkit> askToolkit(const Command &Given, const std::optional<Target> &Also = {});

/// The build's newest architecture, else sm_80.
Target defaultArch(const Toolkit &Tools);

/// Whether `NAME` or `NAME=VALUE` belongs in Toolkit::Macros.
bool isTargetMacro(llvm::StringRef Definition);

/// The flag that has nvcc build this and nothing else. For `-arch=sm_90a` it would add PTX for sm_90.
std::string gencodeFlag(const Gencode &Code);

/// The driver that belongs to the Clang library in use. Clang's own headers are found from it.
const std::string &clangPath();

inline constexpr llvm::StringLiteral NvccDeclarationsPath = "/memlift/NvccDeclarations.cuh";
llvm::StringRef nvccDeclarations();

/// A command line that lacks only the source, and parses the device side for Arch. The caller sees to it that
/// nvccDeclarations are found at Declarations.
std::vector<std::string> clangArguments(const Command &Given, const Toolkit &Tools, const Target &Arch,
                                        llvm::StringRef Declarations = NvccDeclarationsPath);

} // namespace memlift
