// memlift-run-ahead: a thread's loop that waits for its loads on every trip starts those of several trips together.
#include "rules/analysis/Pattern.h"
#include "rules/streams/Batching.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

/// For the loads in flight. The plainest batch stays within half of them.
constexpr unsigned MaxRegisters = 96;
constexpr unsigned MaxRegistersPerTrip = 24;
constexpr unsigned PlainestBatch = 16, MaxOverlappingBatch = 4;

bool wants(Kernel &In, const Node &Loop, const Node &Access) {
  return Access.What == Node::Read && !synchronises(Access) &&
         (!Access.Place || changesIn(In.Values, In.Values.address(Access), Loop));
}

void find(Planning &Plan, Kernel &In) {
  findThreadLoops(Plan, In, [&](const Node &Loop, const Node &Access) { return wants(In, Loop, Access); });
}

/// Returns why the first load that is left stays where it is.
std::optional<Reason> claimLoads(Batching &Planned) {
  std::optional<Reason> FirstWhy;
  for (const LoopStream &Each : Planned.Loop.Streams) {
    if (!Each.Moves || !Each.IsRead || Planned.isClaimed(Each))
      continue;
    const bool Fits = Planned.registersPerTrip() + Planned.registersOf(Each) <= MaxRegistersPerTrip;
    const std::optional<Reason> Why =
        Fits ? Planned.claim(Each, {})
             : Reason{formatv("a trip's loads would take more than {0} registers", MaxRegistersPerTrip)};
    if (!FirstWhy)
      FirstWhy = Why;
  }
  return FirstWhy;
}

OrReason<Batching> match(Planning &Plan, const Occurrence &Site) {
  const OrReason<const ThreadLoop *> Matched = threadLoopOf(Plan, Site);
  if (!Matched)
    return Matched.reason();
  const ThreadLoop &Loop = **Matched;
  if (Loop.Header.Count.value_or(2) < 2)
    return Reason{"it runs at most once"};
  if (const std::optional<Reason> Why = checkArrays(*Site.In, Loop))
    return *Why;
  Batching Planned(Plan, *Site.In, Loop);
  const std::optional<Reason> Why = claimLoads(Planned);
  if (!Planned.claims().empty()) {
    Planned.letOthersJoin();
    return Planned;
  }
  for (const auto &[Access, Left] : Loop.Others)
    if (!Why && wants(*Site.In, *Site.At, *Access))
      return Left;
  return Why.value_or(Reason{"it loads nothing that is new in each trip"});
}

/// What all instantiations of a site allow.
struct Limits {
  explicit Limits(ArrayRef<Batching> All) {
    for (const Batching &Each : All) {
      Registers = std::max(Registers, Each.registersPerTrip());
      Nodes = std::max(Nodes, unrolledNodesOf(Each.In, Each.Loop.Whole->body()));
      Count = std::min(Count, Each.Loop.Header.Count.value_or(Count));
    }
  }

  /// Such a body hides a round trip by itself, and unrolling it at all takes many more registers.
  bool isLong() const { return Nodes * 4 > MaxUnrolledNodes; }

  std::optional<Reason> check(unsigned Batch, unsigned Stages) const {
    if (Stages == 1 ? Batch == 1 : Batch > MaxOverlappingBatch)
      return Reason{
          formatv("one stage needs a batch of 2 or more, and two stages one of at most {0}", MaxOverlappingBatch)};
    if (Batch * Stages > Count)
      return Reason{formatv("it has fewer than {0} trips", Batch * Stages)};
    if (Batch * Stages * Registers > MaxRegisters)
      return Reason{formatv("the loads of {0} trips would take more than {1} registers", Batch * Stages, MaxRegisters)};

    if (Batch > 1 && (isLong() || Batch * Stages * Nodes > MaxUnrolledNodes))
      return Reason{formatv("its body is too long to be unrolled {0} times", Batch)};
    return std::nullopt;
  }

  unsigned plainestBatch(unsigned Stages) const {
    unsigned Batch = PlainestBatch;
    while (Batch > 1 && (check(Batch, Stages) || 2 * Batch * Stages * Registers > MaxRegisters))
      Batch /= 2;
    return Batch;
  }

  unsigned Registers = 0;
  uint64_t Nodes = 0;
  int64_t Count = std::numeric_limits<int>::max();
};

std::vector<Proposal> describe(ArrayRef<Occurrence> Site, ArrayRef<Batching> All, const Limits &Most, Knobs Given,
                               Detail Wanted) {
  const std::optional<unsigned> Asked = Given.number("batch");
  const unsigned Stages = Given.number("stages").value_or((Asked ? *Asked == 1 : Most.isLong()) ? 2 : 1);
  const unsigned Batch = Asked.value_or(Most.plainestBatch(Stages));
  const std::optional<Reason> Why = Most.check(Batch, Stages);
  Given.offer("batch", llvm::Twine(Batch));
  Given.offer("stages", llvm::Twine(Stages));

  std::vector<Proposal> Answers;
  if (Why && Wanted == Detail::Sketch)
    return Answers;
  for (auto [Found, Matched] : llvm::zip(Site, All)) {
    Batching Planned = Matched;
    Planned.Driver = formatv("{0}<{1}>", Stages == 1 ? "in_batches" : "in_overlapping_batches", Batch);
    Planned.Batch = {.Trips = Batch, .Stages = Stages};
    Planned.Proofs.push_back(
        {.Effects = ReadsGlobal,
         .Noun = "loop",
         .Manner = formatv(" in batches, which needs {0} trips and buffers that are apart", Batch * Stages),
         .Streams = true,
         .Within = "load_batch"});
    Proposal &Answer = Answers.emplace_back(Why ? refusal(Found, *Why) : Planned.propose(Wanted));
    Answer.Summary = Stages == 1 ? formatv("loop can start the loads of {0} trips together", Batch).str()
                                 : formatv("loop can load {0} ahead while it computes",
                                           Batch == 1 ? "a trip" : std::to_string(Batch) + " trips");
    Answer.Knobs = Given.Offered;
  }
  return Answers;
}

void propose(Planning &Plan, ArrayRef<Occurrence> Site) {
  std::vector<Batching> All;
  for (const Occurrence &Each : Site) {
    const OrReason<Batching> Planned = match(Plan, Each);
    if (!Planned)
      return Plan.settle(llvm::to_vector<1>(
          llvm::map_range(Site, [&](const Occurrence &Other) { return refusal(Other, Planned.reason()); })));
    All.push_back(*Planned);
  }
  const Limits Most(All);
  const auto Propose = [&](const Knobs &Given, Detail Wanted) { return describe(Site, All, Most, Given, Wanted); };
  const Knobs Given = Plan.knobsAt(Site.front().At->location());
  Plan.choose(Given, {KnobGroup{{"batch"}, {"stages"}}}, Plan.write(Given, Propose), Propose);
}

} // namespace

Rule runAheadRule() {
  return {.Name = "memlift-run-ahead",
          .LeftAlone = "loop's loads not run ahead",
          .Knobs = {{"batch", {"16", "8", "4", "32", "2", "1"}}, {"stages", {"1", "2"}}},
          .CountedAs = "loop",
          .Find = find,
          .Propose = propose,
          .Join = [](Batching &Planned) { claimLoads(Planned); }};
}

} // namespace memlift
