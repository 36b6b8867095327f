// In: a loop. Out: its cells, the elements of global memory that it names at one address in all trips.
// Whether another access may touch one is for Reordering.h to say.
#pragma once

#include "rules/analysis/Paths.h"
#include "rules/analysis/Ranges.h"

namespace memlift {

/// An expression of the loop's own text that stands for the cell.
struct CellUse {
  const Expr *Text = nullptr; ///< An lvalue, or a pointer that a function is given.
  const Node *At = nullptr;   ///< The first access, or the write that hands the cell to a reference or a parameter.
  Steps Accesses;
  bool OnlyAssigns = false; ///< It is the left side of a plain `=` of a scalar.
  bool ReadsAll = false;    ///< Whenever it is evaluated, it begins by reading all of the cell.
};

struct Cell {
  QualType Type;
  SmallVector<CellUse, 1> Uses;
  Steps Accesses; ///< Of all uses, in program order.
  bool IsWritten = false;
  std::string Pointer; ///< Its address, as text for just before the loop.
  /// Set if the first thing that happens to it is a read, which is sure once these loops have a trip.
  std::optional<Steps> ReadOnEntry;
  std::optional<Reason> Obstacle; ///< Why no register can stand for it.
};

/// Whether the access is to global memory, and the loop does not change its address.
bool staysPut(Arithmetic &Values, const Node &Access, const Node &Loop);

/// The answer is kept with the values.
ArrayRef<Cell> cellsOf(Arithmetic &Values, const Node &Loop);

/// Fusion.cpp. Why nvcc might fuse other multiplies and adds once the cells are in registers.
std::optional<Reason> checkFusion(Arithmetic &Values, const Node &Loop, ArrayRef<const Cell *> Kept);
/// Why it might once the loop has two copies, and no longer lies in one run of code with what is round it.
std::optional<Reason> checkProductsRound(const KernelModel &Model, const Node &Loop);

} // namespace memlift
