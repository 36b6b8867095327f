// What one thread computes in one iteration: polynomials as numbers, and which bounds hold for every thread.
#pragma once

#include "rules/analysis/Arithmetic.h"

namespace memlift {

/// One thread of the grid's first block, at one point of its loops.
struct Sample {
  std::array<int64_t, 3> Thread = {0, 0, 0}, Block = {32, 1, 1};
  llvm::SmallDenseMap<const Node *, int64_t> Finished{}; ///< The iterations of each loop; none if it is not listed.
  bool Guesses = false;                                  ///< Whatever only a run can tell counts as zero.
};

class Sampler {
public:
  /// What a value can be made from, besides constants and loop counters.
  enum Input { ThreadIndex = 1, BlockShape = 2, GridPlace = 4, Argument = 8, Data = 16 };

  explicit Sampler(Arithmetic &Values) : Values(Values) {}

  unsigned inputsOf(const Polynomial &Value);
  std::optional<int64_t> valueOf(const Polynomial &Value, const Sample &At);
  /// False if the condition of a branch or loop round the node is known to keep the sample out.
  bool mayRun(const Node &Inner, const Sample &At);
  /// Known if the condition is, and ends the loop soon.
  std::optional<int64_t> tripCount(const Node &Loop, Sample At);
  /// Puts every loop round the node whose trip count is known in its last iteration.
  Sample lastRunOf(const Node &Inner, Sample At);

  /// Bounds on the parts that are no polynomials: minima, choices between constants, masks and comparisons.
  Facts boundsIn(const Facts &Mentioned);
  /// What holds for every thread, because a larger index would take it past the end of a shared array. Guards on
  /// arguments and on the edge of the grid are taken to let whole blocks through, as they do for a large input.
  const Facts &threadBounds();

private:
  /// Three operands make a `?:`.
  struct Operation {
    BinaryOperatorKind Opcode = BO_Comma;
    SmallVector<Polynomial, 3> Operands;
    bool Unsigned = false;
    bool IsMinimum = false; ///< Of its last two operands.
  };
  const Operation &operationOf(unsigned Number);
  unsigned inputsOf(unsigned Number);
  std::optional<int64_t> valueOf(unsigned Number, const Sample &At);
  std::optional<Polynomial> conditionOf(const Node &Guard);
  bool holdsForAll(const Polynomial &Condition, bool Wanted, const Sample &At);
  bool allReach(const Node &Inner, const Sample &At);
  std::optional<Polynomial> inThreadIndices(const Polynomial &Value, const Sample &At);

  Arithmetic &Values;
  std::map<unsigned, Operation> Operations;
  std::map<unsigned, unsigned> Inputs;
  std::optional<Facts> ThreadBounds;
};

} // namespace memlift
