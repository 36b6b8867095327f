// What the compiler does with a kernel's plain stores, and cannot do with assembly: merge them, and pass a stored value
// on in a register. It is a model of nvcc, and errs towards leaving a store alone.
#pragma once

#include "rules/analysis/Pattern.h"
#include "rules/store-hint/Store.h"

#include "llvm/ADT/MapVector.h"

namespace memlift::hints {

class Optimiser {
public:
  explicit Optimiser(Kernel &In);

  /// What a hint on this write would take away.
  std::optional<Reason> check(const Node &Write);

private:
  bool unrollsToConstant(const Arithmetic::Symbol &Part);
  int64_t knownAlignment(const Node &Write) const;
  const Node *findNeighbour(const Node &Write);
  bool isBehindBarrier(const Node &First, unsigned Second) const;
  bool follows(const Node &Write, const Node &Later);
  ArrayRef<const Node *> usesAfter(const Node &Write);
  std::optional<Reason> checkForwarding(const Node &Write);

  const KernelModel &Model;
  Arithmetic &Values;
  /// Whether a value is a constant in each copy of an unrolled loop's body.
  Sameness Unrolled{Values, [this](unsigned, const auto &Part) { return unrollsToConstant(Part); }};
  llvm::MapVector<const Node *, Polynomial> Addresses; ///< Of each access to memory, in terms of loop counters.
  std::map<const Node *, SmallVector<const Node *, 1>> Uses;
  bool HasPromise = false; ///< That some pointer is aligned.
};

} // namespace memlift::hints
