// With a loader in the tile loop, ptxas may stop unrolling the compute, whose wide shared reads then become scalar.
#include "rules/analysis/CountedLoop.h"
#include "rules/pipeline/Schedule.h"

namespace memlift {
namespace {

constexpr int64_t MaxUnrolledTrips = 64;

bool hasFewTrips(const KernelModel &Model, const Node &Loop) {
  const std::optional<CountedLoop> Header = matchCountedLoop(Model, Loop);
  const auto *Limit = dyn_cast_or_null<BinaryOperator>(Loop.condition().Source);
  if (!Header || !Limit || !Limit->isRelationalOp())
    return false;
  const auto ValueOf = [&](const Expr *Operand) {
    const auto Value = Operand ? Operand->getIntegerConstantExpr(Model.context()) : llvm::APSInt::get(1);
    return Value ? Value->tryExtValue() : std::nullopt;
  };
  const auto Start = ValueOf(Header->Start), Bound = ValueOf(Limit->getRHS()), Step = ValueOf(Header->Step);
  return Start && Bound && Step > 0 && *Bound / *Step - *Start / *Step <= MaxUnrolledTrips;
}

} // namespace

SmallVector<const Node *> findRolledLoops(const KernelModel &Model, const SourceText &Source, const Schedule &Planned) {
  SmallVector<const Node *> Rolled;
  for (const Node &Loop : Model.nodes({Planned.Loop.Barrier->End, Planned.Loop.Whole->End})) {
    if (Loop.What != Node::Loop || Loop.In != &Planned.Loop.host() || Loop.Statement != Loop.Source ||
        !Planned.Parts.Kept.contains(&Loop))
      continue;
    if (const std::optional<TextRange> Text = Source.statement(Loop);
        Text && Source.startsLine(*Text) && hasFewTrips(Model, Loop))
      Rolled.push_back(&Loop);
  }
  return Rolled;
}

} // namespace memlift
