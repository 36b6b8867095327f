// In: a line of a compile database, for nvcc or Clang.
// Out: the same command with launchers and response files gone, and each flag sorted by what memlift must do with it.
#pragma once

#include "support/Process.h"
#include "tool/verify/Target.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <vector>

namespace memlift {

struct Flag {
  enum class Role {
    Other,
    Define,   ///< It changes what the source means: a macro, the standard, a language feature.
    Include,  ///< Value is one folder to search, or one file to include.
    Output,   ///< It names a file to write, an input, or the phase to stop at. memlift always chooses those itself.
    Target,   ///< An architecture, or link-time optimisation.
    Checking, ///< It gives way in the builds that are compared: debug code, warnings as errors.
  };
  Role Use = Role::Other;
  std::string Name, Value;
  std::vector<std::string> Words; ///< As the compiler takes it. An Include has its path in the last word.
  auto operator<=>(const Flag &) const = default;
};

struct Command {
  enum class Driver { Nvcc, Clang } Kind = Driver::Nvcc;
  std::string Compiler;
  std::string Directory; ///< Real.
  std::string Source;    ///< As the command spells it.
  std::string File;      ///< Source as a real path.
  std::vector<Flag> Flags;
  std::vector<std::string> Environment;
  bool Lone = false;    ///< No database holds it, so it says nothing about the targets that the user builds.
  bool Wrapped = false; ///< The compiler is a script that hands C++ sources to nvcc as CUDA, such as Kokkos's.

  llvm::StringRef compilerName() const { return Kind == Driver::Nvcc ? "nvcc" : "Clang"; }
  /// The compiler and its flags, without the Output ones and those in Dropped.
  std::vector<std::string> words(llvm::ArrayRef<Flag::Role> Dropped = {}) const;
  bool has(Flag::Role Use) const;
  bool has(llvm::StringRef Name) const;
  auto operator<=>(const Command &) const = default;
};

/// Whether a database has File only as a header of the source that Line compiles, as those from Bazel do.
bool listsHeader(llvm::StringRef File, llvm::ArrayRef<std::string> Line);

/// Nothing, if the line does not compile Source as CUDA.
llvm::Expected<std::optional<Command>> readCommand(llvm::StringRef Directory, llvm::StringRef Source,
                                                   llvm::ArrayRef<std::string> Line);

/// For a file that no database holds. The flags are nvcc's, or Clang's if one of them is for Clang alone.
llvm::Expected<Command> loneCommand(llvm::StringRef File, llvm::ArrayRef<std::string> Flags,
                                    llvm::StringRef Directory = ".");

/// Sorts the flags of Clang or GCC.
std::vector<Flag> readClangFlags(llvm::ArrayRef<std::string> Words);

/// Sorts nvcc's flags, and reads its option files, which are relative to Directory.
llvm::Expected<std::vector<Flag>> readNvccFlags(llvm::ArrayRef<std::string> Words, llvm::StringRef Directory);

} // namespace memlift
