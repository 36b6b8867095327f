// In: a shared array. Out: expressions such that the address of each of its accesses passes through exactly one, and
// that lead to nothing else. Wrapping them all in one permutation changes where the data lies, and no result.
#pragma once

#include "rules/analysis/Program.h"
#include "rules/edit/EditList.h"
#include "rules/edit/Spelling.h"

namespace memlift::swizzle {

struct Address {
  /// The better ones to wrap first.
  enum Kind { Element, Member, Pointer, Integer };
  const Node *Access = nullptr;
  const Frame *In = nullptr;
  Spelling Text;
  Kind Form = Element;
  unsigned Bytes = 0; ///< The aligned piece that has to stay together.
  /// The user's casts on the way from the access, whose types may choose how wide it is.
  SmallVector<std::pair<const Expr *, const Frame *>, 1> Casts;
};

/// Addresses.cpp. One for each access.
OrReason<std::vector<Address>> findAddresses(const KernelModel &Model, const SourceText &Source, const Object &Memory);

/// Rewrite.cpp. Wraps the addresses of all instantiations.
OrReason<EditList> wrapAddresses(Program &Unit, const SourceText &Source, ArrayRef<Address> All,
                                 const llvm::DenseSet<const Node *> &Repeats, Swizzle By);

/// Rewrite.cpp. Says at the declaration how the tile has to be reached, and aligns a static one.
void declareSwizzle(const SourceText &Source, const VarDecl &Tile, Swizzle By, EditList &Edits);

} // namespace memlift::swizzle
