// In: some threads of one block at a launch, each at some trip of its loops. Out: likely values of a polynomial there.
// What only a run can tell is made up, and marked as such. Sampling.h gives only what is certain.
#pragma once

#include "rules/analysis/Pattern.h"
#include "rules/analysis/Scenario.h"

namespace memlift {

/// A value for each member.
using Column = SmallVector<int64_t, 0>;

struct Estimate {
  enum Source : uint8_t { Known = 0, AssumedSize = 1, RandomData = 2 };
  Column Values;
  uint8_t From = Known;
};

/// One way out of a loop.
struct LoopTest {
  const Polynomial *Condition = nullptr;
  bool GoesOnIf = true;
  bool IsInTrip = false; ///< The trip in which it fails has begun.
};

class Population {
public:
  /// Threads are numbered through the block. Every loop is at its first trip. A buffer or array starts at address 0.
  Population(Arithmetic &Values, const Scenario &Launch, Column Threads)
      : Values(&Values), Launch(&Launch), Threads(std::move(Threads)) {}

  size_t size() const { return Threads.size(); }
  const Column &threads() const { return Threads; }
  /// The number of trips that each member has finished.
  void setTrips(const Node &Loop, Column Done);
  Column tripsOf(const Node &Loop) const;

  Estimate valuesOf(const Polynomial &Value);
  /// For each member, how long the loop runs until one of the tests ends it. Fallback stands for what is made up.
  Column tripCounts(const Node &Loop, ArrayRef<LoopTest> Tests, int64_t Fallback);

private:
  Estimate tripsWhile(const Node &Loop, const LoopTest &Test, int64_t Fallback);
  const Estimate &valuesOf(unsigned Number);
  Estimate compute(unsigned Number);
  Estimate ofRegister(StringRef Name) const;
  Estimate ofUnknown(unsigned Number);
  Estimate filled(int64_t Value, uint8_t From = Estimate::Known) const { return {Column(size(), Value), From}; }

  Arithmetic *Values;
  const Scenario *Launch;
  Column Threads;
  llvm::SmallDenseMap<const Node *, Column, 4> Finished;
  /// By the index of the loop that changes the symbol, or 0, and its number.
  std::map<std::pair<unsigned, unsigned>, Estimate> BySymbol;
};

/// The symbols that a value is worked out from, at any depth, its own too.
SmallVector<unsigned> partsOf(Arithmetic &Values, const Polynomial &Value);
/// Whether a loop's condition is worked out from a load of global or shared memory.
bool countsData(Arithmetic &Values, const Polynomial &Condition);

} // namespace memlift
