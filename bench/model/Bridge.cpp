// The cost model as C functions on arrays of doubles, for model.py. It is built from the same sources as memlift's.
#include "bench/model/Recorded.h"
#include "rules/cost/Fitted.h"
#include "rules/cost/Judgement.h"
#include "rules/cost/Workload.h"

using namespace memlift;

namespace {

/// As model.py lays them out.
struct Question {
  double Entry, DramGigabytes;
  struct Side {
    double Registers, SharedBytes, LocalBytes, LoopLoads;

    /// A side with no registers was not compiled.
    std::optional<Built> built(unsigned LoadsInFlight = 0) const {
      const Built Figures{unsigned(Registers), uint64_t(SharedBytes), uint64_t(LocalBytes), {},
                          LoadsInFlight,       unsigned(LoopLoads)};
      return Registers > 0 ? std::optional(Figures) : std::nullopt;
    }
  } Plain, Variant;
};
struct Times {
  double Plain, Variant;
};
struct Verdict {
  double Merit, Pays;
};

/// `fix` would leave out a phase that does not pay by itself. That variant may not have been timed, so this one stands
/// in for it, and is ranked below those that need no such excuse.
constexpr double PriceOfIdlePhase = 0.03;

std::vector<Recorded> &entries() {
  static std::vector<Recorded> All;
  return All;
}

Machine machineOf(const Question &Asked, const FittedConstants &Constants) {
  Machine Card = machineFor(FirstClusterArch);
  Card.DramGigabytes = Asked.DramGigabytes;
  Card.Fit = &Constants;
  return Card;
}

} // namespace

extern "C" {

/// Adds the entries of a file that memlift-describe wrote, and returns the number of its first.
size_t loadEntries(const char *Bytes, size_t Size) {
  const size_t First = entries().size();
  llvm::append_range(entries(), decodeRecorded({Bytes, Size}));
  return First;
}

void timeEntries(const FittedConstants *Constants, size_t Count, const Question *Asked, Times *Answers) {
  for (const auto [Each, Answer] : llvm::zip(llvm::ArrayRef(Asked, Count), llvm::MutableArrayRef(Answers, Count))) {
    const Recorded &Entry = entries()[size_t(Each.Entry)];
    const Machine Card = machineOf(Each, *Constants);
    const auto [Old, New] = compiledFrom(Each.Plain.built(Entry.LoadsInFlight), Each.Variant.built());
    const Timing Plain = timeOf((*Entry.Phases.front().Launches)[Entry.Launch], {}, Card, Old);
    const Timing Variant = timeOf((*Entry.Phases.back().Launches)[Entry.Launch], Entry.Phases.back().Made, Card, New);
    Answer = {Plain.Microseconds, Variant.Microseconds};
  }
}

void judgeEntries(const FittedConstants *Constants, size_t Count, const Question *Asked, Verdict *Answers) {
  for (const auto [Each, Answer] : llvm::zip(llvm::ArrayRef(Asked, Count), llvm::MutableArrayRef(Answers, Count))) {
    const Recorded &Entry = entries()[size_t(Each.Entry)];
    std::vector<Forecast> Phases = Entry.Phases;
    // Some copies were timed only beside a store hint. `fix` would write them without it, at the same speed.
    for (Forecast &Phase : Phases)
      Phase.Made.Unproven &=
          llvm::all_of(Phase.Made.Copies, [](const MovedCopy &Copy) { return Copy.By == MovedCopy::Bulk; });
    const auto Steps =
        predictPhases(Phases, machineOf(Each, *Constants), Each.Plain.built(Entry.LoadsInFlight), Each.Variant.built());
    const Prediction Whole = compose(Steps);
    const double Idle = double(llvm::count_if(Steps, [](const Prediction &Step) { return !Step.Pays; }));

    Answer = {Whole.Merit - Idle * PriceOfIdlePhase, double(Whole.Pays)};
  }
}
}
