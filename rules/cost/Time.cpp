// A block that has a multiprocessor to itself takes its round trips to memory, plus its compute. With neighbours, it
// takes that or the time that all of them need of the busiest unit, whichever is more. All times are in cycles.
#include "rules/cost/Time.h"

#include "rules/cost/Ledger.h"

#include <cmath>

namespace memlift {
namespace {

constexpr double SpecialLanes = 16;
/// A warp's instructions in a tile loop that nvcc still unrolls. It then starts two tiles' restricted loads together.
constexpr double ShortTileLoop = 48;
constexpr double CrowdingNorm = 4;

/// A maximum with a rounded corner: things that take about as long do not overlap perfectly.
double join(std::initializer_list<double> Times, double Norm) {
  const double Most = std::max(Times);
  double Sum = 0;
  for (const double Each : Times)
    Sum += Each == Most ? 1 : Each > 0 ? std::pow(Each / Most, Norm) : 0;
  return Sum == 1 ? Most : Most * std::pow(Sum, 1 / Norm);
}

/// How often one line has to be doubled to give that many.
double doublings(double Lines) { return Lines > 1 ? std::log2(Lines) : 0; }

struct Spent {
  double Filling = 0; ///< Until the last copy of a tile has started.
  double Rest = 0;

  double all() const { return Filling + Rest; }
};

class Clock {
public:
  Clock(const Workload &Work, const Ledger &Books, const Machine &On)
      : Work(Work), Books(Books), On(On), Fit(*On.Fit) {}
  Timing run() const;

private:
  double issuing(const Demands &Asked) const { return Asked.Work.Issued * Fit.IssueCycles * WarpLanes / On.FloatLanes; }
  double calculating(const InstructionMix &Mix) const;
  double busy(const Demands &Asked) const;
  double waitFor(const Batch &Loads, double Rounds, double Tiles) const;
  double waitsIn(size_t Index) const;
  Spent aloneIn(size_t Index) const;
  double overlapped(const Body &Loop, const Account &Own, const Spent &Time) const;
  Spent alone(size_t &Index) const;

  const Workload &Work;
  const Ledger &Books;
  const Machine &On;
  const FittedConstants &Fit;
};

double Clock::calculating(const InstructionMix &Mix) const {
  return std::max({Mix.Double * WarpLanes / On.DoubleLanes, Mix.Special * WarpLanes / SpecialLanes,
                   Mix.Tensor / On.TensorRate / Fit.TensorShare});
}

double Clock::busy(const Demands &Asked) const {
  return join({issuing(Asked), Asked.Passes + Asked.Work.Shuffles, calculating(Asked.Work), Asked.Bulk},
              Fit.UnitOverlap);
}

/// In each round trip a warp waits for the last of its lines, and in each tile the block waits for its last warp.
double Clock::waitFor(const Batch &Loads, double Rounds, double Tiles) const {
  if (Rounds == 0)
    return 0;
  const double Hits = std::max(Rounds - Tiles, 0.0) * (1 - Loads.Fresh);
  const double OfWarps = (Rounds - Hits) * (1 + Fit.WarpTail * doublings(Loads.Lines / Rounds / Work.warps()));
  const double OfBlock = std::min(Tiles, Rounds) * Fit.BlockTail * doublings(Loads.Lines / Tiles);
  return Loads.Latency * (OfWarps + OfBlock) + Hits * Fit.SharedLatency;
}

double Clock::waitsIn(size_t Index) const {
  const Body &Loop = Work.Bodies[Index];
  const Account &Own = Books.Accounts[Index];
  const bool IsInnermost = Index + 1 == Work.Bodies.size() || !Loop.contains(Work.Bodies[Index + 1].Node);
  const bool GoesInPairs = Index && Own.HasBarrier && IsInnermost && !Own.MayAlias && !Own.IsMoved &&
                           Own.Work.Issued < ShortTileLoop * Loop.WarpTrips;
  double Waits = Own.Waits;
  for (const Batch &Each : Own.Batches) {
    double Rounds = Each.HasAsync ? Own.Runs : std::min(Own.Runs, Each.Loads);
    if (Each.Loads > Rounds)
      Rounds = std::min(join({Rounds, Each.Crowding}, CrowdingNorm), Each.Loads);
    Waits += waitFor(Each, Rounds / (1 + GoesInPairs), Work.Bodies[Own.Tile].Trips);
  }
  return Waits;
}

/// Without the loops in it.
Spent Clock::aloneIn(size_t Index) const {
  const Body &Loop = Work.Bodies[Index];
  const Account &Own = Books.Accounts[Index];
  const double Loading = waitsIn(Index) + Own.Pace * Own.SerialCopying *
                                              (Fit.WarpCycles + Fit.CopyCycles / std::max(Own.Copies / Own.Runs, 1.0));
  const double Issuing = (Own.Work.Issued - Own.Copying) * Fit.WarpCycles + Own.Work.Special * Fit.SpecialLatency;
  const double Serial = std::max(Own.Pace * Issuing * Loop.Trips / Loop.WarpTrips, Loop.Chain * Fit.ArithmeticLatency) +
                        Own.ReadsShared * Own.Runs * Fit.SharedLatency;
  const double Rest = Own.Transfer + Own.Stalls + join({Serial, busy(Own)}, Fit.WarpOverlap);
  if (!Own.ReadsShared && !Own.HasBarrier)
    return {Loading + Rest, 0};
  return Own.IsMoved ? Spent{Loading, Rest} : Spent{0, Loading + Rest};
}

/// A tile loop whose copies run ahead, given what it takes without their round trips.
double Clock::overlapped(const Body &Loop, const Account &Own, const Spent &Time) const {
  const double Tiles = Own.Ahead->TilesPerStage, Stages = Loop.Trips / Tiles;
  const double Transfer = Own.AheadTransfer / Stages;
  Batch Loads = Own.AheadBatch;
  Loads.Fresh = 1;
  const double RoundTrip = waitFor(Loads, Stages, Stages) / Stages + Transfer;
  const double Period = (RoundTrip + Fit.FillShare * Time.Filling / Stages) / (Own.Ahead->Stages - 1);
  // The first stage overlaps nothing, and nor does the compute of the last.
  const double Later = std::max(Stages - Loop.Entries, 0.0), Share = Later / Stages;
  return (Transfer > 0 ? Loop.Entries * RoundTrip : 0) + Time.all() * (1 - Share) +
         join({Time.all() * Share, Later * std::max(Period, Transfer)}, Fit.StageOverlap);
}

/// With the loops in it, past which Index is moved.
Spent Clock::alone(size_t &Index) const {
  const Body &Loop = Work.Bodies[Index];
  const Account &Own = Books.Accounts[Index];
  Spent Time = aloneIn(Index++);
  while (Index < Work.Bodies.size() && Loop.contains(Work.Bodies[Index].Node)) {
    const Spent Inner = alone(Index);
    Time = {Time.Filling + Inner.Filling, Time.Rest + Inner.Rest};
  }
  if (Own.EarlyWaits > 0)
    // Each stage goes round by itself, and the warp works on one at a time.
    return {0, join({Time.all(), (Time.all() + Own.EarlyWaits + Own.AheadTransfer) / Own.Stages, Own.AheadTransfer},
                    Fit.StageOverlap)};
  return Own.Ahead ? Spent{0, overlapped(Loop, Own, Time)} : Time;
}

Timing Clock::run() const {
  size_t Root = 0;
  const double Alone = Fit.BlockCycles + alone(Root).all(), Units = busy(Books.Total);
  const Route &Memory = Books.Memory;
  const auto Wave = [&](double Blocks) {
    // A block's own use of the units is in its time alone.
    const double Others = Blocks * std::pow(1 - std::pow(Blocks, -Fit.BlockOverlap), 1 / Fit.BlockOverlap);
    return join({join({Alone, Others * Units}, Fit.BlockOverlap), Blocks * Memory.L2, Blocks * Memory.Dram,
                 Blocks * Memory.Lodging / Books.Cache, Blocks * Fit.DispatchCycles},
                Fit.MemoryOverlap);
  };
  const double Together = std::min(Books.Grid.Resident, Books.Grid.BlocksEach), Full = Wave(Together);
  const double Whole = std::floor(Books.Grid.BlocksEach / Together), Rest = Books.Grid.BlocksEach - Whole * Together;
  // The blocks of a wave do not end together, so some of the last ones start early.
  const double Cycles = Whole * Full + (Rest > 0 ? std::lerp(Wave(Rest), Full * Rest / Together, Fit.Stagger) : 0);

  // In the order of Bound.
  const std::array Limits = {Alone / Together - Units, Memory.Dram,          Memory.L2,
                             Books.Total.Passes,       issuing(Books.Total), calculating(Books.Total.Work)};
  return {.Microseconds = Fit.LaunchMicroseconds + Cycles / On.Megahertz,
          .Limit = Bound(std::ranges::max_element(Limits) - Limits.begin())};
}

} // namespace

Timing timeOf(const Workload &Work, const Change &Made, const Machine &On, const Compiled &Known) {
  const Ledger Books = ledgerOf(Work, Made, On, Known);
  return Clock(Work, Books, On).run();
}

} // namespace memlift
