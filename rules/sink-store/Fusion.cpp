// nvcc and ptxas fuse a product with a sum only if it has no other use, and both are in one run of code. A store is
// such a use, and a product of invariant factors leaves its loop.
#include "rules/analysis/Overlap.h"
#include "rules/sink-store/Cells.h"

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

bool isProduct(const Stmt &Source) {
  return isOperation(Source, {BO_Mul, BO_MulAssign}) || isCallOf(Source, {"__hmul"});
}
bool isSum(const Stmt &Source) {
  return isOperation(Source, {BO_Add, BO_Sub, BO_AddAssign, BO_SubAssign}) || isCallOf(Source, {"__hadd", "__hsub"});
}

const Node *readBy(const KernelModel &Model, const Expr &Source, const Frame &In) {
  const Node *Read = Source.isGLValue() ? Model.readOf(Source, In) : nullptr;
  return Read ? Read : Model.hiddenReadOf(Source, In);
}

using Product = std::pair<const Expr *, const Frame *>;

/// The products that a value may be, as it is or negated, also by way of locals and calls.
class Products {
public:
  explicit Products(const KernelModel &Model) : Model(Model) {}

  void add(const Node &Write) {
    if (Write.Value)
      add(*Write.Value, *Write.ValueIn);
    else if (const auto *Update = dyn_cast_or_null<Expr>(Write.Source); Update && isProduct(*Update))
      Found.insert({Update, Write.In});
  }

  void add(const Expr &Value, const Frame &In) {
    Model.spend(1);
    const auto *Cast = dyn_cast<CastExpr>(&Value);
    const auto *Binary = dyn_cast<BinaryOperator>(&Value);
    if (isProduct(Value)) {
      Found.insert({&Value, &In});
    } else if (const Node *Read = readBy(Model, Value, In)) {
      for (const Object *Local : Read->Targets)
        for (const Node *Write : Local->Where == Space::Local ? reachingWrites(Model, *Read, *Local).Writes.takeVector()
                                                              : SmallVector<const Node *, 4>())
          if (Seen.insert(Write).second)
            add(*Write);
    } else if (Binary ? Binary->isCommaOp() || Binary->getOpcode() == BO_Assign
                      : !isa<CallExpr>(Value) && !(Cast && Cast->getCastKind() == CK_FloatingCast)) {
      for (const Stmt *Part : Value.children())
        if (const auto *Operand = dyn_cast_or_null<Expr>(Part))
          add(*Operand, In);
    }
  }

  llvm::SetVector<Product> Found;

private:
  const KernelModel &Model;
  llvm::DenseSet<const Node *> Seen;
};

/// Whether values are the same in all trips of a loop, but for what its stores may do to their loads.
class Stillness {
public:
  Stillness(const KernelModel &Model, const Node &Loop, ArrayRef<const Cell *> Kept)
      : Model(Model), Loop(Loop), Kept(Kept) {}

  bool holds(const Stmt *Source, const Frame &In) {
    const auto *Value = dyn_cast_or_null<Expr>(Source);
    const Node *Read = Value ? readBy(Model, *Value, In) : nullptr;
    if (Read)
      return holds(*Read);
    return !Source || llvm::all_of(Source->children(), [&](const Stmt *Part) { return holds(Part, In); });
  }

  const Node *Freed = nullptr; ///< One of their loads, which a store keeps in the loop.

private:
  bool holds(Span Part) {
    return !findNode(Model, Part, [&](const Node &Step) { return Step.What == Node::Read && !holds(Step); });
  }

  bool holds(const Node &Read) {
    if (const auto [Answer, IsNew] = Known.try_emplace(&Read, false); !IsNew)
      return Answer->second;
    bool Holds = !Loop.repeats(Read) || holds(Read.Address);
    if (Read.isMemoryAccess() && Loop.repeats(Read)) {
      Holds &= llvm::none_of(
          Kept, [&](const Cell *Each) { return Each->IsWritten && llvm::is_contained(Each->Accesses, &Read); });
      Freed = Holds && !aliasesIn(Model, Loop.span(), Node::Write, Read).empty() ? &Read : Freed;
    } else if (Loop.repeats(Read)) {
      for (const Object *Local : Read.Targets) {
        const ReachingWrites Sources = reachingWrites(Model, Read, *Local);
        Holds = Holds && !llvm::is_contained(Sources.CarriedBy, &Loop) &&
                llvm::all_of(Sources.Writes,
                             [&](const Node *Write) { return !Loop.repeats(*Write) || holds(Write->Operand); });
      }
    }
    return Known[&Read] = Holds;
  }

  const KernelModel &Model;
  const Node &Loop;
  ArrayRef<const Cell *> Kept;
  std::map<const Node *, bool> Known;
};

/// Calls Visit for the sums of a statement or a condition, but not for those of the statements in it.
void forEachSum(const Stmt *Source, llvm::function_ref<void(const Expr &)> Visit) {
  if (!isa_and_nonnull<Expr, DeclStmt, ReturnStmt>(Source) || isa<LambdaExpr>(Source))
    return;
  if (isSum(*Source))
    Visit(*cast<Expr>(Source));
  for (const Stmt *Part : Source->children())
    forEachSum(Part, Visit);
}

Reason fusesOtherwise(StringRef Why, SourceLocation Where) {
  return {("nvcc might fuse other multiplies and adds, as " + Why + "; fmaf or __fmul_rn leaves it no choice").str(),
          Where, "it is here"};
}

std::optional<Reason> checkStoredProducts(const KernelModel &Model, const Cell &Own) {
  // Nothing adds to a running product.
  if (llvm::all_of(Own.Uses, [](const CellUse &Use) {
        return Use.Accesses.size() == 2 && Use.Accesses[1]->Source && isProduct(*Use.Accesses[1]->Source);
      }))
    return std::nullopt;
  for (const Node *Write : Own.Accesses) {
    Products Stored(Model);
    if (Write->What == Node::Write)
      Stored.add(*Write);
    if (!Stored.Found.empty())
      return fusesOtherwise("a product would no longer be stored", Write->location());
  }
  return std::nullopt;
}

} // namespace

std::optional<Reason> checkFusion(const KernelModel &Model, const Node &Loop, ArrayRef<const Cell *> Kept) {
  for (const Cell *Each : Kept)
    if (std::optional<Reason> Why = checkStoredProducts(Model, *Each))
      return Why;
  std::optional<Reason> Why;
  for (const Node &Step : Model.nodes(repeated(Loop))) {
    if (Step.What != Node::Sequence || Step.In->IsSummary)
      continue;
    forEachSum(Step.Source, [&](const Expr &Sum) {
      Products Added(Model);
      for (const Stmt *Operand : Sum.children())
        Added.add(*cast<Expr>(Operand), *Step.In);
      for (const auto &[Each, In] : Added.Found)
        if (Stillness Factors(Model, *Step.enclosingLoop(), Kept);
            llvm::all_of(Each->children(), [&](const Stmt *Factor) { return Factors.holds(Factor, *In); }) &&
            Factors.Freed)
          Why = fusesOtherwise("a product of invariant loads would leave the loop", Factors.Freed->location());
    });
  }
  return Why;
}

} // namespace memlift
