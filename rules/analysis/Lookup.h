// Lists that are made once for a kernel, so that a question about one site does not search all of it.
#pragma once

#include "rules/model/Names.h"

namespace memlift {

/// The reads and writes that may touch memory other than a local, in program order.
ArrayRef<const Node *> accessesOf(const KernelModel &Model, const Object &Memory);
/// The locals that may point to it.
ArrayRef<const Object *> holdersOf(const KernelModel &Model, const Object &Memory);
/// A frame's locals, or for null all other memory.
ArrayRef<const Object *> objectsOf(const KernelModel &Model, const Frame *Owner);
ArrayRef<const Object *> sharedObjectsOf(const KernelModel &Model);
/// The root, and the inlined calls of functions outside system headers, in program order.
ArrayRef<const Node *> userCallsOf(const KernelModel &Model);
/// Where a frame's function names the declaration.
ArrayRef<Mention> mentionsOf(const KernelModel &Model, const Decl &Declared, const Frame &In);

} // namespace memlift
