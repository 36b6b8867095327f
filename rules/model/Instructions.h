// Which bytes an access covers from its address, also inside an intrinsic or inline PTX.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

struct Instruction {
  const Expr *Address = nullptr; ///< An lvalue, a pointer, or a shared address as an integer.
  int64_t Bytes = 0, Align = 1;
  unsigned Lanes = 32; ///< Those whose address counts.

  // A wmma fragment has Bytes in each of its rows.
  unsigned FragmentRows = 0;
  const Expr *Stride = nullptr;
  int64_t StrideUnit = 0;
};

std::optional<Instruction> describeAccess(const Node &Access);

} // namespace memlift
