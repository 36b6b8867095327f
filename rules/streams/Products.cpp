// In straight code nvcc fuses one trip's product with the next trip's sum, and between the trips of a loop it cannot.
#include "rules/streams/ThreadLoop.h"

namespace memlift {
namespace {

class Products {
public:
  Products(const KernelModel &Model, const Node &Loop) : Model(Model), Loop(Loop) {}

  /// A sum in the code that takes a product of the trip before.
  const Expr *findSum(const Stmt *Code, const Frame &In) {
    if (!Code)
      return nullptr;
    const auto *Sum = dyn_cast<BinaryOperator>(Code);
    if (Sum && Sum->getType()->isFloatingType() &&
        llvm::is_contained({BO_Add, BO_Sub, BO_AddAssign, BO_SubAssign}, Sum->getOpcode()) &&
        (isProduct(*Sum->getLHS(), In, false) || isProduct(*Sum->getRHS(), In, false)))
      return Sum;
    for (const Stmt *Part : Code->children())
      if (const Expr *Found = isa_and_nonnull<Expr>(Part) ? findSum(Part, In) : nullptr)
        return Found;
    return nullptr;
  }

private:
  bool isProduct(const Expr &Value, const Frame &In, bool IsCarried) {
    const Expr &Bare = *Value.IgnoreParenImpCasts();
    if (const auto *Binary = dyn_cast<BinaryOperator>(&Bare))
      return IsCarried && Binary->getOpcode() == BO_Mul && Binary->getType()->isFloatingType();
    if (const auto *Unary = dyn_cast<UnaryOperator>(&Bare); Unary && Unary->getOpcode() == UO_Minus)
      return isProduct(*Unary->getSubExpr(), In, IsCarried);
    const Node *Read = Bare.isPRValue() ? Model.hiddenReadOf(Bare, In) : Model.readOf(Bare, In);
    if (!Read || Read->isMemoryAccess() || !Seen[IsCarried].insert(Read).second)
      return false;
    for (const Object *Local : Read->Targets)
      for (const Node *Write : reachingWrites(Model, *Read, *Local).Writes)
        if (Loop.repeats(*Write) && !areOtherMembers(*Read, *Write) &&
            writesProduct(*Write, IsCarried || (Write->Index > Read->Index && !Loop.repeats(birthOf(Model, *Local)))))
          return true;
    return false;
  }

  bool writesProduct(const Node &Write, bool IsCarried) {
    if (const auto *Update = dyn_cast_or_null<CompoundAssignOperator>(Write.Source))
      return IsCarried && Update->getOpcode() == BO_MulAssign && Update->getType()->isFloatingType();
    return Write.Value && isProduct(*Write.Value, *Write.ValueIn, IsCarried);
  }

  static bool areOtherMembers(const Node &Read, const Node &Write) {
    const auto *One = dyn_cast_or_null<MemberExpr>(Read.Place), *Other = dyn_cast_or_null<MemberExpr>(Write.Place);
    return One && Other && One->getMemberDecl() != Other->getMemberDecl();
  }

  const KernelModel &Model;
  const Node &Loop;
  llvm::DenseSet<const Node *> Seen[2];
};

} // namespace

std::optional<Reason> checkCarriedProducts(const KernelModel &Model, const Node &Loop) {
  Products Search(Model, Loop);
  for (const Node &Step : Model.nodes(Loop.body()))
    if (const Expr *Sum = Step.What == Node::Sequence ? Search.findSum(Step.Source, *Step.In) : nullptr)
      return Reason{"a product of one trip goes into a sum of the next, and nvcc would fuse the two within a batch; "
                    "write the product with __fmul_rn",
                    Sum->getExprLoc(), "the sum is here"};
  return std::nullopt;
}

} // namespace memlift
