#include "tool/setup/Grammar.h"

#include "rules/Planner.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;

namespace memlift::grammar {
namespace {

using Source = Value::Source;

Value rules() {
  Value Result{Source::Words};
  for (StringRef Rule : ruleNames())
    append_values(Result.Words, Rule.str(), Rule.split('-').second.str());
  return Result;
}

Value settings() {
  Value Result{Source::Words};
  for (const KnobKind &Knob : knobKinds())
    for (StringRef Choice : Knob.Values)
      Result.Words.push_back((Knob.Rule.split('-').second + "." + Knob.Name + "=" + Choice).str());
  return Result;
}

/// Name stands for the value in the help.
Value valueNamed(StringRef Name) {
  if (Name == "RULE")
    return rules();
  if (Name.contains('|')) {
    Value Result{Source::Words};
    for (StringRef Choice : split(Name, '|'))
      Result.Words.push_back(Choice.str());
    return Result;
  }
  return {StringSwitch<Source>(Name)
              .Cases({"FILE", "PATH", "OTHER"}, Source::Files)
              .Cases({"DIR", "FOLDER"}, Source::Folders)
              .Case("REF", Source::GitRefs)
              .Default(Source::Anything)};
}

Option readOption(const cl::Option &Given) {
  Option Result{Given.ArgStr, Given.HelpStr, std::nullopt, Given.getNumOccurrencesFlag() == cl::ZeroOrMore};
  if (Given.getValueExpectedFlag() != cl::ValueRequired)
    return Result;
  Result.Takes = Given.ArgStr == "rules" ? rules() : Given.ArgStr == "set" ? settings() : valueNamed(Given.ValueStr);
  Result.Takes->Several = (Given.getMiscFlags() & cl::CommaSeparated) != 0;
  return Result;
}

Command readCommand(const cl::SubCommand &Given) {
  Command Result{Given.getName(), Given.getDescription()};
  for (const cl::Option *Known : make_second_range(Given.OptionsMap))
    if (Known->getOptionHiddenFlag() == cl::NotHidden && !Known->isPositional())
      Result.Options.push_back(readOption(*Known));
  sort(Result.Options, [](const Option &A, const Option &B) { return A.Name < B.Name; });
  if (!Given.PositionalOpts.empty()) {
    StringRef Usage = Given.PositionalOpts.front()->HelpStr.split(' ').first;
    Result.Argument = valueNamed(Usage.trim("[.]"));
    Result.Argument.Several = Usage.contains("...");
  }
  return Result;
}

} // namespace

std::vector<Command> commands() {
  std::vector<Command> Result;
  for (const cl::SubCommand *Given : cl::getRegisteredSubcommands())
    Result.push_back(readCommand(*Given));
  sort(Result, [](const Command &A, const Command &B) { return A.Name < B.Name; });
  Result.front().Argument.From = Source::Words;
  for (const Command &Named : drop_begin(Result))
    Result.front().Argument.Words.push_back(Named.Name.str());
  return Result;
}

} // namespace memlift::grammar
