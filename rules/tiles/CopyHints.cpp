#include "rules/tiles/CopyHints.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {

bool mayWiden(const Knobs &Site) { return Site.setting("width") != "element"; }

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
