// A copy loop with no constant bound. The loader makes only its first rounds, and the others load as they did.
#include "rules/analysis/CountedLoop.h"
#include "rules/analysis/Paths.h"
#include "rules/pipeline/Schedule.h"

namespace memlift {
namespace {

constexpr uint64_t MaxRounds = 8;

/// The rounds in which the block would fill the tiles, or 0. It is a guess, on which only the speed depends.
uint64_t guessRounds(const Kernel &In, const Node &Loop) {
  llvm::SmallMapVector<const Object *, uint64_t, 2> Stored;
  for (const Node &Store : In.Model.nodes(Loop))
    if (Store.What == Node::Write && Store.onlyTouches(Space::Shared))
      for (const Object *Memory : Store.Targets)
        Stored[Memory] += Store.Size;
  uint64_t Rounds = 0;
  for (const auto &[Memory, Bytes] : Stored)
    if (!Memory->Dynamic && Memory->Decl && Bytes) {
      const uint64_t Whole = In.Model.context().getTypeSizeInChars(Memory->Decl->getType()).getQuantity();
      Rounds = std::max(Rounds, llvm::divideCeil(Whole, Bytes * In.Demand.Threads));
    }
  return Rounds;
}

/// Whether the code after it could tell that its later rounds were left out, other than by the memory that they write.
bool leavesTraces(const KernelModel &Model, const Node &Loop) {
  return !exitsOf(Model, Loop).empty() || findNode(Model, Loop.span(), [&](const Node &Write) {
    return Write.What == Node::Write && llvm::any_of(Write.Targets, [&](const Object *Local) {
             return Local->Where == Space::Local && !Loop.contains(birthOf(Model, *Local));
           });
  });
}

} // namespace

bool canCountRounds(const KernelModel &Model, const SourceText &Source, const Node &Loop) {
  const std::optional<CountedLoop> Header = matchCounter(Model, Loop);
  return Header && isa<DeclStmt>(Loop.init().Source) && Header->Counter->getInitStyle() == VarDecl::CInit &&
         !Header->Counter->getType()->getContainedAutoType() && Source.range(*Header->Start) &&
         Loop.condition().Source && Source.range(*Loop.condition().Source) && Source.range(*Loop.step().Source);
}

std::optional<FetchDimension> firstRoundsOf(Kernel &In, const SourceText &Source, const Node &Loop, const Node &Load) {
  const KernelModel &Model = In.Model;
  if (!canCountRounds(Model, Source, Loop) || leavesTraces(Model, Loop))
    return std::nullopt;
  // The second counter has the first one's type and must not wrap. Its test is joined to the condition by `&&`.
  const auto &For = *cast<ForStmt>(Loop.Source);
  const VarDecl &Counter = *matchCounter(Model, Loop)->Counter;
  const auto *Test = dyn_cast<BinaryOperator>(For.getCond());
  if (Model.context().getIntWidth(Counter.getType()) < 32 || !Test ||
      !(Test->isComparisonOp() || Test->getOpcode() == BO_LAnd))
    return std::nullopt;
  const uint64_t Rounds = guessRounds(In, Loop);
  if (Rounds < 1 || Rounds > MaxRounds)
    return std::nullopt;
  const Polynomial Spare = Polynomial(Rounds - 1) - In.Values.counter(Loop);
  return FetchDimension{.Length = std::to_string(Rounds),
                        .Size = unsigned(Rounds),
                        .Loop = &Loop,
                        .Load = &Load,
                        .IsCut = true,
                        .MayGoOn = !In.Values.isNonNegative(Spare, In.Values.guardsOf(Load))};
}

SmallVector<const FetchDimension *> RegisterTile::dimensions() const {
  SmallVector<const FetchDimension *> All;
  for (const Fetch &Each : Fetches)
    llvm::append_range(All, llvm::make_pointer_range(Dimensions.at(Each.Load)));
  return All;
}

bool RegisterTile::isCut() const { return llvm::any_of(Fetches, std::mem_fn(&Fetch::IsPartial)); }

std::optional<Reason> checkCuts(const Schedule &Planned) {
  llvm::SmallDenseMap<const Node *, bool> IsCut;
  for (const RegisterTile &Tile : Planned.InRegisters)
    for (const FetchDimension *Each : Tile.dimensions())
      if (IsCut.try_emplace(Each->Loop, Each->IsCut).first->second != Each->IsCut)
        return Reason{"only some of a copy loop's loads have a constant bound; give each a loop of its own",
                      Each->Loop->location(), "the loop is here"};
  return std::nullopt;
}

} // namespace memlift
