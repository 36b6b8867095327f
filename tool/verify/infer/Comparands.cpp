#include "tool/verify/infer/Comparands.h"

#include "tool/verify/Pairing.h"
#include "tool/verify/cpu/Syntax.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/bit.h"

#include <bitset>
#include <cmath>

using namespace llvm;

namespace memlift::checking {
namespace {

using cpu::Statement;
using Operand = cpu::Term;

constexpr size_t MaxInputs = 128, MaxComparands = 12, MaxCases = 16;
constexpr unsigned MaxInversions = 8;

/// The inputs that a register is computed from, and those that what it is computed from was loaded through.
struct Origins {
  std::bitset<MaxInputs> Values, Contents;

  bool add(const Origins &More) {
    const bool Grows = (More.Values & ~Values).any() || (More.Contents & ~Contents).any();
    Values |= More.Values;
    Contents |= More.Contents;
    return Grows;
  }
};

ArrayRef<Operand> partsOf(const Operand &Whole) {
  return Whole.Items.empty() ? ArrayRef(Whole) : ArrayRef(Whole.Items);
}

/// Follows values whatever the order of the statements. All memory but global is one place.
class Flow {
public:
  Flow(const cpu::PtxFile &File, const cpu::Routine &Entry, Comparands &Into) : File(File), Entry(Entry), Into(Into) {
    SetVector<const cpu::Routine *> Routines;
    Routines.insert(&Entry);
    std::vector<cpu::Location> Locations(1);
    for (size_t Next = 0; Next < Routines.size(); ++Next) {
      Function &Made = Functions.emplace_back(Function{cpu::parseBody(*Routines[Next], Locations)});
      for (const Statement &Each : Made.Code.Statements) {
        for (const Operand &Result : resultsOf(Each))
          Made.Registers[Result.Symbol].Writers.push_back(&Each);
        for (const Operand &Named : Each.Words[0] == "call" ? ArrayRef(Each.Operands) : ArrayRef<Operand>())
          if (const auto Callee = File.RoutineByName.find(Named.Symbol); Callee != File.RoutineByName.end())
            Routines.insert(&File.Routines[Callee->second]);
      }
    }
  }

  void read() {
    for (bool Changed = true; std::exchange(Changed, false);)
      for (Function &Each : Functions)
        for (Current = &Each; const Statement &Step : Each.Code.Statements)
          Changed |= propagate(Step);
    for (Function &Each : Functions)
      for (Current = &Each; const Statement &Step : Each.Code.Statements) {
        readComparison(Step);
        readAddresses(Step);
      }
  }

private:
  struct Register {
    Origins From;
    SmallVector<const Statement *, 1> Writers;
  };
  struct Function {
    cpu::Body Code;
    StringMap<Register> Registers;
  };

  static ArrayRef<Operand> resultsOf(const Statement &Each) {
    if (Each.Operands.size() < 2 || Each.Operands[0].Form == Operand::Address || Each.Words[0] == "brx")
      return {};
    return partsOf(Each.Operands[0]);
  }

  Origins input(const Input &Place) {
    Origins Result;
    if (const size_t Index = find(Inputs, Place) - Inputs.begin(); Index < MaxInputs) {
      if (Index == Inputs.size())
        Inputs.push_back(Place);
      Result.Values.set(Index);
    }
    return Result;
  }

  Origins originsOf(const Operand &Value) const {
    Origins Result;
    for (const Operand &Part : partsOf(Value))
      if (const auto Found = Current->Registers.find(Part.Symbol); Found != Current->Registers.end())
        Result.add(Found->second.From);
    return Result;
  }

  Origins loaded(const Statement &Load, const Operand &Address, uint64_t Offset) {
    const auto Named = [&](const cpu::Declaration &Each) { return Each.Name == Address.Symbol; };
    if (const auto Found = find_if(Entry.Parameters, Named); Found != Entry.Parameters.end())
      return input({"", {size_t(Found - Entry.Parameters.begin()), Address.Value + Offset}});
    if (const auto Found = File.Variables.find(Address.Symbol);
        Found != File.Variables.end() && Found->second.Where != cpu::Space::Shared)
      return input({portableName(Address.Symbol), {0, Address.Value + Offset}});
    const auto Is = [&](StringRef Space) {
      return any_of(Load.Words, [&](StringRef Word) { return Word.starts_with(Space); });
    };
    Origins Result = Is("global") ? Origins() : Stored;
    if (!Is("shared") && !Is("local"))
      Result.Contents |= originsOf(Address).Values;
    return Result;
  }

  bool propagate(const Statement &Each) {
    const StringRef Opcode = Each.Words[0];
    if (Each.Operands.size() < 2)
      return false;
    if (Opcode == "st")
      return !is_contained(Each.Words, "global") && Stored.add(originsOf(Each.Operands[1]));
    if (Opcode == "cp")
      return Stored.add({{}, originsOf(Each.Operands[1]).Values});
    Origins Sources;
    for (const Operand &Source : drop_begin(Each.Operands))
      Sources.add(originsOf(Source));
    const bool Loads = Opcode == "ld" || Opcode == "ldu" || Opcode == "atom";
    const unsigned Bytes = Loads ? cpu::Type::named(Each.Words.back()).bytes() : 0;
    bool Changed = false;
    for (const auto &[Index, Result] : enumerate(resultsOf(Each)))
      Changed |=
          Current->Registers[Result.Symbol].From.add(Loads ? loaded(Each, Each.Operands[1], Index * Bytes) : Sources);
    return Changed;
  }

  const Statement *soleWriter(const Operand &Value) const {
    const auto Found = Current->Registers.find(Value.Symbol);
    return Found != Current->Registers.end() && Found->second.Writers.size() == 1 ? Found->second.Writers[0] : nullptr;
  }

  std::optional<Number> literal(const Operand &Value, cpu::Type Type) const {
    if (Value.Form == Operand::Single)
      return Number{0, bit_cast<float>(uint32_t(Value.Value))};
    if (Value.Form == Operand::Double)
      return Number{0, bit_cast<double>(Value.Value)};
    if (Value.Form == Operand::Integer)
      return Type.isInteger() ? std::optional(Number{SignExtend64(Value.Value, Type.Bits)}) : std::nullopt;
    const Statement *Move = soleWriter(Value);
    if (!Move || Move->Words[0] != "mov" || Move->Operands[1].Form == Operand::Name)
      return std::nullopt;
    return literal(Move->Operands[1], Type);
  }

  void readAddresses(const Statement &Each) {
    for (const Operand &Address : Each.Operands)
      if (const Origins From = originsOf(Address); Address.Form == Operand::Address && From.Contents.any())
        for (const auto &[Index, Place] : enumerate(Inputs))
          if (From.Values[Index])
            Into.Tables.insert(Place);
  }

  void readComparison(const Statement &Each) {
    const StringRef Opcode = Each.Words[0];
    if (Opcode == "brx" && Each.Operands.size() == 2)
      for (const auto &[Name, Targets] : Current->Code.BranchTables)
        if (Name.second == Each.Operands[1].Symbol)
          for (const int64_t Case : seq(std::min(Targets.size(), MaxCases)))
            solve(Each.Operands[0], {{Case}, true}, 0);
    // nvcc computes with a flag's bit, and never compares it.
    if ((Opcode == "and" || Opcode == "bfe") && Each.Operands.size() >= 3 && Each.Operands[2].Form == Operand::Integer)
      if (const uint64_t Given = Each.Operands[2].Value, Bit = Opcode == "and" ? Given : uint64_t(1) << Given % 64;
          isPowerOf2_64(Bit))
        solve(Each.Operands[1], {{int64_t(Bit)}}, 0);
    if (!is_contained({"setp", "min", "max"}, Opcode) || Each.Operands.size() < 3)
      return;
    const cpu::Type Type = cpu::Type::named(Each.Words.back());
    const StringRef Test = Opcode == "setp" ? Each.Words[1].take_front(2) : "gt";
    for (const bool Swapped : {false, true}) {
      const std::optional<Number> Bound = literal(Each.Operands[Swapped ? 1 : 2], Type);
      if (!Bound || std::isnan(Bound->real()))
        continue;
      const Operand &Value = Each.Operands[Swapped ? 2 : 1];
      const bool Equal = Test == "eq" || Test == "ne";
      solve(Value, {*Bound, Equal}, 0);
      if (Equal)
        continue;
      const bool Above = is_contained({"gt", "le", "hi", "ls"}, Test) != Swapped;
      if (!Bound->Real)
        solve(Value, {{int64_t(uint64_t(Bound->Integer) + (Above ? 1 : -1))}}, 0);
      else // Seeded data has magnitudes near 1, and so is on the other side.
        solve(Value, {{0, *Bound->Real * (std::abs(*Bound->Real) < 1 ? 0.5 : 2)}}, 0);
    }
  }

  /// The operand that makes an integer instruction, whose other operand is Other, give Result.
  static std::optional<uint64_t> invert(StringRef Opcode, uint64_t Result, uint64_t Other) {
    const auto Quotient = [&](uint64_t Divisor) {
      return int64_t(Divisor) > 0 ? std::optional<uint64_t>(int64_t(Result) / int64_t(Divisor)) : std::nullopt;
    };
    return StringSwitch<std::optional<uint64_t>>(Opcode)
        .Case("add", Result - Other)
        .Case("sub", Result + Other)
        .Case("xor", Result ^ Other)
        .Case("shr", Result << Other % 64)
        .Case("shl", Quotient(uint64_t(1) << Other % 64))
        .Case("mul", Quotient(Other))
        .Case("div", Result * Other)
        .Cases({"and", "or", "rem", "min", "max"}, Result)
        .Default(std::nullopt);
  }

  /// Undoes what was done to the value on its way from an input, as far as that is simple.
  void solve(const Operand &Value, Comparand Wanted, unsigned Depth) {
    const Statement *Step = Depth < MaxInversions ? soleWriter(Value) : nullptr;
    const StringRef Opcode = Step ? Step->Words[0] : "";
    // The maths library tests magnitudes for infinity, which says nothing about the kernel's data.
    if (Opcode == "abs" && std::isinf(Wanted.Value.real()))
      return;
    if (is_contained({"mov", "cvt", "abs"}, Opcode))
      return solve(Step->Operands[1], Wanted, Depth + 1);
    if (Step && Step->Operands.size() == 3 && !Wanted.Value.Real)
      if (const auto Other = literal(Step->Operands[2], cpu::Type::named(Step->Words.back())); Other && !Other->Real) {
        // A test of some bits against 0 has its other side where they are set.
        if (Opcode == "and" && !Wanted.Value.Integer && Other->Integer > 0 && !isMask_64(Other->Integer))
          solve(Step->Operands[1], {*Other, Wanted.Equal}, Depth + 1);
        if (const auto Before = invert(Opcode, Wanted.Value.Integer, Other->Integer))
          return solve(Step->Operands[1], {{int64_t(*Before)}, Wanted.Equal}, Depth + 1);
      }
    const Origins From = originsOf(Value);
    for (const auto &[Index, Place] : enumerate(Inputs)) {
      if (From.Values[Index])
        note(Into.OfValue[Place], Wanted);
      if (From.Contents[Index])
        note(Into.OfContents[Place], Wanted);
    }
  }

  static void note(std::vector<Comparand> &Known, const Comparand &New) {
    const auto Same = find_if(Known, [&](const Comparand &Each) { return Each.Value == New.Value; });
    if (Same != Known.end() && (Same->Equal || !New.Equal))
      return;
    if (Same != Known.end())
      Known.erase(Same);
    Known.insert(New.Equal ? partition_point(Known, [](const Comparand &Each) { return Each.Equal; }) : Known.end(),
                 New);
    Known.resize(std::min(Known.size(), MaxComparands));
  }

  const cpu::PtxFile &File;
  const cpu::Routine &Entry;
  Comparands &Into;
  std::deque<Function> Functions;
  Function *Current = nullptr;
  std::vector<Input> Inputs;
  Origins Stored;
};

} // namespace

struct ComparandReader::Parsed {
  std::string Text;
  cpu::PtxFile File;
};

ComparandReader::ComparandReader(StringRef Ptx) : Module(std::make_unique<Parsed>(Parsed{Ptx.rtrim('\0').str()})) {
  cpu::blankComments(Module->Text);
  consumeError(cpu::parseFile(Module->Text).moveInto(Module->File));
}

ComparandReader::ComparandReader(ComparandReader &&) noexcept = default;
ComparandReader::~ComparandReader() = default;

void ComparandReader::read(StringRef Kernel, Comparands &Into) const {
  if (const auto Found = Module->File.RoutineByName.find(Kernel); Found != Module->File.RoutineByName.end())
    Flow(Module->File, Module->File.Routines[Found->second], Into).read();
}

} // namespace memlift::checking
