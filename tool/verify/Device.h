// In: kernels with their launches. Out: for each launch, whether the two versions did the same.
// A device judges one launch at a time. Check.cpp turns the outcomes into verdicts.
#pragma once

#include "tool/verify/Check.h"
#include "tool/verify/Pairing.h"
#include "tool/verify/cpu/Executor.h"
#include "tool/verify/infer/Comparands.h"

namespace memlift::checking {

struct Job {
  const PairedKernel *Subject = nullptr;
  std::vector<PreparedLaunch> Launches;
  std::set<std::string> Unordered; ///< As in KernelVerdict.
};

struct Outcome {
  enum class Kind {
    Same,
    Wrong,
    OriginalFails, ///< The launch does not count.
    Inconclusive,  ///< Nor does this one: the versions differ in a way that says nothing about the rewrite.
    TooLong,       ///< The original reached the step limit.
    Unmodelled,
    TooSmall, ///< An inferred buffer lacks what the original's source reads, in a load that nvcc dropped.
  };
  Kind What = Kind::Same;
  std::string Reason;
  std::vector<Note> Notes;
  /// Why a launch that is the same in the main build says nothing about an older one.
  std::optional<std::string> OlderUnseen;
  bool Refuses = false;             ///< The original traps, or the driver would not launch it.
  bool Strays = false;              ///< It is wrong in that the rewrite touches memory that the original does not.
  bool Misaligned = false;          ///< It is wrong in that the rewrite needs more alignment than a buffer has.
  bool OverrunsTile = false;        ///< It is wrong in that the rewrite leaves a shared variable.
  bool OriginalIdle = false;        ///< The original touches no buffer.
  bool WithinSpread = false;        ///< As in gpu::LaunchResult.
  std::set<std::string> Unordered;  ///< As in KernelVerdict, on this launch.
  std::vector<cpu::MemoryUse> Uses; ///< By the rewrite, in the main build.
  std::vector<uint8_t> OriginalReached, RewrittenReached; ///< As cpu::Run::Reached, in the main build.
  unsigned DynamicSharedUsed = 0;                         ///< By the original.
  unsigned DynamicSharedWanted = 0;                       ///< By the rewrite, if it overran what the launch gives.
  std::pair<unsigned, uint64_t> Needed; ///< For TooSmall and Strays: the buffer, and the byte that it has to have.
  uint64_t Steps = 0;                   ///< Of the original, on the CPU.
  std::optional<double> OriginalMicroseconds, RewrittenMicroseconds;
  std::string Speed; ///< As KernelVerdict::Speed.
  Target TimedOn;
};

/// Instructions, summed over all threads, after which the CPU gives up on one run of the original.
constexpr uint64_t CpuStepLimit = 50'000'000;

/// How a launch is compared on the CPU.
struct Terms {
  bool Inferred = false; ///< If so, each buffer ends where the original's accesses do.
  /// A launch that only varies another gets one schedule for as long as it finds no difference.
  std::optional<cpu::Schedule::Order> Only;
  bool OrderFreeSums = false; ///< As in cpu::Schedule.
  bool NaNsAgree = false;     ///< Whether any NaN counts as any other.
  std::set<unsigned> Whole;   ///< The buffers of which the rewrite may touch every byte.
};

/// An original as its source has it, with every load and store that an optimiser would move or delete.
struct Unoptimised {
  const cpu::Module &Code;
  const PairedKernel &Subject;
};

class CpuDevice {
public:
  static llvm::Expected<std::unique_ptr<CpuDevice>> load(const Comparison &Versions);
  Outcome compare(const PairedKernel &Subject, const PreparedLaunch &Given, const Terms &How);

  /// Runs each version of the main build once more, on a launch that was the same.
  std::optional<ConflictCount> countConflicts(const PairedKernel &Subject, const Launch &Given) const;
  std::optional<TrafficCount> countTraffic(const PairedKernel &Subject, const Launch &Given) const;

  const cpu::Module &original(size_t Build = 0) const { return Builds[Build].Original; }
  const cpu::Module &rewritten(size_t Build = 0) const { return Builds[Build].Rewritten; }
  /// Compiles it when it is first asked for.
  std::optional<Unoptimised> unoptimised(const PairedKernel &Subject, size_t Build = 0);
  /// Whether the original's source has shared memory that nvcc deleted, since nothing reads it.
  bool lostTile(const PairedKernel &Subject, const PairedKernel::Versions &Entries) const;
  /// Those of both versions, in the main build.
  Comparands comparands(const PairedKernel &Subject);
  /// The pointers that the original indexes by loaded values, and the rewrite does not.
  std::set<Input> stagedTables(const PairedKernel &Subject);

  const Comparison &Versions;

private:
  struct Loaded {
    cpu::Module Original, Rewritten;
    bool TriedUnoptimised = false;
    std::optional<std::pair<cpu::Module, Pairing>> Unoptimised;
  };

  explicit CpuDevice(const Comparison &Versions) : Versions(Versions) {}

  const std::pair<ComparandReader, ComparandReader> &readers();
  std::optional<std::pair<cpu::Run, cpu::Run>> runAgain(const PairedKernel &Subject, const Launch &Given,
                                                        cpu::Schedule Plan) const;

  std::deque<Loaded> Builds;
  std::optional<std::pair<ComparandReader, ComparandReader>> Readers;
};

class GpuDevice {
public:
  /// Unless it is Required, a GPU that cannot be had, as when another program holds it, only skips the launches.
  explicit GpuDevice(const Comparison &Versions, bool Required = false) : Versions(Versions), Required(Required) {}
  /// For each job, the outcomes in the order of its launches.
  llvm::Expected<std::vector<std::vector<Outcome>>> compare(llvm::ArrayRef<Job> Jobs);
  gpu::BundledFile bundle(llvm::ArrayRef<Job> Jobs) const;

private:
  const Comparison &Versions;
  bool Required;
};

/// The outcome of a launch on which the original had this fault.
Outcome originalFault(const cpu::Fault &Failure, const KernelCatalogue &Catalogue);

} // namespace memlift::checking
