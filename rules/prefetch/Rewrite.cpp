// Declares a loader before the loop that prefetches where the loop loads, and calls it after the fill's barrier.
#include "rules/edit/CallTreeEdits.h"
#include "rules/edit/Expressions.h"
#include "rules/edit/Fetches.h"
#include "rules/edit/Loader.h"
#include "rules/prefetch/Prefetch.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift::prefetch {

using llvm::formatv;

OrReason<std::string> spellAddress(const SourceText &Source, const Fetch &Load) {
  const Expr &Written = *Load.Expression.Written;
  if (const auto *Unary = dyn_cast<UnaryOperator>(&Written); Unary && Unary->getOpcode() == UO_Deref)
    if (const std::optional<TextRange> Pointer = Source.range(*Unary->getSubExpr()))
      return Source.text(*Pointer).str();
  if (Written.isLValue() && Written.getObjectKind() == OK_Ordinary)
    return "&" + spellOperand(Source, Written);
  const auto *Call = dyn_cast<CallExpr>(&Written);
  if (!Call || Call->getNumArgs() != 1)
    return Reason{"what it loads has no address, as with a bit-field", Load.Load->location(), "the load is here"};
  const std::optional<TextRange> Pointer = Source.range(*Call->getArg(0));
  if (!Pointer)
    return writtenByMacro(Load.Load->location());
  return Source.text(*Pointer).str();
}

OrReason<EditList> rewrite(Program &Unit, const SourceText &Source, const KernelModel &Model,
                           const Lookahead &Planned) {
  const Node &Loop = *Planned.Loop.Whole;
  const Fission &Parts = Planned.Parts;
  if (const std::optional<Reason> Why = checkLoopText(Source, Planned.Loop, Parts, *Planned.Loop.Barrier))
    return *Why;
  const TextRange Whole = *Source.statement(Loop);

  const auto LinesIn = [&](const Frame &In) { return Unit.freshName("lines", *In.Function, "prefetch"); };
  const std::string Type = formatv("memlift::l2_lines<{0}> &", Planned.LineBytes);
  Pruning::ReplacementMap Replacements;
  llvm::DenseSet<const Node *> Prefetching;
  for (const Fetch &Each : Parts.Fetches) {
    const std::string Call = formatv("{0}.prefetch({1});", LinesIn(*Each.Expression.In), *spellAddress(Source, Each));
    Replacements[Each.Statement].push_back(underGuards(Source, Each, Call));
    Prefetching.insert_range(Each.Calls);
  }

  EditList Edits(Source);
  CallTreeEdits Calls(Unit, Source, *Loop.In);
  for (const Node *Call : llvm::make_second_range(Planned.Loop.Split)) {
    if (!Parts.Loader.contains(Call->Parent))
      continue;
    const Frame &Callee = *Call->Callee;
    Calls.duplicate(Callee, {"_prefetch", "it only prefetches what that loads"});
    if (Prefetching.contains(Call))
      Calls.passFirst(Callee, Type + LinesIn(Callee) + ", ", LinesIn(*Call->In) + ", ");
    Pruning Twin(Model, Source, Calls.in(Callee), Parts.Loader, Parts.LoaderNames, Replacements);
    Twin.prune(*Call->Children.back());
    if (Twin.obstacle())
      return writtenByMacro(*Twin.obstacle());
  }
  if (const std::optional<Reason> Why = Calls.resolve(Edits, Whole))
    return *Why;
  OrReason<Snippet> Body =
      loaderBody(Model, Source, Planned.Loop, Parts, Parts.Loader, Calls.in(*Loop.In), Replacements);
  if (!Body)
    return Body.reason();
  // One site, since a load whose line its neighbour has asked for issues nothing.
  // The executor reports a prefetch as a read of a whole line, which no load is.
  Body->Sites = {{0,
                  unsigned(Body->Text.size() - 1),
                  {Transfer::Plain, ReadsGlobal, 128, "prefetch", ", which needs a second tile"}}};

  const LoopMargins Margins = marginsOf(Source, Planned.Loop);
  const std::string Name =
      Unit.freshName("ahead", *Loop.In->Function, "loop " + llvm::Twine(Loop.Source->getBeginLoc().getRawEncoding()));
  const std::string Head = formatv("{0}auto {1} = memlift::prefetcher<{2}>([{3}]({4}{5}) mutable {{\n", Margins.Outer,
                                   Name, Planned.LineBytes, captureList(Source, Parts), Type, LinesIn(*Loop.In));
  surroundLoop(Source, Loop, Snippet(Head) + *Body + (Margins.Outer + "});\n"), "", Edits);
  Edits.insertStatementAfter(*Source.statement(*Planned.Loop.Barrier), Margins.Inner, Name + ".prefetch_next();");
  return Edits;
}

} // namespace memlift::prefetch
