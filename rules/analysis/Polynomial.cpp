#include "rules/analysis/Polynomial.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

namespace memlift {
namespace {

constexpr size_t MaxTerms = 64, MaxDegree = 6, MaxRows = 1500;
constexpr int64_t MaxCoefficient = int64_t(1) << 60;

/// Sum += Left * Right, or false.
bool accumulate(int64_t &Sum, int64_t Left, int64_t Right) {
  int64_t Product = 0;
  return !llvm::MulOverflow(Left, Right, Product) && !llvm::AddOverflow(Sum, Product, Sum) && Sum < MaxCoefficient &&
         Sum > -MaxCoefficient;
}

/// Fourier-Motzkin elimination that rounds each row to the integers. Dropping a row only loses precision.
class Inequalities {
public:
  using Row = std::vector<int64_t>;

  /// Adds Coefficients . x + Constant >= 0.
  void add(Row Coefficients, int64_t Constant) {
    int64_t Divisor = 0;
    for (const int64_t Each : Coefficients)
      Divisor = std::gcd(Divisor, Each);
    if (!Divisor) {
      Contradiction |= Constant < 0;
      return;
    }
    for (int64_t &Each : Coefficients)
      Each /= Divisor;
    Constant = llvm::divideFloorSigned(Constant, Divisor);
    int64_t &Tightest = Rows.try_emplace(std::move(Coefficients), Constant).first->second;
    Tightest = std::min(Tightest, Constant);
  }

  bool solve() {
    while (!Contradiction && !Rows.empty() && Rows.size() <= MaxRows)
      if (!eliminateEquality())
        eliminate(cheapestColumn());
    return Contradiction;
  }

private:
  /// Solves an equality exactly, by Euclid's algorithm on its columns.
  bool eliminateEquality() {
    for (const auto &[Coefficients, Constant] : Rows) {
      Row Negated(Coefficients.size());
      llvm::transform(Coefficients, Negated.begin(), std::negate<>());
      const auto Opposite = Rows.find(Negated);
      if (Opposite == Rows.end() || Opposite->second + Constant > 0)
        continue;
      Contradiction |= Opposite->second + Constant < 0;
      substitute(Coefficients, Constant);
      return true;
    }
    return false;
  }

  void substitute(Row Equality, int64_t Constant) {
    size_t Pivot = 0;
    for (size_t Column = 0; Column < Equality.size(); ++Column)
      if (Equality[Column] && (!Equality[Pivot] || std::abs(Equality[Column]) < std::abs(Equality[Pivot])))
        Pivot = Column;
    // With a unit pivot this removes the column. Otherwise it is a change of variable that shrinks the others.
    const int64_t Lead = Equality[Pivot];
    const bool Unit = std::abs(Lead) == 1;
    Row Quotients(Equality.size());
    for (size_t Column = 0; Column < Equality.size(); ++Column) {
      Quotients[Column] = Column == Pivot ? Unit : Equality[Column] / Lead;
      Equality[Column] -= Quotients[Column] * Lead;
    }
    for (const auto &[Coefficients, Offset] : std::exchange(Rows, {}))
      addCombination(Coefficients, Offset, 1, Quotients, Unit ? Constant / Lead : 0, -Coefficients[Pivot]);
    if (!Unit)
      substitute(std::move(Equality), Constant);
  }

  void addCombination(const Row &First, int64_t FirstConstant, int64_t FirstScale, const Row &Second,
                      int64_t SecondConstant, int64_t SecondScale) {
    Row Sum(First.size());
    int64_t Constant = 0;
    for (size_t Column = 0; Column < Sum.size(); ++Column)
      if (!accumulate(Sum[Column], First[Column], FirstScale) || !accumulate(Sum[Column], Second[Column], SecondScale))
        return;
    if (accumulate(Constant, FirstConstant, FirstScale) && accumulate(Constant, SecondConstant, SecondScale))
      add(std::move(Sum), Constant);
  }

  /// Prefers a column whose elimination loses nothing over the integers, then the one that adds the fewest rows.
  size_t cheapestColumn() const {
    std::pair<std::pair<bool, int64_t>, size_t> Best = {{true, MaxCoefficient}, 0};
    for (size_t Column = 0; Column < Rows.begin()->first.size(); ++Column) {
      int64_t Count[2] = {}, Largest[2] = {};
      for (const Row &Coefficients : llvm::make_first_range(Rows)) {
        const int64_t Each = Coefficients[Column];
        Count[Each < 0] += Each != 0;
        Largest[Each < 0] = std::max(Largest[Each < 0], std::abs(Each));
      }
      if (Count[0] + Count[1])
        Best = std::min(Best, {{Largest[0] > 1 && Largest[1] > 1, Count[0] * Count[1]}, Column});
    }
    return Best.second;
  }

  void eliminate(size_t Column) {
    const std::map<Row, int64_t> Old = std::exchange(Rows, {});
    for (const auto &[Lower, LowerConstant] : Old) {
      if (!Lower[Column])
        add(Lower, LowerConstant);
      if (Lower[Column] <= 0)
        continue;
      for (const auto &[Upper, UpperConstant] : Old)
        if (Upper[Column] < 0 && Rows.size() <= MaxRows)
          addCombination(Lower, LowerConstant, -Upper[Column], Upper, UpperConstant, Lower[Column]);
    }
  }

  std::map<Row, int64_t> Rows;
  bool Contradiction = false;
};

} // namespace

Polynomial Polynomial::symbol(unsigned Symbol) {
  Polynomial Result;
  Result.add({Symbol}, 1);
  return Result;
}

void Polynomial::add(const Monomial &Term, int64_t Coefficient) {
  Overflowed |= Term.size() > MaxDegree || Terms.size() > MaxTerms;
  if (Overflowed)
    return;
  int64_t &Sum = Terms[Term];
  Overflowed |= !accumulate(Sum, Coefficient, 1);
  if (!Sum)
    Terms.erase(Term);
}

Polynomial Polynomial::operator+(const Polynomial &Other) const {
  Polynomial Sum = *this;
  Sum.Overflowed |= Other.Overflowed;
  for (const auto &[Term, Coefficient] : Other.Terms)
    Sum.add(Term, Coefficient);
  return Sum;
}

Polynomial Polynomial::operator*(const Polynomial &Other) const {
  Polynomial Product;
  Product.Overflowed = Overflowed || Other.Overflowed;
  for (const auto &[Left, LeftCoefficient] : Terms) {
    for (const auto &[Right, RightCoefficient] : Other.Terms) {
      Monomial Term;
      std::ranges::merge(Left, Right, std::back_inserter(Term));
      int64_t Coefficient = 0;
      Product.Overflowed |= !accumulate(Coefficient, LeftCoefficient, RightCoefficient);
      Product.add(Term, Coefficient);
    }
  }
  return Product;
}

std::optional<int64_t> Polynomial::constant() const {
  if (Overflowed || (!Terms.empty() && !Terms.rbegin()->first.empty()))
    return std::nullopt;
  return Terms.empty() ? 0 : Terms.begin()->second;
}

std::vector<unsigned> Polynomial::symbols() const {
  std::vector<unsigned> All;
  for (const Monomial &Term : llvm::make_first_range(Terms))
    llvm::append_range(All, Term);
  return All;
}

Polynomial Polynomial::coefficientOf(unsigned Symbol) const {
  Polynomial Result;
  Result.Overflowed = Overflowed;
  for (const auto &[Term, Coefficient] : Terms) {
    Monomial Others = Term;
    if (const auto Found = llvm::find(Others, Symbol); Found != Others.end()) {
      Others.erase(Found);
      Result.add(Others, Coefficient);
    }
  }
  return Result;
}

Polynomial Polynomial::renamed(llvm::function_ref<unsigned(unsigned)> Rename) const {
  Polynomial Result;
  Result.Overflowed = Overflowed;
  for (const auto &[Old, Coefficient] : Terms) {
    Monomial Term(Old.size());
    llvm::transform(Old, Term.begin(), Rename);
    llvm::sort(Term);
    Result.add(Term, Coefficient);
  }
  return Result;
}

bool isContradictory(llvm::ArrayRef<Polynomial> NonNegative) {
  std::map<Polynomial::Monomial, size_t> Columns;
  for (const Polynomial &Each : NonNegative)
    for (const Polynomial::Monomial &Term : llvm::make_first_range(Each.terms()))
      if (!Term.empty())
        Columns.try_emplace(Term, Columns.size());

  Inequalities System;
  for (const Polynomial &Each : NonNegative) {
    if (Each.overflowed())
      continue;
    Inequalities::Row Coefficients(Columns.size());
    int64_t Constant = 0;
    for (const auto &[Term, Coefficient] : Each.terms())
      (Term.empty() ? Constant : Coefficients[Columns[Term]]) = Coefficient;
    System.add(std::move(Coefficients), Constant);
  }
  return System.solve();
}

} // namespace memlift
