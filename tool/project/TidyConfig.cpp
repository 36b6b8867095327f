#include "tool/project/TidyConfig.h"

#include "rules/Planner.h"

#include "clang-tidy/ClangTidyOptions.h"
#include "clang-tidy/GlobList.h"

using namespace llvm;
using namespace clang::tidy;

namespace memlift {

std::vector<std::string> configuredRules(StringRef File) {
  std::string Checks = FileOptionsProvider({}, {}, {}).getOptions(File).Checks.value_or("");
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
  GlobList Enabled(EnablesAny ? Checks : Exclusions);

  std::vector<std::string> Rules;
  for (StringRef Rule : ruleNames())
    if (Enabled.contains(Rule))
      Rules.push_back(Rule.str());
  return Rules;
}

} // namespace memlift
