// Holds the modules of every build, and compares a launch in each.
#include "tool/verify/Duel.h"
#include "tool/verify/Lines.h"
#include "tool/verify/Tally.h"

#include "llvm/ADT/SetOperations.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::checking {

Outcome originalFault(const cpu::Fault &Failure, const KernelCatalogue &Catalogue) {
  const auto Describe = [&](Outcome::Kind What, std::string Reason) {
    return Outcome{What, std::move(Reason), notesOn(Failure, "original", Catalogue)};
  };
  if (Failure.What == cpu::Fault::Kind::Unmodelled)
    return Describe(Outcome::Kind::Unmodelled, "the CPU cannot run the original: " + Failure.Message);
  if (Failure.What == cpu::Fault::Kind::StepLimit)
    return Describe(Outcome::Kind::TooLong, formatv("the original has not ended at the step limit of {0} instructions; "
                                                    "add a '// memlift-launch:' line on which it ends sooner",
                                                    CpuStepLimit));
  Outcome Result = Describe(Outcome::Kind::OriginalFails, "the original itself fails: " + Failure.Message);
  Result.Refuses = Failure.What == cpu::Fault::Kind::Trap || Failure.What == cpu::Fault::Kind::BadLaunch;
  return Result;
}

Expected<std::unique_ptr<CpuDevice>> CpuDevice::load(const Comparison &Versions) {
  std::unique_ptr<CpuDevice> Result(new CpuDevice(Versions));
  for (const BuildPair &Each : Versions.Builds) {
    Expected<cpu::Module> Original = cpu::Module::parse(Each.Original.Ptx);
    if (!Original)
      return Original.takeError();
    Expected<cpu::Module> Rewritten = cpu::Module::parse(Each.Rewritten.Ptx);
    if (!Rewritten)
      return Rewritten.takeError();
    Result->Builds.push_back({std::move(*Original), std::move(*Rewritten)});
  }
  return Result;
}

std::optional<Unoptimised> CpuDevice::unoptimised(const PairedKernel &Subject, size_t Build) {
  Loaded &Held = Builds[Build];
  if (!std::exchange(Held.TriedUnoptimised, true) && Versions.CompileUnoptimised)
    if (const auto Ptx = expectedToOptional(Versions.CompileUnoptimised(Versions.Builds[Build])))
      if (auto Code = expectedToOptional(cpu::Module::parse(*Ptx)))
        Held.Unoptimised.emplace(std::move(*Code),
                                 Pairing(*Versions.Kernels, BuildPair{Versions.Builds[Build].Arch, {*Ptx}, {*Ptx}}));
  if (!Held.Unoptimised)
    return std::nullopt;
  const PairedKernel &Paired = Held.Unoptimised->second.Kernels[Subject.Source - Versions.Kernels->Kernels.data()];
  return Paired.Problem.empty() ? std::optional(Unoptimised{Held.Unoptimised->first, Paired}) : std::nullopt;
}

bool CpuDevice::lostTile(const PairedKernel &Subject, const PairedKernel::Versions &Entries) const {
  return sum_of(map_range(Subject.Source->Tiles, [](const Tile &Each) { return Each.Bytes; })) >
         original(Entries.Build).facts(Entries.Original->Symbol)->StaticSharedBytes;
}

const std::pair<ComparandReader, ComparandReader> &CpuDevice::readers() {
  if (!Readers)
    Readers.emplace(Versions.Builds.front().Original.Ptx, Versions.Builds.front().Rewritten.Ptx);
  return *Readers;
}

Comparands CpuDevice::comparands(const PairedKernel &Subject) {
  Comparands Result;
  readers().first.read(Subject.Original->Symbol, Result);
  // The tests of a stream's range compare with the ends of a type, where the original's own arithmetic overflows.
  if (none_of(Versions.Sites, [](const RewrittenSite &Site) { return Site.Needs.Streams; }))
    readers().second.read(Subject.Builds.front().Rewritten->Symbol, Result);
  return Result;
}

std::set<Input> CpuDevice::stagedTables(const PairedKernel &Subject) {
  Comparands Before, After;
  readers().first.read(Subject.Original->Symbol, Before);
  readers().second.read(Subject.Builds.front().Rewritten->Symbol, After);
  return set_difference(Before.Tables, After.Tables);
}

Outcome CpuDevice::compare(const PairedKernel &Subject, const PreparedLaunch &Given, const Terms &How) {
  Outcome Main = duel(*this, Subject, Subject.Builds.front(), Given, How);
  if (Main.What != Outcome::Kind::Same)
    return Main;
  // Stages that do not fit on the GPU at hand leave the launch as it was.
  if (Entry OneStage = *Subject.Builds.front().Rewritten; OneStage.Host.Stages > 1 && !How.Only) {
    OneStage.Host.Stages = 1;
    Outcome Other = duel(*this, Subject, {0, Subject.Original, &OneStage}, Given, How);
    Other.Reason = "with room for only one stage, " + Other.Reason;
    if (Other.What != Outcome::Kind::Same)
      return Other;
  }
  for (const PairedKernel::Versions &Entries : drop_begin(Subject.Builds)) {
    Outcome Other = duel(*this, Subject, Entries, Given, How);
    Other.Reason = formatv("built for {0}, {1}", Versions.Builds[Entries.Build].target().name(), Other.Reason);
    if (is_contained({Outcome::Kind::Wrong, Outcome::Kind::Unmodelled, Outcome::Kind::TooSmall}, Other.What))
      return Other;
    // A launch may be one that an older architecture cannot run at all, which is no doubt about the rewrite.
    if (!Other.Refuses && (Other.What == Outcome::Kind::OriginalFails || Other.What == Outcome::Kind::TooLong))
      Main.OlderUnseen = Other.Reason;
  }
  return Main;
}

std::optional<std::pair<cpu::Run, cpu::Run>> CpuDevice::runAgain(const PairedKernel &Subject, const Launch &Given,
                                                                 cpu::Schedule Plan) const {
  const PairedKernel::Versions &Entries = Subject.Builds.front();
  Plan.StepLimit = 10 * CpuStepLimit;
  Plan.Tolerate = {cpu::Hazard::SameValueWrites};
  std::pair Runs(Entries.Original->run(original(), Given, Plan), Entries.Rewritten->run(rewritten(), Given, Plan));
  return Runs.first.Failure || Runs.second.Failure ? std::nullopt : std::optional(std::move(Runs));
}

std::optional<ConflictCount> CpuDevice::countConflicts(const PairedKernel &Subject, const Launch &Given) const {
  const auto Runs = runAgain(Subject, Given, {.CountWavefronts = true});
  if (!Runs)
    return std::nullopt;
  ConflictCount Result = compareConflicts(Runs->first, Runs->second, Versions);
  Result.Launch = Given.Text;
  return Result;
}

std::optional<TrafficCount> CpuDevice::countTraffic(const PairedKernel &Subject, const Launch &Given) const {
  const auto Runs = runAgain(Subject, Given, {.CountTraffic = true});
  if (!Runs)
    return std::nullopt;
  TrafficCount Result = compareTraffic(Runs->first, Runs->second, Versions);
  Result.Counts.Launch = Given.Text;
  return Result;
}

} // namespace memlift::checking
