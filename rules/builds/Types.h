// In: a rewrite. Out: what has to stay true of the types that a macro, an alias or a template argument chooses.
#pragma once

#include "rules/builds/Grounds.h"

namespace memlift {

class TypeConditions {
public:
  struct Typed {
    QualType Type;
    WrittenType Written;
  };

  explicit TypeConditions(Kernel &In) : Model(In.Model), Names(In.Values.constants()) {}

  /// Adds those for the accesses that the rewrite changes or moves.
  void addFor(const Grounds &Why);
  /// The chosen types that decide which function a call means.
  SmallVector<Typed, 2> choosersOf(const Frame &Called) const;
  /// It has to stay the type that it is.
  void pin(const Typed &Each);

  /// Named constants of the kernel that have to keep their values.
  llvm::SetVector<unsigned> Needed;

private:
  Typed typeOf(const Expr &Value, const Frame &In) const;
  Typed wholeTypeOf(const Expr &Place, const Frame &In) const;
  bool mayPart(const Typed &One, const Typed &Other) const;
  void keepAlike(const Typed &One, const Typed &Other, bool IsEnforced);
  void keepLayout(const Typed &Each);
  bool findsLoad(const Stmt &Code, const Frame &In) const;
  void keepUnconverted(const Typed &To, const Expr &Written, const Frame &In, bool IsEnforced);
  void keepFill(const Typed &To, const Expr &Arm, const Frame &In);
  void keepBlank(const Typed &To, const Expr *Fill);
  void keepPointers(ArrayRef<const Node *> Changed);
  void keepWrittenIn(const Stmt *Code, const Frame &In);
  void addBases(const CXXRecordDecl *Class, const CXXRecordDecl &Wanted, SmallVectorImpl<Typed> &All) const;
  void pinElement(Typed Each);

  const KernelModel &Model;
  Constants &Names;
};

} // namespace memlift
