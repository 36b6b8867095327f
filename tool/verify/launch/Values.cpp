#include "tool/verify/launch/Values.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>
#include <cstring>
#include <numeric>

using namespace llvm;

namespace memlift::checking {
namespace {

/// Seeded data repeats, so that a bundle stores a large buffer in little space. A prime lines up with no tile or row.
constexpr uint64_t Period = 65521;

/// SplitMix64's finaliser.
uint64_t mix(uint64_t Value) {
  Value += 0x9e3779b97f4a7c15;
  Value = (Value ^ Value >> 30) * 0xbf58476d1ce4e5b9;
  Value = (Value ^ Value >> 27) * 0x94d049bb133111eb;
  return Value ^ Value >> 31;
}

const fltSemantics &semantics(const DataType &Type) {
  switch (Type.What) {
  case DataType::Kind::Half:
    return APFloat::IEEEhalf();
  case DataType::Kind::BFloat:
    return APFloat::BFloat();
  case DataType::Kind::Float:
    return APFloat::IEEEsingle();
  default:
    return APFloat::IEEEdouble();
  }
}

void storeBits(uint8_t *Object, const DataType::Field &Place, uint64_t Bits) {
  if (!Place.BitWidth) {
    std::memcpy(Object + Place.BitOffset / 8, &Bits, std::min<uint64_t>(Place.Type->Size, 8));
    return;
  }
  for (unsigned Bit = 0; Bit < std::min(Place.BitWidth, 64U); ++Bit)
    Object[(Place.BitOffset + Bit) / 8] |= (Bits >> Bit & 1) << (Place.BitOffset + Bit) % 8;
}

/// A magnitude from 0.5 to 1.5 with every mantissa bit in play, so that long sums and products stay finite.
auto seededFloats(const DataType &Type, Term::Kind Builder) {
  const fltSemantics &Format = semantics(Type);
  const unsigned MantissaBits = APFloat::semanticsPrecision(Format) - 1, SignBit = Type.Size * 8 - 1;
  const uint64_t Half = uint64_t(APFloat::semanticsMaxExponent(Format) - 1) << MantissaBits;
  return [=](uint64_t Random) {
    // Random / 2 modulo one and a half units of the exponent, with no division by a variable.
    const uint64_t Above = (Random >> MantissaBits) % 3 << (MantissaBits - 1) |
                           (Random >> 1 & maskTrailingOnes<uint64_t>(MantissaBits - 1));
    const uint64_t Sign = Builder == Term::Kind::Positive ? 0 : Builder == Term::Kind::Negative ? 1 : Random & 1;
    return (Half + Above) | Sign << SignBit;
  };
}

uint64_t seededInteger(const DataType &Type, uint64_t Random, Term::Kind Builder) {
  if (!Type.Enumerators.empty())
    return Type.Enumerators[Random % Type.Enumerators.size()];
  if (Type.What == DataType::Kind::Bool)
    return Random & 1;
  if (Builder == Term::Kind::Positive)
    return 1 + Random % 8;
  if (Builder == Term::Kind::Negative && Type.What == DataType::Kind::Signed)
    return ~(Random % 100);
  // Small enough that sums do not overflow, which would be undefined.
  if (Type.What == DataType::Kind::Signed && Type.Size >= 4)
    return int16_t(Random);
  // Unsigned words often carry floats or halves: every 16 bits are a moderate number in all those formats.
  return Type.Size == 1 ? Random : (Random & 0x87ff87ff87ff87ff) | 0x3800380038003800;
}

class Seeder {
public:
  Seeder(const DataType &Element, const Term &Builder)
      : Builder(Builder), Counts(Builder.What >= Term::Kind::Indices),
        FloatsCount(Counts && !holds(Element, [](const DataType &Part) { return Part.isInteger(); })) {}

  struct Position {
    uint64_t Index = 0;
    int64_t Ordinal = 0; ///< The element's value under `ascending` and `permutation`.
  };

  void fill(uint8_t *Object, const DataType::Field &Place, uint64_t Random, Position At) const {
    const DataType &Type = *Place.Type;
    if (Type.isAggregate()) {
      for (uint64_t Index = 0; Index < Type.members(); ++Index)
        fill(Object + Place.BitOffset / 8, Type.member(Index), mix(Random + Index), At);
    } else if (Type.What == DataType::Kind::Pointer) {
      return;
    } else if (const Number *Listed = listed(Random, At.Index)) {
      storeNumber(Object, Place, *Listed);
    } else if (Type.isFloat() ? FloatsCount : Counts) {
      storeNumber(Object, Place, {Builder.What == Term::Kind::Indices ? int64_t(Random % Builder.Range) : At.Ordinal});
    } else if (Type.isFloat()) {
      storeBits(Object, Place, seededFloats(Type, Builder.What)(Random));
    } else if (Type.What == DataType::Kind::Opaque) {
      for (uint64_t Byte = 0; Byte < Type.Size; ++Byte)
        Object[Place.BitOffset / 8 + Byte] = mix(Random + Byte) & 0xbf; // Never the top byte of a NaN.
    } else {
      storeBits(Object, Place, seededInteger(Type, Random, Builder.What));
    }
  }

  /// Whether every float is seeded data.
  bool seedsFloats() const { return !FloatsCount && Builder.Items.empty() && !listed(0, 0); }

private:
  /// The number that the line itself gives for a scalar. Even a short buffer gets some of those after `or`: they
  /// follow its first element in order, and then take half of the places.
  const Number *listed(uint64_t Random, uint64_t Index) const {
    const ArrayRef<Term> Others = Builder.Items;
    if (Index && Index <= Others.size())
      return &Others[Index - 1].Value;
    if (const uint64_t Draw = Index && !Others.empty() ? mix(~Random) : 0; Draw & 1)
      return &Others[Draw / 2 % Others.size()].Value;
    return Builder.What == Term::Kind::Zeros || Builder.What == Term::Kind::Filled ? &Builder.Value : nullptr;
  }

  const Term &Builder;
  bool Counts;      ///< Whether integers take indices.
  bool FloatsCount; ///< Whether floats do. Beside integers, as in a struct of a key and a weight, they stay data.
};

} // namespace

bool holds(const DataType &Type, function_ref<bool(const DataType &)> Test) {
  if (Type.What == DataType::Kind::Array)
    return Test(Type) || holds(*Type.Element, Test);
  return Test(Type) || any_of(Type.Fields, [&](const DataType::Field &Each) { return holds(*Each.Type, Test); });
}

void storeNumber(uint8_t *Object, const DataType::Field &Place, const Number &Value) {
  if (Place.Type->What == DataType::Kind::Bool)
    return storeBits(Object, Place, Value.real() != 0);
  if (!Place.Type->isFloat())
    return storeBits(Object, Place,
                     std::abs(Value.Real.value_or(0x1p63)) < 0x1p63 ? int64_t(*Value.Real) : Value.Integer);
  APFloat Real(Value.real());
  bool Inexact = false;
  Real.convert(semantics(*Place.Type), APFloat::rmNearestTiesToEven, &Inexact);
  storeBits(Object, Place, Real.bitcastToAPInt().getZExtValue());
}

void seedElements(MutableArrayRef<uint8_t> Data, const DataType &Element, const Term &Builder, uint64_t Seed) {
  if (Builder.What == Term::Kind::Zeros && Builder.Items.empty())
    return;
  const uint64_t Count = Data.size() / Element.Size, Stream = mix(Seed);
  std::vector<int64_t> Order;
  if (Builder.What == Term::Kind::Permutation) {
    // Not std::shuffle, whose result differs between standard libraries.
    Order.resize(Count);
    std::iota(Order.begin(), Order.end(), 0);
    for (uint64_t Index = Count; Index > 1; --Index)
      std::swap(Order[Index - 1], Order[mix(Stream - Index) % Index]);
  }
  const Seeder Source(Element, Builder);
  const DataType::Field Whole{"", &Element};
  const uint64_t Fresh = Builder.What >= Term::Kind::Ascending ? Count : std::min(Count, Period);
  // Inference seeds most of a check's buffers, and most of those are plain floats.
  auto FillFloats = [&, Into = Data.data()](auto Bits) {
    const auto Next = seededFloats(Element, Builder.What);
    for (uint64_t Index = 0, End = Fresh, First = Stream; Index < End; ++Index) {
      Bits = Next(mix(First + Index));
      std::memcpy(Into + Index * sizeof Bits, &Bits, sizeof Bits);
    }
  };
  if (Element.isFloat() && Element.Size <= 4 && Source.seedsFloats())
    Element.Size == 2 ? FillFloats(uint16_t()) : FillFloats(uint32_t());
  else
    for (uint64_t Index = 0; Index < Fresh; ++Index)
      Source.fill(&Data[Index * Element.Size], Whole, mix(Stream + Index),
                  {Index, Order.empty() ? int64_t(Index * Builder.Range) : Order[Index]});
  for (uint64_t Index = Fresh; Index < Count; Index += Fresh)
    std::memcpy(&Data[Index * Element.Size], Data.data(), std::min(Fresh, Count - Index) * Element.Size);
}

Scalar scalarAt(ArrayRef<uint8_t> Data, const DataType &Element, uint64_t Offset) {
  Scalar Result{formatv("[{0}]", Offset / Element.Size)};
  const DataType *Type = &Element;
  uint64_t Start = Offset - Offset % Element.Size;
  while (Type->isAggregate()) {
    const uint64_t Within = Offset - Start;
    if (Type->What == DataType::Kind::Array) {
      Type = Type->Element;
      Result.Path += formatv("[{0}]", Within / Type->Size).str();
      Start += Within - Within % Type->Size;
      continue;
    }
    const auto Member = find_if(Type->Fields, [&](const DataType::Field &Each) {
      return !Each.BitWidth && Within - Each.BitOffset / 8 < Each.Type->Size;
    });
    if (Member == Type->Fields.end())
      break;
    Result.Path += Member->Name.empty() ? "" : "." + Member->Name;
    Start += Member->BitOffset / 8;
    Type = Member->Type;
  }
  if ((!Type->isFloat() && !Type->isInteger()) || Start + Type->Size > Data.size()) {
    Result.Value = formatv("{0:x2} at byte {1}", Data[Offset], Offset - Start);
    return Result;
  }
  uint64_t Bits = 0;
  std::memcpy(&Bits, &Data[Start], Type->Size);
  if (Type->isFloat()) {
    const APFloat Real(semantics(*Type), APInt(Type->Size * 8, Bits));
    Result.IsNaN = Real.isNaN();
    Result.Value = printReal(Real.convertToDouble(), Type->Size < 8);
  } else {
    Result.Value = Type->What == DataType::Kind::Signed ? std::to_string(SignExtend64(Bits, Type->Size * 8))
                                                        : std::to_string(Bits);
  }
  return Result;
}

} // namespace memlift::checking
