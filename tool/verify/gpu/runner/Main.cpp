// A bundle's `run`. In: the folder that it stands in. Out: a table, results.json and an exit code.
#include "tool/verify/gpu/runner/Supervisor.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <array>

using namespace llvm;
using namespace memlift::gpu;

namespace {

using Row = std::array<std::string, 8>;

Row launchRow(const LaunchResult &Result) {
  Row Cells = {"  " + outcomeName(Result.What).str(), Result.Code, "", "", "", "", Result.Speed, Result.Launch};
  if (!Result.Variant.empty())
    Cells.back() = Result.Variant + "  " + Result.Launch;
  if (Result.Noise) {
    Cells[2] = formatv("{0:f1}", *Result.OriginalMicroseconds);
    Cells[3] = formatv("{0:f1}", *Result.RewrittenMicroseconds);
    Cells[4] = formatv("{0:f2}x", *Result.OriginalMicroseconds / *Result.RewrittenMicroseconds);
    Cells[5] = formatv("{0:p1}", *Result.Noise);
  }
  return Cells;
}

StringRef qualification(const KernelResult &Kernel) {
  if (Kernel.Launches.empty())
    return ", as it has no launch; add a '// memlift-launch:' line";
  const bool Inexact = any_of(Kernel.Launches, std::mem_fn(&LaunchResult::WithinSpread));
  return Inexact && Kernel.outcome() == LaunchResult::Outcome::Same ? ", within the original's own spread" : "";
}

void printTable(const Results &Found) {
  const Row Heading = {"  bytes", "code", "original us", "rewritten us", "speed-up", "noise", "speed", "launch"};
  std::array<size_t, Heading.size()> Widths{};
  auto Measure = [&](const Row &Cells) {
    for (auto [Width, Cell] : zip_equal(Widths, Cells))
      Width = std::max(Width, Cell.size());
  };
  auto Print = [&](const Row &Cells) {
    for (size_t Column = 0; Column + 1 < Cells.size(); ++Column)
      outs() << (Column >= 2 && Column <= 5 ? right_justify : left_justify)(Cells[Column], Widths[Column]) << "  ";
    outs() << Cells.back() << '\n';
  };
  Measure(Heading);
  for (const KernelResult &Kernel : Found.Kernels)
    for (const LaunchResult &Result : Kernel.Launches)
      Measure(launchRow(Result));

  if (!Found.Device.empty()) {
    outs() << Found.Device << "\nTimes are medians of interleaved runs, with L2 flushed before each.\n\n";
    Print(Heading);
  }
  for (const KernelResult &Kernel : Found.Kernels) {
    outs() << formatv("{0} ({1}): {2}{3}\n", Kernel.Name, Kernel.File, Kernel.verdict(), qualification(Kernel));
    for (const LaunchResult &Result : Kernel.Launches) {
      Print(launchRow(Result));
      if (!Result.Reason.empty())
        outs() << "    " << Result.Reason << '\n';
    }
  }
  auto Count = [&](StringRef Verdict) {
    return count_if(Found.Kernels, [&](const KernelResult &Kernel) { return Kernel.verdict() == Verdict; });
  };
  outs() << formatv("\nkernels: {0} same, {1} wrong, {2} unchecked\n", Count("same"), Count("wrong"),
                    Count("unchecked"));
  outs().flush();
}

} // namespace

int main(int Count, char **Arguments) {
  cl::OptionCategory Category("Options");
  cl::opt<std::string> Folder(cl::Positional, cl::desc("[bundle; default: the folder of this program]"),
                              cl::cat(Category));
  cl::opt<std::string> ResultsPath("results", cl::value_desc("file"), cl::cat(Category),
                                   cl::desc("Where to write the results (default: results.json in the bundle)"));
  cl::opt<unsigned> TimeLimit("timeout", cl::value_desc("seconds"), cl::init(20), cl::cat(Category),
                              cl::desc("When a run of a kernel counts as hanging (1 to 86400; default: 20)"));
  cl::HideUnrelatedOptions(Category);
  if (!cl::ParseCommandLineOptions(Count, Arguments,
                                   "Checks and times the kernels of a memlift bundle on this machine's GPU.\n"
                                   "Exit codes: 0 same, 1 wrong, 2 error, 3 unchecked.\n",
                                   &errs()))
    return ExitError;
  if (TimeLimit < 1 || TimeLimit > 86400) {
    errs() << "error: --timeout takes 1 to 86400 seconds\n";
    return ExitError;
  }
  if (Folder.empty())
    Folder = sys::path::parent_path(sys::fs::getMainExecutable(Arguments[0], nullptr)).str();
  if (ResultsPath.empty())
    ResultsPath = pathIn(Folder, ResultsName);

  Results Found;
  if (Expected<StoredBundle> Bundle = readManifest(Folder)) {
    Found = superviseLaunches(Bundle->Kernels, TimeLimit);
    Found.Tuning = std::move(Bundle->Tuning);
    if (!Found.Device.empty() || Found.Errors.empty())
      printTable(Found);
  } else {
    Found.Errors.push_back(toString(Bundle.takeError()));
  }
  // A folder that is no bundle gets no file from us.
  if (ResultsPath.getNumOccurrences() || sys::fs::exists(pathIn(Folder, ManifestName)))
    if (Error Failure = writeResults(ResultsPath, Found))
      Found.Errors.push_back(toString(std::move(Failure)) + "; name another file with --results");
  for (StringRef Message : Found.Errors)
    errs() << "error: " << Message << '\n';
  return Found.exitCode();
}
