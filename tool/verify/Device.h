// In: kernels with their launches. Out: for each launch, whether the two versions did the same.
// A device judges one launch at a time. Check.cpp turns the outcomes into verdicts.
#pragma once

#include "tool/verify/Check.h"
#include "tool/verify/Pairing.h"
#include "tool/verify/cpu/Executor.h"

namespace memlift::checking {

struct Job {
  const PairedKernel *Subject = nullptr;
  std::vector<PreparedLaunch> Launches;
  bool Inferred = false; ///< If so, each buffer ends where the original's accesses do.
};

struct Outcome {
  enum class Kind {
    Same,
    Wrong,
    OriginalFails, ///< The launch does not count.
    Inconclusive,  ///< Nor does this one: the versions differ in a way that says nothing about the rewrite.
    TooLong,       ///< The original reached the step limit.
    Unmodelled,
    UnreadTile, ///< Only the rewrite still has the copy into a tile that nothing reads.
  };
  Kind What = Kind::Same;
  std::string Reason;
  std::vector<Note> Notes;
  /// Why a launch that is the same in the main build says nothing about an older one.
  std::optional<std::string> OlderUnseen;
  bool Refuses = false;             ///< The original traps, or the driver would not launch it.
  bool OrderMatters = false;        ///< The original's result depends on the order of its threads.
  std::vector<cpu::MemoryUse> Uses; ///< By the rewrite, in the main build.
  uint64_t Steps = 0;               ///< Of the original, on the CPU.
  std::optional<double> OriginalMicroseconds, RewrittenMicroseconds;
  std::string Speed; ///< As KernelVerdict::Speed.
  Target TimedOn;
};

class Device {
public:
  virtual ~Device() = default;
  /// For each job, the outcomes in the order of its launches. They may stop at the first that is wrong.
  virtual llvm::Expected<std::vector<std::vector<Outcome>>> compare(llvm::ArrayRef<Job> Jobs) = 0;
};

/// Instructions, summed over all threads, after which the CPU gives up on one run of the original.
constexpr uint64_t CpuStepLimit = 50'000'000;

class CpuDevice final : public Device {
public:
  static llvm::Expected<std::unique_ptr<CpuDevice>> load(const Comparison &Versions);
  llvm::Expected<std::vector<std::vector<Outcome>>> compare(llvm::ArrayRef<Job> Jobs) override;

  /// Runs each version of the main build once more, on the job's first launch, which was the same.
  std::optional<ConflictCount> countConflicts(const Job &Work) const;

  /// Of the main build.
  const cpu::Module &original() const { return Modules.front().first; }

private:
  explicit CpuDevice(const Comparison &Versions) : Versions(Versions) {}
  Outcome compareLaunch(const Job &Work, const PreparedLaunch &Given) const;

  const Comparison &Versions;
  std::vector<std::pair<cpu::Module, cpu::Module>> Modules;
};

class GpuDevice final : public Device {
public:
  /// Unless it is Required, a GPU that cannot be had, as when another program holds it, only skips the launches.
  explicit GpuDevice(const Comparison &Versions, bool Required = false) : Versions(Versions), Required(Required) {}
  llvm::Expected<std::vector<std::vector<Outcome>>> compare(llvm::ArrayRef<Job> Jobs) override;
  gpu::BundledFile bundle(llvm::ArrayRef<Job> Jobs) const;

private:
  const Comparison &Versions;
  bool Required;
};

/// The outcome of a launch on which the original had this fault.
Outcome originalFault(const cpu::Fault &Failure, const KernelCatalogue &Catalogue);

/// The real path of a file that the PTX names.
std::string realPath(llvm::StringRef File);

} // namespace memlift::checking
