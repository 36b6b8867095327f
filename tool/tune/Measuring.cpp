#include "tool/tune/Measuring.h"

#include "support/Paths.h"
#include "support/Process.h"
#include "tool/tune/Ranking.h"
#include "tool/verify/Sums.h"
#include "tool/verify/gpu/Manifest.h"
#include "tool/verify/launch/Given.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace memlift::checking;

namespace memlift::tuning {
namespace {

bool suitsGpu(const GivenLaunch &Each) { return !Each.Line.FirstBlocks; }

std::string exampleLine(const checking::Kernel &Source) {
  std::vector<std::string> Arguments;
  Arguments.reserve(Source.Parameters.size());
  for (const Parameter &Each : Source.Parameters)
    Arguments.push_back(Each.Type->What == DataType::Kind::Pointer ? "data(COUNT)" : Each.Name);
  return formatv("// memlift-launch: {0}<<<GRID, BLOCK>>>({1})", Source.Name, join(Arguments, ", "));
}

std::vector<const Variant *> contenders(const Subject &Kernel) {
  std::vector<const Variant *> Result;
  bool AnyNew = false;
  for (const Variant &Each : Kernel.Variants) {
    AnyNew |= !Each.Failed && !Each.Time;
    if (!Each.Failed && (!Each.Time || &Each == Kernel.Centre || &Each == Kernel.Best))
      Result.push_back(&Each);
  }
  if (!AnyNew || !Kernel.isOpen() || Kernel.Result == Speed::TooSmall)
    Result.clear();
  return Result;
}

/// Prepares a line with the arguments of all its launches, and lists those after the first.
Expected<PreparedLaunch> prepareSequence(const Pairing &Pairs, PairedKernel First, const GivenLaunch &Given,
                                         gpu::BundledKernel &Into) {
  LaunchLine Whole = Given.Line;
  checking::Kernel Joined = *First.Source;
  for (const LaterLaunch &Later : Given.Then) {
    auto Paired = find_if(Pairs.Kernels, [&](const PairedKernel &Each) { return Each.Source == Later.Target; });
    if (!Paired->Original)
      return createStringError(formatv("{0}:{1}: the compiler emitted no code for '{2}', which follows 'then'",
                                       Given.Comment->Where.File, Given.Comment->Where.Line, Later.Target->Name));
    Into.Followers[Into.Launches.size()].push_back({Paired->Original->Symbol, Later.Line.Grid, Later.Line.Block,
                                                    Later.Line.SharedBytes, unsigned(Whole.Arguments.size()),
                                                    Paired->Original->Host});
    appendLaunch(Later, Whole, Joined);
  }
  First.Source = &Joined;
  return First.prepare(Whole, Contents::Seeded);
}

Error addKernel(const Pairing &Pairs, const PairedKernel &Paired, ArrayRef<GivenLaunch> Lines, const Subject &Owner,
                std::vector<gpu::BundledVariant> Variants, gpu::BundledFile &File) {
  const std::string &Symbol = Paired.Original->Symbol;
  File.Kernels.push_back({displayName(Paired.Source->Symbol), Symbol, Symbol, {}, std::move(Variants)});
  File.Kernels.back().OriginalHost = File.Kernels.back().RewrittenHost = Paired.Original->Host;
  for (const GivenLaunch &Each : make_filter_range(Lines, suitsGpu)) {
    Expected<PreparedLaunch> Prepared = prepareSequence(Pairs, Paired, Each, File.Kernels.back());
    if (!Prepared)
      return Prepared.takeError();
    File.Kernels.back().Sums[File.Kernels.back().Launches.size()] = possibleSums(Paired, *Prepared, Owner.Unordered);
    File.Kernels.back().Launches.emplace_back(std::move(Prepared->Plain)).Text = Each.Comment->Text;
  }
  return Error::success();
}

} // namespace

void requireLaunches(Campaign &Work) {
  std::map<size_t, std::optional<GivenLaunches>> ByUnit;
  for (Subject &Each : Work.Subjects) {
    bool Launched = false, Broken = false;
    const checking::Kernel *Sample = nullptr;
    for (size_t Index : Each.units()) {
      const Unit &Parsed = Work.Base.Units[Index];
      auto [Lines, New] = ByUnit.try_emplace(Index);
      if (Error Failure = New ? readGivenLaunches(*Parsed.Catalogue).moveInto(Lines->second) : Error::success())
        Work.Trouble.error(Parsed.Build.File, toString(std::move(Failure)));
      Broken |= !Lines->second;
      for (const checking::Kernel &Source : Parsed.Catalogue->Kernels)
        if (!Broken && Each.Instances.contains({Index, Source.Symbol})) {
          Sample = &Source;
          Launched |= any_of((*Lines->second)[&Source], suitsGpu);
        }
    }
    if (Broken)
      std::tie(Each.Result, Each.Reason) = std::pair(Speed::Failed, "a launch line in its file has an error");
    else if (!Launched)
      std::tie(Each.Result, Each.Reason) =
          std::pair(Speed::NoLaunch, "add a line with the sizes that your program uses: " + exampleLine(*Sample));
  }
}

Expected<std::vector<gpu::BundledFile>> bundleVariants(Campaign &Work) {
  for (Subject &Each : Work.Subjects)
    Each.Entries.clear();
  std::vector<gpu::BundledFile> Files;
  size_t Entries = 0;
  for (const auto &[Index, Original] : Work.Originals) {
    const Unit &Parsed = Work.Base.Units[Index];
    gpu::BundledFile File{shownPath(Parsed.Build.File),
                          {{Parsed.Arch.Number, Original, Original, Parsed.mainCode().Machine}}};
    GivenLaunches Lines = cantFail(readGivenLaunches(*Parsed.Catalogue)); // Or nothing was built.
    Pairing Pairs(*Parsed.Catalogue, File.Builds);
    for (const PairedKernel &Paired : Pairs.Kernels) {
      Instance Key{Index, Paired.Source->Symbol};
      auto Owner = find_if(Work.Subjects, [&](const Subject &Each) { return Each.Instances.contains(Key); });
      if (Owner == Work.Subjects.end() || !Paired.Original || none_of(Lines[Paired.Source], suitsGpu))
        continue;
      std::vector<gpu::BundledVariant> Variants;
      for (const Variant *Each : contenders(*Owner))
        if (auto Code = Each->Code.find(Key); Code != Each->Code.end())
          Variants.push_back(Code->second);
      if (Variants.empty())
        continue;
      Owner->Entries.push_back(Entries++);
      if (Error Failure = addKernel(Pairs, Paired, Lines[Paired.Source], *Owner, std::move(Variants), File))
        return Failure;
    }
    if (!File.Kernels.empty())
      Files.push_back(std::move(File));
  }
  for (Subject &Each : Work.Subjects)
    if (Each.Result == Speed::NotTimed && Each.Entries.empty())
      rank(Work, Each, {});
  return Files;
}

Expected<gpu::Results> runVariants(ArrayRef<gpu::BundledFile> Files, const RunOptions &Options) {
  // Another machine does not see this one's temporary folder, but a cluster's nodes share the user's own.
  std::string Here = canonicalPath(".");
  Expected<std::string> Folder = Options.Launcher.empty() ? temporaryFolder() : temporaryFolderIn(Here);
  if (!Folder)
    return Folder.takeError();
  scope_exit Remove([&] { removeTemporaryFolder(*Folder); });
  json::Value NoRecord = json::Object();
  if (Error Failure = gpu::writeBundle(*Folder, Files, &NoRecord))
    return Failure;

  Invocation Call{Options.Launcher, Here};
  Call.Words.push_back(gpu::pathIn(*Folder, gpu::RunName));
  if (Options.TimeLimit)
    Call.Words.push_back("--timeout=" + itostr(*Options.TimeLimit));
  Expected<Exit> Ended = runProcess(Call);
  if (!Ended)
    return Ended.takeError();
  std::string Results = gpu::pathIn(*Folder, gpu::ResultsName);
  if (!sys::fs::exists(Results))
    return createStringError(formatv(
        "{0} ended with code {1} and left no results{2}\n{3}", Call.Words.front(), Ended->Code,
        Options.Launcher.empty() ? ""
                                 : "; the GPU's machine has to share " + Here + ", or else use `bundle --variants`",
        StringRef(Ended->Output).trim()));
  return gpu::readResults(Results);
}

Error takeResults(Campaign &Work, const gpu::Results &Found) {
  if (Found.Device.empty() && !Found.Errors.empty())
    return createStringError("the bundle did not run: " + join(Found.Errors, "; "));
  for (const Subject &Each : Work.Subjects)
    if (any_of(Each.Entries, [&](size_t Entry) { return Entry >= Found.Kernels.size(); }))
      return createStringError("the results lack '" + Each.Name + "'; run the bundle again");
  for (const std::string &Message : Found.Errors)
    Work.Trouble.error("", Message);

  std::set<std::string> Code;
  for (const gpu::KernelResult &Entry : Found.Kernels)
    for (const gpu::LaunchResult &Row : Entry.Launches)
      if (Row.Noise)
        Code.insert(Row.Code);
  if (!Code.empty())
    Work.Device = Found.Device + ", running " + join(Code, " and ");
  for (Subject &Each : Work.Subjects)
    if (!Each.Entries.empty())
      rank(Work, Each, Found.Kernels);
  return Error::success();
}

} // namespace memlift::tuning
