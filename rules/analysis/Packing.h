// Lvalues whose place in memory a struct decides.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

/// Whether the lvalue is a bit-field or lies in a packed struct, so that its type says nothing of its alignment.
bool isPacked(const Expr &Place);

/// Whether it is a member of one of the user's structs, which another build may give other members.
bool isOwnMember(const Expr &Place);

} // namespace memlift
