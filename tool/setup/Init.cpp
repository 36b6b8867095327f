#include "tool/setup/Setup.h"

#include "support/Paths.h"
#include "tool/fix/DeviceHeader.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace memlift {
namespace {

struct SetupFile {
  StringRef Name;
  std::string Text;
  /// What is left to do by hand where a file with this text is in its place; empty if nothing is.
  std::function<std::string(StringRef Found)> Advice;
};

StringRef embedded(StringRef Name) {
  static const StringMap<StringRef> Texts{
#include "Templates.inc"
  };
  return Texts.at(Name);
}

std::string indented(StringRef Text, unsigned Columns) {
  std::string Result;
  for (StringRef Line : split(Text.rtrim('\n'), '\n'))
    Result += std::string(Line.empty() ? 0 : Columns, ' ') + Line.str() + '\n';
  return Result;
}

/// A file of which the project may have its own. If that holds Sign, it is set up already.
SetupFile configuration(StringRef Name, std::string Text, StringRef Sign, StringRef Request, StringRef Part) {
  return {Name, std::move(Text), [Sign, Advice = (Request + ":\n\n" + indented(Part, 4)).str()](StringRef Found) {
            return Found.contains(Sign) ? "" : Advice;
          }};
}

std::string headerAdvice(StringRef Found) {
  const HeaderCopy Copy(Found.str());
  if (Copy.State == HeaderCopy::Foreign)
    return "it is not memlift's header, and rewritten code needs the name; rename it and run `memlift init` again";
  if (Copy.State == HeaderCopy::Edited)
    return "it has been edited; to get the current one, delete it and run `memlift init` again";
  if (Copy.Has.IsOlder)
    return "it is from an older memlift; delete it and run `memlift init` again, or let `memlift fix` replace it";
  if (Copy.with(allParts()) != Found)
    return "it has only some parts; to get the quick fixes of every rule, delete it and run `memlift init` again";
  return "";
}

// No .clang-tidy: a new one would hide those in the folders above, and decide which checks run.
std::vector<SetupFile> setupFiles() {
  StringRef Settings = embedded("settings.json"), Workflow = embedded("workflow.yml");
  std::string Hook = "- repo: local\n  hooks:\n" + indented(embedded(".pre-commit-hooks.yaml"), 4);
  return {{"memlift.cuh", HeaderCopy().with(allParts()), headerAdvice},
          configuration(".vscode/settings.json", Settings.str(), "memlift-clangd", "add this setting to it",
                        Settings.trim("{} \n")),
          configuration(".pre-commit-config.yaml", "repos:\n" + indented(Hook, 2), "id: memlift",
                        "add this to its `repos`", Hook),
          configuration(".github/workflows/memlift.yml", Workflow.str(), "memlift lint",
                        "it does not run memlift; put this in a file beside it", Workflow)};
}

/// Fails with `file_exists` if anything is at Path, even a link that leads nowhere.
std::error_code createNew(const std::string &Path, StringRef Text) {
  std::error_code Failure = sys::fs::create_directories(folderOf(Path), /*IgnoreExisting=*/true, sys::fs::all_all);
  if (Failure)
    return Failure;
  raw_fd_ostream File(Path, Failure, sys::fs::CD_CreateNew);
  if (Failure)
    return Failure;
  File << Text;
  File.close();
  Failure = File.error();
  File.clear_error();
  // The next run would keep half a file.
  if (Failure)
    std::ignore = sys::fs::remove(Path);
  return Failure;
}

std::string adviceOn(const std::string &Path, const SetupFile &Wanted) {
  if (!sys::fs::is_regular_file(Path))
    return std::string(sys::fs::exists(Path) ? "it is not a file" : "it is a link that leads nowhere") +
           "; move it away and run `memlift init` again";
  Expected<std::string> Found = readFile(Path);
  return Found ? Wanted.Advice(*Found) : toString(Found.takeError());
}

} // namespace

Error init(StringRef Folder, raw_ostream &Out) {
  std::string Root = canonicalPath(Folder.empty() ? "." : Folder), Repository = checkoutAround(Root);
  if (!sys::fs::is_directory(Root))
    return createStringError("init takes the project's folder, and '" + Folder + "' is not a folder");

  std::vector<std::string> Failures;
  for (const SetupFile &Wanted : setupFiles()) {
    std::string Path = absolutePath(Root, Wanted.Name);
    std::error_code Failure = createNew(Path, Wanted.Text);
    if (!Failure) {
      Out << "wrote " << shownPath(Path) << '\n';
    } else if (Failure == std::errc::file_exists) {
      std::string Advice = adviceOn(Path, Wanted);
      Out << "kept  " << shownPath(Path) << ": " << (Advice.empty() ? "nothing to add" : Advice) << '\n';
    } else {
      Failures.push_back("cannot write " + shownPath(Path) + ": " + Failure.message());
    }
  }
  if (!Failures.empty())
    return createStringError(join(Failures, "; "));
  if (!Repository.empty() && Repository != Root)
    Out << "\npre-commit and GitHub read their files only in the repository's top folder: move them to " << Repository
        << ".\n";
  Out << "\nTo turn the hook on, run `pre-commit install`. For the workflow, set the repository variable "
         "MEMLIFT_URL.\n";
  return Error::success();
}

} // namespace memlift
