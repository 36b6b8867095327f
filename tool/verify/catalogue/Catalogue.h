// In: the device-side AST of one translation unit.
// Out: its kernels, with what it takes to launch them: parameter layouts, launch lines, launch sites and hints.
// These are plain values, so nothing outside this folder includes Clang's headers.
#pragma once

#include "rules/Finding.h"
#include "tool/verify/Launch.h"
#include "tool/verify/launch/Expression.h"

#include "llvm/ADT/StringSet.h"

#include <deque>
#include <optional>
#include <set>

namespace memlift::checking {

/// The layout of a type on the device.
struct DataType {
  /// Opaque is `void`, an incomplete type, or anything else that is only bytes to us.
  enum class Kind { Opaque, Bool, Signed, Unsigned, Half, BFloat, Float, Double, Pointer, Record, Array };
  struct Field {
    std::string Name;
    const DataType *Type = nullptr;
    uint64_t BitOffset = 0;
    unsigned BitWidth = 0; ///< Only for a bit-field.
  };

  Kind What = Kind::Opaque;
  std::string Name; ///< Canonical, without qualifiers.
  uint64_t Size = 1;
  const DataType *Element = nullptr; ///< Of a pointer or array.
  uint64_t Count = 0;                ///< Of an array.
  std::vector<Field> Fields;         ///< Bases first. Of a union, only the first member.
  std::vector<int64_t> Enumerators;
  bool Restrict = false;

  bool isInteger() const { return What == Kind::Signed || What == Kind::Unsigned; }
  bool isFloat() const { return What >= Kind::Half && What <= Kind::Double; }
  bool isAggregate() const { return What == Kind::Record || What == Kind::Array; }
  /// The members of an aggregate, in the order of a braced list.
  uint64_t members() const { return What == Kind::Array ? Count : Fields.size(); }
  Field member(uint64_t Index) const {
    return What == Kind::Array ? Field{"", Element, Index * Element->Size * 8} : Fields[Index];
  }
};

struct Parameter {
  std::string Name;
  const DataType *Type = nullptr;
  /// Bounds a tile loop that has no guard for a partial tile.
  bool CountsWholeTiles = false;
  unsigned AssumedAlignment = 0; ///< In bytes, by `__builtin_assume_aligned`.
};

struct Tile {
  std::vector<uint64_t> Extents; ///< Empty for dynamic shared memory.
  uint64_t Bytes = 0;            ///< 0 for dynamic shared memory.
};

/// A `__constant__` or `__device__` variable with no initialiser, which the host is expected to fill.
struct DeviceVariable {
  std::string Name; ///< Qualified, without unnamed namespaces.
  const DataType *Type = nullptr;
  bool Constant = false;
};

/// The parts of a launch in host code that are constant, for one chain of its callers.
struct LaunchSite {
  std::optional<Dim3> Grid, Block, Cluster;
  /// Whether the block, and whether all of it, stands at the launch itself. What comes from a caller or an assignment
  /// may be meant for another branch.
  bool BlockIsDirect = false, IsDirect = false;
  std::optional<int64_t> SharedBytes;
  std::vector<std::optional<int64_t>> Arguments;
  /// The block's threads in words that the kernel's definition can use, and that hold in every build. It may be empty.
  std::string Threads;
  std::string SharedText; ///< The bytes as they are written, or the stage's that `memlift::shared_bytes` is given.
  /// Of `dynamic_stages`: the bytes of a stage that the kernel is told of, and their text.
  std::optional<int64_t> StageBytes;
  std::string StageText;
  bool AsksHeader = false; ///< The bytes come from `memlift::shared_bytes` for this kernel.
  bool OptsIn = false;     ///< That, or the unit's own call, raises the kernel's limit on dynamic shared memory.
  bool operator==(const LaunchSite &) const = default;
};

struct TemplateArgument {
  std::string Spelling;
  std::optional<int64_t> Value;
};

/// An argument, or the member that is so many bytes into it.
struct ArgumentPart {
  size_t Argument = 0;
  uint64_t Offset = 0;
  auto operator<=>(const ArgumentPart &) const = default;
};

/// What a `// memlift-multicast:` line says.
struct MulticastMapping {
  ArgumentPart Address, Table;
  std::optional<ArgumentPart> Bound;
  int64_t Count = 0; ///< If there is no Bound.
};

/// One instantiation of a `__global__` function.
struct Kernel {
  std::string Name; ///< Qualified, without unnamed namespaces or template arguments.
  std::vector<TemplateArgument> TemplateArguments;
  std::string Symbol; ///< By Clang.
  Location Where;
  std::vector<Parameter> Parameters;
  std::vector<LaunchSite> Sites;
  bool BlocksAreFixed = false; ///< The unit launches it, and with no blocks but constant ones.
  std::vector<MulticastMapping> Multicasts;
  /// What its last parameter asks for, if that is one of memlift.cuh's. It is then not among Parameters.
  Relaunch Wants;

  // About its body and all that the body calls.
  std::vector<Tile> Tiles;
  std::vector<DeviceVariable> Variables;
  std::set<int64_t> Constants;
  /// The conditions of `__builtin_assume`, over the names `blockDim_x`, `gridDim_x` and `argument_0`.
  std::vector<std::string> Assumptions;
  bool HasOpaqueAssumption = false; ///< One that could not be put in those terms.
};

struct LaunchComment {
  Location Where;
  std::string Text;
  /// In a header or under `#if`, where the kernel it names may be absent from this translation unit.
  bool MayBeUnused = false;
  std::string Namespace{}; ///< The one that it stands in, spelled as in Kernel::Name.
};

} // namespace memlift::checking

namespace memlift {

struct KernelCatalogue {
  std::deque<checking::DataType> Types; ///< Owns every DataType.
  std::vector<checking::Kernel> Kernels;
  /// Every `__global__` function and template outside system headers, even one that Clang could not instantiate.
  llvm::StringMap<Location> Declared;
  std::vector<checking::LaunchComment> Comments;
  checking::Scope Names; ///< What the identifiers in those comments stand for.
  llvm::StringSet<> UserFiles;
};

} // namespace memlift
