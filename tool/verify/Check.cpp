#include "tool/verify/Check.h"

#include "tool/verify/KernelCheck.h"

using namespace llvm;
using namespace memlift::checking;

namespace memlift {
namespace {

/// The check of one translation unit.
class FileCheck {
public:
  FileCheck(const Comparison &Versions, GivenLaunches Lines)
      : Versions(Versions), Pairs(*Versions.Kernels, Versions.Builds), Given(std::move(Lines)) {
    for (const PairedKernel &Each : Pairs.Kernels)
      if (KernelCheck Made(Versions, Each, Given[Each.Source]); Made.wanted())
        Kernels.push_back(std::move(Made));
  }

  Error runOnCpu(Inferring Infer) {
    Expected<std::unique_ptr<CpuDevice>> Cpu = CpuDevice::load(Versions);
    if (!Cpu)
      return Cpu.takeError();
    for (KernelCheck &Each : Kernels)
      if (Error Failure = Each.runOnCpu(**Cpu, Infer))
        return Failure;
    return Error::success();
  }

  Expected<std::vector<Job>> gpuJobs() {
    std::vector<Job> Jobs;
    for (KernelCheck &Each : Kernels)
      if (Error Failure = Each.gpuJob().moveInto(Jobs.emplace_back()))
        return Failure;
    return Jobs;
  }

  Error runOnGpu(GpuDevice &Gpu) {
    Expected<std::vector<Job>> Jobs = gpuJobs();
    if (!Jobs)
      return Jobs.takeError();
    Expected<std::vector<std::vector<Outcome>>> Outcomes = Gpu.compare(*Jobs);
    if (!Outcomes)
      return Outcomes.takeError();
    for (const auto &[Each, Results] : zip(Kernels, *Outcomes))
      Each.weighGpu(Results);
    return Error::success();
  }

  std::vector<KernelVerdict> verdicts(KernelVerdict (KernelCheck::*Judge)() const) const {
    std::vector<KernelVerdict> Result;
    Result.reserve(Kernels.size());
    for (const KernelCheck &Each : Kernels)
      Result.push_back((Each.*Judge)());
    // A rewrite of a template also changes the instantiations that only nvcc made.
    for (const Entry *Each : Pairs.Uncatalogued) {
      const std::string Name = qualifiedName(Each->Symbol);
      const auto IsSibling = [&](const KernelVerdict &Other) { return qualifiedName(Other.Symbol) == Name; };
      if (isSelected(Versions, Each->Symbol) && (Versions.Sites.empty() || any_of(Result, IsSibling)))
        Result.push_back({displayName(Each->Symbol),
                          Each->Symbol,
                          Each->Symbol,
                          Verdict::Unchecked,
                          "cpu",
                          UncataloguedReason.str(),
                          {{Versions.Kernels->Declared.lookup(Name), "the kernel is declared here"}}});
    }
    return Result;
  }

private:
  const Comparison &Versions;
  Pairing Pairs;
  GivenLaunches Given;
  std::vector<KernelCheck> Kernels;
};

Expected<std::unique_ptr<FileCheck>> checkOnCpu(const Comparison &Versions, Inferring Infer) {
  Expected<GivenLaunches> Given = readGivenLaunches(*Versions.Kernels);
  if (!Given)
    return Given.takeError();
  auto Result = std::make_unique<FileCheck>(Versions, std::move(*Given));
  if (Error Failure = Result->runOnCpu(Infer))
    return Failure;
  return Result;
}

} // namespace

StringRef verdictName(Verdict Value) {
  return Value == Verdict::Same ? "same" : Value == Verdict::Wrong ? "wrong" : "unchecked";
}

Expected<std::vector<KernelVerdict>> check(const Comparison &Versions, DeviceChoice Device) {
  const bool UseGpu = Device != DeviceChoice::Cpu && gpu::gpuPresent();
  if (Device == DeviceChoice::Gpu && !UseGpu)
    return createStringError("--device=gpu needs an NVIDIA driver and a GPU, and this machine has none; use "
                             "--device=cpu, or 'memlift bundle' to check on another machine");
  Expected<std::unique_ptr<FileCheck>> File = checkOnCpu(Versions, Versions.Infer);
  if (!File)
    return File.takeError();
  if (GpuDevice Gpu(Versions, Device == DeviceChoice::Gpu); UseGpu)
    if (Error Failure = (*File)->runOnGpu(Gpu))
      return Failure;
  return (*File)->verdicts(&KernelCheck::verdict);
}

Expected<std::vector<KernelVerdict>> skipCheck(const Comparison &Versions) {
  // Nothing runs, so a bad launch line only costs the table its block size.
  return FileCheck(Versions, expectedToOptional(readGivenLaunches(*Versions.Kernels)).value_or(GivenLaunches()))
      .verdicts(&KernelCheck::skipped);
}

Expected<gpu::BundledFile> prepareBundle(const Comparison &Versions) {
  Expected<std::unique_ptr<FileCheck>> File =
      checkOnCpu(Versions, std::max(Versions.Infer, Inferring::IfLinesFallShort));
  if (!File)
    return File.takeError();
  Expected<std::vector<Job>> Jobs = (*File)->gpuJobs();
  if (!Jobs)
    return Jobs.takeError();
  return GpuDevice(Versions).bundle(*Jobs);
}

} // namespace memlift
