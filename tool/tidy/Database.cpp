#include "tool/tidy/Database.h"

#include "support/Paths.h"
#include "tool/project/Configuration.h"
#include "tool/project/Toolkit.h"
#include "tool/tidy/Frontend.h"
#include "tool/tidy/Includers.h"
#include "tool/tidy/Prologue.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace clang::tooling;

namespace memlift {
namespace {

std::string translatedFlag() { return ("-D" + TranslatedMacro + "=1").str(); }

std::vector<std::string> unreadable(Error Failure, const std::string &File) {
  return {clangPath(),  translatedFlag(), flagFor(Remark::Unreadable, toString(std::move(Failure))),
          "-nocudainc", "-nocudalib",     "--cuda-device-only",
          "-x",         "cuda",           File};
}

/// Without the source, which is File.
Expected<std::vector<std::string>> translate(const Command &Build, StringRef File, StringRef Prefix) {
  // The checks report a bad option.
  const std::optional<Target> Asked =
      Target::parse(expectedToOptional(configurationFor(File)).value_or(Configuration()).Arch);
  Expected<Toolkit> Tools = askToolkit(Build, Asked);
  if (!Tools)
    return Tools.takeError();
  const std::string Declarations = installedDeclarations(Prefix), Own = folderOf(Declarations);
  if (!sys::fs::exists(Declarations))
    return createStringError(Declarations + " is missing; install memlift again, and keep its folders together");
  const Target Arch = Asked.value_or(defaultArch(*Tools));
  std::vector<std::string> Words = clangArguments(Build, *Tools, Arch, Declarations);
  append_range(Words, flagsFor(*Tools, Arch));
  append_values(Words, translatedFlag(), "-Wno-unknown-cuda-version", "-Wno-pragma-once-outside-header");
  // As in the real build, and as nvcc's view has it.
  if (Build.Kind == Command::Driver::Clang && !Tools->Codes.empty()) {
    const auto Numbers = map_range(Tools->Codes, [](const Gencode &Each) { return utostr(10 * Each.Source.Number); });
    append_values(Words, "-U__CUDA_ARCH_LIST__", "-D__CUDA_ARCH_LIST__=" + join(to_vector(Numbers), ","));
  }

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

/// Returns false, and leaves Line, if Clang's own command cannot be improved on, as when no nvcc is there to ask.
bool translateLine(CompileCommand &Line, const Command &Build, StringRef Prefix) {
  Expected<std::vector<std::string>> Words = translate(Build, absolutePath(Line.Directory, Line.Filename), Prefix);
  if (!Words && Build.Kind == Command::Driver::Clang) {
    consumeError(Words.takeError());
    return false;
  }
  if (Words)
    Words->push_back(Line.Filename);
  Line.CommandLine = Words ? std::move(*Words) : unreadable(Words.takeError(), Line.Filename);
  return true;
}

/// nvcc hands a C or C++ file to the host compiler, which gets the toolkit's folders and none of nvcc's own flags.
/// Returns whether Line was such a command.
bool translateHost(CompileCommand &Line) {
  std::vector<std::string> AsCuda = Line.CommandLine;
  const auto IsCuda = [&] {
    return expectedToOptional(readCommand(Line.Directory, Line.Filename, AsCuda)).value_or(std::nullopt);
  };
  if (IsCuda())
    return false;
  append_values(AsCuda, "-x", "cu");
  const std::optional<Command> Build = IsCuda();
  if (!Build || Build->Kind != Command::Driver::Nvcc)
    return false;
  const std::optional<Toolkit> Tools = expectedToOptional(askToolkit(*Build));
  if (!Tools)
    return false;

  const bool IsC = StringRef(Line.Filename).ends_with(".c");
  Line.CommandLine = {clangPath(), "-x", IsC ? "c" : "c++"};
  constexpr StringLiteral OnlyForCuda[] = {"__CUDA_ARCH__", "__CUDACC__", "cuda_runtime.h"};
  for (const Flag &Passed : Tools->Preprocessor)
    if (is_contained({Flag::Role::Define, Flag::Role::Include}, Passed.Use) &&
        !is_contained(OnlyForCuda, StringRef(Passed.Value).split('=').first) && !(IsC && Passed.Name == "-std="))
      append_range(Line.CommandLine, Passed.Words);
  Line.CommandLine.push_back(Line.Filename);
  return true;
}

bool isCudaName(StringRef File) { return File.ends_with(".cu") || File.ends_with(".cuh"); }

class Translation : public CompilationDatabase {
public:
  Translation(std::unique_ptr<CompilationDatabase> Listed, StringRef Prefix)
      : Listed(std::move(Listed)), Prefix(Prefix) {}

  std::vector<std::string> getAllFiles() const override { return Listed->getAllFiles(); }

  std::vector<CompileCommand> getCompileCommands(StringRef File) const override {
    std::vector<CompileCommand> Lines = Listed->getCompileCommands(File);
    if (Lines.empty() || !Lines.front().Heuristic.empty() || listsHeader(File, Lines.front().CommandLine))
      return unlisted(File, std::move(Lines));

    std::set<std::vector<std::string>> Builds;
    std::vector<CompileCommand *> Cuda;
    for (CompileCommand &Line : Lines) {
      Expected<std::optional<Command>> Build = readCommand(Line.Directory, Line.Filename, Line.CommandLine);
      if (!Build) {
        Line.CommandLine = unreadable(Build.takeError(), Line.Filename);
      } else if (!*Build) {
        translateHost(Line);
      } else {
        if (!translateLine(Line, **Build, Prefix))
          append_values(Line.CommandLine = (*Build)->words(), "-x", "cuda", Line.Filename);
        Builds.insert(Line.CommandLine);
        Cuda.push_back(&Line);
      }
    }
    if (Cuda.empty())
      return Lines;

    const std::lock_guard Held(Lock);
    const Command *Includer = project().of(canonicalPath(File));
    if (Includer || Builds.size() > 1)
      for (CompileCommand *Line : Cuda)
        addFlag(*Line,
                flagFor(Remark::Doubt, Includer ? includedBy(*Includer)
                                                : "the build compiles this file more than once, with different flags"));
    return Lines;
  }

private:
  static void addFlag(CompileCommand &Line, std::string Word) {
    Line.CommandLine.insert(Line.CommandLine.end() - 1, std::move(Word));
  }

  /// A header takes the command of a CUDA file that includes it, and any other file that of the nearest one.
  std::vector<CompileCommand> unlisted(StringRef File, std::vector<CompileCommand> Guessed) const {
    // Clang has guessed from a neighbour's command, of which it has understood little if that is nvcc's.
    if (StringRef Model = Guessed.empty() ? StringRef() : Guessed.front().Heuristic;
        Model.consume_front("inferred from "))
      if (std::vector<CompileCommand> Lines = Listed->getCompileCommands(Model);
          !Lines.empty() && translateHost(Lines.front()))
        Guessed = {transferCompileCommand(Lines.front(), File)};

    const auto IsNvcc = [](StringRef Word) { return sys::path::filename(Word) == "nvcc"; };
    const std::string Real = canonicalPath(File);
    const bool SeemsHost = !isCudaName(File) && (Guessed.empty() || none_of(Guessed.front().CommandLine, IsNvcc));
    const std::string Whole = SeemsHost ? readOrEmpty(Real) : "";
    const StringRef Text = Whole;
    if (SeemsHost && !Text.contains("__device__") && !Text.contains("__global__"))
      return Guessed;

    const std::lock_guard Held(Lock);
    const ArrayRef<Command> All = project().builds();
    if (All.empty())
      return isCudaName(File) ? std::vector{lone(File)} : Guessed;
    const Command *Includer = project().of(Real);
    if (!Includer && SeemsHost && Text.contains("__CUDACC__")) // It is written for both, and only C++ includes it.
      return Guessed;
    const Command &Build = Includer ? *Includer : *std::ranges::max_element(All, {}, [&](const Command &Each) {
      return commonFolder({Each.File, Real}).size();
    });

    CompileCommand Line(Build.Directory, File, {}, "");
    if (!translateLine(Line, Build, Prefix))
      return Guessed;
    if (!Includer)
      return {Line};
    addFlag(Line, flagFor(Remark::Doubt, includedBy(Build)));
    addFlag(Line, flagFor(Remark::Includer, absolutePath(Build.Directory, Build.Source)));
    if (const Prologue Before = prologueOf(Real, Build, project().scan()); !Before.Text.empty()) {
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

  Includers &project() const {
    if (Project)
      return *Project;
    std::vector<Command> Builds;
    for (const CompileCommand &Line : Listed->getAllCompileCommands())
      if (auto Build = expectedToOptional(readCommand(Line.Directory, Line.Filename, Line.CommandLine));
          Build && *Build)
        Builds.push_back(std::move(**Build));
    return Project.emplace(std::move(Builds));
  }

  std::unique_ptr<CompilationDatabase> Listed;
  std::string Prefix;

  mutable std::mutex Lock; ///< For Project: clangd asks from many threads.
  mutable std::optional<Includers> Project;
};

} // namespace

std::unique_ptr<CompilationDatabase> translating(std::unique_ptr<CompilationDatabase> Listed, StringRef Prefix) {
  return std::make_unique<Translation>(std::move(Listed), Prefix);
}

std::vector<std::string> translateLone(ArrayRef<std::string> Words, StringRef Directory, StringRef Prefix) {
  if (Words.size() < 2 || !isCudaName(Words.back()) || is_contained(Words, translatedFlag()))
    return Words;
  std::vector<std::string> Flags = Words.drop_front().drop_back();
  erase_if(Flags, [](StringRef Word) {
    return Word == "--" || Word.starts_with("-resource-dir=") || Word.starts_with("--driver-mode=");
  });
  Expected<Command> Build = loneCommand(Words.back(), Flags, Directory);
  if (!Build)
    return unreadable(Build.takeError(), Words.back());
  CompileCommand Line(Directory, Words.back(), Words, "");
  translateLine(Line, *Build, Prefix);
  return Line.CommandLine;
}

} // namespace memlift
