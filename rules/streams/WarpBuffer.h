// In: a site whose warps would move data through shared memory. Out: the buffer that they get, in all of its kernels.
#pragma once

#include "rules/plan/Planning.h"

namespace memlift {

/// Why no site in the kernel can have one, or this one cannot: code in or round it may be using it meanwhile.
std::optional<Reason> checkWarpBuffer(const Kernel &In, Span Site);

class WarpRoom {
public:
  explicit WarpRoom(ArrayRef<Occurrence> Site);

  /// One with so many bytes for each warp of the expected blocks: an earlier rewrite's if that will do, or else a new
  /// one if it fits. With ForSome, a new one may serve fewer warps.
  std::optional<WarpBuffer> find(unsigned Bytes, bool ForSome = false) const;
  Reason noRoom() const;

private:
  unsigned Warps = 1;
  uint64_t Free = SharedMemoryLimit;
  WarpBuffer Earlier; ///< If all the kernels have the same.
};

/// Its type in memlift.cuh.
std::string spellBuffer(const WarpBuffer &Buffer);
/// Adds it to what the answer makes, and says if the lanes are unlikely to meet at the site.
void addBuffer(Proposal &Answer, const Node &Site, const WarpBuffer &Buffer);

/// Whether the lanes of a warp are likely to agree on a value. A rewrite has to test that when it runs.
bool seemsSameInWarp(Kernel &In, const Polynomial &Value);

} // namespace memlift
