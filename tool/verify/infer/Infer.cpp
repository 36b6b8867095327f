#include "tool/verify/infer/Infer.h"

#include "tool/verify/Device.h"
#include "tool/verify/infer/Variations.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::checking {
namespace {

constexpr size_t MaxVariedLines = 8, MaxFullyVariedLines = 2;

/// Returns whether there was any.
bool dropMulticasts(std::vector<Term> &Terms) {
  bool Found = false;
  for (Term &Each : Terms) {
    Found |= dropMulticasts(Each.Items) || Each.What == Term::Kind::Multicast;
    if (Each.What == Term::Kind::Multicast)
      Each = {Term::Kind::Null};
  }
  return Found;
}

void noteObstacle(const Search &Finder, Inference &Found) {
  if (Finder.Obstacle && (!Found.Obstacle || Finder.Obstacle->Result.failed(cpu::Fault::Kind::Unmodelled))) {
    Found.Obstacle = Finder.Obstacle->Result.Failure;
    Found.ObstacleLaunch = printLaunchLine(Finder.Obstacle->Result.Line);
  }
}

void inferAfresh(Search Finder, Harvest &Kept) {
  if (Finder.Options.GivenSuffice)
    Finder.Runner.Budget = ShortSearchBudget;
  std::optional<Sample> Base = Finder.findBase();
  Finder.Runner.Budget = InferenceBudget;
  if (Base) {
    Kept.Found.Works = true;
    varyFully(Finder, std::move(*Base), Kept);
    // A multicast address is null where the hardware has none.
    if (InferredLaunch Plain = Kept.Found.Launches.front(); dropMulticasts(Plain.Line.Arguments))
      Kept.Found.Launches.push_back(std::move(Plain));
  } else if (Finder.Idle) {
    // One that does nothing still shows a rewrite that does something.
    Kept.Found.Launches.push_back({*Finder.Idle});
  }
  if (Finder.Runner.outOfBudget())
    Kept.Found.Limits.push_back(formatv("inference stopped at its budget of {0} instructions", InferenceBudget));
  noteObstacle(Finder, Kept.Found);
}

/// A line that goes where no inferred launch went is varied as fully as they are. Of the rest, the one with the most
/// trips is varied a little.
void varyGiven(const PairedKernel &Subject, const cpu::Module &Original, const InferenceOptions &Options,
               Harvest &Kept) {
  std::deque<Search> Finders;
  std::multimap<uint64_t, std::pair<Search *, Sample>, std::greater<>> ByBarriers;
  for (const LaunchLine &Line : ArrayRef(Options.Given).take_front(MaxVariedLines))
    if (const std::optional<Sample> Start = Finders.emplace_back(Subject, Original, Options, &Line).fitPattern())
      ByBarriers.insert({Start->Result.Barriers, {&Finders.back(), *Start}});
  size_t Varied = 0;
  for (const auto &[Finder, Start] : make_second_range(ByBarriers))
    if (Varied < MaxFullyVariedLines && Kept.gainsFrom(Start.Result)) {
      ++Varied;
      Kept.Found.Works = true;
      varyFully(*Finder, Start, Kept);
    }
  if (!Varied && !ByBarriers.empty())
    varyLightly(*ByBarriers.begin()->second.first, ByBarriers.begin()->second.second, Kept);
}

} // namespace

void addReached(std::vector<uint8_t> &Into, ArrayRef<uint8_t> More) {
  Into.resize(std::max(Into.size(), More.size()));
  for (const auto &[All, One] : zip(Into, More))
    All |= One;
}

std::vector<Dim3> knownClusters(const Kernel &Source, ArrayRef<LaunchLine> Given) {
  std::vector<Dim3> Shapes;
  const auto Add = [&](const auto &Launch) {
    if (Launch.Cluster && !is_contained(Shapes, *Launch.Cluster))
      Shapes.push_back(*Launch.Cluster);
  };
  for_each(Given, Add);
  for_each(Source.Sites, Add);
  return Shapes;
}

std::optional<LaunchLine> onLargerGrid(const PairedKernel &Subject, const cpu::Module &Original, LaunchLine Line,
                                       unsigned Factor) {
  const Dim3 Before = Line.Grid;
  for (const auto &[Used, Side] :
       zip(Subject.Original->UsesBlockIndex, std::array{&Line.Grid.X, &Line.Grid.Y, &Line.Grid.Z}))
    *Side *= Used ? Factor : 1;
  if (Line.Grid == Before || Line.FirstBlocks)
    return std::nullopt;
  const InferenceOptions Options{.Given = {Line}};
  Prober Runner(Subject, Original, Options, &Line);
  Runner.StepLimit = CpuStepLimit;
  Runner.AllowSameValueWrites = true;
  Probe Result = Runner.run(Runner.pattern(), Prober::Reject::Racy);
  return Result.Clean ? std::optional(std::move(Result.Line)) : std::nullopt;
}

Inference inferLaunches(const PairedKernel &Subject, const cpu::Module &Original, const InferenceOptions &Options) {
  Harvest Kept;
  inferAfresh(Search(Subject, Original, Options), Kept);
  varyGiven(Subject, Original, Options, Kept);
  return std::move(Kept.Found);
}

} // namespace memlift::checking
