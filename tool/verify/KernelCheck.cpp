#include "tool/verify/KernelCheck.h"

#include "rules/cost/Occupancy.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::checking {
namespace {

using Role = InferredLaunch::Role;

constexpr unsigned MaxGrowths = 12;
/// A line on which the original uses little says nothing about the stages of a rewrite.
constexpr double MaxSharedFactor = 8;
/// A launch that takes less than this share of the kernel's longest is there for the check.
constexpr double LeastTellingShare = 0.1;

Outcome noted(Outcome Result, const Attempt &Made) {
  Result.Notes.push_back(Made.howToReproduce());
  return Result;
}

bool isOffset(const Term &Value) { return Value.Offset || Value.Advance || any_of(Value.Items, isOffset); }

/// Returns whether a term has the tag.
bool grow(MutableArrayRef<Term> Terms, int Tag, int64_t Elements) {
  return any_of(Terms, [&](Term &Each) {
    if (Each.Tag == Tag)
      Each.Count = Elements;
    return Each.Tag == Tag || grow(Each.Items, Tag, Elements);
  });
}

} // namespace

KernelCheck::KernelCheck(const Comparison &Versions, const PairedKernel &Subject, ArrayRef<GivenLaunch> Given)
    : Versions(Versions), Subject(Subject), Source(*Subject.Source), Given(Given), Sites(Versions, Subject) {
  Padded = Sites.awaits(&SiteProof::CutsConflicts);
  Wanted = isSelected(Versions, Source.Symbol) && (Versions.Sites.empty() || !Sites.unproved().empty());
  Report = {displayName(Source.Symbol), Source.Symbol, Subject.Original ? Subject.Original->Symbol : ""};
  Report.Device = "cpu";
  describeShape();
  if (!Subject.Problem.empty())
    Doubt = {Outcome::Kind::Inconclusive, Subject.Problem};
}

void KernelCheck::describeShape() {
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

/// Finds the attributes of a launch that matter to this kernel, and that nothing states.
void KernelCheck::readAttributes(const CpuDevice &Cpu) {
  const cpu::KernelFacts Before = *Cpu.original().facts(Subject.Original->Symbol);
  const cpu::KernelFacts After = *Cpu.rewritten().facts(Subject.Builds.front().Rewritten->Symbol);
  ClusterIsOpen = (Before.DependsOnLaunchCluster || After.DependsOnLaunchCluster) && Before.Cluster == Dim3() &&
                  After.Cluster == Dim3();
  ClusterUnknown = ClusterIsOpen;
  DynamicSharedUnknown =
      Before.UsesDynamicShared && After.StaticSharedBytes > Before.StaticSharedBytes && Given.empty() &&
      (Source.Sites.empty() || any_of(Source.Sites, [](const LaunchSite &Site) { return !Site.SharedBytes; }));
}

Error KernelCheck::runOnCpu(CpuDevice &Cpu, Inferring Infer) {
  if (Doubt)
    return Error::success();
  Sites.readCode(Cpu);
  readAttributes(Cpu);
  if (Versions.Sites.empty())
    ByHand.emplace(Cpu, Subject, Given);
  if (Error Failure = runGiven(Cpu))
    return Failure;
  Report.LinesSuffice = !Report.Launches.empty() && !ClusterUnknown && !Sites.shortfall();
  // If the original fails on all that the user asked for, that is the news; other launches would only hide it.
  const bool Settled = Wrong || Doubt || (Report.Launches.empty() && Rejected);
  if (!Settled && (Infer == Inferring::Always || (Infer == Inferring::IfLinesFallShort && !Report.LinesSuffice)))
    if (Error Failure = infer(Cpu))
      return Failure;
  if (Busiest && !Wrong)
    if (Error Failure = countTraffic(Cpu))
      return Failure;
  return Padded && LongestSame && !Wrong ? countConflicts(Cpu) : Error::success();
}

Error KernelCheck::runGiven(CpuDevice &Cpu) {
  std::vector<Dim3> Clusters = ClusterIsOpen ? knownClusters(Source, linesOf(Given)) : std::vector<Dim3>();
  if (ClusterIsOpen && Clusters.empty())
    Clusters = {{2}};
  for (const GivenLaunch &Each : Given) {
    std::vector<Attempt> Attempts = inClusters(Each, Clusters);
    Attempts.insert(Attempts.begin(), {Each.Line, Each.Comment->Text, &Each});
    for (Attempt &Made : Attempts) {
      Made.GpuOnly = isTooLargeForCpu(Each);
      if (Made.GpuOnly)
        ForGpu.push_back(Made);
      else if (Error Failure = run(Cpu, Made))
        return Failure;
    }
  }
  return Error::success();
}

Expected<PreparedLaunch> KernelCheck::prepare(const Attempt &Made) const {
  Expected<PreparedLaunch> Prepared = Subject.prepare(Made.Line, Contents::Seeded);
  if (Prepared)
    Prepared->Plain.Text = Made.Text;
  return Prepared;
}

/// The rewrite is held to the bytes that the original's source reads, so an inferred buffer may grow past them.
Expected<Outcome> KernelCheck::compare(CpuDevice &Cpu, Attempt &Made) {
  Terms How{.Inferred = !Made.Given, .NaNsAgree = Made.Why == Role::Extreme};
  // With atomics, only several schedules tell which results depend on the order.
  if (Made.Why != Role::Core && !Subject.Original->UsesAtomics)
    How.Only = Report.Launches.size() % 2 ? cpu::Schedule::Order::Backward : cpu::Schedule::Order::Forward;
  for (unsigned Growths = 0; Growths < MaxGrowths; ++Growths) {
    Expected<PreparedLaunch> Prepared = prepare(Made);
    if (!Prepared)
      return Prepared.takeError();
    Outcome Result = Cpu.compare(Subject, *Prepared, How);
    if (Result.Strays && ByHand && Growths + 1 < MaxGrowths && ByHand->admit(Result, *Prepared, Made, How))
      continue;
    if (Result.DynamicSharedWanted && !Made.Given && ByHand && ByHand->hostSizesSharedMemory()) {
      if (ByHand->giveSharedMemory(Result.DynamicSharedWanted, Made))
        continue;
      return Outcome{Outcome::Kind::Inconclusive, "the rewrite needs more dynamic shared memory than a launch has by "
                                                  "default; add a '// memlift-launch:' line that gives it"};
    }
    if (Result.What != Outcome::Kind::TooSmall)
      return Result.What == Outcome::Kind::Same ? checkRegisters(Made.Line.Block).value_or(Result) : Result;
    const BufferOrigin &Origin = Prepared->Origins[Result.Needed.first];
    const int64_t Elements = alignTo(4 * (Result.Needed.second / Origin.Element->Size + 1), 1024);
    if (Origin.Tag < 0 || Result.Needed.second > MaxBufferBytes || !grow(Made.Line.Arguments, Origin.Tag, Elements))
      break;
    Made.Text = printLaunchLine(Made.Line);
  }
  return Outcome{Outcome::Kind::Inconclusive,
                 "the original's source reads beyond any inferred buffer; add a '// memlift-launch:' line"};
}

Error KernelCheck::run(CpuDevice &Cpu, Attempt Made) {
  if (Wrong)
    return Error::success();
  const bool LongTable = ByHand && ByHand->outgrowsTable(Made.Line);
  Expected<Outcome> Result = compare(Cpu, Made);
  if (!Result)
    return Result.takeError();
  if (LongTable && Result->OverrunsTile) {
    noteOnce(NotedTable, "with a longer table", *Result, Made);
    return Error::success();
  }
  // An inferred grid may cover only part of the sizes, and a rewrite by hand may read what the next block reads too.
  for (const unsigned Factor : {2, 4}) {
    const bool Suspect = Result->Strays && !Made.Given && Versions.Sites.empty();
    const std::optional<LaunchLine> Larger =
        Suspect ? onLargerGrid(Subject, Cpu.original(), Made.Line, Factor) : std::nullopt;
    if (!Larger)
      break;
    Attempt Covering{*Larger, printLaunchLine(*Larger), nullptr, Made.Why};
    Expected<Outcome> Again = compare(Cpu, Covering);
    if (!Again)
      return Again.takeError();
    if (Again->What == Outcome::Kind::Same) {
      *Result = std::move(*Again);
      Made = std::move(Covering);
    }
  }
  weighCpu(*Result, Made);
  return Error::success();
}

std::optional<Outcome> KernelCheck::checkRegisters(const Dim3 &Block) const {
  for (const RegisterUse &Use : registersOf(Versions, Subject))
    if (const unsigned Most = largestBlock(Use.After);
        Block.volume() > Most && Block.volume() <= largestBlock(Use.Before))
      return Outcome{
          Outcome::Kind::Wrong,
          formatv("the launch would fail: on {0} the rewrite takes {1} registers, which allow a block of {2} "
                  "threads and not of {3}, where the original takes {4}",
                  Use.Arch.name(), Use.After, Most, Block.volume(), Use.Before)};
  return std::nullopt;
}

void KernelCheck::weighCpu(const Outcome &Result, const Attempt &Made) {
  using enum Outcome::Kind;
  const bool OrderMatters = !Result.Unordered.empty();
  if (!Report.LinesSuffice)
    Report.Unordered.insert(Result.Unordered.begin(), Result.Unordered.end());
  if (Result.What == TooLong && Made.Given && isLarge(*Made.Given)) {
    ForGpu.emplace_back(Made).GpuOnly = true;
    return;
  }
  if (Result.What == Outcome::Kind::Wrong && excuse(Result, Made))
    return;
  // Launches with less work, or with zeros for data, may agree where these do not, and that says little.
  if (Result.What == Inconclusive && OrderMatters && !Made.Given && Made.Why == Role::Core && !Report.LinesSuffice)
    Incomparable = noted(Result, Made);
  if (Result.What == OriginalFails || Result.What == Inconclusive) {
    if (!Rejected)
      Rejected = noted(Result, Made);
    if (Made.Given && Made.Text == Made.Given->Comment->Text)
      Report.Notes.push_back(Made.note("this launch does not count: " + Result.Reason));
    return;
  }
  // A GPU times each launch, so it gets inferred ones only where they have to stand in for launch lines.
  // It also keeps the bits of a NaN, which two right versions need not agree on.
  const bool Comparable = !OrderMatters || (Made.Given && Subject.Original->AddsFloatsAtomically);
  if (Result.What != TooLong && Comparable && !Report.LinesSuffice && Made.Why != Role::Extreme)
    ForGpu.push_back(Made);
  if (Result.What == Same || Result.What == Outcome::Kind::Wrong)
    count(Result, Made);
  else if (!Doubt)
    Doubt = noted(Result, Made);
}

bool KernelCheck::noteOnce(bool &Noted, const std::string &When, const Outcome &Difference, const Attempt &Made) {
  if (!std::exchange(Noted, true))
    Report.Notes.push_back(
        Made.note("the versions would differ " + When + ", which nothing asks for (" + Difference.Reason + ")"));
  return true;
}

/// A rewrite by hand may share out the work differently, or be made for the block and the alignment that its program
/// has. memlift's own are not.
bool KernelCheck::excuse(const Outcome &Difference, const Attempt &Made) {
  if (!Versions.Sites.empty())
    return false;
  const auto SetDoubt = [&](const std::string &Why) {
    if (!Doubt)
      Doubt = noted({Outcome::Kind::Inconclusive, Why + ": " + Difference.Reason, Difference.Notes}, Made);
    return true;
  };
  if (Made.Line.FirstBlocks)
    return SetDoubt(
        "the versions differ on the first blocks, which is no error if they share out the work differently; "
        "add a '// memlift-launch:' line for a whole grid, and check on a GPU");
  if (Difference.Misaligned && MayAssumeAlignment)
    return noteOnce(NotedAlignment, "with a misaligned pointer", Difference, Made);
  if (Made.Why != Role::OtherBlock)
    return false;
  const std::string Block = printShape(Made.Line.Block);
  // The host chooses the block as it runs, or nothing is seen of the host and both versions are written for any.
  const Entry &Before = *Subject.Original, &After = *Subject.Builds.front().Rewritten;
  const bool AnyBlock = Source.Sites.empty() ? Before.UsesBlockSize && After.UsesBlockSize && !After.Bounds
                                             : any_of(Source.Sites, [](const LaunchSite &Site) { return !Site.Block; });
  if (!Before.Bounds && AnyBlock)
    return false;
  if (!Before.Bounds && Given.empty() && Source.Sites.empty())
    return SetDoubt("nothing states the block, so add a '// memlift-launch:' line; the versions differ in blocks of " +
                    Block);
  return noteOnce(NotedOtherBlock, "in blocks of " + Block, Difference, Made);
}

void KernelCheck::count(const Outcome &Result, const Attempt &Made) {
  Report.Launches.push_back(Made.Text);
  RanWholeGrid |= !Made.Line.FirstBlocks;
  Report.Inferred |= !Made.Given;
  if (!Report.BlockThreads)
    Report.BlockThreads = Made.Line.Block.volume();
  if (const std::optional<Dim3> &Cluster = Made.Line.Cluster)
    ClusterUnknown &= Cluster->volume() == 1 && !is_contained(knownClusters(Source, linesOf(Given)), *Cluster);
  if (Result.What == Outcome::Kind::Wrong) {
    Wrong = noted(Result, Made);
    if ((Report.LinesSuffice || Made.Why == Role::Extreme) && Versions.Sites.empty())
      Wrong->Notes.push_back({{},
                              "that launch was inferred; if your program cannot make it, say so with __builtin_assume, "
                              "or pass --no-infer"});
    return;
  }
  if (!Incomparable || Made.Why == Role::Core)
    Sites.add(Result);
  if (Made.Given && Result.DynamicSharedUsed && Versions.Sites.empty())
    SharedFactor =
        std::max(SharedFactor, std::min(double(Made.Line.SharedBytes) / Result.DynamicSharedUsed, MaxSharedFactor));
  for (const Note &Remark : Result.Notes)
    if (!is_contained(Report.Notes, Remark) && Made.Given)
      Report.Notes.push_back(Remark);
  const bool Streams = !Sites.streams().empty() || (ByHand && Source.Tiles.empty());
  if (const std::pair Work(Sites.streamsIn(Result), Result.Steps);
      Streams && Work > MostWork && !Report.LinesSuffice && Made.Why == Role::Core) {
    MostWork = Work;
    Busiest = Made;
  }
  if (Result.Steps > MostSteps && !Report.LinesSuffice && Made.Why != Role::OtherBlock) {
    MostSteps = Result.Steps;
    OlderUnseen.reset();
    if (Result.OlderUnseen)
      OlderUnseen = noted(
          {Outcome::Kind::Inconclusive, *Result.OlderUnseen + "; add a '// memlift-launch:' line that suits it"}, Made);
    LongestSame = Made;
  }
}

Error KernelCheck::countConflicts(const CpuDevice &Cpu) {
  Expected<PreparedLaunch> Prepared = prepare(*LongestSame);
  if (!Prepared)
    return Prepared.takeError();
  Report.Conflicts = Cpu.countConflicts(Subject, Prepared->Plain);
  // A launch that stays away from the tile says nothing about its padding.
  if (Report.Conflicts && !Report.Conflicts->Before.Actual)
    Report.Conflicts.reset();
  return Error::success();
}

Error KernelCheck::countTraffic(const CpuDevice &Cpu) {
  Expected<PreparedLaunch> Prepared = prepare(*Busiest);
  if (!Prepared)
    return Prepared.takeError();
  Report.Traffic = Cpu.countTraffic(Subject, Prepared->Plain);
  return Error::success();
}

InferenceOptions KernelCheck::inferenceOptions(CpuDevice &Cpu) const {
  InferenceOptions Options{.Given = linesOf(Given),
                           .GivenSuffice = Report.LinesSuffice,
                           .Compared = Cpu.comparands(Subject),
                           .Overlap = !Versions.AssumeDisjoint || Sites.awaits(&SiteProof::NeedsOverlap),
                           .OverlapAnyTypes = Sites.awaits(&SiteProof::NeedsOverlap),
                           .AnyLaunch = !Versions.Sites.empty(),
                           .EveryBlock = Sites.awaits(&SiteProof::VariesByBlock),
                           .VaryCluster = ClusterIsOpen,
                           .SharedFactor = SharedFactor};
  for (const RewrittenSite *Site : Sites.streams())
    Options.Batch = std::max(Options.Batch.value_or(0), Site->Needs.Trips);
  std::set<unsigned> Sizes;
  unsigned Largest = largestBlock(0);
  for (const RegisterUse &Use : registersOf(Versions, Subject)) {
    const unsigned Before = largestBlock(Use.Before), After = largestBlock(Use.After);
    if (After < Before)
      Sizes.insert(std::min<unsigned>(Before, NextPowerOf2(After)));
    Largest = std::min(Largest, Before);
  }
  // An array with a slot for each thread or warp may be too short for only the largest blocks.
  if (ByHand && Subject.Original->UsesBlockSize && !Subject.Original->Bounds)
    Sizes.insert(bit_floor(Largest));
  append_range(Options.BlockSizes, Sizes);
  return Options;
}

Error KernelCheck::runInferred(CpuDevice &Cpu, const Inference &Found) {
  for (const auto &[Line, Why] : Found.Launches) {
    const std::string Text = printLaunchLine(Line);
    if (any_of(Given, [&](const GivenLaunch &Each) { return printLaunchLine(Each.Line) == Text; }) ||
        is_contained(Report.Launches, Text))
      continue;
    if (Error Failure = run(Cpu, {Line, Text, nullptr, Why}))
      return Failure;
  }
  return Error::success();
}

Error KernelCheck::infer(CpuDevice &Cpu) {
  const InferenceOptions Options = inferenceOptions(Cpu);
  // A rewrite that tests a pointer means to handle any.
  const auto IsTested = [&](const Input &Place) {
    return Place.Variable.empty() && Place.Part.Argument < Source.Parameters.size() &&
           Source.Parameters[Place.Part.Argument].Type->What == DataType::Kind::Pointer;
  };
  MayAssumeAlignment = !Given.empty() && none_of(make_first_range(Options.Compared.OfValue), IsTested) &&
                       none_of(Given, [](const GivenLaunch &Each) { return any_of(Each.Line.Arguments, isOffset); });
  const bool HadLaunch = !Report.Launches.empty();
  Inference Found = inferLaunches(Subject, Cpu.original(), Options);
  if (Error Failure = runInferred(Cpu, Found))
    return Failure;
  // Without its tile, the compiled original runs clean in blocks that its source is not made for.
  if (!Wrong && !Doubt && (Report.Launches.empty() || Sites.shortfall()) &&
      Cpu.lostTile(Subject, Subject.Builds.front()))
    if (const std::optional<Unoptimised> Plain = Cpu.unoptimised(Subject))
      if (Error Failure = runInferred(Cpu, inferLaunches(Plain->Subject, Plain->Code, Options)))
        return Failure;

  const bool Unmodelled = Found.Obstacle && Found.Obstacle->What == cpu::Fault::Kind::Unmodelled;
  const Attempt Blocked{{}, Found.ObstacleLaunch};
  if (Report.LinesSuffice) {
    if (Unmodelled)
      Report.Notes.push_back(
          Blocked.note("the CPU cannot run the original on an inferred launch, since " + Found.Obstacle->Message));
    return Error::success();
  }
  for (const std::string &Limit : Found.Limits)
    Report.Notes.push_back({Source.Where, Limit});
  if (Doubt || (!Unmodelled && (Found.Works || HadLaunch)))
    return Error::success();
  Doubt = {Outcome::Kind::Inconclusive, "none makes it fill its tiles and write a result of its own"};
  if (Found.Obstacle)
    Doubt = noted(originalFault(*Found.Obstacle, *Versions.Kernels), Blocked);
  if (!Unmodelled)
    Doubt->Reason = "no launch could be inferred, so add a '// memlift-launch:' line; of those tried, " +
                    (Found.Obstacle ? "on the likeliest " + Doubt->Reason : Doubt->Reason);
  for (const std::string &Limit : Found.Limits)
    Doubt->Notes.push_back({Source.Where, Limit});
  return Error::success();
}

Expected<Job> KernelCheck::gpuJob() {
  // But for the rounding of sums, the GPU cannot tell a result that depends on the order of threads from a wrong one.
  // It also runs all of a grid's blocks, which would overrun buffers that were sized for the first few.
  const bool Comparable = Report.Unordered.empty() || Subject.Original->AddsFloatsAtomically;
  erase_if(ForGpu, [&](const Attempt &Each) { return (!Comparable && Each.GpuOnly) || Each.Line.FirstBlocks; });
  Job Work{.Subject = &Subject, .Unordered = Report.Unordered};
  for (const Attempt &Each : ForGpu)
    if (Error Failure = prepare(Each).moveInto(Work.Launches.emplace_back()))
      return Failure;
  return Work;
}

void KernelCheck::weighGpu(ArrayRef<Outcome> Outcomes) {
  double Longest = 0;
  for (const Outcome &Result : Outcomes)
    Longest = std::max(Longest, Result.RewrittenMicroseconds > 0 ? Result.OriginalMicroseconds.value_or(0) : 0);
  std::pair<double, double> Weightiest;
  for (const auto &[Result, Made] : zip(Outcomes, ForGpu)) {
    if (Wrong)
      return;
    if (Result.What == Outcome::Kind::Inconclusive) {
      Report.Notes.push_back(Made.note("skipped " + Result.Reason));
      continue;
    }
    Report.Device = "gpu";
    if (Result.What == Outcome::Kind::Wrong)
      Wrong = noted(Result, Made);
    else if (Result.WithinSpread)
      Report.Notes.push_back(Made.note(Result.Reason)); // It gives a time, but is too weak to count as a check.
    else if (Made.GpuOnly)
      Report.Launches.push_back(Made.Text);
    if (!(Result.OriginalMicroseconds > 0 && Result.RewrittenMicroseconds > 0))
      continue;
    // A launch that was inferred is too small to show a gain at real sizes.
    const std::string Speed = Made.Given || Result.Speed == "slower" ? Result.Speed : "";
    const double Time = *Result.OriginalMicroseconds, Speedup = Time / *Result.RewrittenMicroseconds;
    const double Lost = Speed == "slower" && Time >= LeastTellingShare * Longest ? 1 - Speedup : 0;
    if (std::pair(Lost, Time) > Weightiest) {
      Weightiest = {Lost, Time};
      std::tie(Report.Speedup, Report.Speed, Report.TimedOn) = std::tie(Speedup, Speed, Result.TimedOn);
    }
  }
}

KernelVerdict KernelCheck::skipped() const {
  KernelVerdict Result = Report;
  Result.Reason = "not run, because of --no-verify";
  return Result;
}

KernelVerdict KernelCheck::verdict() const {
  KernelVerdict Result = Report;
  const std::optional<Outcome> Cause = Wrong ? Wrong : Doubt ? Doubt : shortfall();
  Result.Result = Wrong ? Verdict::Wrong : Cause ? Verdict::Unchecked : Verdict::Same;
  if (Cause) {
    Result.Reason = Cause->Reason;
    if (Cause->What == Outcome::Kind::OriginalFails && !Given.empty() && !Doubt)
      Result.Reason += "; mend the kernel or its launch line";
    if (Cause->What == Outcome::Kind::Unmodelled)
      Result.Reason += "; only launch lines that avoid it can settle this";
    Result.Notes = Cause->Notes;
    return Result;
  }
  const size_t Count = Result.Launches.size();
  Result.Reason = formatv("every byte is the same on {0} {1}", Count, Count == 1 ? "launch" : "launches");
  if (!RanWholeGrid)
    Result.Notes.push_back({Source.Where, "only the first blocks of the grid ran"});
  if (ByHand)
    for (const size_t Argument : ByHand->Guessed)
      Result.Notes.push_back(
          {Source.Where, "'" + Source.Parameters[Argument].Name +
                             "' was taken to be as long as the rewrite needs, since the data decides "
                             "what the original touches of it; a launch line states its length"});
  if (Result.Device == "cpu")
    for (const Attempt &Each : ForGpu)
      if (Each.GpuOnly)
        Result.Notes.push_back({Each.Given->Comment->Where, "this launch is too large for the CPU, and was not run"});
  return Result;
}

std::optional<Outcome> KernelCheck::shortfall() const {
  const auto Because = [](StringRef Reason) { return Outcome{Outcome::Kind::Inconclusive, Reason.str()}; };
  if (Report.Launches.empty())
    return Rejected.value_or(
        Because("no launch ran; add a '// memlift-launch:' line that is small enough for the CPU"));
  std::optional<Outcome> Result = Sites.shortfall();
  if (Incomparable && (Result || Versions.Sites.empty()))
    return Incomparable;
  if (!Result && ClusterUnknown)
    Result = Because("the host sets its cluster's shape, and only clusters of one block ran; add a '// "
                     "memlift-launch:' line with 'cluster N'");
  if (!Result && DynamicSharedUnknown)
    Result = Because("the rewrite takes more static shared memory, which leaves less for a dynamic size that nothing "
                     "states; add a '// memlift-launch:' line with the largest");
  if (!Result)
    return OlderUnseen;
  append_range(Result->Notes, Report.Notes);
  return Result;
}

} // namespace memlift::checking
