// Integer polynomials over numbered symbols, and whether inequalities between them can all hold.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

namespace memlift {

/// Bounds on an integer. Doubles are exact where the comparisons are close, at 32 bits, and cannot overflow.
struct Interval {
  double Low = -HUGE_VAL, High = HUGE_VAL;

  Interval operator+(Interval Other) const;
  Interval operator-(Interval Other) const { return *this + Interval{-Other.High, -Other.Low}; }
  Interval operator*(Interval Other) const;
  Interval operator&(Interval Other) const { return {std::max(Low, Other.Low), std::min(High, Other.High)}; }
  bool isWithin(Interval Other) const { return Other.Low <= Low && High <= Other.High; }
};

/// It stands for a value of the program. That value may have wrapped, and then the two agree only in their low bits.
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

  Polynomial(int64_t Constant = 0) : Bounds{double(Constant), double(Constant)} {
    if (Constant)
      add({}, Constant);
  }
  static Polynomial symbol(unsigned Symbol);
  static Polynomial product(const Monomial &Symbols);

  Polynomial operator+(const Polynomial &Other) const;
  Polynomial operator-(const Polynomial &Other) const;
  Polynomial operator*(const Polynomial &Other) const;
  /// These look at the terms alone.
  bool operator==(const Polynomial &Other) const { return Terms == Other.Terms && Overflowed == Other.Overflowed; }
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

  /// Whether the value is the polynomial's, and not just equal to it in its low bits.
  bool isExact() const { return Bits == AllBits; }
  unsigned knownBits() const { return Bits; }
  /// The same terms, for a value that agrees with them in at most this many bits.
  Polynomial wrapped(unsigned Width) const;
  /// The same terms, for a value that is known to be theirs.
  Polynomial unwrapped() const;
  /// Bounds on the terms' sum, from how it was worked out.
  Interval bounds() const { return Bounds; }
  Polynomial within(Interval Known) const;

private:
  static constexpr unsigned AllBits = 255;

  void add(const Monomial &Term, int64_t Coefficient);

  llvm::SmallVector<std::pair<Monomial, int64_t>, 2> Terms;
  Interval Bounds;
  uint8_t Bits = AllBits;
  bool Overflowed = false;
};

/// Whether no integers make every polynomial non-negative. False also stands for unknown. Each monomial counts as
/// a variable of its own, and a polynomial that is not exact says nothing. Adds its work to Steps.
bool isContradictory(llvm::ArrayRef<const Polynomial *> NonNegative, uint64_t &Steps);

} // namespace memlift
