#include "tool/project/Configuration.h"

#include "tool/project/Unit.h"

#include "clang-tidy/ClangTidyOptions.h"
#include "clang-tidy/GlobList.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/YAMLParser.h"

using namespace llvm;
using namespace clang::tidy;

namespace memlift {
namespace {

/// Stands in a key for all rules. The rules share one plan, so most options cannot differ between them.
constexpr StringLiteral AllRules = "memlift";

std::string keyOf(StringRef Owner, StringRef Name) {
  return (Owner + "." + Name.take_front().upper() + Name.drop_front()).str();
}

Error badValue(StringRef Key, const Twine &Expected, StringRef Value) {
  return createStringError("the option " + Key + " takes " + Expected + ", and not '" + Value + "'");
}

Error readSwitch(StringRef Key, StringRef Value, bool &Result) {
  const std::optional<bool> Given = Value == "0" || Value == "1" ? Value == "1" : yaml::parseBool(Value);
  if (!Given)
    return badValue(Key, "true or false", Value);
  Result = *Given;
  return Error::success();
}

Error readKnob(StringRef Key, StringRef Value, PlanOptions &Planning) {
  const StringRef Owner = Key.split('.').first;
  Setting Result{.Value = Value.str(), .Rule = Owner == AllRules ? "" : Owner.str()};
  SetVector<StringRef> Values;
  for (const KnobKind &Kind : knobKinds())
    if (Key == keyOf(Kind.Rule, Kind.Name) || Key == keyOf(AllRules, Kind.Name)) {
      Result.Knob = Kind.Name;
      Values.insert_range(Kind.Values);
    }
  if (Values.empty()) {
    std::vector<std::string> Near = configurationKeys();
    erase_if(Near,
             [&](StringRef Known) { return !is_contained({Owner, StringRef(AllRules)}, Known.split('.').first); });
    return createStringError("there is no option " + Key + "; there are " + join(Near, ", "));
  }
  if (!Values.contains(Value))
    return badValue(Key, "one of " + join(Values, ", "), Value);
  // A later setting wins, and a rule's own has to.
  Planning.Settings.insert(Owner == AllRules ? Planning.Settings.begin() : Planning.Settings.end(), std::move(Result));
  return Error::success();
}

Error readOption(StringRef Key, StringRef Value, Configuration &Result) {
  if (Key == "memlift.Eager")
    return readSwitch(Key, Value, Result.Planning.Eager);
  if (Key == "memlift.Simplest")
    return readSwitch(Key, Value, Result.Planning.Simplest);
  if (Key == "memlift.Unsafe")
    return readSwitch(Key, Value, Result.Planning.Unsafe);
  if (Key == "memlift.Missed")
    return readSwitch(Key, Value, Result.Missed);
  if (Key != "memlift.Arch")
    return readKnob(Key, Value, Result.Planning);
  if (!Value.empty() && !Regex("^sm_[1-9][0-9][0-9]?[af]?$").match(Value))
    return badValue(Key, "one architecture, such as sm_80 or sm_90a", Value);
  Result.Arch = Value;
  return Error::success();
}

ClangTidyOptions optionsFor(StringRef File) { return FileOptionsProvider({}, {}, {}).getOptions(File); }

} // namespace

std::vector<std::string> configurationKeys() {
  std::vector<std::string> Keys{"memlift.Arch", "memlift.Eager", "memlift.Simplest", "memlift.Unsafe",
                                "memlift.Missed"};
  for (const KnobKind &Kind : knobKinds())
    for (const StringRef Owner : {StringRef(AllRules), Kind.Rule})
      if (std::string Key = keyOf(Owner, Kind.Name); !is_contained(Keys, Key))
        Keys.push_back(std::move(Key));
  return Keys;
}

Expected<Configuration> readConfiguration(const std::map<std::string, std::string> &CheckOptions) {
  Configuration Result;
  for (const auto &[Key, Value] : CheckOptions)
    if (Error Failure = readOption(Key, Value, Result))
      return createStringError("in .clang-tidy, " + toString(std::move(Failure)));
  return Result;
}

std::vector<std::string> rulesIn(StringRef Checks) {
  GlobList Globs(Checks);
  // A list that only turns some of memlift's rules off leaves the others on.
  std::string Exclusions = "*";
  bool EnablesAny = false;
  for (const auto &Glob : Globs.getItems()) {
    if (!Glob.Text.starts_with("memlift"))
      continue;
    EnablesAny |= Glob.IsPositive;
    Exclusions += ",-" + Glob.Text.str();
  }
  GlobList Enabled(EnablesAny ? Checks : StringRef(Exclusions));

  std::vector<std::string> Rules;
  for (StringRef Rule : ruleNames())
    if (Enabled.contains(Rule))
      Rules.push_back(Rule.str());
  return Rules;
}

Expected<Configuration> configurationFor(StringRef File) {
  return readConfiguration(optionValues(optionsFor(File).CheckOptions));
}

Error applyConfiguration(StringRef File, ParseOptions &Options) {
  Expected<Configuration> Given = configurationFor(File);
  if (!Given)
    return Given.takeError();
  if (!Options.Arch)
    Options.Arch = Target::parse(Given->Arch);
  PlanOptions &Planning = Options.Planning;
  if (Planning.Rules.empty())
    Planning.Rules = rulesIn(optionsFor(File).Checks.value_or(""));
  Planning.Eager |= Given->Planning.Eager;
  Planning.Simplest |= Given->Planning.Simplest;
  Planning.Settings.insert(Planning.Settings.begin(), Given->Planning.Settings.begin(), Given->Planning.Settings.end());
  return Error::success();
}

} // namespace memlift
