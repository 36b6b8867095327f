#include "rules/analysis/Overlap.h"

#include "rules/analysis/Distinct.h"
#include "rules/analysis/Pattern.h"
#include "rules/analysis/Swizzled.h"
#include "rules/model/Names.h"

#include "llvm/ADT/MapVector.h"

#include <set>

namespace memlift {
namespace {

/// Marks the symbols of the later of two iterations.
constexpr unsigned Later = 1U << 31;
/// Enough for each pair of a table's entries.
constexpr unsigned MaxTries = 400;

bool mayAlias(const Object &First, const Object &Second) {
  if (&First == &Second)
    return true;
  if (First.Where == Space::Unknown)
    return Second.Escaped || Second.Where == Space::Unknown || (Second.Where == Space::Global && !Second.Restrict);
  if (Second.Where == Space::Unknown)
    return mayAlias(Second, First);
  return First.Where == Space::Global && Second.Where == Space::Global && !First.Restrict && !Second.Restrict &&
         (isa<ParmVarDecl>(First.Decl) || isa<ParmVarDecl>(Second.Decl));
}

/// Whether the two go through differently named pointers into dynamic shared memory.
bool areDifferentDynamicArrays(const Node &First, const Node &Second) {
  const auto PointerOf = [](const Node &Access) -> const NamedDecl * {
    for (const Mention &Use : mentionsIn(Access.Place))
      if (const auto *Variable = dyn_cast<VarDecl>(Use.Decl); Variable && Variable->getType()->isPointerType())
        return Variable;
    return nullptr;
  };
  return First.Targets.size() == 1 && First.Targets == Second.Targets && First.Targets[0]->Dynamic &&
         PointerOf(First) != PointerOf(Second);
}

bool areInOppositeArms(const Node &First, const Node &Second) {
  const Node *Common = &First;
  while (!Common->contains(Second))
    Common = Common->Parent;
  return Common->What == Node::Branch && !Common->condition().contains(First) && !Common->condition().contains(Second);
}

/// For `tile[row][column]`, the `tile[row]` that the column stays within. `tile[0][index]` is how people index all of a
/// tile.
const ArraySubscriptExpr *rowOf(Arithmetic &Values, const Expr *Place, const Node &Access) {
  const auto *Element = dyn_cast_or_null<ArraySubscriptExpr>(Place ? Place->IgnoreParens() : nullptr);
  const auto *Row = dyn_cast_or_null<ArraySubscriptExpr>(Element ? Element->getBase()->IgnoreParenImpCasts() : nullptr);
  return Row && Row->getType()->isConstantArrayType() &&
                 !Values.today(Values.evaluate(*Row->getIdx(), *Access.In, Access))
             ? Row
             : nullptr;
}

/// What holds at the access, in a system that mentions every symbol of its address.
Facts factsAbout(Arithmetic &Values, const Node &Access, const Node *Carrier) {
  Facts Known = Values.guardsOf(Access);
  const Slot Own = slotOf(Values, Access);
  if (const ArraySubscriptExpr *Row = rowOf(Values, Own.Place, Access)) {
    const Polynomial Column =
        Values.evaluate(*cast<ArraySubscriptExpr>(Own.Place->IgnoreParens())->getIdx(), *Access.In, Access);
    Known.insert(Known.end(), {Column, Values.lengthOf(*Row, *Access.In) - 1 - Column});
  }
  const size_t Guards = Known.size();
  Known.push_back(Own.Address);
  if (Carrier)
    Known.push_back(Values.counter(*Carrier));
  Known = Values.withDefinitions(std::move(Known));
  Known.erase(Known.begin() + Guards);
  return Known;
}

/// Each induction variable that goes one way has moved on by at least a step. Splits gets those that may go either.
Facts orderOfIterations(Arithmetic &Values, const Facts &Known, const Node &Carrier, bool AreInBody,
                        std::vector<Cases> &Splits) {
  std::set<Polynomial> Order;
  std::set<unsigned> Seen;
  for (const Polynomial &Fact : Known) {
    for (const unsigned Number : Fact.symbols()) {
      const Arithmetic::Symbol &Variable = Values.symbol(Number);
      const std::optional<Polynomial> Step = AreInBody && Variable.StepInBody ? Variable.StepInBody : Variable.Step;
      if (Variable.Loop != &Carrier || !Step || !Seen.insert(Number).second)
        continue;
      const Polynomial Moved = Polynomial::symbol(Number | Later) - Polynomial::symbol(Number);
      if (AreInBody && Variable.StepInBody && Values.isNonNegative(*Step * -1))
        Order.insert(*Step - Moved);
      if (!Values.isNonNegative(*Step)) {
        if (!Values.isNonNegative(*Step * -1 - 1) && neverRepeats(Values, Number, Carrier))
          Splits.push_back({{Moved - 1, *Step - 1, Moved - *Step}, {Moved * -1 - 1, *Step * -1 - 1, *Step - Moved}});
        continue;
      }
      Order.insert(Moved - *Step);
      if (Values.isNonNegative(*Step - 1) || neverRepeats(Values, Number, Carrier))
        Order.insert(Moved - 1);
    }
  }
  return {Order.begin(), Order.end()};
}

/// Bounds on a distance between two iterations.
Interval reachOf(const Arithmetic &Values, const Polynomial &Distance) {
  Interval Sum = {0, 0};
  for (const auto &[Term, Coefficient] : Distance.terms()) {
    const Polynomial Plain = Polynomial::product(Term).renamed([](unsigned Number) { return Number & ~Later; });
    Sum = Sum + Values.boundsOf(Plain * Coefficient);
  }
  return Sum & Distance.bounds();
}

/// Whether the two count in elements that have one size in every build, or whose sizes are both known.
bool countAlike(Arithmetic &Values, const Node &First, const Node &Second) {
  if (&First == &Second || !First.Place || !Second.Place || !Values.isForOtherBuilds())
    return true;
  const WrittenType One = writtenTypeOf(*First.Place, *First.In, Values.scope()),
                    Other = writtenTypeOf(*Second.Place, *Second.In, Values.scope());
  // The members of a struct stay apart whatever their types are.
  if (isa<MemberExpr>(First.Place->IgnoreParens()) && isa<MemberExpr>(Second.Place->IgnoreParens()))
    return true;
  const auto Name = spellType(First.Place->getType(), One, Values.scope());
  if (Name && Name == spellType(Second.Place->getType(), Other, Values.scope()))
    return true;
  const bool Keeps = Values.keepsSize(First.Place->getType(), One);
  return Values.keepsSize(Second.Place->getType(), Other) && Keeps;
}

/// Elements of one array meet only in one row. With rows of a named length, that is more than their addresses can show.
void addSameRow(Arithmetic &Values, const Extent &First, const Extent &Second,
                llvm::function_ref<unsigned(unsigned)> InLaterIteration, Facts &Known) {
  const Node &One = First.Access, &Other = Second.Access;
  const Slot Own = slotOf(Values, One), Others = slotOf(Values, Other);
  const ArraySubscriptExpr *Row = rowOf(Values, Own.Place, One), *OtherRow = rowOf(Values, Others.Place, Other);
  if (!Row || !OtherRow || First.Begin != Own.Address || Second.Begin != Others.Address ||
      Values.lengthOf(*Row, *One.In) != Values.lengthOf(*OtherRow, *Other.In) || One.Size != Other.Size ||
      Values.evaluate(*Row->getBase(), *One.In, One) !=
          Values.evaluate(*OtherRow->getBase(), *Other.In, Other).renamed(InLaterIteration))
    return;
  const Polynomial Apart = Values.evaluate(*OtherRow->getIdx(), *Other.In, Other).renamed(InLaterIteration) -
                           Values.evaluate(*Row->getIdx(), *One.In, One);
  const Polynomial Length = Values.lengthOf(*Row, *One.In);
  Known.insert(Known.end(), {Apart, Apart * -1, Apart * Length, Apart * Length * -1});
}

/// Whether the facts cannot hold together with one case of each split. It gives up when it has used up Tries.
bool isContradictory(Arithmetic &Values, const Facts &Known, ArrayRef<Cases> Splits, unsigned &Tries) {
  if (!Tries)
    return false;
  --Tries;
  return Values.isContradictory(Known) || (!Splits.empty() && llvm::all_of(Splits.front(), [&](Facts Case) {
           llvm::append_range(Case, Known);
           return isContradictory(Values, Case, Splits.drop_front(), Tries);
         }));
}

/// Splits on the entries of the tables that a distance is made from.
void addTables(Arithmetic &Values, const Polynomial &Distance, llvm::function_ref<unsigned(unsigned)> InLaterIteration,
               std::vector<Cases> &Splits) {
  for (const unsigned Number : llvm::SmallSetVector<unsigned, 4>(llvm::from_range, Distance.symbols())) {
    Cases Entries = entriesOf(Values, Number & ~Later);
    for (Facts &Case : Entries)
      for (Polynomial &Fact : Case)
        Fact = Number & Later ? Fact.renamed(InLaterIteration) : Fact;
    if (!Entries.empty())
      Splits.push_back(std::move(Entries));
  }
}

bool canMeet(Arithmetic &Values, const Extent &First, const Extent &Second, const Node *Carrier, Polynomial &Distance) {
  const auto InLaterIteration = [&](unsigned Number) {
    const Node *Loop = Values.symbol(Number).Loop;
    return Carrier && Loop && Carrier->contains(*Loop) ? Number | Later : Number;
  };
  Facts Known = factsAbout(Values, First.Access, Carrier);
  const auto IsInBody = [&](const Extent &Each) { return Carrier->body().contains(Each.Access); };
  std::vector<Cases> Splits;
  const Facts Order =
      Carrier ? orderOfIterations(Values, Known, *Carrier, IsInBody(First) && IsInBody(Second), Splits) : Facts();
  if (const std::optional<Progress> Moves =
          Carrier ? progressOf(Values, First.Begin, *Carrier, First.Size) : std::nullopt) {
    Known.push_back(Moves->Part.renamed(InLaterIteration) - Moves->Part - Moves->Least);
    llvm::append_range(Known, Values.withDefinitions({Moves->Least}));
  }
  llvm::append_range(Known, Order);
  for (const Polynomial &Fact : factsAbout(Values, Second.Access, Carrier))
    Known.push_back(Fact.renamed(InLaterIteration));

  // A row that moves on by one moves its address on by the row length, which may be a run-time value.
  Distance = Second.Begin.renamed(InLaterIteration) - First.Begin;
  // Addresses that may have wrapped also meet where their polynomials are a whole period apart.
  if (!Distance.isExact()) {
    const double Period = std::ldexp(1, Distance.knownBits()) - std::max(First.Size, Second.Size);
    if (!reachOf(Values, Distance).isWithin({-Period, Period}))
      return true;
    Distance = Distance.unwrapped();
  }
  std::set<unsigned> Strides;
  for (const Polynomial::Monomial &Term : llvm::make_first_range(Distance.terms()))
    for (const unsigned Number : Term)
      if (Term.size() > 1 && !(Number & Later) && InLaterIteration(Number) == Number)
        Strides.insert(Number);
  std::set<Polynomial> Scales;
  for (const unsigned Number : Strides)
    if (Values.isNonNegative(Polynomial::symbol(Number), Values.guardsOf(First.Access)))
      Scales.insert(Polynomial::symbol(Number));
  // Or by a product of named constants.
  for (const Polynomial::Monomial &Term : llvm::make_first_range(Distance.terms())) {
    Polynomial Product = 1;
    for (const unsigned Number : Term)
      Product =
          Strides.contains(Number) && Values.symbol(Number).Today ? Product * Polynomial::symbol(Number) : Product;
    if (!Product.constant() && Values.isNonNegative(Product - 1)) {
      Scales.insert(Product);
      Known.push_back(Product - 1);
    }
  }
  for (const Polynomial &Scale : Scales)
    for (const Polynomial &Fact : Order)
      Known.push_back(Fact * Scale);

  if (Values.isForOtherBuilds())
    addSameRow(Values, First, Second, InLaterIteration, Known);
  Known.push_back(Polynomial(First.Size) - 1 - Distance);
  Known.push_back(Distance + Second.Size - 1);
  addTables(Values, Distance, InLaterIteration, Splits);
  unsigned Tries = MaxTries;
  return !isContradictory(Values, Known, Splits, Tries) || !countAlike(Values, First.Access, Second.Access);
}

/// Whether it is a shared array, which no other object can alias.
bool isAlone(const Object &Memory) { return Memory.Where == Space::Shared && !Memory.Escaped; }
bool isAlone(const Node &Access) { return Access.Targets.size() == 1 && isAlone(*Access.Targets[0]); }

/// The reads and the writes of each object that more than its own name can reach.
struct Accesses {
  explicit Accesses(const KernelModel &Model) {
    for (const Node &Step : Model.nodes())
      for (const Object *Memory : Step.Targets)
        if (Step.isAccess() && (Step.isMemoryAccess() || Memory->Escaped))
          ByObject[Memory][Step.What == Node::Write].push_back(&Step);
    llvm::copy_if(llvm::make_first_range(ByObject), std::back_inserter(Aliased),
                  [](const Object *Memory) { return !isAlone(*Memory); });
  }
  SmallVector<const Object *> Aliased; ///< Those that are not alone.
  llvm::MapVector<const Object *, std::array<Steps, 2>> ByObject;
};

/// The writes of one shared array. Those of a family have one type, and addresses that differ by a number.
class WriteTable {
public:
  /// With no more writes than this, comparing them all is cheaper.
  static constexpr size_t Few = 16;

  void fill(Arithmetic &Values, ArrayRef<const Node *> Writes) {
    for (const Node *Write : Writes) {
      const auto [Name, Offset] = placeOf(Values, *Write);
      Family &Own = ByName[Name];
      Own.Writes.push_back(Write);
      Own.ByOffset[Offset].push_back(Write);
    }
  }

  void addNear(Arithmetic &Values, Span Part, const Node &Write, const Node *Carrier, Steps &Found) const {
    const auto [Name, Offset] = placeOf(Values, Write);
    Values.model().spend(ByName.size());
    const bool IsStill = Name && !(Carrier && changesIn(Values, Name->first, *Carrier));
    for (const auto &[Other, Each] : ByName) {
      if (!IsStill || Other != Name)
        llvm::append_range(Found, within(Each.Writes, Part));
      else
        for (auto Near = Each.ByOffset.upper_bound(Offset - Write.Size);
             Near != Each.ByOffset.lower_bound(Offset + Write.Size); ++Near)
          llvm::append_range(Found, within(Near->second, Part));
    }
  }

private:
  /// The address without its number, and the type's size and spelling.
  using Key = std::optional<std::pair<Polynomial, std::pair<unsigned, std::string>>>;
  struct Family {
    Steps Writes;
    std::map<int64_t, Steps> ByOffset;
  };

  static std::pair<Key, int64_t> placeOf(Arithmetic &Values, const Node &Write) {
    if (!Write.Place || !Write.Size || Write.Targets.size() != 1)
      return {};
    const Polynomial Address = Values.address(Write);
    const int64_t Offset = offsetIn(Address);
    const std::optional<std::string> Type =
        spellType(Write.Place->getType(), writtenTypeOf(*Write.Place, *Write.In, Values.scope()), Values.scope());
    // Addresses that have wrapped are apart only if their distance is short of a period.
    if (!Type || Address.overflowed() || Address.knownBits() < 32 || !llvm::isInt<30>(Offset))
      return {};
    return {{{Address - Offset, {Write.Size, *Type}}}, Offset};
  }

  std::map<Key, Family> ByName;
};

Steps inProgramOrder(const KernelModel &Model, Steps Found) {
  Model.spend(Found.size());
  std::ranges::sort(Found, {}, &Node::Index);
  Found.erase(llvm::unique(Found), Found.end());
  return Found;
}

} // namespace

bool mayAlias(const Node &First, const Node &Second) {
  return llvm::any_of(First.Targets, [&](const Object *One) {
    return llvm::any_of(Second.Targets, [&](const Object *Other) { return mayAlias(*One, *Other); });
  });
}

Steps aliasesIn(const KernelModel &Model, Span Part, Node::Kind What, const Node &Access) {
  Accesses &All = Model.remembered<Accesses>();
  Steps Found;
  const auto Add = [&](const Object *Memory) {
    llvm::append_range(Found, within(All.ByObject[Memory][What == Node::Write], Part));
  };
  for (const Object *Own : Access.Targets) {
    if (isAlone(*Own)) {
      Add(Own);
      continue;
    }
    Model.spend(All.Aliased.size());
    for (const Object *Memory : All.Aliased)
      if (mayAlias(*Own, *Memory))
        Add(Memory);
  }
  return inProgramOrder(Model, std::move(Found));
}

Steps writesNear(Arithmetic &Values, Span Part, const Node &Access, const Node *Carrier) {
  const KernelModel &Model = Values.model();
  const Object &Tile = *Access.Targets.front();
  if (Access.What != Node::Write || !isAlone(Access) || Model.writesOf(Tile).size() <= WriteTable::Few)
    return aliasesIn(Model, Part, Node::Write, Access);
  const auto [Known, IsNew] = Values.remembered<std::map<const Object *, WriteTable>>().try_emplace(&Tile);
  if (IsNew)
    Known->second.fill(Values, Model.writesOf(Tile));
  Steps Found;
  Known->second.addNear(Values, Part, Access, Carrier, Found);
  return inProgramOrder(Model, std::move(Found));
}

bool conflict(ArrayRef<const Node *> First, ArrayRef<const Node *> Second) {
  for (const Node *One : First)
    for (const Node *Other : Second)
      if (synchronises(*One) || synchronises(*Other) ||
          ((One->What == Node::Write || Other->What == Node::Write) && mayAlias(*One, *Other)))
        return true;
  return false;
}

bool aliasOnlyByArguments(const Node &First, const Node &Second) {
  return First.onlyTouches(Space::Global) && Second.onlyTouches(Space::Global) &&
         llvm::none_of(First.Targets, [&](const Object *One) { return Second.touches(*One); });
}

Overlap overlapInThread(Arithmetic &Values, const Node &First, const Node &Second, const Node *Carrier,
                        DynamicArrays Layout) {
  if (!mayAlias(First, Second) || (!Carrier && areInOppositeArms(First, Second)))
    return Overlap::No;
  if (!First.Place || !Second.Place || !First.Size || !Second.Size)
    return Overlap::Unknown;

  Polynomial Distance;
  const Slot One = slotOf(Values, First), Other = slotOf(Values, Second);
  if (One.By != Other.By)
    return Overlap::Unknown;
  if (!canMeet(Values, {First, One.Address, First.Size}, {Second, Other.Address, Second.Size}, Carrier, Distance))
    return Overlap::No;
  if (Distance.constant())
    return Overlap::Yes;
  return Layout == DynamicArrays::AreApart && areDifferentDynamicArrays(First, Second) ? Overlap::No : Overlap::Unknown;
}

bool mayMeet(Arithmetic &Values, const Extent &First, const Extent &Second, const Node *Carrier) {
  Polynomial Distance;
  return (Carrier || !areInOppositeArms(First.Access, Second.Access)) &&
         canMeet(Values, First, Second, Carrier, Distance);
}

std::optional<EarlierWrite> earlierWriteToSlot(Arithmetic &Values, const Node &Store, DynamicArrays Layout) {
  const KernelModel &Model = Values.model();
  std::optional<EarlierWrite> Found;
  const auto Note = [&](const Node *Write, Overlap Certainty) {
    if (Write && Certainty > (Found ? Found->Certainty : Overlap::No))
      Found = {Write, Certainty};
  };
  const bool IsReachable = llvm::any_of(Store.Targets, [](const Object *Tile) { return isReachableUnseen(*Tile); });
  const unsigned First = IsReachable || !isAlone(Store) ? 0 : withItsLoops(birthOf(Model, *Store.Targets[0])).Index;
  for (const auto &[Part, Carrier] : sinceLastBarrier(Model, Store, First)) {
    for (const Steps Writes = writesNear(Values, Part, Store, Carrier); const Node *Write : llvm::reverse(Writes))
      Note(Write, overlapInThread(Values, *Write, Store, Carrier, Layout));
    if (IsReachable)
      Note(findSync(Model, Part, {Node::Opaque}), Overlap::Unknown);
  }
  return Found;
}

Reason describeEarlierWrite(const EarlierWrite &Earlier, const Node &Store) {
  const std::string Verb = Earlier.Certainty == Overlap::Yes ? "writes" : "may write";
  return {"a thread " + Verb + " this slot twice between barriers, and an asynchronous copy can land in either order",
          Earlier.Write->location(),
          Earlier.Write == &Store ? "an earlier iteration " + Verb + " it" : "the earlier write"};
}

} // namespace memlift
