#include "tool/verify/gpu/runner/Trial.h"

#include "rules/cost/Occupancy.h"
#include "tool/verify/gpu/runner/Flush.h"
#include "tool/verify/gpu/runner/Reference.h"
#include "tool/verify/gpu/runner/Timing.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <chrono>
#include <deque>

using namespace llvm;

namespace memlift::gpu {
namespace {

using Outcome = LaunchResult::Outcome;

/// The rewrite runs once with each of these in the guard zones: a stray write cannot match them all, and a stray read
/// that reaches the output changes it.
constexpr uint8_t GuardFills[] = {0xff, 0x5a, 0x00};
/// How often the original runs again, to show whether and how far it differs from itself, before a rewrite is judged.
constexpr unsigned ControlRuns = 15;

struct Image {
  const BuildPair *Pair;
  bool Cubin;
  Target target() const { return Cubin ? Pair->machine() : Pair->target(); }
  std::string name() const { return target().name() + (Cubin ? " cubin" : " PTX"); }
};

/// Best first, as the driver would choose. Only code of the main build's number may cross a major version: an older
/// one could be the plain fallback, which the user's program does not run here.
std::vector<Image> suitableImages(ArrayRef<BuildPair> Builds, unsigned Arch) {
  std::vector<Image> Images;
  for (const BuildPair &Pair : Builds) {
    bool Native = Pair.machine().cubinRunsOn(Arch);
    if (Native && !Pair.Original.Cubin.empty() && !Pair.Rewritten.Cubin.empty())
      Images.push_back({&Pair, true});
    if (Pair.target().ptxRunsOn(Arch) && (Native || Pair.Arch == Builds.front().Arch))
      Images.push_back({&Pair, false});
  }
  sort(Images, [](const Image &A, const Image &B) {
    return std::tuple(A.Cubin, A.target(), A.Pair->Arch) > std::tuple(B.Cubin, B.target(), B.Pair->Arch);
  });
  return Images;
}

struct Observation {
  std::string StrayWrite;
  double Seconds = 0;
};

void addReason(LaunchResult &Result, StringRef More) {
  if (!More.empty())
    Result.Reason += ((Result.Reason.empty() ? "" : "; ") + More).str();
}

class Trial {
public:
  Trial(const Device &Gpu, const StoredKernel &Kernel, const StoredLaunch &Given, ArrayRef<std::string> Names,
        const StepListener &Announce)
      : Gpu(Gpu), Cuda(Gpu.Cuda), Kernel(Kernel), Given(Given), Names(Names), Announce(Announce), Memory(Cuda, Given),
        Flush(Gpu), First(Cuda, Given, Memory) {}

  Expected<std::vector<LaunchResult>> run(double TimeLimit) {
    LaunchResult Compared;
    MEMLIFT_TRY(compareAll(TimeLimit).moveInto(Compared));
    if (Compared.What != Outcome::Same)
      return std::vector{Compared};

    std::string Stray;
    MEMLIFT_TRY(tryFollowers().moveInto(Stray));
    if (!Stray.empty())
      return std::vector{conclude(Outcome::Skipped, "a kernel after 'then' " + Stray)};

    // The stake is that of all rewrites, so it may claim no more than the least exact one has shown.
    const bool Exact = all_of(Rewrites, [](const Version &Each) { return Each.Worst.Reason.empty(); });
    step(Exact ? Outcome::Same : Outcome::Skipped, "setting up the timing");
    MEMLIFT_TRY(Flush.prepare(Memory));
    if (!Flush.leavesClean())
      addReason(Compared, "the driver compiles no PTX, so the flush left L2 dirty, which adds to both times");
    std::vector<LaunchResult> Results(Names.size(), Compared);
    for (auto [Each, Rewritten] : zip_equal(Results, Rewrites)) {
      Each.Variant = *Rewritten.Name;
      Each.WithinSpread = !Rewritten.Worst.Reason.empty();
      addReason(Each, Rewritten.Worst.Reason);
    }
    MEMLIFT_TRY(timeVersions([&](size_t Index) { return timeOnce(Index ? Rewrites[Index - 1] : *Original); }, Results));
    return Results;
  }

private:
  struct Version : LoadedKernel {
    using LoadedKernel::LoadedKernel;
    std::optional<std::string> Name; ///< Nothing for the original.
    Spread::Judgement Worst;         ///< Of its runs. It has no reason if all left the same bytes.
    Relaunch Host;
  };

  Expected<LaunchResult> compareAll(double TimeLimit) {
    step(Outcome::Skipped, "loading the code");
    if (Error Failure = loadBestImage())
      return conclude(Outcome::Skipped, toString(std::move(Failure)));
    for (const BundledVariant &Each : Kernel.Variants)
      if (Error Failure = is_contained(Names, Each.Name) ? loadVariant(Each) : Error::success())
        return conclude(Outcome::Skipped, "the driver does not load it: " + toString(std::move(Failure)), Each.Name);
    step(Outcome::Skipped, "setting up the buffers");
    MEMLIFT_TRY(Memory.create());

    Observation Seen;
    MEMLIFT_TRY(observe(*Original, GuardFills[0]).moveInto(Seen));
    if (!Seen.StrayWrite.empty())
      return conclude(Outcome::Skipped, "the original " + Seen.StrayWrite);
    // Otherwise a rewrite that is merely slower would be taken for one that hangs.
    if (Seen.Seconds > TimeLimit / 4)
      return conclude(Outcome::Skipped, "the original takes over a quarter of the time limit; raise --timeout");
    MEMLIFT_TRY(First.record(*Original));

    for (Version &Rewritten : Rewrites)
      for (uint8_t Fill : GuardFills) {
        std::optional<LaunchResult> Objection;
        MEMLIFT_TRY(tryRewrite(Rewritten, Fill).moveInto(Objection));
        if (Objection)
          return *Objection;
      }

    if (!Memory.NoMulticast.empty())
      return conclude(Outcome::Skipped,
                      "only the fallback for a null multicast address ran, and gave the same bytes: " +
                          Memory.NoMulticast);
    const BuildPair &Main = Kernel.Builds->front();
    return conclude(Outcome::Same, Chosen.Pair == &Main
                                       ? ""
                                       : "the " + Main.machine().name() + " build does not run here, so this is the " +
                                             Chosen.target().name() + " build");
  }

  LaunchResult conclude(Outcome What, const Twine &Reason, StringRef Variant = "") const {
    return {.What = What,
            .Reason = Reason.str(),
            .Code = Code,
            .Variant = Variant.str(),
            .Multicast = Given.usesMulticast()};
  }

  void step(Outcome What, StringRef Subject, StringRef Variant = "") { Announce(conclude(What, Subject, Variant)); }

  /// Code with no cp.async gets one stage.
  Relaunch onChosenImage(Relaunch Host) const {
    Host.Room = Chosen.Pair->Arch < FirstAsyncArch ? 0 : Host.Room;
    return Host;
  }

  Error loadRewrite(const std::string &Name, const Build &Built, const std::string &Symbol, const Relaunch &Host) {
    Rewrites.emplace_back(Cuda).Name = Name;
    Rewrites.back().Host = onChosenImage(Host);
    return Rewrites.back().load(Built, Chosen.Cubin, Symbol, Given.Variables);
  }

  Error loadVariant(const BundledVariant &Each) {
    step(Outcome::Skipped, "loading the code", Each.Name);
    return loadRewrite(Each.Name, *Each.Code, Each.Symbol, Each.Host);
  }

  Error loadOriginal(Version &Into) const {
    Into.Host = onChosenImage(Kernel.OriginalHost);
    return Into.load(Chosen.Pair->Original, Chosen.Cubin, Kernel.OriginalSymbol, Given.Variables);
  }

  Error loadChosenImage() {
    Rewrites.clear();
    MEMLIFT_TRY(loadOriginal(Original.emplace(Cuda)));
    if (Kernel.Variants.empty())
      MEMLIFT_TRY(loadRewrite("", Chosen.Pair->Rewritten, Kernel.RewrittenSymbol, Kernel.RewrittenHost));
    // The user's host code opts in only if the original needs it. A rewrite whose added tiles cross the default limit
    // fails in their program, so it has to fail here.
    int StaticBytes = 0;
    MEMLIFT_TRY(Cuda.GetFunctionAttribute(&StaticBytes, FunctionStaticSharedBytes, Original->Function));
    OptIn = uint64_t(StaticBytes) + Given.SharedBytes > SharedMemoryLimit;
    return Error::success();
  }

  Error loadBestImage() {
    std::vector<std::string> Refusals;
    for (const Image &Candidate : suitableImages(*Kernel.Builds, Gpu.Arch)) {
      Chosen = Candidate;
      Error Failure = loadChosenImage();
      if (!Failure) {
        Code = Chosen.name();
        return Error::success();
      }
      Refusals.push_back(Chosen.name() + ": " + toString(std::move(Failure)));
    }
    if (Refusals.empty())
      return createStringError("no build suits this GPU; write the bundle with --arch=sm_%u", Gpu.Arch);
    return createStringError("the driver loads no build (" + join(Refusals, "; ") +
                             "); it may be older than the toolkit that made them");
  }

  /// Every run starts from the same bytes: a kernel that works in place could otherwise drift into NaNs or faults.
  Error prepare(const Version &Version) {
    if (Version.Name)
      step(Outcome::Wrong, "the rewrite", *Version.Name);
    else
      step(Outcome::Skipped, "the original");
    if (OptIn || Version.Host.OptsIn)
      MEMLIFT_TRY(Cuda.SetFunctionAttribute(Version.Function, FunctionMaxDynamicSharedBytes,
                                            Version.Host.sharedBytes(Given.SharedBytes)));
    MEMLIFT_TRY(Version.resetVariables());
    return Memory.resetBuffers();
  }

  /// Those of the kernel that has Index followers before it, and then what its host code adds. They last until the next
  /// call.
  void **argumentsOf(size_t Index, const Relaunch &Host, unsigned SharedBytes) {
    const auto StartOf = [&](size_t Place) {
      return Memory.arguments() + (!Place                           ? 0
                                   : Place > Given.Followers.size() ? Given.Arguments.size()
                                                                    : Given.Followers[Place - 1].FirstArgument);
    };
    if (Host.Gained == Relaunch::Parameter::None)
      return StartOf(Index);
    LastArgument = Host.lastArgument(SharedBytes);
    Arguments.assign(StartOf(Index), std::max(StartOf(Index), StartOf(Index + 1)));
    Arguments.push_back(LastArgument.data());
    return Arguments.data();
  }

  Error launchInClusters(const Version &Version, const Dim3 &Shape) {
    if (!Cuda.LaunchInClusters.Function)
      return createStringError("the NVIDIA driver cannot launch clusters; update it");
    const ClusterAttribute Cluster{.Shape = {Shape.X, Shape.Y, Shape.Z}};
    const LaunchConfiguration Whole{{Given.Grid.X, Given.Grid.Y, Given.Grid.Z},
                                    {Given.Block.X, Given.Block.Y, Given.Block.Z},
                                    Version.Host.sharedBytes(Given.SharedBytes),
                                    nullptr,
                                    &Cluster,
                                    1};
    return Cuda.LaunchInClusters(&Whole, Version.Function, argumentsOf(0, Version.Host, Given.SharedBytes), nullptr);
  }

  Error launch(const Version &Version) {
    if (Given.Cluster)
      return launchInClusters(Version, *Given.Cluster);
    return Cuda.LaunchKernel(Version.Function, Given.Grid.X, Given.Grid.Y, Given.Grid.Z, Given.Block.X, Given.Block.Y,
                             Given.Block.Z, Version.Host.sharedBytes(Given.SharedBytes), nullptr,
                             argumentsOf(0, Version.Host, Given.SharedBytes), nullptr);
  }

  Error launchFollowers() {
    for (auto [Index, Next, Loaded] : enumerate(Given.Followers, Followers))
      MEMLIFT_TRY(Cuda.LaunchKernel(Loaded.Function, Next.Grid.X, Next.Grid.Y, Next.Grid.Z, Next.Block.X, Next.Block.Y,
                                    Next.Block.Z, onChosenImage(Next.Host).sharedBytes(Next.SharedBytes), nullptr,
                                    argumentsOf(Index + 1, Next.Host, Next.SharedBytes), nullptr));
    return Error::success();
  }

  /// Loads them and runs them once, so that no rewrite is blamed for their faults. Gives a stray write, in words.
  Expected<std::string> tryFollowers() {
    if (Given.Followers.empty())
      return "";
    MEMLIFT_TRY(prepare(*Original));
    step(Outcome::Skipped, "a kernel after 'then'");
    for (const Follower &Next : Given.Followers) {
      LoadedKernel &Loaded = Followers.emplace_back(Cuda);
      MEMLIFT_TRY(Loaded.load(Chosen.Pair->Original, Chosen.Cubin, Next.Symbol, Given.Variables));
      MEMLIFT_TRY(Loaded.resetVariables());
      if (const unsigned Bytes = onChosenImage(Next.Host).sharedBytes(Next.SharedBytes))
        MEMLIFT_TRY(Cuda.SetFunctionAttribute(Loaded.Function, FunctionMaxDynamicSharedBytes, Bytes));
    }
    MEMLIFT_TRY(Memory.fillGuards(GuardFills[0]));
    MEMLIFT_TRY(launch(*Original));
    MEMLIFT_TRY(launchFollowers());
    MEMLIFT_TRY(Cuda.Synchronize());
    return Memory.findStrayWrite(GuardFills[0]);
  }

  Expected<Observation> observe(const Version &Version, uint8_t Fill, bool Cold = false) {
    MEMLIFT_TRY(prepare(Version));
    MEMLIFT_TRY(Memory.fillGuards(Fill));
    if (Cold) {
      MEMLIFT_TRY(Flush.prepare(Memory));
      MEMLIFT_TRY(Flush.enqueue());
    }
    Observation Seen;
    auto Start = std::chrono::steady_clock::now();
    MEMLIFT_TRY(launch(Version));
    MEMLIFT_TRY(Cuda.Synchronize());
    Seen.Seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - Start).count();
    step(Outcome::Skipped, "comparing the buffers");
    MEMLIFT_TRY(Memory.findStrayWrite(Fill).moveInto(Seen.StrayWrite));
    return Seen;
  }

  /// Fills in Own. The control is the original in a second module, so that it differs from the first run in all that
  /// the rewrite does but the code. Gives a stray write, in words.
  Expected<std::string> runControls() {
    step(Outcome::Skipped, "loading the original again");
    Version Control(Cuda);
    MEMLIFT_TRY(loadOriginal(Control));
    Own.emplace();
    // A rewrite changes when each warp reaches its atomics. So does a cold cache.
    const bool VaryCache = !Given.Sums.Buffers.empty() || !Given.Sums.Variables.empty();
    for (unsigned Run = 0; Run < ControlRuns; ++Run) {
      Observation Seen;
      MEMLIFT_TRY(observe(Control, GuardFills[Run % std::size(GuardFills)], VaryCache && Run % 2).moveInto(Seen));
      if (!Seen.StrayWrite.empty())
        return Seen.StrayWrite;
      std::vector<Difference> Found;
      MEMLIFT_TRY(First.compare(Control).moveInto(Found));
      Own->add(Found);
    }
    return "";
  }

  /// Gives nothing if the run leaves what the original does.
  Expected<std::optional<LaunchResult>> tryRewrite(Version &Rewritten, uint8_t Fill) {
    Observation Seen;
    std::vector<Difference> Found;
    MEMLIFT_TRY(observe(Rewritten, Fill).moveInto(Seen));
    MEMLIFT_TRY(First.compare(Rewritten).moveInto(Found));
    if (Seen.StrayWrite.empty() && Found.empty())
      return std::nullopt;

    std::string OwnStrayWrite;
    if (!Own)
      MEMLIFT_TRY(runControls().moveInto(OwnStrayWrite));
    if (!OwnStrayWrite.empty())
      return conclude(Outcome::Skipped, "the original " + OwnStrayWrite);
    // No instability of the original's output excuses a stray write.
    if (!Seen.StrayWrite.empty())
      return conclude(Outcome::Wrong, "the rewrite " + Seen.StrayWrite, *Rewritten.Name);
    if (!Own->unsteadiness().empty())
      return conclude(Outcome::Skipped, "the original differs from itself between runs: " + Own->unsteadiness());
    Rewritten.Worst = std::max(Rewritten.Worst, Own->judge(Found));
    const Spread::Fit What = Rewritten.Worst.What;
    if (What != Spread::Fit::Within)
      return conclude(What == Spread::Fit::Wrong ? Outcome::Wrong : Outcome::Skipped, Rewritten.Worst.Reason,
                      What == Spread::Fit::NoYardstick ? "" : *Rewritten.Name);
    return std::nullopt;
  }

  Expected<double> timeOnce(const Version &Version) {
    MEMLIFT_TRY(prepare(Version));
    for (const LoadedKernel &Next : Followers)
      MEMLIFT_TRY(Next.resetVariables());
    MEMLIFT_TRY(Flush.enqueue());
    MEMLIFT_TRY(Cuda.RecordEvent(Gpu.Start, nullptr));
    MEMLIFT_TRY(launch(Version));
    MEMLIFT_TRY(launchFollowers());
    MEMLIFT_TRY(Cuda.RecordEvent(Gpu.Stop, nullptr));
    MEMLIFT_TRY(Cuda.Synchronize());
    float Milliseconds = 0;
    MEMLIFT_TRY(Cuda.GetElapsedTime(&Milliseconds, Gpu.Start, Gpu.Stop));
    return Milliseconds * 1000.0;
  }

  const Device &Gpu;
  const Driver &Cuda;
  const StoredKernel &Kernel;
  const StoredLaunch &Given;
  ArrayRef<std::string> Names;
  const StepListener &Announce;
  LaunchMemory Memory;
  CacheFlush Flush;
  Reference First;
  std::optional<Spread> Own; ///< The original's, once a rewrite has differed.
  Image Chosen{};
  std::string Code; ///< Its name, once it has loaded.
  std::optional<Version> Original;
  std::deque<Version> Rewrites;       ///< As Names.
  std::deque<LoadedKernel> Followers; ///< As Given.Followers.
  bool OptIn = false;
  Bytes LastArgument;
  std::vector<void *> Arguments;
};

} // namespace

Expected<std::vector<LaunchResult>> runTrial(const Device &Gpu, const StoredKernel &Kernel, const StoredLaunch &Given,
                                             ArrayRef<std::string> Names, double TimeLimit,
                                             const StepListener &Announce) {
  return Trial(Gpu, Kernel, Given, Names, Announce).run(TimeLimit);
}

} // namespace memlift::gpu
