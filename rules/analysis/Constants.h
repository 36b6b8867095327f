// The numbers that a kernel has by name, and that another build may change: macros, constants, enumerators, template
// parameters, and the sizes of named types.
#pragma once

#include "rules/analysis/Names.h"
#include "rules/analysis/WrittenType.h"

namespace memlift {

struct NamedConstant {
  std::string Text; ///< An operand that has its value in the scope's function, if CanName.
  int64_t Value = 0;
  bool CanName = false;
  bool IsTruth = false;                    ///< Text is a condition, and holds.
  SmallVector<const NamedDecl *, 1> Needs; ///< What Text names of the function's own.
  SourceLocation Where;
  bool IsSize = false; ///< It is a factor of a tile's length or of a loop's step, so it is positive in any build.
};

class Constants {
public:
  /// Scope is the frame in whose text the constants are to be named.
  Constants(const KernelModel &Model, const Frame &Scope);

  const NamedConstant &operator[](unsigned Number) const { return All[Number]; }
  const Frame &scope() const { return Scope; }

  /// A constant expression is a named constant, stands for another expression, or is made of its operands.
  struct Meaning {
    std::optional<unsigned> Named;
    const Expr *StandsFor = nullptr;
    const Frame *In = nullptr;
  };
  Meaning meaningOf(const Expr &Constant, const Frame *In);
  /// Whether a named constant has any part in it.
  bool hasNames(const Stmt &Constant, const Frame *In);

  /// These make a named constant of a whole expression, of a type's size, of an integer type's sign and width, and of
  /// a type being trivially copyable.
  unsigned whole(const Expr &Constant, const Frame *In);
  unsigned sizeOf(QualType Type, WrittenType Written);
  unsigned kindOf(QualType Integer, WrittenType Written);
  unsigned plainnessOf(QualType Type, WrittenType Written);
  unsigned add(const NamedConstant &Constant);

private:
  Meaning meaningOf(const DeclRefExpr &Name, const Frame *In);
  bool canName(const Stmt &Constant, const Frame *In, NamedConstant &Into) const;
  bool canName(ArrayRef<Mention> Names, bool InScope, NamedConstant &Into) const;
  NamedConstant describe(const Expr &Constant, StringRef Text) const;
  NamedConstant describe(QualType Type, WrittenType Written) const;
  void markSizes(const Expr *Product, const Frame *In);

  const ASTContext &Context;
  const Frame &Scope;
  std::deque<NamedConstant> All;
};

} // namespace memlift
