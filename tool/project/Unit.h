// Everything that memlift needs from a translation unit, as plain values.
#pragma once

#include "rules/Planner.h"
#include "rules/model/Launches.h"
#include "tool/project/Meanings.h"
#include "tool/project/Problem.h"
#include "tool/project/Toolkit.h"

#include <map>
#include <memory>
#include <set>

namespace memlift {

struct KernelCatalogue;
class ParseCache;

/// Whole files, by real path.
using FileTexts = std::map<std::string, std::string>;

/// A kernel that the unit defines or, if it is a template, instantiates.
struct KernelDefinition {
  std::string Name; ///< Unqualified.
  std::string File;
  unsigned Offset = 0;
  auto operator<=>(const KernelDefinition &) const = default;
};

/// How the unit launches one instantiation.
struct KernelUses {
  KernelDefinition Defined;
  std::optional<unsigned> NameAt; ///< Where the definition has its name, unless a macro writes that.
  /// If the unit never launches it, or shows that other code may, it has a launch of which nothing is known.
  HostUses Host;
  bool External = false; ///< Another source could declare it.
};

inline llvm::StringRef plainName(llvm::StringRef Kernel) { return Kernel.drop_front(Kernel.rfind(':') + 1); }

struct Unit {
  Command Build;
  Toolkit Tools;
  Target Arch;

  /// The files that it reads, without system headers: for each real path, the ways in which it was spelled.
  std::map<std::string, std::set<std::string>> Reads;
  std::set<std::string> OnlyKernels; ///< If not empty, kernels with other plain names are parsed without their bodies.
  std::set<std::string> AbsoluteIncluders; ///< The files that include one of those by an absolute path.
  FileTexts Sources;                       ///< The files that findings edit, as they were parsed.
  std::set<KernelDefinition> Kernels;
  std::map<std::string, KernelUses> Uses; ///< By Clang's symbol. It is there if Catalogue is.
  Meanings Meant;                         ///< Likewise, of the functions in Sources.

  std::vector<Finding> Findings; ///< For a kernel with a new layout, those of both its plans.
  std::shared_ptr<const KernelCatalogue> Catalogue;
  std::vector<Problem> Errors;
  bool TestsArch = false;               ///< Its code may read differently for another target.
  bool Compiles = true;                 ///< If not, its own compiler rejects it, or memlift could not parse it at all.
  bool Finished = true;                 ///< If not, the run was stopped first, and nothing is known of it.
  bool Eager = false, Simplest = false; ///< As it was planned, by the options or by its `.clang-tidy`.
  std::map<std::string, std::string> NamedElsewhere; ///< As it was planned, too.

  Gencode mainCode() const { return Tools.codeFor(Arch); }
  bool reads(const std::string &File) const { return Reads.contains(File); }
  /// What a parse or a compilation of it starts from, for the cache's keys.
  auto setting() const { return std::tie(Build, Tools, Arch, Reads, OnlyKernels, AbsoluteIncluders); }
};

/// The units that a run has finished so far, by command and by the architecture that was asked for.
struct Journal {
  std::map<std::pair<Command, std::optional<Target>>, Unit> Units;
  bool Closed = false; ///< The run has been stopped. A survey then parses nothing, and makes do with these.
};

struct ParseOptions {
  std::optional<Target> Arch; ///< By default the build's newest, else sm_80.
  PlanOptions Planning;       ///< Its Arch is ignored. With no Rules, `.clang-tidy` chooses them.
  bool Plan = true;
  bool Catalogue = false;
  /// Whether the edits may be made. If not, the other rules are not planned again on a new layout.
  bool Edits = true;
  std::shared_ptr<ParseCache> Cache; ///< Never null.
  std::shared_ptr<Journal> Log = std::make_shared<Journal>();
};

} // namespace memlift
