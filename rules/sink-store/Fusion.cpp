// nvcc and ptxas fuse a product with a sum only if it has no other use, and both are in one run of code. A store is
// such a use, and a product of invariant factors leaves its loop.
#include "rules/analysis/Overlap.h"
#include "rules/sink-store/Cells.h"

#include "llvm/Support/SaveAndRestore.h"

#include <set>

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
    const llvm::SaveAndRestore<const Node *> Within(Through, &Write);
    if (Write.Value)
      add(*Write.Value, *Write.ValueIn);
    else if (const auto *Update = dyn_cast_or_null<Expr>(Write.Source); Update && isProduct(*Update))
      Found.insert({{Update, Write.In}, Through});
  }

  void add(const Expr &Value, const Frame &In) {
    Model.spend(1);
    const auto *Cast = dyn_cast<CastExpr>(&Value);
    const auto *Binary = dyn_cast<BinaryOperator>(&Value);
    if (isProduct(Value)) {
      Found.insert({{&Value, &In}, Through});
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

  llvm::MapVector<Product, const Node *> Found; ///< Each with the write that works it out, if a local holds it.

private:
  const KernelModel &Model;
  const Node *Through = nullptr;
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

using Visitor = llvm::function_ref<void(const Expr &, const Node &Statement)>;

/// Calls Visit for the expressions of a statement or a condition, but not for those of the statements in it.
void forEachExpression(const Stmt *Source, const Node &Statement, Visitor Visit) {
  if (!isa_and_nonnull<Expr, DeclStmt, ReturnStmt>(Source) || isa<LambdaExpr>(Source))
    return;
  if (const auto *Value = dyn_cast<Expr>(Source))
    Visit(*Value, Statement);
  for (const Stmt *Part : Source->children())
    forEachExpression(Part, Statement, Visit);
}

void forEachExpression(const KernelModel &Model, Span Part, Visitor Visit) {
  for (const Node &Step : Model.nodes(Part))
    if (Step.What == Node::Sequence && !Step.In->IsSummary)
      forEachExpression(Step.Source, Step, Visit);
}

/// Calls Visit for each product that a sum takes, with the sum's statement and the write that holds the product.
void forEachAddend(const KernelModel &Model, Span Part,
                   llvm::function_ref<void(Product, const Node &Statement, const Node *Write)> Visit) {
  forEachExpression(Model, Part, [&](const Expr &Sum, const Node &Statement) {
    if (!isSum(Sum))
      return;
    Products Added(Model);
    for (const Stmt *Operand : Sum.children())
      Added.add(*cast<Expr>(Operand), *Statement.In);
    for (const auto &[Each, Write] : Added.Found)
      Visit(Each, Statement, Write);
  });
}

/// What a product is made from: elements, by their addresses, and locals.
struct Factors {
  void add(Arithmetic &Values, const Stmt *Source, const Frame &In) {
    const KernelModel &Model = Values.model();
    Model.spend(1);
    const auto *Value = dyn_cast_or_null<Expr>(Source);
    if (!Value)
      return;
    const Node *Read = readBy(Model, *Value, In);
    if (!Read) {
      for (const Stmt *Part : Value->children())
        add(Values, Part, In);
    } else if (Read->isMemoryAccess()) {
      Elements.insert(Values.address(*Read));
      Loads.push_back(Read);
    } else {
      for (const Object *Local : Read->Targets) {
        const Node &Birth = birthOf(Model, *Local);
        if (Model.writesOf(*Local).size() == 1 && Birth.Value && Followed.insert(Local).second)
          add(Values, Birth.Value, *Birth.ValueIn);
        else
          Locals.insert(Local);
      }
    }
  }

  std::multiset<Polynomial> Elements;
  std::multiset<const Object *> Locals;
  Steps Loads;
  llvm::DenseSet<const Object *> Followed;
};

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

/// A product that the loop writes twice is worked out twice only as long as a store lies between its loads.
std::optional<Reason> checkRepeatedProducts(Arithmetic &Values, const Node &Loop,
                                            const llvm::SetVector<Product> &Added) {
  const KernelModel &Model = Values.model();
  std::vector<Factors> OfSums, Others;
  forEachExpression(Model, repeated(Loop), [&](const Expr &Each, const Node &Statement) {
    if (isProduct(Each))
      (Added.contains({&Each, Statement.In}) ? OfSums : Others).emplace_back().add(Values, &Each, *Statement.In);
  });
  Model.spend(OfSums.size() * Others.size());
  for (const Factors &One : OfSums)
    for (const Factors &Other : Others) {
      if (One.Elements != Other.Elements || One.Locals != Other.Locals)
        continue;
      for (const Node *Load : One.Loads)
        for (const Node *Again : Other.Loads)
          if (const Span Between = {std::min(Load->Index, Again->Index), std::max(Load->Index, Again->Index)};
              Values.address(*Load) == Values.address(*Again) && !aliasesIn(Model, Between, Node::Write, *Load).empty())
            return fusesOtherwise("a product that is written twice would be worked out once", Again->location());
    }
  return std::nullopt;
}

} // namespace

std::optional<Reason> checkFusion(Arithmetic &Values, const Node &Loop, ArrayRef<const Cell *> Kept) {
  const KernelModel &Model = Values.model();
  for (const Cell *Each : Kept)
    if (std::optional<Reason> Why = checkStoredProducts(Model, *Each))
      return Why;
  std::optional<Reason> Why;
  llvm::SetVector<Product> Added;
  forEachAddend(Model, repeated(Loop), [&](Product Each, const Node &Statement, const Node *) {
    Added.insert(Each);
    if (Stillness Parts(Model, *Statement.enclosingLoop(), Kept);
        llvm::all_of(Each.first->children(), [&](const Stmt *Factor) { return Parts.holds(Factor, *Each.second); }) &&
        Parts.Freed)
      Why = fusesOtherwise("a product of invariant loads would leave the loop", Parts.Freed->location());
  });
  return Why ? Why : checkRepeatedProducts(Values, Loop, Added);
}

std::optional<Reason> checkProductsRound(const KernelModel &Model, const Node &Loop) {
  // A loop that nvcc does not unroll whole parts them as it is.
  const Expr *Condition = conditionOf(Loop);
  const auto *Test = dyn_cast_or_null<BinaryOperator>(Condition ? Condition->IgnoreParens() : nullptr);
  if (!Test || (!integerOf(Model, *Test->getLHS()) && !integerOf(Model, *Test->getRHS())))
    return std::nullopt;
  const auto SideOf = [&](const Node &Step) { return Step.Index < Loop.Index ? -1 : int(Step.Index >= Loop.End); };
  std::optional<Reason> Why;
  forEachAddend(Model, {Loop.Index, Model.root().End}, [&](Product Each, const Node &Statement, const Node *Write) {
    if (Write && SideOf(*Write) != SideOf(Statement))
      Why = fusesOtherwise("the start or the end of an unrolled loop would part a product from its sum",
                           Each.first->getExprLoc());
  });
  return Why;
}

} // namespace memlift
