#include "rules/edit/Loader.h"

#include "rules/analysis/Definitions.h"
#include "rules/analysis/Effects.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/edit/Expressions.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {

using llvm::formatv;

std::optional<Reason> checkLoopText(const SourceText &Source, const LoopRegion &Led, const Fission &Parts,
                                    const Node &Beside) {
  const Node &Loop = *Led.Whole;
  bool Editable = Source.statement(Loop) && Loop.body().Source->getBeginLoc().isFileID();
  for (const Node *Statement : Loop.body().Children)
    if (!Source.start(*Statement) || (Statement == &Beside && !Source.statement(*Statement)))
      return writtenByMacro(Statement->location());
  for (const Node *Part : {&Loop.condition(), &Loop.step()})
    Editable &= !Part->Source || Source.range(*Part->Source);
  for (const Capture &Each : Parts.Captures)
    Editable &= !Each.Initial || Source.range(*Each.Initial);
  if (!Editable)
    return writtenByMacro(Loop.location());
  return std::nullopt;
}

LoopMargins marginsOf(const SourceText &Source, const LoopRegion &Led) {
  const std::string Outer = Source.indentation(*Led.Whole->Source).str(), Level = Source.levelOf(*Led.host().Function);
  const Node &First = *Led.Whole->body().Children.front();
  const std::string Inner =
      Source.startsLine(*Source.start(First)) ? Source.indentation(*First.Source).str() : Outer + Level;
  return {Outer, Inner, Led.Skips.empty() ? Inner : Inner + Level};
}

std::string captureList(const SourceText &Source, const Fission &Parts) {
  std::string List = "&";
  for (const Capture &Each : Parts.Captures) {
    const StringRef Name = Each.Variable->getName();
    const std::string Value = Each.Initial       ? spellAs(Source, *Each.Initial, *Each.Variable)
                              : Each.LiveOnEntry ? Name.str()
                                                 : spellZero(*Each.Variable, Parts.KeptNames.contains(Each.Variable));
    List += formatv(", {0} = {1}", Name, Value);
  }
  return List;
}

OrReason<Snippet> loaderBody(const KernelModel &Model, const SourceText &Source, const LoopRegion &Led,
                             const Fission &Parts, const Statements &Loading, EditList &Edits,
                             Pruning::ReplacementMap Replacements, const Snippet &Opening, const Snippet &Closing) {
  const Node &Loop = *Led.Whole;
  const auto [Outer, Inner, Lead] = marginsOf(Source, Led);
  // The loader has to say when it is done if calling it again would not be idle.
  const bool Ends = !Led.Exits.empty() || isa<DoStmt>(Loop.Source) || !isPure(Model, Loop.condition().span());
  const StringRef Return = Ends ? "return false;" : "return;";
  for (const Node *Exit : Led.Exits)
    Replacements[Led.unitOf(*Exit)] = {Return};
  Pruning Text(Model, Source, Edits, Loading, Parts.LoaderNames, Replacements);

  const auto *Condition = cast_or_null<Expr>(Loop.condition().Source), *Step = cast_or_null<Expr>(Loop.step().Source);
  // Where the loop skips tiles, the loader goes round until it has loaded one.
  const bool Seeks = !Led.Skips.empty();
  Snippet Body;
  if (Condition)
    Body += formatv("{0}if ({1}) {2}\n", Lead, spellCondition(Source, *Condition, false), Return).str();
  Body += Opening;
  for (const Node *Statement : Loop.body().Children)
    Body += Text.extract(*Statement, Lead, !Parts.Kept.contains(Statement));
  Body += Closing;
  if (Seeks)
    Body = formatv("{0}for (;;{1}{2}) {{\n", Inner, Step ? " " : "", Step ? textOf(Source, *Step) : "").str() + Body +
           (Lead + "break;\n" + Inner + "}\n");
  if (isa<DoStmt>(Loop.Source))
    Body += formatv("{0}return bool({1});\n", Inner, textOf(Source, *Step)).str();
  else if (Step)
    for (const std::string &Part : spellSteps(Source, *Step))
      Body += Inner + Part + ";\n";
  if (Ends && !isa<DoStmt>(Loop.Source))
    Body += Inner + "return true;\n";
  if (Text.obstacle())
    return writtenByMacro(*Text.obstacle());
  return Body;
}

void surroundLoop(const SourceText &Source, const Node &Loop, Snippet Before, StringRef After, EditList &Edits) {
  const TextRange Whole = *Source.statement(Loop);
  const StringRef Outer = Source.indentation(*Loop.Source);
  const bool NeedsBraces = !isa<CompoundStmt>(Loop.Parent->Source) || isInSwitchBody(*Loop.Parent);
  if (NeedsBraces)
    Before = Snippet(Outer + "{\n") + Before;
  const TextRange At = Edits.insertLinesBefore(Whole, Outer, Before);
  // As a replacement, the loader follows a wait that another finding inserts at the same place.
  const TextRange FirstByte = {At.File, At.Begin, At.Begin + 1};
  Edits.replace(FirstByte, Source.text(FirstByte));
  if (!After.empty())
    Edits.insertStatementAfter(Whole, Outer, After);
  if (NeedsBraces)
    Edits.insertStatementAfter(Whole, Outer, "}");
}

} // namespace memlift
