// Writes a pipelined loop: the loader is the loop's own text with statements left out, and so is what remains.
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Names.h"
#include "rules/edit/Expressions.h"
#include "rules/edit/Pruning.h"
#include "rules/edit/WideText.h"
#include "rules/pipeline/Schedule.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

class LoopWriter {
public:
  LoopWriter(Program &Unit, const SourceText &Source, const KernelModel &Model, const Schedule &Planned)
      : Unit(Unit), Source(Source), Model(Model), Planned(Planned), Parts(Planned.Parts), Loop(*Planned.Loop.Loop),
        Host(*Loop.In->Function), Edits(Source), Calls(Unit, Source, *Loop.In), Loader(Calls.in(*Loop.In)) {}

  OrReason<EditList> run() {
    if (const std::optional<Reason> Why = checkText())
      return *Why;
    Outer = Source.indentation(*Loop.Source).str();
    const Node &First = *Loop.body().Children.front();
    Inner = Source.startsLine(*Source.start(First)) ? Source.indentation(*First.Source).str()
                                                    : Outer + Source.levelOf(Host);
    Tiles = name("tiles");
    Stage = name("stage");
    Ends = !Planned.Loop.Exits.empty() || isa<DoStmt>(Loop.Source) || !isPure(Model, Loop.condition().span());

    Loading = Parts.Loader;
    for (const Node *Swallowed : writeCopies(Unit, Source, Planned.copies(), Planned.Wide, Calls, Edits))
      Loading.remove(Swallowed);
    for (const StagedTile &Each : Planned.Staged)
      Aliases.insert_range(Each.Aliases);
    SmallVector<TextRange> Moved = {*Source.statement(Loop)};
    for (const Node *Alias : Aliases)
      Moved.push_back(*Source.statement(*Alias));
    if (const std::optional<Reason> Why = Calls.resolve(Edits, Moved))
      return *Why;
    declareStages();
    declareRegisters();
    const Snippet Function = loader();
    editBody();
    surround(Function);
    if (Macro)
      return writtenByMacro(*Macro);
    return Edits;
  }

private:
  std::string name(const llvm::Twine &Stem, const llvm::Twine &Part = "") const {
    const unsigned Owner = Stem.str() == "stage" ? 0 : Loop.Source->getBeginLoc().getRawEncoding();
    return Unit.freshName(Stem, Host, llvm::Twine(Owner) + "/" + Part);
  }

  std::optional<Reason> checkText() const {
    bool Editable = Source.statement(Loop) && Loop.body().Source->getBeginLoc().isFileID();
    for (const Node *Statement : Loop.body().Children)
      if (!Source.start(*Statement) || (Statement == Planned.Loop.Barrier && !Source.statement(*Statement)))
        return writtenByMacro(Statement->location());
    for (const Node *Part : {&Loop.condition(), &Loop.step()})
      Editable &= !Part->Source || Source.range(*Part->Source);
    for (const Capture &Each : Parts.Captures)
      Editable &= !Each.Initial || Source.range(*Each.Initial);
    if (!Editable)
      return writtenByMacro(Loop.location());
    TextRange Affected = *Source.statement(Loop);
    for (const StagedTile &Each : Planned.Staged)
      Affected.Begin = std::min(Affected.Begin, Source.start(*Each.Declaration)->Begin);
    if (const auto Directive = Source.findDirective(Affected))
      return dependsOnDirective(*Directive);
    return std::nullopt;
  }

  std::string stagesOf(const StagedTile &Each) const { return name(Each.Variable->getName() + "_stages"); }

  void declareStages() {
    llvm::MapVector<const Node *, SmallVector<const StagedTile *, 2>> ByStatement;
    for (const StagedTile &Each : Planned.Staged)
      ByStatement[Each.Declaration].push_back(&Each);
    for (const auto &[Declaration, Declared] : ByStatement) {
      EditList Text(Source);
      unsigned Align = 0;
      for (const StagedTile *Each : Declared) {
        Text.replace(Source.extent(Each->Variable->getLocation()),
                     formatv("{0}[{1}]", stagesOf(*Each), Planned.Stages).str());
        Align = std::max(Align, Each->MissingAlign);
      }
      // The original was aligned by luck, which the stages might not have.
      if (Align)
        alignTile(Source, *Declared[0]->Variable, Align, Text);
      if (!Loop.contains(*Declaration)) {
        Edits.append(Text);
        continue;
      }
      const TextRange Range = *Source.statement(*Declaration);
      Prologue += movedStatement(Source, Text, Range, Outer, true);
      Edits.removeStatement(Range, true);
    }
    for (const Node *Alias : Aliases)
      Edits.removeStatement(*Source.statement(*Alias), true);
  }

  /// The lines that give a stage the tile's old name, and repeat the declarations made from it.
  Snippet aliasLines(llvm::SetVector<const NamedDecl *> Used, const llvm::Twine &Which, bool InLoop) const {
    SmallVector<const Node *> Needed(Aliases.getArrayRef());
    llvm::sort(Needed, [](const Node *Left, const Node *Right) { return Left->Index > Right->Index; });
    Snippet Derived;
    for (const Node *Alias : Needed) {
      const auto *Variable = cast<NamedDecl>(cast<DeclStmt>(Alias->Source)->getSingleDecl());
      if (!Used.contains(Variable))
        continue;
      for (const Mention &Use : mentionsIn(Alias->Source))
        Used.insert(Use.Decl);
      const bool Comments = InLoop || !Parts.KeptNames.contains(Variable);
      Derived = movedStatement(Source, InLoop ? EditList(Source) : Loader, *Source.statement(*Alias), Inner, Comments) +
                Derived;
    }
    Snippet Lines;
    for (const StagedTile &Each : Planned.Staged)
      if (Used.contains(Each.Variable))
        Lines += formatv("{0}auto &{1} = {2}[{3}];\n", Inner, Each.Variable->getName(), stagesOf(Each), Which).str();
    return Lines + Derived;
  }

  void declareRegisters() {
    for (const Fetch &Each : Parts.Fetches) {
      const RegisterTile &Owner = *llvm::find_if(
          Planned.InRegisters, [&](const RegisterTile &Tile) { return Tile.Dimensions.contains(Each.Load); });
      const Expr &Written = *Each.Expression.Written;
      const TextRange Range = *Source.range(Written);

      const auto Mentions = mentionsIn(&Written);
      const auto *From = llvm::find_if(Mentions, [](const Mention &Use) {
        return isa<VarDecl>(Use.Decl) && cast<VarDecl>(Use.Decl)->getType()->isPointerType();
      });
      std::string Slot = name((From != Mentions.end() ? From->Decl->getName() : "value") + "_next",
                              llvm::Twine(Range.Begin)),
                  Declarator = Slot;
      for (const FetchDimension &Dimension : Owner.Dimensions.at(Each.Load)) {
        Declarator += formatv("[{0}]", Dimension.Length);
        Slot += formatv("[{0}]", Dimension.Index);
      }
      Prologue += formatv("{0}{1} {2}{{};\n", Outer, *spellLoadedType(Written, Host), Declarator).str();
      Edits.replace(Range, Slot);
      std::string Load = formatv("{0} = {1};", Slot, Source.text(Range));
      for (const auto &[Condition, Holds] : llvm::reverse(Each.Guards))
        Load = formatv("if ({0}) {1}", spellCondition(Source, *cast<Expr>(Condition->Source), Holds), Load);
      Replacements[Each.Statement].push_back(Load);
    }
    // The check has to see each store that a register feeds.
    for (const RegisterTile &Each : Planned.InRegisters)
      for (const Node *Store : Each.Filled->Stores)
        if (const Node *Statement = unitOf(Planned.Loop, *Store);
            isFed(*Store) && Source.statement(*Statement) && !isComposite(*Statement))
          Edits.markSite(*Source.statement(*Statement), SiteKind::RegisterLoad);
  }

  bool isFed(const Node &Store) const {
    const auto Loads = loadsFeeding(Model, Store);
    return llvm::any_of(Parts.Fetches, [&](const Fetch &Each) { return llvm::is_contained(Loads, Each.Load); });
  }

  std::string captureList() const {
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

  Snippet loader() {
    const StringRef Return = Ends ? "return false;" : "return;";
    for (const Node *Exit : Planned.Loop.Exits)
      Replacements[unitOf(Planned.Loop, *Exit)] = {Return.str()};
    Pruning Slice(Model, Source, Loader, Loading, Parts.LoaderNames, Replacements);

    const auto *Condition = cast_or_null<Expr>(Loop.condition().Source), *Step = cast_or_null<Expr>(Loop.step().Source);
    Snippet Body;
    if (Condition)
      Body += formatv("{0}if ({1}) {2}\n", Inner, spellCondition(Source, *Condition, false), Return).str();
    Body += aliasLines(Parts.LoaderNames, Stage, false);
    for (const Node *Statement : Loop.body().Children)
      Body += Slice.extract(*Statement, Inner, !Parts.Kept.contains(Statement));
    if (isa<DoStmt>(Loop.Source))
      Body += formatv("{0}return bool({1});\n", Inner, Source.text(*Source.range(*Step))).str();
    else if (Step)
      for (const std::string &Part : spellSteps(Source, *Step))
        Body += Inner + Part + ";\n";
    if (Ends && !isa<DoStmt>(Loop.Source))
      Body += Inner + "return true;\n";
    Macro = Macro ? Macro : Slice.obstacle();

    const std::string Head = Planned.Staged.empty()
                                 ? formatv("register_pipeline([{0}]()", captureList()).str()
                                 : formatv("pipeline<{0}>([{1}](int {2})", Planned.Stages, captureList(), Stage).str();
    return Snippet(formatv("{0}auto {1} = memlift::{2} mutable {{\n", Outer, Tiles, Head).str()) + Body +
           (Outer + "});\n");
  }

  void editBody() {
    const TextRange Top = *Source.start(*Loop.body().Children.front());
    const Snippet Lines = aliasLines(Parts.KeptNames, Tiles + ".stage()", true);
    if (!Lines.Text.empty())
      Edits.insertLinesBefore(Top, Inner, Lines);

    const TextRange Barrier = *Source.statement(*Planned.Loop.Barrier);
    if (!Planned.Staged.empty())
      Edits.insertStatementBefore(Barrier, Inner, Tiles + ".wait();");
    Edits.insertStatementAfter(Barrier, Inner, Tiles + ".load_next();");

    Statements Kept = Parts.Kept;
    for (const StagedTile &Each : Planned.Staged)
      Kept.insert(Each.Declaration);
    Pruning Rest(Model, Source, Edits, Kept, Parts.KeptNames, Pruning::ReplacementMap());
    Rest.prune(Loop.body());
    Macro = Macro ? Macro : Rest.obstacle();
    if (const Node *Removed = Planned.Barriers.Removed) {
      if (const std::optional<TextRange> Range = Source.statement(*Removed))
        Edits.removeStatement(*Range, false);
    }
  }

  void surround(const Snippet &Function) {
    const TextRange Whole = *Source.statement(Loop);
    const bool NeedsBraces = !isa<CompoundStmt>(Loop.Parent->Source) || isInSwitchBody(*Loop.Parent);
    const std::string Barrier = "__syncthreads();";
    Snippet Lines = (Planned.Barriers.BeforeLoop ? Outer + Barrier + "\n" : "") + Prologue + Function;
    if (NeedsBraces)
      Lines = (Outer + "{\n") + Lines;
    const TextRange At = Edits.insertLinesBefore(Whole, Outer, Lines);
    // As a replacement, the loader follows a wait that another finding inserts at the same place.
    const TextRange FirstByte = {At.File, At.Begin, At.Begin + 1};
    Edits.replace(FirstByte, Source.text(FirstByte));
    if (Planned.Barriers.AfterLoop)
      Edits.insertStatementAfter(Whole, Outer, Barrier);
    if (NeedsBraces)
      Edits.insertStatementAfter(Whole, Outer, "}");
  }

  Program &Unit;
  const SourceText &Source;
  const KernelModel &Model;
  const Schedule &Planned;
  const Slice &Parts;
  const Node &Loop;
  const FunctionDecl &Host;
  EditList Edits;
  CallTreeEdits Calls;
  EditList &Loader; ///< Applied only to the loader's copy of the text.
  Pruning::ReplacementMap Replacements;
  Statements Loading, Aliases;
  Snippet Prologue;
  std::string Outer, Inner, Tiles, Stage;
  bool Ends = false; ///< Whether the loader has to say when it is done, since calling it again would not be idle.
  std::optional<SourceLocation> Macro;
};

} // namespace

OrReason<EditList> rewriteLoop(Program &Unit, const SourceText &Source, const KernelModel &Model,
                               const Schedule &Planned) {
  return LoopWriter(Unit, Source, Model, Planned).run();
}

} // namespace memlift
