// In: a kernel's PTX. Out: for each of its inputs, the values at which one of its comparisons changes its answer.
// These are hints: a wrong one costs a launch, and a missing one leaves a branch to the random trials.
#pragma once

#include "tool/verify/catalogue/Catalogue.h"

#include <map>
#include <memory>
#include <set>

namespace memlift::checking {

/// A number or pointer so many bytes into an argument, or into the variable of this name.
struct Input {
  std::string Variable;
  ArgumentPart Part;
  auto operator<=>(const Input &) const = default;
};

struct Comparand {
  Number Value;
  bool Equal = false; ///< It is tested for equality, and is not only a bound.
};

struct Comparands {
  std::map<Input, std::vector<Comparand>> OfValue;    ///< Those tested for equality first.
  std::map<Input, std::vector<Comparand>> OfContents; ///< For what a pointer points to.
  std::set<Input> Tables;                             ///< Those that are part of an address along with a loaded value.
};

class ComparandReader {
public:
  /// Text that is no PTX has no comparands.
  explicit ComparandReader(llvm::StringRef Ptx);
  ComparandReader(ComparandReader &&) noexcept;
  ~ComparandReader();

  void read(llvm::StringRef Kernel, Comparands &Into) const;

private:
  struct Parsed;
  std::unique_ptr<Parsed> Module;
};

} // namespace memlift::checking
