// Chooses each kernel's launches, has the devices run them, and weighs the outcomes into a verdict.
#include "tool/verify/Check.h"

#include "tool/verify/Device.h"
#include "tool/verify/Proof.h"
#include "tool/verify/infer/Infer.h"
#include "tool/verify/launch/Given.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace memlift::checking;

namespace memlift {
namespace {

/// A launch above either limit is for the GPU alone.
constexpr uint64_t MaxCpuThreads = 65536, MaxCpuBytes = 16 << 20;
/// One that reaches the step limit is large if it is above either of these; a smaller one probably never ends.
constexpr uint64_t ManyThreads = 4096, ManyBytes = 256 << 10;

bool exceeds(const GivenLaunch &Given, uint64_t Threads, uint64_t Size) {
  const uint64_t Blocks = Given.Line.FirstBlocks ? Given.Line.FirstBlocks : Given.Line.Grid.volume();
  return SaturatingMultiply(Blocks, Given.Line.Block.volume()) > Threads || Given.TotalBytes > Size;
}

bool isSelected(const Comparison &Versions, StringRef Symbol) {
  const StringRef Wanted = Versions.OnlyKernel;
  return Wanted.empty() || namesEntity(Wanted, qualifiedName(Symbol)) || namesEntity(Wanted, displayName(Symbol));
}

/// The evidence on one kernel.
class KernelCheck {
public:
  KernelCheck(const Comparison &Versions, const PairedKernel &Subject, ArrayRef<GivenLaunch> Given)
      : Versions(Versions), Subject(Subject), Source(*Subject.Source), Given(Given) {
    const std::string Name = portableName(Source.Symbol);
    for (const RewrittenSite &Site : Versions.Sites)
      if (any_of(Site.Symbols, [&](StringRef Symbol) { return portableName(Symbol) == Name; }))
        Unreached.push_back(&Site);
    Padded = any_of(Unreached, [](const RewrittenSite *Site) { return Site->Kind == SiteKind::PaddedTile; });
    Wanted = isSelected(Versions, Source.Symbol) && (Versions.Sites.empty() || !Unreached.empty());
    Report = {displayName(Source.Symbol), Source.Symbol, Subject.Original ? Subject.Original->Symbol : ""};
    Report.Device = "cpu";
    describeShape();
    if (!Subject.Problem.empty())
      Doubt = {Outcome::Kind::Inconclusive, Subject.Problem};
  }

  bool wanted() const { return Wanted; }

  Error runOnCpu(CpuDevice &Cpu) {
    if (Doubt)
      return Error::success();
    std::vector<Attempt> Small;
    for (const GivenLaunch &Each : Given) {
      const Attempt Made{Each.Line, Each.Comment->Text, &Each};
      if (exceeds(Each, MaxCpuThreads, MaxCpuBytes))
        leaveToGpu(Made);
      else
        Small.push_back(Made);
    }
    if (Error Failure = runAttempts(Cpu, Small))
      return Failure;
    // If the original fails on all that the user asked for, that is the news; other launches would only hide it.
    const bool Settled = Report.Launches.empty() ? Rejected.has_value() : Unreached.empty();
    if (!Wrong && !Doubt && !Settled)
      if (Error Failure = infer(Cpu))
        return Failure;
    const auto *Unread = find_if(ArrayRef(Source.Tiles), [](const Tile &Each) { return !Each.Read; });
    const bool NothingCopied = Cpu.original().sharedWrites(Subject.Original->Symbol).empty();
    const bool HasUnread = Unread != ArrayRef(Source.Tiles).end();
    if ((Doubt && Doubt->What == Outcome::Kind::UnreadTile) || (HasUnread && (NothingCopied || !Unreached.empty())))
      blameUnreadTile(HasUnread ? *Unread : Source.Tiles.front());
    return Padded && LongestSame && !Wrong ? countConflicts(Cpu) : Error::success();
  }

  Expected<Job> gpuJob() {
    // The GPU cannot tell a result that depends on the order of threads from a wrong one. It also runs all of a
    // grid's blocks, which would overrun buffers that were sized for the first few.
    erase_if(ForGpu, [&](const Attempt &Each) { return (OrderMatters && Each.GpuOnly) || Each.Line.FirstBlocks; });
    return prepare(ForGpu);
  }

  void weighGpu(ArrayRef<Outcome> Outcomes) {
    double Longest = 0;
    for (const auto &[Result, Made] : zip(Outcomes, ForGpu)) {
      if (Wrong)
        return;
      if (Result.What == Outcome::Kind::Inconclusive) {
        Report.Notes.push_back(noted(Result, Made, "skipped " + Result.Reason).Notes.back());
        continue;
      }
      Report.Device = "gpu";
      if (Result.What == Outcome::Kind::Wrong)
        Wrong = noted(Result, Made);
      else if (Made.GpuOnly)
        Report.Launches.push_back(Made.Text);
      if (Result.OriginalMicroseconds > Longest && Result.RewrittenMicroseconds > 0) {
        Longest = *Result.OriginalMicroseconds;
        Report.Speedup = Longest / *Result.RewrittenMicroseconds;
        Report.Speed = Result.Speed;
        Report.TimedOn = Result.TimedOn;
      }
    }
  }

  KernelVerdict skipped() const {
    KernelVerdict Result = Report;
    Result.Reason = "not run, because of --no-verify";
    return Result;
  }

  KernelVerdict verdict() const {
    KernelVerdict Result = Report;
    Result.OrderMatters = OrderMatters;
    const std::optional<Outcome> Cause = Wrong ? Wrong : Doubt ? Doubt : shortfall();
    Result.Result = Wrong ? Verdict::Wrong : Cause ? Verdict::Unchecked : Verdict::Same;
    if (Cause) {
      Result.Reason = Cause->Reason;
      Result.Notes = Cause->Notes;
      return Result;
    }
    const size_t Count = Result.Launches.size();
    Result.Reason = formatv("every byte is the same on {0} {1}", Count, Count == 1 ? "launch" : "launches");
    if (!RanWholeGrid)
      Result.Notes.push_back({Source.Where, "only the first blocks of the grid ran"});
    if (Result.Device == "cpu")
      for (const Attempt &Each : ForGpu)
        if (Each.GpuOnly)
          Result.Notes.push_back({Each.Given->Comment->Where, "this launch is too large for the CPU, and was not run"});
    return Result;
  }

private:
  struct Attempt {
    LaunchLine Line;
    std::string Text;
    const GivenLaunch *Given = nullptr; ///< Null if it was inferred.
    bool GpuOnly = false;
  };

  void describeShape() {
    for (const LaunchSite &Site : Source.Sites) {
      Report.BlockThreads = std::max<unsigned>(Report.BlockThreads, Site.Block ? Site.Block->volume() : 0);
      Report.DynamicShared = std::max<int64_t>(Report.DynamicShared, Site.SharedBytes.value_or(0));
    }
    const bool SitesTell = Report.BlockThreads != 0;
    for (const GivenLaunch &Each : Given) {
      if (!SitesTell)
        Report.BlockThreads = std::max<unsigned>(Report.BlockThreads, Each.Line.Block.volume());
      Report.DynamicShared = std::max(Report.DynamicShared, Each.Line.SharedBytes);
    }
    if (!Report.BlockThreads && Subject.Original && Subject.Original->Bounds)
      Report.BlockThreads = Subject.Original->Bounds->volume();
  }

  static Outcome noted(Outcome Result, const Attempt &Made, const std::string &Message = "") {
    const Location Where = Made.Given ? Made.Given->Comment->Where : Location();
    const std::string Line = "// memlift-launch: " + Made.Text;
    Result.Notes.push_back({Where, Message.empty() ? "to reproduce: " + Line
                                   : Made.Given    ? Message
                                                   : Message + ": " + Line});
    return Result;
  }

  void leaveToGpu(Attempt Made) {
    Made.GpuOnly = true;
    ForGpu.push_back(std::move(Made));
  }

  Expected<Job> prepare(ArrayRef<Attempt> Attempts) const {
    Job Work{&Subject};
    for (const Attempt &Each : Attempts) {
      Expected<PreparedLaunch> Prepared = Subject.prepare(Each.Line, Contents::Seeded);
      if (!Prepared)
        return Prepared.takeError();
      Prepared->Plain.Text = Each.Text;
      Work.Launches.push_back(std::move(*Prepared));
      Work.Inferred = !Each.Given;
    }
    return Work;
  }

  Error runAttempts(Device &Cpu, ArrayRef<Attempt> Attempts) {
    Expected<Job> Work = prepare(Attempts);
    if (!Work)
      return Work.takeError();
    Expected<std::vector<std::vector<Outcome>>> Outcomes = Cpu.compare(*Work);
    if (!Outcomes)
      return Outcomes.takeError();
    for (const auto &[Result, Made] : zip(Outcomes->front(), Attempts))
      weighCpu(Result, Made);
    return Error::success();
  }

  void weighCpu(const Outcome &Result, const Attempt &Made) {
    using enum Outcome::Kind;
    OrderMatters |= Result.OrderMatters;
    if (Result.What == TooLong && Made.Given && exceeds(*Made.Given, ManyThreads, ManyBytes))
      return leaveToGpu(Made);
    // memlift's own rewrites leave each block its work.
    if (Result.What == Outcome::Kind::Wrong && Made.Line.FirstBlocks && Versions.Sites.empty()) {
      Doubt = noted(Result, Made);
      Doubt->Reason = "the versions differ on the first blocks, which is no error if they share out the work "
                      "differently: " +
                      Result.Reason;
      return;
    }
    if (Result.What == OriginalFails || Result.What == Inconclusive) {
      if (!Rejected)
        Rejected = noted(Result, Made);
      if (Made.Given)
        Report.Notes.push_back(noted(Result, Made, "this launch does not count: " + Result.Reason).Notes.back());
      return;
    }
    if (Result.What != TooLong && !Result.OrderMatters)
      ForGpu.push_back(Made);
    if (Result.What != Same && Result.What != Outcome::Kind::Wrong) {
      if (!Doubt)
        Doubt = noted(Result, Made);
      return;
    }
    Report.Launches.push_back(Made.Text);
    RanWholeGrid |= !Made.Line.FirstBlocks;
    Report.Inferred |= !Made.Given;
    if (!Report.BlockThreads)
      Report.BlockThreads = Made.Line.Block.volume();
    for (const Note &Remark : Result.Notes)
      if (!is_contained(Report.Notes, Remark) && Made.Given)
        Report.Notes.push_back(Remark);
    if (Result.What != Same)
      this->Wrong = noted(Result, Made);
    if (Result.What == Same && Result.Steps > MostSteps) {
      MostSteps = Result.Steps;
      OlderUnseen.reset();
      if (Result.OlderUnseen)
        OlderUnseen =
            noted({Inconclusive, *Result.OlderUnseen + "; add a '// memlift-launch:' line that suits it"}, Made);
      LongestSame = Made;
    }
    erase_if(Unreached, [&](const RewrittenSite *Site) { return proves(Result.Uses, *Site, arch()); });
  }

  Error countConflicts(const CpuDevice &Cpu) {
    Expected<Job> Work = prepare(*LongestSame);
    if (!Work)
      return Work.takeError();
    Report.Conflicts = Cpu.countConflicts(*Work);
    // A launch that stays away from the tile says nothing about its padding.
    if (Report.Conflicts && !Report.Conflicts->Before.Actual)
      Report.Conflicts.reset();
    return Error::success();
  }

  unsigned arch() const { return Versions.Builds.front().Arch; }

  Error infer(CpuDevice &Cpu) {
    InferenceOptions Options{.Overlap = !Versions.AssumeDisjoint, .AnyLaunch = !Versions.Sites.empty()};
    Options.EveryBlock = any_of(Unreached, [](const RewrittenSite *Site) { return Site->Kind == SiteKind::WideCopy; });
    for (const GivenLaunch &Each : Given)
      Options.KnownBlocks.push_back(Each.Line.Block);
    const Inference Found = inferLaunches(Subject, Cpu.original(), Options);
    std::vector<Attempt> Attempts;
    Attempts.reserve(Found.Lines.size());
    for (const LaunchLine &Line : Found.Lines)
      Attempts.push_back({Line, printLaunchLine(Line)});
    for (const std::string &Limit : Found.Limits)
      Report.Notes.push_back({Source.Where, Limit});
    const bool HadLaunch = !Report.Launches.empty();
    if (Error Failure = runAttempts(Cpu, Attempts))
      return Failure;

    const bool Unmodelled = Found.Obstacle && Found.Obstacle->What == cpu::Fault::Kind::Unmodelled;
    if (Doubt || (!Unmodelled && (Found.Works || HadLaunch)))
      return Error::success();
    Doubt = {Outcome::Kind::Inconclusive, "none makes it fill its tiles and write a result of its own"};
    if (Found.Obstacle)
      Doubt = noted(originalFault(*Found.Obstacle, *Versions.Kernels), {{}, Found.ObstacleLaunch});
    if (!Unmodelled)
      Doubt->Reason = "no launch could be inferred, so add a '// memlift-launch:' line; of those tried, " +
                      (Found.Obstacle ? "on the likeliest " + Doubt->Reason : Doubt->Reason);
    for (const std::string &Limit : Found.Limits)
      Doubt->Notes.push_back({Source.Where, Limit});
    return Error::success();
  }

  void blameUnreadTile(const Tile &Unread) {
    Doubt = {Outcome::Kind::UnreadTile,
             "the tile '" + Unread.Name +
                 "' is never read, so nvcc deleted the original's copy and there is nothing to compare",
             {{Unread.Where, "the tile is declared here"}}};
  }

  /// Why launches that found nothing wrong are still not enough.
  std::optional<Outcome> shortfall() const {
    if (Report.Launches.empty())
      return Rejected.value_or(Outcome{Outcome::Kind::Inconclusive, "no launch ran"});
    if (Unreached.empty())
      return OlderUnseen;
    const RewrittenSite &Site = *Unreached.front();
    const Proof Needed = proofOf(Site, arch());
    Outcome Result{Outcome::Kind::Inconclusive,
                   formatv("no launch ran the rewritten {0}{1}; add a '// memlift-launch:' line that does", Needed.Noun,
                           Needed.Manner),
                   {{{Site.File, Site.FirstLine}, formatv("the {0} is here, in the rewritten file", Needed.Noun)}}};
    append_range(Result.Notes, Report.Notes);
    return Result;
  }

  const Comparison &Versions;
  const PairedKernel &Subject;
  const Kernel &Source;
  ArrayRef<GivenLaunch> Given;
  bool Wanted = false, Padded = false;

  KernelVerdict Report;
  std::vector<const RewrittenSite *> Unreached;
  std::vector<Attempt> ForGpu;
  std::optional<Attempt> LongestSame;
  uint64_t MostSteps = 0;
  bool OrderMatters = false, RanWholeGrid = false;
  std::optional<Outcome> Wrong;
  std::optional<Outcome> Doubt;       ///< What rules out `same`, whatever the other launches show.
  std::optional<Outcome> OlderUnseen; ///< If LongestSame did not count in an older build. A shorter one may do nothing.
  std::optional<Outcome> Rejected;    ///< The first launch that did not count.
};

/// The check of one translation unit.
class FileCheck {
public:
  FileCheck(const Comparison &Versions, GivenLaunches Lines)
      : Versions(Versions), Pairs(*Versions.Kernels, Versions.Builds), Given(std::move(Lines)) {
    for (const PairedKernel &Each : Pairs.Kernels)
      if (KernelCheck Made(Versions, Each, Given[Each.Source]); Made.wanted())
        Kernels.push_back(std::move(Made));
  }

  Error runOnCpu() {
    Expected<std::unique_ptr<CpuDevice>> Cpu = CpuDevice::load(Versions);
    if (!Cpu)
      return Cpu.takeError();
    for (KernelCheck &Each : Kernels)
      if (Error Failure = Each.runOnCpu(**Cpu))
        return Failure;
    return Error::success();
  }

  Expected<std::vector<Job>> gpuJobs() {
    std::vector<Job> Jobs;
    for (KernelCheck &Each : Kernels)
      if (Error Failure = Each.gpuJob().moveInto(Jobs.emplace_back()))
        return Failure;
    return Jobs;
  }

  Error runOnGpu(Device &Gpu) {
    Expected<std::vector<Job>> Jobs = gpuJobs();
    if (!Jobs)
      return Jobs.takeError();
    Expected<std::vector<std::vector<Outcome>>> Outcomes = Gpu.compare(*Jobs);
    if (!Outcomes)
      return Outcomes.takeError();
    for (const auto &[Each, Results] : zip(Kernels, *Outcomes))
      Each.weighGpu(Results);
    return Error::success();
  }

  std::vector<KernelVerdict> verdicts(KernelVerdict (KernelCheck::*Judge)() const) const {
    std::vector<KernelVerdict> Result;
    Result.reserve(Kernels.size());
    for (const KernelCheck &Each : Kernels)
      Result.push_back((Each.*Judge)());
    // A rewrite of a template also changes the instantiations that only nvcc made.
    for (const Entry *Each : Pairs.Uncatalogued) {
      const std::string Name = qualifiedName(Each->Symbol);
      const auto IsSibling = [&](const KernelVerdict &Other) { return qualifiedName(Other.Symbol) == Name; };
      if (isSelected(Versions, Each->Symbol) && (Versions.Sites.empty() || any_of(Result, IsSibling)))
        Result.push_back({displayName(Each->Symbol),
                          Each->Symbol,
                          Each->Symbol,
                          Verdict::Unchecked,
                          "cpu",
                          "nvcc compiles this kernel but Clang does not, so its parameters are unknown",
                          {{Versions.Kernels->Declared.lookup(Name), "the kernel is declared here"}}});
    }
    return Result;
  }

private:
  const Comparison &Versions;
  Pairing Pairs;
  GivenLaunches Given;
  std::vector<KernelCheck> Kernels;
};

Expected<std::unique_ptr<FileCheck>> checkOnCpu(const Comparison &Versions) {
  Expected<GivenLaunches> Given = readGivenLaunches(*Versions.Kernels);
  if (!Given)
    return Given.takeError();
  auto Result = std::make_unique<FileCheck>(Versions, std::move(*Given));
  if (Error Failure = Result->runOnCpu())
    return Failure;
  return Result;
}

} // namespace

StringRef verdictName(Verdict Value) {
  return Value == Verdict::Same ? "same" : Value == Verdict::Wrong ? "wrong" : "unchecked";
}

Expected<std::vector<KernelVerdict>> check(const Comparison &Versions, DeviceChoice Device) {
  const bool UseGpu = Device != DeviceChoice::Cpu && gpu::gpuPresent();
  if (Device == DeviceChoice::Gpu && !UseGpu)
    return createStringError("--device=gpu needs an NVIDIA driver and a GPU, and this machine has none; use "
                             "--device=cpu, or 'memlift bundle' to check on another machine");
  Expected<std::unique_ptr<FileCheck>> File = checkOnCpu(Versions);
  if (!File)
    return File.takeError();
  if (GpuDevice Gpu(Versions, Device == DeviceChoice::Gpu); UseGpu)
    if (Error Failure = (*File)->runOnGpu(Gpu))
      return Failure;
  return (*File)->verdicts(&KernelCheck::verdict);
}

Expected<std::vector<KernelVerdict>> skipCheck(const Comparison &Versions) {
  // Nothing runs, so a bad launch line only costs the table its block size.
  return FileCheck(Versions, expectedToOptional(readGivenLaunches(*Versions.Kernels)).value_or(GivenLaunches()))
      .verdicts(&KernelCheck::skipped);
}

Expected<gpu::BundledFile> prepareBundle(const Comparison &Versions) {
  Expected<std::unique_ptr<FileCheck>> File = checkOnCpu(Versions);
  if (!File)
    return File.takeError();
  Expected<std::vector<Job>> Jobs = (*File)->gpuJobs();
  if (!Jobs)
    return Jobs.takeError();
  return GpuDevice(Versions).bundle(*Jobs);
}

} // namespace memlift
