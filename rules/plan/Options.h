// What a caller can ask of the rules.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace memlift {

/// Asks for a value of a knob. A site that cannot have it is refused, with the reason.
struct Setting {
  std::string Knob, Value;
  std::string Rule; ///< If empty, every rule that has the knob.
  std::string File; ///< With Line, a finding's place. If empty, every site.
  unsigned Line = 0;
  auto operator<=>(const Setting &) const = default;
};

struct PlanOptions {
  unsigned Arch = 80;             ///< 80 for sm_80.
  std::vector<std::string> Rules; ///< The enabled rules, by full name.
  bool Eager = false;             ///< Sites with no predicted gain become fixable.
  bool Unsafe = false;            ///< Sites that rest on a named assumption become fixable.
  std::string Kernel;             ///< If not empty, only kernels with this plain or qualified name.
  /// If not empty, all kernels but those with these unqualified names count as code that memlift cannot see.
  std::set<std::string> Only;
  std::optional<unsigned> Stages; ///< From 2 to MaxStages.
  std::vector<Setting> Settings;  ///< A later one wins.
  /// The GPU whose resident blocks count, where it may be newer than Arch: 86 for `-arch=compute_80 -code=sm_86`.
  std::optional<unsigned> Machine;
  bool RestrictParameters = false; ///< As nvcc's `--restrict`: every pointer parameter of a kernel is `__restrict__`.
  /// A site goes to the first rule that takes it, and a knob that no setting names keeps its plainest value.
  bool Simplest = false;
  std::set<unsigned> OtherMachines; ///< The same code is built for these too, so a rewrite may lose on none of them.
  /// Kernels that another source of the build names, each with that source. Nothing if only one file is in sight.
  std::optional<std::map<std::string, std::string>> NamedElsewhere;
};

constexpr unsigned MaxStages = 8;

} // namespace memlift
