#include "tool/fix/Launchable.h"

#include "rules/cost/Occupancy.h"
#include "support/Paths.h"
#include "tool/project/IncludeScan.h"
#include "tool/verify/Pairing.h"
#include "tool/verify/launch/Given.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift {
namespace {

constexpr unsigned Warp = 32, MostRegisters = 255;

unsigned largestBlockOf(const Resources &Used) {
  return std::min(largestBlock(Used.Registers), Used.MaxThreads.value_or(UINT_MAX));
}

/// One instantiation on one target, with the launches that it has to keep.
struct Case {
  const Target &Arch;
  Resources Before, After;
  const KernelUses *Uses; ///< Null if Clang does not have it.
  std::vector<HostLaunch> Launches;
  StringRef Manner; ///< How it is built, if not as for the check.

  Case asDebug() const {
    Case Debug = *this;
    Debug.Before.Registers = Before.DebugRegisters;
    Debug.After.Registers = After.DebugRegisters;
    Debug.Manner = " under -G";
    return Debug;
  }

  /// The rewrite, if it took no more registers than the original.
  Resources heldBack() const {
    Resources Used = After;
    Used.Registers = std::min(After.Registers, Before.Registers);
    return Used;
  }

  /// The largest block that the program may use.
  unsigned neededBlock() const {
    unsigned Most = 0;
    for (const HostLaunch &Each : Launches)
      Most = std::max(Most, Each.Threads.value_or(UINT_MAX));
    return std::min(Most, largestBlockOf(Before));
  }

  unsigned resident(const Resources &Used, unsigned Threads, uint64_t Dynamic = 0) const {
    return residentBlocks(Arch.Number, {Threads, Used.Registers, Used.SharedBytes + Used.dynamicBytes(Dynamic)});
  }

  std::optional<Loss> lostBlock() const {
    if (largestBlockOf(After) >= neededBlock())
      return std::nullopt;
    return Loss{Loss::Kind::LargestBlock, Arch,
                formatv("takes {0} registers for {1}{4}, which lowers its largest block from {2} to {3} threads",
                        After.Registers, Before.Registers, largestBlockOf(Before), largestBlockOf(After), Manner)};
  }

  /// A grid that was sized for the original would be refused, or would wait for ever.
  std::optional<Loss> lostResidency() const {
    if (!Before.WaitsForGrid && !(Uses && Uses->Host.Cooperative))
      return std::nullopt;
    auto Lost = [&](const Twine &Change) {
      return Loss{Loss::Kind::GridResidency, Arch,
                  (Change + Manner + ", and all blocks of its grid may have to be resident").str()};
    };
    for (const HostLaunch &Each : Launches) {
      if (!Each.DynamicShared && Before.UsesDynamicShared &&
          (After.SharedBytes > Before.SharedBytes || After.Host.Stages > 1))
        return Lost("adds shared memory to an unknown amount of dynamic shared memory");
      for (unsigned Threads = Each.Threads.value_or(Warp);
           Threads <= Each.Threads.value_or(alignTo(neededBlock(), Warp)); Threads += Warp) {
        const uint64_t Dynamic = Each.DynamicShared.value_or(0);
        const unsigned Old = resident(Before, Threads, Dynamic), New = resident(After, Threads, Dynamic);
        if (New < Old)
          return Lost(formatv("lowers its resident blocks of {0} threads from {1} to {2}", Threads, Old, New));
      }
    }
    return std::nullopt;
  }

  /// Under -rdc it is the linker that adds up the shared memory of a kernel and its callees.
  std::optional<Loss> lostLink() const {
    if (After.SharedBytes - After.Host.TileBytes <= SharedMemoryLimit || Before.SharedBytes > SharedMemoryLimit)
      return std::nullopt;
    return Loss{
        Loss::Kind::SharedLimit, Arch,
        formatv("has {0} bytes of static shared memory with its callees, which the linker refuses", After.SharedBytes)};
  }

  std::optional<Loss> lost() const { return lostLink() ? lostLink() : lostBlock() ? lostBlock() : lostResidency(); }
};

/// Whether a source that lacks the definition, and so is not built with the rewrite, has the kernel's name.
bool isNamedElsewhere(const KernelDefinition &Kernel, const Selection &Files) {
  IncludeScan Scan;
  std::set<std::string> Read;
  auto NamesIt = [&](const Command &Build) {
    const std::set<std::string> Own = Scan.filesOf(Build);
    return !Own.contains(Kernel.File) && any_of(Own, [&](const std::string &File) {
      return Read.insert(File).second && containsWord(readOrEmpty(File), Kernel.Name);
    });
  };
  return any_of(Files.Others, NamesIt) || any_of(Files.chosenBuilds(), NamesIt);
}

std::vector<Case> casesOf(const Unit &Parsed, const Versions &Built, const Selection &Files) {
  std::map<std::string, const KernelUses *> ByName;
  const checking::Pairing Pairs(*Parsed.Catalogue, Built.Both.Builds.front());
  for (const checking::PairedKernel &Each : Pairs.Kernels)
    if (auto Uses = Parsed.Uses.find(Each.Source->Symbol); Each.Original && Uses != Parsed.Uses.end())
      ByName[demangle(Each.Original->Symbol)] = &Uses->second;

  std::map<KernelDefinition, bool> NamedElsewhere;
  std::vector<Case> Cases;
  for (const Versions::Usage &Target : Built.Targets)
    for (const auto &[Name, Before] : Target.Before) {
      const auto After = Target.After.find(Name);
      if (Before.Symbol.empty() || After == Target.After.end())
        continue;
      Cases.push_back({Target.Arch, Before, After->second, ByName[Name], {HostLaunch()}});
      if (Before.DebugRegisters)
        Cases.push_back(Cases.back().asDebug());
    }
  // Reading the other sources takes long, so it is done only where the worst launch would be lost.
  for (const Case &Each : Cases)
    if (Each.Uses && Each.Uses->External && Each.lost() && !NamedElsewhere.contains(Each.Uses->Defined))
      NamedElsewhere[Each.Uses->Defined] = isNamedElsewhere(Each.Uses->Defined, Files);
  for (Case &Each : Cases)
    if (Each.Uses && !NamedElsewhere[Each.Uses->Defined])
      Each.Launches = Each.Uses->Host.Launches;
  return Cases;
}

/// The linker refuses a callee that has more registers than its caller's bound allows.
bool mayGetBound(ArrayRef<const Case *> Cases) {
  return Cases.front()->Uses->NameAt &&
         none_of(Cases, [](const Case *Each) { return Each->Before.MaxThreads || Each->Before.CallsUnseen; });
}

/// A bound that holds the kernel to the original's registers, and under which all of Cases keep their blocks.
std::optional<LaunchBound> boundForLaunches(ArrayRef<const Case *> Cases) {
  const auto *First = find_if(Cases, [](const Case *Each) { return Each->lost(); });
  if (First == Cases.end())
    return std::nullopt;
  const Case &Worst = **First;
  LaunchBound Result{.Offset = *Worst.Uses->NameAt, .Why = Worst.lost()->describe()};
  const bool ForResidency = any_of(Cases, [](const Case *Each) { return Each->lostResidency(); });
  for (const Case *Each : Cases)
    Result.Threads = std::max(Result.Threads,
                              Each->lostBlock() && !ForResidency ? largestBlockOf(Each->Before) : Each->neededBlock());
  if (ForResidency) {
    Result.Blocks = UINT_MAX;
    for (const Case *Each : Cases)
      Result.Blocks = std::min(Result.Blocks, Each->resident(Each->Before, Result.Threads));
  }
  return Result;
}

/// The one block of all the host's launches, if there can be no other launch. A launch that is given up for speed alone
/// needs more proof than one that the rewrite cannot keep: the bound has to follow a build that changes the block.
std::optional<LaunchBound> onlyBlock(const Unit &Parsed, ArrayRef<const Case *> Cases, const Selection &Files) {
  const KernelDefinition &Kernel = Cases.front()->Uses->Defined;
  std::set<unsigned> Threads;
  std::set<std::string> Spellings;
  bool External = false;
  for (const Case *Each : Cases) {
    // A program may look a kernel up by an unmangled name.
    if (!StringRef(Each->Before.Symbol).starts_with("_Z"))
      return std::nullopt;
    External |= Each->Uses->External;
    for (const HostLaunch &Launch : Each->Uses->Host.Launches)
      Threads.insert(Launch.Threads.value_or(0));
  }
  for (const checking::Kernel &Each : Parsed.Catalogue->Kernels)
    if (plainName(Each.Name) == Kernel.Name)
      for (const checking::LaunchSite &Site : Each.Sites)
        Spellings.insert(Site.Threads);
  if (Threads.size() != 1 || Threads.contains(0) || Spellings.size() != 1 || Spellings.contains("") ||
      Kernel.File != Parsed.Build.File || (External && (Files.Root.empty() || isNamedElsewhere(Kernel, Files))))
    return std::nullopt;
  for (const auto &[Source, Own] : checking::soundLaunches(*Parsed.Catalogue))
    for (const checking::GivenLaunch &Each : Own)
      if (plainName(Source->Name) == Kernel.Name && Each.Line.Block.volume() > *Threads.begin())
        return std::nullopt;
  return LaunchBound{.Threads = *Threads.begin(), .Spelled = *Spellings.begin()};
}

/// If other launches are possible, it is for the largest block that the original allows, which caps registers too.
std::optional<LaunchBound> boundForBlocks(const Unit &Parsed, ArrayRef<const Case *> Cases, const Selection &Files) {
  const auto *Grown = find_if(Cases, [](const Case *Each) {
    return Each->Manner.empty() && Each->resident(Each->After, 4 * Warp) < Each->resident(Each->heldBack(), 4 * Warp);
  });
  if (Grown == Cases.end())
    return std::nullopt;
  const std::optional<LaunchBound> Only = onlyBlock(Parsed, Cases, Files);
  LaunchBound Result = Only.value_or(LaunchBound());
  Result.Blocks = UINT_MAX;
  Result.Offset = *(*Grown)->Uses->NameAt;
  for (const Case *Each : Only ? ArrayRef<const Case *>() : Cases)
    Result.Threads = std::max(Result.Threads, largestBlockOf(Each->Before));
  for (const Case *Each : Cases)
    Result.Blocks = std::min(Result.Blocks, Each->resident(Only ? Each->heldBack() : Each->Before, Result.Threads));
  Result.Why = formatv("on {0} it takes {1} registers for {2}, which costs it resident blocks", (*Grown)->Arch.name(),
                       (*Grown)->After.Registers, (*Grown)->Before.Registers);
  return Result.Blocks ? std::optional(Result) : std::nullopt;
}

Bounds proposeBounds(const Unit &Parsed, ArrayRef<Case> Cases, ArrayRef<const Finding *> Applied,
                     function_ref<std::optional<LaunchBound>(ArrayRef<const Case *>)> BoundFor) {
  std::map<KernelDefinition, std::vector<const Case *>> ByKernel;
  for (const Case &Each : Cases)
    if (Each.Uses)
      ByKernel[Each.Uses->Defined].push_back(&Each);
  Bounds Proposed;
  for (const auto &[Kernel, Own] : ByKernel) {
    std::optional<LaunchBound> Made = mayGetBound(Own) ? BoundFor(Own) : std::nullopt;
    if (!Made)
      continue;
    auto IsInKernel = [&](const std::string &Symbol) {
      return Parsed.Uses.contains(Symbol) && Parsed.Uses.at(Symbol).Defined == Kernel;
    };
    bool EditsItsFile = false;
    for (const Finding *Site : Applied)
      if (const Finding *Seen = findingIn(Parsed, *Site); Seen && any_of(Seen->Symbols, IsInKernel)) {
        Made->For.push_back(Site);
        EditsItsFile |= any_of(Site->Edits, [&](const Edit &Change) { return Change.File == Kernel.File; });
      }
    // Only of such a file are all the readers known.
    if (EditsItsFile)
      Proposed[Kernel] = std::move(*Made);
  }
  return Proposed;
}

/// Proposed gets the bounds that might mend what is lost.
Expected<Rewrite> buildWith(const Bounds &Held, const Unit &Parsed, Workbench &Bench, ArrayRef<const Finding *> Applied,
                            const RewriteContext &Project, Bounds &Proposed) {
  Rewrite Result{.Held = Held};
  if (Error Failure = draft(Applied, Project.Sources, Project.Header, editsOf(Held)).moveInto(Result.Text))
    return Failure;
  // A file that only other versions edit is compiled as it was parsed, too.
  FileTexts Shown = Result.Text.Files;
  for (const auto &File : Project.Sources)
    if (Parsed.reads(File.first))
      Shown.insert(File);
  if (Error Failure = Bench.build(Shown).moveInto(Result.Built))
    return Failure;
  Result.Built.Both.OriginalLines = Result.Text.OriginalLines;
  for (const Draft::Site &Copy : Result.Text.Sites)
    if (const Finding *Own = findingIn(Parsed, *Copy.From))
      Result.Built.Both.Sites.push_back({Own->Symbols, Copy.File, Copy.FirstLine, Copy.LastLine, Copy.Needs});
  const std::vector<Case> Cases = casesOf(Parsed, Result.Built, Project.Files);
  for (const Case &Each : Cases)
    if (const std::optional<Loss> Lost = Each.lost())
      Result.Lost.emplace_back(Each.Before.Symbol, *Lost);
  Proposed = proposeBounds(Parsed, Cases, Applied, boundForLaunches);
  return Result;
}

} // namespace

std::string LaunchBound::text() const {
  return "__launch_bounds__(" + (Spelled.empty() ? utostr(Threads) : Spelled) + (Blocks ? ", " + utostr(Blocks) : "") +
         ")";
}

unsigned LaunchBound::registersOn(const Target &Arch) const {
  unsigned Registers = MostRegisters;
  while (Registers > 1 && residentBlocks(Arch.Number, {Threads, Registers}) < std::max(Blocks, 1U))
    --Registers;
  return Registers;
}

Bounds boundsForBlocks(const Unit &Parsed, const Rewrite &Made, ArrayRef<const Finding *> Applied,
                       const Selection &Files) {
  return proposeBounds(Parsed, casesOf(Parsed, Made.Built, Files), Applied,
                       [&](ArrayRef<const Case *> Cases) { return boundForBlocks(Parsed, Cases, Files); });
}

void dropLapsedBounds(ArrayRef<const Finding *> Standing, Bounds &All) {
  std::erase_if(All, [&](const auto &Each) {
    return !all_of(Each.second.For, [&](const Finding *Site) { return is_contained(Standing, Site); });
  });
}

void mergeBounds(const Bounds &From, Bounds &Into) {
  for (const auto &[Kernel, Each] : From)
    if (LaunchBound &Known = Into[Kernel];
        std::pair(Each.Threads, Each.Blocks) > std::pair(Known.Threads, Known.Blocks))
      Known = Each;
}

std::vector<Edit> editsOf(const Bounds &Held) {
  std::vector<Edit> Edits;
  for (const auto &[Kernel, Each] : Held)
    Edits.push_back({Kernel.File, Each.Offset, 0, Each.text() + " "});
  return Edits;
}

void Rewrite::describeIn(MutableArrayRef<Assessment> Rows, const Unit &Parsed) const {
  for (const auto &[Symbol, Each] : Lost) {
    // A symbol can differ between targets, and under --kernel one that shares a helper has no row.
    auto Nearness = [&](const Assessment &Row) {
      return (demangle(Row.Check.PtxSymbol) == demangle(Symbol)) +
             (checking::qualifiedName(Row.Check.Symbol) == checking::qualifiedName(Symbol));
    };
    int Nearest = 0;
    for (const Assessment &Row : Rows)
      Nearest = std::max(Nearest, Nearness(Row));
    for (Assessment &Row : Rows)
      if (Nearness(Row) == Nearest)
        Row.Losses.push_back(Each);
  }
  for (Assessment &Row : Rows)
    if (auto Uses = Parsed.Uses.find(Row.Check.Symbol);
        Uses != Parsed.Uses.end() && Held.contains(Uses->second.Defined)) {
      const LaunchBound &Added = Held.at(Uses->second.Defined);
      Row.Check.Notes.push_back({{}, "the rewrite adds " + Added.text() + "; without that, " + Added.Why});
    }
}

Expected<Rewrite> buildRewrite(const Unit &Parsed, Workbench &Bench, ArrayRef<const Finding *> Applied,
                               const RewriteContext &Project, Bounds Held) {
  std::erase_if(
      Held, [&](const auto &Each) { return std::ranges::find_first_of(Applied, Each.second.For) == Applied.end(); });
  Bounds Proposed;
  Expected<Rewrite> First = buildWith(Held, Parsed, Bench, Applied, Project, Proposed);
  if (!First)
    return First;
  mergeBounds(Proposed, Held);
  if (Held == First->Held)
    return First;
  std::optional<Rewrite> Second = expectedToOptional(buildWith(Held, Parsed, Bench, Applied, Project, Proposed));
  return Second ? std::move(*Second) : std::move(First);
}

} // namespace memlift
