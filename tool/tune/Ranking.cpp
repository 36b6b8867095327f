#include "tool/tune/Ranking.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;

namespace memlift::tuning {
namespace {

using Outcome = gpu::LaunchResult::Outcome;

/// A launch this much shorter than another of the same kernel is there for the check.
constexpr double ShortestShare = 1.0 / 50;
constexpr double SmallestDifference = 0.01;

bool isTimed(const gpu::LaunchResult &Row) {
  return Row.What == Outcome::Same && Row.OriginalMicroseconds > 0 && Row.RewrittenMicroseconds > 0 && Row.Noise;
}

/// What a bundle's run says about one kernel.
struct Evidence {
  struct Row {
    const gpu::LaunchResult *Result;
    bool Ran;    ///< Some variant was timed on this launch, so the original is sound on it.
    bool Counts; ///< It is long enough.
  };
  std::vector<Row> Rows;
  double Longest = 0;

  void add(const gpu::KernelResult &Entry) {
    std::map<StringRef, double> Original;
    double Most = 0;
    for (const gpu::LaunchResult &Each : make_filter_range(Entry.Launches, isTimed))
      Most = std::max(Most, Original[Each.Launch] = *Each.OriginalMicroseconds);
    Longest = std::max(Longest, Most);
    for (const gpu::LaunchResult &Each : Entry.Launches) {
      auto Time = Original.find(Each.Launch);
      bool Ran = Time != Original.end();
      Rows.push_back(
          {&Each, Ran, Ran && Time->second >= std::max(gpu::ShortestTellingMicroseconds, Most * ShortestShare)});
    }
  }
};

/// A loss on any launch, or one that cannot be ruled out, outweighs a gain on another.
Timing summarise(ArrayRef<const gpu::LaunchResult *> Rows) {
  Timing Result{Speed::Same};
  double Logarithms = 0;
  for (const gpu::LaunchResult *Row : Rows) {
    Logarithms += std::log(*Row->OriginalMicroseconds / *Row->RewrittenMicroseconds);
    Result.Noise = std::max(Result.Noise, *Row->Noise);
  }
  Result.Speedup = std::exp(Logarithms / Rows.size());
  for (Speed Each : {Speed::Faster, Speed::TooNoisy, Speed::Slower})
    if (any_of(Rows, [&](const gpu::LaunchResult *Row) { return Row->Speed == speedName(Each); }))
      Result.Verdict = Each;
  return Result;
}

void weigh(Variant &Each, const Evidence &Seen) {
  std::vector<const gpu::LaunchResult *> Counted;
  for (const auto &[Row, Ran, Counts] : Seen.Rows) {
    if (Row->Variant != Each.Name || Each.Check == Verdict::Wrong)
      continue;
    if (Row->What == Outcome::Wrong || (Ran && !isTimed(*Row))) {
      Each.Failed = true;
      Each.Check = Row->What == Outcome::Wrong ? Verdict::Wrong : Verdict::Unchecked;
      Each.Reason = "on the GPU, " + Row->Reason + ": " + Row->Launch;
    } else if (Counts) {
      Counted.push_back(Row);
    }
  }
  if (Each.Failed)
    Each.Time.reset();
  else if (!Counted.empty())
    Each.Time = summarise(Counted);
}

/// Of those that the noise does not tell from the fastest, the earliest, which is the plainest.
const Variant *bestOf(const Subject &Kernel) {
  auto Merit = [](const Variant &Each) { return std::pair(Each.Time->Verdict == Speed::Faster, Each.Time->Speedup); };
  auto Field = make_filter_range(Kernel.Variants, [](const Variant &Each) { return Each.competes(); });
  auto Top = max_element(Field, [&](const Variant &One, const Variant &Other) { return Merit(One) < Merit(Other); });
  if (Top == Field.end())
    return nullptr;
  return &*find_if(Field, [&](const Variant &Each) {
    return Each.Time->Verdict == Top->Time->Verdict && !beats(*Top->Time, *Each.Time);
  });
}

void explainNoTime(Subject &Kernel, const Evidence &Seen, const gpu::LaunchResult *Skipped) {
  auto Own = make_filter_range(Kernel.Variants, [](const Variant &Each) { return !Each.IsReference; });
  Kernel.Result = Speed::Failed;
  if (Own.empty()) {
    Kernel.Result = Speed::NotTimed;
    Kernel.Reason = "there is nothing to rewrite";
  } else if (all_of(Own, [](const Variant &Each) { return Each.Failed; })) {
    Kernel.Reason = (Own.begin()->Withheld ? "no variant is `same`, which only --allow-unchecked waives; the first: "
                                           : "every variant failed; the first: ") +
                    Own.begin()->Reason;
  } else if (Skipped) {
    Kernel.Reason = "on the GPU, " + Skipped->Reason + ": " + Skipped->Launch;
  } else {
    Kernel.Result = Speed::TooSmall;
    Kernel.Reason = formatv("its longest launch takes {0:F1} us, and under {1:F0} us a time means nothing; add a "
                            "'// memlift-launch:' line with the sizes that your program uses",
                            Seen.Longest, gpu::ShortestTellingMicroseconds);
  }
}

} // namespace

StringRef speedName(Speed Value) {
  static constexpr StringRef Names[] = {"faster",    "slower",    "same",   "too noisy",
                                        "too small", "no launch", "failed", "not timed"};
  return Names[int(Value)];
}

bool beats(const Timing &One, const Timing &Other) {
  return One.Speedup > Other.Speedup * (1 + std::max(SmallestDifference, std::hypot(One.Noise, Other.Noise)));
}

void rank(Campaign &Work, Subject &Kernel, ArrayRef<gpu::KernelResult> Results) {
  Evidence Seen;
  for (size_t Entry : Kernel.Entries)
    Seen.add(Results[Entry]);
  for (Variant &Each : Kernel.Variants)
    weigh(Each, Seen);

  auto Unrun = find_if(Seen.Rows, [&](const Evidence::Row &Row) {
    return !Row.Ran && any_of(Kernel.Variants,
                              [&](const Variant &Each) { return Each.Name == Row.Result->Variant && !Each.Failed; });
  });
  const gpu::LaunchResult *Skipped = Unrun == Seen.Rows.end() ? nullptr : Unrun->Result;
  Kernel.Best = bestOf(Kernel);
  if (!Kernel.Best)
    return explainNoTime(Kernel, Seen, Skipped);
  Kernel.Result = Kernel.Best->Time->Verdict;
  if (!Skipped)
    return;
  Problem Warning{Kernel.Where,
                  "a launch of '" + Kernel.Name + "' was not timed, as " + Skipped->Reason + ": " + Skipped->Launch};
  if (!is_contained(Work.Trouble.Warnings, Warning))
    Work.Trouble.Warnings.push_back(std::move(Warning));
}

} // namespace memlift::tuning
