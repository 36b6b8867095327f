// The two versions that `verify` and `bundle` start from.
#include "tool/cli/Commands.h"

#include "support/Paths.h"
#include "support/Progress.h"
#include "tool/fix/Launchable.h"
#include "tool/fix/Vetting.h"

#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace memlift {
namespace {

/// The second version is one line in the first one's place. So OTHER gets FILE's command and path, while its own
/// includes and source lines stay its own.
Expected<Versions> buildAgainst(Unit Parsed, const std::string &File, const std::string &Other) {
  // A copy of FILE that was saved elsewhere still includes FILE's neighbours.
  Parsed.Build.Flags.push_back({Flag::Role::Include, "-I", folderOf(File), {"-I", folderOf(File)}});
  FileTexts Original;
  if (Error Failure = readFile(File).moveInto(Original[File]))
    return Failure;
  if (!Parsed.reads(File))
    return createStringError("under its flags, it does not include " + shownPath(File));
  Expected<Workbench> Bench = Workbench::open(Parsed, Original, {});
  if (!Bench)
    return Bench.takeError();
  if (File == canonicalPath(Other))
    return Bench->unchanged();
  Expected<Versions> Built = Bench->build(FileTexts{{File, "#include \"" + Other + "\"\n"}});
  if (!Built)
    return createStringError(shownPath(Other) + " does not compile with this file's command:\n" +
                             toString(Built.takeError()));
  return Built;
}

Expected<Versions> buildOwn(const BuiltUnit &Pair, const RewriteContext &Project) {
  Expected<Workbench> Bench = Workbench::open(*Pair.Parsed, Project.Sources, {});
  if (!Bench)
    return Bench.takeError();
  if (Pair.Applied.empty())
    return Bench->unchanged();
  Expected<Rewrite> Made = buildRewrite(*Pair.Parsed, *Bench, Pair.Applied, Project);
  if (!Made)
    return createStringError("memlift's rewrite of it does not compile:\n" + toString(Made.takeError()));
  return std::move(Made->Built);
}

bool checkComparable(const std::string &Path, Problems &Trouble) {
  if (sys::fs::is_directory(Path))
    Trouble.error(canonicalPath(Path), "it is a folder, and --against compares two files");
  else if (!sys::fs::is_regular_file(Path))
    Trouble.error(canonicalPath(Path), "there is no such file");
  else if (StringRef(canonicalPath(Path)).find_first_of("\"\n") != StringRef::npos)
    Trouble.error(canonicalPath(Path),
                  "--against cannot take a path with a double quote or a line break; rename the file");
  else
    return true;
  return false;
}

} // namespace

std::vector<BuiltUnit> buildPairs(const Options &Given, const Selection &Files, Report &Done) {
  bool Against = !Given.Against.empty();
  if (Against && (Files.Paths.empty() || !checkComparable(Files.Paths.front(), Done.Trouble) ||
                  !checkComparable(Given.Against, Done.Trouble)))
    return {};
  HeaderPlan Header = planHeader(Files, Done.Found, Done.Trouble);

  std::vector<BuiltUnit> Pairs;
  for (const Unit &Parsed : ArrayRef(Done.Found.Units).take_front(Done.Found.Selected)) {
    std::vector<const Finding *> Applied = findingsSeenBy(Parsed, Done.Found);
    if (none_of(Applied, [&](const Finding *Site) { return findingIn(Parsed, *Site); }))
      Applied.clear();
    const bool RunsAlone = Given.Command == Options::Action::Verify && !Parsed.Kernels.empty();
    if (Parsed.Compiles && (Against || !Applied.empty() || RunsAlone))
      Pairs.push_back({&Parsed, {}, std::move(Applied)});
  }

  std::vector<std::string> Failures(Pairs.size());
  forEachWithProgress("compiling", Pairs.size(), [&](size_t Index) {
    BuiltUnit &Pair = Pairs[Index];
    Expected<Versions> Built =
        Against ? buildAgainst(*Pair.Parsed, Files.Paths.front(), absolutePath(canonicalPath("."), Given.Against))
                : buildOwn(Pair, {Files, Done.Found.Sources, Header});
    Failures[Index] = toString(std::move(Built).moveInto(Pair.Built));
  });

  std::vector<BuiltUnit> Built;
  for (auto [Pair, Failure] : zip_equal(Pairs, Failures))
    if (Failure.empty())
      Built.push_back(std::move(Pair));
    else
      Done.Trouble.error(Pair.Parsed->Build.File, Failure);
  return Built;
}

} // namespace memlift
