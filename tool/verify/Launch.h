// A launch as plain data, which the CPU executor and the GPU runner can both run.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace memlift {

using Bytes = std::vector<uint8_t>;

struct Dim3 {
  unsigned X = 1, Y = 1, Z = 1;
  uint64_t volume() const { return uint64_t(X) * Y * Z; }
  bool divides(const Dim3 &Whole) const { return volume() && !(Whole.X % X) && !(Whole.Y % Y) && !(Whole.Z % Z); }
  bool operator==(const Dim3 &) const = default;
};

constexpr unsigned MaxClusterBlocks = 16;

/// Eight bytes, At bytes into an argument or buffer, that the device fills with an address.
struct Pointer {
  uint64_t At = 0;
  unsigned Buffer = 0; ///< Index into Launch::Buffers.
  int64_t Offset = 0;  ///< Bytes past the first byte of that buffer.
};

/// One allocation in global memory. Any access outside Data is out of bounds.
struct Buffer {
  std::string Name; ///< For messages: the parameter that points to it.
  Bytes Data;
  unsigned Skew = 0; ///< Data starts this many bytes past a 256-byte boundary.
  std::vector<Pointer> Pointers;
  /// If set, this is a multicast address with no Data of its own, and these are the places that it maps.
  std::optional<std::vector<Pointer>> Replicas;
};

struct Argument {
  Bytes Data;
  std::vector<Pointer> Pointers;
};

/// The initial bytes of a `__device__` or `__constant__` variable that has no initialiser.
struct Variable {
  std::string Name; ///< Demangled, and without nvcc's `_INTERNAL_` namespace, so that it is the same in both modules.
  Bytes Data;
};

/// What a version's host code adds to a launch line, where the kernel's last parameter is one of memlift.cuh's.
struct Relaunch {
  enum class Parameter : uint8_t {
    None,
    Tiles,  ///< `dynamic_shared`, which holds nothing.
    Stages, ///< `dynamic_stages`, which holds the line's bytes.
  };
  Parameter Gained = Parameter::None;
  unsigned TileBytes = 0; ///< They stand in for the line's.
  unsigned Stages = 1;    ///< The line's bytes are given this many times, if that is at most Room.
  unsigned Room = 0;
  bool OptsIn = false; ///< To more than the default limit.

  unsigned sharedBytes(unsigned Own) const {
    const uint64_t All = (uint64_t(Own) + 127) / 128 * 128 * Stages;
    return Gained == Parameter::Tiles ? TileBytes : Stages > 1 && All <= Room ? All : Own;
  }
  /// Empty if there is none.
  Bytes lastArgument(unsigned Own) const {
    if (Gained != Parameter::Stages)
      return Bytes(Gained == Parameter::Tiles);
    return {uint8_t(Own), uint8_t(Own >> 8), uint8_t(Own >> 16), uint8_t(Own >> 24)};
  }
};

struct Launch {
  std::string Text; ///< As it would stand after `// memlift-launch:`.
  Dim3 Grid, Block;
  unsigned SharedBytes = 0;
  std::vector<Argument> Arguments;
  std::vector<Buffer> Buffers;
  std::vector<Variable> Variables;
  /// If not 0, only so many blocks run, rounded up to whole clusters. A GPU cannot do that.
  uint64_t FirstBlocks = 0;
  std::optional<Dim3> Cluster; ///< As the host sets it with a launch attribute.

  bool usesMulticast() const {
    return std::ranges::any_of(Buffers, [](const Buffer &Each) { return Each.Replicas.has_value(); });
  }
};

} // namespace memlift
