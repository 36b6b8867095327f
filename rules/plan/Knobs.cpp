#include "rules/plan/Knobs.h"

#include "llvm/ADT/Twine.h"

namespace memlift {

Knobs::Knobs(const PlanOptions &Options, const Rule &Owner, const Location &Site) : Kinds(Owner.Knobs) {
  for (const Setting &Each : Options.Settings)
    if ((Each.Rule.empty() || Each.Rule == Owner.Name) &&
        (Each.File.empty() || (Each.File == Site.File && Each.Line == Site.Line)))
      Given.push_back(&Each);
}

std::optional<llvm::StringRef> Knobs::setting(llvm::StringRef Name) const {
  for (const Setting *Each : llvm::reverse(Given))
    for (const KnobKind &Kind : Kinds)
      if (Kind.Name == Name && Each->Knob == Name && llvm::is_contained(Kind.Values, Each->Value))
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
