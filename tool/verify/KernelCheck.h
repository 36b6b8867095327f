// In: one kernel in both versions, and its launch lines. Out: the verdict, from the launches that it has devices run.
#pragma once

#include "tool/verify/Leeway.h"
#include "tool/verify/Proof.h"

namespace memlift::checking {

class KernelCheck {
public:
  KernelCheck(const Comparison &Versions, const PairedKernel &Subject, llvm::ArrayRef<GivenLaunch> Given);

  bool wanted() const { return Wanted; }
  llvm::Error runOnCpu(CpuDevice &Cpu, Inferring Infer);
  llvm::Expected<Job> gpuJob();
  void weighGpu(llvm::ArrayRef<Outcome> Outcomes);

  KernelVerdict skipped() const;
  KernelVerdict verdict() const;

private:
  void describeShape();
  void readAttributes(const CpuDevice &Cpu);
  llvm::Expected<PreparedLaunch> prepare(const Attempt &Made) const;
  llvm::Error runGiven(CpuDevice &Cpu);
  llvm::Expected<Outcome> compare(CpuDevice &Cpu, Attempt &Made);
  llvm::Error run(CpuDevice &Cpu, Attempt Made);
  std::optional<Outcome> checkRegisters(const Dim3 &Block) const;
  void weighCpu(const Outcome &Result, const Attempt &Made);
  bool noteOnce(bool &Noted, const std::string &When, const Outcome &Difference, const Attempt &Made);
  bool excuse(const Outcome &Difference, const Attempt &Made);
  void count(const Outcome &Result, const Attempt &Made);
  InferenceOptions inferenceOptions(CpuDevice &Cpu) const;
  llvm::Error runInferred(CpuDevice &Cpu, const Inference &Found);
  llvm::Error infer(CpuDevice &Cpu);
  llvm::Error countConflicts(const CpuDevice &Cpu);
  llvm::Error countTraffic(const CpuDevice &Cpu);
  /// Why launches that found nothing wrong are still not enough.
  std::optional<Outcome> shortfall() const;

  const Comparison &Versions;
  const PairedKernel &Subject;
  const Kernel &Source;
  llvm::ArrayRef<GivenLaunch> Given;
  SiteLedger Sites;
  std::optional<Leeway> ByHand; ///< Unless the rewrite is memlift's own.
  bool Wanted = false, Padded = false;
  bool ClusterIsOpen = false; ///< The host sets its shape, and a version can tell.
  bool ClusterUnknown = false, DynamicSharedUnknown = false;
  bool MayAssumeAlignment = false; ///< Every launch line has aligned pointers, and the code never asks.
  double SharedFactor = 1;         ///< As InferenceOptions::SharedFactor.

  KernelVerdict Report;
  std::vector<Attempt> ForGpu;
  std::optional<Attempt> LongestSame;
  uint64_t MostSteps = 0;
  std::optional<Attempt> Busiest;       ///< The launch for KernelVerdict::Traffic.
  std::pair<size_t, uint64_t> MostWork; ///< The streams that it ran, and its steps.
  bool RanWholeGrid = false, NotedOtherBlock = false, NotedAlignment = false, NotedTable = false;
  std::optional<Outcome> Wrong;
  std::optional<Outcome> Doubt;       ///< What rules out `same`, whatever the other launches show.
  std::optional<Outcome> OlderUnseen; ///< If LongestSame did not count in an older build. A shorter one may do nothing.
  std::optional<Outcome> Rejected;    ///< The first launch that did not count.
  std::optional<Outcome> Incomparable; ///< An inferred launch of the first rank whose bytes could not be compared.
};

} // namespace memlift::checking
