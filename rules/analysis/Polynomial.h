// Integer polynomials over numbered symbols, and whether inequalities between them can all hold.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

namespace memlift {

class Polynomial {
public:
  static constexpr unsigned MaxDegree = 6;

  /// Sorted symbols; empty for the constant term. It has no heap part, as polynomials are copied all the time.
  class Monomial {
  public:
    const unsigned *begin() const { return Symbols.data(); }
    const unsigned *end() const { return begin() + Degree; }
    size_t size() const { return Degree; }
    bool empty() const { return !Degree; }
    unsigned operator[](size_t Index) const { return Symbols[Index]; }
    /// Multiplies it by a symbol. There is room for MaxDegree.
    void push_back(unsigned Symbol) { // NOLINT(readability-identifier-naming): as containers spell it.
      unsigned Place = Degree++;
      for (; Place && Symbols[Place - 1] > Symbol; --Place)
        Symbols[Place] = Symbols[Place - 1];
      Symbols[Place] = Symbol;
    }
    bool operator==(const Monomial &) const = default;
    std::strong_ordering operator<=>(const Monomial &Other) const {
      return std::lexicographical_compare_three_way(begin(), end(), Other.begin(), Other.end());
    }

  private:
    unsigned Degree = 0;
    std::array<unsigned, MaxDegree> Symbols = {};
  };

  Polynomial(int64_t Constant = 0) {
    if (Constant)
      add({}, Constant);
  }
  static Polynomial symbol(unsigned Symbol);
  static Polynomial product(const Monomial &Symbols);

  Polynomial operator+(const Polynomial &Other) const;
  Polynomial operator-(const Polynomial &Other) const;
  Polynomial operator*(const Polynomial &Other) const;
  bool operator==(const Polynomial &) const = default;
  std::strong_ordering operator<=>(const Polynomial &Other) const;

  /// In the order of their monomials, and none with a coefficient of 0.
  const llvm::SmallVectorImpl<std::pair<Monomial, int64_t>> &terms() const { return Terms; }
  std::optional<int64_t> constant() const;
  std::vector<unsigned> symbols() const;
  /// What the symbol is multiplied by, in the terms that hold it.
  Polynomial coefficientOf(unsigned Symbol) const;
  Polynomial renamed(llvm::function_ref<unsigned(unsigned)> Rename) const;
  /// Whether it grew past what can be represented. Such a polynomial says nothing.
  bool overflowed() const { return Overflowed; }

private:
  void add(const Monomial &Term, int64_t Coefficient);

  llvm::SmallVector<std::pair<Monomial, int64_t>, 2> Terms;
  bool Overflowed = false;
};

/// Whether no integers make every polynomial non-negative. False also stands for unknown. Each monomial counts as
/// a variable of its own.
bool isContradictory(llvm::ArrayRef<const Polynomial *> NonNegative);
bool isContradictory(llvm::ArrayRef<Polynomial> NonNegative);

} // namespace memlift
