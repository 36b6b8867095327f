// In: the global accesses of a body that has nothing to do with a tile, each with its way. Out: the body's account.
// What counts there is the order of a thread's own loads and stores: which of them wait together.
#pragma once

#include "rules/cost/Ledger.h"

namespace memlift {

/// A warp goes through its tile so many trips at a time, and loads the other streams of those.
constexpr double TripsBesideTile = 8;

struct StreamAccess {
  const MemoryUse *Use = nullptr;
  const Stream *Moved = nullptr; ///< Null if it stays as it is.
  bool IsSunk = false;           ///< By nvcc.

  bool goes(Stream::Way By) const { return Moved && Moved->By == By; }
  bool isThroughShared() const { return goes(Stream::Ring) || goes(Stream::ByWarp) || goes(Stream::Common); }
  bool isKept() const { return IsSunk || goes(Stream::Kept); }
  /// It goes to global memory where the source has it.
  bool isStoreInPlace() const { return Use->Writes && !isKept() && !goes(Stream::ByWarp); }
};

/// What all the bodies of a launch share.
struct StreamSetting {
  const Workload &Work;
  const Change &Made;
  const Machine &On;
  const Compiled &Known;
  Ledger &Books;
  /// Blocks on a multiprocessor, before any rewrite. No cache is trusted to do better with fewer.
  double Crowd = 1;
  bool HasOneLoop = false; ///< That loads, so the machine code's figure is of that one.
};

/// Whether the compiler has to keep the load behind the store.
bool mayAlias(const MemoryUse &Load, const MemoryUse &Store);

/// Books one version of the body with that index, which runs a share of its trips. Batch may be null.
void addVersion(const StreamSetting &All, size_t Index, llvm::ArrayRef<StreamAccess> Accesses, const BatchedLoop *Batch,
                double Share);

} // namespace memlift
