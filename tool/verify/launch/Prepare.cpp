#include "tool/verify/launch/Prepare.h"

#include "tool/verify/launch/Values.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace memlift::checking {
namespace {

/// A larger variable is working space, not input, and keeps its zeros.
constexpr uint64_t MaxSeededVariableBytes = 1 << 20;
constexpr int64_t MaxReplicas = 1024;

bool isPointer(const DataType &Type) { return Type.What == DataType::Kind::Pointer; }

bool fitsInteger(int64_t Value, const DataType::Field &Place) {
  const unsigned Bits = Place.BitWidth ? Place.BitWidth : Place.Type->Size * 8;
  // As in C, -1 may stand for the largest unsigned value.
  return isIntN(Bits, Value) || (Place.Type->What == DataType::Kind::Unsigned && isUIntN(Bits, Value));
}

/// The array of pointers, or the pointer to pointers, that is so many bytes into the type.
const DataType *tableAt(const DataType &Type, uint64_t Offset) {
  for (const DataType::Field &Member : Type.Fields)
    if (Offset - Member.BitOffset / 8 < Member.Type->Size)
      return tableAt(*Member.Type, Offset - Member.BitOffset / 8);
  return Offset == 0 && Type.Element && isPointer(*Type.Element) ? &Type : nullptr;
}

class Preparation {
public:
  Preparation(const LaunchLine &Line, const Kernel &Target, Contents Fill) : Line(Line), Target(Target), Fill(Fill) {}

  Expected<PreparedLaunch> run() {
    if (Line.Arguments.size() != Target.Parameters.size())
      return createStringError("'" + Target.Name + "' takes " + Twine(Target.Parameters.size()) +
                               " arguments, but the line gives " + Twine(Line.Arguments.size()));
    Result.Plain = {printLaunchLine(Line), Line.Grid, Line.Block, Line.SharedBytes};
    Result.Plain.FirstBlocks = Line.FirstBlocks;
    Result.Plain.Cluster = Line.Cluster;
    Result.Plain.Arguments.resize(Line.Arguments.size());
    // An alias may name a later argument, so those that hold one come last.
    for (const bool Aliases : {false, true})
      for (const auto &[Index, Value] : enumerate(Line.Arguments))
        if (holdsAlias(Value) == Aliases)
          if (Error Failure = placeArgument(Index))
            return Failure;
    for (const Multicast &Each : Multicasts)
      if (Error Failure = mapReplicas(Each))
        return inArgument(Each.Address.Argument, std::move(Failure));
    if (Error Failure = placeVariables())
      return Failure;
    return std::move(Result);
  }

private:
  /// A `multicast(k)`, which waits until every argument has its buffers.
  struct Multicast {
    const Term *Value;
    ArgumentPart Address;
    unsigned Buffer;
  };

  Error inArgument(size_t Index, Error Failure) const {
    return createStringError("argument " + Twine(Index) + " ('" + Target.Parameters[Index].Name +
                             "'): " + toString(std::move(Failure)));
  }

  static bool holdsAlias(const Term &Value) {
    return Value.What == Term::Kind::Alias || any_of(Value.Items, holdsAlias);
  }

  Error placeArgument(size_t Index) {
    Current = &Target.Parameters[Index];
    Argument &Made = Result.Plain.Arguments[Index];
    Made.Data.resize(Current->Type->Size);
    if (Error Failure = place(Made, {Current->Name, Current->Type}, Line.Arguments[Index]))
      return inArgument(Index, std::move(Failure));
    return Error::success();
  }

  /// Place.Name is the whole path, for messages.
  Error place(Argument &Into, const DataType::Field &Place, const Term &Value) {
    const DataType &Type = *Place.Type;
    if (isPointer(Type))
      return placePointer(Into, Place, Value);
    if (Type.isAggregate() && Value.What == Term::Kind::Braces)
      return placeMembers(Into, Place, Value.Items);
    if (Type.What == DataType::Kind::Array && Value.makesBuffer() && !holds(Type, isPointer))
      return placeArray(Into, Place, Value);
    if (Type.What == DataType::Kind::Array && Value.What == Term::Kind::Replicas && Value.Count <= MaxReplicas &&
        isPointer(*Type.Element))
      return placeMembers(Into, Place, replicasOf(Value));
    if (Type.isAggregate())
      return createStringError("'" + Type.Name + "' needs its members in braces, not " + printTerm(Value));
    if (Value.What != Term::Kind::Number)
      return createStringError("'" + Type.Name + "' needs a number, not " + printTerm(Value));
    if (Type.isInteger() && (Value.Value.Real || !fitsInteger(Value.Value.Integer, Place)))
      return createStringError(printTerm(Value) + " does not fit in '" + Type.Name + "'");
    storeNumber(Into.Data.data(), Place, Value.Value);
    return Error::success();
  }

  Error placeMembers(Argument &Into, const DataType::Field &Place, ArrayRef<Term> Items) {
    if (Items.size() > Place.Type->members())
      return createStringError("'" + Place.Type->Name + "' has " + Twine(Place.Type->members()) +
                               " members, but the braces hold " + Twine(Items.size()));
    for (const auto &[Index, Item] : enumerate(Items)) {
      DataType::Field Member = Place.Type->member(Index);
      Member.BitOffset += Place.BitOffset;
      Member.Name = Place.Name + (Place.Type->What == DataType::Kind::Array ? "[" + std::to_string(Index) + "]"
                                  : Member.Name.empty()                     ? ""
                                                                            : "." + Member.Name);
      if (Error Failure = place(Into, Member, Item))
        return Failure;
    }
    return Error::success();
  }

  static Error placeArray(Argument &Into, const DataType::Field &Place, const Term &Value) {
    const DataType *Element = Place.Type;
    while (Element->What == DataType::Kind::Array)
      Element = Element->Element;
    if (uint64_t(Value.Count) > Place.Type->Size / Element->Size)
      return createStringError(printTerm(Value) + " does not fit in '" + Place.Type->Name + "'");
    if (Error Failure = checkBound(Value))
      return Failure;
    seedElements(MutableArrayRef(Into.Data).slice(Place.BitOffset / 8, Value.Count * Element->Size), *Element, Value,
                 xxh3_64bits(Place.Name));
    return Error::success();
  }

  static Error checkBound(const Term &Value) {
    if (Value.What == Term::Kind::Indices && Value.Range == 0)
      return createStringError("the bound of 'indices' must be at least 1");
    return Error::success();
  }

  Error placePointer(Argument &Into, const DataType::Field &Place, const Term &Value) {
    const bool IsZero = Value.What == Term::Kind::Number && !Value.Value.Real && Value.Value.Integer == 0;
    if (Value.What == Term::Kind::Null || IsZero)
      return Error::success();
    if (Value.What == Term::Kind::Number)
      return createStringError("a pointer needs a builder such as data(n), not the number " + printTerm(Value));
    if (!Current)
      return createStringError("a pointer in a device variable can only be nullptr");
    const DataType &Element = *Place.Type->Element;
    Expected<Pointer> Address = Value.What == Term::Kind::Alias       ? alias(Value, Element)
                                : Value.What == Term::Kind::Multicast ? allocate(Place.Name, Element, 0, -1)
                                : Value.What == Term::Kind::Replicas  ? replicate(Place.Name, Value, Element)
                                : Value.What == Term::Kind::Braces    ? list(Place.Name, Value.Items, Element)
                                                                      : build(Place.Name, Value, Element);
    if (!Address)
      return Address.takeError();
    Address->At = Place.BitOffset / 8;
    Into.Pointers.push_back(*Address);
    if (Value.What == Term::Kind::Multicast)
      Multicasts.push_back({&Value, {size_t(Current - Target.Parameters.data()), Address->At}, Address->Buffer});
    return Error::success();
  }

  Expected<Pointer> allocate(StringRef Name, const DataType &Element, uint64_t Count, int Tag) {
    const uint64_t Size = SaturatingMultiply(Count, Element.Size);
    Result.TotalBytes = SaturatingAdd(Result.TotalBytes, Size);
    if (Result.TotalBytes > MaxLaunchBytes)
      return createStringError("the buffers pass the limit of " + Twine(MaxLaunchBytes >> 20) +
                               " MiB for one launch; make the launch smaller");
    Result.Plain.Buffers.push_back({Name.str(), Bytes(Fill == Contents::Seeded ? Size : 0)});
    Result.Origins.push_back({&Element, Tag});
    Sizes.push_back(Size);
    return Pointer{0, unsigned(Sizes.size() - 1)};
  }

  Expected<Pointer> build(StringRef Name, const Term &Value, const DataType &Element) {
    if (Error Failure = checkBound(Value))
      return Failure;
    if (Value.Advance < 0 || Value.Advance > Value.Count)
      return createStringError(printTerm(Value) + " points outside its buffer");
    Expected<Pointer> Address = allocate(Name, Element, Value.Count, Value.Tag);
    if (!Address)
      return Address;
    Buffer &Made = Result.Plain.Buffers.back();
    Made.Skew = uint64_t(Value.Offset) * Element.Size % 256;
    seedElements(Made.Data, Element, Value, Address->Buffer);
    Address->Offset = Value.Advance * Element.Size;
    return Address;
  }

  Expected<Pointer> list(StringRef Name, ArrayRef<Term> Items, const DataType &Element) {
    const DataType Array{DataType::Kind::Array, "", Items.size() * Element.Size, &Element, Items.size()};
    Expected<Pointer> Address = allocate(Name, Element, Items.size(), -1);
    if (!Address)
      return Address;
    Argument Made{Bytes(Array.Size)};
    if (Error Failure = placeMembers(Made, {Name.str(), &Array}, Items))
      return Failure;
    Result.Plain.Buffers[Address->Buffer].Data = std::move(Made.Data);
    Result.Plain.Buffers[Address->Buffer].Pointers = std::move(Made.Pointers);
    return Address;
  }

  Expected<Pointer> replicate(StringRef Name, const Term &Value, const DataType &Element) {
    if (!isPointer(Element))
      return createStringError("'replicas' is for a pointer to pointers, not to '" + Element.Name + "'");
    if (Value.Count > MaxReplicas)
      return createStringError("'replicas' makes at most " + Twine(MaxReplicas) + " buffers");
    return list(Name, replicasOf(Value), Element);
  }

  static std::vector<Term> replicasOf(const Term &Value) {
    return std::vector(Value.Count, Term{.What = Term::Kind::Zeros, .Count = Value.Range});
  }

  /// Of a struct's members, the kernel's annotation says which is the table.
  Error mapReplicas(const Multicast &Given) {
    const size_t Index = Given.Value->Count;
    const auto Misfit = [&] {
      return createStringError(printTerm(*Given.Value) +
                               " must name an argument that is replicas(count, n) or a list "
                               "of buffers, or a struct whose table the kernel's annotation names");
    };
    if (Index >= Line.Arguments.size())
      return Misfit();
    const auto Mapping = find_if(Target.Multicasts, [&](const MulticastMapping &Each) {
      return Each.Address == Given.Address && Each.Table.Argument == Index;
    });
    const uint64_t Offset = Mapping == Target.Multicasts.end() ? 0 : Mapping->Table.Offset;
    const DataType *Table = tableAt(*Target.Parameters[Index].Type, Offset);
    if (!Table)
      return Misfit();
    std::vector<Pointer> Replicas = Result.Plain.Arguments[Index].Pointers;
    erase_if(Replicas, [&](const Pointer &Each) { return Each.At - Offset >= Table->Size; });
    if (isPointer(*Table)) {
      if (Replicas.empty() || Result.Plain.Buffers[Replicas.front().Buffer].Pointers.size() * Table->Element->Size !=
                                  Sizes[Replicas.front().Buffer])
        return Misfit();
      Replicas = Result.Plain.Buffers[Replicas.front().Buffer].Pointers;
    }
    if (any_of(Replicas, [&](const Pointer &Each) {
          return any_of(Multicasts, [&](const Multicast &Other) { return Other.Buffer == Each.Buffer; });
        }))
      return Misfit();
    Result.Plain.Buffers[Given.Buffer].Replicas = std::move(Replicas);
    return Error::success();
  }

  Expected<Pointer> alias(const Term &Value, const DataType &Element) {
    const Term *Link = &Value;
    const DataType *Unit = &Element;
    uint64_t Offset = 0;
    for (size_t Hops = 0; Hops <= Line.Arguments.size(); ++Hops) {
      const uint64_t Index = Link->Count;
      if (Index >= Line.Arguments.size() || !isPointer(*Target.Parameters[Index].Type))
        break;
      Offset = SaturatingMultiplyAdd(uint64_t(Link->Offset), Unit->Size, Offset);
      Link = &Line.Arguments[Index];
      Unit = Target.Parameters[Index].Type->Element;
      if (Link->What == Term::Kind::Alias)
        continue;
      if (Result.Plain.Arguments[Index].Pointers.empty())
        break;
      Pointer Address = Result.Plain.Arguments[Index].Pointers.front();
      if (Offset > Sizes[Address.Buffer] - Address.Offset)
        return createStringError(printTerm(Value) + " points past the end of that argument's buffer");
      Address.Offset += Offset;
      return Address;
    }
    return createStringError(printTerm(Value) + " must name an argument that has a buffer, counting from 0");
  }

  Error placeVariables() {
    Current = nullptr;
    for (const auto &Given : Line.Variables)
      if (none_of(Target.Variables, [&](const DeviceVariable &Each) { return namesEntity(Given.first, Each.Name); }))
        return createStringError("'" + Given.first + "' is not a __constant__ or __device__ variable without an " +
                                 "initialiser that '" + Target.Name + "' uses");
    for (const DeviceVariable &Each : Target.Variables) {
      const auto Given = find_if(Line.Variables, [&](const auto &Pair) { return namesEntity(Pair.first, Each.Name); });
      // A lone __device__ integer is a counter or a flag, which starts at zero.
      if (Given == Line.Variables.end() &&
          (Each.Type->Size > MaxSeededVariableBytes || (!Each.Constant && Each.Type->isInteger())))
        continue;
      Argument Made{Bytes(Each.Type->Size)};
      if (Given == Line.Variables.end()) {
        // Integers here are mostly sizes and indices, which have to stay small.
        const bool Small = holds(*Each.Type, [](const DataType &Part) { return Part.isInteger(); });
        seedElements(Made.Data, *Each.Type, {Small ? Term::Kind::Positive : Term::Kind::Data}, xxh3_64bits(Each.Name));
      } else if (Error Failure = place(Made, {Each.Name, Each.Type}, Given->second)) {
        return createStringError("variable '" + Each.Name + "': " + toString(std::move(Failure)));
      }
      Result.Plain.Variables.push_back({Each.Name, std::move(Made.Data)});
    }
    return Error::success();
  }

  const LaunchLine &Line;
  const Kernel &Target;
  Contents Fill;
  PreparedLaunch Result;
  std::vector<uint64_t> Sizes; ///< Of each buffer, with or without contents.
  std::vector<Multicast> Multicasts;
  const Parameter *Current = nullptr; ///< Null while variables are placed.
};

} // namespace

Expected<PreparedLaunch> prepareLaunch(const LaunchLine &Line, const Kernel &Target, Contents Fill) {
  return Preparation(Line, Target, Fill).run();
}

} // namespace memlift::checking
