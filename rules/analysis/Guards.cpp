// What the conditions on the way to a node say about its integers, and what follows from that.
#include "rules/analysis/Arithmetic.h"

#include "rules/analysis/Paths.h"

#include "llvm/ADT/BitVector.h"

namespace memlift {
namespace {

constexpr size_t StepsPerFact = 8;
/// Each arm has all the facts of those before it, so keeping long lists would take their square in memory.
constexpr size_t MaxRememberedFacts = 128;

/// Whether control never leaves the statement by its end.
bool alwaysJumps(const Node &Statement) {
  if (Statement.What == Node::Sequence && !Statement.Children.empty())
    return alwaysJumps(*Statement.Children.back());
  return Statement.What == Node::Jump;
}

/// For each node, the last arm that control has to enter on its way there. After an `if` that jumps, that is its
/// `else`.
struct LastArms {
  explicit LastArms(const KernelModel &Model) : Of(Model.root().End) {
    for (const Node &Parent : Model.nodes()) {
      const Node *Last = Of[Parent.Index];
      for (const Node *Child : Parent.Children) {
        Of[Child->Index] = neededOfParent(*Child) ? Child : Last;
        if (Parent.What == Node::Sequence && Child->What == Node::Branch && alwaysJumps(*Child->Children[1]) &&
            !isInSwitchBody(Parent))
          Last = Child->Children[2];
      }
    }
  }

  std::vector<const Node *> Of;
};

} // namespace

void Arithmetic::assume(const Expr &Condition, bool Holds, const Frame &In, const Node &At, Facts &Known) {
  const Expr *Bare = Condition.IgnoreParens();
  if (const auto *Cast = dyn_cast<ImplicitCastExpr>(Bare); Cast && Cast->getCastKind() == CK_LValueToRValue) {
    const Node *Read = Model.readOf(*Cast->getSubExpr(), In);
    if (!Read || Read->isMemoryAccess() || Read->Targets.size() != 1)
      return;
    const Version Which = versionAt(Model, *Read, *Read->Targets.front());
    if (Which.How == Version::Written && Which.At->Value && Cast->getType()->isBooleanType() &&
        Which.At->Value->getType()->isBooleanType())
      assume(*Which.At->Value, Holds, *Which.At->ValueIn, *Which.At, Known);
    return;
  }
  if (const auto *Not = dyn_cast<UnaryOperator>(Bare); Not && Not->getOpcode() == UO_LNot)
    return assume(*Not->getSubExpr(), !Holds, In, At, Known);
  const auto *Operator = dyn_cast<BinaryOperator>(Bare);
  if (!Operator)
    return;
  if (Operator->getOpcode() == (Holds ? BO_LAnd : BO_LOr)) {
    assume(*Operator->getLHS(), Holds, In, At, Known);
    assume(*Operator->getRHS(), Holds, In, At, Known);
    return;
  }
  const QualType Type = Operator->getLHS()->getType();
  if (!(Operator->isRelationalOp() || Operator->isEqualityOp()) || !isWordSized(Type))
    return;

  const auto ValueOf = [&](const Expr &Side) {
    const Polynomial Plain = evaluate(Side, In, At), Value = exact(Plain, Type, Known);
    // A value that can only have wrapped one way is bounded by its polynomial.
    if (Value != Plain && Type->isIntegerType() && Plain.knownBits() >= Model.context().getIntWidth(Type)) {
      if (boundsOf(Plain).High <= boundsOf(Type).High)
        Known.push_back(Value - Plain.unwrapped());
      else if (isNonNegative(Plain.unwrapped(), Known))
        Known.push_back(Plain.unwrapped() - Value);
    }
    return Value;
  };
  const Polynomial Left = ValueOf(*Operator->getLHS()), Right = ValueOf(*Operator->getRHS());
  const auto Exceeds = [&](const Polynomial &Greater, const Polynomial &Lesser, int By) {
    Known.push_back(Greater - Lesser - By);
  };
  const BinaryOperatorKind Opcode =
      Holds ? Operator->getOpcode() : BinaryOperator::negateComparisonOp(Operator->getOpcode());
  if (Opcode == BO_LT || Opcode == BO_LE || Opcode == BO_EQ)
    Exceeds(Right, Left, Opcode == BO_LT);
  if (Opcode == BO_GT || Opcode == BO_GE || Opcode == BO_EQ)
    Exceeds(Left, Right, Opcode == BO_GT);
}

Facts Arithmetic::guardsOf(const Node &Inner) {
  const Node *Arm = Model.remembered<LastArms>().Of[Inner.Index];
  if (!Arm)
    return {};
  const auto Remembered = FactsInArm.find(Arm);
  const Node &Guard = *Arm->Parent;
  const bool IsNew = Remembered == FactsInArm.end();
  Facts Known = IsNew ? guardsOf(Guard) : Remembered->second;
  Model.spend(StepsPerFact * Known.size());
  if (const Expr *Condition = IsNew ? conditionOf(Guard) : nullptr)
    assume(*Condition, *neededOfParent(*Arm), *Guard.In, Guard.condition(), Known);
  if (IsNew && !Describing && Known.size() <= MaxRememberedFacts)
    FactsInArm[Arm] = Known;
  return Known;
}

void Arithmetic::addDefinitions(SmallVectorImpl<const Polynomial *> &Known, std::deque<Polynomial> &Bounds) const {
  SmallVector<const Polynomial::Monomial *, 8> Products;
  llvm::BitVector Defined(Symbols.size()), Alone(Symbols.size());
  const auto IsNew = [&](const Polynomial::Monomial &Term) {
    if (Term.empty() ||
        (Term.size() == 1 ? Alone.test(Term[0]) : llvm::is_contained(llvm::make_pointee_range(Products), Term)))
      return false;
    if (Term.size() == 1)
      Alone.set(Term[0]);
    else
      Products.push_back(&Term);
    return true;
  };
  for (size_t Next = 0; Next < Known.size(); ++Next) {
    for (const Polynomial::Monomial &Term : llvm::make_first_range(Known[Next]->terms())) {
      if (!IsNew(Term))
        continue;
      std::optional<int64_t> Least = 1;
      for (const unsigned Number : Term) {
        const Symbol &Factor = Symbols[Number];
        Least = Least && Factor.Min ? std::optional(*Least * *Factor.Min) : std::nullopt;
        if (!Defined[Number])
          llvm::append_range(Known, llvm::make_pointer_range(Factor.Definition));
        Defined.set(Number);
      }
      if (Least)
        Known.push_back(&Bounds.emplace_back(Polynomial::product(Term) - *Least));
    }
  }
}

Facts Arithmetic::withDefinitions(Facts Known) const {
  auto All = llvm::to_vector_of<const Polynomial *, 64>(llvm::make_pointer_range(Known));
  std::deque<Polynomial> Bounds;
  addDefinitions(All, Bounds);
  const size_t Given = Known.size();
  Known.reserve(All.size());
  llvm::append_range(Known, llvm::make_pointee_range(llvm::drop_begin(All, Given)));
  return Known;
}

/// A sum of products of what is never negative needs no solver.
bool Arithmetic::isPlainlyNonNegative(const Polynomial &Value) const {
  return llvm::all_of(Value.terms(), [&](const auto &Term) {
    return Term.second > 0 && llvm::all_of(Term.first, [&](unsigned Number) { return Symbols[Number].Min >= 0; });
  });
}

bool Arithmetic::isNonNegative(const Polynomial &Value, ArrayRef<Polynomial> Known) const {
  if (Value.overflowed() || !Value.isExact())
    return false;
  if (isPlainlyNonNegative(Value))
    return true;
  const Polynomial Negative = Polynomial(-1) - Value;
  auto All = llvm::to_vector_of<const Polynomial *, 64>(llvm::make_pointer_range(Known));
  All.push_back(&Negative);
  std::deque<Polynomial> Bounds;
  addDefinitions(All, Bounds);
  return solve(All);
}

bool Arithmetic::isContradictory(ArrayRef<Polynomial> Known) const {
  return solve(llvm::to_vector_of<const Polynomial *, 64>(llvm::make_pointer_range(Known)));
}

bool Arithmetic::solve(ArrayRef<const Polynomial *> Known) const {
  uint64_t Steps = 0;
  const bool Contradictory = memlift::isContradictory(Known, Steps);
  Model.spend(Steps);
  return Contradictory;
}

} // namespace memlift
