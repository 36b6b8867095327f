#include "tool/verify/Hosts.h"

#include "tool/verify/Pairing.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::checking {
namespace {

/// The launch that gives least stands for all.
void readTiles(const Kernel &New, HostCode &Into) {
  for (const LaunchSite &Site : New.Sites) {
    if (!Site.SharedBytes)
      Into.Unreadable = "a launch gives it '" + Site.SharedText + "' bytes, which is no constant";
    Into.How.TileBytes = std::clamp<int64_t>(Site.SharedBytes.value_or(UINT_MAX), 0, Into.How.TileBytes);
    Into.How.OptsIn &= Site.OptsIn;
  }
}

/// A line gives the original's bytes, so each launch has to give and to state a stage of as many as it did before.
void readStages(const Kernel &Old, const Kernel &New, HostCode &Into) {
  const auto Compare = [&](size_t Index, StringRef Verb, const std::string &Text, std::optional<int64_t> Bytes) {
    const LaunchSite *Before = Old.Sites.size() == New.Sites.size() ? &Old.Sites[Index] : nullptr;
    if (Before && Bytes && Before->SharedBytes && *Bytes < *Before->SharedBytes)
      Into.Mistake = formatv("a launch {0} a stage of {1} bytes of dynamic shared memory, where the original's has {2}",
                             Verb, *Bytes, *Before->SharedBytes);
    else if (Before ? Text != Before->SharedText && !(Bytes && Bytes == Before->SharedBytes)
                    : none_of(Old.Sites, [&](const LaunchSite &Any) { return Any.SharedText == Text; }))
      Into.Unreadable = formatv("a launch {0} a stage of '{1}' bytes, which the original's does not", Verb, Text);
  };
  for (const auto &[Index, Site] : enumerate(New.Sites)) {
    Compare(Index, "gives", Site.SharedText, Site.SharedBytes);
    Compare(Index, "tells the kernel of", Site.StageText, Site.StageBytes);
  }
  if (!New.Sites.empty() && none_of(New.Sites, std::mem_fn(&LaunchSite::AsksHeader)))
    Into.How.Stages = 1;
}

} // namespace

std::map<std::string, HostCode> readHosts(const KernelCatalogue &Before, const KernelCatalogue &After) {
  std::map<std::string, const Kernel *> Originals;
  for (const Kernel &Each : Before.Kernels)
    Originals[nameWithoutParameters(Each.Symbol)] = &Each;
  std::map<std::string, HostCode> All;
  for (const Kernel &New : After.Kernels) {
    const auto Old = Originals.find(nameWithoutParameters(New.Symbol));
    if (New.Wants.Gained == Relaunch::Parameter::None || Old == Originals.end())
      continue;
    HostCode &Own = All[Old->first] = {New.Wants};
    if (New.Wants.Gained == Relaunch::Parameter::Tiles)
      readTiles(New, Own);
    else
      readStages(*Old->second, New, Own);
    if (New.Sites.empty() && !Old->second->Sites.empty())
      Own.Unreadable = "its launches are no longer in sight";
  }
  return All;
}

} // namespace memlift::checking
