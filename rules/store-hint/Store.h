// In: a write in the kernel model. Out: the assignment that makes it, and what speaks against a cache hint on it.
// A hint changes no value, so what is at stake is the memory space, and what the compiler did with the plain store.
#pragma once

#include "rules/analysis/Program.h"
#include "rules/model/SourceText.h"

namespace memlift::hints {

/// `Place = value`, in the user's own text.
struct Store {
  const Node *Write = nullptr; ///< For `half = float`, it is inside the toolkit's operator.
  const Node *Whole = nullptr; ///< The write, or the call of that operator.
  const Expr *Assignment = nullptr, *Place = nullptr, *Value = nullptr;

  const Frame &frame() const { return *Whole->In; }
};

bool sharesObject(const Node &One, const Node &Other);
/// Whether it is a plain access to memory, at an address that the source spells.
bool hasAddress(const Node &Step);

/// What keeps a name that is put before the place apart from a keyword, as in `else*p = 0`.
StringRef gapBefore(const SourceText &Source, TextRange Place);

/// The outermost call of a library function that holds the node, or else the node.
const Node &inUserCode(const Node &Step);

/// The assignment with `=` that a write or a call stands for. A call of the user's own operator has no Write.
std::optional<Store> assignmentOf(const Node &Step);

/// Why a write that is no such assignment takes no hint. Nothing if it has one already.
std::optional<Reason> describeOtherWrite(const Node &Write);

/// Why the hinted assignment would not compile, or not do the same.
std::optional<Reason> checkAssignment(const KernelModel &Model, const Store &Site);

/// Why the place may be outside global memory.
std::optional<Reason> checkSpace(const KernelModel &Model, const Store &Site);

/// What a hint on this write, or on a load, would keep the compiler from doing.
std::optional<Reason> checkOptimiser(Kernel &In, const Node &Write);

} // namespace memlift::hints
