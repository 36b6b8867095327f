#include "rules/analysis/Traffic.h"

#include "rules/analysis/Swizzled.h"
#include "rules/cost/Banks.h"
#include "rules/model/Instructions.h"

#include "llvm/ADT/MapVector.h"

namespace memlift {
namespace {

constexpr int64_t MostUnrolled = 256;
/// The address of a lane that sits out.
constexpr int64_t Idle = INT64_MIN;
/// The compiler loads a vector if most of it is used.
constexpr double DenseEnough = 0.7;
constexpr double MostHoisted = 16;

bool holdsIf(const KernelModel &Model, const Node &Loop) {
  return llvm::any_of(Model.nodes(Loop), [](const Node &Step) { return isa_and_nonnull<IfStmt>(Step.Source); });
}

/// How many aligned units of this size the sorted pieces touch.
double unitsIn(ArrayRef<std::pair<int64_t, unsigned>> Pieces, int64_t Unit) {
  const unsigned Shift = llvm::Log2_64(Unit);
  int64_t Count = 0, Next = INT64_MIN;
  for (const auto &[Start, Bytes] : Pieces) {
    const int64_t End = ((Start + Bytes - 1) >> Shift) + 1;
    Count += std::max<int64_t>(End - std::max(Start >> Shift, Next), 0);
    Next = std::max(Next, End);
  }
  return double(Count);
}

/// A fragment's rows, in pieces of 16 bytes, in the order in which its lanes ask for them.
Column lanesOfFragment(int64_t Corner, int64_t RowStep, const Instruction &Form) {
  Column Lanes;
  for (int64_t Across = 0; Across < Form.Bytes; Across += WideBytes)
    for (int64_t Down = 0; Down < Form.FragmentRows; ++Down)
      Lanes.push_back(Corner + Down * RowStep + Across);
  return Lanes;
}

/// What describeAccess knows, or else the first pointer of a load or store function.
std::optional<Instruction> formOf(const Node &Access) {
  if (std::optional<Instruction> Known = describeAccess(Access))
    return Known;
  const auto *Call = dyn_cast_or_null<CallExpr>(Access.Source);
  const QualType Pointee = Call && Call->getNumArgs() ? Call->getArg(0)->getType()->getPointeeType() : QualType();
  if (Pointee.isNull() || Pointee->isIncompleteType())
    return std::nullopt;
  const TypeInfoChars Size = Access.In->Function->getASTContext().getTypeInfoInChars(Pointee);
  return Instruction{Call->getArg(0), Size.Width.getQuantity(), Size.Align.getQuantity()};
}

const LoopForm *innermostRolled(ArrayRef<LoopForm> Loops) {
  const auto Found = llvm::find_if(llvm::reverse(Loops), [](const LoopForm &Each) { return Each.IsRolled; });
  return Found == Loops.rend() ? nullptr : &*Found;
}

/// Keeps sums of addresses far from overflow, whatever was made up.
int64_t tamed(int64_t Address) { return llvm::SignExtend64<48>(Address); }

} // namespace

bool Traffic::dependsOn(ArrayRef<unsigned> Parts, const Node &Loop) const {
  return llvm::any_of(Parts, [&](unsigned Number) { return Values.symbol(Number).Loop == &Loop; });
}

double Traffic::indexingOf(const Polynomial &Value, const Surroundings &Here) {
  const auto Reversed = llvm::reverse(Here.Loops);
  const auto Rolled = llvm::find_if(Reversed, [](const LoopForm &Each) { return Each.IsRolled; });
  double Cost = 0;
  for (const unsigned Number : partsOf(Values, Value)) {
    const Operation &Made = operationOf(Values, Number);
    if (Made.Operands.empty() || Made.Opcode == BO_Assign || BinaryOperator::isLogicalOp(Made.Opcode) ||
        !Indexed.insert({Here.InBody, Number}).second)
      continue;
    const SmallVector<unsigned> Parts = partsOf(Values, Polynomial::symbol(Number));
    if (Rolled != Reversed.end() ? !dependsOn(Parts, *Rolled->Loop) : !inputsOf(Values, Number))
      continue;
    const std::optional<int64_t> Divisor = Made.Operands.back().constant();
    double Each =
        Made.Opcode != BO_Div ? 1
        : !Divisor            ? 20
                   : (llvm::isPowerOf2_64(*Divisor) ? 2 : 4) + 3 * llvm::any_of(Here.Loops, [&](const LoopForm &Each) {
                                                                 return Each.isSigned() && dependsOn(Parts, *Each.Loop);
                                                               });
    for (const LoopForm &Inner : llvm::make_range(Reversed.begin(), Rolled))
      Each /= dependsOn(Parts, *Inner.Loop) ? 1 : double(Inner.Trips);
    Cost += Each;
  }
  return Cost;
}

Column Traffic::unrolledAddresses(const Polynomial &Address, ArrayRef<unsigned> Parts, const Surroundings &Here) const {
  SmallVector<std::pair<const Node *, int64_t>> Nest;
  int64_t Points = 1;
  bool Inside = true;
  for (const LoopForm &Each : llvm::reverse(Here.Loops)) {
    const int64_t Trips = Inside && dependsOn(Parts, *Each.Loop) ? std::min(Each.inARow(), MostUnrolled / Points) : 1;
    Nest.push_back({Each.Loop, Trips});
    Points *= Trips;
    Inside &= !Each.IsRolled;
  }
  Population Lane(Values, Launch, Column(Points, Here.Warps->threads().front()));
  int64_t Below = 1;
  for (const auto &[Loop, Trips] : Nest) {
    if (Trips == 1)
      continue;
    Column Done(Points);
    for (int64_t Point = 0; Point < Points; ++Point)
      Done[Point] = Point / Below % Trips;
    Lane.setTrips(*Loop, std::move(Done));
    Below *= Trips;
  }
  return Lane.valuesOf(Address).Values;
}

GlobalTraffic Traffic::describeGlobal(const Polynomial &Address, ArrayRef<unsigned> Parts, const Column &Lanes,
                                      unsigned Bytes, const Surroundings &Here, Walk &Own) const {
  GlobalTraffic Found = {.Lines = 0, .Sectors = 0};
  if (Here.Arm && (Here.Loops.empty() || Here.Loops.front().Loop->contains(*Here.Arm)))
    Found.Under = isa<IfStmt>(Here.Arm->Parent->Source) ? Guard::Branch : Guard::Choice;
  double Warps = 0, Runs = 0;
  int64_t Starts = 0;
  for (size_t First = 0; First < Lanes.size(); First += WarpLanes) {
    SmallVector<std::pair<int64_t, unsigned>, WarpLanes> Pieces;
    for (const int64_t Each : ArrayRef(Lanes).drop_front(First).take_front(WarpLanes))
      if (Each != Idle)
        Pieces.push_back({Each, Bytes});
    llvm::sort(Pieces);
    Found.Lines += unitsIn(Pieces, LineBytes);
    Found.Sectors += unitsIn(Pieces, SectorBytes);
    Found.Bytes += unitsIn(Pieces, 1);
    for (size_t Index = 0; Index < Pieces.size(); ++Index)
      if (!Index || Pieces[Index].first >= Pieces[Index - 1].first + Bytes + SectorBytes) {
        ++Runs;
        Starts |= Pieces[Index].first;
      }
    Warps += !Pieces.empty();
  }
  Found.IsAligned = Starts % WideBytes == 0;
  Found.RunBytes = Runs >= 2 * Warps ? Found.Bytes / Runs : 0;
  for (double *Sum : {&Found.Lines, &Found.Sectors, &Found.Bytes})
    *Sum /= Warps;

  // How far the first lane moves on, to the next warp and to the next trip of each loop.
  SmallVector<const LoopForm *> Moving;
  bool PassedBarrier = false;
  for (const LoopForm &Each : llvm::reverse(Here.Loops)) {
    if (dependsOn(Parts, *Each.Loop))
      Moving.push_back(&Each);
    else if (Each.IsRolled && (PassedBarrier || Each.HasBarrier || !Moving.empty()))
      Found.BlockReuse *= double(Each.Trips);
    PassedBarrier |= Each.HasBarrier;
  }
  Column Threads(Moving.size() + 2);
  Threads[1] = (Launch.warps() - 1) * WarpLanes;
  Population Steps(Values, Launch, Threads);
  for (const auto [Index, Each] : llvm::enumerate(Moving)) {
    Column Done(Threads.size());
    Done[Index + 2] = 1;
    Steps.setTrips(*Each->Loop, std::move(Done));
  }
  const Column Next = Steps.valuesOf(Address).Values;
  if (Next[1] == Next[0] && Here.WarpRuns > Here.SlowestRuns)
    Found.BlockReuse *= Own.WarpReuse = Here.WarpRuns / Here.SlowestRuns;
  for (const auto [Index, Each] : llvm::enumerate(Moving)) {
    const double Step = std::abs(double(Next[Index + 2]) - double(Next[0])), Run = Found.Bytes * Warps / Runs;
    if (Each == innermostRolled(Here.Loops))
      Own.Step = Step;
    if (Step > 0 && Step <= Run && !Each->HasBarrier && Found.RunBytes > 0 && Run >= SectorBytes)
      Found.RunBytes *= double(Each->Trips);
    Found.Continues |= Step > 0 && Step <= std::max(Run, Found.RunBytes) && (Each->HasBarrier || Run < SectorBytes);
  }

  const Node *Feeder = nullptr;
  unsigned From = 0;
  for (const unsigned Number : Parts) {
    const Arithmetic::Symbol &Part = Values.symbol(Number);
    From |= Part.Register.empty() ? 0 : inputsOf(Values, Number);
    if (Part.Origin && Part.Origin->touches(Space::Global) && (!Feeder || Part.Origin->Index > Feeder->Index))
      Feeder = Part.Origin;
  }
  for (const auto [Axis, Side] : llvm::enumerate(Launch.Grid))
    Found.Sharers *= From & MadeOf::BlockX << Axis ? 1 : double(Side);
  for (const MemoryUse &Earlier : llvm::reverse(Uses))
    if (!Feeder || Earlier.Node <= Feeder->Index) {
      Found.Depth = Feeder && Earlier.InBody == Here.InBody ? Earlier.Global.Depth + 1 : 0;
      break;
    }
  return Found;
}

void Traffic::describeWalk(const Node &Access, ArrayRef<int64_t> Offsets, int64_t First, const Surroundings &Here,
                           Walk &Own) {
  const LoopForm *Rolled = innermostRolled(Here.Loops);
  Own.Buffer = Buffers.try_emplace(Access.Targets.front(), Buffers.size()).first->second;
  uint64_t Apart = WideBytes;
  for (const int64_t Each : Offsets)
    Apart |= Each;
  Own.LaneAlignment = Apart & -Apart;
  Own.Unrolled = Here.Loops.empty() || Here.Loops.back().IsRolled ? 0 : Here.Loops.back().Loop->Index;
  Own.IsConditional =
      Rolled && Here.Arm && Rolled->Loop->contains(*Here.Arm->Parent) && isa<IfStmt>(Here.Arm->Parent->Source);
  Own.IsAtomic = Access.Atomic;
  if (Access.What == Node::Read && Own.Step > 0)
    Own.IsReread =
        Here.InBody != FirstReads.try_emplace({Own.Buffer, First, Offsets.back(), Own.Step}, Here.InBody).first->second;
}

void Traffic::add(const Node &Access, const Surroundings &Here) {
  const std::optional<Instruction> Form = formOf(Access);
  if (!Form || !Form->Bytes || Access.onlyTouches(Space::Constant))
    return;
  const Polynomial &Address = Values.evaluate(*Form->Address, *Access.In, Access);
  const SmallVector<unsigned> Parts = partsOf(Values, Address);
  MemoryUse Use = {.Node = Access.Index,
                   .InBody = Here.InBody,
                   .IsShared = Access.touches(Space::Shared),
                   .Writes = Access.What == Node::Write};
  Use.Bytes = Use.ElementBytes =
      std::min<int64_t>({Form->Bytes & -Form->Bytes, WideBytes, std::max<int64_t>(Form->Align, 1)});
  double Pieces = double(Form->Bytes) / Use.Bytes;

  Column Lanes = Here.Warps->valuesOf(Address).Values;
  llvm::transform(Lanes, Lanes.begin(), tamed);
  const int64_t First = Lanes.front();
  Column Shape = Lanes;
  uint64_t Misaligned = Use.IsShared ? WideBytes : std::min<int64_t>(Form->Align, WideBytes);
  for (int64_t &Each : Shape)
    Misaligned |= Each -= First;
  // The compiler does not know that a row of run-time length is aligned.
  for (const auto &[Term, Coefficient] : Address.terms())
    if (Use.IsShared && llvm::any_of(Term, [&](unsigned Number) { return Values.symbol(Number).Argument; }))
      Misaligned |= Coefficient;
  if (Form->FragmentRows) {
    const int64_t Stride = Here.Warps->valuesOf(Values.evaluate(*Form->Stride, *Access.In, Access)).Values.front();
    Lanes = lanesOfFragment(First, tamed(Stride) * Form->StrideUnit, *Form);
    Pieces = double(llvm::divideCeil(Lanes.size(), WarpLanes));
  } else {
    for (size_t Lane = 0; Lane < Lanes.size(); ++Lane)
      if (!Here.Active[Lane] || (Lane % WarpLanes >= Form->Lanes))
        Lanes[Lane] = Idle;
    if (llvm::count(Lanes, Idle) == std::ssize(Lanes))
      Lanes.front() = First;
  }
  if (Use.IsShared)
    for (const int64_t Each : Lanes)
      Use.Offsets.push_back(Each == Idle ? -1 : int32_t(Each & 0xFFFFF));
  else
    Use.Global = describeGlobal(Address, Parts, Lanes, Form->FragmentRows ? WideBytes : Form->Bytes, Here, Use.Own);
  describeWalk(Access, ArrayRef(Shape).take_front(WarpLanes), First, Here, Use.Own);

  // The lanes have their slots, and the compiler joins no swizzled accesses.
  const Swizzle By = swizzleIn(Values, Address);
  if (By.PieceBytes) {
    Use.Offsets = permuted(Use.Offsets, By);
    Misaligned |= Use.ElementBytes;
  }

  const auto *Parameter = dyn_cast_or_null<ParmVarDecl>(Access.Targets.front()->Decl);
  Use.Global.IsRestricted =
      Access.Targets.front()->Restrict || (Parameter && Parameter->getType().isRestrictQualified());

  // The compiler takes a load out of the loops that do not change its address.
  double Hoisted = 1, Repeats = 1, Held = 1;
  bool Inside = true, Moves = Access.Volatile || Access.Atomic;
  for (const LoopForm &Each : llvm::reverse(Here.Loops)) {
    const bool Depends = dependsOn(Parts, *Each.Loop);
    // Unrolled loops leave it a few loads, which it takes out as well if their values fit into registers.
    Moves |= Each.HasBarrier || (Depends && (Each.IsRolled || (Held *= double(Each.Trips)) > MostHoisted)) ||
             (Held > 1 && Each.IsRolled && holdsIf(Values.model(), *Each.Loop));
    if (!Moves && !Depends)
      Hoisted *= double(Each.Trips);
    else if (Inside && !Depends && !Use.Writes && !Each.HasBarrier)
      Repeats *= double(Each.inARow());
    Inside &= !Each.IsRolled;
  }
  Use.Own.Staying = Hoisted;
  Use.Own.Pieces = Form->FragmentRows ? 1 : Pieces;
  Use.Own.Span = double(Form->Bytes);
  Hoisted = Use.Writes ? 1 : Hoisted;
  Use.Instructions = Here.WarpRuns * Pieces / Hoisted / Repeats;
  Use.Serial = Here.SlowestRuns * Pieces / Hoisted / Repeats;
  Use.Indexing = Here.WarpRuns * indexingOf(Address, Here) + Use.Instructions * memlift::indexingOf(By);
  if (!Use.IsShared && !Form->FragmentRows)
    for (double *Each : {&Use.Global.Sectors, &Use.Global.Bytes})
      *Each /= Pieces;
  // Each piece of a long struct is in one line.
  Use.Global.Lines = std::min<double>(Use.Global.Lines, WarpLanes);

  if (!Form->FragmentRows && Form->Lanes == WarpLanes && !Access.Volatile && !Access.Atomic) {
    const Column Unrolled = unrolledAddresses(Address, Parts, Here);
    Neighbours &Group =
        Groups[{Access.Targets.front(), Here.Arm, Here.InBody, Here.Stretch, Use.Writes, std::move(Shape)}];
    Group.Uses.push_back(Uses.size());
    for (const int64_t Each : Unrolled)
      Group.Pieces.push_back({tamed(Each), Form->Bytes});
    Group.Runs += double(Unrolled.size()) * Pieces;
    Group.Widest = std::min<unsigned>(Group.Widest, Misaligned & -Misaligned);
  }
  Uses.push_back(std::move(Use));
}

void Traffic::merge(const Neighbours &Group) {
  const double Used = unitsIn(Group.Pieces, 1);
  const unsigned Narrowest = Uses[Group.Uses.front()].ElementBytes;
  unsigned Width = std::max(Group.Widest, Narrowest);
  while (Width > Narrowest && Used < DenseEnough * Width * unitsIn(Group.Pieces, Width))
    Width /= 2;
  const double Kept = unitsIn(Group.Pieces, Width) / Group.Runs;
  double Stretches = 0;
  for (int64_t End = INT64_MIN; const auto &[Start, Bytes] : Group.Pieces) {
    Stretches += Start > End;
    End = std::max(End, Start + Bytes);
  }
  for (const size_t Index : Group.Uses) {
    MemoryUse &Use = Uses[Index];
    Use.Instructions *= Kept;
    Use.Serial *= Kept;
    Use.Global.Bytes *= double(Width) / Use.Bytes;
    Use.Bytes = Width;
    Use.Own.Span = Used / Stretches;
  }
}

/// What the blocks ask for apart, or the buffer's size if that is less.
void Traffic::shareFootprints() {
  llvm::MapVector<std::pair<const Object *, unsigned>, SmallVector<MemoryUse *>> ByBuffer;
  for (MemoryUse &Use : Uses)
    if (!Use.IsShared)
      ByBuffer[{Values.model().node(Use.Node).Targets.front(), Use.Writes}].push_back(&Use);
  for (const auto &[Key, Together] : ByBuffer) {
    double Total = 0;
    for (MemoryUse *Use : Together) {
      GlobalTraffic &Each = Use->Global;
      const double Reuse = std::max(Each.BlockReuse, Use->Writes ? Use->Own.Staying : 1);
      Each.Footprint = Use->Instructions * Each.Bytes / Reuse * Launch.blocks() / Each.Sharers;
      Total += Use->Own.IsReread ? 0 : Each.Footprint;
    }
    const auto *Parameter = dyn_cast_or_null<ParmVarDecl>(Key.first->Decl);
    const unsigned Index = Parameter ? Parameter->getFunctionScopeIndex() : UINT_MAX;
    const std::optional<uint64_t> Size = Index < Launch.Arguments.size() ? Launch.Arguments[Index].Bytes : std::nullopt;
    for (MemoryUse *Use : Together) {
      Use->Own.Covers = Size > 0 ? Total / double(*Size) : 0;
      Use->Global.Footprint /= std::max(Use->Own.Covers, 1.0);
      Use->Global.Sharers *= std::max(Use->Own.Covers, 1.0);
    }
  }
}

std::vector<MemoryUse> Traffic::finish() {
  for (Neighbours &Group : llvm::make_second_range(Groups)) {
    llvm::sort(Group.Pieces);
    merge(Group);
  }
  shareFootprints();
  for (MemoryUse &Use : Uses)
    Use.Wavefronts = Use.IsShared ? wavefrontsOf(Use.Offsets, Use.Bytes) : 1;
  return std::move(Uses);
}

} // namespace memlift
