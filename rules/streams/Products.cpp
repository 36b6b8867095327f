#include "rules/streams/Products.h"

#include "rules/streams/ThreadLoop.h"

namespace memlift {
namespace {

bool isCallOf(const Stmt &Source, std::initializer_list<StringRef> Stems) {
  const StringRef Name = calleeNameOf(&Source);
  return llvm::any_of(Stems, [&](StringRef Stem) { return Name.starts_with(Stem) && !Name.contains("_rn"); });
}

bool isOperation(const Stmt &Source, std::initializer_list<BinaryOperatorKind> Opcodes) {
  const auto *Binary = dyn_cast<BinaryOperator>(&Source);
  return Binary && Binary->getType()->isRealFloatingType() && llvm::is_contained(Opcodes, Binary->getOpcode());
}

bool isSum(const Stmt &Source) {
  return isOperation(Source, {BO_Add, BO_Sub, BO_AddAssign, BO_SubAssign}) || isCallOf(Source, {"__hadd", "__hsub"});
}

bool areOtherMembers(const Node &Read, const Node &Write) {
  const auto FieldOf = [](const Node &Access) {
    const auto *Member = dyn_cast_or_null<MemberExpr>(Access.Place);
    return Member ? dyn_cast<FieldDecl>(Member->getMemberDecl()) : nullptr;
  };
  const FieldDecl *One = FieldOf(Read), *Other = FieldOf(Write);
  return One && Other && One != Other && One->getParent() == Other->getParent() && !One->getParent()->isUnion();
}

} // namespace

bool isProduct(const Stmt &Source, const ASTContext &Context) {
  // A division by a power of two becomes a product.
  if (llvm::APFloat Divisor(0.0); isOperation(Source, {BO_Div, BO_DivAssign}))
    return cast<BinaryOperator>(Source).getRHS()->EvaluateAsFloat(Divisor, Context) && Divisor.getExactInverse(nullptr);
  return isOperation(Source, {BO_Mul, BO_MulAssign}) || isCallOf(Source, {"__hmul"});
}

void forEachSum(const Stmt *Source, llvm::function_ref<void(const Expr &)> Visit) {
  if (!isa_and_nonnull<Expr, DeclStmt, ReturnStmt>(Source) || isa<LambdaExpr>(Source))
    return;
  if (isSum(*Source))
    Visit(*cast<Expr>(Source));
  for (const Stmt *Part : Source->children())
    forEachSum(Part, Visit);
}

const Node *readBy(const KernelModel &Model, const Expr &Source, const Frame &In) {
  const Node *Read = Source.isGLValue() ? Model.readOf(Source, In) : nullptr;
  return Read ? Read : Model.hiddenReadOf(Source, In);
}

void Products::add(const Node &Write, bool Counts) {
  if (Write.Value)
    add(*Write.Value, *Write.ValueIn, Counts);
  else if (const auto *Update = dyn_cast_or_null<Expr>(Write.Source);
           Counts && Update && isProduct(*Update, Model.context()))
    Found.insert({Update, Write.In});
}

void Products::add(const Expr &Value, const Frame &In, bool Counts) {
  Model.spend(1);
  const auto *Cast = dyn_cast<CastExpr>(&Value);
  const auto *Binary = dyn_cast<BinaryOperator>(&Value);
  if (isProduct(Value, Model.context())) {
    if (Counts)
      Found.insert({&Value, &In});
  } else if (const Node *Read = readBy(Model, Value, In)) {
    addWritesSeenBy(*Read, Counts);
  } else if (Binary ? Binary->isCommaOp() || Binary->getOpcode() == BO_Assign
                    : !isa<CallExpr>(Value) && !(Cast && Cast->getCastKind() == CK_FloatingCast)) {
    for (const Stmt *Part : Value.children())
      if (const auto *Operand = dyn_cast_or_null<Expr>(Part))
        add(*Operand, In, Counts);
  }
}

void Products::addWritesSeenBy(const Node &Read, bool Counts) {
  for (const Object *Local : Read.Targets) {
    if (Local->Where != Space::Local)
      continue;
    for (const ReachingWrites Sources = reachingWrites(Model, Read, *Local); const Node *Write : Sources.Writes) {
      if ((Carrier && !Carrier->repeats(*Write)) || areOtherMembers(Read, *Write))
        continue;
      const bool Next = Counts || (Write->Index > Read.Index && !Carrier->repeats(birthOf(Model, *Local)));
      if (Seen[Next].insert(Write).second)
        add(*Write, Next);
    }
  }
}

// In straight code nvcc fuses one trip's product with the next trip's sum, and between the trips of a loop it cannot.
std::optional<Reason> checkCarriedProducts(const KernelModel &Model, const Node &Loop) {
  Products Carried(Model, &Loop);
  for (const Node &Step : Model.nodes(repeated(Loop))) {
    if (Step.What != Node::Sequence || Step.In->IsSummary)
      continue;
    forEachSum(Step.Source, [&](const Expr &Sum) {
      for (const Stmt *Operand : Sum.children())
        Carried.add(*cast<Expr>(Operand), *Step.In);
    });
    if (!Carried.Found.empty())
      return Reason{"a product of one trip goes into a sum of the next, and nvcc would fuse the two within a batch; "
                    "write the product with __fmul_rn",
                    Step.location(), "the sum is here"};
  }
  return std::nullopt;
}

} // namespace memlift
