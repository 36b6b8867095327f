// In: a shared array, and a row length for it.
// Out: the row and column of each of its accesses, and the places in the source that spell the row length.
// Padding a row by P bytes moves an access from Offset to Offset + Row * P.
#pragma once

#include "rules/analysis/Program.h"
#include "rules/analysis/Sampling.h"
#include "rules/edit/EditList.h"

namespace memlift::padding {

struct Tile {
  const Object *Memory = nullptr;
  const Frame *Host = nullptr;  ///< Whose text declares it.
  const Expr *Length = nullptr; ///< Of a row, in the declaration: the last bound, or a factor of the only one.
  bool Flat = false;
  int64_t ElementBytes = 0, RowBytes = 0, Bytes = 0;

  /// RowBytes, for the builds that Values stands for.
  Polynomial rowBytes(Arithmetic &Values) const { return Values.constant(*Length, Host).unwrapped() * ElementBytes; }
  int64_t rows() const { return Bytes / RowBytes; }
};

struct TileAccess {
  const Node *At = nullptr;
  Polynomial Offset, Row;
  int64_t Bytes = 0; ///< Within one row.
  int64_t Align = 1; ///< What a padding has to be a multiple of.
  unsigned Lanes = 32;
  unsigned FragmentRows = 0; ///< Of a wmma load or store, whose warp has one address.
  bool IsSubscript = false;  ///< It starts at `tile[row][column]`, where C++ does not let the column leave its row.
  bool IsCast = false;       ///< Its address has had another type on the way.
  const Expr *FlatIndex = nullptr; ///< The index that could be recounted.
};

/// An expression that changes with the padding.
struct RowUse {
  enum Kind {
    Length,    ///< It is the row length.
    FlatIndex, ///< It counts through the rows as if they had no gaps.
  };
  Kind What = Length;
  const Expr *Written = nullptr;
  const Frame *In = nullptr;
  int64_t Unit = 0;       ///< The bytes that it counts in.
  bool IsOperand = false; ///< Of an operator, so that a sum needs parentheses.
  const Node *Access = nullptr;
  bool operator==(const RowUse &) const = default;
};

/// What an earlier attempt has shown not to work.
struct TraceLimits {
  llvm::DenseSet<const Object *> Pinned;  ///< Integers that have other uses, and so have to keep their values.
  llvm::DenseSet<const Expr *> Recounted; ///< Indices whose row has to be found by division.
};

struct Layout {
  Tile Of;
  std::vector<TileAccess> Accesses;
  std::vector<RowUse> Uses;
  TraceLimits Limits;
  SmallVector<const Node *> Unproved;
  std::optional<Reason> Assumption; ///< That a column which has no proven bound stays in its row.
};

/// Layout.cpp. Every access keeps its row and column if the uses are edited, and nothing else changes.
OrReason<Layout> findLayout(Kernel &In, const SourceText &Source, const Tile &Of);

/// Whether the same edits keep every row and column with these values, and the elements are as wide as they have to be.
bool holdsFor(Arithmetic &Values, const SourceText &Source, const Layout &Rows);

/// Trace.cpp. Follows each address back to the tile, and proves nothing about columns. Limits may grow, and then the
/// result is void.
OrReason<Layout> traceAccesses(Arithmetic &Values, const Tile &Of, TraceLimits &Limits);

/// The last bound of an array type, or of the array that a pointer or reference leads to, if it is written there.
const Expr *lastBoundOf(const VarDecl &Variable);

/// Rewrite.cpp. The edits that add so many elements to each row, given the tile's layout in every instantiation.
OrReason<EditList> padRows(Program &Unit, const SourceText &Source, ArrayRef<Layout> Layouts, int64_t Elements);

/// Banks.cpp. The wavefronts that a warp's accesses take, as a static estimate.
class BankModel {
public:
  BankModel(Kernel &In, const Tile &Of, ArrayRef<TileAccess> Accesses);

  /// The wavefronts beyond those of the same accesses without conflicts.
  double excess(int64_t PaddingBytes) const { return count(PaddingBytes).first; }
  /// Wavefronts and instructions together.
  double cost(int64_t PaddingBytes) const { return count(PaddingBytes).second; }
  /// An access that a sampled thread makes outside its row.
  const Node *stray() const { return Stray; }

private:
  struct Place {
    int64_t Offset = 0, Row = 0;
  };
  struct Request {
    std::vector<std::optional<Place>> Lanes;
    int64_t Bytes = 0;
    double Weight = 1;
    bool Merges = false; ///< With those of the next iterations, into 16 bytes, if the rows keep that alignment.
  };
  std::pair<double, double> count(int64_t PaddingBytes) const;

  std::vector<Request> Requests;
  mutable llvm::SmallDenseMap<int64_t, std::pair<double, double>> Counted; ///< By padding.
  const Node *Stray = nullptr;
};

} // namespace memlift::padding
