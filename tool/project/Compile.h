// Runs a unit's own compiler, in a mirror, with every output sent to a temporary folder.
// An error carries what the compiler said, with the user's paths.
#pragma once

#include "tool/project/Mirror.h"
#include "tool/project/Resources.h"
#include "tool/verify/Build.h"

namespace memlift {

/// The unqualified name of each kernel that the compiler emits, once an instantiation. Fails if it rejects the file.
llvm::Expected<std::multiset<std::string>> emittedKernels(const Unit &Parsed);

/// The PTX of the unit's files as they are, with every load and store that their source has.
llvm::Expected<std::string> compileUnoptimised(const Unit &Parsed, const Gencode &Code);

/// The user's command as it is: every target, the host side, and warnings as errors.
llvm::Error compileAsGiven(const Unit &Parsed, const Mirror &View);

struct CompiledFile {
  Build Code;
  std::map<std::string, Resources> Kernels; ///< As readResources gives them.
};

/// What compileForCheck does besides.
struct Extras {
  bool AsGiven = false;        ///< The work of compileAsGiven, if sameCallDoesBoth.
  bool DebugRegisters = false; ///< If the user's command has `-G`, it adds the registers that the kernels then take.
};

/// The user's command with `-lineinfo`, for one architecture.
llvm::Expected<CompiledFile> compileForCheck(const Unit &Parsed, const Mirror &View, const Gencode &Code, Extras Also);
bool sameCallDoesBoth(const Unit &Parsed);

} // namespace memlift
