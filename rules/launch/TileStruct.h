// In: declarations of a kernel's static tiles. Out: a struct of them before the kernel, which its launches can size.
#pragma once

#include "rules/launch/HostText.h"

namespace memlift {

/// Why the declarations would not mean the same before the kernel, and to the host.
std::optional<Reason> checkTileStruct(const SourceText &Source, const KernelModel &Model, const HostText &Host,
                                      ArrayRef<const Node *> Declarations);

/// Members has the lines of those declarations, with no margin. The caller takes them out of the kernel, which gains a
/// parameter of this name.
void declareTileStruct(Program &Unit, const SourceText &Source, const KernelModel &Model, const HostText &Host,
                       ArrayRef<const Node *> Declarations, StringRef Members, StringRef Parameter, EditList &Edits);

} // namespace memlift
