#include "rules/model/Model.h"

#include "rules/model/Lowering.h"

namespace memlift {

std::string Object::name() const {
  if (Decl)
    return "'" + Decl->getNameAsString() + "'";
  return Where == Space::Local ? "a temporary" : "memory behind a pointer that cannot be traced";
}

bool Node::touches(Space Where) const {
  return llvm::any_of(Targets, [&](const Object *Memory) { return Memory->Where == Where; });
}

bool Node::onlyTouches(Space Where) const {
  return isAccess() && llvm::all_of(Targets, [&](const Object *Memory) { return Memory->Where == Where; });
}

const Node *Node::enclosingLoop() const {
  const Node *Outer = Parent;
  while (Outer && !Outer->repeats(*this))
    Outer = Outer->Parent;
  return Outer;
}

const Node *Node::statementIn(const Frame &Host) const {
  const Node *Outer = this;
  while (Outer && !(Outer->Statement && Outer->In == &Host))
    Outer = Outer->Parent;
  return Outer;
}

SourceLocation Node::location() const {
  const SourceManager &Sources = In->Function->getASTContext().getSourceManager();
  for (const Node *Outer = this; Outer; Outer = Outer->Parent) {
    if (!Outer->Source || Outer->Source->getBeginLoc().isInvalid())
      continue;
    const SourceLocation Where = Sources.getFileLoc(Outer->Source->getBeginLoc());
    if (!Sources.isInSystemHeader(Where))
      return Where;
  }
  return In->Function->getLocation();
}

KernelModel::KernelModel(const FunctionDecl &Kernel, bool RestrictParameters) {
  Frames.push_back({&Kernel});
  Lowering(*this, RestrictParameters).run();
  for (const Node &Access : Nodes)
    if (Access.What == Node::Write)
      for (const Object *Memory : Access.Targets)
        Writes[Memory].push_back(&Access);
}

const Expr *KernelModel::bare(const Expr &Place) {
  const auto *Cast = dyn_cast<CastExpr>(Place.IgnoreParens());
  return Cast && Cast->getCastKind() == CK_NoOp ? bare(*Cast->getSubExpr()) : Place.IgnoreParens();
}

ArrayRef<const Node *> KernelModel::writesOf(const Object &Local) const {
  const auto Found = Writes.find(&Local);
  return Found == Writes.end() ? ArrayRef<const Node *>() : Found->second;
}

} // namespace memlift
