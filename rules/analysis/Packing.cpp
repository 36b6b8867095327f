#include "rules/analysis/Packing.h"

namespace memlift {

bool isPacked(const Expr &Place) {
  const Expr *Bare = Place.IgnoreParenImpCasts();
  if (const auto *Element = dyn_cast<ArraySubscriptExpr>(Bare))
    return Element->getBase()->IgnoreParenImpCasts()->getType()->isArrayType() && isPacked(*Element->getBase());
  const auto *Member = dyn_cast<MemberExpr>(Bare);
  const auto *Field = Member ? dyn_cast<FieldDecl>(Member->getMemberDecl()) : nullptr;
  return Field &&
         (Field->isBitField() || Field->hasAttr<PackedAttr>() || Field->getParent()->hasAttr<PackedAttr>() ||
          Field->getParent()->hasAttr<MaxFieldAlignmentAttr>() || (!Member->isArrow() && isPacked(*Member->getBase())));
}

bool isOwnMember(const Expr &Place) {
  const auto *Member = dyn_cast<MemberExpr>(Place.IgnoreParenImpCasts());
  const ValueDecl *Field = Member ? Member->getMemberDecl() : nullptr;
  return Field && !Field->getASTContext().getSourceManager().isInSystemHeader(Field->getLocation());
}

} // namespace memlift
