#include "tool/project/Toolkit.h"

#include "support/Paths.h"
#include "tool/cache/Compilers.h"

#include "clang/Basic/Version.h"
#include "clang/Options/OptionUtils.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

#include <dlfcn.h>
#include <mutex>
#include <set>

using namespace llvm;

namespace memlift {
namespace {

std::string gccFolder(const std::string &HostCompiler, const Command &Given) {
  std::optional<Exit> Answer =
      expectedToOptional(runProcess({{HostCompiler, "-print-libgcc-file-name"}, Given.Directory, Given.Environment}));
  std::string Folder = Answer ? folderOf(StringRef(Answer->Output).trim()) : "";
  return sys::fs::exists(Folder + "/crtbegin.o") ? canonicalPath(Folder) : "";
}

StringRef wordAfter(ArrayRef<std::string> Words, StringRef Option) {
  const auto *At = find(Words, Option);
  return Words.end() - At > 1 ? StringRef(At[1]) : "";
}

/// Follows nvcc's device steps, which have `native`, `all` and its default resolved: for each target a preprocessor,
/// then cicc, then ptxas for each machine. A step is known by the file that it takes from the one before.
class DeviceSteps {
public:
  explicit DeviceSteps(Toolkit &Tools) : Tools(Tools) {}

  void preprocess(ArrayRef<std::string> Words) {
    Tools.Preprocessor = readClangFlags(Words.drop_front());
    auto IsOwn = [](const Flag &Given) { return Given.Name == "-D" && isTargetMacro(Given.Value); };
    for (const Flag &Define : make_filter_range(Tools.Preprocessor, IsOwn))
      MacrosIn[wordAfter(Words, "-o")].push_back(Define.Value);
    erase_if(Tools.Preprocessor, [&](const Flag &Given) { return IsOwn(Given) || Given.Use == Flag::Role::Output; });
  }

  void compile(ArrayRef<std::string> Words) {
    std::optional<Target> Source = Target::parse("sm_" + wordAfter(Words, "-arch").split('_').second.str());
    if (!Source)
      return;
    Tools.RestrictsParameters |= is_contained(Words, "-kernel-params-are-restrict");
    std::vector<std::string> &Macros = Tools.Macros[*Source];
    for (const std::string &Word : Words)
      if (MacrosIn.contains(Word))
        Macros = MacrosIn[Word];
    SourceOf[wordAfter(Words, "-o")] = *Source;
  }

  void assemble(ArrayRef<std::string> Words) {
    std::optional<Target> Source, Machine;
    for (StringRef Word : Words)
      if (SourceOf.contains(Word))
        Source = SourceOf[Word];
      else if (Word.consume_front("-arch="))
        Machine = Target::parse(Word);
    if (Source && Machine)
      Tools.Codes.push_back({*Source, *Machine});
  }

  /// PTX that is left to the driver, or code that is left to the linker, stands for its own machine.
  void finish() {
    for (const Target &Source : make_first_range(Tools.Macros))
      if (!is_contained(Tools.targets(), Source))
        Tools.Codes.push_back({Source, Source});
  }

private:
  Toolkit &Tools;
  StringMap<std::vector<std::string>> MacrosIn;
  StringMap<Target> SourceOf;
};

Expected<Toolkit> askNvcc(const Command &Given) {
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
  append_values(Call.Words, "--dryrun", "-c", "-x", "cu", "memlift.cu"); // A wrapper knows a source by its name.
  Expected<Exit> Steps = runProcess(Call);
  if (!Steps)
    return Steps.takeError();

  Toolkit Tools;
  Tools.Defaulted = !Given.has(Flag::Role::Target) || StringRef(Steps->Output).contains("Cannot find valid GPU");
  DeviceSteps Device(Tools);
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
    } else if (Line.contains(" -D__CUDA_ARCH__=") && Line.contains(" -E ")) {
      std::vector<std::string> Words = splitWords(Line);
      Tools.HostCompiler = Words.front();
      Device.preprocess(Words);
    } else if (StringRef Program = Line.split(' ').first.rtrim('"'); Program.ends_with("cicc")) {
      Device.compile(splitWords(Line));
    } else if (Program.ends_with("ptxas")) {
      Device.assemble(splitWords(Line));
    }
  }
  if (Steps->Code || Tools.Preprocessor.empty())
    return createStringError("nvcc rejects its flags: " + StringRef(Steps->Output).trim());
  Device.finish();
  Tools.GccFolder = gccFolder(Tools.HostCompiler, Given);
  Tools.Identity = cache::identify(Call, Steps->Output);
  return Tools;
}

/// Clang needs a toolkit too, and that toolkit's nvcc knows where its parts are.
Expected<Toolkit> askForClang(const Command &Given) {
  Command Nvcc;
  Nvcc.Compiler = "nvcc";
  Nvcc.Directory = Given.Directory;
  Nvcc.Environment = {"NVCC_PREPEND_FLAGS=", "NVCC_APPEND_FLAGS="};
  std::vector<Gencode> Codes;
  for (const Flag &Chosen : Given.Flags) {
    if (Chosen.Name == "--cuda-path=")
      Nvcc.Compiler = absolutePath(Given.Directory, Chosen.Value) + "/bin/nvcc";
    if (Chosen.Name == "--offload-arch=")
      for (StringRef Name : split(StringRef(Chosen.Words.back()).split('=').second, ','))
        if (std::optional<Target> Arch = Target::parse(Name))
          Codes.push_back({*Arch, *Arch});
  }
  Expected<Toolkit> Tools = askNvcc(Nvcc);
  if (Tools) {
    Tools->Identity += cache::identify({Given.words(), Given.Directory, Given.Environment});
    Tools->Preprocessor.clear();
    Tools->Macros.clear();
    Tools->Defaulted = Codes.empty();
    Tools->Codes = std::move(Codes);
  }
  return Tools;
}

void addNvccView(const Toolkit &Tools, const Target &Arch, StringRef Declarations, std::vector<std::string> &Words) {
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
  for (const std::string &Macro : Tools.macrosOf(Arch))
    Words.push_back("-D" + Macro);
  // A project's own copy of libcu++ must see Clang for what it is, as the toolkit's does.
  append_values(Words, "--system-header-prefix=cuda/std/", "--system-header-prefix=nv/");
  // Errors in Clang, and at most warnings in nvcc.
  append_values(Words, "-Wno-c++11-narrowing", "-Wno-register", "-Wno-non-pod-varargs",
                "-Wno-missing-template-arg-list-after-template-kw", "-Wno-reserved-user-defined-literal",
                "-ftemplate-depth=4096", "-Xclang", "-fcuda-allow-variadic-functions");
}

Expected<Toolkit> askOnce(const Command &Given) {
  static std::mutex Lock;
  static std::map<std::vector<std::string>, Toolkit> Answers;
  std::vector<std::string> Key = Given.words();
  Key.push_back(Given.Directory);
  append_range(Key, Given.Environment);

  std::lock_guard Held(Lock);
  auto Known = Answers.find(Key);
  if (Known == Answers.end()) {
    Expected<Toolkit> Tools = Given.Kind == Command::Driver::Nvcc ? askNvcc(Given) : askForClang(Given);
    if (!Tools)
      return Tools;
    llvm::sort(Tools->Codes);
    Tools->Codes.erase(llvm::unique(Tools->Codes), Tools->Codes.end());
    Known = Answers.emplace(std::move(Key), std::move(*Tools)).first;
  }
  return Known->second;
}

} // namespace

std::vector<Target> Toolkit::targets() const {
  std::set<Target> Sources;
  for (const Gencode &Each : Codes)
    Sources.insert(Each.Source);
  return {Sources.begin(), Sources.end()};
}

Gencode Toolkit::codeFor(const Target &Source) const {
  auto First = find_if(Codes, [&](const Gencode &Each) { return Each.Source == Source; });
  return First == Codes.end() ? Gencode{Source, Source} : *First;
}

std::set<unsigned> Toolkit::otherMachines(const Target &Source) const {
  std::set<unsigned> Numbers;
  for (const Gencode &Each : Codes)
    Numbers.insert(Each.Machine.Number);
  Numbers.erase(codeFor(Source).Machine.Number);
  return Defaulted ? std::set<unsigned>() : Numbers;
}

std::vector<std::string> Toolkit::macrosOf(const Target &Source) const {
  return Macros.contains(Source) ? Macros.at(Source) : std::vector<std::string>();
}

Expected<Toolkit> askToolkit(const Command &Given, const std::optional<Target> &Also) {
  Expected<Toolkit> Tools = askOnce(Given);
  if (!Tools)
    return Tools;
  if (Given.Lone && !Given.has(Flag::Role::Target))
    Tools->Codes.clear();
  // Only a suffix brings macros. If this nvcc does not know the target, the first compile will say so.
  if (Also && !Also->Suffix.empty() && Given.Kind == Command::Driver::Nvcc && !Tools->Macros.contains(*Also)) {
    Command Other = Given;
    erase_if(Other.Flags, [](const Flag &Each) { return Each.Use == Flag::Role::Target; });
    Other.Flags.push_back({Flag::Role::Target, "-gencode", "", {gencodeFlag({*Also, *Also})}});
    if (std::optional<Toolkit> More = expectedToOptional(askOnce(Other)))
      Tools->Macros.merge(More->Macros);
  }
  return Tools;
}

Target defaultArch(const Toolkit &Tools) {
  return Tools.Defaulted || Tools.Codes.empty() ? Target() : Tools.Codes.back().Source;
}

bool isTargetMacro(StringRef Definition) {
  StringRef Name = Definition.split('=').first;
  return Name.starts_with("__CUDA_ARCH_") && Name != "__CUDA_ARCH__" && Name != "__CUDA_ARCH_LIST__";
}

std::string gencodeFlag(const Gencode &Code) {
  return "-gencode=arch=compute_" + utostr(Code.Source.Number) + Code.Source.Suffix + ",code=" + Code.Machine.name();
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
    addNvccView(Tools, Arch, Declarations, Words);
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
