// nvcc and ptxas fuse a product with a sum only if it has no other use, and both are in one run of code. A store is
// such a use, and a product of invariant factors leaves its loop.
#include "rules/analysis/Overlap.h"
#include "rules/sink-store/Cells.h"
#include "rules/streams/Products.h"

#include <set>

namespace memlift {
namespace {

using Product = std::pair<const Expr *, const Frame *>;

/// Whether values are the same in all trips of a loop, but for what its stores may do to their loads.
class Stillness {
public:
  Stillness(const KernelModel &Model, const Node &Loop, ArrayRef<Cell> Cells)
      : Model(Model), Loop(Loop), Cells(Cells) {}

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
      const auto Updates = [&](const Node *Access) { return Access->What == Node::Write && Loop.repeats(*Access); };
      Holds &= llvm::none_of(Cells, [&](const Cell &Each) {
        return llvm::is_contained(Each.Accesses, &Read) && llvm::any_of(Each.Accesses, Updates);
      });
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
  ArrayRef<Cell> Cells;
  std::map<const Node *, bool> Known;
};

bool isStatement(const Node &Step) { return Step.What == Node::Sequence && !Step.In->IsSummary; }

/// All the products that the nodes work out, each with its statement.
llvm::MapVector<Product, const Node *> productsIn(const KernelModel &Model, Span Part) {
  llvm::MapVector<Product, const Node *> All;
  for (const Node &Step : llvm::make_filter_range(Model.nodes(Part), isStatement))
    for (SmallVector<const Stmt *> Left = {Step.Source}; !Left.empty();) {
      const Stmt *Each = Left.pop_back_val();
      if (!isa_and_nonnull<Expr, DeclStmt, ReturnStmt>(Each) || isa<LambdaExpr>(Each))
        continue;
      if (isProduct(*Each, Model.context()))
        All[{cast<Expr>(Each), Step.In}] = &Step;
      llvm::append_range(Left, Each->children());
    }
  return All;
}

/// A sum that takes at least one product.
struct Sum {
  const Expr *Text;
  const Node *Statement;
  SmallVector<Product, 2> Addends;
};

std::vector<Sum> sumsIn(const KernelModel &Model, Span Part) {
  std::vector<Sum> All;
  for (const Node &Step : llvm::make_filter_range(Model.nodes(Part), isStatement))
    forEachSum(Step.Source, [&](const Expr &Text) {
      Products Added(Model);
      for (const Stmt *Operand : Text.children())
        Added.add(*cast<Expr>(Operand), *Step.In);
      if (!Added.Found.empty())
        All.push_back({&Text, &Step, llvm::to_vector<2>(Added.Found)});
    });
  return All;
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
  if (llvm::all_of(Own.Uses, [&](const CellUse &Use) {
        return Use.Accesses.size() == 2 && Use.Accesses[1]->Source &&
               isProduct(*Use.Accesses[1]->Source, Model.context());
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

/// Of two products in one sum, nvcc chooses by the order of their last loads. A register comes before any load.
bool swapsProducts(Arithmetic &Values, const Sum &Own, ArrayRef<const Cell *> Kept) {
  const auto *Binary = dyn_cast<BinaryOperator>(Own.Text);
  if (Own.Addends.size() < 2 || (Binary && llvm::is_contained({BO_Sub, BO_SubAssign}, Binary->getOpcode())))
    return false;
  SmallVector<std::pair<unsigned, unsigned>, 2> Last; // Before the rewrite, and after it.
  for (const auto &[Text, In] : Own.Addends) {
    Factors Parts;
    Parts.add(Values, Text, *In);
    auto &[Before, After] = Last.emplace_back();
    for (const Node *Load : Parts.Loads) {
      Before = std::max(Before, Load->Index);
      if (llvm::none_of(
              Kept, [&](const Cell *Each) { return Each->ReadOnEntry && llvm::is_contained(Each->Accesses, Load); }))
        After = std::max(After, Load->Index);
    }
  }
  return llvm::any_of(Last, [&](const auto &One) {
    return llvm::any_of(Last, [&](const auto &Other) { return One.first < Other.first && One.second >= Other.second; });
  });
}

/// A product that the loop writes twice is worked out twice only as long as a store lies between its loads.
std::optional<Reason> checkRepeatedProducts(Arithmetic &Values, const Node &Loop,
                                            const llvm::DenseSet<Product> &Added) {
  const KernelModel &Model = Values.model();
  std::vector<Factors> OfSums, Others;
  for (const auto All = productsIn(Model, repeated(Loop)); const Product &Each : All.keys())
    (Added.contains(Each) ? OfSums : Others).emplace_back().add(Values, Each.first, *Each.second);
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
  llvm::DenseSet<Product> Added;
  for (const Sum &Own : sumsIn(Model, repeated(Loop))) {
    Added.insert_range(Own.Addends);
    for (const auto &[Each, In] : Own.Addends)
      if (Stillness Parts(Model, *Own.Statement->enclosingLoop(), cellsOf(Values, Loop));
          llvm::all_of(Each->children(), [&](const Stmt *Factor) { return Parts.holds(Factor, *In); }) && Parts.Freed)
        return fusesOtherwise("a product of invariant loads would leave the loop", Parts.Freed->location());
    if (swapsProducts(Values, Own, Kept))
      return fusesOtherwise("the two products of a sum would be ready in another order", Own.Text->getExprLoc());
  }
  return checkRepeatedProducts(Values, Loop, Added);
}

std::optional<Reason> checkProductsRound(const KernelModel &Model, const Node &Loop) {
  // A loop that nvcc does not unroll whole parts them as it is.
  const Expr *Condition = conditionOf(Loop);
  const auto *Test = dyn_cast_or_null<BinaryOperator>(Condition ? Condition->IgnoreParens() : nullptr);
  if (!Test || (!integerOf(Model, *Test->getLHS()) && !integerOf(Model, *Test->getRHS())))
    return std::nullopt;
  const auto SideOf = [&](const Node &Step) { return Step.Index < Loop.Index ? -1 : int(Step.Index >= Loop.End); };
  const auto Made = productsIn(Model, Model.root().span());
  for (const Sum &Own : sumsIn(Model, {Loop.Index, Model.root().End}))
    for (const Product &Each : Own.Addends)
      if (const Node *Statement = Made.lookup(Each); Statement && SideOf(*Statement) != SideOf(*Own.Statement))
        return fusesOtherwise("the start or the end of an unrolled loop would part a product from its sum",
                              Each.first->getExprLoc());
  return std::nullopt;
}

} // namespace memlift
