// In: a kernel. Out: what its `// memlift-multicast: mc maps peers[0..world)` lines say, or why one cannot be read.
#pragma once

#include "rules/model/Model.h"

namespace memlift::multimem {

/// A kernel parameter, or a member of one that is passed by value.
struct Path {
  const ParmVarDecl *Root = nullptr;
  uint64_t Offset = 0; ///< In bytes.
  QualType Type;
  std::string Text;
};

struct Annotation {
  Path Address, Table;
  Path Bound;        ///< It has no Root if it is a constant.
  int64_t Count = 0; ///< That constant.
  SourceLocation Where;
};

OrReason<std::vector<Annotation>> readAnnotations(const FunctionDecl &Kernel);

} // namespace memlift::multimem
