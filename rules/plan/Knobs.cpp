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
  for (const Knob &Each : llvm::reverse(Chosen))
    if (Each.Name == Name)
      return Each.Value;
  for (const Setting *Each : llvm::reverse(Given))
    if (Each->Knob == Name && llvm::is_contained(valuesOf(Name), Each->Value))
      return Each->Value;
  return std::nullopt;
}

std::optional<unsigned> Knobs::number(llvm::StringRef Name) const {
  unsigned Value = 0;
  return setting(Name).value_or("").getAsInteger(10, Value) ? std::nullopt : std::optional(Value);
}

std::optional<unsigned> Knobs::anyNumber(llvm::StringRef Name) const {
  if (llvm::is_contained(llvm::map_range(Chosen, std::mem_fn(&Knob::Name)), Name))
    return number(Name);
  for (const Setting *Each : llvm::reverse(Given))
    if (uint8_t Value = 0; Each->Knob == Name && !llvm::StringRef(Each->Value).getAsInteger(10, Value))
      return Value;
  return std::nullopt;
}

llvm::ArrayRef<llvm::StringRef> Knobs::valuesOf(llvm::StringRef Name) const {
  return std::ranges::find(Kinds, Name, &KnobKind::Name)->Values;
}

bool Knobs::isNamed() const {
  return llvm::any_of(Given, [](const Setting *Each) { return !Each->File.empty(); });
}

Knobs Knobs::with(llvm::ArrayRef<Knob> Values) const {
  Knobs Result = *this;
  llvm::append_range(Result.Chosen, Values);
  return Result;
}

bool Knobs::isOff() const {
  return llvm::any_of(Given, [](const Setting *Each) { return Each->Knob == "rewrite" && Each->Value == "off"; });
}

void Knobs::offer(llvm::StringRef Name, const llvm::Twine &Value) { Offered.push_back({Name.str(), Value.str()}); }

} // namespace memlift
