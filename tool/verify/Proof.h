// In: a kernel's rewritten sites, and what its runs did to memory. Out: the sites that have not been seen to work.
#pragma once

#include "tool/verify/Device.h"

namespace memlift::checking {

/// A site is settled once it has run in the way that it was rewritten for, or once no instruction that could be its
/// is left unrun: then the compiler has shown that it never runs.
class SiteLedger {
public:
  SiteLedger(const Comparison &Versions, const PairedKernel &Subject);

  /// The kernel's sites that have not run.
  llvm::ArrayRef<const RewrittenSite *> unproved() const { return Unproved; }
  bool awaits(bool SiteProof::*Trait) const;
  /// Those with SiteProof::Streams, whether or not they have run.
  llvm::ArrayRef<const RewrittenSite *> streams() const { return Streams; }
  /// How many of them one launch ran.
  size_t streamsIn(const Outcome &Counted) const;

  void readCode(const CpuDevice &Cpu);
  void add(const Outcome &Counted);
  /// Why the sites are not all settled.
  std::optional<Outcome> shortfall() const;

private:
  bool ran(const RewrittenSite &Site, const Outcome &Counted) const;
  bool mayStillRun(const RewrittenSite &Site) const;
  bool dropsUnseenAccess() const;

  const Comparison &Versions;
  const PairedKernel &Subject;
  std::vector<const RewrittenSite *> Unproved, Streams;
  std::vector<cpu::Point> OriginalPoints, RewrittenPoints;
  std::vector<uint8_t> OriginalReached, RewrittenReached;
};

} // namespace memlift::checking
