// The cost model as C functions on arrays of doubles, for model.py. It is built from the same sources as memlift's.
#include "bench/model/Recorded.h"
#include "rules/cost/Judgement.h"

using namespace memlift;

namespace {

/// As model.py lays them out.
struct Question {
  double Entry, DramGigabytes;
  struct Side {
    double Registers, SharedBytes, LocalBytes;
  } Plain, Variant;

  /// A side with no registers was not compiled.
  static std::optional<Built> builtOf(const Side &Figures) {
    return Figures.Registers > 0 ? std::optional(Built{unsigned(Figures.Registers), uint64_t(Figures.SharedBytes),
                                                       uint64_t(Figures.LocalBytes)})
                                 : std::nullopt;
  }
};
struct Times {
  double Plain, Variant, PlainBusy, VariantBusy;
};
struct Verdict {
  double Speedup, Worst, Merit, Pays;
};

std::vector<Recorded> &entries() {
  static std::vector<Recorded> All;
  return All;
}

Machine machineOf(const Question &Asked, const FittedConstants &Constants) {
  Machine Card = machineFor(FirstClusterArch);
  Card.DramGigabytes = Asked.DramGigabytes;
  Card.Fit = Constants;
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
    const auto [Old, New] = compiledFrom(Question::builtOf(Each.Plain), Question::builtOf(Each.Variant));
    const Timing Plain = timeOf((*Entry.Phases.front().Launches)[Entry.Launch], {}, Card, Old);
    const Timing Variant = timeOf((*Entry.Phases.back().Launches)[Entry.Launch], Entry.Phases.back().Made, Card, New);
    Answer = {Plain.Microseconds, Variant.Microseconds, Plain.Busy, Variant.Busy};
  }
}

void judgeEntries(const FittedConstants *Constants, size_t Count, const Question *Asked, Verdict *Answers) {
  for (const auto [Each, Answer] : llvm::zip(llvm::ArrayRef(Asked, Count), llvm::MutableArrayRef(Answers, Count))) {
    const Recorded &Entry = entries()[size_t(Each.Entry)];
    llvm::SmallVector<Prediction, 2> Steps;
    for (const Forecast &Phase : Entry.Phases) {
      // No text between the phases was compiled, so it is taken to have the plain kernel's registers.
      std::optional<Built> Before = Question::builtOf(Each.Plain), After = Question::builtOf(Each.Variant);
      if (Before && Entry.Phases.size() > 1) {
        Built Between = *Before;
        Between.SharedBytes += Entry.Phases.front().Made.AddedShared;
        (Steps.empty() ? After : Before) = Between;
      }
      Steps.push_back(predict(Phase, machineOf(Each, *Constants), Before, After));
    }
    const Prediction Whole = compose(Steps);
    // Without --eager, each phase has to pay by itself.
    const bool Pays = llvm::all_of(Steps, [](const Prediction &Step) { return Step.Pays; });
    Answer = {Whole.Speedup, Whole.Worst, Whole.Merit, double(Pays)};
  }
}
}
