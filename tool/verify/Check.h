// In: what the AST says about a file's kernels, and both versions of that file as nvcc built them.
// Out: a verdict for each kernel, from running both versions on the same launches and comparing every byte.
// Nothing here knows how to run nvcc, or writes a user's file.
#pragma once

#include "rules/Finding.h"
#include "tool/verify/Build.h"
#include "tool/verify/GlobalTraffic.h"
#include "tool/verify/Wavefronts.h"
#include "tool/verify/gpu/Bundle.h"

#include "llvm/Support/Error.h"

#include <functional>
#include <map>
#include <memory>
#include <set>

namespace clang {
class ASTContext;
class Preprocessor;
} // namespace clang

namespace memlift {

/// The kernels of one translation unit: parameter layouts, launch lines and launch sites. It outlives the AST.
struct KernelCatalogue;
/// Restrict is nvcc's `--restrict`, under which each pointer parameter is `__restrict__`.
std::shared_ptr<const KernelCatalogue> catalogueKernels(clang::ASTContext &Context, clang::Preprocessor &Macros,
                                                        bool Restrict);

/// The lines of one rewritten copy in the rewritten file.
struct RewrittenSite {
  std::vector<std::string> Symbols; ///< As Finding::Symbols.
  std::string File;
  unsigned FirstLine = 0, LastLine = 0;
  SiteProof Needs;
};

/// When launches are inferred for a kernel.
enum class Inferring { Always, IfLinesFallShort, Never };

/// What a thread of one kernel takes on one of the build's targets.
struct RegisterUse {
  Target Arch;
  unsigned Before = 0, After = 0;
};

struct Comparison {
  std::string File; ///< The translation unit, for messages.
  std::shared_ptr<const KernelCatalogue> Kernels;
  std::vector<BuildPair> Builds; ///< The main architecture first, then each other whose PTX differs.
  std::vector<BuildPair> Twins;  ///< The build's remaining targets, whose cubins only a GPU tells apart.
  /// The kernels that hold these sites are compared. With no site, as under `--against`, every kernel is.
  std::vector<RewrittenSite> Sites;
  std::string OnlyKernel;      ///< As `--kernel`.
  bool AssumeDisjoint = false; ///< As under `--unsafe`: inferred launches never overlap two buffers.
  Inferring Infer = Inferring::Always;
  std::map<std::string, std::vector<RegisterUse>> Registers; ///< By demangled symbol.
  /// The PTX of one build's original with no optimisation. Few checks need it.
  std::function<llvm::Expected<std::string>(const BuildPair &)> CompileUnoptimised;
  /// By rewritten file, for each of its lines, the original's line that it comes from or was inserted at.
  std::map<std::string, std::vector<unsigned>> OriginalLines;
};

enum class Verdict { Same, Wrong, Unchecked };
llvm::StringRef verdictName(Verdict Value);

/// Something that the CPU counts in both versions, on one launch.
template <class Count> struct Tally {
  struct Line {
    Location Where; ///< In the original.
    Count Before, After;
  };
  std::string Launch;
  Count Before, After;
  std::vector<Line> Lines; ///< The few that changed most, in that order.
};
using ConflictCount = Tally<Wavefronts>;

struct TrafficCount {
  Tally<GlobalTraffic> Counts;
  uint64_t IssuedBefore = 0, IssuedAfter = 0; ///< As cpu::Run::Issued.
};

/// The verdict on one instantiation.
struct KernelVerdict {
  std::string Kernel;    ///< Demangled, with template arguments and without parameters: "matmul<float, 16>".
  std::string Symbol;    ///< By Clang, as in Finding::Symbols.
  std::string PtxSymbol; ///< By nvcc, in the original build. It differs for kernels in unnamed namespaces.
  Verdict Result = Verdict::Unchecked;
  std::string Device; ///< "cpu" or "gpu".
  std::string Reason;
  std::vector<Note> Notes;           ///< Line 0 stands for no place. Offsets and columns may be 0.
  std::vector<std::string> Launches; ///< Those that counted, as they would stand after `// memlift-launch:`.
  bool Inferred = false;             ///< Whether any of them was inferred.
  bool LinesSuffice = false;         ///< Whether the launch lines alone ran every rewritten site.
  unsigned BlockThreads = 0;         ///< From a launch site, launch line, launch bounds or inference; 0 if unknown.
  unsigned DynamicShared = 0;        ///< Likewise.
  std::optional<double> Speedup;     ///< Measured on a GPU: on the longest launch, unless another is slower.
  std::string Speed;                 ///< The runner's word for it, if that launch is long enough to mean something.
  Target TimedOn;                    ///< The target whose code that was.
  /// The buffers and variables in which, on some launch, the original's result depends on the order of its threads.
  std::set<std::string> Unordered;
  std::optional<ConflictCount> Conflicts; ///< For a padded kernel, on the longest launch that was the same.
  /// For a kernel whose streams were rewritten, on the longest launch that ran the most of them.
  std::optional<TrafficCount> Traffic;
};

enum class DeviceChoice { Auto, Cpu, Gpu };

/// Fails on bad input, such as a launch line that does not parse, or `Gpu` without a GPU.
llvm::Expected<std::vector<KernelVerdict>> check(const Comparison &Versions, DeviceChoice Device);

/// The verdicts under `--no-verify`: nothing runs, and each is unchecked.
llvm::Expected<std::vector<KernelVerdict>> skipCheck(const Comparison &Versions);

/// What `check` would give the GPU.
llvm::Expected<gpu::BundledFile> prepareBundle(const Comparison &Versions);

} // namespace memlift
