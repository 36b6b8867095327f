#include "rules/plan/Knobs.h"

#include "llvm/ADT/Twine.h"

namespace memlift {

llvm::ArrayRef<KnobKind> knobKinds() {
  static const KnobKind Kinds[] = {
      {PadTileRule, "padding", {"0", "1", "2", "4", "8", "16", "32"}},
      {PipelineRule, "staging", {"mixed", "async", "registers"}},
      {PipelineRule, "loader", {"cp.async", "bulk"}},
      {PipelineRule, "stages", {"2", "3", "4", "5", "6", "7", "8"}},
      {PipelineRule, "tiles", {"1", "2", "4"}},
      {PipelineRule, "width", {"16", "element"}},
      {PipelineRule, "unroll", {"source", "tiles", "compute", "both"}},
      {PipelineRule, "cache", {"cg", "ca"}},
      {PipelineRule, "l2", {"0", "128", "256"}},
      {AsyncCopyRule, "width", {"16", "element"}},
      {AsyncCopyRule, "cache", {"cg", "ca"}},
      {AsyncCopyRule, "l2", {"0", "128", "256"}},
      {PrefetchRule, "line", {"128", "64", "32"}},
      {StoreHintRule, "hint", {"cg", "cs", "wt", "no_allocate"}},
      {StoreHintRule, "sites", {"all", "predicted"}},
  };
  return Kinds;
}

Knobs::Knobs(const PlanOptions &Options, llvm::StringRef Rule, const Location &Site) : Rule(Rule) {
  for (const Setting &Each : Options.Settings)
    if ((Each.Rule.empty() || Each.Rule == Rule) &&
        (Each.File.empty() || (Each.File == Site.File && Each.Line == Site.Line)))
      Given.push_back(&Each);
}

std::optional<llvm::StringRef> Knobs::setting(llvm::StringRef Name) const {
  for (const Setting *Each : llvm::reverse(Given))
    for (const KnobKind &Kind : knobKinds())
      if (Kind.Rule == Rule && Kind.Name == Name && Each->Knob == Name && llvm::is_contained(Kind.Values, Each->Value))
        return Each->Value;
  return std::nullopt;
}

std::optional<unsigned> Knobs::number(llvm::StringRef Name) const {
  unsigned Value = 0;
  return setting(Name).value_or("").getAsInteger(10, Value) ? std::nullopt : std::optional(Value);
}

bool Knobs::isOff() const {
  return llvm::any_of(Given, [](const Setting *Each) { return Each->Knob == "rewrite" && Each->Value == "off"; });
}

void Knobs::offer(llvm::StringRef Name, const llvm::Twine &Value) { Offered.push_back({Name.str(), Value.str()}); }

} // namespace memlift
