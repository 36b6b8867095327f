#include "rules/tiles/CopyHints.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {

bool mayWiden(const Knobs &Site) { return Site.setting("width") != "element"; }

bool widensHalos(const Knobs &Site) { return mayWiden(Site) && Site.setting("halo") == "wide"; }

std::string doesNotApply(StringRef Knob, StringRef Value, const Reason &Obstacle) {
  return llvm::formatv("; {0}={1} does not apply, since {2}", Knob, Value, Obstacle.Text);
}

bool takesForm(Knobs &Site, StringRef Knob, const std::optional<Reason> &Obstacle, StringRef Does, std::string &Said) {
  const ArrayRef<StringRef> Values = Site.valuesOf(Knob);
  const bool IsAsked = Site.setting(Knob) == Values.back();
  if (!Obstacle)
    Site.offer(Knob, IsAsked ? Values.back() : Values.front());
  if (IsAsked)
    Said += Obstacle ? doesNotApply(Knob, Values.back(), *Obstacle) : "; " + Does.str();
  return IsAsked && !Obstacle;
}

void offerHalos(Knobs &Site, const std::optional<Reason> &Obstacle, std::string &Said) {
  takesForm(Site, "halo", mayWiden(Site) ? Obstacle : Reason{"its copies stay one element wide"},
            "the rows of a tile move apart for wide copies", Said);
}

std::string chooseHints(Knobs &Site, ArrayRef<CopySite> Copies, ArrayRef<WideCopy> Wide) {
  if (Copies.empty())
    return "";
  if (!Wide.empty() || !mayWiden(Site))
    Site.offer("width", Wide.empty() ? "element" : "16");
  // Only a 16-byte copy can bypass L1.
  const bool Bypasses =
      !Wide.empty() || llvm::any_of(Copies, [](const CopySite &Each) { return Each.Chunk == WideBytes; });
  const StringRef Cache = Bypasses ? Site.setting("cache").value_or("cg") : "cg";
  if (Bypasses)
    Site.offer("cache", Cache);
  const unsigned Prefetch = Site.number("l2").value_or(0);
  Site.offer("l2", llvm::Twine(Prefetch));
  if (!Prefetch)
    return Cache == "cg" ? "" : "memlift::hints<memlift::ca>()";
  return llvm::formatv("memlift::hints<memlift::{0}, {1}>()", Cache, Prefetch);
}

} // namespace memlift
