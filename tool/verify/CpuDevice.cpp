// Runs both versions of a kernel on one launch under several schedules, and decides whose fault a difference is.
#include "rules/Occupancy.h"
#include "tool/verify/Conflicts.h"
#include "tool/verify/Device.h"
#include "tool/verify/launch/Values.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace memlift::checking {
namespace {

using Landing = cpu::Schedule::Landing;
using Order = cpu::Schedule::Order;
using Mask = std::vector<std::vector<bool>>;

/// Both versions run under the first two, and the rewrite under the third as well. The original runs under all before
/// a difference is blamed on the rewrite.
constexpr size_t CommonSchedules = 2, RewriteSchedules = 3, AllSchedules = 10;

/// Notes for the frames in the user's files. The outermost is always one, unless it is a helper of ours.
void addFrames(const cpu::SourceChain &Chain, StringRef Message, const KernelCatalogue &Catalogue,
               std::vector<Note> &Notes) {
  for (const cpu::SourceLine &Frame : Chain) {
    const std::string File = realPath(Frame.File);
    const bool IsUsers = Catalogue.UserFiles.contains(File) ||
                         sys::path::parent_path(Frame.File) == sys::path::parent_path(Chain.back().File);
    if (IsUsers && Frame.Line && sys::path::filename(File) != "memlift.cuh")
      Notes.push_back({{File, Frame.Line}, std::exchange(Message, "called from here").str()});
  }
}

Outcome describeFault(Outcome::Kind What, std::string Reason, StringRef Version, const cpu::Fault &Failure,
                      const KernelCatalogue &Catalogue) {
  Outcome Result{What, std::move(Reason)};
  addFrames(Failure.Where, ("the " + Version + " stops here").str(), Catalogue, Result.Notes);
  addFrames(Failure.Other, "the other access is here", Catalogue, Result.Notes);
  return Result;
}

/// The thread and the access of a bad address, without the clause on what is bad about it.
StringRef accessOf(const cpu::Fault &Failure) { return StringRef(Failure.Message).rsplit(", which").first; }

const Variable *findVariable(ArrayRef<Variable> Variables, StringRef Name) {
  const std::string Wanted = portableName(Name);
  const auto *Found = find_if(Variables, [&](const Variable &Each) { return portableName(Each.Name) == Wanted; });
  return Found == Variables.end() ? nullptr : Found;
}

/// One launch of one kernel in one build.
class Duel {
public:
  Duel(const Job &Work, const PreparedLaunch &Given, const PairedKernel::Versions &Entries,
       const std::pair<cpu::Module, cpu::Module> &Modules, const Comparison &Versions)
      : Work(Work), Source(*Work.Subject->Source), Given(Given), Entries(Entries), Modules(Modules),
        Catalogue(*Versions.Kernels), LeastAlignment(!Versions.Sites.empty()) {}

  Outcome decide() {
    if (auto Failure = runOriginal(CommonSchedules))
      return *Failure;
    if (auto Failure = checkSharedBytes())
      return *Failure;
    Outcome Result = runRewrite();
    if (Result.What == Outcome::Kind::Wrong) {
      const size_t Known = Unsteady.size() + AccessesVary + PrintsVary;
      if (auto Failure = runOriginal(AllSchedules))
        return *Failure;
      if (Unsteady.size() + AccessesVary + PrintsVary != Known)
        Result = runRewrite();
    }
    Result.OrderMatters = !Unsteady.empty();
    Result.Steps = Originals.front().Steps;
    if (Result.What == Outcome::Kind::Same)
      for (const cpu::Fault &Benign : Originals.front().Tolerated)
        addFrames(Benign.Where, "in the original, threads race to store the same value: " + Benign.Message, Catalogue,
                  Result.Notes);
    return Result;
  }

private:
  /// The final bytes of a buffer or device variable.
  struct Memory {
    std::string Name;
    const DataType *Element = nullptr;
    ArrayRef<uint8_t> Data;
  };

  /// The buffers, then each variable that the original can reach. One that this run cannot reach has no data.
  std::vector<Memory> memoryAfter(const cpu::Run &Done) const {
    static const DataType Byte{DataType::Kind::Unsigned};
    std::vector<Memory> Result;
    for (const auto &[Index, Data] : enumerate(Done.Buffers))
      Result.push_back({Given.Plain.Buffers[Index].Name, Given.Origins[Index].Element, Data});
    for (const Variable &Each : Originals.front().Variables) {
      Memory &Made = Result.emplace_back(Memory{portableName(Each.Name), &Byte});
      const auto Declared = find_if(Source.Variables, [&](const DeviceVariable &V) { return V.Name == Made.Name; });
      if (Declared != Source.Variables.end())
        Made.Element = Declared->Type->What == DataType::Kind::Array ? Declared->Type->Element : Declared->Type;
      if (const Variable *Found = findVariable(Done.Variables, Each.Name))
        Made.Data = Found->Data;
      else if (Declared == Source.Variables.end())
        Made.Data = Each.Data; // It has an initialiser that we do not know: a table that the rewrite does without.
      else if (const Variable *Seeded = findVariable(Given.Plain.Variables, Each.Name))
        Made.Data = Seeded->Data;
      else
        Made.Data = Zeros.emplace_back(Each.Data.size());
    }
    return Result;
  }

  cpu::Schedule schedule(size_t Index) const {
    return {.Copies = Index % 2 ? Landing::Early : Landing::Late,
            .Threads = Index == 0   ? Order::Forward
                       : Index == 1 ? Order::Backward
                                    : Order::Shuffled,
            .Seed = Index,
            .StepLimit = CpuStepLimit,
            .Tolerate = {cpu::Hazard::SameValueWrites},
            .LeastAlignment = LeastAlignment};
  }

  std::optional<Outcome> checkSharedBytes() const {
    const uint64_t Dynamic = Given.Plain.SharedBytes;
    const uint64_t Before = Modules.first.facts(Entries.Original->Symbol)->StaticSharedBytes + Dynamic;
    const uint64_t After = Modules.second.facts(Entries.Rewritten->Symbol)->StaticSharedBytes + Dynamic;
    if (Before > SharedMemoryLimit || After <= SharedMemoryLimit)
      return std::nullopt;
    return Outcome{Outcome::Kind::Wrong,
                   formatv("the launch would fail: the rewrite needs {0} bytes of shared memory, above the default "
                           "limit of {1}, where the original needs {2}",
                           After, SharedMemoryLimit, Before)};
  }

  std::optional<Outcome> runOriginal(size_t Schedules) {
    while (Originals.size() < Schedules) {
      cpu::Run Done = Modules.first.run(Entries.Original->Symbol, Given.Plain, schedule(Originals.size()));
      // An original that leans on where its tiles happen to lie cannot be held to more.
      if (Done.Failure && Done.Failure->What == cpu::Fault::Kind::Misaligned && std::exchange(LeastAlignment, false))
        continue;
      if (Done.Failure)
        return originalFault(*Done.Failure, Catalogue);
      Originals.push_back(std::move(Done));
      AccessesVary |= Originals.back().Touched != Originals.front().Touched;
      PrintsVary |= Originals.back().Printed != Originals.front().Printed;
      const std::vector<Memory> First = memoryAfter(Originals.front()), Last = memoryAfter(Originals.back());
      for (size_t Index = 0; Index < First.size(); ++Index)
        if (First[Index].Data != Last[Index].Data)
          Unsteady.insert(Index);
    }
    return std::nullopt;
  }

  /// Whether nvcc may have dropped a read from the original, on this launch, that its source makes.
  bool readsMayHaveMoved(size_t Index) const {
    const auto &Owners = Given.Origins[Index].Parameters;
    return any_of(Owners, [](const Parameter *Each) { return Each->ReadOutsideTileLoop; }) &&
           (none_of(Owners, [](const Parameter *Each) { return Each->ReadInTileLoop; }) ||
            !is_contained(Originals.front().Touched[Index], true));
  }

  bool mayHaveLostCopy() const {
    return any_of(Source.Tiles, [](const Tile &Each) { return !Each.Read; }) ||
           (!Source.Tiles.empty() && Modules.first.sharedWrites(Entries.Original->Symbol).empty());
  }

  Outcome runRewrite() {
    Mask Allowed = Originals.front().Touched;
    for (size_t Index = 0; Index < Allowed.size(); ++Index)
      if (AccessesVary || readsMayHaveMoved(Index))
        Allowed[Index].assign(Allowed[Index].size(), true);
    const uint64_t StepLimit = std::max(CpuStepLimit, 10 * Originals.front().Work);

    Outcome Result;
    for (size_t Index = 0; Index < RewriteSchedules; ++Index) {
      cpu::Schedule Plan = schedule(Index);
      Plan.StepLimit = StepLimit;
      if (Originals.front().Tolerated.empty())
        Plan.Tolerate.clear();
      Plan.Allowed = &Allowed;
      const cpu::Run Done = Modules.second.run(Entries.Rewritten->Symbol, Given.Plain, Plan);
      if (Done.Failure)
        return blame(*Done.Failure, StepLimit);
      if (auto Difference = compareMemory(Done, Index)) {
        if (Difference->What == Outcome::Kind::Wrong)
          return *Difference;
        Result = *Difference;
      }
      if (!PrintsVary && Done.Printed != Originals.front().Printed)
        return {Outcome::Kind::Wrong, "the two versions print different text"};
      append_range(Result.Uses, Done.Uses);
    }
    return Result;
  }

  Outcome blame(const cpu::Fault &Failure, uint64_t StepLimit) const {
    const auto Describe = [&](Outcome::Kind What, std::string Reason) {
      return describeFault(What, std::move(Reason), "rewrite", Failure, Catalogue);
    };
    if (Failure.What == cpu::Fault::Kind::Unmodelled)
      return Describe(Outcome::Kind::Unmodelled, "the CPU cannot run the rewrite: " + Failure.Message);
    if (Failure.What == cpu::Fault::Kind::StepLimit)
      return Describe(Outcome::Kind::Wrong,
                      formatv("the rewrite has not ended after {0} steps, where the original ends after {1}", StepLimit,
                              Originals.front().Steps));
    if (Failure.What != cpu::Fault::Kind::OutOfBounds || !Failure.Buffer)
      return Describe(Outcome::Kind::Wrong, Failure.Message);
    const bool Inside = uint64_t(Failure.Offset) < Given.Plain.Buffers[*Failure.Buffer].Data.size();
    if ((Inside || Work.Inferred) && mayHaveLostCopy())
      return Describe(Outcome::Kind::UnreadTile, "");
    if (Work.Inferred && (AccessesVary || readsMayHaveMoved(*Failure.Buffer)))
      return Describe(Outcome::Kind::Inconclusive, "the inferred buffer may be too small: " + Failure.Message);
    return Describe(Outcome::Kind::Wrong, "the rewrite touches memory that the original does not: " +
                                              (Inside ? accessOf(Failure).str() : Failure.Message));
  }

  std::optional<Outcome> compareMemory(const cpu::Run &Done, size_t Schedule) const {
    std::optional<Outcome> Doubt;
    const std::vector<Memory> Before = memoryAfter(Originals[Schedule < CommonSchedules ? Schedule : 0]);
    const std::vector<Memory> After = memoryAfter(Done);
    for (size_t Index = 0; Index < Before.size(); ++Index) {
      if (Before[Index].Data == After[Index].Data)
        continue;
      if (!Unsteady.contains(Index))
        return describeDifference(Before[Index], After[Index], Index, Schedule);
      // A shuffle of two different programs is two different orders, but forward and backward mean the same in both.
      if (Schedule < CommonSchedules)
        Doubt = {Outcome::Kind::Inconclusive, "the original's result in '" + Before[Index].Name +
                                                  "' depends on the order of its threads, so bytes cannot be compared"};
    }
    return Doubt;
  }

  Outcome describeDifference(const Memory &Before, const Memory &After, size_t Index, size_t Schedule) const {
    if (Before.Data.size() != After.Data.size())
      return {Outcome::Kind::Wrong, "'" + Before.Name + "' has another size in the rewrite"};
    const uint64_t Offset = llvm::mismatch(Before.Data, After.Data).first - Before.Data.begin();
    const uint64_t Size = Before.Element->Size;
    uint64_t Differing = 0;
    for (uint64_t At = 0; At + Size <= Before.Data.size(); At += Size)
      Differing += Before.Data.slice(At, Size) != After.Data.slice(At, Size);
    const Scalar Old = scalarAt(Before.Data, *Before.Element, Offset);
    Outcome Result{Outcome::Kind::Wrong,
                   formatv("{0}{1} is {2} after the rewrite, but {3} after the original ({4} of {5} elements differ)",
                           Before.Name, Old.Path, scalarAt(After.Data, *Before.Element, Offset).Value, Old.Value,
                           Differing, Before.Data.size() / Size)};
    if (Index < Given.Origins.size()) {
      addFirstAccess(Modules.second, *Entries.Rewritten, "rewrite", {Index, Offset}, Schedule, Result.Notes);
      addFirstAccess(Modules.first, *Entries.Original, "original", {Index, Offset}, Schedule, Result.Notes);
    }
    return Result;
  }

  /// Runs again with one byte forbidden, which makes the executor name the line and thread that reach it first.
  void addFirstAccess(const cpu::Module &Module, const Entry &Start, StringRef Version,
                      std::pair<size_t, uint64_t> Byte, size_t Schedule, std::vector<Note> &Notes) const {
    Mask Allowed;
    for (const Buffer &Each : Given.Plain.Buffers)
      Allowed.emplace_back(Each.Data.size(), true);
    Allowed[Byte.first][Byte.second] = false;
    cpu::Schedule Plan = schedule(Schedule);
    Plan.Allowed = &Allowed;
    const cpu::Run Done = Module.run(Start.Symbol, Given.Plain, Plan);
    if (!Done.Failure)
      Notes.push_back({{}, ("the " + Version + " never touches that element").str()});
    else if (Done.Failure->Buffer)
      addFrames(Done.Failure->Where,
                ("the " + Version + " first touches that element here: " + accessOf(*Done.Failure)).str(), Catalogue,
                Notes);
  }

  const Job &Work;
  const Kernel &Source;
  const PreparedLaunch &Given;
  const PairedKernel::Versions &Entries;
  const std::pair<cpu::Module, cpu::Module> &Modules;
  const KernelCatalogue &Catalogue;
  /// Whether tiles get no more alignment than they declare, which is all that memlift's own rewrites may count on.
  bool LeastAlignment;

  std::deque<cpu::Run> Originals; ///< By schedule.
  std::set<size_t> Unsteady;      ///< Indices into memoryAfter, where the original differs from itself.
  bool AccessesVary = false, PrintsVary = false;
  mutable std::deque<Bytes> Zeros;
};

} // namespace

std::string realPath(StringRef File) {
  SmallString<256> Real;
  return sys::fs::real_path(File, Real) ? File.str() : Real.str().str();
}

Outcome originalFault(const cpu::Fault &Failure, const KernelCatalogue &Catalogue) {
  const auto Describe = [&](Outcome::Kind What, std::string Reason) {
    return describeFault(What, std::move(Reason), "original", Failure, Catalogue);
  };
  if (Failure.What == cpu::Fault::Kind::Unmodelled)
    return Describe(Outcome::Kind::Unmodelled, "the CPU cannot run the original: " + Failure.Message);
  if (Failure.What == cpu::Fault::Kind::StepLimit)
    return Describe(Outcome::Kind::TooLong,
                    formatv("the original has not ended at the step limit of {0} instructions", CpuStepLimit));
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
    Result->Modules.emplace_back(std::move(*Original), std::move(*Rewritten));
  }
  return Result;
}

Outcome CpuDevice::compareLaunch(const Job &Work, const PreparedLaunch &Given) const {
  const auto Decide = [&](const PairedKernel::Versions &Entries) {
    return Duel(Work, Given, Entries, Modules[Entries.Build], Versions).decide();
  };
  Outcome Main = Decide(Work.Subject->Builds.front());
  if (Main.What != Outcome::Kind::Same)
    return Main;
  for (const PairedKernel::Versions &Entries : drop_begin(Work.Subject->Builds)) {
    Outcome Other = Decide(Entries);
    Other.Reason = formatv("built for {0}, {1}", Versions.Builds[Entries.Build].target().name(), Other.Reason);
    if (Other.What == Outcome::Kind::Wrong || Other.What == Outcome::Kind::Unmodelled)
      return Other;
    // A launch may be one that an older architecture cannot run at all, which is no doubt about the rewrite.
    if (!Other.Refuses && (Other.What == Outcome::Kind::OriginalFails || Other.What == Outcome::Kind::TooLong))
      Main.OlderUnseen = Other.Reason;
  }
  return Main;
}

std::optional<ConflictCount> CpuDevice::countConflicts(const Job &Work) const {
  const PairedKernel::Versions &Entries = Work.Subject->Builds.front();
  const Launch &Given = Work.Launches.front().Plain;
  const cpu::Schedule Plan{
      .StepLimit = 10 * CpuStepLimit, .Tolerate = {cpu::Hazard::SameValueWrites}, .CountWavefronts = true};
  const cpu::Run Before = Modules[Entries.Build].first.run(Entries.Original->Symbol, Given, Plan);
  const cpu::Run After = Modules[Entries.Build].second.run(Entries.Rewritten->Symbol, Given, Plan);
  if (Before.Failure || After.Failure)
    return std::nullopt;
  ConflictCount Result = compareConflicts(Before, After, Versions);
  Result.Launch = Given.Text;
  return Result;
}

Expected<std::vector<std::vector<Outcome>>> CpuDevice::compare(ArrayRef<Job> Jobs) {
  std::vector<std::vector<Outcome>> Outcomes(Jobs.size());
  for (const auto &[Work, Into] : zip(Jobs, Outcomes))
    for (const PreparedLaunch &Given : Work.Launches)
      if (Into.emplace_back(compareLaunch(Work, Given)).What == Outcome::Kind::Wrong)
        break;
  return Outcomes;
}

} // namespace memlift::checking
