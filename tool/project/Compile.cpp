#include "tool/project/Compile.h"

#include "support/Paths.h"
#include "support/Process.h"
#include "tool/cache/Compilers.h"
#include "tool/cache/Facts.h"
#include "tool/project/PtxLines.h"
#include "tool/verify/cpu/Executor.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace memlift {
namespace {

using Role = Flag::Role;

constexpr size_t MaxMessageLines = 30;

bool isNvcc(const Unit &Parsed) { return Parsed.Build.Kind == Command::Driver::Nvcc; }

/// Returns what the program printed.
Expected<std::string> run(const Invocation &Call, const Mirror &View) {
  Expected<Exit> Result = runProcess(Call);
  if (!Result)
    return Result.takeError();
  if (!Result->Code)
    return std::move(Result->Output);
  std::string Output = View.outside(Result->Output);
  SmallVector<StringRef> Lines;
  StringRef(Output).trim().split(Lines, '\n', -1, /*KeepEmpty=*/false);
  erase_if(Lines, [](StringRef Line) { return Line.starts_with("ptxas info") || Line.contains("bytes stack frame"); });
  // Warnings can bury the first error.
  auto *First = find_if(Lines, [](StringRef Line) { return Line.contains("error") || Line.contains("fatal"); });
  if (First != Lines.end())
    Lines.erase(Lines.begin(), First);
  if (Lines.empty())
    return createStringError(Call.Words.front() + " ended with code " + Twine(Result->Code));
  return createStringError(join(ArrayRef(Lines).take_front(MaxMessageLines), "\n"));
}

Error checkForNvcc(StringRef Paths) {
  // nvcc puts them between double quotes on a shell's command line.
  if (Paths.find_first_of("$`") != StringRef::npos)
    return createStringError("nvcc would let a shell expand the $ or ` in this path; rename the file or its folder");
  // It does not escape a quote in the PTX's line table, and puts `?` there for a byte that is not UTF-8.
  if (Paths.contains('"') || !json::isUTF8(Paths))
    return createStringError(
        "nvcc garbles a path that has a double quote or is not UTF-8; rename the file or its folder");
  return Error::success();
}

/// What finds the headers in the unit's own compilations.
Invocation preprocessorOf(const Unit &Parsed) {
  Invocation Call{clangArguments(Parsed.Build, Parsed.Tools, Parsed.Arch), Parsed.Build.Directory,
                  Parsed.Build.Environment};
  Call.Words.front() = Parsed.Build.Compiler;
  if (!isNvcc(Parsed))
    return Call;
  Call.Words = {Parsed.Tools.HostCompiler, "-x", "c++"};
  for (const Flag &Passed : Parsed.Tools.Preprocessor)
    if (Passed.Value != "cuda_runtime.h")
      append_range(Call.Words, Passed.Words);
  return Call;
}

template <class Step> auto inTemporaryFolder(Step Work) -> decltype(Work("")) {
  Expected<std::string> Folder = temporaryFolder();
  if (!Folder)
    return Folder.takeError();
  const scope_exit Remove([&] { removeTemporaryFolder(*Folder); });
  return Work(*Folder);
}

Expected<std::string> runCompiler(const Unit &Parsed, const Mirror &View, const std::string &Folder,
                                  ArrayRef<Role> Dropped, ArrayRef<std::string> Added) {
  Command Moved = Parsed.Build;
  if (Error Failure = isNvcc(Parsed) ? checkForNvcc(Moved.Directory + Moved.Source + Moved.File) : Error::success())
    return Failure;
  for (Flag &Given : Moved.Flags)
    if (Given.Use == Role::Include && sys::fs::exists(View.inside(Given.Value)))
      if (size_t At = Given.Words.back().find(Given.Value); At != std::string::npos)
        Given.Words.back().replace(At, Given.Value.size(), View.inside(Given.Value));
  Invocation Call{Moved.words(Dropped), View.inside(Moved.Directory), Moved.Environment};
  append_range(Call.Words, Added);
  append_values(Call.Words, "-x", isNvcc(Parsed) ? "cu" : "cuda", View.inside(Moved.Source));
  append_range(Call.Environment, cache::askForHeaders(Folder));
  Expected<std::string> Said = run(Call, View);
  const auto IsUsers = [&](const std::string &File) { return Parsed.reads(File); };
  if (Said)
    cache::noteHeaders(Folder,
                       {preprocessorOf(Parsed), absolutePath(Moved.Directory, Moved.Source), View.shown(), IsUsers},
                       [&](StringRef Path) { return View.outside(Path); });
  return Said;
}

std::string archFlag(const Unit &Parsed, const Gencode &Code) {
  return isNvcc(Parsed) ? gencodeFlag(Code) : "--cuda-gpu-arch=" + Code.Source.name();
}

Expected<std::string> readKept(StringRef Folder, StringRef Extension) {
  for (const std::string &Entry : entriesOf(Folder))
    if (sys::path::extension(Entry) == Extension)
      return readFile(Entry);
  return createStringError("the compiler succeeded, but wrote no " + Extension + " file");
}

/// Leaves the PTX in Folder and, from nvcc, all else up to Phase.
Expected<std::string> compileDevice(const Unit &Parsed, const Mirror &View, const Gencode &Code,
                                    const std::string &Folder, const std::string &Phase,
                                    std::vector<std::string> Added) {
  Added.push_back(archFlag(Parsed, Code));
  if (!isNvcc(Parsed))
    append_values(Added, "--cuda-device-only", "-S", "-o", Folder + "/out.ptx");
  else if (Parsed.Build.Wrapped) // It knows no other phase than `-c`, and would part an option from its value.
    append_values(Added, "--keep", "--keep-dir=" + Folder, "-c", "-o", Folder + "/out.o");
  else
    append_values(Added, "--keep", "--keep-dir", Folder, Phase, "-o",
                  Folder + "/out." + (Phase == "-c" ? "o" : Phase.substr(1)));
  return runCompiler(Parsed, View, Folder, {Role::Target, Role::Checking}, Added);
}

Expected<std::string> runClangAndPtxas(const Unit &Parsed, const Mirror &View, const Gencode &Code,
                                       const std::string &Folder) {
  std::vector<std::string> Added{"-gline-tables-only"};
  if (!Parsed.Build.has("-O"))
    Added.emplace_back("-O3");
  if (Error Failure = compileDevice(Parsed, View, Code, Folder, "-ptx", Added).takeError())
    return Failure;
  Invocation Ptxas{
      {Parsed.Tools.Ptxas, "-v", "-lineinfo", "-arch=" + Code.Machine.name(), "out.ptx", "-o", "out.cubin"}, Folder};
  for (const Flag &Given : Parsed.Build.Flags)
    if (Given.Name == "-Xcuda-ptxas" || Given.Name == "-fgpu-rdc")
      Ptxas.Words.push_back(Given.Name == "-fgpu-rdc" ? "--compile-only" : Given.Value);
  return run(Ptxas, View);
}

std::string toolkitProgram(const Unit &Parsed, const std::string &Name) {
  std::string Own = folderOf(Parsed.Tools.Ptxas) + "/" + Name;
  return sys::fs::can_execute(Own) ? Own : Name;
}

bool isRelocatable(const Unit &Parsed) {
  return Parsed.Build.has("-fgpu-rdc") ||
         any_of(Parsed.Tools.Preprocessor, [](const Flag &Given) { return Given.Value == "__CUDACC_RDC__"; });
}

/// Only the linker knows a kernel's registers with its callees', and the driver loads only a linked cubin. If the file
/// needs something from another, the link fails, but still reports the rest.
Error link(CompiledFile &Built, const Unit &Parsed, const Target &Machine, const std::string &Folder) {
  if (Error Failure = createFile(Folder + "/part.cubin", Built.Code.Cubin))
    return Failure;
  Expected<Exit> Linked = runProcess(
      {{toolkitProgram(Parsed, "nvlink"), "-v", "-arch=" + Machine.name(), "part.cubin", "-o", "whole"}, Folder});
  if (!Linked)
    return Linked.takeError();
  if (Linked->Code && !StringRef(Linked->Output).contains("Undefined reference"))
    cache::noteUnrepeatable();
  addLinkedRegisters(Linked->Output, Built.Kernels);
  // ptxas leaves out the shared memory of templates and callees, and on some machines nvlink adds the system's.
  if (std::optional<cpu::Module> Code = expectedToOptional(cpu::Module::parse(Built.Code.Ptx)))
    for (const std::string &Kernel : Code->kernels())
      if (std::optional<cpu::KernelFacts> Facts = Code->facts(Kernel))
        Built.Kernels[demangle(Kernel)].SharedBytes = Facts->StaticSharedBytes;
  return Linked->Code ? Error::success() : readFile(Folder + "/whole").moveInto(Built.Code.Cubin);
}

/// With nvcc, one call gives the PTX, the cubin and ptxas's report, with exactly the options that nvcc gives ptxas.
Expected<CompiledFile> compileKeeping(const Unit &Parsed, const Mirror &View, const Gencode &Code,
                                      const std::string &Phase, const std::string &Lines) {
  return inTemporaryFolder([&](const std::string &Folder) -> Expected<CompiledFile> {
    Expected<std::string> Report = isNvcc(Parsed)
                                       ? compileDevice(Parsed, View, Code, Folder, Phase, {Lines, "-Xptxas=-v"})
                                       : runClangAndPtxas(Parsed, View, Code, Folder);
    if (!Report)
      return Report.takeError();
    CompiledFile Result{{}, readResources(*Report)};
    std::string Ptx;
    if (Error Failure = readKept(Folder, ".ptx").moveInto(Ptx))
      return Failure;
    if (Error Failure =
            withUsersPaths(isNvcc(Parsed) ? Ptx : withCallersLines(Ptx), Parsed, View).moveInto(Result.Code.Ptx))
      return Failure;
    if (Error Failure = addPtxTraits(std::move(Ptx), Result.Kernels))
      return Failure;
    if (Error Failure = readKept(Folder, ".cubin").moveInto(Result.Code.Cubin))
      return Failure;
    if (Error Failure = isRelocatable(Parsed) ? link(Result, Parsed, Code.Machine, Folder) : Error::success())
      return Failure;
    if (Error Failure = addMachineCodeTraits(Result.Code.Cubin, Code.Machine.Number, Result.Kernels))
      return Failure;
    return Result;
  });
}

/// A file that is built for the device alone need not have a host side that compiles.
const Flag *devicePhase(const Unit &Parsed) {
  for (const Flag &Given : reverse(Parsed.Build.Flags))
    if (isNvcc(Parsed) && is_contained({"-ptx", "-cubin", "-fatbin", "-optix-ir", "-ltoir"}, Given.Name))
      return &Given;
  return nullptr;
}

std::string baseName(const std::string &Symbol) {
  ItaniumPartialDemangler Parts;
  if (Parts.partialDemangle(Symbol.c_str()))
    return Symbol;
  std::unique_ptr<char, decltype(&free)> Name(Parts.getFunctionBaseName(nullptr, nullptr), free);
  return Name ? Name.get() : Symbol;
}

Expected<std::string> compileToPtx(const Unit &Parsed, const Gencode &Code, const std::vector<std::string> &Added) {
  Expected<std::string> Ptx = inTemporaryFolder([&](const std::string &Folder) -> Expected<std::string> {
    Expected<Mirror> View = Mirror::of(Parsed);
    if (Error Failure = View ? compileDevice(Parsed, *View, Code, Folder, "-ptx", Added).takeError() : View.takeError())
      return Failure;
    return readKept(Folder, ".ptx");
  });
  if (!Ptx) // Its callers go on without it.
    cache::noteUnrepeatable();
  return Ptx;
}

} // namespace

Expected<std::string> compileUnoptimised(const Unit &Parsed, const Gencode &Code) {
  return compileToPtx(Parsed, Code, {isNvcc(Parsed) ? "-G" : "-O0"});
}

Expected<std::multiset<std::string>> emittedKernels(const Unit &Parsed) {
  Expected<std::string> Ptx = compileToPtx(Parsed, Parsed.mainCode(), {});
  if (!Ptx)
    return Ptx.takeError();
  std::multiset<std::string> Names;
  for (StringRef Line : split(*Ptx, '\n'))
    if (StringRef Entry = Line.split(".entry ").second; !Entry.empty() && !Line.starts_with(".extern"))
      Names.insert(baseName(Entry.split('(').first.trim().str()));
  return Names;
}

Error compileAsGiven(const Unit &Parsed, const Mirror &View) {
  std::vector<std::string> Added{"-c"};
  if (const Flag *Phase = devicePhase(Parsed))
    Added = {Phase->Name};
  if (Parsed.Build.Lone && Parsed.Tools.Codes.empty())
    Added.push_back(archFlag(Parsed, Parsed.mainCode()));
  return inTemporaryFolder([&](const std::string &Folder) {
    append_values(Added, "-o", Folder + "/out");
    return runCompiler(Parsed, View, Folder, {}, Added).takeError();
  });
}

Expected<CompiledFile> compileForCheck(const Unit &Parsed, const Mirror &View, const Gencode &Code, Extras Also) {
  Expected<CompiledFile> Built = compileKeeping(Parsed, View, Code, Also.AsGiven ? "-c" : "-cubin", "-lineinfo");
  if (Built && Also.DebugRegisters && isNvcc(Parsed) && Parsed.Build.has("-G") && !Parsed.Build.has("-dopt")) {
    Expected<CompiledFile> Debug = compileKeeping(Parsed, View, Code, "-cubin", "-G");
    if (!Debug)
      return Debug;
    for (auto &[Name, Used] : Built->Kernels)
      Used.DebugRegisters = Debug->Kernels[Name].Registers;
  }
  return Built;
}

bool sameCallDoesBoth(const Unit &Parsed) {
  const auto OnlyNamesCode = [](const Flag &Given) {
    return Given.Use != Role::Checking && (Given.Use != Role::Target || (!StringRef(Given.Name).contains("lto") &&
                                                                         !StringRef(Given.Value).contains("lto")));
  };
  return isNvcc(Parsed) && !devicePhase(Parsed) && all_of(Parsed.Build.Flags, OnlyNamesCode) &&
         all_of(Parsed.Tools.Codes, [&](const Gencode &Each) { return Each == Parsed.mainCode(); });
}

} // namespace memlift
