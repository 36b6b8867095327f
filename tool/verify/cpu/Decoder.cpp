#include "tool/verify/cpu/Decoder.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/MathExtras.h"

#include <cfenv>

using namespace llvm;

namespace memlift::cpu {

constexpr uint64_t MaxFrameBytes = 512 << 10;
constexpr size_t MaxInstructions = 1 << 21;

/// Whether a modifier has no bearing on results.
static bool isInert(StringRef Opcode, StringRef Modifier) {
  static constexpr std::pair<StringLiteral, StringLiteral> Inert[] = {
      // Advice to the caches.
      {"ld ldu st atom red cp prefetch prefetchu createpolicy",
       "ca cg cs lu cv wb wt L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate "
       "L2::evict_normal L2::evict_unchanged L2::evict_first L2::evict_last L2::64B L2::128B L2::256B"},
      // Advice to ptxas that the lanes go one way.
      {"bra brx call ret", "uni"},
      // What the instruction means without it.
      {"bar barrier", "cta acquire"},
      {"mma wmma", "rn"}};
  return any_of(Inert, [&](const auto &Row) {
    return is_contained(split(Row.first, ' '), Opcode) && is_contained(split(Row.second, ' '), Modifier);
  });
}

Decoder::Decoder(Linker &Link, const Routine &Source) : Link(Link), Parsed(parseBody(Source, Link.Result.Locations)) {
  Result.Source = &Source;
  if (!Source.UnknownDirective.empty())
    Link.refuse("the directive '" + Source.UnknownDirective + "' is not modelled");
  auto InFrame = [&](const Declaration &Parameter) {
    const Extent Place = allocate(Parameter);
    if (Parameter.Where == Space::Parameter)
      Bindings[{0, Parameter.Name}] = {Space::Local, FrameSlot, Place.Offset, Place.Size};
    return Place;
  };
  if (Source.IsKernel) {
    for (const auto &[Parameter, Place] : zip(Source.Parameters, Link.Result.Parameters))
      Bindings[{0, Parameter.Name}] = {Space::Parameter, constant(address::of(address::Parameters)), Place.Offset};
    return;
  }
  transform(Source.Parameters, std::back_inserter(Result.Parameters), InFrame);
  transform(Source.Results, std::back_inserter(Result.Results), InFrame);
}

bool Decoder::require(bool Condition) {
  Modelled &= Condition;
  return Condition;
}

bool Decoder::takeIf(function_ref<bool(StringRef)> Accept) {
  auto *Found = find_if(Modifiers, Accept);
  if (Found == Modifiers.end())
    return false;
  Modifiers.erase(Found);
  return true;
}

bool Decoder::take(StringRef Modifier) {
  return takeIf([&](StringRef Word) { return Word == Modifier; });
}

std::optional<unsigned> Decoder::takeOne(std::initializer_list<StringRef> Choices) {
  for (const auto &[Index, Choice] : enumerate(Choices))
    if (take(Choice))
      return Index;
  return std::nullopt;
}

Type Decoder::takeType() {
  Type Ty;
  return require(takeIf([&](StringRef Word) { return bool(Ty = Type::named(Word)); })) ? Ty : U32;
}

Space Decoder::takeSpace() {
  constexpr Space Spaces[] = {Space::Global, Space::Constant,  Space::Shared,    Space::Shared,   Space::Cluster,
                              Space::Local,  Space::Parameter, Space::Parameter, Space::Parameter};
  const auto Index = takeOne(
      {"global", "const", "shared", "shared::cta", "shared::cluster", "local", "param", "param::entry", "param::func"});
  return Index ? Spaces[*Index] : Space::Generic;
}

std::optional<Scope> Decoder::takeScope() {
  constexpr Scope Scopes[] = {Scope::Block, Scope::Cluster, Scope::Device, Scope::Device, Scope::System};
  const auto Index = takeOne({"cta", "cluster", "gpu", "gl", "sys"});
  return Index ? std::optional(Scopes[*Index]) : std::nullopt;
}

const Term &Decoder::operand() {
  static const Term Absent;
  return require(hasOperand()) ? Current->Operands[Used++] : Absent;
}

Extent Decoder::allocate(const Declaration &Variable) {
  const uint64_t Start = alignTo(Result.FrameBytes, Variable.Align);
  if (SaturatingAdd(Start, Variable.Size) > MaxFrameBytes) {
    Link.refuse("a function's local variables take more than " + Twine(MaxFrameBytes >> 10) + " KB");
    return {};
  }
  Result.FrameBytes = Start + Variable.Size;
  Result.FrameAlign = std::max(Result.FrameAlign, Variable.Align);
  return {uint32_t(Start), uint32_t(Variable.Size)};
}

std::optional<Decoder::Binding> Decoder::bind(const Declaration &Variable) {
  if (!Variable.Element)
    return std::nullopt;
  if (Variable.Where == Space::Register)
    return Binding{Space::Register, temporary(), 0, 0, Variable.Element == Pred};
  // The parameters of calls live in the frame, beside the local variables.
  if (Variable.Where == Space::Local || Variable.Where == Space::Parameter) {
    const Extent Place = allocate(Variable);
    return Binding{Space::Local, FrameSlot, Place.Offset, Place.Size};
  }
  const auto Address = Link.variable(Variable);
  return Address ? std::optional(Binding{Variable.Where, *Address}) : std::nullopt;
}

std::optional<Decoder::Binding> Decoder::resolve(StringRef Name) {
  for (uint32_t Scope = Current->Scope;; Scope = Parsed.Parents[Scope]) {
    if (const auto Known = Bindings.find({Scope, Name}); Known != Bindings.end())
      return Known->second;
    const Declaration *Variable = nullptr;
    if (const auto Exact = Parsed.Names.find({Scope, Name}); Exact != Parsed.Names.end())
      Variable = &Exact->second;
    for (StringRef Stem = Name; !Variable && !Stem.empty() && isDigit(Stem.back()) && Name.size() - Stem.size() < 10;) {
      Stem = Stem.drop_back();
      if (const auto Family = Parsed.NumberedNames.find({Scope, Stem}); Family != Parsed.NumberedNames.end())
        Variable = &Family->second;
    }
    if (const auto Outer = Link.File.Variables.find(Name); !Variable && !Scope && Outer != Link.File.Variables.end())
      Variable = &Outer->second;
    if (Variable) {
      const auto Bound = bind(*Variable);
      if (Bound)
        Bindings[{Scope, Name}] = *Bound;
      return Bound;
    }
    if (!Scope)
      break;
  }
  if (const auto Address = Link.function(Name))
    return Binding{Space::Generic, constant(*Address)};
  return std::nullopt;
}

std::optional<Slot> Decoder::special(StringRef Name) {
  // The driver passes the address of the grid barrier of cooperative groups in these two.
  if (Name == "%envreg1" || Name == "%envreg2")
    return constant(uint32_t(address::of(address::GridBarrier) >> (Name == "%envreg1" ? 32 : 0)));
  if (Name == "%reserved_smem_offset_1")
    return Link.reservedShared();
  const auto [Stem, Axis] = Name.split('.');
  const auto Which = StringSwitch<std::optional<Special>>(Stem)
                         .Case("%tid", Special::Thread)
                         .Case("%ntid", Special::BlockShape)
                         .Case("%ctaid", Special::Block)
                         .Case("%nctaid", Special::GridShape)
                         .Case("%clusterid", Special::Cluster)
                         .Case("%nclusterid", Special::ClusterCount)
                         .Case("%cluster_ctaid", Special::BlockInCluster)
                         .Case("%cluster_nctaid", Special::ClusterShape)
                         .Case("%cluster_ctarank", Special::Rank)
                         .Case("%cluster_nctarank", Special::Ranks)
                         .Case("%is_explicit_cluster", Special::ExplicitCluster)
                         .Case("%laneid", Special::Lane)
                         .Case("%warpid", Special::Warp)
                         .Case("%lanemask_eq", Special::LanesEqual)
                         .Case("%lanemask_lt", Special::LanesBelow)
                         .Case("%lanemask_le", Special::LanesUpTo)
                         .Case("%lanemask_gt", Special::LanesAbove)
                         .Case("%lanemask_ge", Special::LanesFrom)
                         .Cases({"%clock", "%clock64", "%globaltimer"}, Special::Time)
                         .Case("%dynamic_smem_size", Special::DynamicShared)
                         .Default(std::nullopt);
  if (!Which || (*Which <= Special::ClusterShape ? !is_contained({"x", "y", "z"}, Axis) : !Axis.empty()))
    return std::nullopt;
  Instruction &I = emit(Op::Special, *Which);
  I.Index = Axis.empty() ? 0 : Axis[0] - 'x';
  I.Out = {temporary()};
  return I.Out[0];
}

Slot Decoder::source(const Term &Operand, Type Ty) {
  if (Operand.Form != Term::Name) {
    const auto Bits = literalBits(Operand, Ty);
    return require(Bits && !Operand.Negated) ? constant(*Bits) : Zero;
  }
  const auto Bound = resolve(Operand.Symbol);
  const auto Value = Bound ? add(Bound->Base, Bound->Offset + Operand.Value) : special(Operand.Symbol);
  if (!require(Value && (Bound || !Operand.Value))) {
    Lacking = "the operand '" + demangle(Operand.Symbol) + "'";
    return Zero;
  }
  if (!Operand.Negated)
    return *Value;
  require(Ty == Pred);
  const Slot Opposite = temporary();
  compute(allLanes([](auto &, uint64_t A, uint64_t, uint64_t) { return A ^ 1; }), Pred, Opposite, {*Value});
  return Opposite;
}

bool Decoder::isPredicate(const Term &Operand) {
  const auto Bound = Operand.Form == Term::Name ? resolve(Operand.Symbol) : std::nullopt;
  return Bound && Bound->IsPredicate;
}

Slot Decoder::target(const Term &Operand) {
  if (Operand.Form == Term::Name && Operand.Symbol != "_") {
    const auto Bound = resolve(Operand.Symbol);
    if (require(Bound && Bound->Where == Space::Register && !Operand.Negated && !Operand.Value))
      return Bound->Base;
  }
  require(Operand.Form == Term::Name);
  return temporary();
}

ArrayRef<Term> Decoder::elements(unsigned Count) {
  const Term &Operand = operand();
  const ArrayRef<Term> All = Operand.Form == Term::Vector ? ArrayRef(Operand.Items) : ArrayRef(Operand);
  return require(All.size() == Count) ? All : ArrayRef<Term>();
}

SmallVector<Slot, 4> Decoder::sources(Type Ty, unsigned Count) {
  SmallVector<Slot, 4> Slots(Count, Zero);
  transform(elements(Count), Slots.begin(), [&](const Term &Element) { return source(Element, Ty); });
  return Slots;
}

SmallVector<Slot, 4> Decoder::targets(unsigned Count) {
  SmallVector<Slot, 4> Slots(Count, FrameSlot);
  transform(elements(Count), Slots.begin(), [&](const Term &Element) { return target(Element); });
  return Slots;
}

uint64_t Decoder::immediate() {
  const Term &Operand = operand();
  return require(Operand.Form == Term::Integer) ? Operand.Value : 0;
}

std::pair<Slot, uint64_t> Decoder::address(Space Where) {
  const Term &Operand = operand();
  if (!require(Operand.Form == Term::Address) || Operand.Symbol.empty())
    return {Zero, Operand.Value};
  const auto Bound = resolve(Operand.Symbol);
  if (!require(Bound.has_value())) {
    Lacking = "the operand '" + demangle(Operand.Symbol) + "'";
    return {Zero, 0};
  }
  uint64_t Offset = Bound->Offset + Operand.Value;
  if (Where == Space::Generic && (Bound->Where == Space::Shared || Bound->Where == Space::Local))
    Offset += address::of(Bound->Where == Space::Shared ? address::Shared : address::Local);
  return {Bound->Base, Offset};
}

Slot Decoder::addressValue(Space Where) {
  const auto [Base, Offset] = address(Where);
  return add(Base, Offset);
}

Instruction &Decoder::emit(Op Opcode) {
  Instruction &I = Code.emplace_back();
  I.Code = Opcode;
  I.Location = Current ? Current->Where : 0;
  return I;
}

Instruction &Decoder::compute(RowFunction Apply, Type Ty, Slot Out, ArrayRef<Slot> In) {
  Instruction &I = emit(Op::Compute);
  I.Apply = Apply;
  I.Ty = Ty;
  I.Out = {Out};
  I.In.assign(In);
  I.In.resize(std::tuple_size_v<Inputs>, Zero);
  return I;
}

/// The host's arithmetic does the directed rounding, which the call through a pointer keeps from being optimised away.
static void eachLane(const Instruction &I, Row &Out, const Inputs &In, Mask Active) {
  constexpr int Modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD, FE_TONEAREST};
  if (I.Round != Rounding::Nearest)
    std::fesetround(Modes[unsigned(I.Round)]);
  for (const unsigned Lane : Lanes{Active})
    Out[Lane] = I.Each(I, (*In[0])[Lane], (*In[1])[Lane], (*In[2])[Lane], (*In[3])[Lane]);
  if (I.Round != Rounding::Nearest)
    std::fesetround(FE_TONEAREST);
}

Instruction &Decoder::compute(LaneFunction Each, Type Ty, Slot Out, ArrayRef<Slot> In) {
  Instruction &I = compute(eachLane, Ty, Out, In);
  I.Each = Each;
  return I;
}

void Decoder::move(Slot To, Slot From) {
  Instruction &I = compute(allLanes([](auto &, uint64_t A, uint64_t, uint64_t) { return A; }), U64, To, {From});
  I.Spread = Flow::Moved;
  I.Moves = 1;
  I.IsMove = true;
}

Slot Decoder::add(Slot Base, uint64_t Offset) {
  if (!Offset)
    return Base;
  const Slot Sum = temporary();
  compute(allLanes([](auto &, uint64_t A, uint64_t B, uint64_t) { return A + B; }), U64, Sum, {Base, constant(Offset)});
  return Sum;
}

template <class Table>
const typename Table::mapped_type *Decoder::findInScope(const Table &Names, StringRef Name) const {
  for (uint32_t Scope = Current->Scope;; Scope = Parsed.Parents[Scope]) {
    if (const auto Found = Names.find({Scope, Name}); Found != Names.end())
      return &Found->second;
    if (!Scope)
      return nullptr;
  }
}

void Decoder::branch(const Term &Label, std::optional<Slot> Condition, bool Negated) {
  const uint32_t *Target = findInScope(Parsed.Labels, Label.Symbol);
  if (!require(Label.Form == Term::Name && Target))
    return;
  LabelBranches.push_back(Code.size());
  Instruction &I = emit(Op::Branch);
  I.Index = *Target;
  I.Negated = Negated;
  if (Condition)
    I.In = {*Condition};
}

void Decoder::branchTable() {
  const Slot Index = source(U32);
  const auto *Table = findInScope(Parsed.BranchTables, operand().Symbol);
  if (!require(take("idx") && Table && Code.size() + Table->size() < MaxInstructions))
    return;
  for (const auto &[Case, Label] : enumerate(*Table)) {
    const Slot Hit = temporary();
    compute(allLanes([](auto &, uint64_t A, uint64_t B, uint64_t) { return uint32_t(A) == B; }), Pred, Hit,
            {Index, constant(Case)});
    branch(Label, Hit, false);
  }
  emit(Op::Trap);
}

std::vector<Extent> Decoder::frameExtents(const Term &List) {
  std::vector<Extent> Extents;
  require(List.Form == Term::List);
  for (const Term &Item : List.Items)
    if (const auto Bound = resolve(Item.Symbol); require(Bound && Bound->Where == Space::Local))
      Extents.push_back({uint32_t(Bound->Offset), uint32_t(Bound->Size)});
  return Extents;
}

void Decoder::call() {
  Signature Site;
  const Term *Callee = &operand();
  if (Callee->Form == Term::List) {
    Site.Results = frameExtents(*Callee);
    Callee = &operand();
  }
  if (hasOperand() && Current->Operands[Used].Form == Term::List)
    Site.Parameters = frameExtents(operand());
  // The prototype or list of targets of an indirect call. The call checks the real callee instead.
  if (hasOperand())
    require(operand().Form == Term::Name);
  CallKind Kind = CallKind::Device;
  Slot Target = Zero;
  if (Callee->Symbol == "vprintf" || Callee->Symbol == "__assertfail") {
    Kind = Callee->Symbol == "vprintf" ? CallKind::Print : CallKind::Assert;
    require(Site.Parameters.size() >= 2 && Site.Parameters[0].Size == 8 && Site.Parameters[1].Size == 8);
  } else {
    Target = source(*Callee, U64);
    if (!Lacking.empty())
      Lacking = "the call to the external function '" + demangle(Callee->Symbol) + "'";
  }
  Instruction &I = emit(Op::Call, Kind);
  I.In = {Target};
  I.Index = Link.Result.Calls.size();
  Link.Result.Calls.push_back(std::move(Site));
}

bool Decoder::control() {
  const StringRef Name = opcode();
  if (Name == "bra") {
    std::optional<Slot> Condition;
    if (Current->Guard)
      Condition = source({Term::Name, false, Current->Guard->Symbol}, Pred);
    branch(operand(), Condition, Current->Guard && Current->Guard->Negated);
  } else if (Name == "brx") {
    branchTable();
  } else if (Name == "call") {
    call();
  } else if (Name == "ret" || Name == "exit") {
    emit(Name == "ret" ? Op::Return : Op::Exit);
  } else if (Name == "trap" || Name == "brkpt") {
    emit(Op::Trap);
  } else if (Name == "nanosleep") {
    source(takeType());
    emit(Op::Sleep);
  } else if (Name == "pmevent" && take("mask")) {
    // Only a profiler sees it.
    operand();
  } else {
    return false;
  }
  return true;
}

void Decoder::statement(const Statement &Next) {
  Current = &Next;
  Modifiers.assign(Next.Words.begin() + 1, Next.Words.end());
  Used = 0;
  Modelled = true;
  Lacking.clear();
  // A guard becomes a branch round the statement, so no other instruction needs to know about guards.
  Instruction *Skip = nullptr;
  if (Next.Guard && opcode() != "bra") {
    const Slot Condition = source({Term::Name, false, Next.Guard->Symbol}, Pred);
    if (Modelled) {
      Skip = &emit(Op::Branch);
      Skip->In = {Condition};
      Skip->Negated = !Next.Guard->Negated;
    }
  }
  const size_t Start = Code.size(), Branches = LabelBranches.size();
  if (!control() && !decodeMemory(*this) && !decodeSelection(*this) && !decodeConversion(*this) &&
      !decodeSynchronisation(*this) && !decodeMatrix(*this)) {
    const Type Ty = takeType();
    require(Ty.isReal() ? decodeReal(*this, Ty) : decodeInteger(*this, Ty));
  }
  if (!Modelled || hasOperand() || !all_of(Modifiers, [&](StringRef Left) { return isInert(opcode(), Left); })) {
    Code.resize(Start);
    LabelBranches.resize(Branches);
    emit(Op::Unmodelled).Index = Link.Result.Missing.size();
    const std::string Name = "the instruction '" + join(Next.Words, ".").substr(0, 200) + "'";
    Link.Result.Missing.push_back(Lacking.empty() ? Name : opcode() == "call" ? Lacking : Lacking + " of " + Name);
  }
  if (Skip)
    Skip->Index = Code.size();
}

Function Decoder::decode() {
  std::vector<uint32_t> Starts;
  for (const Statement &Next : Parsed.Statements) {
    Starts.push_back(Code.size());
    statement(Next);
    if (Link.Result.Code.size() + Code.size() > MaxInstructions) {
      Link.refuse("the kernel has more than " + Twine(MaxInstructions) + " instructions");
      return Result;
    }
  }
  Starts.push_back(Code.size());
  emit(Op::Return);
  for (const size_t At : LabelBranches)
    Code[At].Index = Starts[Code[At].Index];
  layOutBlocks(Code);
  markIdioms(Code, Registers);
  fuseProducts(Code, Registers);
  Result.Rows = packRegisters(Code, Registers);
  Result.Undefined = findUndefinedRows(Code, Result.Rows);
  Result.Entry = Link.Result.Code.size();
  for (Instruction &I : Code) {
    if (I.Code == Op::Branch)
      I.Index += Result.Entry;
    Link.Result.Code.push_back(std::move(I));
  }
  return Result;
}

} // namespace memlift::cpu
