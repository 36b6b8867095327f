#include "rules/model/Model.h"

#include "rules/model/Lowering.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

namespace memlift {
namespace {

thread_local bool HasBudget = false;

struct OverBudget : std::exception {
  explicit OverBudget(const KernelModel &Model) : Model(&Model) {}
  const KernelModel *Model;
};

} // namespace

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
  for (const Node *Step : Nodes) {
    if (Step->Target)
      Jumps[Step->Target].push_back(Step);
    if (Step->What == Node::Write)
      for (const Object *Memory : Step->Targets)
        Writes[Memory].push_back(Step);
  }
}

void KernelModel::giveUp() const {
  if (HasBudget)
    throw OverBudget(*this);
}

const KernelModel *withinBudget(llvm::function_ref<void()> Work) {
  const llvm::SaveAndRestore Enforced(HasBudget, true);
  try {
    Work();
    return nullptr;
  } catch (const OverBudget &Stopped) {
    return Stopped.Model;
  }
}

Reason overBudget() {
  return {
      llvm::formatv("analysing the kernel takes more than memlift's budget of {0} million steps; split it, or write "
                    "its repeated statements as a loop",
                    StepBudget / 1'000'000)};
}

const Expr *KernelModel::bare(const Expr &Place) {
  const auto *Cast = dyn_cast<CastExpr>(Place.IgnoreParens());
  return Cast && Cast->getCastKind() == CK_NoOp ? bare(*Cast->getSubExpr()) : Place.IgnoreParens();
}

ArrayRef<const Node *> KernelModel::writesOf(const Object &Local) const {
  const auto Found = Writes.find(&Local);
  return Found == Writes.end() ? ArrayRef<const Node *>() : Found->second;
}

ArrayRef<const Node *> KernelModel::jumpsTo(const Node &Target) const {
  const auto Found = Jumps.find(&Target);
  return Found == Jumps.end() ? ArrayRef<const Node *>() : Found->second;
}

} // namespace memlift
