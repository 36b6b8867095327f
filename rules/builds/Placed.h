// In: text that another build reads in another way. Out: where it would run in a kernel, and what it may touch there.
#pragma once

#include "rules/builds/OtherText.h"

namespace memlift {

/// Other text, in one frame.
struct Placed {
  const Node *Call = nullptr;    ///< The frame's.
  Span At;                       ///< Where it would run.
  SmallVector<const Node *> Has; ///< What this build makes of it.
  Objects Assigned;              ///< Locals.
  Node Read, Write;              ///< All the memory that it may touch.
  const Node *Round = nullptr; ///< The statement that it is written in. Null for another function in the call's place.
  llvm::StringSet<> Unused = {}; ///< Names that it may write to, and that this build has no object for.

  bool uses(const Object &Memory) const { return Read.touches(Memory) || Write.touches(Memory); }
};

Placed place(const SourceText &Source, const KernelModel &Model, const Node &Call, const OtherText &Other);
/// Another function in the place of a call may do what its words do, to all that the call is given.
Placed placeAlternative(const KernelModel &Model, const Grounds &Why, const Node &Call, const WordEffects &Does);

} // namespace memlift
