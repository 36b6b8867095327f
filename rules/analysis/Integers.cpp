// Operations on integers that have a width and a sign.
#include "rules/analysis/Arithmetic.h"

namespace memlift {
namespace {

/// A larger factor is that of a hash, or packs bits, and may be meant to wrap.
constexpr int64_t MaxSizeFactor = 1 << 20;

Interval boundsOfWidth(unsigned Width, bool Signed) {
  // A double cannot tell the largest 64-bit values from the power of two.
  const double End = std::ldexp(1, Width - Signed), Largest = Width < 53 ? End - 1 : std::nextafter(End, 0);
  return {Signed ? -End : 0, Largest};
}

} // namespace

Interval Arithmetic::boundsOf(QualType Type) const {
  if (!Type->isIntegerType())
    return {};
  return boundsOfWidth(Model.context().getIntWidth(Type), Type->isSignedIntegerType());
}

Interval Arithmetic::boundsOf(const Polynomial &Value) const {
  if (Value.overflowed())
    return {};
  Interval Sum = {0, 0};
  for (const auto &[Term, Coefficient] : Value.terms()) {
    Interval Product = {double(Coefficient), double(Coefficient)};
    for (const unsigned Number : Term)
      Product = Product * Symbols[Number].Bounds;
    Sum = Sum + Product;
  }
  return Sum & Value.bounds();
}

/// Whether it would fit the signed type of this width, and is made as offsets and lengths are.
bool Arithmetic::isSize(const Polynomial &Value, QualType Type) const {
  const unsigned Width = Model.context().getIntWidth(Type);
  return Value.knownBits() >= Width && boundsOf(Value).isWithin(boundsOfWidth(Width, true)) &&
         llvm::all_of(Value.terms(), [](const auto &Term) { return std::abs(Term.second) < MaxSizeFactor; });
}

bool Arithmetic::isOfRegisters(const Polynomial &Value) const {
  return !Value.constant() && llvm::all_of(Value.symbols(), [&](unsigned Number) {
    return !Symbols[Number].Register.empty() || Symbols[Number].Today;
  }) && llvm::all_of(Value.terms(), [](const auto &Term) { return std::abs(Term.second) < MaxSizeFactor; });
}

Polynomial Arithmetic::literal(const llvm::APSInt &Value) const {
  // Adding a huge unsigned constant is how a small one gets subtracted.
  if (Value.isUnsigned() && Value.getBitWidth() >= 32 && Value.isSignBitSet())
    return Polynomial(Value.getSExtValue()).wrapped(Value.getBitWidth());
  return Value.getExtValue();
}

/// The result of an operation or a conversion in this type. A size is taken to fit the signed type of the same width,
/// as it would have to if C++ had not made the operation unsigned for the sake of `threadIdx`.
Polynomial Arithmetic::fit(const Polynomial &Value, QualType Type, bool IsSize) const {
  if (!Type->isIntegerType())
    return Value;
  const unsigned Width = Model.context().getIntWidth(Type);
  if (Value.knownBits() < Width)
    return Value;
  const Polynomial Bounded = Value.within(boundsOf(Value) & (IsSize ? boundsOfWidth(Width, true) : Interval()));
  return Bounded.bounds().isWithin(boundsOf(Type)) ? Bounded.unwrapped() : Bounded.wrapped(Width);
}

Polynomial Arithmetic::exact(const Polynomial &Value, QualType Type, ArrayRef<Polynomial> Known) {
  const unsigned Width = Type->isIntegerType() ? Model.context().getIntWidth(Type) : 0;
  if (Value.isExact() || Value.overflowed() || !Width)
    return Value;
  // Two such values with one polynomial may differ in their high bits.
  if (Value.knownBits() < Width)
    return opaque({nullptr, nullptr, OfView, Value, int64_t(Symbols.size())}, nullptr, Type);
  const Interval Has = boundsOf(Value), Room = boundsOf(Type);
  const Polynomial Plain = Value.unwrapped();
  if (const std::optional<int64_t> Constant = Value.constant(); Constant && Width == 32)
    return Type->isSignedIntegerType() ? int64_t(int32_t(*Constant)) : int64_t(uint32_t(*Constant));
  if ((Has.High <= Room.High ||
       (Width == 32 && !Known.empty() && isNonNegative(Polynomial(Room.High) - Plain, Known))) &&
      (Has.Low >= Room.Low || isNonNegative(Plain, Known)))
    return Plain.within(Room);
  const Polynomial Result =
      opaque({Type.getCanonicalType().getTypePtr(), nullptr, OfOperator + int(BO_Assign), Value, 0}, nullptr, Type);
  Symbols[Result.symbols().front()].Operator = {BO_Assign, Value, Type->isSignedIntegerType()};
  return Result;
}

/// Of the two polynomials themselves, whether or not their values have wrapped.
Polynomial Arithmetic::quotient(const Polynomial &Wrapped, const Polynomial &By, bool RoundsDown) {
  const Polynomial Dividend = Wrapped.unwrapped(), Divisor = By.unwrapped();
  // A named constant that is known to be a multiple.
  if (const std::optional<int64_t> Factor = Divisor.constant();
      Factor > 0 && today(Dividend) && !Dividend.constant() &&
      llvm::all_of(Dividend.terms(), [&](const auto &Term) { return Term.second % *Factor == 0; })) {
    Polynomial Result;
    for (const auto &[Term, Coefficient] : Dividend.terms())
      Result = Result + Polynomial::product(Term) * (Coefficient / *Factor);
    return Result;
  }
  const bool NonNegative = isNonNegative(Dividend);
  RoundsDown |= NonNegative;
  if (const auto Whole = Dividend.constant(), Part = Divisor.constant(); Whole && Part > 0)
    return RoundsDown ? llvm::divideFloorSigned(*Whole, *Part) : *Whole / *Part;
  const auto [Number, Added] =
      intern({nullptr, nullptr, RoundsDown ? OfFloor : OfQuotient, Dividend, Divisor}, nullptr);
  const Polynomial Result = Polynomial::symbol(Number);
  if (!Added)
    return Result;
  const bool Positive = isNonNegative(Divisor);
  const Interval Whole = boundsOf(Dividend);
  const double Least = std::max(boundsOf(Divisor).Low, 1.0), Most = std::max(-Whole.Low, Whole.High);
  Symbol &Described = Symbols[Number];
  Described.Operator = {BO_Div, Dividend, Divisor};
  Described.Bounds = {-Most, Most};
  if (const auto Left = today(Dividend), Right = today(Divisor); Left >= 0 && Right > 0)
    Described.Today = *Left / *Right;
  if (RoundsDown)
    Described.Floor = {Dividend, Divisor};
  if (Positive) {
    const Polynomial Remainder = Dividend - Result * Divisor;
    Described.Definition = {Divisor - 1 - Remainder, RoundsDown ? Remainder : Remainder + Divisor - 1};
    Described.Bounds = {NonNegative ? 0 : std::min(std::floor(Whole.Low / Least), 0.0),
                        std::max(Whole.High / Least, 0.0)};
    if (NonNegative)
      Described.Min = 0;
  }
  return Result;
}

std::optional<Polynomial> Arithmetic::operate(BinaryOperatorKind Opcode, const Polynomial &Left,
                                              const Polynomial &Right, QualType Type) {
  if (Left.overflowed() || Right.overflowed())
    return std::nullopt;
  const unsigned Width = Model.context().getIntWidth(Type);
  // The original does not overflow a signed sum or product, which would be undefined. A shift may lose bits.
  const bool Signed = Type->isSignedIntegerType() && Left.isExact() && Right.isExact();
  const auto AreSizes = [&] { return isSize(Left, Type) && isSize(Right, Type); };
  if (Opcode == BO_Add || Opcode == BO_Sub)
    return fit(Opcode == BO_Add ? Left + Right : Left - Right, Type, Signed || AreSizes());
  if (Opcode == BO_Mul) {
    const Polynomial Product = Left * Right;
    const auto Scales = [&] {
      return AreSizes() && (isOfRegisters(Left) || isOfRegisters(Right)) &&
             isSize(Product.within(boundsOfWidth(Width, true)), Type);
    };
    return fit(Product, Type, Signed || Scales());
  }

  const std::optional<int64_t> Constant = Right.isExact() ? Right.constant() : std::nullopt;
  const bool Shiftable = Constant >= 0 && Constant < 32;
  if (Opcode == BO_Shl && Shiftable)
    return fit(Left * (int64_t(1) << *Constant), Type);
  // Low bits are the same whether or not the value has wrapped.
  const int64_t Modulus = Opcode == BO_And                                    ? Constant.value_or(0) + 1
                          : Opcode == BO_Rem && Type->isUnsignedIntegerType() ? Constant.value_or(0)
                                                                              : 0;
  if (Modulus > 1 && llvm::isPowerOf2_64(Modulus) && llvm::Log2_64(Modulus) <= Left.knownBits())
    return (Left - quotient(Left, Modulus, true) * Modulus).unwrapped().within({0, double(Modulus - 1)});

  const bool Shifts = Opcode == BO_Shl || Opcode == BO_Shr;
  const Polynomial First = exact(Left, Type), Second = Shifts ? Right : exact(Right, Type);
  if (Opcode == BO_Shr && Shiftable)
    return quotient(First, int64_t(1) << *Constant, true);
  if (Opcode == BO_Div)
    return quotient(First, Second, false).within(boundsOf(Type));
  if (Opcode == BO_Rem) {
    const double Most = std::max(-boundsOf(Second).Low, boundsOf(Second).High) - 1;
    return (First - quotient(First, Second, false) * Second).within({boundsOf(First).Low >= 0 ? 0 : -Most, Most});
  }
  Polynomial Result =
      opaque({Type.getCanonicalType().getTypePtr(), nullptr, OfOperator + int(Opcode), First, Second}, nullptr, Type);
  Symbol &Described = Symbols[Result.symbols().front()];
  Described.Operator = {Opcode, First, Second};
  // No operation on bits sets one above its operands' highest.
  if (const Interval One = boundsOf(First), Other = boundsOf(Second);
      Opcode != BO_Shl && One.Low >= 0 && Other.Low >= 0)
    Described.Bounds = Described.Bounds & Interval{0, Opcode == BO_And ? std::min(One.High, Other.High)
                                                                       : One.High + (Shifts ? 0 : Other.High)};
  return Result;
}

} // namespace memlift
