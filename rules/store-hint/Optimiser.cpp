// What the compiler does with a kernel's plain stores, and cannot do with assembly: merge them, and pass a stored value
// on in a register. It is a model of nvcc, and errs towards leaving a store alone.
#include "rules/analysis/Overlap.h"
#include "rules/analysis/Pattern.h"
#include "rules/model/Names.h"
#include "rules/store-hint/Store.h"

#include "clang/ASTMatchers/ASTMatchFinder.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift::hints {
namespace {

constexpr int64_t WidestStore = 16;

bool isCounter(const Arithmetic::Symbol &Part) { return Part.Step && !Part.Start; }

/// False only for a loop that is seen to end at a bound which the compiler cannot know.
bool mayUnrollFully(Arithmetic &Values, const Node &Loop) {
  const auto *Condition = conditionOf(Loop);
  const auto *Test = Condition ? dyn_cast<BinaryOperator>(Condition->IgnoreParenImpCasts()) : nullptr;
  if (!Test || !Test->isComparisonOp())
    return true;
  const auto Of = [&](const Expr *Side) { return inTrips(Values, Values.evaluate(*Side, *Loop.In, Loop.condition())); };
  return llvm::none_of((Of(Test->getLHS()) - Of(Test->getRHS())).symbols(), [&](unsigned Number) {
    return Values.symbol(Number).Argument || Values.symbol(Number).Register.starts_with("n");
  });
}

/// Whether the compiler can come to see the distance as a constant: every term has a factor that unrolling fixes.
bool isFixed(Sameness &Unrolled, const Polynomial &Distance) {
  return llvm::all_of(llvm::make_first_range(Distance.terms()), [&](const Polynomial::Monomial &Term) {
    return Term.empty() || llvm::any_of(Term, [&](unsigned Number) { return Unrolled.holds(Number); });
  });
}

bool promisesAlignment(const Frame &In) {
  using namespace ast_matchers;
  static const auto Promises =
      stmt(hasDescendant(callExpr(anyOf(callee(functionDecl(hasName("__builtin_assume_aligned"))),
                                        allOf(callee(functionDecl(hasAnyName("__builtin_assume", "__assume"))),
                                              hasDescendant(castExpr(hasCastKind(CK_PointerToIntegral))))))));
  const FunctionDecl &Function = *In.Function;
  ASTContext &Context = Function.getASTContext();
  // The matcher is slow, and few functions need it.
  const auto Assumes = [](const Mention &Use) {
    return Use.Decl->getIdentifier() && Use.Decl->getName().contains("assume");
  };
  return !Context.getSourceManager().isInSystemHeader(Function.getLocation()) &&
         llvm::any_of(mentionsIn(In), Assumes) && !match(Promises, *Function.getBody(), Context).empty();
}

/// Whether a jump after First, in a block round it, always passes over Second.
bool jumpsOver(const Node &First, const Node &Second) {
  for (const Node *Block = First.Parent; Block->What == Node::Sequence; Block = Block->Parent)
    for (const Node *Statement : Block->Children)
      if (const Node *Last = Statement->What == Node::Sequence && !Statement->Children.empty()
                                 ? Statement->Children.back()
                                 : Statement;
          Last->What == Node::Jump && First.Index < Last->Index && Last->Index < Second.Index &&
          Last->Target->contains(Second))
        return true;
  return false;
}

/// Whether the read takes or converts the assignment's own result, which a hinted store yields without a load.
bool readsResultOf(const Node &Write, const Node &Read) {
  if (Read.What == Node::Read && Read.In == Write.In && Read.Place && Read.Place->IgnoreParens() == Write.Source &&
      isa<BinaryOperator>(Write.Source))
    return true;
  const auto *Call = dyn_cast_or_null<CXXMemberCallExpr>(inUserCode(Read).Source);
  return Call && Call->getImplicitObjectArgument()->IgnoreParenImpCasts() == inUserCode(Write).Source;
}

class Optimiser {
public:
  explicit Optimiser(Kernel &In) : Model(In.Model), Values(In.Values) {
    for (const Node &Step : Model.nodes())
      if (hasAddress(Step))
        Addresses[&Step] = inTrips(Values, Values.address(Step));
    llvm::SmallPtrSet<const FunctionDecl *, 8> Seen;
    for (const Frame &Each : Model.frames())
      HasPromise |= Seen.insert(Each.Function).second && promisesAlignment(Each);
  }

  std::optional<Reason> check(const Node &Write) {
    if (const Node *Neighbour =
            Write.Align < WidestStore && knownAlignment(Write) > Write.Align ? findNeighbour(Write) : nullptr)
      return Reason{
          "the compiler may merge it with its neighbours, which it never does to hinted stores; store one vector",
          Neighbour == &Write ? SourceLocation() : Neighbour->location(), "a neighbour is here"};
    return checkForwarding(Write);
  }

private:
  bool unrollsToConstant(const Arithmetic::Symbol &Part) {
    const auto Unrolls = [&](const Polynomial &Operand) { return Unrolled.holds(inTrips(Values, Operand)); };
    return Part.Operator ? Unrolls(Part.Operator->Left) && Unrolls(Part.Operator->Right)
                         : isCounter(Part) && mayUnrollFully(Values, *Part.Loop);
  }

  /// The most alignment that the compiler can know of at the store. It learns that from types, and from promises.
  int64_t knownAlignment(const Node &Write) const {
    const ASTContext &Context = Model.context();
    int64_t Known = HasPromise ? WidestStore : 1;
    const auto Learn = [&](QualType Type) {
      if (!Type.isNull() && !Type->isIncompleteType())
        Known = std::max<int64_t>(Known, Context.getTypeAlignInChars(Type).getQuantity());
    };
    const auto LearnFromMembers = [&](const Expr *Place) {
      while (Place) {
        Place = Place->IgnoreParenImpCasts();
        const auto *Member = dyn_cast<MemberExpr>(Place);
        const auto *Element = dyn_cast<ArraySubscriptExpr>(Place);
        if (const auto *Field = Member ? dyn_cast<FieldDecl>(Member->getMemberDecl()) : nullptr)
          Learn(Context.getCanonicalTagType(Field->getParent()));
        Place = Member ? Member->getBase() : Element ? Element->getBase() : nullptr;
      }
    };
    for (const Object *Memory : Write.Targets)
      if (Memory->Decl && !isa<ParmVarDecl>(Memory->Decl))
        Known = std::max<int64_t>(Known, Context.getDeclAlign(Memory->Decl).getQuantity());
      else if (Memory->Decl)
        Learn(Memory->Decl->getType()->getPointeeType());
    for (const Node *Step : llvm::make_first_range(Addresses))
      if (sharesObject(Write, *Step)) {
        Learn(Step->Place->getType());
        LearnFromMembers(Step->Place);
      }

    return Known;
  }

  /// A store to the bytes beside this one's, perhaps its own in another iteration.
  const Node *findNeighbour(const Node &Write) {
    const Polynomial &Own = Addresses[&Write];
    const bool Steps = llvm::any_of(Own.terms(), [&](const auto &Term) {
      return Term.first.size() == 1 && std::abs(Term.second) < WidestStore &&
             (isCounter(Values.symbol(Term.first[0])) || Unrolled.holds(Term.first[0]));
    });
    if (Steps || Write.Size > Write.Align)
      return &Write;
    for (const auto &[Other, Address] : Addresses) {
      if (Other->What != Write.What || !sharesObject(Write, *Other))
        continue;
      const Polynomial Apart = Address - Own;
      const std::optional<int64_t> Bytes = Apart.constant();
      if (Bytes ? *Bytes && std::abs(*Bytes) < WidestStore : !Write.enclosingLoop() && isFixed(Unrolled, Apart))
        return Other;
    }
    return nullptr;
  }

  bool isBehindBarrier(const Node &First, unsigned Second) const {
    return findSync(Model, {First.Index, Second}, {Node::Barrier, Node::Fence});
  }

  /// Whether the compiler can see that Later, in the same thread, is to bytes that Write has written.
  bool follows(const Node &Write, const Node &Later) {
    const Polynomial &Address = Addresses[&Write];
    const Polynomial Apart = Addresses[&Later] - Address;
    const std::optional<int64_t> Bytes = Apart.constant();
    const bool Fixed = isFixed(Unrolled, Apart), Misses = Bytes && (*Bytes >= Write.Size || -*Bytes >= Later.Size);
    // A second store makes the first needless only if it is sure to run.
    const auto Matters = [&] {
      return Later.What == Node::Read || llvm::all_of(controlOf(Model, Later, Model.root()).Guards,
                                                      [&](const Node *Guard) { return Guard->contains(Write); });
    };
    if (Later.Index > Write.Index && Fixed && !Misses && !isBehindBarrier(Write, Later.Index) &&
        !jumpsOver(Write, Later) && Matters() && overlapInThread(Values, Write, Later, nullptr) != Overlap::No)
      return true;
    for (const Node *Loop = Write.enclosingLoop(); Loop && !isBehindBarrier(*Loop, Loop->End);
         Loop = Loop->enclosingLoop()) {
      if (!Loop->repeats(Later))
        continue;
      // A recurrence reads what was stored a step before, and a step need not be a constant.
      const Polynomial Step = Address.coefficientOf(Values.counter(*Loop).symbols().front());
      const bool MayRecur = Later.What == Node::Read && (Apart + Step == 0 || (Fixed && Step.constant()));
      if (Apart == 0 ? !changesIn(Values, Address, *Loop)
                     : MayRecur && overlapInThread(Values, Write, Later, Loop) != Overlap::No)
        return true;
    }
    return false;
  }

  ArrayRef<const Node *> usesAfter(const Node &Write) {
    const auto [Known, New] = Uses.try_emplace(&Write);
    if (New)
      for (const Node *Later : llvm::make_first_range(Addresses))
        if (sharesObject(Write, *Later) && follows(Write, *Later) && !readsResultOf(Write, *Later))
          Known->second.push_back(Later);
    return Known->second;
  }

  /// Besides the cost of a load, a product that has been through memory is rounded before the next addition, while one
  /// that the compiler passes on may be fused with it.
  std::optional<Reason> checkForwarding(const Node &Write) {
    if (const ArrayRef<const Node *> Again = usesAfter(Write); !Again.empty())
      return Reason{"the thread uses this element again, and the compiler could no longer keep it in a register; use a "
                    "local variable, and store it once",
                    Again[0]->location(), Again[0] == &Write ? "the next iteration stores to it" : "it is used here"};

    const Node *Outermost = &withItsLoops(Write);
    for (const Node *Earlier : llvm::make_first_range(Addresses)) {
      // If the two may alias, the plain store is in the compiler's way too.
      if (Earlier->What != Node::Write || Earlier->Index >= Outermost->End ||
          (Write.What == Node::Write && mayAlias(*Earlier, Write) && !sharesObject(*Earlier, Write)) ||
          (Earlier->Index < Outermost->Index && isBehindBarrier(*Earlier, Write.Index)))
        continue;
      for (const Node *Use : usesAfter(*Earlier)) {
        const Node *Loop = Write.enclosingLoop();
        while (Loop && !Loop->repeats(*Use))
          Loop = Loop->enclosingLoop();
        // Unless the value waits through whole iterations, only a store between the two is in its way.
        const bool InOrder = Earlier->Index < Use->Index;
        const bool Across = (InOrder && Earlier->Index < Write.Index && Write.Index < Use->Index) ||
                            (Loop && (!InOrder || !Loop->repeats(*Earlier)));
        if (Use->What == Node::Read && Across)
          return Reason{
              llvm::formatv("the compiler keeps an element of {0} in a register across it, and could not across "
                            "a hinted store; use a local variable for that element",
                            Earlier->Targets.front()->name()),
              Use->location(), "it is read again here"};
      }
    }
    return std::nullopt;
  }

  const KernelModel &Model;
  Arithmetic &Values;
  /// Whether a value is a constant in each copy of an unrolled loop's body.
  Sameness Unrolled{Values, [this](unsigned, const auto &Part) { return unrollsToConstant(Part); }};
  llvm::MapVector<const Node *, Polynomial> Addresses; ///< Of each access to memory, in terms of loop counters.
  std::map<const Node *, SmallVector<const Node *, 1>> Uses;
  bool HasPromise = false; ///< That some pointer is aligned.
};

} // namespace

std::optional<Reason> checkOptimiser(Kernel &In, const Node &Write) {
  auto &Compiler = In.Values.remembered<std::optional<Optimiser>>();
  return (Compiler ? *Compiler : Compiler.emplace(In)).check(Write);
}

} // namespace memlift::hints
