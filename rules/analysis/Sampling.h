// What one thread computes in one iteration: polynomials as numbers, and which bounds hold for every thread.
#pragma once

#include "rules/analysis/Pattern.h"

#include <bitset>

namespace memlift {

/// The value of a symbol that an operation makes of two numbers, if that is certain.
std::optional<int64_t> resultOf(const Arithmetic::Symbol &Symbol, const Operation &Made, int64_t Left, int64_t Right);

/// One thread of the grid's first block, at one point of its loops.
struct Sample {
  std::array<int64_t, 3> Thread = {0, 0, 0}, Block = {32, 1, 1};
  llvm::SmallDenseMap<const Node *, int64_t> Finished{}; ///< The iterations of each loop; none if it is not listed.
  bool Guesses = false;                                  ///< Whatever only a run can tell counts as zero.
};

class Sampler {
public:
  /// An access that shows a bound, which then holds while one of the nodes in Scope runs.
  struct Witness {
    const Node *From;
    Span Scope;
    /// It holds only for an input with which a loop runs on, or a guard such as `x < n` lets a whole block through.
    bool IsGuess = false;

    bool holdsThroughout(const KernelModel &Model) const {
      return !IsGuess && Scope.Begin == 0 && Scope.End == Model.root().End;
    }
  };
  /// A polynomial in the thread indices that is not negative.
  struct ThreadBound {
    Polynomial Fact;
    SmallVector<Witness, 1> Witnesses;
  };

  explicit Sampler(Arithmetic &Values) : Values(Values) {}

  std::optional<int64_t> valueOf(const Polynomial &Value, const Sample &At);
  /// Known if the condition is, and ends the loop soon.
  std::optional<int64_t> tripCount(const Node &Loop, Sample At);
  /// Puts every loop round the node whose trip count is known in its last iteration.
  Sample lastRunOf(const Node &Inner, Sample At);

  /// Bounds on the parts that are no polynomials: minima, choices between constants, masks and comparisons.
  Facts boundsIn(const Facts &Mentioned);
  /// What holds for every thread, because a larger index would take it past the end of a shared array.
  /// An argument that selects a mode may come with a block of its own, so what holds in a mode holds only there.
  ArrayRef<ThreadBound> threadBounds();

private:
  friend class SampledWarp;

  /// The operations that have been worked out for one sample.
  using Results = llvm::SmallDenseMap<unsigned, std::optional<int64_t>, 8>;
  std::optional<int64_t> valueOf(const Polynomial &Value, const Sample &At, Results &Known);
  std::optional<int64_t> valueOf(unsigned Number, const Sample &At, Results &Known);
  std::optional<int64_t> compute(unsigned Number, const Sample &At, Results &Known);
  const Polynomial *decidedBy(const Node &Guard);
  /// Which threads of a block a condition lets through. WholeBlocks is all of them, if the input is large.
  enum Passing { Some, WholeBlocks, AllOrNone, All };
  Passing whoPasses(const Polynomial &Condition, bool Wanted, const Sample &At);
  /// Whether all threads reach Inner. Bound's scope becomes the nodes that run only in modes in which they do.
  bool allReach(const Node &Inner, const Sample &At, Witness &Bound);
  std::optional<Polynomial> inThreadIndices(const Polynomial &Value, const Sample &At);

  Arithmetic &Values;
};

/// The samples of 32 threads in a row. It works a symbol out once, and only once for all lanes if they agree on it.
class SampledWarp {
public:
  static constexpr unsigned Size = 32;
  using Mask = std::bitset<Size>;
  struct Lanes {
    std::array<int64_t, Size> Value = {};
    Mask Known;
  };

  SampledWarp(Sampler &Samples, Sample At, int64_t FirstThread);

  Lanes valuesOf(const Polynomial &Value, bool Guesses);
  /// Without the lanes that the condition of a branch or loop round the node is known to keep out.
  Mask mayRun(const Node &Inner);

private:
  const Lanes &valuesOf(unsigned Number, bool Guesses);

  Sampler &Samples;
  Sample At;
  std::array<std::array<int64_t, 3>, Size> Threads;
  std::map<std::pair<unsigned, bool>, Lanes> BySymbol;
};

} // namespace memlift
