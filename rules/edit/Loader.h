// Writes a loader: a lambda, declared before a loop, that is the loop's own text with statements left out.
#pragma once

#include "rules/analysis/Fission.h"
#include "rules/edit/Pruning.h"

namespace memlift {

/// Why the loop cannot be given a loader, if a macro is in the way. Beside is the statement after which it is called.
std::optional<Reason> checkLoopText(const SourceText &Source, const LoopRegion &Loop, const Fission &Parts,
                                    const Node &Beside);

/// The white space before the loop, before the statements of its body, and before those of the loader.
struct LoopMargins {
  std::string Outer, Inner, Loader;
};
LoopMargins marginsOf(const SourceText &Source, const LoopRegion &Loop);

std::string captureList(const SourceText &Source, const Fission &Parts);

/// The lines that deal with one tile and step to the next. Opening follows the test of the loop's condition, and
/// Closing the tile's statements.
/// Edits is applied only to the loader's copy of the text.
OrReason<Snippet> loaderBody(const KernelModel &Model, const SourceText &Source, const LoopRegion &Loop,
                             const Fission &Parts, const Statements &Loading, EditList &Edits,
                             Pruning::ReplacementMap Replacements, const Snippet &Opening = {},
                             const Snippet &Closing = {});

/// Puts lines before the loop and perhaps a statement after it, all in braces if the loop's place needs them.
void surroundLoop(const SourceText &Source, const Node &Loop, Snippet Before, StringRef After, EditList &Edits);

} // namespace memlift
