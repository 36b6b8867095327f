// The options of one rewrite: what the rule would choose, unless a setting says otherwise.
#pragma once

#include "rules/plan/Options.h"
#include "rules/plan/Rule.h"

namespace memlift {

class Knobs {
public:
  Knobs(const PlanOptions &Options, const Rule &Owner, const Location &Site);

  /// The value that a setting asks for. It is one of the knob's values.
  std::optional<llvm::StringRef> setting(llvm::StringRef Name) const;
  std::optional<unsigned> number(llvm::StringRef Name) const;
  llvm::ArrayRef<llvm::StringRef> valuesOf(llvm::StringRef Name) const;
  /// For a knob whose listed values are only those that a search tries.
  std::optional<unsigned> anyNumber(llvm::StringRef Name) const;
  /// Whether `rewrite=off` leaves the site to the next rule.
  bool isOff() const;
  /// Whether a setting names this very site, and so asks for its rewrite whatever the model predicts.
  bool isNamed() const;
  /// The same site, with these values in place of any setting's.
  Knobs with(llvm::ArrayRef<Knob> Values) const;
  /// Says that the knob matters at this site, and which value the rewrite has.
  void offer(llvm::StringRef Name, const llvm::Twine &Value);

  std::vector<Knob> Offered;

private:
  llvm::ArrayRef<KnobKind> Kinds;
  llvm::SmallVector<const Setting *> Given;
  llvm::SmallVector<Knob, 8> Chosen;
};

} // namespace memlift
