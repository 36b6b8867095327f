// In: a rewrite, and what its rule says that it rests on.
// Out: what makes it hold in every build of its text: assertions of constants, declared alignments, or a refusal.
#pragma once

#include "rules/analysis/Program.h"
#include "rules/edit/EditList.h"

#include <functional>

namespace memlift {

struct Grounds {
  /// Where the rewrite changes when something happens, and in which the rule has looked for hazards.
  Span Window;
  /// The accesses that it changes, and any loop that it runs ahead of.
  SmallVector<const Node *> Changed;
  /// Runs again each proof that took a value from the arithmetic. Null says that there is none.
  std::function<bool(Arithmetic &)> Holds;
  SmallVector<const Object *, 2> Reshaped; ///< The tiles that get another name or layout, all through the kernel.
  bool ReachesBack = false;                ///< A barrier does not keep an access before the window out of the way.
  bool OrdersAll = false;                  ///< It weakens a barrier, so any access in the window may be a hazard.
  bool OnlyAddresses = false;              ///< It moves nothing in time, and rests only on where the accesses go.
  bool RepeatsText = false;                ///< The window's text is copied whole, to where it may mean something else.
  bool CopiesBytes = false;      ///< The changed stores no longer evaluate their values, but copy what those load.
  bool MovesOnlyChanged = false; ///< In the window, only the changed stores and the loads that they copy are put off.
  bool SpellsTypes = false;      ///< Its text and its fences follow from this build's types, all through the kernel.
  bool HandsOver = false;        ///< A fence or an atomic anywhere in the kernel may need a fence of the rewrite's.
  bool StaysInWindow = false;    ///< It reorders one thread's accesses within the window, and none with any outside.
  bool StepsPointers = false;    ///< It finds the neighbours of an element from that element's address.
  bool ChangesThreads = false;   ///< Other threads of the block run the window, so it rests on all that that reads.
  SmallVector<const Node *> Bounded = {}; ///< The accesses whose addresses a run-time test bounds.
  /// If not empty, all of the window's text that is copied or moved. An `#if` may then lie in the rest.
  SmallVector<TextRange> Rearranged = {};
  /// Tiles of which any element may be read in Computing, whatever this build reads there.
  SmallVector<const Object *, 2> Readable = {};
  Span Computing = {};
};

/// One kernel's part in a finding.
struct Claim {
  Kernel *In;
  const Grounds *Why;
  SmallVector<unsigned> Kept; ///< Named constants that have to keep their values, whatever the proofs need.
};

/// Assertions.cpp. A static_assert, in the kernels, of what the proofs need of named constants. The instantiations of
/// one kernel share one.
OrReason<std::vector<Edit>> assertConstants(const SourceText &Source, ArrayRef<Claim> All, const EditList &Edits);

/// Layout.cpp. If the edits move shared arrays, declares the alignment that those have only by their place.
std::optional<Reason> keepAlignments(const SourceText &Source, const KernelModel &Model, bool AddsShared,
                                     const Grounds &Why, const llvm::StringSet<> &InOtherText, EditList &Edits);

/// Whether the variable is declared with less alignment than a wide copy needs.
bool isUnaligned(const VarDecl &Tile);

/// Gives a static shared variable an alignment, which holds for the others of its declaration too.
void alignTile(const SourceText &Source, const VarDecl &Tile, unsigned Bytes, EditList &Edits);

/// Macros.cpp. Why the new text would not mean what it says: one of memlift.cuh's names in it is a macro of the user's.
std::optional<Reason> checkMacros(const Program &Unit, const EditList &Edits);

} // namespace memlift
