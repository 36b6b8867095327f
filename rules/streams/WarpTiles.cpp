#include "rules/streams/WarpTiles.h"

#include "rules/analysis/CopySite.h"
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Elements.h"
#include "rules/analysis/Packing.h"
#include "rules/streams/WarpBuffer.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

/// The trips that memlift.cuh takes from a tile at a time, unless an element has an odd size.
constexpr unsigned BatchTrips = 8;
constexpr unsigned MostTrips = 128, CommonTrips = 64;
/// A batch of all the tiled streams is in registers at once.
constexpr unsigned LargestElement = 32;

/// A narrower index wraps too often to be worth a test.
constexpr unsigned IndexBits = 32, AddressBits = 64;

std::optional<Pattern> withEvenSteps(Arithmetic &Values, const Node &Loop, const Polynomial &Address) {
  if (Address.overflowed())
    return std::nullopt;
  Pattern Found = patternOf(Values, Address, &Loop);
  return Found.ByTrip && Found.First.knownBits() >= IndexBits ? std::optional(std::move(Found)) : std::nullopt;
}

const Polynomial &addressOf(Arithmetic &Values, const Node &Loop, const LoopStream &Stream) {
  const StreamUse &Use = Stream.Uses.front();
  return Values.evaluate(*Use.Text.Written, *Loop.In, Values.model().node(Use.Nodes.End));
}

/// Whether that may happen from one trip to the next. What has wrapped before the loop only moves its start.
bool mayWrap(Arithmetic &Values, const Node &Loop, const LoopStream &Stream) {
  const Polynomial &Address = addressOf(Values, Loop, Stream);
  return Address.knownBits() < AddressBits ||
         llvm::any_of(
             Address.symbols(),
             [&](unsigned Number) {
               const Arithmetic::Symbol &Each = Values.symbol(Number);
               return Each.Loop == &Loop && !(Each.Step && Each.Step->knownBits() >= AddressBits);
             });
}

/// Whether the counter reaches the address by one chain of operations. Two that wrap could hide each other from a test
/// of the first and the last trip.
bool hasOneIndex(const KernelModel &Model, const ThreadLoop &Loop, const LoopStream &Stream) {
  const Node &Whole = *Loop.Whole;
  const Span Address = Stream.Uses.front().Nodes;
  llvm::SetVector<const Node *> Parts = ancestorsOf(Model, Address);
  Parts.insert_range(llvm::make_pointer_range(Model.nodes(Address)));
  llvm::SmallPtrSet<const Object *, 4> Used;
  for (const Node *Read : Parts)
    for (const Object *Local : Read->What == Node::Read && Whole.body().contains(*Read) ? Read->Targets : Objects())
      if (Local->Where == Space::Local && !writesIn(Model, Whole.span(), *Local).empty() && !Used.insert(Local).second)
        return false;
  return !Loop.CarriesAddresses && Loop.Header.MoreSteps.empty();
}

unsigned bytesOf(const Batching &Plan, const LoopStream &Stream) {
  return Plan.In.Model.context().getTypeSizeInChars(Stream.Type).getQuantity();
}

bool isTiled(const ClaimedStream &Claim) {
  return Claim.Policy.By == Stream::ByWarp || Claim.Policy.By == Stream::Common;
}

/// As memlift.cuh lays a stage out: a row that is only stored takes the tile of a like one that is only loaded.
unsigned stageBytes(const Batching &Plan, unsigned Trips) {
  unsigned Total = 0;
  std::map<unsigned, std::pair<unsigned, unsigned>> LoadedAndStored;
  for (const ClaimedStream &Each : llvm::make_filter_range(Plan.claims(), isTiled)) {
    const unsigned Bytes = Trips * bytesOf(Plan, *Each.Of);
    if (Each.Policy.By == Stream::Common) {
      Total += Bytes;
      continue;
    }
    const unsigned Tile = WarpLanes * (Bytes / WideBytes | 1) * WideBytes;
    auto &[Loaded, Stored] = LoadedAndStored[Bytes];
    (!Each.Policy.TakesWrites ? Loaded : Each.Of->IsRead ? Total : Stored) += Tile;
  }
  for (const auto &[Loaded, Stored] : llvm::make_second_range(LoadedAndStored))
    Total += std::max(Loaded, Stored);
  return Total;
}

std::optional<Reason> checkLoop(Kernel &In, const ThreadLoop &Loop) {
  if (Loop.Sync)
    return Reason{"its threads synchronise within it", Loop.Sync->location(), "here"};
  if (Loop.Header.Count && Loop.Header.Count < BatchTrips)
    return Reason{formatv("it has fewer than the {0} trips that a tile starts at", BatchTrips)};
  if (BatchTrips * unrolledNodesOf(In, Loop.Whole->body()) > MaxUnrolledNodes)
    return Reason{formatv("its body is too long to be unrolled {0} times", BatchTrips)};
  if (std::optional<Reason> Why = checkArrays(In, Loop))
    return Why;
  return checkWarpBuffer(In, Loop.Whole->span());
}

OrReason<Batching> claimStreams(Planning &Plan, const Occurrence &Site, const WarpPolicy &Leader) {
  const OrReason<const ThreadLoop *> Loop = threadLoopOf(Plan, Site);
  if (!Loop)
    return Loop.reason();
  Batching Claims(Plan, *Site.In, **Loop);
  std::optional<Reason> Why = checkLoop(*Site.In, **Loop);
  if (Why = Why ? Why : Leader.Claim(Claims); Why)
    return *Why;
  Claims.letOthersJoin();
  return Claims;
}

struct TileShape {
  unsigned Trips, Stages;
  WarpBuffer Buffer;
  bool MayWrap;
};

/// The shapes that all occurrences of a site can have.
class TileShapes {
public:
  TileShapes(ArrayRef<Occurrence> Site, ArrayRef<Batching> Loops) : Room(Site), Loops(Loops) {
    unsigned WidestRow = 0;
    for (const Batching &Loop : Loops)
      for (const ClaimedStream &Each : llvm::make_filter_range(Loop.claims(), isTiled)) {
        const unsigned Bytes = bytesOf(Loop, *Each.Of);
        MayWrap |= mayWrap(Loop.In.Values, *Loop.Loop.Whole, *Each.Of);
        Fewest = Bytes % 2 ? 2 * BatchTrips : Fewest;
        WidestRow = std::max(WidestRow, Each.Policy.By == Stream::ByWarp ? Bytes : 0);
      }
    Preferred = std::clamp(WidestRow ? llvm::bit_floor(LineBytes / WidestRow) : CommonTrips, Fewest, MostTrips);
  }

  /// What the knobs leave open is as large as fits.
  OrReason<TileShape> choose(const Knobs &Asked) const {
    const std::optional<unsigned> Trips = Asked.number("trips"), Stages = Asked.number("stages");
    if (Trips && Trips < Fewest)
      return Reason{formatv("a tile of its bytes needs {0} trips", Fewest)};
    const unsigned LastTrips = Trips.value_or(Fewest), LastStages = Stages.value_or(1);
    for (unsigned Each = Trips.value_or(Preferred); Each >= LastTrips; Each /= 2) {
      unsigned Bytes = 0;
      for (const Batching &Loop : Loops)
        Bytes = std::max(Bytes, stageBytes(Loop, Each));
      for (unsigned Depth = Stages.value_or(2); Depth >= LastStages; --Depth)
        if (const std::optional<WarpBuffer> Buffer = Room.find(Bytes * Depth, Each == Fewest && Depth == 1))
          return TileShape{Each, Depth, *Buffer, MayWrap};
    }
    return Room.noRoom();
  }

private:
  WarpRoom Room;
  ArrayRef<Batching> Loops;
  unsigned Fewest = BatchTrips, Preferred = 0;
  bool MayWrap = false;
};

Proposal proposeShape(Batching Loop, const TileShape &Shape, Knobs Asked, Detail Wanted) {
  Loop.Driver = formatv("in_warp_tiles<{0}, {1}, {2}{3}>", Shape.Trips, Shape.Stages, spellBuffer(Shape.Buffer),
                        Shape.MayWrap ? ", memlift::index_may_wrap" : "");
  Loop.Batch = {.Trips = Shape.Trips, .Stages = Shape.Stages};
  for (SiteProof &Each : Loop.Proofs)
    Each.Trips = Shape.Trips;
  Proposal Answer = Loop.propose(Wanted);
  // The other streams go a batch at a time, whatever the tile.
  Answer.Makes.AddedRegisters -= Loop.registersPerTrip() * (Shape.Trips * Shape.Stages - BatchTrips);
  Answer.RestsOn.StepsPointers = true;
  addBuffer(Answer, *Loop.Loop.Whole, Shape.Buffer);
  Asked.offer("trips", llvm::Twine(Shape.Trips));
  Asked.offer("stages", llvm::Twine(Shape.Stages));
  Answer.Knobs = Asked.Offered;
  return Answer;
}

} // namespace

std::optional<Pattern> evenStepsOf(Arithmetic &Values, const Node &Loop, const Node &Access) {
  return Access.Place ? withEvenSteps(Values, Loop, Values.address(Access)) : std::nullopt;
}

std::optional<Pattern> evenStepsOf(Arithmetic &Values, const Node &Loop, const LoopStream &Stream) {
  return Stream.IsPlace ? withEvenSteps(Values, Loop, addressOf(Values, Loop, Stream)) : std::nullopt;
}

std::optional<Reason> claimForWarp(Batching &Plan, const LoopStream &Stream, const StreamPolicy &Policy) {
  const KernelModel &Model = Plan.In.Model;
  const SourceLocation Where = Stream.first().location();
  if (!Stream.InEveryTrip)
    return Reason{"not every trip makes the access, and the warp may move only what its threads would", Where,
                  "it is here"};
  if (!isPlainData(Stream.Type, Model.context()) || bytesOf(Plan, Stream) > LargestElement ||
      Model.context().getTypeAlignInChars(Stream.Type).getQuantity() > WideBytes)
    return Reason{formatv("its elements are not plain data of up to {0} bytes, with no padding", LargestElement), Where,
                  "one is here"};
  if (isPacked(*Stream.Uses.front().Text.Written))
    return Reason{"it lies in a packed struct, and so may not be aligned", Where, "the access is here"};
  if (!isGlobal(Model, Stream.first()))
    return Reason{"its pointer may not be to global memory", Where, "the access is here"};
  const bool IsTested = mayWrap(Plan.In.Values, *Plan.Loop.Whole, Stream);
  if (IsTested && !hasOneIndex(Model, Plan.Loop, Stream))
    return Reason{"its unsigned index may wrap round where no test would see it; make that an int", Where,
                  "the access is here"};
  if (std::optional<Reason> Why = Plan.claim(Stream, Policy))
    return Why;
  Plan.Holds.emplace_back([Loop = Plan.Loop.Whole, &Stream, IsTested](Arithmetic &Values) {
    return evenStepsOf(Values, *Loop, Stream) && (IsTested || !mayWrap(Values, *Loop, Stream));
  });
  return std::nullopt;
}

SiteProof warpTileProof(MemoryEffect Effect, StringRef Within) {
  return {.Effects = Effect,
          .Noun = "loop",
          .Manner = " in tiles, which needs 16 trips in all of a warp's threads, and buffers that are apart",
          .FirstArch = FirstAsyncArch,
          .Fallback = Effect,
          .Streams = true,
          .Within = Within.str()};
}

std::vector<KnobKind> warpTileKnobs() {
  return {{"trips", {"32", "16", "64", "8", "128"}}, {"stages", {"2", "1", "4"}}};
}

Reason whyNoStream(const ThreadLoop &Loop, llvm::function_ref<bool(const Node &)> Wants) {
  for (const auto &[Access, Why] : Loop.Others)
    if (Wants(*Access))
      return Why;
  return {"its elements are loaded by a function or through a member, and not named as an array's"};
}

void proposeWarpTiles(Planning &Plan, ArrayRef<Occurrence> Site, const WarpPolicy &Leader) {
  const auto Refuse = [&](const Reason &Why) {
    return llvm::map_to_vector<1>(Site, [&](const Occurrence &Each) { return refusal(Each, Why); });
  };
  std::vector<Batching> Loops;
  for (const Occurrence &Each : Site) {
    OrReason<Batching> Claims = claimStreams(Plan, Each, Leader);
    if (!Claims)
      return Plan.settle(Refuse(Claims.reason()));
    Loops.push_back(std::move(*Claims));
  }
  const TileShapes Shapes(Site, Loops);
  const Knobs Given = Plan.knobsAt(Site.front().At->location());
  if (const OrReason<TileShape> Plainest = Shapes.choose(Given); !Plainest)
    return Plan.settle(Refuse(Plainest.reason()));

  const auto Propose = [&](const Knobs &Asked, Detail Wanted) {
    std::vector<Proposal> Answers;
    if (const OrReason<TileShape> Shape = Shapes.choose(Asked))
      for (const Batching &Each : Loops)
        Answers.emplace_back(proposeShape(Each, *Shape, Asked, Wanted)).Summary = Leader.Summary;
    return Answers;
  };
  static const KnobGroup Searched[] = {{{"trips"}, {"stages"}}};
  Plan.choose(Given, Searched, Plan.write(Given, Propose), Propose);
}

} // namespace memlift
