// In: any parse of CUDA that clang-tidy or clangd starts. Out: the AST that the command would have planned on.
// A Clang plugin joins each parse. It keeps the function bodies that clangd would skip, and notes Clang's errors.
#pragma once

#include "tool/project/Toolkit.h"
#include "tool/tidy/Advice.h"

namespace memlift {

/// Registers the plugin. Call it once, before any parse. Prefix is where memlift is installed.
void joinFrontend(llvm::StringRef Prefix);

/// Calls Use with the device side of what has been parsed, for Arch if that is not empty.
void withDeviceSide(clang::ASTContext &Parsed, llvm::StringRef Arch, DeviceSideUse Use);

/// Where nvccDeclarations are installed.
std::string installedDeclarations(llvm::StringRef Prefix);

/// Every translated command defines it, so that none is translated twice.
inline constexpr llvm::StringLiteral TranslatedMacro = "__MEMLIFT_TRANSLATED";

/// What a translated command tells the plugin. It goes as a macro, because clangd drops a plugin's own arguments.
enum class Remark {
  Unreadable, ///< Why the command could not be translated. It is the only error shown.
  Doubt,      ///< Why the file's edits cannot be trusted.
  Prologue,   ///< What precedes this header in a file that includes it.
  Includer,   ///< That file.
  Arch,       ///< The target that is parsed. Clang's own flag cannot name a family.
  Machine,    ///< What the build compiles that one for, and then the numbers of its other machines.
  Targets,    ///< The build's, a line each: the name, then its own macros.
  Restrict,   ///< Not empty under `--restrict`.
};

std::string flagFor(Remark Kind, llvm::StringRef Text);
/// The remarks on what the build's compiler does, for a command that parses Arch.
std::vector<std::string> flagsFor(const Toolkit &Tools, const Target &Arch);

} // namespace memlift
