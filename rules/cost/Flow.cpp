#include "rules/cost/Flow.h"

#include <algorithm>
#include <cmath>

namespace memlift {
namespace {

/// What DRAM gives at the least.
constexpr double BurstBytes = 64;
/// A thread's adjacent stores were timed at no cost where a warp's lie in 4 lines, and at their full cost in 9.
constexpr double JoinedLines = 4, SeparateLines = 9;
constexpr double Megabyte = 1 << 20;

/// The share of that many bytes that a cache loses before they are used again.
double overflowOf(double Bytes, double Room) { return 1 - 1 / (1 + std::pow(Bytes / Room, 4)); }

/// Those that one instruction touches. Each piece of a struct is in all its warp's, or in one for each lane.
double sectorsOf(const MemoryUse &Use) {
  return Use.Own.Pieces > 1 ? std::min<double>(Use.Global.Sectors * Use.Own.Pieces, WarpLanes) : Use.Global.Sectors;
}

/// What one instruction moves for a lane. Rows that are not aligned go by elements.
unsigned widthOf(const MemoryUse &Use, const Stream *Moved) {
  if (!Moved ||
      (Moved->By == Stream::ByWarp && Use.Own.Step > 0 && isStrided(Use) && Use.Own.LaneAlignment < Moved->Bytes))
    return Use.Bytes;
  return std::max(Moved->Bytes, Use.Bytes);
}

/// A warp's instruction, once the access has taken its way.
struct Request {
  double Count = 0;
  double Lines = 1, Sectors = 1, Bytes = 0;
  double Run = 0; ///< The adjacent bytes that are asked for at once, or 0 if the warp's are all one run.
};

class Pricer {
public:
  Pricer(const MemoryUse &Use, const Stream *Moved, double Repeats, const Channel &In)
      : Use(Use), Asked(Use.Global), Own(Use.Own), Moved(Moved), In(In), Fit(*In.On.Fit),
        Elements(Use.Instructions * Repeats), Width(widthOf(Use, Moved)), IsDense(Own.Step > 0 && Own.Step <= Own.Span),
        Sent(request()) {}
  Flow run();

private:
  bool goes(Stream::Way By) const { return Moved && Moved->By == By; }
  bool isByTheWarp() const { return goes(Stream::ByWarp) || goes(Stream::Common); }
  Request request() const;
  double freshSectors() const;
  double dramFor(double Share) const;
  void addLoad();
  void addStore();
  void addSharedSide();

  const MemoryUse &Use;
  const GlobalTraffic &Asked;
  const Walk &Own;
  const Stream *Moved;
  const Channel &In;
  const FittedConstants &Fit;
  const double Elements; ///< The original's instructions.
  const double Width;
  const bool IsDense; ///< Each trip goes on where the last has ended.
  const Request Sent;
  Flow Found;
};

Request Pricer::request() const {
  const double Joined = Width / Use.Bytes, Along = IsDense ? Own.Step * In.Together : Own.Span;
  if (isByTheWarp()) {
    // Rows that end within a batch lie side by side.
    const bool IsOneRun = goes(Stream::Common) || !IsDense || Asked.RunBytes == 0;
    const double Bytes = Width * WarpLanes, Run = IsOneRun ? Bytes : std::min(Along, Bytes);
    return {Elements * Asked.Bytes / Bytes, Bytes / std::min<double>(Run, LineBytes), Bytes / SectorBytes, Bytes,
            IsOneRun ? 0 : Along};
  }
  const double Bytes = Asked.Bytes * Joined, More = In.IsDealt ? Joined : 1;
  return {Elements / Joined, std::max(In.IsDealt ? 1 : Asked.Lines, Bytes / LineBytes),
          std::max(sectorsOf(Use) * More, Bytes / SectorBytes), Bytes,
          Asked.RunBytes > 0 && isStrided(Use) ? Along : Asked.RunBytes};
}

/// Of one of the original's loads: those that neither its neighbours nor its last trip have fetched.
double Pricer::freshSectors() const {
  const double Covered = IsDense ? SectorBytes : std::min<double>(Own.Span, SectorBytes);
  if (isStrided(Use))
    return std::max(Asked.Bytes / SectorBytes, sectorsOf(Use) * std::min(Use.Bytes / Covered, 1.0));
  // The lanes lie side by side, so a thread's next element is its neighbour's.
  const bool Overlaps = Asked.Bytes > Use.Bytes && sectorsOf(Use) * SectorBytes < WarpLanes * Own.Span;
  return sectorsOf(Use) * (Overlaps ? std::min(Use.Bytes / Own.Span, 1.0) : 1);
}

double Pricer::dramFor(double Share) const {
  const double Scatter =
      Sent.Run > 0 && Asked.Sharers < 2 ? 1 + Fit.StreamRunBytes / std::max<double>(Sent.Run, SectorBytes) : 1;
  return Share * Asked.Footprint / In.Grid.Blocks * Scatter * In.Grid.Active /
         (In.On.DramGigabytes * 1000 / In.On.Megahertz * Fit.StreamDramShare);
}

void Pricer::addLoad() {
  const double Resident = std::min(In.Grid.Resident, In.Grid.BlocksEach);
  const double Held = In.Crowd * Use.Instructions * Asked.Bytes / Asked.BlockReuse / In.Loop.Entries;
  const double NotInL1 = Own.IsReread ? overflowOf(Held, In.Cache * Fit.CacheShare) : 1;
  const double NotInL2 = Own.IsReread ? overflowOf(Held * In.Grid.Active / std::min(Asked.Sharers, In.Grid.Active),
                                                   Fit.L2Megabytes * Megabyte)
                                      : 1;
  const double PastL1 = sharePastL1(Asked, In.Grid, In.On) * NotInL1;

  double Sectors = Use.Instructions * freshSectors();
  if (isByTheWarp())
    Sectors = Sent.Count * Sent.Sectors;
  else if (isRowWalk(Use))
    // A lane comes back to its sector in the next round trip.
    Sectors *= std::lerp(1, std::max(SectorBytes / (Own.Step * In.Together), 1.0), In.Evicted);
  Sectors *= PastL1;
  Found.Lines = std::min(Sectors, Sent.Count * Sent.Lines * PastL1);
  Found.Passes += Found.Lines * Fit.MissCycles;
  Found.Memory.L2 =
      (Sectors * SectorBytes + Found.Lines * Fit.LineBytes) * In.Grid.Active / (Fit.L2Bytes * In.On.Multiprocessors);
  Found.Memory.Dram = dramFor(NotInL1 * NotInL2);
  Found.Memory.Transfer = Sectors * SectorBytes / Fit.PortBytes + Fit.StreamBurst * Found.Memory.Dram;

  // Warps that read the same line go in step, and all wait for its miss. Lanes that are out of step miss in turn.
  const bool InStep = Own.Step > 0 && Own.Step < SectorBytes && (Own.LaneAlignment == WideBytes || !isStrided(Use));
  const double Onward = InStep ? Own.Step * In.Together : BurstBytes;
  const double MissesL1 =
      std::min(PastL1 * Own.WarpReuse, 1.0) * std::lerp(std::min(Onward / SectorBytes, 1.0), 1, In.Evicted);
  const double Beside = Asked.Depth ? 0 : Fit.StreamMisses * Resident / In.Grid.BlocksEach;
  const double MissesL2 = std::min(std::max(1 / Asked.Sharers, Beside), 1.0) * NotInL2 *
                          std::clamp(Onward / BurstBytes, SectorBytes / BurstBytes, 1.0);
  Found.Memory.Latency = Fit.SharedLatency + MissesL1 * (Fit.StreamL2Latency + MissesL2 * Fit.StreamDramLatency);
}

/// L1 writes through, so each sector that a store touches goes to L2, however little of it is written.
void Pricer::addStore() {
  double Sectors = Sent.Sectors, Lines = Sent.Lines;
  if (!isByTheWarp() && Own.Span * WarpLanes >= Sent.Sectors * SectorBytes && !In.IsDealt) {
    const double Apart = std::clamp((Lines - JoinedLines) / (SeparateLines - JoinedLines), 0.0, 1.0);
    Sectors = std::lerp(Sent.Bytes / SectorBytes, Sectors, Apart);
    Lines = std::lerp(Sent.Bytes / LineBytes, Lines, Apart);
  }
  Found.Memory.L2 = Sent.Count * (Sectors * Fit.StoreSectorCycles + Lines * Fit.StoreLineCycles) * In.Grid.Active /
                    In.On.Multiprocessors;
  Found.Memory.Dram = dramFor(1);
}

/// The body's own reads or writes of what has gone through shared memory.
void Pricer::addSharedSide() {
  const bool IsWide = isByTheWarp() && IsDense;
  const double Count = IsWide ? Elements * Use.Bytes / WideBytes : Elements;
  Found.Issued += Count;
  Found.Passes += Fit.WavefrontCycles *
                  std::max({Count, Elements * Asked.Bytes / LineBytes, Elements * Use.Bytes * Fit.LaneByteCycles});
}

Flow Pricer::run() {
  Found.Issued = Fit.GlobalIndexing * Use.Indexing;
  if (goes(Stream::Again)) {
    addSharedSide();
    return Found;
  }
  Found.Requests = Sent.Count;
  // A neighbour's address is a constant in the instruction.
  const double Addressing = isByTheWarp() ? 1 : std::min(Width / std::max(Own.Span, Width), 1.0);
  Found.Issued += Sent.Count * std::lerp(1, Fit.StreamInstructions, Addressing) + Own.IsConditional * Sent.Count;
  // Narrow elements are taken out of a register, or put into one.
  Found.Issued += goes(Stream::Wide) && Use.Bytes < 4 ? Elements : 0;
  Found.Passes =
      Sent.Count * (Fit.AccessCycles + std::max(Sent.Lines * Fit.StreamLineCycles, Width * Fit.LaneByteCycles));
  if (goes(Stream::Ring) || isByTheWarp()) {
    const double Repeating = goes(Stream::Ring) ? WarpLanes - Sent.Bytes / Width : 0;
    Found.Issued += Sent.Count * Fit.RingInstructions;
    Found.Passes += Sent.Count * (Fit.RingCycles + Repeating * Fit.RepeatCycles);
    addSharedSide();
  }
  if (Use.Writes)
    addStore();
  else
    addLoad();
  return Found;
}

} // namespace

bool isStrided(const MemoryUse &Use) { return sectorsOf(Use) * SectorBytes > 1.5 * Use.Global.Bytes; }

bool isRowWalk(const MemoryUse &Use) {
  return isStrided(Use) && Use.Global.Lines > 1 && Use.Own.Step > 0 && Use.Own.Step <= Use.Own.Span;
}

Flow flowOf(const MemoryUse &Use, const Stream *Moved, double Repeats, const Channel &In) {
  return Pricer(Use, Moved, Repeats, In).run();
}

} // namespace memlift
