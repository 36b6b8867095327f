// In: both builds of each kernel, with launches. Out: a folder that checks and times them on a GPU, and its results.
// Checking here and checking on another machine are one path: write a bundle, run it, read its results.
// The folder needs only the NVIDIA driver.
#pragma once

#include "tool/verify/Build.h"
#include "tool/verify/Launch.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <map>
#include <memory>
#include <optional>

namespace llvm::json {
class Value;
} // namespace llvm::json

namespace memlift::gpu {

/// One of several rewrites of a kernel, built for the file's main architecture.
struct BundledVariant {
  std::string Name; ///< Not empty, and unlike those of the kernel's other variants.
  std::string Symbol;
  std::shared_ptr<const Build> Code;
  std::shared_ptr<const std::map<std::string, std::string>> Sources; ///< By path. They are there for people to read.
  Relaunch Host{};
};

/// A kernel of the original build that runs, and is timed, after each version of another.
struct Follower {
  std::string Symbol;
  Dim3 Grid, Block;
  unsigned SharedBytes = 0;
  unsigned FirstArgument = 0; ///< Its arguments come after those of the kernels before it, in Launch::Arguments.
  Relaunch Host{};
};

/// Floating-point numbers that atomics may add to, so that their last bits may depend on the order of the threads.
struct Sum {
  enum class Type { Half, BFloat, Float, Double } Element = Type::Float;
  bool Unordered = false; ///< The CPU has seen them depend on it.
};

/// All other memory of a launch is compared byte for byte.
struct PossibleSums {
  std::map<size_t, Sum> Buffers;        ///< By the index into Launch::Buffers.
  std::map<std::string, Sum> Variables; ///< As Variable::Name.
};

struct BundledKernel {
  std::string Name; ///< Demangled, with template arguments and without parameters.
  std::string OriginalSymbol, RewrittenSymbol;
  std::vector<Launch> Launches;
  std::vector<BundledVariant> Variants;              ///< If there are any, they run in place of the rewritten build.
  std::map<size_t, std::vector<Follower>> Followers; ///< By the index of a launch.
  std::map<size_t, PossibleSums> Sums;               ///< Likewise.
  Relaunch OriginalHost{}, RewrittenHost{};
};

/// One source file. The runner picks the builds that suit its GPU.
struct BundledFile {
  std::string Name;
  std::vector<BuildPair> Builds;
  std::vector<BundledKernel> Kernels;
};

struct LaunchResult {
  /// Skipped: the original did not run clean, or nothing in the bundle suits this GPU.
  enum class Outcome { Same, Wrong, Skipped } What = Outcome::Skipped;
  std::string File, Kernel, Launch;
  std::string Reason;
  std::optional<double> OriginalMicroseconds, RewrittenMicroseconds;
  std::string Code;            ///< What the GPU ran: "sm_90 cubin" or "sm_80 PTX".
  std::string Speed;           ///< "faster", "slower", "same" or "too noisy"; empty if the launch was not timed.
  std::optional<double> Noise; ///< Half the width of the speed-up's 95% interval, as a fraction of the speed-up.
  std::string Variant;         ///< If the kernel has variants, a launch has a result for each.
  bool Multicast = false;      ///< The launch asks for a multicast address.
  bool WithinSpread = false;   ///< It is the same only within the original's own spread, and not byte for byte.
};

/// Starting a kernel takes a few microseconds, and events resolve about one. A shorter launch says nothing of speed.
constexpr double ShortestTellingMicroseconds = 20;

struct Results;

/// Whether a driver loads and reports a device.
bool gpuPresent();

/// Writes the folder, with the runner as `Directory/run`. The folder is new, empty or an earlier bundle.
/// A bundle with variants needs Tuning, which the runner copies into its results unread.
llvm::Error writeBundle(llvm::StringRef Directory, llvm::ArrayRef<BundledFile> Files,
                        const llvm::json::Value *Tuning = nullptr);

/// Runs `Directory/run` quietly and reads the results that it leaves. Callers on several threads take turns.
llvm::Expected<Results> runBundle(llvm::StringRef Directory);

} // namespace memlift::gpu
