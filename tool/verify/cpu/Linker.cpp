#include "tool/verify/cpu/Linker.h"

#include "tool/verify/cpu/Decoder.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/MathExtras.h"

#include <cstring>

using namespace llvm;

namespace memlift::cpu {

constexpr uint64_t MaxGlobalBytes = 256 << 20, MaxStaticShared = 228 << 10, MaxParameterBytes = 32 << 10;
constexpr size_t MaxConstants = 1 << 18, MaxChain = 256;
constexpr ptrdiff_t MaxPunctuation = 1 << 22;

SourceChain Kernel::chain(uint32_t Pc) const {
  SourceChain Chain;
  for (uint32_t At = Code[Pc].Location; At && Chain.size() < MaxChain; At = Locations[At].InlinedAt) {
    const auto Name = File->Files.find(Locations[At].File);
    Chain.push_back({Name == File->Files.end() ? "" : Name->second, Locations[At].Line,
                     File->HeaderFunctions.lookup(Locations[At].Function)});
  }
  return Chain;
}

SourceChain Kernel::certainChain(uint32_t Pc) const {
  SourceChain Chain = chain(Pc);
  if (!Chain.empty())
    Chain.resize(std::min<size_t>(Chain.size(), Locations[Code[Pc].Location].CertainFrames));
  return Chain;
}

bool canWriteShared(const Instruction &I) {
  const bool Reaches = I.Where == Space::Generic || I.Where == Space::Shared || I.Where == Space::Cluster;
  if (I.Code == Op::Matrix)
    return Reaches && is_contained({MatrixOp::StoreRows, MatrixOp::StoreFragment}, I.as<MatrixOp>());
  return Reaches && is_contained({Op::Store, Op::Atomic, Op::Copy, Op::BulkCopy, Op::StoreAsync}, I.Code);
}

std::optional<uint64_t> literalBits(const Term &Literal, Type Ty) {
  const bool IsSingle = Ty.Class == Type::Float && Ty.Bits == 32, IsDouble = Ty.Class == Type::Float && Ty.Bits == 64;
  switch (Literal.Form) {
  case Term::Integer:
    if (Ty.Class == Type::Predicate)
      return Literal.Value != 0;
    if (Ty.Class == Type::Float && Literal.Value)
      return std::nullopt;
    return Literal.Value;
  case Term::Single:
    return IsDouble ? bit_cast<uint64_t>(double(bit_cast<float>(uint32_t(Literal.Value)))) : Literal.Value;
  case Term::Double:
    if (IsSingle)
      return bit_cast<uint32_t>(float(bit_cast<double>(Literal.Value)));
    return Ty.Bits == 64 ? std::optional(Literal.Value) : std::nullopt;
  default:
    return std::nullopt;
  }
}

/// nvcc puts variables with internal linkage in a namespace whose name depends on the file.
static std::string sourceName(StringRef Symbol) {
  const std::string Name = demangle(Symbol);
  return StringRef(Name).starts_with("_INTERNAL_") ? StringRef(Name).split("::").second.str() : Name;
}

void Linker::refuse(const Twine &Why) {
  if (!Result.Refusal)
    Result.Refusal = Why.str();
}

Slot Linker::newConstant(uint64_t Value) {
  if (Result.Constants.size() == MaxConstants) {
    refuse("the kernel has more than " + Twine(MaxConstants) + " different constants");
    return Zero;
  }
  Result.Constants.emplace_back().fill(Value);
  return ConstantBit | (Result.Constants.size() - 1);
}

Slot Linker::constant(uint64_t Value) {
  const auto [Known, IsNew] = Constants.try_emplace(Value);
  if (IsNew)
    Known->second = newConstant(Value);
  return Known->second;
}

std::optional<uint64_t> Linker::function(StringRef Name) {
  const auto Found = File.RoutineByName.find(Name);
  if (Found == File.RoutineByName.end())
    return std::nullopt;
  const Routine &Callee = File.Routines[Found->second];
  if (!Callee.Text || Callee.IsKernel)
    return std::nullopt;
  const auto [Known, IsNew] = Functions.try_emplace(Name, address::of(address::Functions) + Result.Functions.size());
  if (IsNew)
    Result.Functions.emplace_back().Source = &Callee;
  return Known->second;
}

std::optional<uint64_t> Linker::global(const Declaration &Variable) {
  if (Variable.External || !Variable.Element || (Variable.Where != Space::Global && Variable.Where != Space::Constant))
    return std::nullopt;
  const uint64_t First = Variable.Where == Space::Constant ? address::FirstConstant : address::FirstVariable;
  const uint64_t Address = address::of(First + Globals.size()) + (Least.Global ? Variable.Align : 0);
  const auto [Known, IsNew] = GlobalAddresses.try_emplace(Variable.Name.data(), Address);
  if (IsNew)
    Globals.push_back(Variable);
  return Known->second;
}

std::optional<Slot> Linker::variable(const Declaration &Variable) {
  if (Variable.Where != Space::Shared) {
    const auto Address = global(Variable);
    return Address ? std::optional(constant(*Address)) : std::nullopt;
  }
  if (!Variable.Element)
    return std::nullopt;
  // The address is filled in once every variable is known.
  const auto [Known, IsNew] = Shared.try_emplace(Variable.Name.data(), Variable, Zero);
  if (IsNew)
    Known->second.second = newConstant(0);
  return Known->second.second;
}

Slot Linker::reservedShared() {
  if (!Reserved)
    Reserved = newConstant(0);
  return *Reserved;
}

std::optional<uint64_t> Linker::initialValue(const Term &Element, Type Ty) {
  if (Element.Form == Term::Pair) {
    const uint64_t Bits = Element.Items[0].Value;
    const auto Whole = initialValue(Element.Items[1], Ty);
    return Whole && Bits ? std::optional((*Whole & Bits) >> countr_zero(Bits)) : std::nullopt;
  }
  if (Element.Form != Term::Name)
    return literalBits(Element, Ty);
  Result.Globals.back().HoldsAddresses = true;
  const auto Variable = File.Variables.find(Element.Symbol);
  const auto Address = Variable != File.Variables.end() ? global(Variable->second) : function(Element.Symbol);
  // A table of virtual functions may name one that is never defined. Using that address is the fault.
  return Address ? *Address + Element.Value : address::of(address::Functions);
}

void Linker::initialise(size_t Index) {
  const Declaration Variable = Globals[Index];
  GlobalVariable &Out = Result.Globals.emplace_back();
  Out.Name = sourceName(Variable.Name);
  Out.Address = global(Variable).value_or(0);
  Out.Constant = Variable.Where == Space::Constant;
  Out.Initialised = !Variable.Initialiser.empty();
  Out.Internal = Variable.Name.contains('$') || (Out.Initialised && Variable.Name.starts_with("__"));
  GlobalBytes = SaturatingAdd(GlobalBytes, Variable.Size);
  if (GlobalBytes > MaxGlobalBytes)
    return refuse("the kernel's variables take more than " + Twine(MaxGlobalBytes >> 20) + " MB");
  Out.Data.resize(Variable.Size);
  const unsigned Width = Variable.Element.bytes();
  uint64_t At = 0;
  const bool Read = parseInitialiser(Variable.Initialiser, [&](const Term &Element) {
    const auto Value = initialValue(Element, Variable.Element);
    if (!Value || !Width || At + Width > Out.Data.size())
      return false;
    std::memcpy(&Out.Data[At], &*Value, Width);
    At += Width;
    return true;
  });
  if (!Read)
    refuse("the initialiser of '" + Out.Name + "' is not modelled");
}

void Linker::layOutParameters(const Routine &Entry) {
  uint64_t End = 0;
  for (const Declaration &Parameter : Entry.Parameters) {
    const uint64_t Start = alignTo(End, Parameter.Align);
    End = SaturatingAdd(Start, Parameter.Size);
    if (End > MaxParameterBytes)
      return refuse("the kernel's parameters take more than " + Twine(MaxParameterBytes) + " bytes");
    Result.Parameters.push_back({uint32_t(Start), uint32_t(Parameter.Size)});
  }
  Result.ParameterBytes = End;
}

/// Variables lie far apart, so that leaving one is seen, but each is as aligned as it would be if they were packed.
void Linker::layOutShared() {
  if (Shared.size() + Reserved.has_value() > address::MaxSharedVariables)
    return refuse("the kernel has more than " + Twine(address::MaxSharedVariables) + " shared variables");
  auto Place = [&](const Declaration &Variable, uint64_t Offset, uint64_t Skew) {
    const std::string Name = sourceName(Variable.Name);
    const size_t Scope = Name.rfind("::");
    const uint32_t Address = ((Result.Shared.size() + 1) << address::VariableShift) + address::VariableStart + Skew;
    Result.Shared.push_back({Scope == std::string::npos ? Name : Name.substr(Scope + 2), Address, uint32_t(Offset),
                             uint32_t(Variable.Size), Variable.External});
    return Address;
  };
  constexpr uint64_t Period = 1 << 16;
  uint64_t Packed = 0, Stored = 0, DynamicAlign = 16;
  for (const auto &[Variable, Constant] : make_second_range(Shared)) {
    if (Variable.External) {
      DynamicAlign = std::max(DynamicAlign, Variable.Align);
      continue;
    }
    Packed = alignTo(Packed, Variable.Align);
    if (SaturatingAdd(Packed, Variable.Size) > MaxStaticShared)
      return refuse("the kernel's shared variables take more than " + Twine(MaxStaticShared >> 10) + " KB");
    const uint64_t Skew = (Least.Shared ? Variable.Align : Packed) % Period;
    // Bytes are stored as aligned as their addresses, and apart, so that no cell of race detection is shared.
    Stored = alignTo(Stored, 16) + Skew % 16;
    Result.Constants[Constant & ~ConstantBit].fill(Place(Variable, Stored, Skew));
    Packed += Variable.Size;
    Stored += Variable.Size;
  }
  if (Reserved) {
    const Declaration Scratch{.Name = "the scratch of cooperative groups", .Size = 1024};
    Stored = alignTo(Stored, 16);
    Result.Constants[*Reserved & ~ConstantBit].fill(Place(Scratch, Stored, 0));
    Result.Scratch = {uint32_t(Stored), uint32_t(Scratch.Size)};
    Stored += Scratch.Size;
  }
  Result.StaticShared = Packed;
  Result.DynamicSharedOffset = alignTo(Stored, 16);
  std::optional<uint32_t> Dynamic;
  for (const auto &[Variable, Constant] : make_second_range(Shared)) {
    if (!Variable.External)
      continue;
    if (!Dynamic)
      Dynamic = Place(Variable, Result.DynamicSharedOffset, alignTo(Packed, DynamicAlign) % Period);
    Result.Constants[Constant & ~ConstantBit].fill(*Dynamic);
  }
}

static bool isLibraryHeader(StringRef Path) {
  return Path.contains("/cuda/__barrier/") || Path.contains("/cuda/__memcpy_async/") ||
         Path.ends_with("/__cuda/barrier.h") || Path.ends_with("/cuda/barrier") || Path.ends_with("/cuda/std/barrier");
}

void Linker::survey() {
  for (auto [Pc, I] : enumerate(Result.Code)) {
    if (canWriteShared(I) && I.Ty.bytes())
      Result.CellShift = std::min(Result.CellShift, Log2_32(I.Ty.bytes()));
    Result.ReadsFlags |= I.Strong && (I.Code == Op::Load || (I.Code == Op::Atomic && !I.Discards));
    Result.AwaitsGrid |= I.Code == Op::AwaitGrid;
    if (I.Code == Op::BulkCopy || (I.Code == Op::Mbarrier && I.as<MbarrierOp>() == MbarrierOp::Init))
      I.FromLibrary = any_of(Result.chain(Pc), [](const SourceLine &At) { return isLibraryHeader(At.File); });
    if (const bool OneLine = I.Code == Op::BulkPrefetch && I.In.size() == 1; OneLine && !Result.chain(Pc).empty())
      I.FromLibrary = StringRef(Result.chain(Pc).front().File).ends_with("memlift.cuh");
  }
}

Kernel Linker::link(const Routine &Entry) {
  Result.File = &File;
  Result.Locations.emplace_back();
  constant(0);
  layOutParameters(Entry);
  Result.Functions.emplace_back().Source = &Entry;
  // Code names variables, and initialisers name functions and other variables.
  for (size_t Next = 0; Next < Result.Functions.size() && !Result.Refusal; ++Next) {
    // Punctuation bounds the number of statements, operands and labels, before any of them takes memory.
    if (count_if(*Result.Functions[Next].Source->Text, [](char C) { return C == ';' || C == ',' || C == ':'; }) >
        MaxPunctuation) {
      refuse("a function has more than " + Twine(MaxPunctuation) + " statements and operands");
      break;
    }
    Function Decoded = Decoder(*this, *Result.Functions[Next].Source).decode();
    Result.Functions[Next] = std::move(Decoded);
    while (Result.Globals.size() < Globals.size() && !Result.Refusal)
      initialise(Result.Globals.size());
  }
  layOutShared();
  survey();
  return std::move(Result);
}

Kernel link(const PtxFile &File, const Routine &Entry, LeastAligned Which) { return Linker(File, Which).link(Entry); }

} // namespace memlift::cpu
