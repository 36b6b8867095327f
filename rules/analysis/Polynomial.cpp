#include "rules/analysis/Polynomial.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Allocator.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

namespace memlift {
namespace {

constexpr size_t MaxTerms = 64, MaxRows = 1500, StepsPerRow = 32;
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
  /// The coefficients, then the constant: Coefficients . x + Constant >= 0.
  using Row = llvm::SmallVector<int64_t, 32>;

  Inequalities(size_t Columns, uint64_t &Steps) : Columns(Columns), Steps(Steps) {}

  void add(Row &New) {
    Steps += StepsPerRow + Columns;
    int64_t Divisor = 0;
    for (size_t Column = 0; Column < Columns && Divisor != 1; ++Column)
      if (New[Column])
        Divisor = std::gcd(Divisor, New[Column]);
    if (!Divisor) {
      Contradiction |= New.back() < 0;
      return;
    }
    if (Divisor > 1)
      for (int64_t &Each : New)
        Each = Each ? llvm::divideFloorSigned(Each, Divisor) : 0;
    const auto [Place, Known] = find(New.data());
    if (Known) {
      Rows[Place][Columns] = std::min(Rows[Place][Columns], New.back());
      return;
    }
    int64_t *Stored = Storage.Allocate<int64_t>(New.size());
    llvm::copy(New, Stored);
    Rows.insert(Rows.begin() + Place, Stored);
  }

  bool solve() {
    while (!Contradiction && !Rows.empty() && Rows.size() <= MaxRows) {
      Steps += Rows.size() * Columns / 4;
      if (!eliminateEquality())
        eliminate(cheapestColumn());
    }
    return Contradiction;
  }

private:
  /// Where the row with these coefficients belongs, and whether it is there.
  std::pair<size_t, bool> find(const int64_t *Wanted) const {
    size_t Low = 0;
    for (size_t High = Rows.size(); Low < High;) {
      const size_t Middle = (Low + High) / 2;
      const auto [Mine, Theirs] = std::mismatch(Wanted, Wanted + Columns, Rows[Middle]);
      if (Mine == Wanted + Columns)
        return {Middle, true};
      if (*Theirs < *Mine)
        Low = Middle + 1;
      else
        High = Middle;
    }
    return {Low, false};
  }

  /// Removes the rows that have this column, and returns them.
  llvm::SmallVector<const int64_t *, 32> takeRowsWith(size_t Column) {
    llvm::SmallVector<const int64_t *, 32> Taken;
    const auto HasIt = [&](const int64_t *Each) { return Each[Column] != 0; };
    llvm::copy_if(Rows, std::back_inserter(Taken), HasIt);
    llvm::erase_if(Rows, HasIt);
    return Taken;
  }

  /// Solves an equality exactly, by Euclid's algorithm on its columns.
  bool eliminateEquality() {
    Row Negated(Columns);
    for (const int64_t *Each : Rows) {
      // Of two opposite rows, the one that starts with a negative coefficient comes first.
      if (*std::find_if(Each, Each + Columns, std::identity()) > 0)
        break;
      std::transform(Each, Each + Columns, Negated.begin(), std::negate<>());
      const auto [Opposite, Known] = find(Negated.data());
      if (!Known || Rows[Opposite][Columns] + Each[Columns] > 0)
        continue;
      Contradiction |= Rows[Opposite][Columns] + Each[Columns] < 0;
      substitute(Row(Each, Each + Columns + 1));
      return true;
    }
    return false;
  }

  void substitute(Row Equality) {
    for (bool Unit = false; !Unit && !Contradiction;) {
      size_t Pivot = 0;
      for (size_t Column = 0; Column < Columns; ++Column)
        if (Equality[Column] && (!Equality[Pivot] || std::abs(Equality[Column]) < std::abs(Equality[Pivot])))
          Pivot = Column;
      // With a unit pivot this removes the column. Otherwise it is a change of variable that shrinks the others.
      const int64_t Lead = Equality[Pivot];
      Unit = std::abs(Lead) == 1;
      Row Quotients(Columns + 1);
      for (size_t Column = 0; Column < Columns + Unit; ++Column) {
        if (Equality[Column])
          Quotients[Column] = Column == Pivot ? Unit : Equality[Column] / Lead;
        Equality[Column] -= Quotients[Column] * Lead;
      }
      for (const int64_t *Each : takeRowsWith(Pivot))
        addCombination(Each, 1, Quotients.data(), -Each[Pivot]);
    }
  }

  void addCombination(const int64_t *First, int64_t FirstScale, const int64_t *Second, int64_t SecondScale) {
    Row Sum(Columns + 1);
    for (size_t Column = 0; Column <= Columns; ++Column)
      if ((First[Column] || Second[Column]) && (!accumulate(Sum[Column], First[Column], FirstScale) ||
                                                !accumulate(Sum[Column], Second[Column], SecondScale)))
        return;
    add(Sum);
  }

  /// Prefers a column whose elimination loses nothing over the integers, then the one that adds the fewest rows.
  size_t cheapestColumn() const {
    constexpr std::pair<bool, int64_t> Free = {false, 0};
    std::pair<std::pair<bool, int64_t>, size_t> Best = {{true, MaxCoefficient}, 0};
    for (size_t Column = 0; Column < Columns && Best.first != Free; ++Column) {
      int64_t Above = 0, Below = 0, Largest = 0, Least = 0;
      for (const int64_t *Each : Rows) {
        Above += Each[Column] > 0;
        Below += Each[Column] < 0;
        Largest = std::max(Largest, Each[Column]);
        Least = std::min(Least, Each[Column]);
      }
      if (Above + Below)
        Best = std::min(Best, {{Largest > 1 && Least < -1, Above * Below}, Column});
    }
    return Best.second;
  }

  void eliminate(size_t Column) {
    const auto Old = takeRowsWith(Column);
    for (const int64_t *Lower : Old)
      if (Lower[Column] > 0)
        for (const int64_t *Upper : Old)
          if (Upper[Column] < 0 && Rows.size() <= MaxRows)
            addCombination(Lower, -Upper[Column], Upper, Lower[Column]);
  }

  const size_t Columns;
  uint64_t &Steps;
  llvm::BumpPtrAllocator Storage;
  llvm::SmallVector<int64_t *, 64> Rows; ///< Sorted by their coefficients, which all differ.
  bool Contradiction = false;
};

} // namespace

// Both round outwards: else adding 1 to the largest 64-bit value would seem to fit.
Interval Interval::operator+(Interval Other) const {
  const auto Up = [](double Left, double Right) {
    const double Sum = Left + Right;
    return Sum - Left < Right || Sum - Right < Left ? std::nextafter(Sum, HUGE_VAL) : Sum;
  };
  return {-Up(-Low, -Other.Low), Up(High, Other.High)};
}

Interval Interval::operator*(Interval Other) const {
  const std::array Corners = {Low * Other.Low, Low * Other.High, High * Other.Low, High * Other.High};
  if (llvm::all_of(Corners, [](double Each) { return std::abs(Each) < 0x1p53; }))
    return {std::ranges::min(Corners), std::ranges::max(Corners)};
  const auto Up = [](double Left, double Right) {
    const double Product = Left == 0 || Right == 0 ? 0 : Left * Right;
    return std::abs(Product) >= 0x1p53 && std::fma(Left, Right, -Product) > 0 ? std::nextafter(Product, HUGE_VAL)
                                                                              : Product;
  };
  const auto Most = [&](double One, double Two) {
    return std::max({Up(One, Other.Low), Up(One, Other.High), Up(Two, Other.Low), Up(Two, Other.High)});
  };
  return {-Most(-Low, -High), Most(Low, High)};
}

Polynomial Polynomial::wrapped(unsigned Width) const {
  Polynomial Result = *this;
  Result.Bits = std::min<unsigned>(Bits, Width);
  return Result;
}

Polynomial Polynomial::unwrapped() const {
  Polynomial Result = *this;
  Result.Bits = AllBits;
  return Result;
}

Polynomial Polynomial::within(Interval Known) const {
  Polynomial Result = *this;
  Result.Bounds = Bounds & Known;
  return Result;
}

Polynomial Polynomial::symbol(unsigned Symbol) {
  Polynomial Result;
  Result.Bounds = {};
  Result.Terms.emplace_back(Monomial(), 1).first.push_back(Symbol);
  return Result;
}

Polynomial Polynomial::product(const Monomial &Symbols) {
  Polynomial Result;
  Result.Bounds = {};
  Result.Terms.emplace_back(Symbols, 1);
  return Result;
}

void Polynomial::add(const Monomial &Term, int64_t Coefficient) {
  Overflowed |= Terms.size() > MaxTerms;
  if (Overflowed)
    return;
  auto *Place = Terms.end();
  while (Place != Terms.begin() && Term <= Place[-1].first)
    --Place;
  if (Place == Terms.end() || Place->first != Term)
    Place = Terms.insert(Place, {Term, 0});
  Overflowed |= !accumulate(Place->second, Coefficient, 1);
  if (!Place->second)
    Terms.erase(Place);
}

std::strong_ordering Polynomial::operator<=>(const Polynomial &Other) const {
  const std::strong_ordering Order =
      std::lexicographical_compare_three_way(Terms.begin(), Terms.end(), Other.Terms.begin(), Other.Terms.end());
  return Order != 0 ? Order : Overflowed <=> Other.Overflowed;
}

Polynomial Polynomial::operator+(const Polynomial &Other) const {
  Polynomial Sum = *this;
  Sum.Overflowed |= Other.Overflowed;
  Sum.Bits = std::min(Bits, Other.Bits);
  Sum.Bounds = Bounds + Other.Bounds;
  for (const auto &[Term, Coefficient] : Other.Terms)
    Sum.add(Term, Coefficient);
  return Sum;
}

Polynomial Polynomial::operator-(const Polynomial &Other) const {
  Polynomial Difference = *this;
  Difference.Overflowed |= Other.Overflowed;
  Difference.Bits = std::min(Bits, Other.Bits);
  Difference.Bounds = Bounds - Other.Bounds;
  if (Difference.Overflowed)
    return Difference;
  for (const auto &[Term, Coefficient] : Other.Terms)
    Difference.add(Term, -Coefficient);
  return Difference;
}

Polynomial Polynomial::operator*(const Polynomial &Other) const {
  Polynomial Product;
  Product.Overflowed = Overflowed || Other.Overflowed;
  Product.Bounds = Bounds * Other.Bounds;
  // A factor of two moves the bits that are known up by one.
  const auto Shifted = [](const Polynomial &Value, const Polynomial &Factor) {
    unsigned Zeros = Factor.Bits;
    for (const int64_t Coefficient : llvm::make_second_range(Factor.Terms))
      Zeros = std::min<unsigned>(Zeros, llvm::countr_zero(uint64_t(Coefficient)));
    return Value.isExact() ? AllBits : std::min(Value.Bits + Zeros, 64U);
  };
  Product.Bits = std::min(Shifted(*this, Other), Shifted(Other, *this));
  for (const auto &[Left, LeftCoefficient] : Terms) {
    for (const auto &[Right, RightCoefficient] : Other.Terms) {
      int64_t Coefficient = 0;
      Product.Overflowed |=
          Left.size() + Right.size() > MaxDegree || !accumulate(Coefficient, LeftCoefficient, RightCoefficient);
      if (Product.Overflowed)
        return Product;
      Monomial Term = Left;
      for (const unsigned Symbol : Right)
        Term.push_back(Symbol);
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
  All.reserve(2 * Terms.size());
  for (const Monomial &Term : llvm::make_first_range(Terms))
    llvm::append_range(All, Term);
  return All;
}

Polynomial Polynomial::coefficientOf(unsigned Symbol) const {
  Polynomial Result;
  Result.Overflowed = Overflowed;
  Result.Bounds = {};
  for (const auto &[Term, Coefficient] : Terms) {
    const unsigned *Found = llvm::find(Term, Symbol);
    if (Found == Term.end())
      continue;
    Monomial Others;
    for (const unsigned &Each : Term)
      if (&Each != Found)
        Others.push_back(Each);
    Result.add(Others, Coefficient);
  }
  return Result;
}

Polynomial Polynomial::renamed(llvm::function_ref<unsigned(unsigned)> Rename) const {
  Polynomial Result;
  std::tie(Result.Overflowed, Result.Bits, Result.Bounds) = std::tie(Overflowed, Bits, Bounds);
  for (const auto &[Old, Coefficient] : Terms) {
    Monomial Term;
    for (const unsigned Symbol : Old)
      Term.push_back(Rename(Symbol));
    Result.add(Term, Coefficient);
  }
  return Result;
}

bool isContradictory(llvm::ArrayRef<const Polynomial *> NonNegative, uint64_t &Steps) {
  llvm::SmallVector<Polynomial::Monomial, 32> Columns;
  const auto ColumnOf = [&](const Polynomial::Monomial &Term) -> size_t {
    return llvm::find_if(Columns, [&](const auto &Known) { return Known[0] == Term[0] && Known == Term; }) -
           Columns.begin();
  };
  for (const Polynomial *Each : NonNegative)
    for (const Polynomial::Monomial &Term : llvm::make_first_range(Each->terms()))
      if (!Term.empty() && ColumnOf(Term) == Columns.size())
        Columns.push_back(Term);

  Inequalities System(Columns.size(), Steps);
  for (const Polynomial *Each : NonNegative) {
    if (Each->overflowed() || !Each->isExact())
      continue;
    Inequalities::Row New(Columns.size() + 1);
    for (const auto &[Term, Coefficient] : Each->terms())
      New[Term.empty() ? Columns.size() : ColumnOf(Term)] = Coefficient;
    System.add(New);
  }
  return System.solve();
}

} // namespace memlift
