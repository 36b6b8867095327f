// The numbers that a kernel has by name, and that another build may change: macros, constants, enumerators, template
// parameters, and the sizes of named types.
#pragma once

#include "rules/model/Names.h"
#include "rules/model/WrittenType.h"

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

/// The value that Clang finds for an integer expression of up to 64 bits, in this build.
std::optional<llvm::APSInt> integerOf(const KernelModel &Model, const Expr &Source);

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
  unsigned alignmentOf(QualType Type, WrittenType Written);
  /// These are conditions: that a type is this build's, that two are one, that a conditional with a fill has the first
  /// type, and that a member has its place in a struct of this size.
  unsigned identityOf(QualType Type, WrittenType Written);
  unsigned likenessOf(QualType Type, WrittenType Written, QualType Other, WrittenType OtherWritten);
  unsigned roomOf(QualType Type, WrittenType Written, QualType Fill, WrittenType FillWritten);
  unsigned placeOf(const FieldDecl &Field, QualType Class, WrittenType Written);
  /// A constant of a type, or else, if that cannot be named, the type's identity.
  unsigned orIdentity(unsigned Number, QualType Type, WrittenType Written);
  unsigned add(const NamedConstant &Constant);

private:
  Meaning findMeaning(const Expr &Constant, const Frame *In);
  bool findNames(const Stmt &Constant, const Frame *In);
  Meaning meaningOf(const DeclRefExpr &Name, const Frame *In);
  bool canName(const Stmt &Constant, const Frame *In, NamedConstant &Into) const;
  bool canName(ArrayRef<Mention> Names, bool InScope, NamedConstant &Into) const;
  bool canName(QualType Canonical) const;
  bool isHidden(const NamedDecl &Declared) const;
  bool isDefinedInScope(StringRef Macro, SourceLocation Use) const;
  unsigned condition(NamedConstant Of, const llvm::Twine &Text, const NamedConstant *With = nullptr);
  NamedConstant describe(const Expr &Constant, StringRef Text) const;
  NamedConstant describe(QualType Type, WrittenType Written) const;
  void markSizes(const Expr *Product, const Frame *In);

  const KernelModel &Model;
  const ASTContext &Context;
  const Frame &Scope;
  std::deque<NamedConstant> All;
  llvm::StringMap<SmallVector<unsigned, 1>> ByText;
  llvm::DenseMap<std::pair<const Stmt *, const Frame *>, Meaning> Meanings;
  llvm::DenseMap<std::pair<const Stmt *, const Frame *>, bool> HasNames;
};

} // namespace memlift
