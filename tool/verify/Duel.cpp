#include "tool/verify/Duel.h"

#include "rules/cost/Occupancy.h"
#include "tool/verify/Lines.h"
#include "tool/verify/infer/Infer.h"
#include "tool/verify/launch/Values.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::checking {
namespace {

using Landing = cpu::Schedule::Landing;
using Order = cpu::Schedule::Order;
using Mask = std::vector<std::vector<bool>>;

/// Both versions run under the first two, and the rewrite under the third as well. The original runs under all before
/// a difference is blamed on the rewrite.
constexpr size_t CommonSchedules = 2, RewriteSchedules = 3, AllSchedules = 10;

/// The thread and the access of a bad address, without the clause on what is bad about it.
StringRef accessOf(const cpu::Fault &Failure) { return StringRef(Failure.Message).rsplit(", which").first; }

const Variable *findVariable(ArrayRef<Variable> Variables, StringRef Name) {
  const std::string Wanted = portableName(Name);
  const auto *Found = find_if(Variables, [&](const Variable &Each) { return portableName(Each.Name) == Wanted; });
  return Found == Variables.end() ? nullptr : Found;
}

void addTouched(Mask &Into, const Mask &More) {
  for (const auto &[All, One] : zip(Into, More))
    if (All != One)
      for (size_t Byte = 0; Byte < One.size(); ++Byte)
        All[Byte] = All[Byte] || One[Byte];
}

/// A rewrite by hand may move a whole vector or struct, of which the original uses some members.
void completeElements(std::vector<bool> &Flags, uint64_t Size) {
  for (auto Start = Flags.begin(); Size && uint64_t(Flags.end() - Start) >= Size; Start += Size)
    if (is_contained(make_range(Start, Start + Size), true))
      std::fill_n(Start, Size, true);
}

class Duel {
public:
  Duel(CpuDevice &Cpu, const PairedKernel &Subject, const PairedKernel::Versions &Entries, const PreparedLaunch &Given,
       const Terms &How)
      : Cpu(Cpu), Subject(Subject), Source(*Subject.Source), Given(Given), Entries(Entries), How(How),
        Original(Cpu.original(Entries.Build)), Rewritten(Cpu.rewritten(Entries.Build)),
        Catalogue(*Cpu.Versions.Kernels), LeastAlignment(!Cpu.Versions.Sites.empty()) {}

  Outcome decide() {
    if (auto Failure = runOriginal(How.Only ? 1 : CommonSchedules))
      return *Failure;
    if (auto Failure = checkSharedBytes())
      return *Failure;
    Outcome Result = runRewrite();
    if (Result.What == Outcome::Kind::Wrong && !How.Only)
      Result = secondOpinion();
    for (const size_t Index : Unsteady)
      Result.Unordered.insert(memoryAfter(Originals.front())[Index].Name);
    Result.OriginalIdle = none_of(Originals.front().Touched, [](const auto &Each) { return is_contained(Each, true); });
    Result.Steps = Originals.front().Steps;
    Result.DynamicSharedUsed = Originals.front().DynamicSharedUsed;
    Result.OriginalReached = Originals.front().Reached;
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
    Index += How.Only == Order::Backward;
    cpu::Schedule Plan{.Copies = Index % 2 ? Landing::Early : Landing::Late,
                       .Threads = Index == 0   ? Order::Forward
                                  : Index == 1 ? Order::Backward
                                               : Order::Shuffled,
                       .Seed = Index,
                       .StepLimit = CpuStepLimit,
                       .Tolerate = {cpu::Hazard::SameValueWrites},
                       .LeastAlignment = LeastAlignment,
                       .Audit = true};
    Plan.OrderFreeSums = How.OrderFreeSums;
    return Plan;
  }

  std::optional<Outcome> checkSharedBytes() const {
    if (!Subject.Mistake.empty())
      return Outcome{Outcome::Kind::Wrong, Subject.Mistake};
    const Relaunch &Old = Entries.Original->Host, &New = Entries.Rewritten->Host;
    const unsigned Own = Given.Plain.SharedBytes;
    const uint64_t Before = Original.facts(Entries.Original->Symbol)->StaticSharedBytes + Old.sharedBytes(Own);
    const uint64_t After = Rewritten.facts(Entries.Rewritten->Symbol)->StaticSharedBytes + New.sharedBytes(Own);
    if (After <= SharedMemoryLimit || New.OptsIn || (Before > SharedMemoryLimit && !Old.OptsIn))
      return std::nullopt;
    return Outcome{Outcome::Kind::Wrong,
                   formatv("the launch would fail: the rewrite needs {0} bytes of shared memory, above the default "
                           "limit of {1}, where the original needs {2}",
                           After, SharedMemoryLimit, Before)};
  }

  std::optional<Outcome> runOriginal(size_t Schedules) {
    while (Originals.size() < Schedules) {
      cpu::Run Done = Entries.Original->run(Original, Given.Plain, schedule(Originals.size()));
      // An original that leans on where its tiles happen to lie cannot be held to more.
      if (Done.Failure && Done.Failure->What == cpu::Fault::Kind::Misaligned && std::exchange(LeastAlignment, false))
        continue;
      if (Done.Failure)
        return originalFault(*Done.Failure, Catalogue);
      Originals.push_back(std::move(Done));
      Shown.add(Originals.back().Shown);
      SameValueWrites |= !Originals.back().Tolerated.empty();
      if (Originals.size() == 1)
        Touched = Originals.front().Touched;
      for (const auto &[Index, Bytes] : enumerate(Originals.back().Touched))
        if (Bytes != Originals.front().Touched[Index])
          AccessesVary.insert(Index);
      if (!AccessesVary.empty())
        addTouched(Touched, Originals.back().Touched);
      addWritten(Originals.back());
      PrintsVary |= Originals.back().Printed != Originals.front().Printed;
      const std::vector<Memory> First = memoryAfter(Originals.front()), Last = memoryAfter(Originals.back());
      for (size_t Index = 0; Index < First.size(); ++Index)
        if (First[Index].Data != Last[Index].Data)
          Unsteady.insert(Index);
    }
    return std::nullopt;
  }

  void addWritten(const cpu::Run &Done) {
    Written.resize(Done.Written.size());
    for (const auto &[All, One] : zip(Written, Done.Written))
      All |= One;
  }

  /// Storing the value that a byte already has leaves no trace, but would undo a write by another kernel.
  std::optional<Outcome> compareWrites(const cpu::Run &Done) const {
    for (const auto &[Index, Bytes] : enumerate(Done.Written)) {
      const bool Varies =
          Unsteady.contains(Index) || AccessesVary.contains(Index) || Entries.Original->UsesAtomics || racesIn(Index);
      const DataType &Element = *Given.Origins[Index].Element;
      if (Varies || How.Whole.contains(Index) || (Cpu.Versions.Sites.empty() && Element.isAggregate()))
        continue;
      if (BitVector More = Bytes; More.reset(Written[Index]).any())
        return Outcome{Outcome::Kind::Wrong, formatv("the rewrite writes {0}{1}, which the original only reads",
                                                     Given.Plain.Buffers[Index].Name,
                                                     scalarAt(Done.Buffers[Index], Element, More.find_first()).Path)};
    }
    return std::nullopt;
  }

  /// Learns all that the original may do before a difference is blamed on the rewrite.
  Outcome secondOpinion() {
    if (auto Failure = runOriginal(AllSchedules))
      return *Failure;
    Outcome Result = runRewrite();
    const bool MayBeInSource = WritesMore || (Stop && (Result.Strays || Cpu.lostTile(Subject, Entries)));
    if (Result.What != Outcome::Kind::Wrong || !MayBeInSource)
      return Result;
    // nvcc moves and deletes loads, but not those of an async copy. So the rewrite may do what the source does.
    const std::optional<Unoptimised> Plain = Cpu.unoptimised(Subject, Entries.Build);
    if (!Plain)
      return Result;
    const cpu::Run Done = Plain->Subject.Original->run(
        Plain->Code, Given.Plain,
        {.StepLimit = 10 * CpuStepLimit,
         .Tolerate = {cpu::Hazard::SameValueWrites, cpu::Hazard::WithinWarp, cpu::Hazard::UninitialisedValue}});
    if (const std::optional<cpu::Fault> &Failure = Done.Failure) {
      if (How.Inferred && Failure->What == cpu::Fault::Kind::OutOfBounds && Failure->Buffer && Failure->Offset >= 0)
        return {.What = Outcome::Kind::TooSmall, .Needed = {*Failure->Buffer, Failure->Offset}};
      const bool CouldRun =
          Failure->What != cpu::Fault::Kind::Unmodelled && Failure->What != cpu::Fault::Kind::StepLimit;
      if (CouldRun && Cpu.lostTile(Subject, Entries))
        return {Outcome::Kind::OriginalFails,
                "the original's source fails, in code that nvcc deletes: " + Failure->Message};
    }
    addTouched(Touched, Done.Touched);
    addWritten(Done);
    SameValueWrites |= !Done.Tolerated.empty();
    return runRewrite();
  }

  Outcome runRewrite() {
    // nvcc may have folded most of the original's trips away, and none of the rewrite's.
    const uint64_t Work = Originals.front().Work;
    const uint64_t StepLimit = std::max(10 * Work, std::clamp(100 * Work, CpuStepLimit, 10 * CpuStepLimit));
    Outcome Result;
    for (size_t Index = 0; Index < (How.Only ? 1 : RewriteSchedules); ++Index) {
      // A shuffle of two different programs is two different orders, but forward and backward mean the same in both.
      Mask Allowed = Touched;
      for (const auto &[Buffer, Flags] : enumerate(Allowed))
        if (How.Whole.contains(Buffer) || (Index >= CommonSchedules && AccessesVary.contains(Buffer)))
          Flags.assign(Flags.size(), true);
        else if (const DataType &Element = *Given.Origins[Buffer].Element;
                 Cpu.Versions.Sites.empty() && Element.isAggregate())
          completeElements(Flags, Element.Size);
      cpu::Schedule Plan = schedule(Index);
      Plan.StepLimit = StepLimit;
      if (!SameValueWrites)
        Plan.Tolerate.clear();
      Plan.Allowed = &Allowed;
      Plan.Original = &Shown;
      const cpu::Run Done = Entries.Rewritten->run(Rewritten, Given.Plain, Plan);
      Stop = Done.Failure;
      if (Stop) {
        Result = blame(*Stop, StepLimit);
        if (Done.DynamicSharedUsed > Given.Plain.SharedBytes && !hasHeaderParameter(Entries.Rewritten->Symbol))
          Result.DynamicSharedWanted = Done.DynamicSharedUsed;
        return Result;
      }
      if (auto Difference = compareMemory(Done, Index)) {
        if (Difference->What == Outcome::Kind::Wrong)
          return *Difference;
        Result = *Difference;
      }
      if (auto Excess = compareWrites(Done)) {
        WritesMore = true;
        return *Excess;
      }
      if (!PrintsVary && Done.Printed != Originals.front().Printed)
        return {Outcome::Kind::Wrong, "the two versions print different text"};
      append_range(Result.Uses, Done.Uses);
      addReached(Result.RewrittenReached, Done.Reached);
    }
    return Result;
  }

  Outcome blame(const cpu::Fault &Failure, uint64_t StepLimit) const {
    const auto Describe = [&](Outcome::Kind What, std::string Reason) {
      return Outcome{What, std::move(Reason), notesOn(Failure, "rewrite", Catalogue)};
    };
    if (Failure.What == cpu::Fault::Kind::Unmodelled)
      return Describe(Outcome::Kind::Unmodelled, "the CPU cannot run the rewrite: " + Failure.Message);
    if (Failure.What == cpu::Fault::Kind::StepLimit)
      return Describe(Outcome::Kind::Wrong,
                      formatv("the rewrite has not ended after {0} steps, where the original ends after {1}", StepLimit,
                              Originals.front().Steps));
    // The thread may be copying for one lane and storing for another, or it may have overtaken its own copy.
    if (Failure.What == cpu::Fault::Kind::InFlight && Failure.Buffer && racesIn(*Failure.Buffer))
      return Describe(Outcome::Kind::Inconclusive,
                      "the original's threads race in '" + Given.Plain.Buffers[*Failure.Buffer].Name +
                          "', and so does a copy of the rewrite; add a '// memlift-launch:' line on which they do not");
    if (Failure.What != cpu::Fault::Kind::OutOfBounds || !Failure.Buffer) {
      Outcome Result = Describe(Outcome::Kind::Wrong, Failure.Message);
      Result.Misaligned =
          Failure.What == cpu::Fault::Kind::Misaligned && Failure.Buffer && Given.Plain.Buffers[*Failure.Buffer].Skew;
      Result.OverrunsTile = Failure.What == cpu::Fault::Kind::OutOfBounds && Failure.InShared;
      return Result;
    }
    const Buffer &Near = Given.Plain.Buffers[*Failure.Buffer];
    const bool Inside = uint64_t(Failure.Offset) < Near.Data.size();
    if ((Inside || How.Inferred) && AccessesVary.contains(*Failure.Buffer))
      return Describe(
          Outcome::Kind::Inconclusive,
          "the order of its threads decides what the original touches of '" + Near.Name +
              "', and the rewrite touches more; add a '// memlift-launch:' line on which all of it is used");
    Outcome Result = Describe(Outcome::Kind::Wrong, "the rewrite touches memory that the original does not: " +
                                                        (Inside ? accessOf(Failure).str() : Failure.Message));
    Result.Strays = true;
    Result.Needed = {*Failure.Buffer, Failure.Offset};
    return Result;
  }

  /// Lanes run in step, so a race may give the same bytes under every schedule of one version and not of the other.
  bool racesIn(size_t Index) const {
    return How.Inferred &&
           any_of(Shown.Memories, [&](const auto &Each) { return Each.first.first == Index && Each.second.Races; });
  }

  /// Whether every run has the same elements in a buffer, as when an atomic counter hands out the places.
  bool onlyReorders(size_t Index, const Memory &After) const {
    const auto Sorted = [](const Memory &Of) {
      std::vector<StringRef> Elements;
      for (uint64_t At = 0; At < Of.Data.size(); At += Of.Element->Size)
        Elements.push_back(toStringRef(Of.Data).substr(At, Of.Element->Size));
      sort(Elements);
      return Elements;
    };
    const std::vector<StringRef> Wanted = Sorted(After);
    return all_of(Originals, [&](const cpu::Run &Each) { return Sorted(memoryAfter(Each)[Index]) == Wanted; });
  }

  /// The first byte that tells them apart.
  std::optional<uint64_t> firstDifference(const Memory &Before, const Memory &After) const {
    if (Before.Data == After.Data)
      return std::nullopt;
    if (Before.Data.size() != After.Data.size())
      return 0;
    for (uint64_t At = 0; At < Before.Data.size(); ++At)
      if (Before.Data[At] != After.Data[At] && !(How.NaNsAgree && scalarAt(Before.Data, *Before.Element, At).IsNaN &&
                                                 scalarAt(After.Data, *Before.Element, At).IsNaN))
        return At;
    return std::nullopt;
  }

  std::optional<Outcome> compareMemory(const cpu::Run &Done, size_t Schedule) const {
    std::optional<Outcome> Doubt;
    const std::vector<Memory> Before = memoryAfter(Originals[Schedule < CommonSchedules ? Schedule : 0]);
    const std::vector<Memory> After = memoryAfter(Done);
    for (size_t Index = 0; Index < Before.size(); ++Index) {
      const std::optional<uint64_t> Offset = firstDifference(Before[Index], After[Index]);
      if (!Offset)
        continue;
      if (!Unsteady.contains(Index) && !racesIn(Index))
        return describeDifference(Before[Index], After[Index], Index, *Offset, Schedule);
      if (Schedule < CommonSchedules && !(Unsteady.contains(Index) && onlyReorders(Index, After[Index])))
        Doubt = {Outcome::Kind::Inconclusive, "the original's result in '" + Before[Index].Name +
                                                  "' depends on the order of its threads, so bytes cannot be compared; "
                                                  "add a '// memlift-launch:' line on which it does not"};
    }
    return Doubt;
  }

  Outcome describeDifference(const Memory &Before, const Memory &After, size_t Index, uint64_t Offset,
                             size_t Schedule) const {
    if (Before.Data.size() != After.Data.size())
      return {Outcome::Kind::Wrong, "'" + Before.Name + "' has another size in the rewrite"};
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
      addFirstAccess(Rewritten, *Entries.Rewritten, "rewrite", {Index, Offset}, Schedule, Result.Notes);
      addFirstAccess(Original, *Entries.Original, "original", {Index, Offset}, Schedule, Result.Notes);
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
    Plan.Audit = false;
    const cpu::Run Done = Start.run(Module, Given.Plain, Plan);
    if (!Done.Failure)
      Notes.push_back({{}, ("the " + Version + " never touches that element").str()});
    else if (Done.Failure->Buffer)
      addFrames(Done.Failure->Where,
                ("the " + Version + " first touches that element here: " + accessOf(*Done.Failure)).str(), Catalogue,
                Notes);
  }

  CpuDevice &Cpu;
  const PairedKernel &Subject;
  const Kernel &Source;
  const PreparedLaunch &Given;
  const PairedKernel::Versions &Entries;
  const Terms &How;
  const cpu::Module &Original, &Rewritten;
  const KernelCatalogue &Catalogue;
  /// Whether tiles get no more alignment than they declare, which is all that memlift's own rewrites may count on.
  bool LeastAlignment;

  std::deque<cpu::Run> Originals; ///< By schedule.
  std::set<size_t> Unsteady;      ///< Indices into memoryAfter, where the original differs from itself.
  std::set<size_t> AccessesVary;  ///< The buffers of which it touches other bytes under other schedules.
  Mask Touched;                   ///< By any of its runs.
  std::vector<BitVector> Written; ///< Likewise.
  cpu::Precedent Shown;
  bool SameValueWrites = false, PrintsVary = false, WritesMore = false;
  std::optional<cpu::Fault> Stop; ///< What ended the rewrite's last run.
  mutable std::deque<Bytes> Zeros;
};

} // namespace

Outcome duel(CpuDevice &Cpu, const PairedKernel &Subject, const PairedKernel::Versions &Entries,
             const PreparedLaunch &Given, Terms How) {
  if (How.Only)
    if (Outcome Quick = Duel(Cpu, Subject, Entries, Given, How).decide(); Quick.What == Outcome::Kind::Same)
      return Quick;
  How.Only.reset();
  Outcome Result = Duel(Cpu, Subject, Entries, Given, How).decide();
  if (Result.What != Outcome::Kind::Inconclusive || Result.Unordered.empty() || !Entries.Original->UsesAtomics)
    return Result;
  // Floating-point atomics round differently in each order, so what they add is compared in place of their sums.
  How.OrderFreeSums = true;
  Outcome Addends = Duel(Cpu, Subject, Entries, Given, How).decide();
  Addends.Unordered = Result.Unordered;
  if (Addends.What == Outcome::Kind::Same)
    return Addends;
  // A rewrite by hand may group the additions differently. memlift's own do not.
  if (Addends.What == Outcome::Kind::Wrong && !Cpu.Versions.Sites.empty())
    return {Outcome::Kind::Wrong, "its floating-point atomics add other numbers than the original's", Addends.Notes};
  return Result;
}

} // namespace memlift::checking
