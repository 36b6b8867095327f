// In: a store that copies one element. Out: the row that the element is part of, if the block as a whole copies that
// row from its first element to its last, so that the thread with the first could copy it all.
#pragma once

#include "rules/analysis/Arithmetic.h"
#include "rules/model/SourceText.h"

namespace memlift {

/// An address that has to move on by Size bytes from one element of a row to the next.
struct RowSide {
  Polynomial Address;
  unsigned Size = 0;
};

struct Row {
  const Expr *Index = nullptr; ///< The element's place in the row.
  /// How many elements the row has at most, and the guard's bound that says so, if one does. All is valid at the store.
  std::string Length;
  const Expr *Bound = nullptr;
  const Node *BoundAt = nullptr;
  std::string Limits; ///< The calls that shorten it, or withdraw it, at run time.
  std::optional<int64_t> MaxElements;
  /// The outermost statement that does nothing but copy rows, for threads that all reach it.
  const Node *Statement = nullptr;
  /// A loop over just this row, which a thread can leave once it knows that the row goes in bulk.
  const Node *Loop = nullptr;

  /// As a `memlift::row`.
  std::string spell(const SourceText &Source) const;
  bool isSameAs(const Row &Other) const {
    return std::tie(Index, Length, Limits, Loop) == std::tie(Other.Index, Other.Length, Other.Limits, Other.Loop);
  }
};

/// Indices are looked for in the store's destination, and then in Other. If a conditional in the statement guards
/// the Load, the row is the part that is loaded.
OrReason<Row> findRow(Arithmetic &Values, const SourceText &Source, const Node &Store, const Expr *Other,
                      ArrayRef<RowSide> Sides, const Node *Load = nullptr);

} // namespace memlift
