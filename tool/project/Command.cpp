#include "tool/project/Command.h"

#include "support/Paths.h"
#include "tool/project/Toolkit.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"

#include <mutex>

using namespace llvm;

namespace memlift {
namespace {

bool isForClangAlone(StringRef Word) {
  return Word == "cuda" || Word == "-xcuda" || Word == "--no-cuda-version-check" || Word.starts_with("--cuda-") ||
         Word.starts_with("--offload-") || Word.starts_with("-fcuda-") || Word.starts_with("-fgpu-") ||
         Word.starts_with("-Xcuda-");
}

std::optional<Command::Driver> driverNamed(StringRef Word) {
  static const Regex Nvcc("^nvcc([-_][[:alnum:]._-]+)?$"), Clang("^([[:alnum:]_]+-)*clang(\\+\\+)?(-[0-9.]+)?$");
  StringRef Name = sys::path::filename(Word);
  if (Word.starts_with("-") || Word.contains('=') || Name.ends_with(".cu"))
    return std::nullopt;
  if (Nvcc.match(Name))
    return Command::Driver::Nvcc;
  if (Clang.match(Name))
    return Command::Driver::Clang;
  return std::nullopt;
}

/// Whether the program is a shell script that has nvcc compile its sources as CUDA, whatever their names.
bool wrapsNvcc(const std::string &Program) {
  static const Regex Shell("^#![^\n]*sh[ \r\n]"), AsCuda("-x[ =]cu[^[:alnum:]]");
  static std::mutex Lock;
  static StringMap<bool> Answers; // A database names one compiler thousands of times.
  const std::lock_guard Held(Lock);
  const auto [Answer, New] = Answers.try_emplace(Program);
  if (const ErrorOr<std::string> Path =
          New ? sys::findProgramByName(Program) : std::error_code(ENOENT, std::generic_category());
      Path && sys::fs::is_regular_file(*Path))
    if (const auto File = MemoryBuffer::getFile(*Path, /*IsText=*/false, /*RequiresNullTerminator=*/false)) {
      const StringRef Text = (*File)->getBuffer();
      Answer->second = Shell.match(Text.take_front(128)) && Text.contains("nvcc") && AsCuda.match(Text);
    }
  return Answer->second;
}

/// Steps over launchers such as `ccache`, `env A=B` and `cmake -E env`, and keeps the variables that they set.
bool takeCompiler(ArrayRef<std::string> &Line, Command &Result) {
  static const Regex Assignment("^[[:alpha:]_][[:alnum:]_]*=");
  for (; !Line.empty(); Line = Line.drop_front()) {
    StringRef Word = Line.front();
    if (Assignment.match(Word)) {
      Result.Environment.push_back(Word.str());
      continue;
    }
    if (Word.starts_with("-I") || Word.starts_with("-D") || Word == "-c" || Word == "-o")
      return false; // These are the flags of some other compiler.
    Result.Compiler = Word.contains('/') ? absolutePath(Result.Directory, Word) : Word.str();
    std::optional<Command::Driver> Kind = driverNamed(Word);
    if (!Kind && Word.contains('/')) // Such as /usr/bin/c++.
      Kind = driverNamed(canonicalPath(Result.Compiler));
    Result.Wrapped =
        Kind != Command::Driver::Clang && !Word.empty() && !Word.starts_with("-") && wrapsNvcc(Result.Compiler);
    if (Kind || Result.Wrapped) {
      Result.Kind = Kind.value_or(Command::Driver::Nvcc);
      Line = Line.drop_front();
      return true;
    }
  }
  return false;
}

/// Moves the flags in a variable into the command, where they are sorted like the rest.
std::vector<std::string> takeVariable(Command &Result, const std::string &Name) {
  std::string Value = sys::Process::GetEnv(Name).value_or("");
  for (StringRef Entry : Result.Environment)
    if (Entry.consume_front(Name + "="))
      Value = Entry.str();
  Result.Environment.push_back(Name + "=");
  return splitWords(Value);
}

Expected<std::vector<std::string>> expandResponseFiles(ArrayRef<std::string> Words, StringRef Directory) {
  BumpPtrAllocator Storage;
  SmallVector<const char *> Pointers;
  for (const std::string &Word : Words)
    Pointers.push_back(Word.c_str());
  if (Error Failure = cl::ExpansionContext(Storage, cl::TokenizeGNUCommandLine)
                          .setCurrentDir(Directory)
                          .expandResponseFiles(Pointers))
    return Failure;
  for (StringRef Word : Pointers)
    if (Word.consume_front("@"))
      return createStringError("the response file " + Word + " is missing; configure or build the project again");
  return std::vector<std::string>(Pointers.begin(), Pointers.end());
}

bool isSourceName(StringRef File) {
  return is_contained({".cu", ".cpp", ".cc", ".cxx", ".c++", ".C"}, sys::path::extension(File));
}

bool compilesCuda(StringRef Source, const Command &Build) {
  for (const Flag &Given : reverse(Build.Flags))
    if (Given.Name == "-x")
      return Given.Value == "cu" || Given.Value == "cuda";
  return Build.Wrapped ? isSourceName(Source) : Source.ends_with(".cu");
}

/// Bazel's extractor, for one, makes nvcc's command fit clangd: it adds Clang's flags, and unwraps the host compiler's.
void restoreNvccFlags(std::vector<std::string> &Words) {
  std::vector<std::string> Restored{"-forward-unknown-to-host-compiler"};
  bool ForClang = false;
  for (ArrayRef<std::string> Left = Words; !Left.empty();) {
    StringRef Word = Left.consume_front();
    const std::optional<Target> Arch = Target::parse(Word.split('=').second);
    if (Left.empty() || !is_contained({"-Xclang", "-Xcuda-ptxas", "-iquote", "-idirafter", "-Xcompiler"}, Word)) {
      const bool IsClangs = isForClangAlone(Word) && Word != "cuda" && Word != "-xcuda";
      ForClang |= IsClangs;
      if (!IsClangs)
        Restored.push_back(Word.str());
      else if (Arch)
        Restored.push_back(gencodeFlag({*Arch, *Arch}));
      else if (Word == "-fgpu-rdc")
        Restored.emplace_back("-rdc=true");
    } else if (const std::string &Value = Left.consume_front(); Word.starts_with("-Xcu") || Word == "-Xclang") {
      ForClang = true;
      if (Word != "-Xclang")
        Restored.push_back("-Xptxas=" + Value);
    } else {
      append_values(Restored, "-Xcompiler", Word == "-Xcompiler" ? Value : (Word + "," + Value).str());
    }
  }
  if (ForClang)
    Words = std::move(Restored);
}

} // namespace

std::vector<std::string> Command::words(ArrayRef<Flag::Role> Dropped) const {
  std::vector<std::string> Words{Compiler};
  for (const Flag &Given : Flags)
    if (Given.Use != Flag::Role::Output && !is_contained(Dropped, Given.Use))
      append_range(Words, Given.Words);
  return Words;
}

bool Command::has(Flag::Role Use) const {
  return any_of(Flags, [&](const Flag &Given) { return Given.Use == Use; });
}

bool Command::has(StringRef Name) const {
  return any_of(Flags, [&](const Flag &Given) { return Given.Name == Name; });
}

bool listsHeader(StringRef File, ArrayRef<std::string> Line) {
  auto IsSource = [](const std::string &Word) { return !Word.starts_with("-") && isSourceName(Word); };
  return !isSourceName(File) && sys::path::extension(File) != ".c" && any_of(Line, IsSource);
}

Expected<std::optional<Command>> readCommand(StringRef Directory, StringRef Source, ArrayRef<std::string> Line) {
  Command Result;
  Result.Directory = canonicalPath(Directory);
  if (listsHeader(Source, Line) || !takeCompiler(Line, Result))
    return std::nullopt;
  Result.Source = Source.str();
  Result.File = canonicalPath(absolutePath(Result.Directory, Source));

  bool Nvcc = Result.Kind == Command::Driver::Nvcc;
  std::vector<std::string> Words = Nvcc ? takeVariable(Result, "NVCC_PREPEND_FLAGS") : std::vector<std::string>();
  append_range(Words, Line.take_until([](StringRef Word) { return is_contained({"&&", "||", ";", "|", ">"}, Word); }));
  if (Nvcc)
    append_range(Words, takeVariable(Result, "NVCC_APPEND_FLAGS"));
  if (Error Failure = expandResponseFiles(Words, Result.Directory).moveInto(Words)) {
    if (Nvcc || Source.ends_with(".cu"))
      return Failure;
    consumeError(std::move(Failure)); // CMake writes a C++ file's module map only during the build.
    return std::nullopt;
  }
  if (Nvcc)
    restoreNvccFlags(Words);
  if (!Nvcc)
    Result.Flags = readClangFlags(Words);
  else if (Error Failure = readNvccFlags(Words, Result.Directory).moveInto(Result.Flags))
    return Failure;
  if (!compilesCuda(Source, Result))
    return std::nullopt;

  // The source may have any name, and the command's spelling decides where its includes are looked for.
  for (Flag &Given : Result.Flags)
    if (Given.Name.empty() && canonicalPath(absolutePath(Result.Directory, Given.Value)) == Result.File) {
      Given.Use = Flag::Role::Output;
      Result.Source = Given.Value;
    }
  return Result;
}

Expected<Command> loneCommand(StringRef File, ArrayRef<std::string> Flags, StringRef Directory) {
  bool ForClang = any_of(Flags, isForClangAlone);
  std::vector<std::string> Line{"nvcc", "-forward-unknown-to-host-compiler"};
  if (ForClang)
    Line = {clangPath(), "-Wno-unknown-cuda-version"};
  append_range(Line, Flags);
  append_values(Line, "-x", ForClang ? "cuda" : "cu");

  std::string Here = canonicalPath(Directory);
  Expected<std::optional<Command>> Result = readCommand(Here, absolutePath(Here, File), Line);
  if (!Result)
    return Result.takeError();
  if (!*Result)
    return createStringError("the flags after `--` do not compile it as CUDA");
  (*Result)->Lone = true;
  return std::move(**Result);
}

} // namespace memlift
