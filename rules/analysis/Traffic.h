// In: each access of a kernel, with a few warps that make it. Out: the instructions that the compiler makes of them,
// and the banks, sectors and distinct bytes that those touch.
#pragma once

#include "rules/analysis/Population.h"
#include "rules/cost/Workload.h"

namespace memlift {

/// A loop round an access, as the compiler leaves it.
struct LoopForm {
  const Node *Loop = nullptr;
  const VarDecl *Counter = nullptr;
  int64_t Trips = 1, Unroll = 1;
  bool IsRolled = true, HasBarrier = false;

  /// The compiler does not see that such a counter stays positive, so dividing it costs more.
  bool isSigned() const { return IsRolled && (!Counter || Counter->getType()->isSignedIntegerType()); }
  int64_t inARow() const { return Unroll <= Trips ? Unroll : 1; }
};

/// Where in the kernel an access stands.
struct Surroundings {
  ArrayRef<LoopForm> Loops; ///< The outermost first.
  unsigned InBody = 0;
  unsigned Stretch = 0; ///< Changes at each barrier, across which the compiler merges nothing.
  double WarpRuns = 0, SlowestRuns = 0;
  const Node *Arm = nullptr;   ///< The innermost of a branch that the compiler keeps.
  Population *Warps = nullptr; ///< Whole warps, with every unrolled loop at its first trip.
  ArrayRef<bool> Active;       ///< Their lanes that get there.
};

class Traffic {
public:
  Traffic(Arithmetic &Values, const Scenario &Launch) : Values(Values), Launch(Launch) {}

  void add(const Node &Access, const Surroundings &Here);
  /// The integer instructions for each run that the value needs, besides those that an earlier one has paid for.
  double indexingOf(const Polynomial &Value, const Surroundings &Here);
  std::vector<MemoryUse> finish();

private:
  /// Accesses whose addresses the compiler can see to differ by constants.
  struct Neighbours {
    SmallVector<size_t> Uses;
    std::vector<std::pair<int64_t, unsigned>> Pieces; ///< The first lane's addresses and bytes, in one run of the body.
    double Runs = 0;                                  ///< The same count, with those that repeat an address.
    unsigned Widest = WideBytes;
  };

  Column unrolledAddresses(const Polynomial &Address, ArrayRef<unsigned> Parts, const Surroundings &Here) const;
  GlobalTraffic describeGlobal(const Polynomial &Address, ArrayRef<unsigned> Parts, const Column &Lanes, unsigned Bytes,
                               const Surroundings &Here, Walk &Own) const;
  void describeWalk(const Node &Access, ArrayRef<int64_t> Offsets, int64_t First, const Surroundings &Here, Walk &Own);
  void merge(const Neighbours &Group);
  void shareFootprints();
  bool dependsOn(ArrayRef<unsigned> Parts, const Node &Loop) const;

  Arithmetic &Values;
  const Scenario &Launch;
  std::vector<MemoryUse> Uses;
  std::map<std::tuple<const Object *, const Node *, unsigned, unsigned, bool, Column>, Neighbours> Groups;
  llvm::DenseSet<std::pair<unsigned, unsigned>> Indexed; ///< Bodies and symbols.
  llvm::SmallDenseMap<const Object *, unsigned, 8> Buffers;
  /// By a buffer, the first and last address of a warp and their step: the first loop that reads them.
  std::map<std::tuple<unsigned, int64_t, int64_t, double>, unsigned> FirstReads;
};

} // namespace memlift
