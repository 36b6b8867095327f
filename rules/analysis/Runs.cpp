#include "rules/analysis/Runs.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Pattern.h"
#include "rules/analysis/Wrapping.h"

#include "llvm/ADT/MapVector.h"

namespace memlift {
namespace {

using Member = Run::Member;

/// It keeps a run's bytes within an unsigned.
constexpr int64_t MaxTrips = 1 << 24;

struct Stretches {
  explicit Stretches(const KernelModel &Model) : Model(Model) {
    const SourceManager &Sources = Model.context().getSourceManager();
    for (const Node &Step : Model.nodes()) {
      if (!Step.Statement || effectsIn(Model, Step.span()).empty() ||
          Sources.isInSystemHeader(Step.In->Function->getLocation()) || isInExpression(Step))
        continue;
      if (isa<CompoundStmt>(Step.Source) && !isInSwitchBody(Step))
        divide(Step.Children);
      else if (Step.Parent->What == Node::Branch || Step.Parent->What == Node::Loop)
        divide(&Step);
    }
  }

  /// The last statement of `({ ... })` gives its value.
  static bool isInExpression(const Node &Statement) {
    for (const Node *Outer = Statement.Parent; Outer && Outer->In == Statement.In; Outer = Outer->Parent)
      if (isa_and_nonnull<Expr, DeclStmt, ReturnStmt>(Outer->Source))
        return true;
    return false;
  }

  void divide(ArrayRef<const Node *> Statements) {
    SmallVector<const Node *, 4> Next;
    const auto End = [&] {
      if (!Next.empty() && !effectsIn(Model, Span{Next.front()->Index, Next.back()->End}).empty())
        All.push_back(Next);
      Next.clear();
    };
    for (const Node *Each : Statements) {
      const bool Returns = isa<ReturnStmt>(Each->Source), IsLoop = Each->What == Node::Loop;
      const bool Interrupts =
          isa<CompoundStmt, LabelStmt, SwitchStmt>(Each->Source) || findSync(Model, Each->span()) ||
          (!Returns && !exitsOf(Model, *Each).empty()) || findNode(Model, Each->span(), [&](const Node &Step) {
            return Step.What == Node::Output || (Each->What == Node::Branch && Step.What == Node::Loop);
          });
      if (Interrupts || IsLoop)
        End();
      if (!Interrupts)
        Next.push_back(Each);
      if (IsLoop || Returns)
        End();
    }
    End();
  }

  const KernelModel &Model;
  std::vector<SmallVector<const Node *, 4>> All;
};

Polynomial addressOf(Arithmetic &Values, const Member &Each) {
  return Values.evaluate(Each.whole(), *Each.At->In, *Each.At);
}

bool isKnown(const Polynomial &Address) { return !Address.overflowed() && Address.knownBits() >= 32; }

/// Whether the elements are as far apart as their polynomials, but for what the header tests: the index of a run that
/// MayWrap, and the trips of one with guards.
bool wrapsAlike(Arithmetic &Values, const Run &Elements) {
  const auto PartsOf = [&](const Member &Each) -> std::optional<SmallVector<WrappedPart, 2>> {
    const Frame &In = *Each.At->In;
    if (!Elements.MayWrap)
      return wrappedPartsOf(Values, Each.whole(), In, *Each.At);
    const auto *Element = dyn_cast<ArraySubscriptExpr>(&Each.whole());
    if (!Element || (Each.Field && Each.Field->isArrow()) ||
        !Element->getRHS()->getType()->isSpecificBuiltinType(BuiltinType::UInt))
      return std::nullopt;
    SmallVector<WrappedPart, 2> Parts = wrappedPartsOf(Values, *Element->getLHS(), In, *Each.At);
    Parts.push_back({.Value = Values.evaluate(*Element->getLHS(), In, *Each.At)});
    return Parts;
  };
  const auto Lowest = PartsOf(Elements.lowest());
  const auto Moves = [&](const WrappedPart &Each) {
    return !Each.IsSigned && changesIn(Values, Each.Value, *Elements.First);
  };
  return Lowest && llvm::all_of(Elements.Members, [&](const Member &Each) { return PartsOf(Each) == Lowest; }) &&
         (!Elements.Loop || !Elements.Guards.empty() || llvm::none_of(*Lowest, Moves));
}

/// Whether some member is accessed whenever the subtree runs.
bool isSureIn(const KernelModel &Model, const Node &Tree, ArrayRef<const Member *> Members) {
  return runsOneOf(Model, Tree, llvm::to_vector(llvm::map_range(Members, std::mem_fn(&Member::At))));
}

class RunFinder {
public:
  RunFinder(Arithmetic &Values, ArrayRef<const Node *> Statements)
      : Values(Values), Model(Values.model()), Context(Model.context()), Statements(Statements) {}

  SmallVector<Run, 0> run() {
    const Node &Front = *Statements.front();
    if (Front.What == Node::Loop && !matchLoop(Front))
      return {};
    for (const Node *Statement : Statements)
      for (const ElementUse &Each : elementsIn(Values, *Statement))
        if (Each.At->enclosingLoop() == (Shape.Loop ? &Front : Front.enclosingLoop()) &&
            (!Shape.Loop || Front.body().contains(*Each.At)))
          All.push_back({Each});
    joinFields();

    llvm::MapVector<Key, ByOffset, std::map<Key, unsigned>> Groups;
    for (const Member &Each : All)
      if (const Polynomial Address = addressOf(Values, Each); isKnown(Address))
        Groups[{Address - offsetIn(Address), typeOf(Each).getAsOpaquePtr()}][offsetIn(Address)].push_back(&Each);
    for (ByOffset &Group : llvm::make_second_range(Groups)) {
      for (const bool WithGuards : {false, true}) {
        MayBeGuarded = WithGuards && Shape.Loop;
        collect(Group, true, true);
        collect(Group, false, true);
        collect(Group, true, false);
      }
    }
    std::ranges::sort(Found, {}, [](const Run &Each) { return Each.Members.front().Accesses.front()->Index; });
    return std::move(Found);
  }

private:
  using Key = std::pair<Polynomial, void *>;
  using Members = SmallVector<const Member *, 2>;
  using Guards = decltype(Run::Guards);
  using ByOffset = std::map<int64_t, Members>;

  bool matchLoop(const Node &Loop) {
    Shape.Loop = matchCountedLoop(Model, Loop);
    const BinaryOperator *Test = Shape.Loop ? constantLimitOf(Model, Loop) : nullptr;
    const auto *Name = Test ? dyn_cast<DeclRefExpr>(Test->getLHS()->IgnoreParenImpCasts()) : nullptr;
    if (!Name || Name->getDecl() != Shape.Loop->Counter || Test != conditionOf(Loop)->IgnoreParens() ||
        Test->getOpcode() != BO_LT || Context.getIntWidth(Name->getType()) < 32)
      return false;
    const std::optional<llvm::APSInt> Trips = integerOf(Model, *Test->getRHS());
    if (!Trips || *Trips < 1 || *Trips > MaxTrips)
      return false;
    Shape.Bound = Test->getRHS();
    Shape.Trips = Trips->getExtValue();
    return true;
  }

  static QualType typeOf(const Member &Each) {
    const QualType Type = Each.whole().getType();
    return (Each.Field && Each.Field->isArrow() ? Type->getPointeeType() : Type)
        .getCanonicalType()
        .getUnqualifiedType();
  }

  /// Whether every thread, in every trip, reads one of them, or assigns one.
  bool isSure(ArrayRef<const Member *> Some, bool ElementUse::*Does) const {
    Members Doing;
    llvm::copy_if(Some, std::back_inserter(Doing), [&](const Member *Each) { return Each->*Does; });
    if (!Shape.Loop)
      return llvm::any_of(Statements, [&](const Node *Each) { return isSureIn(Model, *Each, Doing); });
    const Node &Loop = *Statements.front();
    return (Model.jumpsTo(Loop).empty() && isSureIn(Model, Loop.body(), Doing)) ||
           (MayBeGuarded && fewestGuards(Doing));
  }

  /// Whether a guard compares an index with a size, as that of a tail does, and can be tested ahead of the loop.
  bool isBoundsTest(const Node &Guard) const {
    const Expr *Condition = Guard.What == Node::Branch ? conditionOf(Guard) : nullptr;
    const auto *If = dyn_cast<IfStmt>(Guard.Source);
    if (!Condition || (If && (If->getInit() || If->getConditionVariable() || If->isConstexpr())) ||
        !isPure(Model, Guard.condition().span()))
      return false;
    const Node &Loop = *Statements.front();
    bool HasSize = false;
    for (const Node *Step : ancestorsOf(Model, Guard.condition().span())) {
      if (Loop.contains(*Step) && Step->isMemoryAccess())
        return false;
      HasSize |= Step->What == Node::Write && !Loop.contains(*Step);
    }
    return HasSize;
  }

  /// What makes sure that one of them is accessed in every trip, if bounds tests alone do.
  std::optional<Guards> fewestGuards(ArrayRef<const Member *> Some) const {
    const Node &Loop = *Statements.front();
    const auto Add = [&](const Node &Inner, bool Runs, Guards &Into) {
      for (const Node *At = &Inner, *Guard; (Guard = guardOf(Model, *At)) != &Loop; At = Guard) {
        if (!isBoundsTest(*Guard) || (!Runs && At != &Inner))
          return false;
        Into.emplace_back(Guard, Guard->Children[1]->contains(Inner) == Runs);
      }
      return true;
    };
    Guards Stays;
    for (const Node *Jump : Model.jumpsTo(Loop))
      if (guardOf(Model, *Jump) == &Loop || !Add(*Jump, false, Stays))
        return std::nullopt;
    std::optional<Guards> Best;
    for (const Member *Each : Some)
      if (Guards Own = Stays; Add(*Each->At, true, Own) && (!Best || Own.size() < Best->size()))
        Best = Own;
    return Best;
  }

  /// False if the guards can never hold together.
  bool addGuards(Run &New) const {
    std::map<std::tuple<unsigned, const Decl *, bool>, Members> ByUse;
    for (const Member &Each : New.Members)
      for (const bool Writes : {false, true})
        if (Writes ? Each.Writes : Each.Reads)
          ByUse[{Each.Position, Each.Field ? Each.Field->getMemberDecl() : nullptr, Writes}].push_back(&Each);
    const Node &Loop = *Statements.front();
    for (const Members &Own : llvm::make_second_range(ByUse))
      if (!Model.jumpsTo(Loop).empty() || !isSureIn(Model, Loop.body(), Own))
        llvm::append_range(New.Guards, fewestGuards(Own).value_or(Guards()));
    std::ranges::sort(New.Guards, {}, [](const auto &Each) { return std::pair(Each.first->Index, Each.second); });
    New.Guards.erase(llvm::unique(New.Guards), New.Guards.end());
    return std::ranges::adjacent_find(New.Guards, {}, &Guards::value_type::first) == New.Guards.end();
  }

  /// Whether all the bytes of their element are surely read, or assigned.
  bool isCovered(ArrayRef<const Member *> Some, bool ElementUse::*Does) const {
    const auto Covers = [&](const FieldDecl *Field) {
      Members Own;
      llvm::copy_if(Some, std::back_inserter(Own),
                    [&](const Member *Each) { return !Each->Field || Each->Field->getMemberDecl() == Field; });
      return isSure(Own, Does);
    };
    const RecordDecl *Class = Some.empty() ? nullptr : typeOf(*Some.front())->getAsRecordDecl();
    return Class ? llvm::all_of(Class->fields(), Covers) : isSure(Some, Does);
  }

  /// Where all of a struct's members are used, they count as that struct, and may then have different types.
  void joinFields() {
    std::map<Key, SmallVector<Member *, 4>> ByStruct;
    for (Member &Each : All) {
      const auto *Field = dyn_cast<MemberExpr>(Each.Place);
      if (!Field || !isa<FieldDecl>(Field->getMemberDecl()) || Field->isImplicitAccess() ||
          !Field->getMemberDecl()->getIdentifier() || !Field->getMemberLoc().isFileID())
        continue;
      Each.Field = Field;
      if (isPlainData(typeOf(Each), Context))
        ByStruct[{addressOf(Values, Each), typeOf(Each).getAsOpaquePtr()}].push_back(&Each);
      else
        Each.Field = nullptr;
    }
    for (const auto &Own : llvm::make_second_range(ByStruct)) {
      const Members Both(Own.begin(), Own.end()), Read = only(Both, true, false), Written = only(Both, false, true);
      const bool Updates = isCovered(Both, &ElementUse::Reads) && isCovered(Both, &ElementUse::Writes);
      const bool Loads = isCovered(Read, &ElementUse::Reads), Stores = isCovered(Written, &ElementUse::Writes);
      for (Member *Each : Own)
        if (!Updates && ((Each->Reads && !Loads) || (Each->Writes && !Stores) || (Each->Reads && Each->Writes)))
          Each->Field = nullptr;
    }
  }

  /// Those that need no more of a run than this. Nothing can be stored behind a `return`.
  Members only(ArrayRef<const Member *> Some, bool Loads, bool Stores) const {
    const Node &Last = *Statements.back();
    Members Kept;
    llvm::copy_if(Some, std::back_inserter(Kept), [&](const Member *Each) {
      return (Loads || !Each->Reads) &&
             (Stores ? !isa<ReturnStmt>(Last.Source) || !Last.contains(*Each->At) : !Each->Writes);
    });
    return Kept;
  }

  /// Takes the runs of one kind out of the group.
  void collect(ByOffset &Group, bool Loads, bool Stores) {
    const auto Fits = [&](int64_t Offset) {
      const auto Entry = Group.find(Offset);
      const Members Own = Entry == Group.end() ? Members() : only(Entry->second, Loads, Stores);
      return (!Loads || isCovered(Own, &ElementUse::Reads)) && (!Stores || isCovered(Own, &ElementUse::Writes));
    };
    int64_t Next = INT64_MIN;
    for (const int64_t Start : llvm::make_first_range(Group)) {
      if (Start < Next || !Fits(Start))
        continue;
      Run New = Shape;
      New.Type = typeOf(*Group[Start].front());
      New.ElementBytes = Context.getTypeSizeInChars(New.Type).getQuantity();
      std::tie(New.Loads, New.Stores) = std::pair(Loads, Stores);
      for (Next = Start; Fits(Next); Next += New.ElementBytes, ++New.Period)
        for (const Member *Each : only(Group[Next], Loads, Stores))
          New.Members.emplace_back(*Each).Position = New.Period;
      std::ranges::sort(New.Members, {}, [](const Member &Each) { return Each.Accesses.front()->Index; });
      const auto StatementOf = [&](const Member &Each) {
        return *llvm::find_if(Statements, [&](const Node *Statement) { return Statement->contains(*Each.At); });
      };
      New.First = StatementOf(New.Members.front());
      New.Last = StatementOf(New.Members.back());
      if ((New.length() == 1 && !New.Type->isRecordType()) || !hasOneType(New) ||
          (MayBeGuarded && (New.Period > 1 || !addGuards(New))))
        continue;
      New.MayWrap = New.Guards.empty() && !wrapsAlike(Values, New);
      if (!New.holds(Values))
        continue;
      for (int64_t Offset = Start; Offset < Next; Offset += New.ElementBytes)
        for (const Member *Each : only(Group[Offset], Loads, Stores))
          llvm::erase(Group[Offset], Each);
      Found.push_back(std::move(New));
    }
  }

  /// Two aliases of one type may part in another build.
  bool hasOneType(const Run &Each) const {
    const Frame &In = *Each.First->In;
    const auto NameOf = [&](const Member &Own) -> std::optional<std::string> {
      const WrittenType Written = Own.Field && Own.Field->isArrow() ? writtenPointeeOf(Own.whole(), In, In)
                                                                    : writtenTypeOf(Own.whole(), In, In);
      return isChosen(Written, Context) ? spellType(Each.Type, Written, In) : "";
    };
    return llvm::all_equal(llvm::map_range(Each.Members, NameOf));
  }

  Arithmetic &Values;
  const KernelModel &Model;
  const ASTContext &Context;
  ArrayRef<const Node *> Statements;
  Run Shape;
  bool MayBeGuarded = false;
  SmallVector<Member> All;
  SmallVector<Run, 0> Found;
};

} // namespace

const Run::Member &Run::lowest() const {
  return *llvm::find_if(Members, [&](const Member &Each) {
    return !Each.Position && (!Stores || Each.Writes || !Each.Place->getType().isConstQualified());
  });
}

Steps Run::accesses(Node::Kind What) const {
  Steps Found;
  for (const Member &Each : Members)
    llvm::copy_if(Each.Accesses, std::back_inserter(Found), [&](const Node *Access) { return Access->What == What; });
  return Found;
}

Polynomial Run::address(Arithmetic &Values) const {
  const Polynomial Own = addressOf(Values, lowest());
  return Loop ? patternOf(Values, Own, First).First : Own;
}

bool Run::holds(Arithmetic &Values) const {
  const Polynomial Lowest = addressOf(Values, lowest());
  const auto IsInPlace = [&](const Member &Each) {
    const Polynomial Own = addressOf(Values, Each);
    // A member that keeps its place keeps the size of its struct too. A shorter one would leave room for another.
    const Frame &In = *Each.At->In;
    const bool KeepsLayout =
        !Each.Field || ((Values.evaluate(*Each.Place, In, *Each.At) - Own).constant().has_value() &&
                        Values.keepsSize(Each.Place->getType(), writtenTypeOf(*Each.Place, In, Values.scope())));
    return KeepsLayout && isKnown(Own) && Own - Lowest == int64_t(Each.Position) * ElementBytes;
  };
  if (!llvm::all_of(Members, IsInPlace) || !wrapsAlike(Values, *this))
    return false;
  if (!Loop)
    return true;
  const unsigned Counter = Values.headOf(*Loop->Storage, *First);
  const Polynomial Stride = int64_t(Period) * ElementBytes;
  return Values.symbol(Counter).Start == Polynomial(0) && Values.symbol(Counter).Step == Polynomial(1) &&
         !changesIn(Values, Lowest - Stride * Polynomial::symbol(Counter), *First);
}

void Run::truncate(unsigned Length) {
  llvm::erase_if(Members, [&](const Member &Each) { return Each.Position >= Length; });
  Period = Length;
}

ArrayRef<SmallVector<const Node *, 4>> straightStretchesOf(const KernelModel &Model) {
  return Model.remembered<Stretches>().All;
}

SmallVector<Run, 0> runsIn(Arithmetic &Values, ArrayRef<const Node *> Statements) {
  return RunFinder(Values, Statements).run();
}

} // namespace memlift
