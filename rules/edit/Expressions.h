// The user's expressions, respelled for a new place. Each must have a range.
#pragma once

#include "rules/model/SourceText.h"

namespace memlift {

/// As it is written.
std::string textOf(const SourceText &Source, const Stmt &Written);

/// Text that is true when the condition has the value Holds.
std::string spellCondition(const SourceText &Source, const Expr &Condition, bool Holds);

/// In the user's words for it, where those can be found, so that it follows a change of an alias or a macro.
std::string spellTypeOf(const VarDecl &Variable);
std::string spellTypeOf(const Expr &Value, const Frame &In);

/// A variable's initial value, as an expression of the variable's own type.
std::string spellAs(const SourceText &Source, const Expr &Value, const VarDecl &Variable);

/// A zero of the variable's type. Unless the variable is used elsewhere it is named, which keeps nvcc from warning.
std::string spellZero(const VarDecl &Variable, bool UsedElsewhere);

/// The operands of `a, b`, each to become a statement.
SmallVector<std::string, 2> spellSteps(const SourceText &Source, const Expr &Step);

/// The expression, in parentheses if it has an operator that binds loosely.
std::string spellOperand(const SourceText &Source, const Expr &Operand);

} // namespace memlift
