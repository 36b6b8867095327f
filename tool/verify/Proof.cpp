#include "tool/verify/Proof.h"

#include "rules/Occupancy.h"
#include "tool/verify/Device.h"

using namespace llvm;

namespace memlift::checking {
namespace {

using enum cpu::MemoryUse::Effect;
using Kind = cpu::MemoryUse::Kind;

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

} // namespace

Proof proofOf(const RewrittenSite &Site, unsigned Arch) {
  const Row &Found = *find_if(Proofs, [&](const Row &Each) { return Each.Site == Site.Kind; });
  return Arch >= Found.FirstArch ? Found.Needed : Proof{std::nullopt, Found.Fallback};
}

bool proves(ArrayRef<cpu::MemoryUse> Uses, const RewrittenSite &Site, unsigned Arch) {
  const Proof Needed = proofOf(Site, Arch);
  const auto InSite = [&](const cpu::SourceLine &Frame) {
    return Frame.Line >= Site.FirstLine && Frame.Line <= Site.LastLine && realPath(Frame.File) == Site.File;
  };
  return any_of(Uses, [&](const cpu::MemoryUse &Each) {
    return Each.What == Needed.What.value_or(Each.What) && (Each.Effects & Needed.Effects) &&
           Each.Bytes >= Needed.LeastBytes && (Needed.Anywhere || any_of(Each.Where, InSite));
  });
}

} // namespace memlift::checking
