#include "tool/project/Toolkit.h"

#include "tool/project/Paths.h"

#include "clang/Basic/Version.h"
#include "clang/Options/OptionUtils.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

#include <dlfcn.h>
#include <map>
#include <mutex>

using namespace llvm;

namespace memlift {
namespace {

std::string gccFolder(const std::string &HostCompiler, const Command &Given, ProcessRunner Run) {
  std::optional<Exit> Answer =
      expectedToOptional(Run({{HostCompiler, "-print-libgcc-file-name"}, Given.Directory, Given.Environment}));
  std::string Folder = Answer ? folderOf(StringRef(Answer->Output).trim()) : "";
  return sys::fs::exists(Folder + "/crtbegin.o") ? canonicalPath(Folder) : "";
}

/// nvcc lists the numbers, with `native`, `all` and its default resolved. Only the flags have the suffixes.
std::vector<Target> nvccTargets(const Command &Given, StringRef ArchList) {
  std::vector<Target> Targets;
  for (StringRef Item : split(ArchList, ',')) {
    Target Arch;
    if (Item.consumeInteger(10, Arch.Number))
      continue;
    Arch.Number /= 10;
    for (const Flag &Chosen : Given.Flags)
      for (const char *Suffix : {"f", "a"})
        if (Chosen.Use == Flag::Role::Target && StringRef(Chosen.Value).contains("_" + utostr(Arch.Number) + Suffix))
          Arch.Suffix = Suffix;
    Targets.push_back(Arch);
  }
  return Targets;
}

Expected<Toolkit> askNvcc(const Command &Given, ProcessRunner Run) {
  if (!StringRef(Given.Compiler).contains('/') && !sys::findProgramByName(Given.Compiler))
    return createStringError(Given.Compiler +
                             " is not on PATH; install the CUDA toolkit, or add its bin folder to PATH");
  if (StringRef(Given.Compiler).contains('/') && !sys::fs::exists(Given.Compiler))
    return createStringError("cannot run " + Given.Compiler +
                             ": it is not installed here; install that toolkit, or configure the build again");
  if (!sys::fs::is_directory(Given.Directory))
    return createStringError("its command runs in " + Given.Directory +
                             ", which is missing; configure the build again");
  Invocation Call{Given.words(), Given.Directory, Given.Environment};
  append_values(Call.Words, "--dryrun", "-c", "-x", "cu", "/dev/null");
  Expected<Exit> Steps = Run(Call);
  if (!Steps)
    return Steps.takeError();

  Toolkit Tools;
  for (StringRef Line : split(Steps->Output, '\n')) {
    if (!Line.consume_front("#$ "))
      continue;
    if (Line.consume_front("TOP=")) {
      Tools.Root = canonicalPath(Line);
    } else if (Line.consume_front("_HERE_=")) {
      Tools.Ptxas = (Line + "/ptxas").str();
    } else if (Line.consume_front("INCLUDES=") || Line.consume_front("SYSTEM_INCLUDES=")) {
      for (const Flag &Folder : readClangFlags(splitWords(Line)))
        Tools.Includes.push_back(canonicalPath(Folder.Value));
    } else if (Tools.Preprocessor.empty() && Line.contains(" -D__CUDA_ARCH__=") && Line.contains(" -E ")) {
      std::vector<std::string> Words = splitWords(Line);
      Tools.GccFolder = gccFolder(Words.front(), Given, Run);
      Tools.Preprocessor = readClangFlags(ArrayRef(Words).drop_front());
    }
  }
  if (Steps->Code || Tools.Preprocessor.empty())
    return createStringError("nvcc rejects its flags: " + StringRef(Steps->Output).trim());
  for (const Flag &Define : Tools.Preprocessor)
    if (StringRef List = Define.Value; List.consume_front("__CUDA_ARCH_LIST__="))
      Tools.Targets = nvccTargets(Given, List);
  return Tools;
}

/// Clang needs a toolkit too, and that toolkit's nvcc knows where its parts are.
Expected<Toolkit> askForClang(const Command &Given, ProcessRunner Run) {
  Command Nvcc;
  Nvcc.Compiler = "nvcc";
  Nvcc.Directory = Given.Directory;
  Nvcc.Environment = {"NVCC_PREPEND_FLAGS=", "NVCC_APPEND_FLAGS="};
  std::vector<Target> Targets;
  for (const Flag &Chosen : Given.Flags) {
    if (Chosen.Name == "--cuda-path=")
      Nvcc.Compiler = absolutePath(Given.Directory, Chosen.Value) + "/bin/nvcc";
    if (Chosen.Name == "--offload-arch=")
      for (StringRef Name : split(StringRef(Chosen.Words.back()).split('=').second, ','))
        if (std::optional<Target> Arch = Target::parse(Name))
          Targets.push_back(*Arch);
  }
  Expected<Toolkit> Tools = askNvcc(Nvcc, Run);
  if (Tools) {
    Tools->Preprocessor.clear();
    Tools->Targets = std::move(Targets);
  }
  return Tools;
}

void addNvccView(const Toolkit &Tools, StringRef Declarations, std::vector<std::string> &Words) {
  // GCC's own headers come last, for those that Clang has no version of, such as omp.h.
  if (!Tools.GccFolder.empty())
    append_values(Words, "--gcc-install-dir=" + Tools.GccFolder, "-idirafter", Tools.GccFolder + "/include");
  // Clang's CUDA wrapper defines the first two itself. The others promise builtins and pragmas that Clang lacks.
  constexpr StringLiteral NotForClang[] = {
      "__CUDA_ARCH__", "__CUDACC__", "__NVCC__", "__NVCC_DIAG_PRAGMA_SUPPORT__", "__CUDACC_DEVICE_ATOMIC_BUILTINS__",
      "cuda_runtime.h"};
  append_values(Words, "-include", Declarations.str(), "-D_CG_CLUSTER_INTRINSICS_AVAILABLE");
  Words.emplace_back("-U__CUDA_ARCH_LIST__"); // nvcc's list follows, and Clang's has only the one that it parses for.
  for (const Flag &Passed : Tools.Preprocessor) {
    if (Passed.Value == "__CUDACC_RDC__")
      Words.emplace_back("-fgpu-rdc");
    if ((Passed.Use == Flag::Role::Define || Passed.Use == Flag::Role::Include) &&
        !is_contained(NotForClang, StringRef(Passed.Value).split('=').first))
      append_range(Words, Passed.Words);
  }
  // A project's own copy of libcu++ must see Clang for what it is, as the toolkit's does.
  append_values(Words, "--system-header-prefix=cuda/std/", "--system-header-prefix=nv/");
  // Errors in Clang, and at most warnings in nvcc.
  append_values(Words, "-Wno-c++11-narrowing", "-Wno-register", "-Wno-non-pod-varargs",
                "-Wno-missing-template-arg-list-after-template-kw", "-Wno-reserved-user-defined-literal",
                "-ftemplate-depth=4096", "-Xclang", "-fcuda-allow-variadic-functions");
}

} // namespace

Expected<Toolkit> askToolkit(const Command &Given, ProcessRunner Run) {
  static std::mutex Lock;
  static std::map<std::vector<std::string>, Toolkit> Answers;
  std::vector<std::string> Key = Given.words();
  Key.push_back(Given.Directory);
  append_range(Key, Given.Environment);

  std::lock_guard Held(Lock);
  auto Known = Answers.find(Key);
  if (Known == Answers.end()) {
    Expected<Toolkit> Tools = Given.Kind == Command::Driver::Nvcc ? askNvcc(Given, Run) : askForClang(Given, Run);
    if (!Tools)
      return Tools;
    llvm::sort(Tools->Targets);
    Known = Answers.emplace(std::move(Key), std::move(*Tools)).first;
  }
  Toolkit Tools = Known->second;
  if (Given.Lone && !Given.has(Flag::Role::Target))
    Tools.Targets.clear();
  return Tools;
}

Target defaultArch(const Command &Given, const Toolkit &Tools) {
  return Given.has(Flag::Role::Target) && !Tools.Targets.empty() ? Tools.Targets.back() : Target();
}

const std::string &clangPath() {
  static const std::string Path = [] {
    Dl_info Library{};
    dladdr(reinterpret_cast<void *>(&clang::getClangFullVersion), &Library);
    std::string Beside = folderOf(folderOf(canonicalPath(Library.dli_fname))) + "/bin/clang++";
    return sys::fs::exists(clang::GetResourcesPath(Beside) + "/include") ? Beside : MEMLIFT_CLANG;
  }();
  return Path;
}

std::vector<std::string> clangArguments(const Command &Given, const Toolkit &Tools, const Target &Arch,
                                        StringRef Declarations) {
  std::vector<std::string> Words{clangPath()};
  if (!Tools.Root.empty())
    Words.push_back("--cuda-path=" + Tools.Root);
  if (Given.Kind == Command::Driver::Nvcc)
    addNvccView(Tools, Declarations, Words);
  else
    append_range(Words, drop_begin(Given.words({Flag::Role::Target, Flag::Role::Checking})));
  // A folder given both ways is a system folder, whose headers are never edited.
  for (const std::string &Folder : Tools.Includes)
    append_values(Words, "-isystem", Folder);
  // Clang does not know the family targets, such as sm_100f.
  Target Parsed{Arch.Number, Arch.Suffix == "f" ? "" : Arch.Suffix};
  append_values(Words, "--cuda-device-only", "--cuda-gpu-arch=" + Parsed.name(), "-fsyntax-only", "-ferror-limit=0",
                "-x", "cuda");
  return Words;
}

StringRef nvccDeclarations() {
  return
#include "NvccDeclarations.inc"
      ;
}

} // namespace memlift
