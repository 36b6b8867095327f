// In: a block, a grid, and a value for each number and pointer that a kernel takes, with no buffer sizes.
// Out: whether the original runs clean on them, and the launch line whose buffers are just what it touches.
#pragma once

#include "tool/verify/infer/Infer.h"

namespace memlift::checking {

/// A number or pointer to choose: a parameter, a member of one, or a scalar in device memory.
struct Slot {
  const DataType *Type = nullptr;
  std::optional<size_t> Argument; ///< If it is a whole parameter.
  std::optional<Input> Place;     ///< Unless it lies behind a pointer.
  bool IsState = false;           ///< A lone `__device__` integer: a counter or a flag, which starts at zero.

  bool isPointer() const { return Type->What == DataType::Kind::Pointer; }
  bool isCount() const { return Type->isInteger() && Type->Enumerators.empty() && !IsState; }
  bool pointsToIntegers() const;
  bool pointsToFloats() const;
};

struct Trial {
  Dim3 Grid, Block;
  std::vector<Term> Values; ///< By slot. The counts of builders are ignored.
  uint64_t FirstBlocks = 0; ///< As Launch::FirstBlocks.
  std::optional<Dim3> Cluster;

  int64_t number(size_t Slot) const { return Values[Slot].Value.Integer; }
  Trial with(size_t Slot, int64_t Number) const { return with(Slot, Term{.Value = {Number}}); }
  Trial with(size_t Slot, Term Value) const {
    Trial Changed = *this;
    Changed.Values[Slot] = std::move(Value);
    return Changed;
  }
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
  unsigned DynamicSharedUsed = 0;
  std::set<cpu::SourceChain> Fills;   ///< The writes to shared memory that ran.
  std::vector<uint8_t> Reached;       ///< As cpu::Run::Reached.
  std::map<uint32_t, uint32_t> Trips; ///< As cpu::Run::Trips.
  std::vector<Use> Uses;              ///< By slot.
  bool WritesResult = false, WritesNaN = false;

  bool failed(cpu::Fault::Kind What) const { return Failure && Failure->What == What; }
};

class Prober {
public:
  /// With a pattern, the slots are that line's numbers and buffers, and all else stays as it has it.
  Prober(const PairedKernel &Subject, const cpu::Module &Original, const InferenceOptions &Options,
         const LaunchLine *Pattern);

  const Trial &pattern() const { return PatternValues; }
  llvm::ArrayRef<Slot> slots() const { return Slots; }
  const cpu::KernelFacts &facts() const { return Facts; }

  /// Racy asks for a second run in the opposite order, and for the same result from it.
  enum class Reject { Faulty, Racy };
  Probe run(const Trial &Values, Reject Standard);
  /// Starts the next runs with the largest buffers, since a long run is too dear to repeat for each one that grows.
  void expectLongRuns();
  bool outOfBudget() const { return Spent >= Budget; }

  uint64_t StepLimit = 0, Budget = InferenceBudget;
  /// Whether Reject::Racy asks for a run with no lapse, and not for a result that is the same in any order.
  bool Audit = false;
  bool AllowUnderrun = false;        ///< Whether a pointer may have elements before it.
  bool AllowSameValueWrites = false; ///< They are harmless, but mostly mean that a guessed block is too large.
  bool SawUnderrun = false;
  uint64_t Spent = 0; ///< As cpu::Run::Work, with a charge for each run's set-up.

private:
  Term newSlot(const DataType &Type, std::optional<size_t> Argument, std::optional<Input> Place);
  Term lay(const DataType &Type, std::optional<size_t> Argument, unsigned Depth,
           const std::optional<Input> &Place = {});
  std::optional<Term> layMulticast(const DataType &Type, ArgumentPart Place);
  Term layGiven(const DataType &Type, Term Given, std::optional<size_t> Argument, const std::optional<Input> &Place);
  unsigned sharedBytesFor(const Dim3 &Block, unsigned Used) const;
  LaunchLine assemble(const Trial &Values, unsigned SharedBytes) const;
  bool keepsAssumptions(const Trial &Values) const;
  cpu::Run execute(const PreparedLaunch &Given, cpu::Schedule::Order Threads);
  bool makeRoom(const cpu::Fault &Failure, const PreparedLaunch &Given, Trial &Values, unsigned &SharedBytes);
  Probe measure(Trial Values, const PreparedLaunch &Given, const cpu::Run &Done);
  void rejectIfRacy(const cpu::Run &Forward, bool Overlaps, Probe &Result);

  const PairedKernel &Subject;
  const cpu::Module &Original;
  const InferenceOptions &Options;
  cpu::KernelFacts Facts;
  Trial PatternValues;
  std::vector<Slot> Slots;
  LaunchLine Skeleton;       ///< A term with a tag stands for that slot.
  std::vector<int64_t> Room; ///< By slot, the elements that a first run is given.
};

/// The first lapse that is a fault even in a kernel that is held against no other.
const cpu::Fault *graveLapse(const cpu::Run &Done);

} // namespace memlift::checking
