// Sorts nvcc's flags. What a flag means for the source is not decided here: Toolkit.cpp asks nvcc.
#include "tool/project/Command.h"

#include "support/Paths.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace memlift {
namespace {

using Role = Flag::Role;

struct Option {
  StringLiteral Short, Long;
  Role Use;
  bool HasValue = false;
};

// Only the options that memlift replaces, and those whose value could be taken for an option or an input.
constexpr Option Options[] = {
    {"-I", "--include-path", Role::Include, true},
    {"-isystem", "--system-include", Role::Include, true},
    {"-include", "--pre-include", Role::Include, true},

    {"-o", "--output-file", Role::Output, true},
    {"-odir", "--output-directory", Role::Output, true},
    {"-x", "--x", Role::Output, true},
    {"-MF", "--dependency-output", Role::Output, true},
    {"-MT", "--dependency-target-name", Role::Output, true},
    {"-keep-dir", "--keep-dir", Role::Output, true},
    {"-time", "--time", Role::Output, true},
    {"-fdevice-time-trace", "--fdevice-time-trace", Role::Output, true},
    {"-run-args", "--run-args", Role::Output, true},
    {"-c", "--compile", Role::Output},
    {"-dc", "--device-c", Role::Output},
    {"-dw", "--device-w", Role::Output},
    {"-cuda", "--cuda", Role::Output},
    {"-cubin", "--cubin", Role::Output},
    {"-fatbin", "--fatbin", Role::Output},
    {"-ptx", "--ptx", Role::Output},
    {"-optix-ir", "--optix-ir", Role::Output},
    {"-ltoir", "--ltoir", Role::Output},
    {"-E", "--preprocess", Role::Output},
    {"-link", "--link", Role::Output},
    {"-dlink", "--device-link", Role::Output},
    {"-lib", "--lib", Role::Output},
    {"-run", "--run", Role::Output},
    {"-M", "--generate-dependencies", Role::Output},
    {"-MM", "--generate-nonsystem-dependencies", Role::Output},
    {"-MD", "--generate-dependencies-with-compile", Role::Output},
    {"-MMD", "--generate-nonsystem-dependencies-with-compile", Role::Output},
    {"-MP", "--generate-dependency-targets", Role::Output},
    {"-keep", "--keep", Role::Output},
    {"-save-temps", "--save-temps", Role::Output},
    {"-objtemp", "--objdir-as-tempdir", Role::Output},
    {"-clean", "--clean-targets", Role::Output},
    {"-dryrun", "--dryrun", Role::Output},
    {"-v", "--verbose", Role::Output},
    {"-fdevice-syntax-only", "--fdevice-syntax-only", Role::Output},

    {"-arch", "--gpu-architecture", Role::Target, true},
    {"-code", "--gpu-code", Role::Target, true},
    {"-gencode", "--generate-code", Role::Target, true},
    {"-dlto", "--dlink-time-opt", Role::Target},
    {"-lto", "--lto", Role::Target},
    {"-gen-opt-lto", "--gen-opt-lto", Role::Target},

    {"-G", "--device-debug", Role::Checking},
    {"-dopt", "--dopt", Role::Checking, true},
    {"-lineinfo", "--generate-line-info", Role::Checking},
    {"-src-in-ptx", "--source-in-ptx", Role::Checking},
    {"-Werror", "--Werror", Role::Checking, true},

    {"-optf", "--options-file", Role::Other, true},
    {"-rdc", "--relocatable-device-code", Role::Other, true},
    {"-D", "--define-macro", Role::Other, true},
    {"-ccbin", "--compiler-bindir", Role::Other, true},
    {"-Xcompiler", "--compiler-options", Role::Other, true},
    {"-Xlinker", "--linker-options", Role::Other, true},
    {"-Xarchive", "--archive-options", Role::Other, true},
    {"-Xptxas", "--ptxas-options", Role::Other, true},
    {"-Xnvlink", "--nvlink-options", Role::Other, true},
    {"-Xfatbin", "--fatbin-options", Role::Other, true},
    {"-Xcudafe", "--cudafe-options", Role::Other, true},
    {"-Xcicc", "--cicc-options", Role::Other, true},
};

constexpr unsigned MaxOptionFileDepth = 16;

/// Finds the option that Word spells, and the value that is joined to it.
const Option *findOption(StringRef Word, std::optional<StringRef> &Value) {
  auto [Name, Joined] = Word.split('=');
  for (const Option &Known : Options)
    if (Name == Known.Short || Name == Known.Long) {
      if (Name != Word)
        Value = Joined;
      return &Known;
    }
  for (const Option &Known : Options)
    if (Known.HasValue && Known.Short.size() == 2 && Word.starts_with(Known.Short) && !Word.starts_with("-opt")) {
      Value = Word.drop_front(2);
      return &Known;
    }
  return nullptr;
}

/// nvcc splits a value at the commas that no quote or backslash protects. The items keep their quotes.
std::vector<std::string> splitList(StringRef List) {
  std::vector<std::string> Items(1);
  bool Quoted = false;
  for (size_t At = 0; At < List.size(); ++At) {
    if (List.substr(At).starts_with("\\,")) {
      Items.back() += List[++At];
    } else if (List[At] == ',' && !Quoted) {
      Items.emplace_back();
    } else {
      Quoted ^= List[At] == '"';
      Items.back() += List[At];
    }
  }
  erase(Items, "");
  return Items;
}

std::vector<std::string> splitPaths(StringRef List) {
  std::vector<std::string> Paths = splitList(List);
  for (std::string &Path : Paths)
    erase(Path, '"');
  return Paths;
}

/// nvcc splits the value at commas, and then hands it to a shell.
std::string hostWord(StringRef Word) {
  if (Word.find_first_of(" ,\"'()<>|&;*$`") == StringRef::npos)
    return ("-Xcompiler=" + Word).str();
  std::string Quoted = "-Xcompiler=\"";
  for (char Letter : Word)
    Quoted += StringRef("\"$`").contains(Letter) ? std::string{'\\', '\\', '\\', Letter} : std::string{Letter};
  return Quoted + '"';
}

/// The host compiler's flags are taken apart only if one of them needs memlift's attention.
void addHostFlags(Flag Whole, std::vector<Flag> &Flags) {
  std::vector<std::string> Words;
  for (const std::string &Item : splitList(Whole.Value))
    append_range(Words, splitWords(Item));
  std::vector<Flag> Parts = readClangFlags(Words);
  // An option's value may be in the next -Xcompiler, where it would be taken for an input.
  if (none_of(Parts, [](const Flag &Part) {
        return Part.Use == Role::Include || (Part.Use == Role::Output && !Part.Name.empty());
      })) {
    Flags.push_back(std::move(Whole));
    return;
  }
  for (Flag &Part : Parts) {
    if (Part.Use != Role::Include && Part.Use != Role::Output)
      Part.Use = Role::Other;
    for (std::string &Word : Part.Words)
      Word = hostWord(Word);
    Part.Name = Whole.Name;
    Flags.push_back(std::move(Part));
  }
}

bool isInput(StringRef Word) {
  return is_contained({".cu", ".c", ".cc", ".cpp", ".cxx", ".ptx", ".cubin", ".o", ".obj", ".a", ".so"},
                      sys::path::extension(Word));
}

Error addFlags(ArrayRef<std::string> Words, StringRef Directory, unsigned Depth, std::vector<Flag> &Flags);

Error addOptionFiles(StringRef List, StringRef Directory, unsigned Depth, std::vector<Flag> &Flags) {
  for (const std::string &File : splitPaths(List)) {
    if (Depth == MaxOptionFileDepth)
      return createStringError("the options file " + File + " includes itself");
    Expected<std::string> Text = readFile(absolutePath(Directory, File));
    if (!Text)
      return createStringError(toString(Text.takeError()) + "; configure or build the project again");
    if (Error Failure = addFlags(splitWords(*Text), Directory, Depth + 1, Flags))
      return Failure;
  }
  return Error::success();
}

Error addFlags(ArrayRef<std::string> Words, StringRef Directory, unsigned Depth, std::vector<Flag> &Flags) {
  while (!Words.empty()) {
    const std::string &Word = Words.consume_front();
    std::optional<StringRef> Value;
    const Option *Known = findOption(Word, Value);
    if (!Known) {
      if (Word.starts_with("-"))
        Flags.push_back({Role::Other, Word, "", {Word}});
      else
        Flags.push_back({isInput(Word) ? Role::Output : Role::Other, "", Word, {Word}});
      continue;
    }
    Flag Given{Known->Use, Known->Short.str(), "", {Word}};
    // A bare -Werror before another option is the host compiler's.
    bool Bare = Given.Name == "-Werror" && (Words.empty() || Words.front().starts_with("-"));
    if (Known->HasValue && !Value && !Bare) {
      if (Words.empty())
        return createStringError("the compile command ends where " + Word + " needs a value");
      Value = Given.Words.emplace_back(Words.consume_front());
    }
    Given.Value = Value.value_or("");

    if (Given.Name == "-optf") {
      if (Error Failure = addOptionFiles(Given.Value, Directory, Depth, Flags))
        return Failure;
    } else if (Given.Name == "-Xcompiler") {
      addHostFlags(std::move(Given), Flags);
    } else if (Given.Name == "-dc") {
      Flags.push_back({Role::Other, "-rdc", "true", {"-rdc=true"}});
    } else if (Given.Use == Role::Include) {
      for (const std::string &Path : splitPaths(Given.Value)) {
        const std::string Item = StringRef(Path).contains(',') ? '"' + Path + '"' : Path;
        // A wrapper would part a lone -I from its folder.
        Flags.push_back(
            {Role::Include, Given.Name, Path, Word == "-I" + Path ? std::vector{Word} : std::vector{Given.Name, Item}});
      }
    } else {
      Flags.push_back(std::move(Given));
    }
  }
  return Error::success();
}

} // namespace

Expected<std::vector<Flag>> readNvccFlags(ArrayRef<std::string> Words, StringRef Directory) {
  std::vector<Flag> Flags;
  if (Error Failure = addFlags(Words, Directory, 0, Flags))
    return Failure;
  return Flags;
}

} // namespace memlift
