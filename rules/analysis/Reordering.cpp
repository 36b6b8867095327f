#include "rules/analysis/Reordering.h"

#include "rules/analysis/Bounding.h"
#include "rules/analysis/Crossings.h"
#include "rules/analysis/Overlap.h"
#include "rules/analysis/Pattern.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

/// An access's element. Its address is the one that every build has, so what follows from it needs no assertion.
struct Place {
  WholeElement Whole;
  std::optional<Polynomial> Address;
  int64_t Size = 0;
  Term Pointer;
  /// The lowest and the highest of the like accesses whose elements lie at fixed distances from this one's.
  const Node *Low = nullptr, *High = nullptr;
};

Reason describe(const Crossing &Pair, const llvm::Twine &Why) {
  const Node &Write = Pair.write(), &Other = Pair.other();
  const std::string Written = Write.Targets.front()->name(), Used = Other.Targets.front()->name();
  return {formatv("a store may hit an element that the thread also {0}, and {1}",
                  Other.What == Node::Read ? "reads" : "writes elsewhere", Why.str()),
          Write.location(),
          Written == Used
              ? Written + " is written here"
              : formatv("{0} is written here and may overlap {1}; if it never does, declare both __restrict__", Written,
                        Used)
                    .str()};
}

class TestFinder {
public:
  TestFinder(Arithmetic &Values, const Motion &Moved)
      : Values(Values), Any(Values.forAnyBuild()), Model(Values.model()), Moved(Moved),
        // Threads that meet in the window have to take one copy of it.
        Meet(findSync(Model, Moved.window(), {Node::Barrier, Node::WarpSync})), IsForBlock(Meet || Moved.ForBlock),
        Bounds(Values, *Moved.First, Moved.window(),
               Meet         ? Bounding::Block
               : IsForBlock ? Bounding::AlongX
                            : Bounding::Thread) {}

  OrReason<Reordering> run() {
    for (const Node *Loop : Moved.Entered) {
      const Term Entry = Bounds.entryOf(*Loop);
      if (!Entry)
        return Reason{"whether the loop has a trip cannot be tested before it", Loop->location(), "this loop"};
      if (!isPlainlyTrue(Bounds.Terms[*Entry]))
        Found.Test.Entries.insert(use(*Entry));
    }
    // A load that the test repeats has to see the same there, which may take more of a test.
    Motion Next = Moved;
    for (size_t Done = 0; Done <= Repeated.size();) {
      if (const std::optional<Reason> Why = add(findCrossings(Values, Next, Found.Apart)))
        return *Why;
      Next = {Moved.First, Moved.Last, Steps(Repeated.getArrayRef().slice(Done))};
      Done = Repeated.size() + Next.Early.empty();
    }

    for (const auto &[Write, Other, MayBeSame] : Tested)
      if (!Found.Test.Apart.lookup(Other).contains(Write) && (!MayBeSame || !Tested.contains({Write, Other, false})))
        (MayBeSame ? Found.Test.ApartOrSame : Found.Test.Apart)[Write].insert(Other);
    if (Found.Test.pairs() > Ranges::MostPairs)
      return Reason{"there are too many accesses to test for overlap; declare the pointers __restrict__"};
    Found.Moved = Moved;
    Found.Bounded.assign(Bounded.begin(), Bounded.end());
    Found.Test.Terms = std::move(Bounds.Terms);
    return std::move(Found);
  }

private:
  unsigned use(unsigned Made) {
    Bounds.addLoads(Made, Repeated);
    return Made;
  }

  /// As `0 < 4` is.
  bool isPlainlyTrue(const RangeTerm &Test) const {
    const auto IsNumber = [&](unsigned Side, int64_t &Value) {
      return !StringRef(Bounds.Terms[Test.Operands[Side]].Word).getAsInteger(10, Value);
    };
    int64_t Left = 0, Right = 0;
    return Test.Word == "<" && IsNumber(0, Left) && IsNumber(1, Right) && Left < Right;
  }

  Place &placeOf(const Node &Access) {
    const auto [Entry, IsNew] = Places.try_emplace(&Access);
    Place &Own = Entry->second;
    if (!IsNew)
      return Own;
    Own = {.Whole = Bounds.elementOf(Access), .Pointer = Bounds.pointerTo(Access), .Low = &Access, .High = &Access};
    if (Own.Whole.Source && !Own.Whole.type()->isIncompleteType() && !Meet) {
      Own.Size = Model.context().getTypeSizeInChars(Own.Whole.type()).getQuantity();
      if (const Polynomial Address = Any.evaluate(*Own.Whole.Source, *Own.Whole.In, Access);
          !Address.overflowed() && Address.knownBits() >= 64)
        Own.Address = Address;
    }
    return Own;
  }

  bool isKept(const Node &Access) const {
    return llvm::any_of(Moved.Kept, [&](const Steps &Each) { return llvm::is_contained(Each, &Access); });
  }

  /// In bytes, if the elements are of one type and that is fixed.
  std::optional<int64_t> distance(const Node &From, const Node &To) {
    const Place &One = placeOf(From), &Other = placeOf(To);
    if (!One.Address || !Other.Address || !Model.context().hasSameUnqualifiedType(One.Whole.type(), Other.Whole.type()))
      return std::nullopt;
    return (*Other.Address - *One.Address).constant();
  }

  /// Neighbours, as in a stencil, share one range.
  void joinNeighbours(ArrayRef<const Node *> Accesses) {
    Model.spend(Accesses.size() * Accesses.size());
    for (const Node *Access : Accesses)
      for (const Node *Other : Accesses) {
        Place &Own = placeOf(*Access);
        if (Other->What != Access->What || isKept(*Access) || isKept(*Other) || !Own.Pointer ||
            !placeOf(*Other).Pointer || Other->enclosingLoop() != Access->enclosingLoop() || !distance(*Access, *Other))
          continue;
        Own.Low = *distance(*Own.Low, *Other) < 0 ? Other : Own.Low;
        Own.High = *distance(*Own.High, *Other) > 0 ? Other : Own.High;
      }
  }

  Term rangeOf(const Node &Access) {
    const Place &Own = placeOf(Access);
    const Term Low = placeOf(*Own.Low).Pointer, High = placeOf(*Own.High).Pointer;
    const Term Both = Own.Low == Own.High ? Low : Bounds.make(RangeTerm::Span, "", {Low, High});
    if (!Both)
      return Both;
    Bounded.insert_range(ArrayRef{&Access, Own.Low, Own.High});
    return use(*Both);
  }

  /// The one loop of the window that repeats both, or null if none repeats either.
  std::optional<const Node *> loopOf(const Crossing &Pair) const {
    const auto InWindow = [&](const Node *Loop) {
      return Loop && Moved.window().contains(Loop->Index) ? Loop : nullptr;
    };
    const Node *Loop = InWindow(Pair.First->enclosingLoop());
    if (Loop != InWindow(Pair.Second->enclosingLoop()) || (Loop && InWindow(Loop->enclosingLoop())))
      return std::nullopt;
    return Loop;
  }

  /// Whether each trip takes the access at least so many bytes on, one way. It may ask for a test of the factors.
  bool movesOn(const Node &Access, const Node &Loop, int64_t Bytes) {
    const std::optional<Polynomial> Step = patternOf(Any, *placeOf(Access).Address, &Loop).ByTrip;
    if (!Step || Step->overflowed() || Step->knownBits() < 64)
      return false;
    const Facts Known = Any.guardsOf(Loop.body());
    if (Step->terms().size() != 1)
      return Any.isNonNegative(Step->unwrapped() - Bytes, Known);
    const auto &[Factors, Scale] = Step->terms().front();
    if (std::abs(Scale) < Bytes)
      return false;
    SmallVector<unsigned, 2> Unknown;
    for (const unsigned Number : Factors) {
      if (Any.isNonNegative(Polynomial::symbol(Number) - 1, Known))
        continue;
      const Term Factor = Bounds.valueOf(Any.symbol(Number));
      if (!Factor)
        return false;
      Unknown.push_back(*Factor);
    }
    for (const unsigned Factor : Unknown)
      Found.Test.NonZero.insert(use(Factor));
    return true;
  }

  /// Whether the two keep their order if their ranges begin at one address in every trip, as in `x[i] = f(x[i])`.
  bool mayBeInPlace(const Crossing &Pair) {
    const Place &One = placeOf(*Pair.First), &Other = placeOf(*Pair.Second);
    const std::optional<const Node *> Loop = loopOf(Pair);
    if (!Loop || !One.Address || !Other.Address)
      return false;
    // In elements, so that the text is the same for all types.
    const auto IndexOf = [&](const Place &Own, const Node &Access) -> std::optional<int64_t> {
      const int64_t Bytes = *distance(*Own.Low, Access);
      return Own.Size && Bytes % Own.Size == 0 ? std::optional(Bytes / Own.Size) : std::nullopt;
    };
    const auto Mine = IndexOf(One, *Pair.First), Theirs = IndexOf(Other, *Pair.Second);
    if (!Mine || !Theirs || (Pair.InOneTrip && Mine == Theirs && !areOtherFields(One.Whole, Other.Whole)))
      return false;
    return !*Loop || (movesOn(*Pair.First, **Loop, *distance(*One.Low, *One.High) + One.Size) &&
                      movesOn(*Pair.Second, **Loop, *distance(*Other.Low, *Other.High) + Other.Size));
  }

  static bool areOtherFields(const WholeElement &One, const WholeElement &Other) {
    return One.Field && Other.Field && One.Field != Other.Field && One.Field->getParent() == Other.Field->getParent() &&
           !One.Field->getParent()->isUnion() && !One.Field->isBitField();
  }

  /// For two accesses to one array that meet only across trips, and only if the stride is short.
  bool staysInStep(const Crossing &Pair) {
    const std::optional<const Node *> Loop = loopOf(Pair);
    const std::optional<int64_t> Apart = distance(*Pair.First, *Pair.Second);
    return !Pair.InOneTrip && Loop && *Loop && Apart &&
           movesOn(*Pair.First, **Loop, std::abs(*Apart) + placeOf(*Pair.First).Size);
  }

  /// The pointer to which its term adds.
  Term rootOf(const Node &Access) {
    Term Part = placeOf(Access).Pointer;
    while (Part && !Bounds.Terms[*Part].Operands.empty())
      Part = Bounds.Terms[*Part].Operands.front();
    return Part;
  }

  std::optional<Reason> checkTestable(const Crossing &Pair) {
    for (const Node *Access : {Pair.First, Pair.Second})
      if (llvm::any_of(Access->Targets, [&](const Object *Memory) {
            return Memory->Where != Space::Global &&
                   (Memory->Where != Space::Unknown || Memory->Mirrors || Model.hasStrayPointers());
          }))
        return describe(Pair, "only global memory is tested for overlap");
    if (Pair.First->Targets != Pair.Second->Targets || Pair.First->Targets.size() > 1 ||
        Pair.First->touches(Space::Unknown))
      return std::nullopt;
    // The pointers in one struct parameter are one object of the model.
    if (const ValueDecl *Parameter = Pair.First->Targets.front()->Decl; isa_and_nonnull<ParmVarDecl>(Parameter) &&
                                                                        Parameter->getType()->isRecordType() &&
                                                                        rootOf(*Pair.First) != rootOf(*Pair.Second))
      return std::nullopt;
    // Two walks through one array have ranges that overlap.
    const bool BothWalk = Pair.AcrossTrips && !Bounds.isSingle(placeOf(*Pair.First).Pointer) &&
                          !Bounds.isSingle(placeOf(*Pair.Second).Pointer);
    if (BothWalk || distance(*Pair.First, *Pair.Second))
      return describe(Pair, Pair.InOneTrip ? "their order matters" : "a later trip may depend on it");
    return std::nullopt;
  }

  std::optional<Reason> add(std::vector<Crossing> Pairs) {
    std::erase_if(Pairs, [&](const Crossing &Pair) { return staysInStep(Pair); });
    llvm::SetVector<const Node *> Accesses;
    for (const Crossing &Pair : Pairs) {
      if (std::optional<Reason> Why = checkTestable(Pair))
        return Why;
      Accesses.insert_range(ArrayRef{Pair.First, Pair.Second});
    }
    if (Tested.empty())
      joinNeighbours(Accesses.getArrayRef());
    for (const Crossing &Pair : Pairs) {
      const Term Write = rangeOf(Pair.write()), Other = rangeOf(Pair.other());
      if (Write && Other) {
        Tested.insert({*Write, *Other, Bounds.haveOneOffset(*Write, *Other) && mayBeInPlace(Pair)});
        continue;
      }
      const Node &Unbounded = Write ? Pair.other() : Pair.write();
      if (IsForBlock || (!Write && !Other) || !llvm::is_contained(Moved.Watchable, &Unbounded))
        return describe(Pair, describeUnbounded(Unbounded).Text);
      Found.Test.Watched[&Unbounded].insert(Write ? *Write : *Other);
    }
    return std::nullopt;
  }

  Arithmetic &Values, &Any;
  const KernelModel &Model;
  const Motion &Moved;
  const bool Meet, IsForBlock;
  Bounding Bounds;
  std::map<const Node *, Place> Places;
  llvm::SetVector<std::tuple<unsigned, unsigned, unsigned>> Tested; ///< Two ranges, and whether they may be the same.
  llvm::SetVector<const Node *> Bounded, Repeated;
  Reordering Found;
};

} // namespace

bool Reordering::holds(Arithmetic &Values) const {
  return llvm::all_of(Apart, [&](const Proved &Each) {
    return overlapInThread(Values, *Each.First, *Each.Second, Each.Carrier) == Overlap::No;
  });
}

OrReason<Reordering> findReordering(Arithmetic &Values, const Motion &Moved) {
  if (const std::optional<Reason> Why = checkSynchronisation(Values.model(), Moved))
    return *Why;
  return TestFinder(Values, Moved).run();
}

} // namespace memlift
