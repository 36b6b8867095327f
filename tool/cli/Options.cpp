#include "tool/cli/Options.h"

#include "tool/project/Parse.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Threading.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace memlift {
namespace {

constexpr int MaxJobs = 1024, MaxVariants = 256, MaxSeconds = 86400;
constexpr const char *Overview = "makes the copies and stores of CUDA C++ kernels asynchronous, and checks the result";

struct Flags {
  cl::OptionCategory Category{"memlift"};
  cl::SubCommand Lint{"lint", "Report what can be rewritten. Exits with 1 if anything can"};
  cl::SubCommand Fix{"fix", "Rewrite, compile, check and write. Exits with 1 if a rewrite was dropped as wrong"};
  cl::SubCommand Verify{"verify", "Check a file against its rewrite. Exits with 0 same, 1 wrong, 3 unchecked"};
  cl::SubCommand Bundle{"bundle", "Write the GPU check as a folder, to run on another machine"};
  cl::SubCommand Tune{"tune", "Time the variants of each rewrite on a GPU, and write the fastest, or nothing"};
  cl::SubCommandGroup AllCommands{&Lint, &Fix, &Verify, &Bundle, &Tune}, Comparers{&Verify, &Bundle},
      Writers{&Fix, &Tune}, Searchers{&Bundle, &Tune};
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
  cl::list<std::string> Set{"set", All, Ours, cl::value_desc("[RULE.]KNOB=VALUE"),
                            cl::desc("Choose an option of the rewrites; may be repeated")};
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
  cl::opt<bool> Diff{"diff", cl::sub(Writers), Ours, cl::desc("Print a patch, and write nothing")};
  cl::opt<bool> NoVerify{"no-verify", cl::sub(Fix), Ours, cl::desc("Compile the rewrites, but do not run them")};
  cl::opt<bool> RequireSame{"require-same", cl::sub(Writers), Ours,
                            cl::desc("Withhold unchecked rewrites, and exit with 3")};
  cl::list<std::string> Against{"against", cl::sub(Comparers), Ours, cl::value_desc("OTHER"),
                                cl::desc("Compare with this file, and not with memlift's rewrite")};
  cl::opt<std::string> Output{"o", cl::sub(Bundle), Ours, cl::value_desc("DIR"), cl::desc("The folder to write")};
  cl::opt<bool> Variants{"variants", cl::sub(Bundle), Ours,
                         cl::desc("Hold each kernel's variants, for `tune --results`")};
  cl::opt<int> MostVariants{
      "max-variants", cl::sub(Searchers),
      Ours,           cl::value_desc("N"),
      cl::init(24),   cl::desc("The most variants of a kernel in a bundle, or in a round (default: 24)")};
  cl::opt<std::string> Results{"results", cl::sub(Tune), Ours, cl::value_desc("FILE"),
                               cl::desc("Apply the results of `bundle --variants`, and time nothing")};
  cl::opt<std::string> Launcher{"launcher", cl::sub(Tune), Ours, cl::value_desc("COMMAND"),
                                cl::desc("Reach the GPU through this prefix, such as \"srun --gres=gpu:1\"")};
  cl::opt<int> TimeLimit{"timeout", cl::sub(Tune), Ours, cl::value_desc("SECONDS"),
                         cl::desc("When a run of a kernel counts as hanging (default: 20)")};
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

Expected<Setting> readSetting(StringRef Text) {
  auto [Name, Value] = Text.split('=');
  auto [Rule, Knob] = Name.contains('.') ? Name.split('.') : std::pair(StringRef(), Name);
  SetVector<StringRef> Values;
  std::vector<std::string> Known;
  Setting Result{Knob.str(), Value.str()};
  for (const KnobKind &Kind : knobKinds()) {
    StringRef ShortRule = Kind.Rule.split('-').second;
    Known.push_back((ShortRule + "." + Kind.Name).str());
    if (Kind.Name != Knob || !is_contained({StringRef(), Kind.Rule, ShortRule}, Rule))
      continue;
    Values.insert_range(Kind.Values);
    Result.Rule = Rule.empty() ? "" : Kind.Rule;
  }
  if (Values.empty())
    return createStringError("--set takes [RULE.]KNOB=VALUE, and there is no knob '" + Name + "'; the knobs are " +
                             join(Known, ", "));
  if (!Values.contains(Value))
    return createStringError("--set " + Name + " takes one of " + join(Values, ", ") + ", and not '" + Value + "'");
  return Result;
}

Error readPlanning(const Flags &Given, ParseOptions &Parsing) {
  Parsing.Arch = Target::parse(Given.Arch);
  if (Given.Arch.getNumOccurrences() && !Parsing.Arch)
    return createStringError("--arch takes one architecture, such as sm_80 or sm_90a, and not '" + Given.Arch + "'");
  if (Given.Stages.getNumOccurrences()) {
    if (Given.Stages < 2 || Given.Stages > int(MaxStages))
      return createStringError("--stages takes a number from 2 to " + Twine(MaxStages));
    Parsing.Planning.Stages = Given.Stages;
    Parsing.Planning.Settings.push_back({"stages", itostr(Given.Stages)}); // So that a search leaves it as it is.
  }
  // Nearly every kernel has a store. Hints on them all would use up the variants, and ride along with every winner.
  if (Given.Tune || Given.Variants)
    Parsing.Planning.Settings.push_back({"sites", Given.Eager ? "all" : "predicted", StoreHintRule.str()});
  for (StringRef Text : Given.Set)
    if (Error Failure = readSetting(Text).moveInto(Parsing.Planning.Settings.emplace_back()))
      return Failure;
  Parsing.Planning.Eager = Given.Eager || Given.Tune || Given.Variants;
  Parsing.Planning.Unsafe = Given.Unsafe;
  Parsing.Planning.Kernel = Given.Kernel;
  Parsing.Plan = Given.Against.empty() || Given.Variants;
  Parsing.Catalogue = Parsing.Edits = !Given.Lint;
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

Error readTuning(const Flags &Given, TuneOptions &Result) {
  Result = {Given.Variants, size_t(Given.MostVariants), {}, Given.Results, {splitWords(Given.Launcher)}};
  if (Given.Variants)
    Result.Against.assign(Given.Against.begin(), Given.Against.end());
  if (Given.TimeLimit.getNumOccurrences())
    Result.Running.TimeLimit = Given.TimeLimit;
  if (Given.MostVariants < 2 || Given.MostVariants > MaxVariants)
    return createStringError("--max-variants takes a number from 2 to " + Twine(MaxVariants));
  if (Given.Bundle && !Given.Variants && Given.MostVariants.getNumOccurrences())
    return createStringError("--max-variants needs --variants");
  if (Given.TimeLimit.getNumOccurrences() && (Given.TimeLimit < 1 || Given.TimeLimit > MaxSeconds))
    return createStringError("--timeout takes 1 to " + Twine(MaxSeconds) + " seconds");
  if (Given.Results.getNumOccurrences() && Given.Results.empty())
    return createStringError("--results needs a file: the results.json that a bundle's run wrote");
  if (!Given.Launcher.getNumOccurrences())
    return Error::success();
  if (!Given.Results.empty())
    return createStringError(
        "--results applies times that were taken already, and --launcher takes new ones; leave one out");
  if (Result.Running.Launcher.empty() || Result.Running.Launcher.front().empty())
    return createStringError("--launcher needs a command, such as \"srun --gres=gpu:1\"");
  if (const std::string &Program = Result.Running.Launcher.front(); !sys::findProgramByName(Program))
    return createStringError("--launcher names '" + Program + "', which is not on PATH");
  return Error::success();
}

Error checkCombination(const Flags &Given) {
  if (!Given.Lint && !Given.Fix && !Given.Verify && !Given.Bundle && !Given.Tune)
    return createStringError("name a command: lint, fix, verify, bundle or tune; `memlift --help` describes them");
  if (Given.Jobs.getNumOccurrences() && (Given.Jobs < 1 || Given.Jobs > MaxJobs))
    return createStringError("-j takes a number from 1 to " + Twine(MaxJobs));
  if (Given.NoVerify && Given.RequireSame)
    return createStringError("--require-same needs the check that --no-verify skips; leave one out");
  if (Given.Verify && Given.Paths.empty())
    return createStringError("verify needs a file: memlift verify FILE [--against OTHER]");
  if (!Given.Against.empty() && (is_contained(Given.Against, "") || Given.Paths.size() != 1))
    return createStringError("--against compares two files: FILE --against OTHER");
  if (Given.Against.size() > 1 && !Given.Variants)
    return createStringError("only `bundle --variants` takes --against more than once");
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
  if (Error Failure = readTuning(Given, Result.Tuning))
    return Failure;

  using Action = Options::Action;
  Result.Command = Given.Lint     ? Action::Lint
                   : Given.Fix    ? Action::Fix
                   : Given.Verify ? Action::Verify
                   : Given.Tune   ? Action::Tune
                                  : Action::Bundle;
  Result.Files.Paths = Given.Paths;
  Result.Files.Database = Given.Database;
  Result.Jobs = hardware_concurrency(Given.Jobs).compute_thread_count();
  // Each job plans on a file's own text and on a padded one, and a search comes back to other paddings.
  Result.Parsing.Cache = std::make_shared<ParseCache>(Given.Tune || Given.Variants ? 2 * Result.Jobs + 4 : 0);
  Result.Missed = Given.Missed;
  Result.Diff = Given.Diff;
  Result.RequireSame = Given.RequireSame;
  Result.Against = Given.Against.empty() || Given.Variants ? "" : Given.Against.front();
  Result.Output = Given.Output;
  return readPlanning(Given, Result.Parsing);
}

} // namespace memlift
