#include "tool/verify/Proof.h"

#include "tool/verify/Lines.h"
#include "tool/verify/infer/Infer.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::checking {
namespace {

SiteProof proofOf(const RewrittenSite &Site, const Comparison &Versions) {
  return Versions.Builds.front().Arch >= Site.Needs.FirstArch ? Site.Needs : SiteProof{.Effects = Site.Needs.Fallback};
}

bool fits(const SiteProof &Needed, const cpu::MemoryUse &Use) {
  return Use.What == Needed.What.value_or(Use.What) && (Use.Effects & Needed.Effects) && Use.Bytes >= Needed.LeastBytes;
}

bool isWithin(const SiteProof &Needed, const cpu::SourceChain &Chain) {
  return Needed.Within.empty() ||
         any_of(Chain, [&](const cpu::SourceLine &Frame) { return Frame.Function == Needed.Within; });
}

bool isIn(const RewrittenSite &Site, const cpu::SourceChain &Chain) {
  return any_of(Chain, [&](const cpu::SourceLine &Frame) {
    return Frame.Line >= Site.FirstLine && Frame.Line <= Site.LastLine && realPath(Frame.File) == Site.File;
  });
}

uint8_t effectsAt(const cpu::Point &At, ArrayRef<uint8_t> Reached) {
  return At.Instruction < Reached.size() ? Reached[At.Instruction] : 0;
}

} // namespace

SiteLedger::SiteLedger(const Comparison &Versions, const PairedKernel &Subject) : Versions(Versions), Subject(Subject) {
  const std::string Name = portableName(Subject.Source->Symbol);
  for (const RewrittenSite &Site : Versions.Sites)
    if (any_of(Site.Symbols, [&](StringRef Symbol) { return portableName(Symbol) == Name; }))
      Unproved.push_back(&Site);
  copy_if(Unproved, std::back_inserter(Streams), [](const RewrittenSite *Site) { return Site->Needs.Streams; });
}

bool SiteLedger::awaits(bool SiteProof::*Trait) const {
  return any_of(Unproved, [&](const RewrittenSite *Site) { return Site->Needs.*Trait; });
}

void SiteLedger::readCode(const CpuDevice &Cpu) {
  if (Unproved.empty())
    return;
  OriginalPoints = Cpu.original().points(Subject.Original->Symbol);
  RewrittenPoints = Cpu.rewritten().points(Subject.Builds.front().Rewritten->Symbol);
  for (std::vector<cpu::Point> *Points : {&OriginalPoints, &RewrittenPoints})
    erase_if(*Points, [](const cpu::Point &Each) { return Each.IsBranch; });
}

void SiteLedger::add(const Outcome &Counted) {
  addReached(OriginalReached, Counted.OriginalReached);
  addReached(RewrittenReached, Counted.RewrittenReached);
  erase_if(Unproved, [&](const RewrittenSite *Site) { return ran(*Site, Counted); });
}

bool SiteLedger::ran(const RewrittenSite &Site, const Outcome &Counted) const {
  const SiteProof Needed = proofOf(Site, Versions);
  // nvcc may give a vector load the line of its neighbour. A width that the original lacks is a fast path's anyway.
  const auto IsWider = [&](const cpu::MemoryUse &Use) {
    return Use.What == Transfer::Plain && none_of(OriginalPoints, [&](const cpu::Point &Each) {
             return (Each.Use.Effects & Needed.Effects) && Each.Use.Bytes >= Use.Bytes;
           });
  };
  return any_of(Counted.Uses, [&](const cpu::MemoryUse &Each) {
    return fits(Needed, Each) && (Needed.Anywhere || isIn(Site, Each.Where)) &&
           (isWithin(Needed, Each.Where) || IsWider(Each));
  });
}

size_t SiteLedger::streamsIn(const Outcome &Counted) const {
  return count_if(Streams, [&](const RewrittenSite *Site) { return ran(*Site, Counted); });
}

bool SiteLedger::mayStillRun(const RewrittenSite &Site) const {
  const SiteProof Needed = proofOf(Site, Versions);
  return any_of(RewrittenPoints, [&](const cpu::Point &Each) {
    const uint8_t Done = effectsAt(Each, RewrittenReached);
    if (!fits(Needed, Each.Use))
      return !Done && isIn(Site, Each.Use.Where);
    return !(Done & Needed.Effects) && (Needed.Anywhere || !Each.Placed || isIn(Site, Each.Use.Where));
  });
}

/// A site may also lack code because the rewrite lost it. Then the original has an access that never ran, on a line
/// where the rewrite has none.
bool SiteLedger::dropsUnseenAccess() const {
  std::set<std::optional<Location>> Accounted;
  for (const cpu::Point &Each : RewrittenPoints)
    Accounted.insert(originalLine(Each.Use.Where, Versions));
  for (const cpu::Point &Each : OriginalPoints)
    if (effectsAt(Each, OriginalReached))
      Accounted.insert(ownLine(Each.Use.Where, *Versions.Kernels));
  return any_of(OriginalPoints, [&](const cpu::Point &Each) {
    return !Accounted.contains(ownLine(Each.Use.Where, *Versions.Kernels));
  });
}

std::optional<Outcome> SiteLedger::shortfall() const {
  auto Open = find_if(Unproved, [&](const RewrittenSite *Site) { return mayStillRun(*Site); });
  if (Open == Unproved.end() && !Unproved.empty() && dropsUnseenAccess())
    Open = Unproved.begin();
  if (Open == Unproved.end())
    return std::nullopt;
  const RewrittenSite &Site = **Open;
  const SiteProof Needed = proofOf(Site, Versions);
  return Outcome{Outcome::Kind::Inconclusive,
                 formatv("no launch ran the rewritten {0}{1}; add a '// memlift-launch:' line that does", Needed.Noun,
                         Needed.Manner),
                 {{{Site.File, Site.FirstLine}, formatv("the {0} is here, in the rewritten file", Needed.Noun)}}};
}

} // namespace memlift::checking
