// In: a block, a grid, and a value for each number and pointer that a kernel takes, with no buffer sizes.
// Out: whether the original runs clean on them, and the launch line whose buffers are just what it touches.
#pragma once

#include "tool/verify/Pairing.h"
#include "tool/verify/cpu/Executor.h"

namespace memlift::checking {

/// The work, in instructions over all threads, after which the inference for one kernel starts no further run.
constexpr uint64_t InferenceBudget = 500'000'000;
constexpr int64_t MaxBufferBytes = 4 << 20;

/// A number or pointer to choose: a parameter, a member of one, or a `__constant__` scalar.
struct Slot {
  const DataType *Type = nullptr;
  std::optional<size_t> Argument; ///< If it is a whole parameter.

  bool isPointer() const { return Type->What == DataType::Kind::Pointer; }
  bool isCount() const { return Type->isInteger() && Type->Enumerators.empty(); }
  bool pointsToIntegers() const;
  bool pointsToFloats() const;
};

struct Trial {
  Dim3 Grid, Block;
  std::vector<Term> Values; ///< By slot. The counts of builders are ignored.
  uint64_t FirstBlocks = 0; ///< As Launch::FirstBlocks.
};

struct Probe {
  struct Use {
    uint64_t Elements = 0; ///< One past the last that was touched.
    bool Written = false;
  };

  bool Clean = false;
  bool Racy = false;                 ///< It has no fault but that its result depends on the order of threads.
  std::optional<cpu::Fault> Failure; ///< If it is not clean and has none, the trial broke a rule of the kernel.
  LaunchLine Line;
  uint64_t Steps = 0, Barriers = 0, TotalBytes = 0;
  std::set<cpu::SourceChain> Fills; ///< The writes to shared memory that ran.
  std::vector<Use> Uses;            ///< By slot.
  bool WritesResult = false, WritesNaN = false;

  bool failed(cpu::Fault::Kind What) const { return Failure && Failure->What == What; }
};

class Prober {
public:
  Prober(const PairedKernel &Subject, const cpu::Module &Original);

  llvm::ArrayRef<Slot> slots() const { return Slots; }
  const cpu::KernelFacts &facts() const { return Facts; }

  /// Racy asks for a second run in the opposite order, and for the same result from it.
  enum class Reject { Faulty, Racy };
  Probe run(const Trial &Values, Reject Standard);
  /// Starts the next runs with the largest buffers, since a long run is too dear to repeat for each one that grows.
  void expectLongRuns();
  bool outOfBudget() const { return Spent >= InferenceBudget; }

  uint64_t StepLimit = 0;
  bool AllowUnderrun = false;        ///< Whether a pointer may have elements before it.
  bool AllowSameValueWrites = false; ///< They are harmless, but mostly mean that a guessed block is too large.
  bool SawUnderrun = false;
  uint64_t Spent = 0; ///< As cpu::Run::Work, with a charge for each run's set-up.

private:
  /// Place is set within an argument's own bytes.
  Term lay(const DataType &Type, std::optional<size_t> Argument, unsigned Depth,
           std::optional<ArgumentPart> Place = {});
  std::optional<Term> layMulticast(const DataType &Type, ArgumentPart Place);
  LaunchLine assemble(const Trial &Values, unsigned SharedBytes) const;
  bool keepsAssumptions(const Trial &Values) const;
  cpu::Run execute(const PreparedLaunch &Given, cpu::Schedule::Order Threads);
  bool makeRoom(const cpu::Fault &Failure, const PreparedLaunch &Given, Trial &Values, unsigned &SharedBytes);
  Probe measure(Trial Values, const PreparedLaunch &Given, const cpu::Run &Done);
  void rejectIfRacy(const cpu::Run &Forward, bool Overlaps, Probe &Result);

  const PairedKernel &Subject;
  const cpu::Module &Original;
  cpu::KernelFacts Facts;
  std::vector<Slot> Slots;
  LaunchLine Skeleton;       ///< A term with a tag stands for that slot.
  std::vector<int64_t> Room; ///< By slot, the elements that a first run is given.
};

} // namespace memlift::checking
