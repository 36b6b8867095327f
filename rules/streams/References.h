// Elements that a function's text names, and that the functions which it calls may access by reference.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

struct HostPlace {
  const Expr *Written;
  Span Nodes; ///< Those that compute it.
};

/// The lvalue of Host that the access touches all of: its own, or an argument that is handed down by reference.
std::optional<HostPlace> placeIn(const KernelModel &Model, const Frame &Host, const Node &Access);

/// Whether these accesses, which have one such place, are all that is done with it, and the first is made whenever the
/// place is evaluated. A copy of the element then serves as well.
bool isOnlyAccessed(const KernelModel &Model, const Frame &Host, ArrayRef<const Node *> Accesses);

} // namespace memlift
