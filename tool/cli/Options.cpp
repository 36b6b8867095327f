#include "tool/cli/Options.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/Threading.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace memlift {
namespace {

constexpr int MaxJobs = 1024;
constexpr const char *Overview =
    "turns global-to-shared copies in CUDA C++ into cp.async pipelines, and checks the result";

struct Flags {
  cl::OptionCategory Category{"memlift"};
  cl::SubCommand Lint{"lint", "Report what can be rewritten. Exits with 1 if anything can"};
  cl::SubCommand Fix{"fix", "Rewrite, compile, check and write. Exits with 1 if a rewrite was dropped as wrong"};
  cl::SubCommand Verify{"verify", "Check a file against its rewrite. Exits with 0 same, 1 wrong, 3 unchecked"};
  cl::SubCommand Bundle{"bundle", "Write the GPU check as a folder, to run on another machine"};
  cl::SubCommandGroup AllCommands{&Lint, &Fix, &Verify, &Bundle}, Comparers{&Verify, &Bundle};
  cl::sub All{AllCommands};
  cl::cat Ours{Category};

  cl::list<std::string> Paths{cl::Positional, All, Ours, cl::desc("[PATH...] [-- COMPILER FLAGS...]")};
  cl::opt<std::string> Database{"p", All, Ours, cl::value_desc("DIR"),
                                cl::desc("The folder with compile_commands.json or build.ninja (default: . or build)")};
  cl::opt<std::string> Arch{"arch", All, Ours, cl::value_desc("sm_NN"),
                            cl::desc("The architecture (default: the build's newest, else sm_80)")};
  cl::list<std::string> Rules{"rules",
                              All,
                              Ours,
                              cl::CommaSeparated,
                              cl::value_desc("A,B"),
                              cl::desc("The rules to run (default: all, or what .clang-tidy says)")};
  cl::opt<bool> Eager{"eager", All, Ours, cl::desc("Also take legal sites where no gain is predicted")};
  cl::opt<bool> Unsafe{"unsafe", All, Ours, cl::desc("Also take sites that rest on a named assumption")};
  cl::opt<bool> Missed{"missed", All, Ours, cl::desc("Also report sites left alone, each with its reason")};
  cl::opt<std::string> Kernel{"kernel", All, Ours, cl::value_desc("NAME"), cl::desc("Only this kernel")};
  cl::opt<int> Stages{"stages", All, Ours, cl::value_desc("N"), cl::desc("The number of pipeline stages")};
  cl::opt<int> Jobs{"j", All, Ours, cl::Prefix, cl::value_desc("N"), cl::desc("Jobs at once (default: one a core)")};
  cl::opt<std::string> Format{"format",
                              All,
                              Ours,
                              cl::value_desc("text|json"),
                              cl::init("text"),
                              cl::desc("The report's format (default: text)")};
  cl::opt<std::string> Device{"device",
                              All,
                              Ours,
                              cl::value_desc("auto|cpu|gpu"),
                              cl::init("auto"),
                              cl::desc("Whether a GPU checks too, besides the CPU (default: if there is one)")};
  cl::opt<bool> Diff{"diff", cl::sub(Fix), Ours, cl::desc("Print a patch, and write nothing")};
  cl::opt<bool> NoVerify{"no-verify", cl::sub(Fix), Ours, cl::desc("Compile the rewrites, but do not run them")};
  cl::opt<bool> RequireSame{"require-same", cl::sub(Fix), Ours,
                            cl::desc("Withhold unchecked rewrites, and exit with 3")};
  cl::opt<std::string> Against{"against", cl::sub(Comparers), Ours, cl::value_desc("OTHER"),
                               cl::desc("Compare with this file, and not with memlift's rewrite")};
  cl::opt<std::string> Output{"o", cl::sub(Bundle), Ours, cl::value_desc("DIR"), cl::desc("The folder to write")};
};

void printVersion(raw_ostream &Out) { Out << "memlift " MEMLIFT_VERSION " (LLVM " LLVM_VERSION_STRING ")\n"; }

/// A name may be a glob, and may leave out `memlift-`.
Error readRules(ArrayRef<std::string> Names, std::vector<std::string> &Rules) {
  for (StringRef Name : Names) {
    std::optional<GlobPattern> Pattern = expectedToOptional(GlobPattern::create(Name.trim()));
    size_t Before = Rules.size();
    for (StringRef Rule : ruleNames())
      if (Pattern && (Pattern->match(Rule) || Pattern->match(Rule.split('-').second)))
        Rules.push_back(Rule.str());
    if (Rules.size() == Before)
      return createStringError("there is no rule named '" + Name + "'; the rules are " + join(ruleNames(), ", "));
  }
  return Error::success();
}

Error readPlanning(const Flags &Given, ParseOptions &Parsing) {
  Parsing.Arch = Target::parse(Given.Arch);
  if (Given.Arch.getNumOccurrences() && !Parsing.Arch)
    return createStringError("--arch takes one architecture, such as sm_80 or sm_90a, and not '" + Given.Arch + "'");
  if (Given.Stages.getNumOccurrences()) {
    if (Given.Stages < 2 || Given.Stages > int(MaxStages))
      return createStringError("--stages takes a number from 2 to " + Twine(MaxStages));
    Parsing.Planning.Stages = Given.Stages;
  }
  Parsing.Planning.Eager = Given.Eager;
  Parsing.Planning.Unsafe = Given.Unsafe;
  Parsing.Planning.Kernel = Given.Kernel;
  Parsing.Plan = Given.Against.empty();
  Parsing.Catalogue = !Given.Lint;
  return readRules(Given.Rules, Parsing.Planning.Rules);
}

// LLVM's own parser for such values prints its complaint itself, where a JSON report cannot have it.
Error readChoices(const Flags &Given, Options &Result) {
  if (Given.Format != "text" && Given.Format != "json")
    return createStringError("--format takes text or json, and not '" + Given.Format + "'");
  Result.Checking = {StringSwitch<std::optional<DeviceChoice>>(Given.Device)
                         .Case("auto", DeviceChoice::Auto)
                         .Case("cpu", DeviceChoice::Cpu)
                         .Case("gpu", DeviceChoice::Gpu)
                         .Default(std::nullopt),
                     Given.Kernel, Given.Unsafe};
  if (!Result.Checking.Device)
    return createStringError("--device takes auto, cpu or gpu, and not '" + Given.Device + "'");
  if (Given.NoVerify)
    Result.Checking.Device.reset();
  return Error::success();
}

Error checkCombination(const Flags &Given) {
  if (!Given.Lint && !Given.Fix && !Given.Verify && !Given.Bundle)
    return createStringError("name a command: lint, fix, verify or bundle; `memlift --help` describes them");
  if (Given.Jobs.getNumOccurrences() && (Given.Jobs < 1 || Given.Jobs > MaxJobs))
    return createStringError("-j takes a number from 1 to " + Twine(MaxJobs));
  if (Given.NoVerify && Given.RequireSame)
    return createStringError("--require-same needs the check that --no-verify skips; leave one out");
  if (Given.Verify && Given.Paths.empty())
    return createStringError("verify needs a file: memlift verify FILE [--against OTHER]");
  if (Given.Against.getNumOccurrences() && (Given.Against.empty() || Given.Paths.size() != 1))
    return createStringError("--against compares two files: FILE --against OTHER");
  if (Given.Bundle && Given.Output.empty())
    return createStringError("bundle needs a folder to write: -o DIR");
  return Error::success();
}

} // namespace

Error readOptions(ArrayRef<const char *> Words, Options &Result) {
  ArrayRef<const char *> Own = Words.take_until([](StringRef Word) { return Word == "--"; });
  if (Own.size() < Words.size())
    Result.Files.Flags.emplace(Words.begin() + Own.size() + 1, Words.end());

  static Flags Given; // LLVM's parser keeps pointers to them.
  cl::HideUnrelatedOptions(Given.Category);
  cl::SetVersionPrinter(printVersion);
  std::string Complaint;
  raw_string_ostream Complaints(Complaint);
  bool Understood = cl::ParseCommandLineOptions(Own.size(), Own.data(), Overview, &Complaints);
  Result.Format = Given.Format == "json" ? Options::Style::Json : Options::Style::Text;
  if (!Understood) {
    SmallVector<StringRef> Lines;
    SplitString(Complaint, Lines, "\n");
    for (StringRef &Line : Lines)
      Line = Line.split(": ").second;
    return createStringError(Lines.empty() ? "see `memlift COMMAND --help` for the options" : join(Lines, " "));
  }
  if (Error Failure = checkCombination(Given))
    return Failure;
  if (Error Failure = readChoices(Given, Result))
    return Failure;

  using Action = Options::Action;
  Result.Command = Given.Lint ? Action::Lint : Given.Fix ? Action::Fix : Given.Verify ? Action::Verify : Action::Bundle;
  Result.Files.Paths = Given.Paths;
  Result.Files.Database = Given.Database;
  Result.Jobs = hardware_concurrency(Given.Jobs).compute_thread_count();
  Result.Missed = Given.Missed;
  Result.Diff = Given.Diff;
  Result.RequireSame = Given.RequireSame;
  Result.Against = Given.Against;
  Result.Output = Given.Output;
  return readPlanning(Given, Result.Parsing);
}

} // namespace memlift
