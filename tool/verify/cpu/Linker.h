// Gathers what a kernel can reach, and gives each function and variable its address.
#pragma once

#include "tool/verify/cpu/Kernel.h"

#include <unordered_map>

namespace memlift::cpu {

class Linker {
public:
  Linker(const PtxFile &File, LeastAligned Least) : File(File), Least(Least) {}
  Kernel link(const Routine &Entry);

  Slot constant(uint64_t Value);
  /// The address of a global, constant or shared variable in its own space, if it is defined in this file.
  std::optional<Slot> variable(const Declaration &Variable);
  /// The address of the shared memory that the driver sets aside for cooperative groups.
  Slot reservedShared();
  /// The address of a function that has a body.
  std::optional<uint64_t> function(llvm::StringRef Name);
  void refuse(const llvm::Twine &Why);

  const PtxFile &File;
  Kernel Result;

private:
  Slot newConstant(uint64_t Value);
  std::optional<uint64_t> global(const Declaration &Variable);
  std::optional<uint64_t> initialValue(const Term &Element, Type Ty);
  void initialise(size_t Index);
  void layOutParameters(const Routine &Entry);
  void layOutShared();
  void survey();

  LeastAligned Least;
  std::unordered_map<uint64_t, Slot> Constants;
  llvm::StringMap<uint64_t> Functions;
  // A declaration is known by where its name stands in the text, which also gives the order of declaration.
  std::map<const char *, std::pair<Declaration, Slot>> Shared;
  llvm::DenseMap<const char *, uint64_t> GlobalAddresses;
  std::vector<Declaration> Globals;
  uint64_t GlobalBytes = 0;
  std::optional<Slot> Reserved;
};

/// The bits of a literal as an operand of the given type.
std::optional<uint64_t> literalBits(const Term &Literal, Type Ty);

} // namespace memlift::cpu
