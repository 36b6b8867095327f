#include "tool/verify/gpu/runner/Spread.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cmath>

using namespace llvm;
using namespace llvm::support::endian;

namespace memlift::gpu {
namespace {

/// A few runs underestimate a spread, so a rewrite gets this many times as much.
constexpr double Margin = 4;
constexpr double Infinity = std::numeric_limits<double>::infinity();

double halfValue(uint16_t Bits) {
  const int Exponent = Bits >> 10 & 31, Fraction = Bits & 1023;
  const double Magnitude = Exponent == 31  ? (Fraction ? std::nan("") : Infinity)
                           : Exponent == 0 ? std::ldexp(Fraction, -24)
                                           : std::ldexp(1024 + Fraction, Exponent - 25);
  return Bits >> 15 ? -Magnitude : Magnitude;
}

struct Format {
  size_t Size;
  int FractionBits;
  double (*Read)(const uint8_t *);
};

/// As Sum::Type.
constexpr Format Formats[] = {
    {2, 10, [](const uint8_t *At) { return halfValue(read16le(At)); }},
    {2, 7, [](const uint8_t *At) -> double { return std::bit_cast<float>(uint32_t(read16le(At)) << 16); }},
    {4, 23, [](const uint8_t *At) -> double { return std::bit_cast<float>(read32le(At)); }},
    {8, 52, [](const uint8_t *At) { return std::bit_cast<double>(read64le(At)); }},
};

const Format &formatOf(Sum Kind) { return Formats[size_t(Kind.Element)]; }

/// No spread is finer than the last bit of the largest element.
double lastBit(const Gap &Of) { return std::ldexp(Of.Scale, -formatOf(Of.Kind).FractionBits); }
/// What reaches the upper half of that element's bits is not taken for rounding.
double mostRounding(const Gap &Of) { return std::ldexp(Of.Scale, -formatOf(Of.Kind).FractionBits / 2); }

} // namespace

Gap measureGap(Sum Kind, ArrayRef<uint8_t> First, ArrayRef<uint8_t> Second) {
  const Format &Number = formatOf(Kind);
  Gap Result{Kind, First.size() % Number.Size ? Infinity : 0};
  for (size_t At = 0; At + Number.Size <= First.size(); At += Number.Size) {
    const double One = Number.Read(&First[At]), Other = Number.Read(&Second[At]);
    if (std::isfinite(One))
      Result.Scale = std::max(Result.Scale, std::abs(One));
    if (One != Other && !(std::isnan(One) && std::isnan(Other)))
      Result.Distance = std::max(Result.Distance, std::isfinite(One - Other) ? std::abs(One - Other) : Infinity);
  }
  return Result;
}

void Spread::add(ArrayRef<Difference> Own) {
  ++Runs;
  for (const Difference &Each : Own) {
    if (Each.AsNumbers && Each.AsNumbers->Distance <= mostRounding(*Each.AsNumbers))
      Widest[Each.Place] = std::max(Widest[Each.Place], Each.AsNumbers->Distance);
    else if (Unsteadiness.empty())
      Unsteadiness = Each.InWords + (Each.AsNumbers ? ", and by more than rounding" : "");
  }
}

Spread::Judgement Spread::judge(const Difference &Found) const {
  const auto Own = Widest.find(Found.Place);
  const bool Varied = Own != Widest.end();
  if (!Found.AsNumbers || (!Varied && !Found.AsNumbers->Kind.Unordered))
    return {Fit::Wrong, Found.InWords};
  const Gap &Apart = *Found.AsNumbers;
  const std::string Figures = formatv(
      "'{0}' differs by up to {1:e1}, where its elements reach {2:e1} and {3} runs of the original {4}", Found.Name,
      Apart.Distance, Apart.Scale, Runs, Varied ? formatv("differ by up to {0:e1}", Own->second).str() : "agree");
  if (Apart.Distance > Margin * mostRounding(Apart))
    return {Fit::Wrong, Figures};
  if (!Varied)
    return {Fit::NoYardstick, "another order of its atomics cannot be told from a fault: " + Figures};
  const double Allowed = Margin * std::max(Own->second, lastBit(Apart));
  if (Apart.Distance > Allowed)
    return {Fit::Beyond, "it is outside the original's own spread, but may be rounding: " + Figures};
  return {Fit::Within, "equal within the original's own spread, and not byte for byte: " + Figures,
          Allowed ? Apart.Distance / Allowed : 0};
}

Spread::Judgement Spread::judge(ArrayRef<Difference> Found) const {
  Judgement Gravest;
  for (const Difference &Each : Found)
    Gravest = std::max(Gravest, judge(Each));
  return Gravest;
}

} // namespace memlift::gpu
