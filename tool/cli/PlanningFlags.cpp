// The flags that choose rules, sites and knobs.
#include "tool/cli/Flags.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/GlobPattern.h"

using namespace llvm;

namespace memlift {
namespace {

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

} // namespace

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
  for (const KnobKind &Kind : knobKinds())
    if ((Given.Tune || Given.Variants) && !Kind.InSearch.empty())
      Parsing.Planning.Settings.push_back(
          {Kind.Name.str(), (Given.Eager ? Kind.Values.front() : Kind.InSearch).str(), Kind.Rule.str()});
  for (StringRef Text : Given.Set)
    if (Error Failure = readSetting(Text).moveInto(Parsing.Planning.Settings.emplace_back()))
      return Failure;
  Parsing.Planning.Eager = Given.Eager || Given.Tune || Given.Variants;
  Parsing.Planning.Simplest = Given.Simplest;
  Parsing.Planning.Unsafe = Given.Unsafe;
  Parsing.Planning.Kernel = Given.Kernel;
  Parsing.Plan = Given.Against.empty() || Given.Variants;
  Parsing.Catalogue = !Given.Lint;
  Parsing.Edits = !Given.Lint || Given.Format == "sarif";
  return readRules(Given.Rules, Parsing.Planning.Rules);
}

} // namespace memlift
