#include "tool/verify/Sums.h"

using namespace llvm;

namespace memlift::checking {

/// The one floating-point type that fills it, if there is one.
static std::optional<gpu::Sum::Type> elementOf(const DataType &Type) {
  using enum DataType::Kind;
  switch (Type.What) {
  case Half:
    return gpu::Sum::Type::Half;
  case BFloat:
    return gpu::Sum::Type::BFloat;
  case Float:
    return gpu::Sum::Type::Float;
  case Double:
    return gpu::Sum::Type::Double;
  case Array:
    return elementOf(*Type.Element);
  default:
    break;
  }
  std::set<std::optional<gpu::Sum::Type>> Members;
  uint64_t Filled = 0;
  for (const DataType::Field &Member : Type.Fields) {
    Members.insert(elementOf(*Member.Type));
    Filled += Member.Type->Size;
  }
  return Members.size() == 1 && Filled == Type.Size ? *Members.begin() : std::nullopt;
}

gpu::PossibleSums possibleSums(const PairedKernel &Subject, const PreparedLaunch &Given,
                               const std::set<std::string> &Unordered) {
  gpu::PossibleSums Result;
  if (!Subject.Original->AddsFloatsAtomically)
    return Result;
  for (const auto &[Index, Origin] : enumerate(Given.Origins))
    if (const std::optional<gpu::Sum::Type> Element = elementOf(*Origin.Element))
      Result.Buffers[Index] = {*Element, Unordered.contains(Given.Plain.Buffers[Index].Name)};
  for (const DeviceVariable &Each : Subject.Source->Variables)
    if (const std::optional<gpu::Sum::Type> Element = elementOf(*Each.Type))
      for (const std::string &Name : Subject.VariableNames.lookup(Each.Name))
        Result.Variables[Name] = {*Element, Unordered.contains(Each.Name)};
  return Result;
}

} // namespace memlift::checking
