#include "tool/verify/Device.h"

#include "tool/verify/Sums.h"
#include "tool/verify/gpu/Results.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace memlift::checking {

static Outcome outcomeOf(const gpu::LaunchResult &Result) {
  using enum gpu::LaunchResult::Outcome;
  return {.What = Result.What == Same    ? Outcome::Kind::Same
                  : Result.What == Wrong ? Outcome::Kind::Wrong
                                         : Outcome::Kind::Inconclusive,
          .Reason = "on the GPU, " + Result.Reason,
          .WithinSpread = Result.WithinSpread,
          .OriginalMicroseconds = Result.OriginalMicroseconds,
          .RewrittenMicroseconds = Result.RewrittenMicroseconds,
          .Speed = Result.OriginalMicroseconds >= gpu::ShortestTellingMicroseconds ? Result.Speed : "",
          .TimedOn = Target::parse(StringRef(Result.Code).split(' ').first).value_or(Target())};
}

gpu::BundledFile GpuDevice::bundle(ArrayRef<Job> Jobs) const {
  gpu::BundledFile File{Versions.File, Versions.Builds};
  append_range(File.Builds, Versions.Twins);
  for (const Job &Work : Jobs) {
    gpu::BundledKernel &Made = File.Kernels.emplace_back();
    Made.Name = displayName(Work.Subject->Source->Symbol);
    // A kernel with no launch stays in, so that the bundle reports it as unchecked.
    if (Work.Launches.empty())
      continue;
    Made.OriginalSymbol = Work.Subject->Builds.front().Original->Symbol;
    Made.RewrittenSymbol = Work.Subject->Builds.front().Rewritten->Symbol;
    Made.OriginalHost = Work.Subject->Builds.front().Original->Host;
    Made.RewrittenHost = Work.Subject->Builds.front().Rewritten->Host;
    for (const PreparedLaunch &Each : Work.Launches) {
      Made.Sums[Made.Launches.size()] = possibleSums(*Work.Subject, Each, Work.Unordered);
      Made.Launches.push_back(Each.Plain);
    }
  }
  return File;
}

Expected<std::vector<std::vector<Outcome>>> GpuDevice::compare(ArrayRef<Job> Jobs) {
  std::vector<std::vector<Outcome>> Outcomes(Jobs.size());
  gpu::BundledFile File = bundle(Jobs);
  erase_if(File.Kernels, [](const gpu::BundledKernel &Each) { return Each.Launches.empty(); });
  if (File.Kernels.empty())
    return Outcomes;
  SmallString<128> Directory;
  if (const std::error_code Failure = sys::fs::createUniqueDirectory("memlift-gpu", Directory))
    return createStringError("cannot make a temporary folder for the GPU check: " + Failure.message());
  const scope_exit Remove([&] { std::ignore = sys::fs::remove_directories(Directory); });
  if (Error Failure = gpu::writeBundle(Directory, File))
    return Failure;
  Expected<gpu::Results> Found = gpu::runBundle(Directory);
  if (!Found)
    return Found.takeError();
  if (!Found->Errors.empty()) {
    const std::string Why = join(Found->Errors, "; ") + "; --device=cpu leaves the GPU out";
    if (Required || !Found->Device.empty())
      return createStringError(Why);
    for (const auto &[Work, Into] : zip(Jobs, Outcomes))
      if (!Work.Launches.empty())
        Into.push_back({Outcome::Kind::Inconclusive, "on the GPU, " + Why});
    return Outcomes;
  }

  ArrayRef<gpu::KernelResult> Remaining = Found->Kernels;
  for (const auto &[Work, Into] : zip(Jobs, Outcomes)) {
    if (Work.Launches.empty())
      continue;
    if (Remaining.empty() || Remaining.front().Launches.size() != Work.Launches.size())
      return createStringError("the GPU runner gave fewer results than it had launches");
    append_range(Into, map_range(Remaining.consume_front().Launches, outcomeOf));
  }
  return Outcomes;
}

} // namespace memlift::checking
