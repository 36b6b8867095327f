#include "tool/verify/infer/Inquiry.h"

#include "tool/verify/Device.h"
#include "tool/verify/infer/Search.h"

using namespace llvm;

namespace memlift::checking {
namespace {

using Kind = cpu::Fault::Kind;

constexpr uint64_t LeastStepLimit = 2'000'000, LadderBudget = 60'000'000;
constexpr size_t MaxHostLaunches = 4, MaxLines = 2, MaxBlocks = 4, MaxChoices = 8;
constexpr int64_t Factors[] = {2, 3, 4, 5, 8, 16, 64, 256};

/// Whether a buffer of the wrong size or contents could not have caused it.
bool isOwnFault(const cpu::Fault &Failure) {
  if (Failure.Excuse == cpu::Hazard::SameValueWrites)
    return false;
  if (Failure.What == Kind::OutOfBounds)
    return Failure.InShared;
  return !is_contained({Kind::Unmodelled, Kind::StepLimit, Kind::BadLaunch, Kind::Trap}, Failure.What);
}

/// No size excuses these, not even one that is too small for the kernel.
bool readsInFlight(const cpu::Fault &Failure) {
  return Failure.What == Kind::InFlight && Failure.InShared && !Failure.BothWrite;
}

class Inquirer {
public:
  Inquirer(const PairedKernel &Subject, const cpu::Module &Code, const InferenceOptions &Options,
           const LaunchLine *Pattern, Inquiry &Result)
      : Finder(Subject, Code, Options, Pattern), Source(*Subject.Source), Result(Result),
        HasIndices(any_of(Finder.Runner.slots(), [](const Slot &Each) { return Each.pointsToIntegers(); })) {
    Finder.Runner.Audit = true;
  }

  void fromLine() {
    if (const std::optional<Sample> Base = Finder.fitPattern())
      stretch(*Base);
  }

  void afresh() {
    bool Vouched = Finder.Options.GivenSuffice;
    for (const LaunchSite &Site : ArrayRef(Source.Sites).take_front(MaxHostLaunches))
      Vouched |= tryHostLaunch(Site);
    if (Result.Fault)
      return;
    Finder.Failures.clear();
    if (Vouched)
      Finder.Runner.Budget = Finder.Runner.Spent + ShortSearchBudget;
    const std::optional<Sample> Base = Finder.findBase();
    Finder.Runner.Budget = InferenceBudget;
    if (Finder.Obstacle) {
      Result.Clean.Obstacle = Finder.Obstacle->Result.Failure;
      Result.Clean.ObstacleLaunch = printLaunchLine(Finder.Obstacle->Result.Line);
    }
    if (!Base)
      return Vouched ? void() : blameEveryLaunch();
    reviewSearch(*Base);
    keep(Base->Result);
    stretch(*Base);
    if (!Vouched)
      employThreads(*Base);
    addWarps(*Base);
    for (const Dim3 &Block : ArrayRef(Finder.KnownBlocks).take_front(MaxBlocks))
      if (const auto Other = Block == Base->Values.Block || Result.Fault ? std::nullopt : Finder.climb(Block)) {
        keep(Other->Result);
        stretch(*Other);
      }
  }

private:
  void blame(LaunchLine Line, StringRef Grounds) {
    if (!Result.Fault)
      Result.Fault = {std::move(Line), Grounds.str()};
  }

  void keep(const Probe &Clean) {
    Result.Clean.Works |= Finder.works(Clean);
    const std::string Text = printLaunchLine(Clean.Line);
    if (none_of(Result.Clean.Launches, [&](const InferredLaunch &Each) { return printLaunchLine(Each.Line) == Text; }))
      Result.Clean.Launches.push_back({Clean.Line});
  }

  Probe attempt(const Trial &Values) {
    if (Result.Fault)
      return {};
    Probe Done = Finder.probe(Values);
    if (Done.Clean)
      keep(Done);
    return Done;
  }

  /// Indices and offsets are the program's to choose, so a fault has to be the same with quite different ones.
  bool ignoresIndices(Trial Values, const Probe &Failed) {
    for (const auto &[Each, Value] : zip(Finder.Runner.slots(), Values.Values))
      if (Each.pointsToIntegers())
        Value = {.What = Term::Kind::Ascending, .Range = Value.Range == 1 ? 2 : 1};
    const Probe Other = HasIndices ? Finder.Runner.run(Values, Prober::Reject::Racy) : Failed;
    return Other.Failure && Other.Failure->Message == Failed.Failure->Message;
  }

  /// The launch of a call whose block and integers are all constant, on the first blocks of its grid.
  std::optional<Trial> hostLaunch(const LaunchSite &Site) const {
    const bool NeedsGrid = is_contained(Finder.Subject.Original->UsesGridSize, true);
    if (!Site.Block || !Site.IsDirect || (NeedsGrid && !Site.Grid) || (Finder.Options.VaryCluster && !Site.Cluster))
      return std::nullopt;
    Trial Values = Finder.uniform(*Site.Block, 1);
    for (const auto &[Each, Value] : zip(Finder.Runner.slots(), Values.Values)) {
      if (Each.isPointer() || Each.Type->isFloat())
        continue;
      if (!Each.Argument || *Each.Argument >= Site.Arguments.size() || !Site.Arguments[*Each.Argument])
        return std::nullopt;
      Value.Value.Integer = *Site.Arguments[*Each.Argument];
    }
    Values.Cluster = Site.Cluster;
    const Dim3 Cluster = Site.Cluster.value_or(Finder.Runner.facts().Cluster);
    Values.Grid = Site.Grid.value_or(Cluster);
    if (Values.Grid.volume() > 2 * Cluster.volume())
      Values.FirstBlocks = 2 * Cluster.volume();
    return Values;
  }

  /// Returns whether it ran clean.
  bool tryHostLaunch(const LaunchSite &Site) {
    const std::optional<Trial> Values = hostLaunch(Site);
    if (!Values)
      return false;
    constexpr StringLiteral Grounds = "the host code makes this launch";
    Finder.Runner.StepLimit = CpuStepLimit / 5;
    Finder.Runner.AllowSameValueWrites = true;
    Probe Done = Finder.probe(*Values);
    // The blocks that were left out may be the ones that it waits for.
    if (Done.Failure && isOwnFault(*Done.Failure) && !(Values->FirstBlocks && Done.failed(Kind::Deadlock)) &&
        ignoresIndices(*Values, Done))
      blame(Done.Line, Grounds);
    if (!Done.Clean)
      return false;
    if (Site.SharedBytes && Done.DynamicSharedUsed > *Site.SharedBytes && !HasIndices) {
      Done.Line.SharedBytes = *Site.SharedBytes;
      blame(Done.Line, Grounds);
    }
    keep(Done);
    return Finder.works(Done);
  }

  /// A block that a fault of ordering cannot show in: a few threads, or one row of a kernel that has several.
  bool isDegenerate(const Dim3 &Block) const {
    const auto [UsesX, UsesY, UsesZ] = Finder.Subject.Original->UsesThreadIndex;
    return !is_contained(Finder.KnownBlocks, Block) &&
           ((UsesX && Block.volume() < 16) || (UsesY && !UsesZ && Block.Y == 1));
  }

  bool isUniform(const Trial &Values) const {
    return all_equal(map_range(Finder.Counts, [&](size_t Index) { return Values.number(Index); }));
  }

  /// The search goes on until a launch runs clean, and so may have walked round the fault.
  void reviewSearch(const Sample &Base) {
    for (const auto &[Values, Done] : Finder.Failures) {
      if (isDegenerate(Base.Values.Block) && !isDegenerate(Values.Block) && isOrderingFault(*Done.Failure))
        blame(Done.Line, "it runs clean only in a block of a few threads, or of one row");
      if (Values.Block == Base.Values.Block && Values.Cluster == Base.Values.Cluster && isUniform(Values) &&
          isWhole(Values) && readsInFlight(*Done.Failure))
        blame(Done.Line, "it runs clean in the same block with other sizes");
      if (Values.Block == Base.Values.Block && isUniform(Values) && Done.failed(Kind::OutOfBounds) &&
          Done.Failure->InShared)
        blameIfJustOver(Values, Done);
    }
  }

  bool isWhole(const Trial &Values) const {
    return all_of(Finder.Counts, [&](size_t Index) { return Values.number(Index) % Finder.span(Values.Block) == 0; });
  }

  /// A tile may be meant for small sizes only, but not for all sizes short of the host's own block.
  void blameIfJustOver(const Trial &Values, const Probe &Overrun) {
    if (Finder.Counts.empty() || !is_contained(Finder.KnownBlocks, Values.Block) ||
        Values.number(Finder.Counts.front()) != Values.Block.X || Values.Block.X < 16)
      return;
    Trial Shorter = Values;
    for (const size_t Index : Finder.Counts)
      Shorter = Shorter.with(Index, Values.Block.X - 2);
    // The probe would add to the failures that the caller walks.
    if (Finder.works(Finder.Runner.run(Shorter, Prober::Reject::Faulty)))
      blame(Overrun.Line, "it runs clean until the last threads of the host's block have work");
  }

  /// Sizes that leave work for only a thread or two hide a race among the threads.
  void employThreads(const Sample &Base) {
    const Dim3 &Block = Base.Values.Block;
    Trial Few = Base.Values;
    Few.Block = {std::min(Block.X, 4U), std::min(Block.Y, 2U), 1};
    if (Finder.Counts.empty() || Block.volume() < 16 || !Finder.Subject.Original->UsesThreadIndex[0] ||
        Finder.probe(Few, Prober::Reject::Faulty).TotalBytes != Base.Result.TotalBytes)
      return;
    const Trial Busy = Finder.uniform(Block, 16);
    const Probe Race = attempt(Busy);
    if (!Race.failed(Kind::Race) || Race.Failure->Excuse != cpu::Hazard::GlobalRace || !ignoresIndices(Busy, Race))
      return;
    // A stride that is too small for its row causes a race too, which goes when that size alone grows.
    const auto Stays = [&](size_t Index) {
      const Probe Done = Finder.probe(Busy.with(Index, 1024));
      return Done.Failure && Done.Failure->Where == Race.Failure->Where;
    };
    if (all_of(Finder.Counts, Stays))
      blame(Race.Line, "it runs clean only with sizes that leave work for a thread or two");
  }

  /// A kernel that asks for the block's size is meant for more than the one warp that may have been guessed.
  void addWarps(const Sample &Base) {
    constexpr unsigned Threads = 128;
    const Entry &Code = *Finder.Subject.Original;
    const Dim3 &Block = Base.Values.Block;
    if (!Finder.KnownBlocks.empty() || !Code.UsesBlockSize || Code.Bounds || Block != Dim3{32} || !Base.Result.Barriers)
      return;
    Trial Values = Finder.scaled(Base.Values, Threads / Block.X);
    Values.Block.X = Threads;
    if (const Probe Done = attempt(Values); Done.failed(Kind::Race) && isOrderingFault(*Done.Failure))
      blame(Done.Line, "it runs clean in a block of one warp, and reads blockDim");
  }

  void blameEveryLaunch() {
    constexpr StringLiteral Grounds = "no inferred launch on which it does its work runs clean";
    if (Result.Clean.Obstacle && Result.Clean.Obstacle->What == Kind::Unmodelled)
      return;
    // A guessed block that was only too slow may be the right one.
    if (Finder.TooLong && Finder.KnownBlocks.empty())
      return;
    for (const auto &[Values, Done] : Finder.Failures)
      if (!Values.FirstBlocks && isOrderingFault(*Done.Failure) && Done.Failure->What != Kind::Deadlock)
        return blame(Done.Line, Grounds);
    // The others need more: no launch may have ended before it could show whether it has the fault.
    const auto SaysNothing = [](const Sample &Each) {
      const cpu::Fault &Failure = *Each.Result.Failure;
      return Failure.What == Kind::StepLimit ||
             (Failure.What == Kind::OutOfBounds && !Failure.InShared && Failure.Offset >= 0);
    };
    const auto First = find_if(Finder.Failures, [](const Sample &Each) { return isOwnFault(*Each.Result.Failure); });
    if (First != Finder.Failures.end() && none_of(Finder.Failures, [&](const Sample &Each) {
          return Each.Values.Block == First->Values.Block && SaysNothing(Each);
        }))
      blame(First->Result.Line, Grounds);
  }

  /// Varies a launch that runs clean only in ways that a kernel hardly forbids.
  void stretch(const Sample &Base) {
    Finder.Runner.StepLimit = std::clamp(64 * Base.Result.Steps, LeastStepLimit, CpuStepLimit / 2);
    Finder.Runner.AllowSameValueWrites = true;
    const Trial Longer = lengthen(Base);
    shorten(Base);
    varyChoices(Longer);
    widen(Base);
  }

  /// Multiplies all sizes, and then each alone. Returns a launch of a few trips.
  Trial lengthen(const Sample &Base) {
    constexpr StringLiteral Grounds = "it runs clean in the same block with smaller sizes";
    const uint64_t End = Finder.Runner.Spent + LadderBudget;
    Trial Longer = Base.Values;
    std::set<int64_t> CleanTogether;
    const auto Climb = [&](function_ref<Trial(int64_t)> Make, bool Together) {
      for (const int64_t Factor : Factors) {
        const Trial Values = Make(Factor);
        const Probe Done = Finder.Runner.Spent < End ? attempt(Values) : Probe();
        // One size alone may have outgrown a stride.
        if (Done.Failure && isOrderingFault(*Done.Failure) && (Together || !CleanTogether.contains(Factor)))
          blame(Done.Line, Grounds);
        if (!Done.Clean)
          return;
        if (Together)
          CleanTogether.insert(Factor);
        if (Together && Factor == 3)
          Longer = Values;
        const bool FillsBlock = all_of(
            Finder.Counts, [&](size_t Index) { return Values.number(Index) >= 4 * int64_t(Values.Block.volume()); });
        if ((Factor >= 5 && FillsBlock) || (!Together && Done.Barriers == Base.Result.Barriers && Factor >= 4))
          return;
      }
    };
    if (!Finder.Counts.empty())
      Climb([&](int64_t Factor) { return Finder.scaled(Base.Values, Factor); }, true);
    for (const size_t Index :
         Finder.Counts.size() > 1 && !CleanTogether.contains(5) ? ArrayRef(Finder.Counts) : ArrayRef<size_t>())
      Climb([&](int64_t Factor) { return Base.Values.with(Index, uint64_t(Base.Values.number(Index)) * Factor); },
            false);
    return Longer;
  }

  /// A pipeline goes wrong with fewer trips than it has stages.
  void shorten(const Sample &Base) {
    for (const size_t Index : Finder.Counts) {
      const int64_t Size = Base.Values.number(Index);
      const auto Barriers = [&](int64_t More) {
        return Finder.probe(Base.Values.with(Index, Size + More), Prober::Reject::Faulty).Barriers;
      };
      std::vector<int64_t> Sizes;
      if (const uint64_t Next = Base.Result.Barriers && Size > 1 && Size < INT32_MAX ? Barriers(1) : 0;
          Next > Base.Result.Barriers && Barriers(2) > Next)
        Sizes = {1, 2, 3}; // It counts tiles.
      else
        for (int64_t Part = Size / 2; Part > 0 && Part % 16 == 0 && Base.Result.Barriers; Part /= 2)
          Sizes.push_back(Part);
      for (const int64_t Shorter : Sizes)
        if (const Probe Done = attempt(Base.Values.with(Index, Shorter)); Done.Failure && readsInFlight(*Done.Failure))
          blame(Done.Line, "it runs clean in the same block with more trips");
    }
  }

  /// The kernel has code for each of these values.
  void varyChoices(const Trial &From) {
    for (const auto &[Index, Each] : enumerate(Finder.Runner.slots())) {
      std::vector<int64_t> Choices = Each.Type->Enumerators;
      if (Each.Type->What == DataType::Kind::Bool)
        Choices = {!From.number(Index)};
      if (Each.isCount())
        if (const auto Tested = Finder.comparands(Index);
            all_of(Tested, [](const Comparand &One) { return One.Equal; }))
          append_range(Choices, map_range(Tested, [](const Comparand &One) { return One.Value.Integer; }));
      for (const int64_t Choice : ArrayRef(Choices).take_front(MaxChoices))
        if (const Probe Done = attempt(From.with(Index, Choice));
            Done.Failure && isOrderingFault(*Done.Failure) && Done.Failure->What != Kind::Deadlock)
          blame(Done.Line, "it runs clean with another value of one argument, and has a branch for this one");
    }
  }

  /// Blocks that overlap for want of a larger stride meet at other bytes as the sizes change. A race that stays where
  /// it is belongs to the kernel.
  void widen(const Sample &Base) {
    const std::array<bool, 3> &Uses = Finder.Subject.Original->UsesBlockIndex;
    if (!Uses[0] || Base.Values.FirstBlocks ||
        Base.Values.Grid != Base.Values.Cluster.value_or(Finder.Runner.facts().Cluster))
      return;
    std::vector<Trial> Tries = {Base.Values, Finder.scaled(Base.Values, 2), Finder.scaled(Base.Values, 4)};
    for (const size_t Index : Finder.Counts)
      Tries.push_back(Base.Values.with(Index, uint64_t(Base.Values.number(Index)) *
                                                  std::max<int64_t>(Base.Values.Block.volume(), 2)));
    // A guessed block may be wider than the stretch that the kernel gives each.
    if (!is_contained(Finder.KnownBlocks, Base.Values.Block) && !Finder.Subject.Original->Bounds)
      Tries.emplace_back(Base.Values).Block.X = std::max(Base.Values.Block.X / 2, 1U);
    std::optional<Probe> Race;
    for (Trial &Values : Tries) {
      const Probe Narrow = Finder.probe(Values, Prober::Reject::Faulty);
      Values.Grid.X *= 2;
      const Probe Done = Narrow.Clean ? attempt(Values) : Probe();
      if (Done.Clean && 4 * Done.Steps >= 7 * Narrow.Steps)
        return;
      if (!Done.Failure || Done.Failure->Excuse != cpu::Hazard::GlobalRace)
        continue;
      if (Race ? Race->Failure->Message != Done.Failure->Message : !ignoresIndices(Values, Done))
        return;
      if (!Race)
        Race = Done;
    }
    if (Race && all_of(Source.Sites, [](const LaunchSite &Site) { return !Site.Grid || Site.Grid->X > 1; }))
      blame(Race->Line, "it has the same race on every inferred launch in which a second block has work");
  }

  Search Finder;
  const Kernel &Source;
  Inquiry &Result;
  bool HasIndices;
};

} // namespace

bool isOrderingFault(const cpu::Fault &Failure) {
  if (Failure.What == Kind::Race || Failure.What == Kind::InFlight)
    return Failure.InShared && Failure.Excuse != cpu::Hazard::SameValueWrites &&
           (!Failure.BothWrite || Failure.What == Kind::InFlight);
  return Failure.What == Kind::Protocol || Failure.What == Kind::Deadlock;
}

Inquiry seekFault(const PairedKernel &Subject, const cpu::Module &Code, const InferenceOptions &Options) {
  Inquiry Result;
  for (const LaunchLine &Line : ArrayRef(Options.Given).take_front(MaxLines))
    Inquirer(Subject, Code, Options, &Line, Result).fromLine();
  if (!Result.Fault)
    Inquirer(Subject, Code, Options, nullptr, Result).afresh();
  return Result;
}

} // namespace memlift::checking
