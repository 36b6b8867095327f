#include "tool/verify/Proof.h"

#include "rules/cost/Occupancy.h"
#include "tool/verify/Lines.h"
#include "tool/verify/infer/Infer.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::checking {
namespace {

using enum cpu::MemoryUse::Effect;
using Kind = cpu::MemoryUse::Kind;

/// The instruction that has to run on a site's lines.
struct Proof {
  std::optional<Kind> What; ///< Nothing if any kind will do.
  uint8_t Effects = 0;      ///< Any one of them.
  unsigned LeastBytes = 0;
  StringRef Manner; ///< Completes "no launch ran the rewritten copy".
  StringRef Noun = "copy";
  bool Anywhere = false; ///< It may be on any line of the kernel.

  bool fits(const cpu::MemoryUse &Use) const {
    return Use.What == What.value_or(Use.What) && (Use.Effects & Effects) && Use.Bytes >= LeastBytes;
  }
};

struct Row {
  SiteKind Site;
  Proof Needed;
  unsigned FirstArch = 0;
  uint8_t Fallback = 0; ///< The effect of the instruction that memlift.cuh uses before FirstArch.
};

constexpr Row Proofs[] = {
    {SiteKind::AsyncCopy, {Kind::AsyncCopy, ReadsGlobal, 0, " asynchronously"}, FirstAsyncArch, WritesShared},
    {SiteKind::WideCopy,
     {Kind::AsyncCopy, ReadsGlobal, WideBytes, " 16 bytes at a time, which needs aligned pointers and strides"},
     FirstAsyncArch,
     WritesShared},
    {SiteKind::AsyncStore,
     {Kind::AsyncStore, WritesShared, 0, " as st.async, which needs a cluster of several blocks", "store"},
     FirstClusterArch,
     WritesShared},
    {SiteKind::HintedStore, {Kind::HintedStore, WritesGlobal, 0, " with its cache hint", "store"}},
    {SiteKind::BulkLoad,
     {Kind::BulkCopy, ReadsGlobal, 0, " in bulk, which needs rows of whole, aligned 16-byte pieces"},
     FirstClusterArch,
     WritesShared},
    {SiteKind::BulkStore,
     {Kind::BulkCopy, WritesGlobal, 0, " in bulk, which needs rows of whole, aligned 16-byte pieces", "store"},
     FirstClusterArch,
     WritesGlobal},
    {SiteKind::MulticastStore,
     {Kind::MulticastStore, WritesGlobal, 0, " as multimem.st, which needs multicast(k) for its address", "store"}},
    // The executor reports a prefetch as a read of a whole line, which no load is.
    {SiteKind::Prefetch, {Kind::Plain, ReadsGlobal, 128, ", which needs a second tile", "prefetch"}},
    {SiteKind::RegisterLoad, {Kind::Plain, ReadsGlobal}},
    {SiteKind::PaddedAccess, {.Effects = ReadsShared | WritesShared, .Noun = "access"}},
    {SiteKind::PaddedTile,
     {.Effects = ReadsShared, .Manner = " as far as a read of it", .Noun = "tile", .Anywhere = true}},
};

Proof proofOf(const RewrittenSite &Site, const Comparison &Versions) {
  const Row &Found = *find_if(Proofs, [&](const Row &Each) { return Each.Site == Site.Kind; });
  return Versions.Builds.front().Arch >= Found.FirstArch ? Found.Needed : Proof{std::nullopt, Found.Fallback};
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
}

bool SiteLedger::awaits(SiteKind Kind) const {
  return any_of(Unproved, [&](const RewrittenSite *Site) { return Site->Kind == Kind; });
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
  erase_if(Unproved, [&](const RewrittenSite *Site) {
    const Proof Needed = proofOf(*Site, Versions);
    return any_of(Counted.Uses, [&](const cpu::MemoryUse &Each) {
      return Needed.fits(Each) && (Needed.Anywhere || isIn(*Site, Each.Where));
    });
  });
}

bool SiteLedger::mayStillRun(const RewrittenSite &Site) const {
  const Proof Needed = proofOf(Site, Versions);
  return any_of(RewrittenPoints, [&](const cpu::Point &Each) {
    const uint8_t Done = effectsAt(Each, RewrittenReached);
    if (!Needed.fits(Each.Use))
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
  const Proof Needed = proofOf(Site, Versions);
  return Outcome{Outcome::Kind::Inconclusive,
                 formatv("no launch ran the rewritten {0}{1}; add a '// memlift-launch:' line that does", Needed.Noun,
                         Needed.Manner),
                 {{{Site.File, Site.FirstLine}, formatv("the {0} is here, in the rewritten file", Needed.Noun)}}};
}

} // namespace memlift::checking
