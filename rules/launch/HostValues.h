// In: a launch. Out: whether its arguments can be worked out twice, or in another order.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

/// Whether its bytes have the same value if they are worked out once more, among the arguments.
bool bytesRepeat(const CallExpr &Launch, const FunctionDecl &Owner);

/// Whether an argument of the runtime's function may change the array or the configuration that Pointer, another, is
/// to. The rewritten launch copies those while the arguments are worked out.
bool changesPointee(const CallExpr &Launch, const Expr *Pointer);

} // namespace memlift
