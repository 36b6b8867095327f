// Samples the lanes of each access to a tile, so that their wavefronts can be counted for any padding.
#include "rules/cost/Banks.h"
#include "rules/cost/Workload.h"
#include "rules/pad-tile/Layout.h"

namespace memlift::padding {
namespace {

constexpr int64_t UnknownTrips = 16;

bool isInBlock(Sampler &Samples, const Sample &At) {
  return llvm::all_of(Samples.threadBounds(), [&](const Sampler::ThreadBound &Bound) {
    return Samples.valueOf(Bound.Fact, At).value_or(0) >= 0;
  });
}

/// The same for a warp, of which at most Threads lanes exist.
SampledWarp::Mask lanesInBlock(Sampler &Samples, SampledWarp &Warp, int64_t Threads) {
  SampledWarp::Mask Inside = ~SampledWarp::Mask() >> std::max<int64_t>(WarpLanes - Threads, 0);
  for (const Sampler::ThreadBound &Bound : Samples.threadBounds()) {
    const SampledWarp::Lanes Room = Warp.valuesOf(Bound.Fact, false);
    for (unsigned Lane = 0; Lane < WarpLanes; ++Lane)
      if (Room.Known[Lane] && Room.Value[Lane] < 0)
        Inside.reset(Lane);
  }
  return Inside;
}

/// The shape that the file launches, else the widest that keeps its threads inside the shared arrays. A block that
/// has rows is taken to be no wider than a warp.
Sample blockOf(const Kernel &In, Sampler &Samples, ArrayRef<TileAccess> Accesses) {
  const bool HasRows = llvm::any_of(Accesses, [&](const TileAccess &Access) {
    return Samples.valueOf(Access.Offset, {.Thread = {0, 1, 0}, .Guesses = true}) !=
           Samples.valueOf(Access.Offset, {.Guesses = true});
  });
  const auto Shaped = [&](int64_t Width) {
    return Sample{.Thread = {Width - 1, 0, 0}, .Block = {Width, std::max<int64_t>(In.Demand.Threads / Width, 1), 1}};
  };
  int64_t Width = In.BlockWidth.value_or(HasRows ? WarpLanes : In.Demand.Threads);
  while (!In.BlockWidth && Width > 1 && !isInBlock(Samples, Shaped(Width)))
    Width /= 2;
  return {.Block = Shaped(Width).Block};
}

double runsOf(Sampler &Samples, const Node &Inner, const Sample &At) {
  const Node *Loop = Inner.enclosingLoop();
  return Loop ? runsOf(Samples, *Loop, At) * std::max<int64_t>(Samples.tripCount(*Loop, At).value_or(UnknownTrips), 1)
              : 1;
}

/// Whether the compiler can unroll a loop round the access, and then finds 16 adjacent bytes.
bool walksAlongRow(Sampler &Samples, const TileAccess &Access, const Sample &At) {
  if (!Access.At->Place || Access.At->Volatile || Access.Bytes >= WideBytes || WideBytes % Access.Bytes)
    return false;
  for (const Node *Outer = Access.At->Parent; Outer && Outer->What != Node::Branch; Outer = Outer->Parent) {
    if (Outer->What != Node::Loop)
      continue;
    const std::optional<int64_t> Trips = Samples.tripCount(*Outer, At);
    if (!Trips)
      return false;
    Sample First = At;
    First.Guesses = true;
    Sample Second = First;
    Second.Finished[Outer] = 1;
    const std::optional<int64_t> From = Samples.valueOf(Access.Offset, First);
    if (From && Samples.valueOf(Access.Offset, Second) == *From + Access.Bytes)
      return *Trips * Access.Bytes >= WideBytes;
  }
  return false;
}

/// The size of the vector whose member is accessed, which the compiler moves in one piece; else the access's own.
int64_t bytesMovedFor(const TileAccess &Access) {
  const auto *Member = Access.At->Place ? dyn_cast<MemberExpr>(Access.At->Place->IgnoreParens()) : nullptr;
  if (!Member)
    return Access.Bytes;
  const ASTContext &Context = Member->getMemberDecl()->getASTContext();
  const QualType Base = Member->getBase()->getType();
  const TypeInfoChars Whole = Context.getTypeInfoInChars(Member->isArrow() ? Base->getPointeeType() : Base);
  return Whole.Width == Whole.Align && Whole.Width.getQuantity() <= WideBytes ? Whole.Width.getQuantity()
                                                                              : Access.Bytes;
}

} // namespace

BankModel::BankModel(Kernel &In, const Tile &Of, ArrayRef<TileAccess> Accesses) {
  Sampler Samples(In.Values);
  const Sample Block = blockOf(In, Samples, Accesses);
  const int64_t Threads = Block.Block[0] * Block.Block[1];
  const int64_t LastWarp = (Threads - 1) / WarpLanes * WarpLanes;
  SampledWarp Front(Samples, Block, 0), Back(Samples, Block, LastWarp);
  const SampledWarp::Mask InFront = lanesInBlock(Samples, Front, Threads),
                          InBack = lanesInBlock(Samples, Back, Threads - LastWarp);
  // The first and the last warp in the last iteration, by innermost loop.
  std::map<const Node *, std::pair<SampledWarp, SampledWarp>> AtEnd;
  for (const TileAccess &Access : Accesses) {
    const Polynomial InRow = Access.Offset - Access.Row * Of.RowBytes;
    // Each lane's place, or a fragment's rows in the pieces that a wavefront takes them in.
    const auto Ask = [&](SampledWarp &Warp, SampledWarp::Mask Runs) {
      Runs &= Warp.mayRun(*Access.At);
      const SampledWarp::Lanes Column = Warp.valuesOf(InRow, false), Offset = Warp.valuesOf(Access.Offset, true),
                               Row = Warp.valuesOf(Access.Row, true);
      Request Asked = {.Bytes = Access.Bytes};
      Asked.Lanes.resize(Access.FragmentRows ? 1 : std::min(Access.Lanes, SampledWarp::Size));
      for (unsigned Lane = 0; Lane < Asked.Lanes.size(); ++Lane) {
        if (!Runs[Lane])
          continue;
        if (Column.Known[Lane] && (Column.Value[Lane] < 0 || Column.Value[Lane] + Access.Bytes > Of.RowBytes))
          Stray = Access.At;
        if (Offset.Known[Lane] && Row.Known[Lane])
          Asked.Lanes[Lane] = Place{Offset.Value[Lane], Row.Value[Lane]};
      }
      if (Access.FragmentRows && Asked.Lanes.front()) {
        const Place Corner = *Asked.Lanes.front();
        Asked = {.Bytes = std::min<int64_t>(WideBytes, Access.Bytes)};
        for (int64_t Across = 0; Across < Access.Bytes; Across += WideBytes)
          for (int64_t Down = 0; Down < Access.FragmentRows; ++Down)
            Asked.Lanes.push_back(Place{Corner.Offset + Down * Of.RowBytes + Across, Corner.Row + Down});
      }
      return Asked;
    };
    const Node *Loop = Access.At->enclosingLoop();
    if (!AtEnd.contains(Loop)) {
      const Sample Last = Samples.lastRunOf(*Access.At, Block);
      AtEnd.try_emplace(Loop, SampledWarp(Samples, Last, 0), SampledWarp(Samples, Last, LastWarp));
    }
    auto &[FrontAtEnd, BackAtEnd] = AtEnd.at(Loop);
    std::array All = {Ask(Front, InFront), Ask(FrontAtEnd, InFront), Ask(Back, InBack), Ask(BackAtEnd, InBack)};
    const bool Merges =
        Of.RowBytes % WideBytes == 0 &&
        llvm::all_of(All[0].Lanes, [](const auto &Lane) { return !Lane || Lane->Offset % WideBytes == 0; }) &&
        walksAlongRow(Samples, Access, Block);
    const double Runs = runsOf(Samples, *Access.At, Block);
    const int64_t Moved = bytesMovedFor(Access);
    for (Request &Asked : All) {
      Asked.Weight = Runs;
      Asked.Merges = Merges;
      if (Moved != Access.Bytes) {
        Asked.Weight *= double(Access.Bytes) / double(Moved);
        Asked.Bytes = Moved;
      }
      Requests.push_back(std::move(Asked));
    }
  }
}

std::pair<double, double> BankModel::count(int64_t PaddingBytes) const {
  if (const auto Known = Counted.find(PaddingBytes); Known != Counted.end())
    return Known->second;
  double Excess = 0, Cost = 0;
  for (const Request &Asked : Requests) {
    const bool Merged = Asked.Merges && PaddingBytes % WideBytes == 0;
    const int64_t Bytes = Merged ? WideBytes : Asked.Bytes;
    // A struct is moved in pieces, for which its first one stands.
    const int64_t Piece = std::min<int64_t>(Bytes & -Bytes, WideBytes);
    const double Weight = Asked.Weight * double(Asked.Bytes) / double(Piece);
    for (ArrayRef Rest = Asked.Lanes; !Rest.empty(); Rest = Rest.drop_front(std::min<size_t>(WarpLanes, Rest.size()))) {
      SmallVector<int32_t, WarpLanes> Padded, InARow;
      for (const std::optional<Place> &Lane : Rest.take_front(WarpLanes)) {
        // A guessed offset may be negative. The mask keeps its bank.
        Padded.push_back(Lane ? int32_t((Lane->Offset + Lane->Row * PaddingBytes) & INT32_MAX) : -1);
        InARow.push_back(Lane ? int32_t(InARow.size() * Piece) : -1);
      }
      if (std::ranges::max(Padded) < 0)
        continue;
      const double Wavefronts = wavefrontsOf(Padded, Piece);
      Excess += Weight * std::max(Wavefronts - wavefrontsOf(InARow, Piece), 0.0);
      Cost += Weight * Wavefronts;
    }
    Cost += Weight;
  }
  return Counted[PaddingBytes] = {Excess, Cost};
}

} // namespace memlift::padding
