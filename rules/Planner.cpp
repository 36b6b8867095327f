#include "rules/Planner.h"

#include "rules/plan/Planning.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace memlift {

#define RULE(Function, ...) Rule Function();
#include "rules/Rules.def"
#undef RULE

namespace {

Rule withRivals(Rule First, std::initializer_list<Rule (*)()> Later) {
  for (const auto Each : Later)
    First.Rivals.push_back(Each().Name);
  return First;
}

ArrayRef<Rule> allRules() {
  static const Rule All[] = {
#define RULE(Function, ...) withRivals(Function(), {__VA_ARGS__}),
#include "rules/Rules.def"
#undef RULE
  };
  return All;
}

} // namespace

StringRef statusName(Status Value) {
  static constexpr StringRef Names[] = {"fixable", "no-gain", "unsafe", "refused"};
  return Names[int(Value)];
}

ArrayRef<StringRef> ruleNames() {
  static const auto Names = llvm::map_to_vector(allRules(), [](const Rule &Each) { return Each.Name; });
  return Names;
}

const Rule &ruleNamed(StringRef Name) { return allRules()[llvm::find(ruleNames(), Name) - ruleNames().begin()]; }

ArrayRef<KnobKind> knobKinds() {
  static const std::vector<KnobKind> Kinds = [] {
    std::vector<KnobKind> All;
    for (const Phase When : AllPhases)
      for (const Rule &Each : allRules())
        for (const KnobKind &Kind : Each.When == When ? ArrayRef(Each.Knobs) : ArrayRef<KnobKind>())
          All.emplace_back(Kind).Rule = Each.Name;
    return All;
  }();
  return Kinds;
}

Plan plan(ASTContext &Context, const PlanOptions &Options, ArrayRef<SourceLocation> Errors,
          const LaunchSource &Launches) {
  SmallVector<const Rule *> Enabled;
  for (const Rule &Each : allRules())
    if (llvm::is_contained(Options.Rules, Each.Name))
      Enabled.push_back(&Each);
  Program Unit(Context, Errors, Options.RestrictParameters, Options.Only, Launches);
  Planning Work(Unit, Options, Enabled);
  Unit.forEachFamily([&](ArrayRef<Kernel *> Family) { Work.run(Family); });

  for (const FunctionDecl *Template : Unit.uninstantiated())
    Work.leaveOut(*Template, "this file never instantiates the template; run memlift on a file that launches it, or "
                             "add an explicit instantiation");

  Plan Result = {.Findings = std::move(Work.Findings), .Kernels = Unit.calledByKernel()};
  const auto Key = [](const Finding &Each) { return std::tie(Each.Where, Each.Rule, Each.Reason, Each.Kernel); };
  std::ranges::sort(Result.Findings, {}, Key);
  // The parts of a family that is too large for one turn each give their refusals.
  Result.Findings.erase(
      llvm::unique(Result.Findings, [&](auto &One, auto &Next) { return Key(One) == Key(Next) && Next.Edits.empty(); }),
      Result.Findings.end());
  for (const auto &[Function, Where] : Unit.broken())
    Result.Broken.push_back({Function->getQualifiedNameAsString(), Work.Source.locate(Where)});
  return Result;
}

} // namespace memlift
