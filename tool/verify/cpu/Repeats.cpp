// nvcc prints each inlined call once, and afterwards names only its position. When a helper that calls another is used
// twice in an unrolled loop, the later repetitions could therefore come from either use. An access keeps its arrays
// from one repetition to the next, which mostly tells the uses apart. What it does not tell is marked as a guess.
#include "tool/verify/cpu/Syntax.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace memlift::cpu {
namespace {

/// A bit for each variable or pointer parameter that an address may be derived from. Past 64 of them bits are shared,
/// which only tells fewer accesses apart.
using Bases = uint64_t;

/// Follows addresses through a routine's registers, whatever the order of its statements.
class AddressFlow {
public:
  explicit AddressFlow(const Body &Parsed) {
    for (const Statement &Each : Parsed.Statements)
      if (const Term *Result = resultOf(Each))
        Registers.try_emplace(Result->Symbol);
    for (bool Changed = true; Changed;) {
      Changed = false;
      for (const Statement &Each : Parsed.Statements)
        if (const Term *Result = resultOf(Each)) {
          const Bases New = carriedBy(Each);
          Bases &Known = Registers[Result->Symbol];
          Changed |= (New & ~Known) != 0;
          Known |= New;
        }
    }
  }

  SmallVector<Bases, 2> addressesOf(const Statement &Access) {
    SmallVector<Bases, 2> Result;
    for (const Term &Operand : Access.Operands)
      if (Operand.Form == Term::Address)
        Result.push_back(of(Operand));
    return Result;
  }

private:
  static const Term *resultOf(const Statement &Each) {
    return !Each.Operands.empty() && Each.Operands[0].Form == Term::Name ? Each.Operands.data() : nullptr;
  }

  Bases base(StringRef Name, uint64_t Offset = 0) {
    return Bases(1) << Numbers.try_emplace({Name, Offset}, Numbers.size()).first->second % 64;
  }

  Bases of(const Term &Operand) {
    if (const auto Known = Registers.find(Operand.Symbol); Known != Registers.end())
      return Known->second;
    return Operand.Symbol.empty() || Operand.Symbol.starts_with("%") ? 0 : base(Operand.Symbol);
  }

  /// A product is an offset, and so is a number of fewer than 64 bits that was loaded.
  Bases carriedBy(const Statement &Each) {
    const StringRef Opcode = Each.Words[0];
    const Term &Last = Each.Operands.back();
    if (Opcode == "ld" && Type::named(Each.Words.back()).Bits == 64)
      return is_contained(Each.Words, "param") ? base(Last.Symbol, Last.Value) : base("a pointer from memory");
    if (Opcode == "mad")
      return of(Last);
    Bases Result = 0;
    if (is_contained({"mov", "add", "sub", "cvt", "cvta", "selp", "and", "or", "xor", "mapa"}, Opcode))
      for (const Term &Operand : drop_begin(Each.Operands))
        Result |= of(Operand);
    return Result;
  }

  StringMap<Bases> Registers;
  std::map<std::pair<StringRef, uint64_t>, unsigned> Numbers;
};

auto positionOf(const Location &At) { return std::tuple(At.File, At.Line, At.Column); }

uint32_t commonFrames(ArrayRef<Location> Locations, uint32_t One, uint32_t Other) {
  uint32_t Count = 0;
  for (; One != Other; One = Locations[One].InlinedAt, Other = Locations[Other].InlinedAt, ++Count)
    if (Locations[One].File != Locations[Other].File || Locations[One].Line != Locations[Other].Line)
      return Count;
  return UINT32_MAX;
}

/// The first instruction for an access of one inlined call, whose location is not in doubt.
struct FirstUse {
  uint32_t Where = 0;
  SmallVector<Bases, 2> Addresses;

  bool mayRepeatAs(ArrayRef<Bases> Others) const {
    return all_of(zip(Addresses, Others), [](const auto &Pair) {
      const auto [Own, Other] = Pair;
      return !Own || !Other || (Own & Other);
    });
  }
};

/// The likeliest of the uses, which is the latest that fits, and how much of it all that fit have in common.
Location choose(ArrayRef<FirstUse> Uses, ArrayRef<Bases> Addresses, ArrayRef<Location> Locations) {
  SmallVector<FirstUse> Fitting(
      make_filter_range(Uses, [&](const FirstUse &Each) { return Each.mayRepeatAs(Addresses); }));
  if (!Fitting.empty())
    Uses = Fitting;
  Location Result = Locations[Uses.back().Where];
  for (const FirstUse &Each : Uses)
    Result.CertainFrames = std::min(Result.CertainFrames, commonFrames(Locations, Uses.back().Where, Each.Where));
  return Result;
}

} // namespace

void attributeRepeats(Body &Parsed, std::vector<Location> &Locations) {
  using Position = decltype(positionOf({}));
  std::map<std::tuple<Position, Position, decltype(Statement::Words)>, std::vector<FirstUse>> UsesByText;
  std::map<std::tuple<Position, uint32_t, uint32_t>, uint32_t> Chosen;
  DenseSet<uint32_t> CallsThatCopied;
  std::optional<AddressFlow> Flow;
  for (Statement &Each : Parsed.Statements) {
    const auto IsAddress = [](const Term &Operand) { return Operand.Form == Term::Address; };
    if (!Each.Where || !Locations[Each.Where].InlinedAt || none_of(Each.Operands, IsAddress))
      continue;
    if (!Flow)
      Flow.emplace(Parsed);
    const Location Here = Locations[Each.Where];
    std::vector<FirstUse> &Uses = UsesByText[{positionOf(Here), positionOf(Locations[Here.InlinedAt]), Each.Words}];
    // One call makes one kind of async copy, so a second kind is the repetition of an earlier call's.
    const bool CallHasCopied = Each.Words[0] == "cp" && !CallsThatCopied.insert(Here.InlinedAt).second;
    if (Uses.empty() || (Locations[Uses.back().Where].InlinedAt != Here.InlinedAt && !CallHasCopied)) {
      Uses.push_back({Each.Where, Flow->addressesOf(Each)});
    } else {
      const Location Best = choose(Uses, Flow->addressesOf(Each), Locations);
      const auto [Known, IsNew] =
          Chosen.try_emplace({positionOf(Best), Best.InlinedAt, Best.CertainFrames}, Locations.size());
      if (IsNew)
        Locations.push_back(Best);
      Each.Where = Known->second;
    }
  }
}

} // namespace memlift::cpu
