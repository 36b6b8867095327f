// Whether some statements do the same for all the elements of a 16-byte piece, so that they can run once for it.
#pragma once

#include "rules/analysis/Pattern.h"
#include "rules/tiles/Widening.h"

namespace memlift {

/// Head is the symbol that goes through a piece's elements: a loop's counter, or threadIdx.x. It is a multiple of
/// Elements for the first of them. What the proof needs, and the fills that it meets, are added to Copy.
class PieceProof {
public:
  PieceProof(Arithmetic &Values, WideCopy &Copy, unsigned Elements, unsigned Head)
      : Values(Values), Model(Values.model()), Copy(Copy), Elements(Elements), Head(Head) {}

  /// Says that a symbol which the statements read is the same for the whole block.
  void addUniform(unsigned Number) { Uniform.insert(Number); }

  /// Says that the head counts the elements of a tile with rows of this length, whose pieces begin at the copy's Lead
  /// and lie within a row. Each store then has to be to the head's own element, which the tile's layout aligns.
  void walkRows(const Node &Loop, const Polynomial &Columns);

  /// Whether the nodes only copy and fill whole pieces.
  bool holdsFor(Span Part);
  /// Whether the condition goes the same way for all the elements of a piece.
  bool decidesByPiece(const Expr &Condition, const Node &At);
  /// Whether the expression names nothing that differs between elements.
  bool isFixed(const Expr &Value) const;

private:
  Polynomial unrolled(const Polynomial &Value);
  bool judge(unsigned Number, const Arithmetic::Symbol &Each);
  bool isSameAcrossPiece(const Polynomial &Value) { return Same.holds(unrolled(Value)); }
  bool stepsWithHead(const Polynomial &Value, int64_t Size);
  bool isOwnElement(const Node &Store);
  bool fill(const Node &Store);
  bool step(const Node &Step, Span Part);

  Arithmetic &Values;
  const KernelModel &Model;
  WideCopy &Copy;
  const unsigned Elements;
  unsigned Head;
  /// After walkRows, the loop's variable is `First + Lead + Head`, where Head is a symbol that no value holds.
  struct Walk {
    unsigned Variable;
    Polynomial Row, First; ///< The number of its row, and that of the row's first element.
  };
  std::optional<Walk> Rows;
  llvm::DenseSet<unsigned> Uniform;
  Sameness Same{Values, std::bind_front(&PieceProof::judge, this)};
};

/// The address that a site with one load reads.
Polynomial sourceAddress(Arithmetic &Values, const CopySite &Site);

} // namespace memlift
