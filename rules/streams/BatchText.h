// In: a plan for a thread's loop. Out: the edits that put a driver's call in the place of its header.
#pragma once

#include "rules/streams/Batching.h"

namespace memlift {

struct ElementType {
  std::string Words;
  bool IsDeduced = false; ///< From the access itself, since the source has no name for it.
};
/// ElementType.cpp. The type of a stream's element, in words that mean it in every build, just before the loop.
std::optional<ElementType> spellElement(const SourceText &Source, const ThreadLoop &Loop, const LoopStream &Stream);

/// The `+=` or its like of which the use is the left side, in the loop's own text.
const CompoundAssignOperator *updateIn(const StreamUse &Use);

OrReason<EditList> writeBatches(const Batching &Planned);

/// What a loop's header becomes.
struct HeaderText {
  TextRange Range;       ///< All of it, with its pragmas.
  std::string Prelude;   ///< The counter's declaration, if the header's macro has it before the loop.
  std::string Init;      ///< The initialisation, if that has to be a statement of its own.
  bool Declares = false; ///< Init does.
  std::string Trips;     ///< "memlift::trips_below<int>(0, n)".
  std::string Type;      ///< Of the counter as the body names it.
  std::string Result;    ///< "i = ", if the counter is used after the loop.
  llvm::MapVector<const Expr *, std::string> MoreSteps;
};
/// HeaderText.cpp
OrReason<HeaderText> spellHeader(const SourceText &Source, const KernelModel &Model, const ThreadLoop &Loop);

} // namespace memlift
