#include "tool/verify/infer/Prober.h"

#include "tool/verify/launch/Values.h"

#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace llvm;

namespace memlift::checking {
namespace {

constexpr int64_t FirstBufferBytes = 8 << 10, MaxUnderrunBytes = 64 << 10;
constexpr unsigned FirstSharedBytes = 16 << 10, MaxSharedBytes = 96 << 10;
constexpr unsigned MaxGrowths = 24;
/// Arrays of pointers and structs that hold pointers are written out, so they are kept short and shallow.
constexpr uint64_t ListedPointers = 4, ListedMembers = 8;
constexpr unsigned MaxPointerDepth = 2;
constexpr int64_t InferredPeers = 2, MostPeers = 128;
constexpr uint64_t StepsPerRun = 20'000;

bool isPointer(const DataType &Type) { return Type.What == DataType::Kind::Pointer; }
bool isInteger(const DataType &Type) { return Type.isInteger(); }

bool isChoice(const DataType &Type) { return Type.isInteger() || Type.What == DataType::Kind::Bool; }

std::optional<Input> memberAt(std::optional<Input> Place, const DataType::Field &Member) {
  if (Place)
    Place->Part.Offset += Member.BitOffset / 8;
  return Place;
}

void substitute(Term &Into, ArrayRef<Term> Values) {
  if (const int Tag = Into.Tag; Tag >= 0) {
    Into = Values[Tag];
    Into.Tag = Tag;
  }
  for (Term &Item : Into.Items)
    substitute(Item, Values);
}

bool holdsNaN(const Bytes &Data, uint64_t Count, const DataType &Element) {
  constexpr uint64_t Samples = 32;
  for (uint64_t Index = 0; Index < Count; Index += Count / Samples + 1)
    if (scalarAt(Data, Element, Index * Element.Size).IsNaN)
      return true;
  return false;
}

} // namespace

bool Slot::pointsToIntegers() const { return isPointer() && holds(*Type->Element, isInteger); }

bool Slot::pointsToFloats() const {
  return isPointer() && holds(*Type->Element, [](const DataType &Part) { return Part.isFloat(); });
}

const cpu::Fault *graveLapse(const cpu::Run &Done) {
  const auto Found = find_if(Done.Lapses, [](const cpu::Fault &Each) {
    return Each.Excuse != cpu::Hazard::CustomaryOrder && Each.Excuse != cpu::Hazard::UndeclaredAlignment;
  });
  return Found == Done.Lapses.end() ? nullptr : &*Found;
}

Prober::Prober(const PairedKernel &Subject, const cpu::Module &Original, const InferenceOptions &Options,
               const LaunchLine *Pattern)
    : Subject(Subject), Original(Original), Options(Options),
      Facts(Original.facts(Subject.Original->Symbol).value_or(cpu::KernelFacts())),
      Skeleton(launchLineFor(*Subject.Source)) {
  for (const auto &[Index, Each] : enumerate(Subject.Source->Parameters)) {
    const Input Place{"", {Index}};
    Skeleton.Arguments.push_back(Pattern ? layGiven(*Each.Type, Pattern->Arguments[Index], Index, Place)
                                         : lay(*Each.Type, Index, 0, Place));
  }
  for (const DeviceVariable &Each : Subject.Source->Variables) {
    const Input Place{Each.Name};
    const bool IsState = !Each.Constant && Each.Type->isInteger();
    const size_t Before = Slots.size();
    if (Pattern) {
      for (const auto &[Name, Value] : Pattern->Variables)
        if (namesEntity(Name, Each.Name))
          Skeleton.Variables.emplace_back(Each.Name, layGiven(*Each.Type, Value, std::nullopt, Place));
    } else if (IsState ? Options.Compared.OfValue.contains(Place)
                       : Each.Constant && Each.Type->What != DataType::Kind::Array && holds(*Each.Type, isChoice)) {
      Skeleton.Variables.emplace_back(Each.Name, lay(*Each.Type, std::nullopt, MaxPointerDepth + 1, Place));
    }
    if (IsState && Slots.size() > Before)
      Slots.back().IsState = true;
  }
  for (const Slot &Each : Slots)
    Room.push_back(Each.isPointer() ? std::max<int64_t>(FirstBufferBytes / Each.Type->Element->Size, 1) : 0);
  if (!Pattern)
    return;
  PatternValues = {Pattern->Grid, Pattern->Block, std::move(PatternValues.Values), Pattern->FirstBlocks,
                   Pattern->Cluster};
  for (const auto &[Each, Value, Elements] : zip(Slots, PatternValues.Values, Room))
    if (Value.makesBuffer())
      Elements = std::max<int64_t>(
          {Elements, Value.Advance, std::min<int64_t>(Value.Count, MaxBufferBytes / 16 / Each.Type->Element->Size)});
}

Term Prober::newSlot(const DataType &Type, std::optional<size_t> Argument, std::optional<Input> Place) {
  Slots.push_back({&Type, Argument, std::move(Place)});
  return {.Tag = int(Slots.size() - 1)};
}

Term Prober::layGiven(const DataType &Type, Term Given, std::optional<size_t> Argument,
                      const std::optional<Input> &Place) {
  if (Given.What == Term::Kind::Braces) {
    for (const auto &[Index, Item] : enumerate(Given.Items))
      Item = isPointer(Type)
                 ? layGiven(*Type.Element, Item, std::nullopt, std::nullopt)
                 : layGiven(*Type.member(Index).Type, Item, std::nullopt, memberAt(Place, Type.member(Index)));
    return Given;
  }
  const bool CountsPeers = Place && any_of(Subject.Source->Multicasts, [&](const MulticastMapping &Each) {
                             return Place->Variable.empty() && Each.Bound == Place->Part;
                           });
  // A permutation changes with its length, so its buffer cannot be fitted. A listed buffer's numbers are its data.
  const bool Varies = isPointer(Type) ? Given.makesBuffer() && Given.What != Term::Kind::Permutation
                                      : Given.What == Term::Kind::Number && Place && !CountsPeers;
  if (!Varies)
    return Given;
  PatternValues.Values.push_back(std::move(Given));
  return newSlot(Type, Argument, Place);
}

/// The parts that an annotation names have to agree, so only the replicas themselves are chosen.
std::optional<Term> Prober::layMulticast(const DataType &Type, ArgumentPart Place) {
  for (const MulticastMapping &Each : Subject.Source->Multicasts) {
    if (Each.Address == Place && isPointer(Type))
      return Term{.What = Term::Kind::Multicast, .Count = int64_t(Each.Table.Argument)};
    if (Each.Bound == Place && Type.isInteger())
      return Term{.Value = {InferredPeers}};
    if (Each.Table != Place || !Type.Element || !isPointer(*Type.Element))
      continue;
    Term List{Term::Kind::Braces};
    while (int64_t(List.Items.size()) < (Each.Bound ? InferredPeers : std::min(Each.Count, MostPeers)))
      List.Items.push_back(lay(*Type.Element, std::nullopt, 1));
    return List;
  }
  return std::nullopt;
}

Term Prober::lay(const DataType &Type, std::optional<size_t> Argument, unsigned Depth,
                 const std::optional<Input> &Place) {
  if (std::optional<Term> Fixed = Place && Place->Variable.empty() ? layMulticast(Type, Place->Part) : std::nullopt)
    return *Fixed;
  Term List{Term::Kind::Braces};
  if (isPointer(Type) && Depth + holds(*Type.Element, isPointer) > MaxPointerDepth)
    return {Term::Kind::Null};
  if (isPointer(Type) && holds(*Type.Element, isPointer)) {
    for (uint64_t Index = 0; Index < ListedPointers; ++Index)
      List.Items.push_back(lay(*Type.Element, std::nullopt, Depth + 1));
    return List;
  }
  if (Type.What == DataType::Kind::Array && Type.Count > ListedMembers && !holds(Type, isPointer)) {
    const DataType *Element = &Type;
    while (Element->What == DataType::Kind::Array)
      Element = Element->Element;
    return {.What = holds(Type, isInteger) ? Term::Kind::Positive : Term::Kind::Data,
            .Count = int64_t(Type.Size / Element->Size)};
  }
  if (Type.isAggregate()) {
    const uint64_t Members = Type.What == DataType::Kind::Array ? std::min(Type.Count, ListedMembers) : Type.members();
    for (uint64_t Index = 0; Index < Members; ++Index) {
      const DataType::Field Member = Type.member(Index);
      List.Items.push_back(lay(*Member.Type, std::nullopt, Depth, memberAt(Place, Member)));
    }
    return List;
  }
  return newSlot(Type, Argument, Place);
}

LaunchLine Prober::assemble(const Trial &Values, unsigned SharedBytes) const {
  LaunchLine Line = Skeleton;
  Line.Grid = Values.Grid;
  Line.Block = Values.Block;
  Line.SharedBytes = SharedBytes;
  Line.FirstBlocks = Values.FirstBlocks;
  Line.Cluster = Values.Cluster;
  for (Term &Each : Line.Arguments)
    substitute(Each, Values.Values);
  for (auto &Each : Line.Variables)
    substitute(Each.second, Values.Values);
  return Line;
}

bool Prober::keepsAssumptions(const Trial &Values) const {
  Scope Names;
  for (const auto &[Name, Shape] : {std::pair{"blockDim_", Values.Block}, std::pair{"gridDim_", Values.Grid}})
    for (const auto &[Axis, Extent] : {std::pair{"x", Shape.X}, std::pair{"y", Shape.Y}, std::pair{"z", Shape.Z}})
      Names.Constants[std::string(Name) + Axis] = {Extent};
  for (const auto &[Each, Value] : zip(Slots, Values.Values)) {
    if (!Each.Argument)
      continue;
    Number Stands = Value.Value;
    if (Each.isPointer()) {
      // An address with the pointer's alignment. Aliases only ever name a buffer on a 256-byte boundary.
      Stands = {Value.What == Term::Kind::Null ? 0 : int64_t(256 + Value.Offset * Each.Type->Element->Size)};
      const unsigned Alignment = Subject.Source->Parameters[*Each.Argument].AssumedAlignment;
      if (Alignment && Stands.Integer % std::min(Alignment, 256U))
        return false;
    }
    Names.Constants["argument_" + std::to_string(*Each.Argument)] = Stands;
  }
  return all_of(Subject.Source->Assumptions,
                [&](StringRef Condition) { return evaluateInteger(Condition, Names).value_or(0) != 0; });
}

cpu::Run Prober::execute(const PreparedLaunch &Given, cpu::Schedule::Order Threads) {
  cpu::Schedule Plan{.Threads = Threads, .StepLimit = StepLimit};
  Plan.Audit = Audit && Threads == cpu::Schedule::Order::Backward;
  if (AllowSameValueWrites)
    Plan.Tolerate = {cpu::Hazard::SameValueWrites};
  cpu::Run Done = Subject.Original->run(Original, Given.Plain, Plan);
  Spent += Done.Work + StepsPerRun + Given.TotalBytes / 4;
  return Done;
}

bool Prober::makeRoom(const cpu::Fault &Failure, const PreparedLaunch &Given, Trial &Values, unsigned &SharedBytes) {
  if (Failure.What != cpu::Fault::Kind::OutOfBounds)
    return false;
  if (!Failure.Buffer)
    return Facts.UsesDynamicShared && std::exchange(SharedBytes, MaxSharedBytes) != MaxSharedBytes;
  const BufferOrigin &Origin = Given.Origins[*Failure.Buffer];
  if (Origin.Tag < 0)
    return false;
  Term &Value = Values.Values[Origin.Tag];
  const int64_t Size = Origin.Element->Size;
  if (Failure.Offset >= 0) {
    Value.Count = std::min(3 * (Failure.Offset / Size + 1), MaxBufferBytes / Size);
    return Failure.Offset + 16 < Value.Count * Size &&
           uint64_t(Value.Count * Size) > Given.Plain.Buffers[*Failure.Buffer].Data.size();
  }
  if (Value.Advance * Size - Failure.Offset > MaxUnderrunBytes)
    return false;
  SawUnderrun = true;
  // A multiple of 256 elements keeps the pointer's alignment.
  const int64_t Lead = alignTo(-Failure.Offset / Size + 1, 256);
  Value.Advance += Lead;
  Value.Count += Lead;
  return AllowUnderrun;
}

void Prober::expectLongRuns() {
  for (const auto &[Each, Elements] : zip(Slots, Room))
    if (Each.isPointer())
      Elements = std::max<int64_t>(Elements, MaxBufferBytes / Each.Type->Element->Size);
}

Probe Prober::run(const Trial &Values, Reject Standard) {
  Spent += StepsPerRun;
  if (!keepsAssumptions(Values))
    return {};
  Trial Roomy = Values;
  for (const auto &[Value, Elements] : zip(Roomy.Values, Room))
    if (Value.makesBuffer())
      Value.Count = Elements;
  unsigned SharedBytes = Facts.UsesDynamicShared ? FirstSharedBytes : 0;
  for (unsigned Growths = 0;; ++Growths) {
    if (outOfBudget())
      return {};
    const LaunchLine Line = assemble(Roomy, SharedBytes);
    const auto Given = expectedToOptional(Subject.prepare(Line, Contents::Seeded));
    if (!Given)
      return {};
    const cpu::Run Done = execute(*Given, cpu::Schedule::Order::Forward);
    if (!Done.Failure) {
      Probe Result = measure(std::move(Roomy), *Given, Done);
      const auto IsAlias = [](const Term &Each) { return Each.What == Term::Kind::Alias; };
      if (Standard == Reject::Racy)
        rejectIfRacy(Done, any_of(Values.Values, IsAlias), Result);
      return Result;
    }
    if (Growths == MaxGrowths || !makeRoom(*Done.Failure, *Given, Roomy, SharedBytes))
      return {.Failure = Done.Failure, .Line = Line, .Steps = Done.Steps};
  }
}

Probe Prober::measure(Trial Values, const PreparedLaunch &Given, const cpu::Run &Done) {
  Probe Result{.Clean = true, .Steps = Done.Steps, .Barriers = Done.Barriers};
  Result.Reached = Done.Reached;
  Result.Trips = Done.Trips;
  Result.DynamicSharedUsed = Done.DynamicSharedUsed;
  Result.Uses.resize(Slots.size());
  for (const cpu::MemoryUse &Each : Done.Uses)
    if (Each.Effects & cpu::MemoryUse::WritesShared)
      Result.Fills.insert(Each.Where);
  for (const auto &[Origin, Before, After, Touched] :
       zip(Given.Origins, Given.Plain.Buffers, Done.Buffers, Done.Touched)) {
    const bool Written = Before.Data != After;
    Result.WritesResult |= Written;
    if (Origin.Tag < 0)
      continue;
    const uint64_t End = Touched.rend() - std::find(Touched.rbegin(), Touched.rend(), true);
    const int64_t Elements = divideCeil(End, Origin.Element->Size);
    Result.Uses[Origin.Tag] = {uint64_t(Elements), Written};
    Result.TotalBytes += End;
    Term &Value = Values.Values[Origin.Tag];
    Value.Count = std::max<int64_t>({Elements, Value.Advance, 1});
    for (const Term &Other : Values.Values)
      if (Other.What == Term::Kind::Alias && size_t(Other.Count) == Slots[Origin.Tag].Argument)
        Value.Count = std::max(Value.Count, Value.Advance + Other.Offset);
    // Growing a buffer costs a run, and seeding it costs time on every run, so the room follows recent use.
    Room[Origin.Tag] = std::max({Room[Origin.Tag] / 4, 2 * Value.Count, FirstBufferBytes / 16});
    if (Written && Slots[Origin.Tag].pointsToFloats())
      Result.WritesNaN |= holdsNaN(After, Elements, *Origin.Element);
  }
  Result.WritesResult |= !Done.Variables.empty() || !Done.Printed.empty();
  Result.Line = assemble(Values, sharedBytesFor(Values.Block, Done.DynamicSharedUsed));
  return Result;
}

/// A hand-made rewrite may use all the dynamic shared memory that the host code or a launch line gives.
unsigned Prober::sharedBytesFor(const Dim3 &Block, unsigned Used) const {
  int64_t Bytes = std::ceil(Used * Options.SharedFactor);
  for (const LaunchSite &Site : Subject.Source->Sites)
    if (Site.Block.value_or(Block) == Block && Site.SharedBytes <= MaxSharedBytes)
      Bytes = std::max(Bytes, Site.SharedBytes.value_or(0));
  for (const LaunchLine &Line : Options.Given)
    if (Line.Block == Block)
      Bytes = std::max<int64_t>(Bytes, Line.SharedBytes);
  return Bytes;
}

void Prober::rejectIfRacy(const cpu::Run &Forward, bool Overlaps, Probe &Result) {
  const auto Exact = expectedToOptional(Subject.prepare(Result.Line, Contents::Seeded));
  if (!Exact) {
    Result.Clean = false;
    return;
  }
  const cpu::Run Backward = execute(*Exact, cpu::Schedule::Order::Backward);
  Result.Failure = Backward.Failure;
  if (const cpu::Fault *Lapse = Result.Failure ? nullptr : graveLapse(Backward))
    Result.Failure = *Lapse;
  // Atomics make the order matter on every launch, so there it is no sign of a bad one.
  if (!Result.Failure && !Audit && (Overlaps || !Subject.Original->UsesAtomics))
    for (const auto &[Named, Long, Short] : zip(Exact->Plain.Buffers, Forward.Buffers, Backward.Buffers))
      if (!std::equal(Short.begin(), Short.begin() + std::min(Short.size(), Long.size()), Long.begin()))
        Result.Failure = {cpu::Fault::Kind::Race, "the result in '" + Named.Name + "' depends on the order of threads"};
  Result.Clean = !Result.Failure;
  Result.Racy = Result.Failure && !Backward.Failure;
}

} // namespace memlift::checking
