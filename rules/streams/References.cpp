#include "rules/streams/References.h"

#include "rules/analysis/Definitions.h"

namespace memlift {
namespace {

/// One function on an element's way down.
struct Hop {
  const Expr *Name;    ///< A reference parameter, or `this`.
  const Node *Binding; ///< The write that gives it the argument.
};

/// The parameter or `this` behind an lvalue that is all of what that refers to, or its only member.
const Expr *nameBehind(const Expr &Place) {
  const Expr *Bare = Place.IgnoreParenImpCasts();
  const auto *Member = dyn_cast<MemberExpr>(Bare);
  const auto *Unary = dyn_cast<UnaryOperator>(Bare);
  if (Member || (Unary && Unary->getOpcode() == UO_Deref)) {
    const Expr &Base = *(Member ? Member->getBase() : Unary->getSubExpr())->IgnoreParenImpCasts();
    return isa<CXXThisExpr>(Base) ? &Base : Member && !Member->isArrow() ? nameBehind(Base) : nullptr;
  }
  const auto *Name = dyn_cast<DeclRefExpr>(Bare);
  return isa<CXXThisExpr>(Bare) ||
                 (Name && isa<ParmVarDecl>(Name->getDecl()) && Name->getDecl()->getType()->isLValueReferenceType())
             ? Bare
             : nullptr;
}

/// Innermost first. Null if the access is not to something that Host has handed down.
std::optional<SmallVector<Hop, 2>> hopsOf(const KernelModel &Model, const Frame &Host, const Node &Access) {
  SmallVector<Hop, 2> Hops;
  const Expr *Place = Access.Place;
  for (const Frame *In = Access.In; Place && In != &Host; In = In->Caller) {
    const Expr *Name = nameBehind(*Place);
    const Node *Read = Name ? Model.hiddenReadOf(*Name, *In) : nullptr;
    if (!Read || Read->Targets[0]->Owner != In || Read->Targets[0]->Where != Space::Local)
      return std::nullopt;
    Hops.push_back({Name, &birthOf(Model, *Read->Targets[0])});
    Place = Hops.back().Binding->Value;
  }
  return Place ? std::optional(Hops) : std::nullopt;
}

/// Whether the code names the same thing as Name anywhere but in Known. A result that nobody takes is no use.
bool hasOtherUse(const Stmt *Code, const Expr &Name, ArrayRef<const Expr *> Known, bool DropsResult) {
  if (!Code || llvm::is_contained(Known, Code))
    return false;
  const auto *Return = dyn_cast<ReturnStmt>(Code);
  if (Return && DropsResult && Return->getRetValue() && Return->getRetValue()->isGLValue() &&
      nameBehind(*Return->getRetValue()))
    return false;
  const auto *Own = dyn_cast<DeclRefExpr>(&Name), *Other = dyn_cast<DeclRefExpr>(Code);
  if (Own ? Other && Other->getDecl() == Own->getDecl() : isa<CXXThisExpr>(Code))
    return true;
  return llvm::any_of(Code->children(), [&](const Stmt *Part) { return hasOtherUse(Part, Name, Known, DropsResult); });
}

} // namespace

std::optional<HostPlace> placeIn(const KernelModel &Model, const Frame &Host, const Node &Access) {
  const auto Hops = hopsOf(Model, Host, Access);
  if (!Hops)
    return std::nullopt;
  if (Hops->empty())
    return HostPlace{Access.Place, Access.Address};
  const Node &Binding = *Hops->back().Binding;
  const Expr &Argument = *Binding.Value->IgnoreParenImpCasts();
  if (!Argument.isLValue() || !Binding.Value->isLValue() ||
      Model.context().getTypeSizeInChars(Argument.getType()).getQuantity() != Access.Size)
    return std::nullopt;
  return HostPlace{Binding.Value, Binding.Operand};
}

bool isOnlyAccessed(const KernelModel &Model, const Frame &Host, ArrayRef<const Node *> Accesses) {
  SmallVector<Hop> All;
  for (const Node *Access : Accesses)
    llvm::append_range(All, *hopsOf(Model, Host, *Access));
  if (All.empty())
    return true;
  const auto Names = llvm::to_vector(llvm::map_range(All, std::mem_fn(&Hop::Name)));
  const Node &Outermost = *All.back().Binding;
  // A copy that is only read is const, which a parameter that is not would not take.
  const bool Writes = llvm::any_of(Accesses, [](const Node *Each) { return Each->What == Node::Write; });
  if (!runsOnceIn(Model, *Accesses.front(), *Outermost.Parent) ||
      (!Writes && !Outermost.Value->getType().isConstQualified()))
    return false;
  return llvm::none_of(All, [&](const Hop &Each) {
    const Node &Call = *Each.Binding->Parent;
    const auto *Statement = dyn_cast_or_null<Expr>(Call.Parent->Statement);
    const bool DropsResult = Statement && Statement->IgnoreImplicit() == Call.Source;
    const FunctionDecl &Function = *Call.Callee->Function;
    const auto *Constructor = dyn_cast<CXXConstructorDecl>(&Function);
    return hasOtherUse(Function.getBody(), *Each.Name, Names, DropsResult) ||
           (Constructor && llvm::any_of(Constructor->inits(), [&](const CXXCtorInitializer *Part) {
              return hasOtherUse(Part->getInit(), *Each.Name, Names, false);
            }));
  });
}

} // namespace memlift
