#include "tool/project/TidyConfig.h"

#include "tool/project/Unit.h"

#include "clang-tidy/ClangTidyOptions.h"
#include "clang-tidy/GlobList.h"

using namespace llvm;
using namespace clang::tidy;

namespace memlift {
namespace {

ClangTidyOptions optionsFor(StringRef File) { return FileOptionsProvider({}, {}, {}).getOptions(File); }

} // namespace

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

std::vector<std::string> configuredRules(StringRef File) { return rulesIn(optionsFor(File).Checks.value_or("")); }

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
    Planning.Rules = configuredRules(File);
  Planning.Eager |= Given->Planning.Eager;
  Planning.Settings.insert(Planning.Settings.begin(), Given->Planning.Settings.begin(), Given->Planning.Settings.end());
  return Error::success();
}

} // namespace memlift
