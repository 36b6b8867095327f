// Integer polynomials over numbered symbols, and whether inequalities between them can all hold.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <map>
#include <optional>
#include <vector>

namespace memlift {

class Polynomial {
public:
  using Monomial = std::vector<unsigned>; ///< Sorted symbols; empty for the constant term.

  Polynomial(int64_t Constant = 0) { add({}, Constant); }
  static Polynomial symbol(unsigned Symbol);

  Polynomial operator+(const Polynomial &Other) const;
  Polynomial operator-(const Polynomial &Other) const { return *this + Other * -1; }
  Polynomial operator*(const Polynomial &Other) const;
  auto operator<=>(const Polynomial &) const = default;

  const std::map<Monomial, int64_t> &terms() const { return Terms; }
  std::optional<int64_t> constant() const;
  std::vector<unsigned> symbols() const;
  /// What the symbol is multiplied by, in the terms that hold it.
  Polynomial coefficientOf(unsigned Symbol) const;
  Polynomial renamed(llvm::function_ref<unsigned(unsigned)> Rename) const;
  /// Whether it grew past what can be represented. Such a polynomial says nothing.
  bool overflowed() const { return Overflowed; }

private:
  void add(const Monomial &Term, int64_t Coefficient);

  std::map<Monomial, int64_t> Terms;
  bool Overflowed = false;
};

/// Whether no integers make every polynomial non-negative. False also stands for unknown. Each monomial counts as
/// a variable of its own.
bool isContradictory(llvm::ArrayRef<Polynomial> NonNegative);

} // namespace memlift
