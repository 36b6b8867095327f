// In: a survey, and other settings for some of its kernels. Out: those kernels' findings under these settings.
// Kernels are independent, so one more survey plans a variant of each.
#pragma once

#include "tool/fix/Survey.h"

namespace memlift {

/// The planner passes over a site that has this setting.
inline constexpr llvm::StringLiteral LeaveKnob = "rewrite", LeaveValue = "off";

Setting settingAt(const Finding &Site, llvm::StringRef Knob, llvm::StringRef Value);
/// What makes the planner take Other in place of the finding.
std::vector<Setting> settingsFor(const Alternative &Other, const Finding &Site);

/// One instantiation of a kernel in one unit.
struct Instance {
  size_t Unit = 0;    ///< Index into Survey::Units.
  std::string Symbol; ///< By Clang.
  auto operator<=>(const Instance &) const = default;
};
std::set<size_t> unitsOf(const std::set<Instance> &Instances);

/// The index of a later survey's unit among those of Base, or their number.
size_t indexIn(const Survey &Base, const Unit &Parsed);

/// Those that a fixable finding of Found changes, by the units of Base.
std::set<Instance> instancesOf(const Finding &Site, const Survey &Found, const Survey &Base);

/// Of these units of Base. The others are parsed only if they have a say in the edits.
Survey surveyAgain(const Survey &Base, const std::set<size_t> &Units, Selection Files, ParseOptions Options,
                   Problems &Trouble);

} // namespace memlift
