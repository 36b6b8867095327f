// In: how further runs of the original differ from its first, and how a rewrite does. Out: whose doing that is.
// Floating-point atomics round differently in each order, so their sums can only be held to the original's own spread.
#pragma once

#include "tool/verify/gpu/Bundle.h"

namespace memlift::gpu {

/// How far apart two arrays of floating-point numbers are.
struct Gap {
  Sum Kind;
  double Distance = 0; ///< The largest between two elements. It is infinite if one is not finite and the other differs.
  double Scale = 0;    ///< The largest finite magnitude in the first array.
};

Gap measureGap(Sum Kind, llvm::ArrayRef<uint8_t> First, llvm::ArrayRef<uint8_t> Second);

/// A buffer or variable whose bytes are not those after the original's first run.
struct Difference {
  size_t Place = 0; ///< Counts through the buffers, and then the variables.
  std::string Name, InWords;
  std::optional<Gap> AsNumbers; ///< If it may hold sums.
};

class Spread {
public:
  /// From the mildest to the gravest.
  enum class Fit {
    Within,
    NoYardstick, ///< It may be rounding, but the original kept to one order. That holds for any rewrite.
    Beyond,      ///< It may be rounding, but is more than the original's.
    Wrong,
  };
  struct Judgement {
    Fit What = Fit::Within;
    std::string Reason;
    double Share = -1; ///< Of what is allowed, if it is within that.
    bool operator<(const Judgement &Other) const { return std::pair(What, Share) < std::pair(Other.What, Other.Share); }
  };

  /// Takes a further run of the original.
  void add(llvm::ArrayRef<Difference> Own);
  /// Unless it is empty, how the original differs from itself by more than rounding.
  const std::string &unsteadiness() const { return Unsteadiness; }
  /// The gravest that a run of a rewrite earns.
  Judgement judge(llvm::ArrayRef<Difference> Found) const;

private:
  Judgement judge(const Difference &Found) const;

  std::map<size_t, double> Widest; ///< By Difference::Place, for those that varied.
  std::string Unsteadiness;
  unsigned Runs = 1;
};

} // namespace memlift::gpu
