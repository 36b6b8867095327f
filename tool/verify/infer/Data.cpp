#include "tool/verify/infer/Data.h"

#include "tool/verify/launch/Values.h"

#include <cmath>

using namespace llvm;

namespace memlift::checking {
namespace {

using Builder = Term::Kind;

constexpr size_t MaxListed = 6, MaxFillings = 3, MaxEnumerators = 8;
/// Random trials in a row that may find nothing: while only branches are left, and while an access is.
constexpr unsigned PatienceForBranches = 6, PatienceForAccesses = 40;

/// Changes each buffer that the launch uses, and that holds seeded values.
Trial withBuffers(const Sample &From, function_ref<void(size_t, Term &)> Change) {
  Trial Values = From.Values;
  for (const auto &[Index, Value] : enumerate(Values.Values))
    if (From.Result.Uses[Index].Elements &&
        is_contained({Builder::Data, Builder::Positive, Builder::Negative, Builder::Indices}, Value.What))
      Change(Index, Value);
  return Values;
}

/// Mixes these numbers into the buffers of floats, and zeros into the integers, which may mask them.
Trial withReals(const Search &Finder, const Sample &From, ArrayRef<double> Reals) {
  return withBuffers(From, [&](size_t Index, Term &Value) {
    Value.Items.clear();
    if (!Finder.Runner.slots()[Index].pointsToFloats())
      Value.Items.emplace_back();
    else
      for (const double Each : Reals)
        Value.Items.push_back({.Value = {0, Each}});
  });
}

void varyReals(Keeper &Out, const Sample &From) {
  const auto Keep = [&](const Trial &Values) {
    Out.nextKind();
    Out.keep(Values);
  };
  // Halves round either way, repeat as a row's largest or least, and meet the arguments that they are compared with.
  std::vector<double> Ties = {2.5, -2.5, 0.5};
  Trial Unweighted = withReals(Out.Finder, From, {NAN});
  for (const auto &[Index, Each] : enumerate(Out.Finder.Runner.slots()))
    if (const double Real = From.Values.Values[Index].Value.real(); Each.Type->isFloat()) {
      if (Ties.size() < MaxListed)
        Ties.push_back(Real);
      Unweighted = Unweighted.with(Index, Term{.Value = {0, 0.0}});
      Keep(From.Values.with(Index, Term{.Value = {0, -Real}}));
    }
  if (none_of(zip(Out.Finder.Runner.slots(), From.Result.Uses),
              [](const auto &Pair) { return std::get<0>(Pair).pointsToFloats() && std::get<1>(Pair).Elements; }))
    return;
  for (const std::vector<double> &Reals :
       {Ties, {1000, -1000, 60000, -60000}, {1e-6, -1e-20, 1e-40}, {INFINITY, -INFINITY, 1e30}, {NAN}})
    Keep(withReals(Out.Finder, From, Reals));
  Keep(Unweighted);
}

void varyIntegers(Keeper &Out, const Sample &From) {
  // Past 16 bits, 24 bits and a float's mantissa, and enough for a sum to pass 32.
  constexpr int64_t Wide = (1 << 24) + 1, Long = (int64_t(1) << 40) + 5;
  const auto IsLong = [](const DataType &Part) { return Part.isInteger() && Part.Size == 8; };
  for (const auto &[Index, Each] : enumerate(Out.Finder.Runner.slots())) {
    Out.nextKind();
    if (Term Value = From.Values.Values[Index];
        Each.pointsToIntegers() && Value.What == Builder::Data && From.Result.Uses[Index].Elements) {
      Value.Items = {{.Value = {Wide}}, {.Value = {4 * Wide - 1}}, {.Value = {-65537}}};
      if (holds(*Each.Type->Element, IsLong))
        Value.Items.push_back({.Value = {Long}});
      Out.keep(From.Values.with(Index, Value));
    }
    const auto KeepsWork = [&](int64_t Value) {
      const Probe Done = Out.Finder.probe(From.Values.with(Index, Value), Prober::Reject::Faulty);
      return Done.Clean && Done.TotalBytes == From.Result.TotalBytes && Done.Steps == From.Result.Steps;
    };
    // No program passes such sizes, but a seed, an offset or a shift leaves the work as it was.
    if (!Each.isCount() || Out.unit(Index) || !KeepsWork(1))
      continue;
    for (const int64_t Value :
         {Each.Type->What == DataType::Kind::Signed ? int64_t(-3) : 1, IsLong(*Each.Type) ? Long : Wide})
      if (Out.nextKind(); KeepsWork(Value))
        Out.keep(From.Values.with(Index, Value));
  }
}

/// Unrolling repeats an access, and any one repetition will do.
unsigned patience(const Search &Finder, ArrayRef<uint8_t> Reached) {
  std::map<cpu::SourceChain, bool> Accesses;
  bool BranchLeft = false;
  for (const cpu::Point &Each : Finder.Points)
    if (Each.IsBranch)
      BranchLeft |= Reached[Each.Instruction] != (cpu::Point::Jumps | cpu::Point::FallsThrough);
    else
      Accesses[Each.Use.Where] |= Reached[Each.Instruction] != 0;
  return is_contained(make_second_range(Accesses), false) ? PatienceForAccesses : BranchLeft ? PatienceForBranches : 0;
}

} // namespace

void varyData(Keeper &Out, const Sample &From) {
  const Search &Finder = Out.Finder;
  const auto Listed = [&](size_t Index, Term &Value) {
    Value.Items = {Term()};
    for (const Comparand &Each : Finder.comparands(Index))
      if (Each.Value != Number() && Value.Items.size() < MaxListed)
        Value.Items.push_back({.Value = Each.Value});
  };
  // An index is often compared with a bound that it has to stay under, so the buffers get their turns alone as well.
  const bool AllRan = Out.keep(withBuffers(From, Listed)).Clean;
  for (const Builder Sign : {Builder::Negative, Builder::Positive}) {
    Out.nextKind();
    Out.keep(withBuffers(
        From, [&](size_t, Term &Value) { Value.What = Value.What == Builder::Indices ? Value.What : Sign; }));
  }
  for (const auto &[Index, Value] : enumerate(From.Values.Values)) {
    if (!Value.makesBuffer() || !From.Result.Uses[Index].Elements)
      continue;
    const std::vector<Comparand> Tested = Finder.comparands(Index);
    // The host clears a counter or a flag, which is then compared with no constant but with the grid's size.
    if (Tested.empty() && From.Result.Uses[Index].Written && Finder.Subject.Original->UsesAtomics)
      Out.keepIfNew(From.Values.with(Index, Term{Builder::Zeros}));
    if (Tested.empty())
      continue;
    Out.nextKind();
    Term Mixed = Value;
    if (Listed(Index, Mixed); !AllRan)
      Out.keep(From.Values.with(Index, Mixed));
    for (const auto &[Rank, Each] : enumerate(ArrayRef(Tested).take_front(MaxListed))) {
      Term Uniform{.What = Each.Value == Number() ? Builder::Zeros : Builder::Filled,
                   .Value = Each.Value,
                   .Offset = Value.Offset,
                   .Advance = Value.Advance};
      if (Rank < MaxFillings)
        Out.keep(From.Values.with(Index, std::move(Uniform)));
      else
        Out.keepIfNew(From.Values.with(Index, std::move(Uniform)));
    }
  }
}

void varyChoices(Keeper &Out, const Sample &From) {
  const ArrayRef<Slot> Slots = Out.Finder.Runner.slots();
  for (const auto &[Index, Each] : enumerate(Slots)) {
    if (Each.Type->What == DataType::Kind::Bool)
      Out.keep(From.Values.with(Index, !From.Values.number(Index)));
    for (const int64_t Enumerator : ArrayRef(Each.Type->Enumerators).take_front(MaxEnumerators))
      Out.keep(From.Values.with(Index, Enumerator));
  }
  for (const auto &[Index, Each] : enumerate(Slots)) {
    if (Each.Type->isFloat())
      Out.keep(From.Values.with(Index, Term{.Value = {0, 0.0}}));
    if (From.Result.Uses[Index].Elements)
      Out.keep(From.Values.with(Index, Term{Builder::Null}));
  }
}

void varyComparands(Keeper &Out, const Sample &From) {
  Trial Together = From.Values;
  for (const auto &[Index, Each] : enumerate(Out.Finder.Runner.slots())) {
    if (Each.isPointer())
      continue;
    Out.nextKind();
    for (const Comparand &Tested : Out.Finder.comparands(Index)) {
      const Trial Values = From.Values.with(Index, Term{.Value = Tested.Value});
      // nvcc's own tests, for the remainders of unrolled loops, give sizes of a few elements and below zero.
      const bool IsSize = Each.isCount() && (Out.unit(Index) || !Tested.Equal);
      if (IsSize && Tested.Value.Integer < 0 && Out.unit(Index))
        continue;
      if (IsSize && Tested.Value.Integer <= 4 ? Out.keepIfNew(Values) : Out.keep(Values).Clean)
        if (Tested.Equal && !IsSize && Tested.Value.real() != 0)
          Together.Values[Index].Value = Tested.Value;
    }
  }
  Out.nextKind();
  Out.keep(Together);
}

void varyExtremes(Keeper &Out, const Sample &From) {
  varyIntegers(Out, From);
  varyReals(Out, From);
}

void reachTheRest(Keeper &Out, std::vector<Trial> Starts) {
  Search &Finder = Out.Finder;
  const uint64_t Budget = Finder.Runner.Spent + 2 * KeptBudget;
  unsigned Left = patience(Finder, Out.Kept.Reached);
  for (size_t Count = 0; Left && Finder.Runner.Spent < Budget; ++Count) {
    const Trial Values = Finder.shake(Starts[Count % Starts.size()], /*All=*/false);
    if (!Out.keepIfNew(Values)) {
      --Left;
      continue;
    }
    // A branch within the new one needs the same values, and one more.
    Starts.push_back(Values);
    Left = patience(Finder, Out.Kept.Reached);
  }
}

} // namespace memlift::checking
