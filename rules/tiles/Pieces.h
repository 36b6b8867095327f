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
  bool fill(const Node &Store);
  bool step(const Node &Step, Span Part);

  Arithmetic &Values;
  const KernelModel &Model;
  WideCopy &Copy;
  const unsigned Elements, Head;
  llvm::DenseSet<unsigned> Uniform;
  Sameness Same{Values, std::bind_front(&PieceProof::judge, this)};
};

/// The address that a site with one load reads.
Polynomial sourceAddress(Arithmetic &Values, const CopySite &Site);

} // namespace memlift
