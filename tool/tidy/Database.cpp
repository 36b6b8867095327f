#include "tool/tidy/Database.h"

#include "tool/project/Paths.h"
#include "tool/project/TidyConfig.h"
#include "tool/project/Toolkit.h"
#include "tool/tidy/Frontend.h"
#include "tool/tidy/Prologue.h"

#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"

using namespace llvm;
using namespace clang::tooling;

namespace memlift {
namespace {

/// Every translated command has it, so that none is translated twice.
constexpr StringLiteral Translated = "-D__MEMLIFT_TRANSLATED";

/// runProcess needs the process's signals and TMPDIR to itself, and here they are clangd's or clang-tidy's.
Expected<Exit> runAsGuest(const Invocation &Call) {
  SmallString<128> Log;
  if (std::error_code Failure = sys::fs::createTemporaryFile("memlift", "log", Log))
    return createStringError("cannot make a temporary file: " + Failure.message());
  const FileRemover Remover(Log);
  SmallVector<StringRef> Words{"/usr/bin/env", "-C", Call.Directory};
  append_range(Words, Call.Environment);
  append_range(Words, Call.Words);
  const int Code = sys::ExecuteAndWait(Words.front(), Words, std::nullopt, {StringRef(), Log.str(), Log.str()});
  Expected<std::string> Output = readFile(Log);
  if (!Output)
    return Output.takeError();
  return Exit{Code, std::move(*Output)};
}

std::vector<std::string> unreadable(Error Failure) {
  return {clangPath(),
          Translated.str(),
          flagFor(Remark::Unreadable, toString(std::move(Failure))),
          "-nocudainc",
          "-nocudalib",
          "--cuda-device-only",
          "-x",
          "cuda"};
}

/// Without the source, which is File.
Expected<std::vector<std::string>> translate(const Command &Build, StringRef File, StringRef Prefix) {
  Expected<Toolkit> Tools = askToolkit(Build, runAsGuest);
  if (!Tools)
    return Tools.takeError();
  const std::string Own = (Prefix + "/share/memlift/include").str();
  const std::string Declarations = absolutePath(Own, sys::path::filename(NvccDeclarationsPath));
  if (!sys::fs::exists(Declarations))
    return createStringError(Declarations + " is missing; install memlift again, and keep its folders together");
  // The checks report a bad option.
  const std::string Arch = expectedToOptional(configurationFor(File)).value_or(Configuration()).Arch;
  std::vector<std::string> Words =
      clangArguments(Build, *Tools, Target::parse(Arch).value_or(defaultArch(Build, *Tools)), Declarations);
  append_values(Words, Translated.str(), "-Wno-unknown-cuda-version", "-Wno-pragma-once-outside-header");

  // Clang's CUDA wrapper includes "cuda.h", and would otherwise find a project's own header of that name.
  const auto HasCudaH = [&](StringRef Folder) {
    return sys::fs::exists(absolutePath(Build.Directory, Folder) + "/cuda.h");
  };
  const auto Real = find_if(Tools->Includes, HasCudaH);
  if (Real != Tools->Includes.end() && any_of(Build.Flags, [&](const Flag &Given) {
        return Given.Use == Flag::Role::Include && HasCudaH(Given.Value) &&
               canonicalPath(absolutePath(Build.Directory, Given.Value)) != *Real;
      }))
    Words.insert(Words.begin() + 1, {"-iquote", Own + "/first", "-D__MEMLIFT_CUDA_H=\"" + *Real + "/cuda.h\""});
  return Words;
}

bool isCudaName(StringRef File) { return File.ends_with(".cu") || File.ends_with(".cuh"); }

class Translation : public CompilationDatabase {
public:
  Translation(std::unique_ptr<CompilationDatabase> Listed, StringRef Prefix)
      : Listed(std::move(Listed)), Prefix(Prefix) {}

  std::vector<std::string> getAllFiles() const override { return Listed->getAllFiles(); }

  std::vector<CompileCommand> getCompileCommands(StringRef File) const override {
    std::vector<CompileCommand> Lines = Listed->getCompileCommands(File);
    if (Lines.empty() || !Lines.front().Heuristic.empty())
      return unlisted(File, std::move(Lines));

    std::set<std::vector<std::string>> Builds;
    std::vector<CompileCommand *> Cuda;
    for (CompileCommand &Line : Lines) {
      Expected<std::optional<Command>> Build = readCommand(Line.Directory, Line.Filename, Line.CommandLine);
      if (!Build) {
        Line.CommandLine = unreadable(Build.takeError());
        Line.CommandLine.push_back(Line.Filename);
      } else if (*Build && replace(Line, **Build)) {
        Builds.insert(Line.CommandLine);
        Cuda.push_back(&Line);
      }
    }
    if (Builds.size() > 1)
      for (CompileCommand *Line : Cuda)
        addFlag(*Line, flagFor(Remark::Doubt, "the build compiles this file more than once, with different flags"));
    return Lines;
  }

private:
  static void addFlag(CompileCommand &Line, std::string Word) {
    Line.CommandLine.insert(Line.CommandLine.end() - 1, std::move(Word));
  }

  /// Clang's own command stays if it cannot be improved on, as when no nvcc is there to ask.
  bool replace(CompileCommand &Line, const Command &Build) const {
    Expected<std::vector<std::string>> Words = translate(Build, absolutePath(Line.Directory, Line.Filename), Prefix);
    if (!Words && Build.Kind == Command::Driver::Clang) {
      consumeError(Words.takeError());
      return false;
    }
    Line.CommandLine = Words ? std::move(*Words) : unreadable(Words.takeError());
    Line.CommandLine.push_back(Line.Filename);
    return true;
  }

  /// A header takes the command of a CUDA file that includes it, and any other file that of the nearest one.
  std::vector<CompileCommand> unlisted(StringRef File, std::vector<CompileCommand> Guessed) const {
    const auto IsNvcc = [](StringRef Word) { return sys::path::filename(Word) == "nvcc"; };
    const std::string Real = canonicalPath(File);
    if (!isCudaName(File) && (Guessed.empty() || none_of(Guessed.front().CommandLine, IsNvcc))) {
      const std::string Text = expectedToOptional(readFile(Real)).value_or("");
      if (!StringRef(Text).contains("__device__") && !StringRef(Text).contains("__global__"))
        return Guessed;
    }

    const std::lock_guard Held(Lock);
    const std::vector<Command> &All = cudaCommands();
    if (All.empty())
      return isCudaName(File) ? std::vector{lone(File)} : Guessed;
    auto [Includer, New] = Includers.try_emplace(Real, All.end());
    if (New)
      Includer->second = find_if(All, [&](const Command &Each) { return Scan.filesOf(Each).contains(Real); });
    const bool IsIncluded = Includer->second != All.end();
    const Command &Build =
        IsIncluded ? *Includer->second : *std::ranges::max_element(All, {}, [&](const Command &Each) {
          return commonFolder({Each.File, Real}).size();
        });

    CompileCommand Line(Build.Directory, File, {}, "");
    if (!replace(Line, Build))
      return Guessed;
    if (!IsIncluded)
      return {Line};
    addFlag(Line, flagFor(Remark::Doubt, "other files include this one"));
    if (const Prologue Before = prologueOf(Real, Build, Scan); !Before.Text.empty()) {
      addFlag(Line, flagFor(Remark::Prologue, Before.Text));
      for (const std::string &Folder : Before.Folders)
        addFlag(Line, "-iquote" + Folder);
    }
    return {Line};
  }

  CompileCommand lone(StringRef File) const {
    const std::string Folder = folderOf(File);
    return {Folder, File, translateLone({clangPath(), File.str()}, Folder, Prefix), ""};
  }

  const std::vector<Command> &cudaCommands() const {
    if (Known)
      return *Known;
    Known.emplace();
    for (const CompileCommand &Line : Listed->getAllCompileCommands())
      if (auto Build = expectedToOptional(readCommand(Line.Directory, Line.Filename, Line.CommandLine));
          Build && *Build)
        Known->push_back(std::move(**Build));
    return *Known;
  }

  std::unique_ptr<CompilationDatabase> Listed;
  std::string Prefix;

  // clangd asks again at every change to a file, and from many threads.
  mutable std::mutex Lock;
  mutable std::optional<std::vector<Command>> Known;
  mutable IncludeScan Scan;
  mutable std::map<std::string, std::vector<Command>::const_iterator> Includers;
};

} // namespace

std::unique_ptr<CompilationDatabase> translating(std::unique_ptr<CompilationDatabase> Listed, StringRef Prefix) {
  return std::make_unique<Translation>(std::move(Listed), Prefix);
}

std::vector<std::string> translateLone(ArrayRef<std::string> Words, StringRef Directory, StringRef Prefix) {
  if (Words.size() < 2 || !isCudaName(Words.back()) || is_contained(Words, Translated))
    return Words;
  std::vector<std::string> Flags = Words.drop_front().drop_back();
  erase_if(Flags, [](StringRef Word) {
    return Word == "--" || Word.starts_with("-resource-dir=") || Word.starts_with("--driver-mode=");
  });
  Expected<Command> Build = loneCommand(Words.back(), Flags, Directory);
  Expected<std::vector<std::string>> Result =
      Build ? translate(*Build, absolutePath(Directory, Words.back()), Prefix) : Build.takeError();
  if (!Result && Build && Build->Kind == Command::Driver::Clang) {
    consumeError(Result.takeError());
    return Words;
  }
  std::vector<std::string> Line = Result ? std::move(*Result) : unreadable(Result.takeError());
  Line.push_back(Words.back());
  return Line;
}

} // namespace memlift
