// What has to be true of a kernel's arguments for addresses and bounds to be multiples of a power of two.
#pragma once

#include "rules/analysis/Arithmetic.h"
#include "rules/cost/Occupancy.h"

#include "llvm/ADT/MapVector.h"

namespace memlift {

/// Collects the conditions under which polynomials are multiples. What it cannot prove, it leaves to a run-time test.
class Divisibility {
public:
  /// A test makes an integer a multiple of Elements.
  Divisibility(const Arithmetic &Values, unsigned Elements) : Values(&Values), Elements(Elements) {}

  /// False if no conditions on the arguments would do.
  bool require(const Polynomial &Value, int64_t Modulus);

  /// Pointers that must be 16-byte aligned, and integers that must count whole 16-byte pieces.
  llvm::SetVector<const VarDecl *> Arguments;
  llvm::SetVector<const VarDecl *> Tiles; ///< Shared variables that must be 16-byte aligned.
  /// Named constants, each with what it must be a multiple of.
  llvm::MapVector<unsigned, int64_t> Constants;
  /// How many times as many elements a piece could have, for the numbers that the code spells out.
  int64_t Headroom = WideBytes;
  llvm::SetVector<char> BlockSides; ///< As the integers, but 'x' for blockDim.x.

private:
  bool requireTerm(const Polynomial::Monomial &Term, int64_t Coefficient, int64_t Modulus);
  bool requireConstant(const Polynomial::Monomial &Term, int64_t Missing);

  const Arithmetic *Values;
  int64_t Elements;
};

/// Whether usual arguments would make the address a multiple of Bytes in every thread and trip: aligned buffers, and
/// sizes that are round. It only guesses, so a rewrite still tests the address.
bool mayBeAligned(Arithmetic &Values, const Polynomial &Address, unsigned Bytes);

} // namespace memlift
