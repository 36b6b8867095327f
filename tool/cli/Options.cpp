#include "tool/cli/Flags.h"

#include "tool/project/Parse.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Threading.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace memlift {
namespace {

using Action = Options::Action;
using Style = Options::Style;

constexpr int MaxJobs = 1024;
constexpr const char *Overview = "makes the copies and stores of CUDA C++ kernels asynchronous, and checks the result";

void printVersion(raw_ostream &Out) { Out << "memlift " MEMLIFT_VERSION " (LLVM " LLVM_VERSION_STRING ")\n"; }

/// LLVM's complaint as one line, without the program's name.
std::string tidied(StringRef Complaint) {
  SmallVector<StringRef> Lines;
  SplitString(Complaint, Lines, "\n");
  for (StringRef &Line : Lines)
    Line = Line.split(": ").second;
  return Lines.empty() ? "see `memlift COMMAND --help` for the options" : join(Lines, " ");
}

/// To LLVM, another command's flag is a misspelling of one of this command's.
std::optional<std::string> misplacedFlag(ArrayRef<const char *> Words) {
  for (StringRef Word : Words) {
    StringRef Flag = Word.split('=').first;
    std::set<StringRef> Takers;
    bool Taken = !Flag.starts_with("-");
    for (const cl::SubCommand *Command : cl::getRegisteredSubcommands())
      if (!Command->getName().empty() && Command->OptionsMap.contains(Flag.ltrim('-'))) {
        Takers.insert(Command->getName());
        Taken |= bool(*Command);
      }
    if (!Taken && !Takers.empty())
      return ("Unknown command line argument '" + Flag + "' for this command; it is only for " + join(Takers, ", "))
          .str();
  }
  return std::nullopt;
}

std::optional<Action> actionOf(const Flags &Given) {
  for (auto [Command, Meaning] : {std::pair(&Given.Lint, Action::Lint),
                                  {&Given.Fix, Action::Fix},
                                  {&Given.Verify, Action::Verify},
                                  {&Given.Bundle, Action::Bundle},
                                  {&Given.Tune, Action::Tune},
                                  {&Given.Explain, Action::Explain},
                                  {&Given.Init, Action::Init},
                                  {&Given.Completion, Action::Completion}})
    if (*Command)
      return Meaning;
  return std::nullopt;
}

std::optional<Style> styleOf(StringRef Name) {
  return StringSwitch<std::optional<Style>>(Name)
      .Case("text", Style::Text)
      .Case("json", Style::Json)
      .Case("sarif", Style::Sarif)
      .Case("github", Style::GitHub)
      .Default(std::nullopt);
}

// LLVM's own parser for such values prints its complaint itself, where a JSON report cannot have it.
Error readChoices(const Flags &Given, Options &Result) {
  if (!styleOf(Given.Format))
    return createStringError("--format takes text, json, sarif or github, and not '" + Given.Format + "'");
  if (Given.Diff && (Result.Format == Style::Sarif || Result.Format == Style::GitHub))
    return createStringError("--format=" + Given.Format + " has no place for the patch of --diff; use text or json");
  Result.Checking = {StringSwitch<std::optional<DeviceChoice>>(Given.Device)
                         .Case("auto", DeviceChoice::Auto)
                         .Case("cpu", DeviceChoice::Cpu)
                         .Case("gpu", DeviceChoice::Gpu)
                         .Default(std::nullopt),
                     Given.Kernel, Given.Unsafe, Given.NoInfer ? Inferring::Never : Inferring::Always};
  if (!Result.Checking.Device)
    return createStringError("--device takes auto, cpu or gpu, and not '" + Given.Device + "'");
  if (Given.NoVerify)
    Result.Checking.Device.reset();
  return Error::success();
}

Error checkCombination(const Flags &Given) {
  if (Given.Jobs.getNumOccurrences() && (Given.Jobs < 1 || Given.Jobs > MaxJobs))
    return createStringError("-j takes a number from 1 to " + Twine(MaxJobs));
  if (Given.NoVerify && Given.RequireSame)
    return createStringError("--require-same needs the check that --no-verify skips; leave one out");
  if (Given.AllowUnchecked && Given.RequireSame)
    return createStringError("--allow-unchecked writes what --require-same forbids; leave one out");
  if (Given.DumpModel && styleOf(Given.Format) != Style::Text)
    return createStringError("--dump-model prints only text; leave out --format");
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
  Result.Format = styleOf(Given.Format).value_or(Style::Text);
  if (!Understood)
    return createStringError(misplacedFlag(Own).value_or(tidied(Complaint)));
  std::optional<Action> Command = actionOf(Given);
  if (!Command)
    return createStringError("name a command: lint, fix, verify, bundle, tune, explain, init or completion; `memlift "
                             "--help` describes them");
  Result.Command = *Command;
  Result.Subject = Given.Explain ? Given.Rule : Given.Init ? Given.Folder : Given.Shell;
  if (Error Failure = checkCombination(Given))
    return Failure;
  if (Error Failure = readChoices(Given, Result))
    return Failure;
  if (Error Failure = readTuning(Given, Result.Tuning))
    return Failure;
  if (Error Failure = readCi(Given, Result.Ci))
    return Failure;

  Result.Files.Paths = Given.Paths;
  Result.Files.Database = Given.Database;
  Result.Jobs = hardware_concurrency(Given.Jobs).compute_thread_count();
  // Each job plans on a file's own text and on a new layout, and a search comes back to other layouts.
  Result.Parsing.Cache = std::make_shared<ParseCache>(Given.Tune || Given.Variants ? 2 * Result.Jobs + 4 : 0);
  Result.Missed = Given.Missed;
  Result.NoCache = Given.NoCache;
  Result.DumpModel = Given.DumpModel;
  Result.Diff = Given.Diff;
  Result.RequireSame = Given.RequireSame;
  Result.KeepUnchecked = Given.AllowUnchecked || Given.NoVerify || Given.Bundle;
  Result.Against = Given.Against.empty() || Given.Variants ? "" : Given.Against.front();
  Result.Output = Given.Output;
  return readPlanning(Given, Result.Parsing);
}

} // namespace memlift
