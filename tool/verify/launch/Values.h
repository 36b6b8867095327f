// Values of a device type as bytes: seeded, written from a number, and described in a report.
#pragma once

#include "tool/verify/launch/LaunchLine.h"

namespace memlift::checking {

/// Stores a number in a scalar, or in the bit-field Place, of an object whose bytes start at Object.
void storeNumber(uint8_t *Object, const DataType::Field &Place, const Number &Value);

/// Fills whole elements as the builder says. But for a permutation, an element depends only on Seed and its index,
/// so a shorter buffer is a prefix of a longer one.
void seedElements(llvm::MutableArrayRef<uint8_t> Data, const DataType &Element, const Term &Builder, uint64_t Seed);

/// The scalar that holds one byte of an array of Element.
struct Scalar {
  std::string Path; ///< Such as "[3].x".
  std::string Value;
  bool IsNaN = false;
};
Scalar scalarAt(llvm::ArrayRef<uint8_t> Data, const DataType &Element, uint64_t Offset);

/// Whether the type, or any member at any depth, satisfies the test. Pointers are not followed.
bool holds(const DataType &Type, llvm::function_ref<bool(const DataType &)> Test);

} // namespace memlift::checking
