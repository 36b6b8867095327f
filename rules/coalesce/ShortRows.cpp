#include "rules/coalesce/ShortRows.h"

#include "rules/analysis/CopySite.h"
#include "rules/analysis/Pattern.h"
#include "rules/streams/RunMoves.h"
#include "rules/streams/WarpBuffer.h"

namespace memlift::rows {
namespace {

constexpr StringRef MovesKnob = "moves";
/// All of a row is in registers at once.
constexpr unsigned LongestRow = 128;
/// Tells these sites from a loop that starts at the same place.
constexpr unsigned SiteVariant = 1;

struct Stretch {
  ArrayRef<const Node *> Statements;
  SmallVector<Run, 0> Runs;
};

SourceLocation placeOf(const Run &Row) { return Row.Members.front().Place->getBeginLoc(); }

/// As warp_run has it.
unsigned wordOf(const Run &Row) {
  const ASTContext &Context = Row.First->In->Function->getASTContext();
  const unsigned Align = std::min<unsigned>(Context.getTypeAlignInChars(Row.Type).getQuantity(), WideBytes);
  return Align < 4 && Row.bytes() % 4 == 0 ? 4 : Align;
}

unsigned bufferBytesOf(const Run &Row) { return WarpLanes * (Row.bytes() / wordOf(Row) | 1) * wordOf(Row); }

/// One of up to 16 bytes shares its sectors with its neighbours, and gained nothing when it was timed.
bool isShortRow(Kernel &In, const Run &Row) {
  if (Row.bytes() <= WideBytes || Row.bytes() > LongestRow || !Row.Guards.empty() || Row.MayWrap ||
      !isGlobal(In.Model, *Row.Members.front().Accesses.front()))
    return false;
  return seemsSameInWarp(In, Row.address(In.Values) - In.Values.specialRegister("tid_x") * Row.bytes());
}

SiteProof proofOf(MemoryEffect Effect) {
  const bool Loads = Effect == ReadsGlobal;
  return {.Effects = Effect,
          .Noun = Loads ? "load" : "store",
          .Manner = " by the warp, which needs all of its 32 threads",
          .FirstArch = FirstAsyncArch,
          .Fallback = Effect,
          .Streams = true,
          .Within = Loads ? "load_by_warp" : "store_by_warp"};
}

/// The text serves all instantiations, and rows that are short in only some of them stay.
SmallVector<Run, 0> commonRows(const Occurrence &Own, ArrayRef<Occurrence> Site, bool OnlyStored) {
  SmallVector<Run, 0> Rows = Own.match<Stretch>().Runs;
  llvm::erase_if(Rows, [&](const Run &Row) {
    return (OnlyStored && !Row.Stores) || llvm::any_of(Site, [&](const Occurrence &Other) {
             return !llvm::is_contained(llvm::map_range(Other.match<Stretch>().Runs, placeOf), placeOf(Row));
           });
  });
  return Rows;
}

std::optional<Reason> checkStretch(const Planning &Plan, const Occurrence &Site) {
  const ArrayRef<const Node *> Statements = Site.match<Stretch>().Statements;
  const std::optional<Reason> Why = obstacleToRuns(Plan, *Site.In, Statements);
  return Why ? Why : checkWarpBuffer(*Site.In, {Statements.front()->Index, Statements.back()->End});
}

std::vector<Proposal> describe(Planning &Plan, ArrayRef<Occurrence> Site, SourceLocation Where, Knobs Asked) {
  const ArrayRef<Run> All = Site.front().match<Stretch>().Runs;
  const auto Stores = std::mem_fn(&Run::Stores);
  const bool HasChoice = llvm::any_of(All, Stores) && !llvm::all_of(All, Stores);
  const bool OnlyStored = HasChoice && Asked.setting(MovesKnob) == "stores";
  if (HasChoice)
    Asked.offer(MovesKnob, OnlyStored ? "stores" : "all");

  unsigned Bytes = WideBytes;
  for (const Occurrence &Each : Site)
    for (const Run &Row : commonRows(Each, Site, OnlyStored))
      Bytes = std::max(Bytes, bufferBytesOf(Row));
  const WarpRoom Room(Site);
  const std::optional<WarpBuffer> Buffer = Room.find(Bytes, true);

  std::vector<Proposal> Answers;
  for (const Occurrence &Each : Site) {
    Proposal &Answer = Answers.emplace_back(Proposal{.In = Each.In, .Host = Each.At->In, .Where = Where});
    Answer.Knobs = Asked.Offered;
    const SmallVector<Run, 0> Rows = commonRows(Each, Site, OnlyStored);
    if (const std::optional<Reason> Why = checkStretch(Plan, Each); Why || !Buffer || Rows.empty()) {
      Answer.Why = Why ? *Why : !Buffer ? Room.noRoom() : Reason{"its instantiations and callers have different rows"};
      continue;
    }
    const RunPolicy Policy = {.By = Stream::ByWarp,
                              .Noun = "warp_run",
                              .MoreArguments = ", " + spellBuffer(*Buffer),
                              .Load = proofOf(ReadsGlobal),
                              .Store = proofOf(WritesGlobal),
                              .BytesOf = wordOf};
    moveRuns(Plan, Each.match<Stretch>().Statements, Rows, Policy, Answer);
    addBuffer(Answer, *Each.At, *Buffer);
    Answer.Summary = "the warp can move its threads' structs or short rows as one block, through shared memory";
  }
  return Answers;
}

} // namespace

llvm::DenseSet<const Node *> findShortRows(Planning &Plan, Kernel &In) {
  llvm::DenseSet<const Node *> Accesses;
  for (const ArrayRef<const Node *> Statements : straightStretchesOf(In.Model)) {
    SmallVector<Run, 0> Rows = runsIn(In.Values, Statements);
    // A stretch comes before those inside it.
    llvm::erase_if(Rows, [&](const Run &Each) {
      const Node &First = *Each.Members.front().Accesses.front();
      return Accesses.contains(&First) || !Plan.looksAt(In, First) || !isShortRow(In, Each);
    });
    for (const Run &Row : Rows)
      for (const Run::Member &Each : Row.Members)
        Accesses.insert_range(Each.Accesses);
    if (!Rows.empty())
      Plan.add(Statements.front()->Source->getBeginLoc(),
               {&In, Statements.front(), Stretch{Statements, std::move(Rows)}}, SiteVariant);
  }
  return Accesses;
}

bool isOfShortRows(const Occurrence &Site) { return Site.Match.type() == typeid(Stretch); }

void proposeShortRows(Planning &Plan, ArrayRef<Occurrence> Site) {
  const SourceLocation Where = placeOf(Site.front().match<Stretch>().Runs.front());
  const Knobs Given = Plan.knobsAt(Where);
  const auto Propose = [&](const Knobs &Asked, Detail) { return describe(Plan, Site, Where, Asked); };
  Plan.choose(Given, {KnobGroup{{MovesKnob}}}, Plan.write(Given, Propose), Propose);
}

KnobKind shortRowKnob() { return {MovesKnob, {"all", "stores"}}; }

} // namespace memlift::rows
