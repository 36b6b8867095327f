// The name of an architecture, and the GPUs that code for it runs on.
#pragma once

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace memlift {

/// An architecture such as sm_90a.
struct Target {
  unsigned Number = 80;
  std::string Suffix; ///< `a` for that GPU alone, and `f` for its family.

  static std::optional<Target> parse(llvm::StringRef Name) {
    Target Result;
    if (!Name.consume_front("sm_") || Name.consumeInteger(10, Result.Number) || Result.Number < 10 ||
        !llvm::is_contained({"", "a", "f"}, Name))
      return std::nullopt;
    Result.Suffix = Name.str();
    return Result;
  }

  std::string name() const { return "sm_" + std::to_string(Number) + Suffix; }
  auto operator<=>(const Target &) const = default;

  /// Gpu is 90 for sm_90.
  bool cubinRunsOn(unsigned Gpu) const {
    return Suffix == "a" ? Gpu == Number : Gpu >= Number && Gpu / 10 == Number / 10;
  }
  bool ptxRunsOn(unsigned Gpu) const { return Suffix.empty() ? Gpu >= Number : cubinRunsOn(Gpu); }
};

} // namespace memlift
