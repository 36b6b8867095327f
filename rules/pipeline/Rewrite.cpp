// Writes a pipelined loop: the loader is the loop's own text with statements left out, and so is what remains.
#include "rules/analysis/CountedLoop.h"
#include "rules/edit/Expressions.h"
#include "rules/edit/Fetches.h"
#include "rules/edit/Loader.h"
#include "rules/edit/OverlapTest.h"
#include "rules/model/Names.h"
#include "rules/pipeline/Room.h"
#include "rules/tiles/Halos.h"
#include "rules/tiles/WideText.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

namespace memlift {
namespace {

using llvm::formatv;

class LoopWriter {
public:
  LoopWriter(Program &Unit, const SourceText &Source, const KernelModel &Model, const Schedule &Planned)
      : Unit(Unit), Source(Source), Model(Model), Planned(Planned), Parts(Planned.Parts), Loop(*Planned.Loop.Whole),
        Host(*Loop.In->Function), Edits(Source), Calls(Unit, Source, *Loop.In, Planned.Hints),
        KeptCalls(Unit, Source, *Loop.In), Loader(Calls.in(*Loop.In)),
        Copying(Planned.ReadsIndicesEarly ? Planned.Indices->Copier : Parts) {}

  OrReason<EditList> run() {
    if (const std::optional<Reason> Why = checkLoopText(Source, Planned.Loop, Parts, *Planned.Loop.Barrier))
      return *Why;
    const Node *Test = Planned.Vote ? Planned.Vote->Test : nullptr, *Vote = Planned.Vote ? Planned.Vote->Vote : nullptr;
    for (const Node *Beside : {Test, Vote, mayLoadLate() ? Planned.beforeLoads() : nullptr})
      if (Beside && !Source.statement(*Beside))
        return writtenByMacro(Beside->location());
    const LoopMargins Margins = marginsOf(Source, Planned.Loop);
    Outer = Margins.Outer;
    Inner = Margins.Inner;
    Tiles = name("tiles");
    Stage = name("stage");

    Loading = Copying.Loader;
    const OrReason<Snippet> Reader = Planned.ReadsIndicesEarly ? readIndices(*Planned.Indices) : Snippet();
    if (!Reader)
      return Reader.reason();
    const LoaderText Copied = {&Loop, Loading};
    if (Planned.Bulk.empty())
      writeCopies(Unit, Source, Model, Planned.copies(), Planned.Wide, Calls, Edits, &Copied, Planned.Unrolled);
    else
      writeBulkCopies(Source, Planned.Bulk, name("bulk"), Calls);
    for (const auto &[Range, Slot] : HeldIndices)
      if (!Loader.touches(Range))
        Loader.replace(Range, Slot);
    for (const StagedTile &Each : Planned.Staged)
      Aliases.insert_range(Each.Aliases);
    SmallVector<TextRange> Moved = {*Source.statement(Loop)};
    for (const Node *Alias : Aliases)
      Moved.push_back(*Source.statement(*Alias));
    declareStages();
    declareRegisters();
    Prologue += *Reader;
    if (Planned.Tested)
      Prologue += spellOverlapTest(Unit, Loop, *Planned.Tested, name("apart"), Outer);
    splitCalls();
    if (const std::optional<Reason> Why = Calls.resolve(Edits, Moved))
      return *Why;
    if (const std::optional<Reason> Why = KeptCalls.resolve(Edits))
      return *Why;
    Edits.append(KeptCalls.in(*Loop.In));
    const OrReason<Snippet> Body =
        loaderBody(Model, Source, Planned.Loop, Copying, Loading, Loader, Replacements,
                   aliasLines(Copying.LoaderNames, Stage, false, Margins.Loader),
                   Planned.ReadsIndicesEarly ? Margins.Loader + name("index_tiles") + ".load_next();\n" : "");
    if (!Body)
      return Body.reason();
    // The loader has left out what only the index's own load needs, so that load must not be left in it.
    for (const auto &[Range, Slot] : HeldIndices)
      if (!llvm::Regex(("[[:<:]]" + StringRef(Slot).split('[').first + "[[:>:]]").str()).match(Body->Text))
        return Reason{"an index cannot be read early, since another edit covers its load", Source.location(Range),
                      "it is here"};
    editBody();
    surround(loader(*Body));
    if (Macro)
      return writtenByMacro(*Macro);
    return Edits;
  }

private:
  std::string name(const llvm::Twine &Stem) const {
    const unsigned Owner = Stem.str() == "stage" ? 0 : Loop.Source->getBeginLoc().getRawEncoding();
    return Unit.freshName(Stem, Host, "loop " + llvm::Twine(Owner));
  }

  bool mayLoadLate() const { return Planned.Tested || Planned.waitsForVote() || Planned.hasDynamicTile(); }

  std::string stagesOf(const StagedTile &Each) const {
    return Room.movesTiles() ? Each.Variable->getNameAsString() : name(Each.Variable->getName() + "_stages");
  }

  void declareStages() {
    llvm::MapVector<const Node *, SmallVector<const StagedTile *, 2>> ByStatement;
    for (const StagedTile &Each : Planned.Staged)
      ByStatement[Each.Declaration].push_back(&Each);
    std::string Members;
    for (const auto &[Declaration, Declared] : ByStatement) {
      EditList Text(Source);
      unsigned Align = 0;
      for (const StagedTile *Each : Declared) {
        const std::string Bound = formatv("[{0}]", Planned.Stages * Planned.TilesPerStage);
        Text.replace(Source.extent(Each->Variable->getLocation()),
                     stagesOf(*Each) + (Each->Filled->Memory->Dynamic ? "" : Bound));
        Align =
            std::max({Align, Each->MissingAlign, Room.movesTiles() && isUnaligned(*Each->Variable) ? WideBytes : 0});
        for (const WideCopy &Copy : Planned.Wide)
          if (Copy.Form == WideCopy::HaloLoop && &Copy.tile() == Each->Variable)
            declareHalo(Source, Copy, Text);
      }
      // The original was aligned by luck, which the stages might not have.
      if (Align)
        alignTile(Source, *Declared[0]->Variable, Align, Text);
      if (!Loop.contains(*Declaration) && !Room.movesTiles()) {
        Edits.append(Text);
        continue;
      }
      const TextRange Range = *Source.statement(*Declaration);
      if (Room.movesTiles())
        Members += movedStatement(Source, Text, Range, "", true).Text;
      else
        Prologue += movedStatement(Source, Text, Range, Outer, true);
      Edits.removeStatement(Range, true);
    }
    if (const std::string First = Room.relaunch(Members, Edits); !First.empty())
      Prologue += Outer + First + "\n";
    for (const Node *Alias : Aliases)
      Edits.removeStatement(*Source.statement(*Alias), true);
  }

  /// The lines that give a stage the tile's old name, and repeat the declarations made from it.
  Snippet aliasLines(llvm::SetVector<const NamedDecl *> Used, const llvm::Twine &Which, bool InLoop,
                     StringRef Lead) const {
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
      Derived = movedStatement(Source, InLoop ? EditList(Source) : Loader, *Source.statement(*Alias), Lead, Comments) +
                Derived;
    }
    Snippet Lines;
    for (const StagedTile &Each : Planned.Staged)
      if (Used.contains(Each.Variable))
        Lines +=
            formatv("{0}auto &{1} = {2};\n", Lead, Each.Variable->getName(), Room.stageOf(stagesOf(Each), Which)).str();
    return Lines + Derived;
  }

  /// Names the registers after the pointer that they are loaded from.
  std::string registersOf(const Fetch &Load) const {
    const Expr &Written = *Load.Expression.Written;
    const auto Mentions = mentionsIn(&Written);
    const auto *From = llvm::find_if(Mentions, [](const Mention &Use) {
      return isa<VarDecl>(Use.Decl) && cast<VarDecl>(Use.Decl)->getType().getNonReferenceType()->isPointerType();
    });
    return (From != Mentions.end() ? From->Decl->getName().str() : "value") + "_next";
  }

  /// Numbers the iterations of a copy loop, in the loader and in the Other copy of its text.
  std::string addCounter(const FetchDimension &Dimension, CallTreeEdits &Other) {
    const Node &Counted = *Dimension.Loop;
    const CountedLoop Header = *matchCounter(Model, Counted);
    std::string Name = Unit.freshName(Header.Counter->getName() + "_round", *Counted.In->Function, "round");
    for (CallTreeEdits *Side : {&Calls, &Other}) {
      EditList &Text = Side->in(*Counted.In);
      Text.insertAfter(*Source.range(*Header.Start), ", " + Name + " = 0");
      if (Side != &KeptCalls || !Dimension.IsCut)
        Text.insertBefore(*Source.range(*Counted.condition().Source), Name + " < " + Dimension.Length + " && ");
      Text.insertAfter(*Source.range(*Counted.step().Source), ", ++" + Name);
    }
    return Name;
  }

  /// The bounds of a load's registers and its subscripts: in the loop's own text, and in a split function's.
  using Subscripts = std::array<std::string, 2>;
  std::pair<Subscripts, Subscripts> subscriptsOf(ArrayRef<FetchDimension> Dimensions, CallTreeEdits &Other) {
    Subscripts Lengths, Indices;
    for (const FetchDimension &Dimension : Dimensions) {
      const bool InCallee = Dimension.Loop->In != Loop.In;
      Lengths[InCallee] += formatv("[{0}]", Dimension.Length);
      Indices[InCallee] += formatv("[{0}]", Dimension.Index.empty() ? addCounter(Dimension, Other) : Dimension.Index);
    }
    return {Lengths, Indices};
  }

  Snippet loadInto(StringRef Slot, const Fetch &From) const {
    Snippet Load = formatv("{0} = {1};", Slot, textOf(Source, *From.Expression.Written)).str();
    Load.Sites = {{0, unsigned(Load.Text.size()), {Transfer::Plain, ReadsGlobal}}};
    return underGuards(Source, From, Load);
  }

  /// Declares registers for the indices, and the loader that fills them.
  OrReason<Snippet> readIndices(const EarlyIndices &Indices) {
    const Fission &Reader = Indices.Reader;
    CallTreeEdits Reading(Unit, Source, *Loop.In);
    Pruning::ReplacementMap Loads;
    Snippet Lines;
    for (const Fetch &Each : Reader.Fetches) {
      const TextRange Range = *Source.range(*Each.Expression.Written);
      const auto [Lengths, Which] = subscriptsOf(Indices.Held.Dimensions.at(Each.Load), Reading);
      const std::string Name = Unit.freshName(registersOf(Each), Host, std::to_string(Range.Begin));
      Lines += formatv("{0}{1} {2}{3}{4};\n", Outer, *spellRegisterType(Each), Name, Lengths[0], "{}").str();
      // The check sees the copy that uses it run. The load itself may be merged with another.
      Loads[Each.Statement].push_back(loadInto(Name + Which[0], Each).Text);
      Calls.substitute(Range, Name + Which[0]);
      HeldIndices.emplace_back(Range, Name + Which[0]);
    }
    const OrReason<Snippet> Body =
        loaderBody(Model, Source, Planned.Loop, Reader, Reader.Loader, Reading.in(*Loop.In), Loads);
    if (!Body)
      return Body.reason();
    return Lines +
           formatv("{0}auto {1} = memlift::register_pipeline([{2}]() mutable {{\n", Outer, name("index_tiles"),
                   captureList(Source, Reader))
               .str() +
           *Body + (Outer + "});\n");
  }

  void declareRegisters() {
    for (const Fetch &Each : Parts.Fetches) {
      const RegisterTile &Owner = *llvm::find_if(
          Planned.InRegisters, [&](const RegisterTile &Tile) { return Tile.Dimensions.contains(Each.Load); });
      const Expr &Written = *Each.Expression.Written;
      const TextRange Range = *Source.range(Written);
      const std::string Type = *spellRegisterType(Each);
      const auto [Lengths, Indices] = subscriptsOf(Owner.Dimensions.at(Each.Load), KeptCalls);

      // Each frame's name for it depends only on the text below, so that equal calls can share their twins.
      const auto NameIn = [&](ArrayRef<const Node *> Below) {
        std::string Path = std::to_string(Range.Begin);
        for (const Node *Call : Below)
          Path += "/" + std::to_string(Call->Source->getBeginLoc().getRawEncoding());
        const Frame &In = Below.empty() ? *Each.Expression.In : *Below.front()->In;
        return Unit.freshName(registersOf(Each), *In.Function, Path);
      };
      ArrayRef<const Node *> Below = Each.Calls;
      Prologue += formatv("{0}{1} {2}{3}{4};\n", Outer, Below.empty() ? Type : "memlift::registers", NameIn(Below),
                          Lengths[0], Below.empty() ? "{}" : "")
                      .str();
      std::string Slot = NameIn(Below) + Indices[0];
      while (!Below.empty()) {
        auto &[Parameters, Arguments] = Passed[Below.consume_front()];
        Arguments += Slot + ", ";
        Slot = NameIn(Below);
        Parameters += "memlift::registers &" + Slot + ", ";
      }
      if (!Each.Calls.empty())
        Slot += formatv(".as<{0}{1}>(){2}", Type, Lengths[1], Indices[1]);

      // A load that was too long for the line of its `=` now fits there.
      const StringRef Before = Source.buffer(Range.File).take_front(Range.Begin).rtrim();
      const StringRef Line = Before.rsplit('\n').second;
      const bool IsAssigned = Before.ends_with(" =") && !Line.contains("//") && !Line.contains('#');
      const bool Joins = Source.startsLine(Range) && IsAssigned && !Line.contains('/');
      const std::string Value =
          Each.IsPartial ? heldOrLoaded(Slot, Owner.Dimensions.at(Each.Load).back(), Range, IsAssigned) : Slot;
      KeptCalls.in(*Each.Expression.In)
          .replace({Range.File, Joins ? unsigned(Before.size()) : Range.Begin, Range.End}, Joins ? " " + Value : Value);
      if (Each.LoaderUses)
        loadInPassing(Slot, Range, IsAssigned);
      else
        Replacements[Each.Statement].push_back(loadInto(Slot, Each));
    }
  }

  bool endsStatement(TextRange Load) const { return Source.buffer(Load.File).drop_front(Load.End).starts_with(';'); }

  /// The register in the rounds that the loader has made, and the load itself in the others.
  std::string heldOrLoaded(StringRef Slot, const FetchDimension &Cut, TextRange Load, bool FollowsAssignment) const {
    const auto [Held, Round] = Slot.drop_back().rsplit('[');
    const std::string Choice =
        formatv("{0} < {1} ? memlift::pick({2}, {0}) : {3}", Round, Cut.Length, Held, Source.text(Load));
    return FollowsAssignment && endsStatement(Load) ? Choice : "(" + Choice + ")";
  }

  void loadInPassing(StringRef Slot, TextRange Load, bool FollowsAssignment) {
    const bool IsAll = FollowsAssignment && endsStatement(Load);
    Loader.replace(Load, formatv(IsAll ? "{0} = {1}" : "({0} = {1})", Slot, Source.text(Load)).str());
    Loader.markSite(Load, {Transfer::Plain, ReadsGlobal});
  }

  /// A function that loads into registers gets two copies: the loader's statements, and the loop's.
  void splitCalls() {
    const auto Split = [&](const Node &Call, CallTreeEdits &Side, TwinRole Role, Pruning Part) {
      Side.duplicate(*Call.Callee, Role);
      if (const auto Found = Passed.find(&Call); Found != Passed.end())
        Side.passFirst(*Call.Callee, Found->second.first, Found->second.second);
      Part.prune(*Call.Children.back());
      Macro = Macro ? Macro : Part.obstacle();
    };
    for (const Node *Call : llvm::make_second_range(Planned.Loop.Split)) {
      const Frame &Callee = *Call->Callee;
      if (Loading.contains(Call->Parent))
        Split(*Call, Calls, {"_ahead", "it only starts the loads"},
              {Model, Source, Calls.in(Callee), Loading, Parts.LoaderNames, Replacements});
      if (Parts.Kept.contains(Call->Parent))
        Split(*Call, KeptCalls, {"_store", "it stores what has been loaded ahead into registers"},
              {Model, Source, KeptCalls.in(Callee), Parts.Kept, Parts.KeptNames, Pruning::ReplacementMap()});
    }
  }

  Snippet loader(const Snippet &Body) const {
    if (!Planned.Bulk.empty())
      return formatv(
                 "{0}__shared__ memlift::mbarrier {1}[{2}];\n{0}auto {3} = memlift::bulk_pipeline({1}, [{4}](int {5}, "
                 "memlift::bulk_rows {6}) mutable {{\n",
                 Outer, name("barriers"), Planned.Stages, Tiles, captureList(Source, Parts), Stage, name("bulk"))
                 .str() +
             Body + (Outer + "});\n");
    if (mayLoadLate()) {
      const bool HasStages = !Planned.Staged.empty();
      std::string Test = Room.roomTest();
      if (Planned.Tested)
        Test += (Test.empty() ? "" : " && ") + name("apart");
      return formatv("{0}auto {1} = memlift::{2}<{3}>({4}[{5}](int{6}) mutable {{\n", Outer, Tiles,
                     Test.empty() ? "voting_pipeline" : "pipeline_if", HasStages ? Planned.Stages : 1,
                     Test.empty() ? "" : Test + ", ", captureList(Source, Parts), HasStages ? " " + Stage : "")
                 .str() +
             Body + (Outer + "});\n");
    }
    const std::string Head =
        Planned.Staged.empty() ? formatv("register_pipeline([{0}]()", captureList(Source, Parts)).str()
                               : formatv("pipeline<{0}{1}>([{2}](int {3})", Planned.Stages,
                                         Planned.TilesPerStage > 1 ? ", " + std::to_string(Planned.TilesPerStage) : "",
                                         captureList(Source, Copying), Stage)
                                     .str();
    return Snippet(formatv("{0}auto {1} = memlift::{2} mutable {{\n", Outer, Tiles, Head).str()) + Body +
           (Outer + "});\n");
  }

  /// Whether the comments above and behind a barrier are its own. One that heads a paragraph may be about all of that.
  bool isAboutBarrier(TextRange Barrier) const {
    const Node &Body = Loop.body();
    const std::optional<TextRange> Lines = Source.ownLines(Barrier);
    if (!Lines || Planned.Barriers.Removed == Body.Children.back())
      return true;
    const std::string Comments =
        Source.text(Lines->front().upTo(Barrier)).lower() + Source.text(Barrier.upTo(Lines->back())).lower();
    return Source.buffer(Barrier.File).drop_front(Lines->End).split('\n').first.trim().empty() ||
           Lines->Begin + Source.indentation(Barrier).size() == Barrier.Begin ||
           llvm::any_of(ArrayRef<StringRef>{"sync", "barrier", "wait", "done", "finish"},
                        [&](StringRef Word) { return StringRef(Comments).contains(Word); });
  }

  /// A call of the loader. The check has to see both sides of a test run.
  Snippet callOf(StringRef Method, StringRef Manner, bool NeedsOverlap) const {
    Snippet Call = Tiles + "." + Method + "();";
    if (Planned.Tested || (Planned.hasDynamicTile() && !NeedsOverlap))
      Call.Sites = {{0,
                     unsigned(Call.Text.size()),
                     {.Effects = ReadsGlobal, .Noun = "loader", .Manner = Manner.str(), .NeedsOverlap = NeedsOverlap}}};
    return Call;
  }

  void loadLate(TextRange Top) {
    const Snippet Call = callOf("load_now", " in the loop's own order, which needs buffers that overlap", true);
    if (const Node *Earlier = Planned.beforeLoads())
      Edits.insertStatementAfter(*Source.statement(*Earlier), Inner, Call);
    else
      Edits.insertLinesBefore(Top, Inner, Snippet(Inner) + Call + "\n");
    if (!Planned.waitsForVote())
      return;
    const VotedExit &Exit = *Planned.Vote;
    // The vote takes an int, whatever type another build gives the predicate.
    std::string GoesOn = Exit.Predicate->getType()->isBooleanType()
                             ? spellCondition(Source, *Exit.Predicate, Exit.GoesOnIf)
                             : (Exit.GoesOnIf ? "int(" : "!int(") + textOf(Source, *Exit.Predicate) + ")";
    if (Exit.Quorum)
      GoesOn += " && memlift::block_is_at_most(" + textOf(Source, *Exit.Quorum) + ")";
    Edits.insertStatementBefore(*Source.statement(*Exit.Vote), Inner, Tiles + ".load_early_if(" + GoesOn + ");");
  }

  void editBody() {
    const TextRange Top = *Source.start(*Loop.body().Children.front());
    const Snippet Lines = aliasLines(Parts.KeptNames, Tiles + ".stage()", true, Inner);
    if (!Lines.Text.empty())
      Edits.insertLinesBefore(Top, Inner, Lines);
    if (mayLoadLate())
      loadLate(Top);

    const TextRange Barrier = *Source.statement(*Planned.Loop.Barrier);
    if (Planned.TilesPerStage > 1) {
      const std::string Level = Source.levelOf(Host);
      Edits.insertStatementBefore(Barrier, Inner,
                                  formatv("if ({0}.begins_stage()) {{\n{1}{2}{0}.wait();", Tiles, Inner, Level).str());
      Edits.insertBefore(Barrier, Level);
      Edits.insertStatementAfter(Barrier, Inner, "}");
    } else if (!Planned.Staged.empty() || Planned.waitsForVote()) {
      Edits.insertStatementBefore(Barrier, Inner, Tiles + ".wait();");
    }
    if (!Planned.waitsForVote())
      Edits.insertStatementAfter(Planned.Vote ? *Source.statement(*Planned.Vote->Test) : Barrier, Inner,
                                 callOf("load_next",
                                        Planned.Tested ? " a tile ahead, which needs buffers that are apart"
                                                       : " a tile ahead, which needs room for the stages",
                                        false));

    if (Planned.UnrollsCompute)
      for (const Node *Rolled : findRolledLoops(Model, Source, Planned))
        Edits.insertStatementBefore(*Source.statement(*Rolled), "", "#pragma unroll");

    Statements Kept = Parts.Kept;
    for (const StagedTile &Each : Planned.Staged)
      Kept.insert(Each.Declaration);
    Pruning Rest(Model, Source, Edits, Kept, Parts.KeptNames, Pruning::ReplacementMap());
    Rest.prune(Loop.body());
    Macro = Macro ? Macro : Rest.obstacle();
    if (const Node *Removed = Planned.Barriers.Removed) {
      if (const std::optional<TextRange> Range = Source.statement(*Removed))
        Edits.removeStatement(*Range, isAboutBarrier(*Range));
    }
  }

  void surround(const Snippet &Function) {
    const std::string Barrier = "__syncthreads();";
    Snippet Lines = (Planned.Barriers.BeforeLoop ? Outer + Barrier + "\n" : "") + Prologue + Function;
    // Unrolled so, the stage and the place within it are constants.
    if (const unsigned Buffers = Planned.Stages * Planned.TilesPerStage; Planned.UnrollsTiles)
      Lines +=
          formatv("#pragma unroll {0}\n", Buffers <= 4 || Planned.TilesPerStage == 1 ? Buffers : Planned.TilesPerStage)
              .str();
    surroundLoop(Source, Loop, Lines, Planned.Barriers.AfterLoop ? Barrier : "", Edits);
  }

  Program &Unit;
  const SourceText &Source;
  const KernelModel &Model;
  const Schedule &Planned;
  const Fission &Parts;
  const StageText Room{Unit, Source, Model, Planned};
  const Node &Loop;
  const FunctionDecl &Host;
  EditList Edits;
  CallTreeEdits Calls, KeptCalls; ///< For the loader, and for the loop.
  EditList &Loader;               ///< Applied only to the loader's copy of the text.
  const Fission &Copying;         ///< The loader's slice, without what only early indices need.
  SmallVector<std::pair<TextRange, std::string>> HeldIndices;
  Pruning::ReplacementMap Replacements;
  /// The parameters and the arguments that a split call gains.
  llvm::DenseMap<const Node *, std::pair<std::string, std::string>> Passed;
  Statements Loading, Aliases;
  Snippet Prologue;
  std::string Outer, Inner, Tiles, Stage;
  std::optional<SourceLocation> Macro;
};

} // namespace

OrReason<EditList> rewriteLoop(Program &Unit, const SourceText &Source, const KernelModel &Model,
                               const Schedule &Planned) {
  return LoopWriter(Unit, Source, Model, Planned).run();
}

} // namespace memlift
