// Builds the versions of one unit that the check compares. They are compiled in turn at one path, because some symbol
// names depend on it, and the original only once.
#pragma once

#include "tool/project/Compile.h"
#include "tool/verify/Check.h"

namespace memlift {

struct Versions {
  struct Usage {
    Target Arch;
    std::map<std::string, Resources> Before, After;
  };
  Comparison Both;
  std::vector<Usage> Targets; ///< The main architecture first.
};

class Workbench {
public:
  struct Scope {
    bool OtherTargets = true; ///< Build all of the command's targets, and not only the main one.
    bool AsGiven = false;     ///< Also put each new version through the user's command as it is.
    bool KeepBuilds = false;  ///< The same version may be asked for again.
  };

  /// Original holds every file that a later version may change.
  static llvm::Expected<Workbench> open(const Unit &Parsed, const FileTexts &Original, Scope Work);

  llvm::Expected<Versions> build(const FileTexts &Changed);

  /// The original as both versions.
  Versions unchanged() const { return pairOf(OriginalBuilds, OriginalBuilds); }

  /// Whether the user's command as it is accepts the original.
  llvm::Error buildOriginalAsGiven();

private:
  Workbench(const Unit &Parsed, Mirror View) : Parsed(&Parsed), View(std::move(View)) {}
  llvm::Expected<std::vector<CompiledFile>> compile(FileTexts Changed, bool AsGiven);
  llvm::Error compileOriginalHere();
  Versions pairOf(const std::vector<CompiledFile> &Old, std::vector<CompiledFile> New) const;

  const Unit *Parsed;
  Mirror View;
  Scope Work;
  FileTexts Original;
  std::vector<Gencode> Targets;             ///< The main one first.
  std::string Key;                          ///< In the cache, of the original.
  std::vector<CompiledFile> OriginalBuilds; ///< They may be an earlier run's, and so from another path.
  std::vector<CompiledFile> BuiltHere;      ///< The original at this path, once that has been needed.
  std::map<FileTexts, Versions> Kept;
};

} // namespace memlift
