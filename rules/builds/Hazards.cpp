// Whether text that another build reads in another way could make a rewrite wrong there.
#include "rules/analysis/ChosenParameters.h"
#include "rules/analysis/Definitions.h"
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Overlap.h"
#include "rules/builds/Choices.h"
#include "rules/builds/Placed.h"
#include "rules/model/MacroUses.h"
#include "rules/model/TemplateArguments.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

bool overlaps(Span One, Span Other) { return One.Begin < Other.End && Other.Begin < One.End; }

class Hazards {
public:
  Hazards(const SourceText &Source, const KernelModel &Model, const Grounds &Why)
      : Source(Source), Model(Model), Why(Why), End(Why.Window.End) {
    // A later trip of a loop round the window comes after all of that loop.
    for (const Node *Loop = Model.nodes(Why.Window).begin()->enclosingLoop(); Loop; Loop = Loop->enclosingLoop())
      End = std::max(End, Loop->End);
    Tiles.insert_range(Why.Reshaped);
    for (const Node *Step : Why.Changed)
      for (const Object *Memory : Step->Targets)
        if (Memory->Where == Space::Shared || Memory->Mirrors)
          Tiles.insert(Memory->Mirrors ? Memory->Mirrors : Memory);
  }

  /// Whether the text holds all that the rewrite changes.
  bool holdsRewrite(TextRange Text, const Frame &In) const {
    const auto Holds = [&](const Node *Step) {
      while (Step && !(Step->In == &In && Step->Source))
        Step = Step->Parent;
      return Step && Text.contains(Source.extent(Step->Source->getBeginLoc()));
    };
    // Such a rewrite puts its text round the whole window.
    return llvm::all_of(Why.Changed, Holds) && (!Why.StaysInWindow || Holds(&Model.node(Why.Window.Begin)));
  }

  /// What the text may do that the rewrite does not allow for. Empty if nothing.
  std::string judge(const Placed &Text, const WordEffects &Does, bool Replaces);

private:
  void findDeciders();
  bool decides(const Placed &Text, const Node &Step, bool Replaces) const;
  std::string judgeMove(const Placed &Text, const WordEffects &Does) const;
  std::string judgeMemory(const Placed &Text) const;

  const SourceText &Source;
  const KernelModel &Model;
  const Grounds &Why;
  unsigned End;
  llvm::SetVector<const Object *> Tiles;
  /// What the changed accesses' addresses and guards are made from.
  llvm::SetVector<const Node *> Deciders;
  llvm::DenseSet<const Object *> DecidingLocals;
};

void Hazards::findDeciders() {
  if (!Deciders.empty())
    return;
  llvm::SetVector<const Node *> Steps(llvm::from_range, Why.Changed);
  SmallVector<Span> Values;
  for (const Node *Step : Why.Changed) {
    if (Step->What != Node::Write || Why.OnlyAddresses)
      continue;
    Steps.insert_range(loadsFeeding(Model, *Step));
    if (Why.CopiesBytes)
      Values.push_back(Step->Operand);
  }
  Steps.insert_range(Why.Bounded);
  if (Why.ChangesThreads)
    Values.push_back(Why.Window);
  for (const Object *Tile : Tiles)
    Steps.insert_range(accessesOf(Model, *Tile));
  // Another pointer may make any access in the window one that the rewrite has to keep clear of.
  for (const Node &Access : Model.nodes(Why.Window))
    if (Access.What == Node::Read && !Access.isMemoryAccess() &&
        llvm::any_of(Access.Targets, [](const Object *Local) { return !Local->Contents.empty(); }))
      Values.push_back(Access.span());
  for (const Node *Step : Steps)
    Values.push_back(Step->What == Node::Loop ? decisionOf(*Step) : Step->Address);
  for (const Decision &Each : decisionsOn(Model, Steps.getArrayRef(), Model.root()))
    Values.push_back(decisionOf(*Each.Guard));
  Deciders = ancestorsOf(Model, Values);
  Deciders.insert_range(Why.Changed);
  for (const Node *Step : Deciders)
    if (Step->What == Node::Read && !Step->isMemoryAccess())
      DecidingLocals.insert_range(Step->Targets);
}

/// Whether the rewrite rests on this step of the text being there, and as it is.
bool Hazards::decides(const Placed &Text, const Node &Step, bool Replaces) const {
  if (!Deciders.contains(&Step))
    return false;
  // What a function does with its own variables stays inside it.
  if (!Text.Round)
    return &Step == Text.Call ||
           (llvm::is_contained(Why.Changed, &Step) && !(Why.OnlyAddresses && Step.What == Node::Read)) ||
           (Step.What == Node::Write && llvm::any_of(Step.Targets, [&](const Object *Memory) {
              return !Memory->Decl || !Memory->Owner || !isCalledFrom(Memory->Owner, *Text.Call->Callee);
            }));
  // A declaration that is not there, with no other in its place, would not compile. A part of one would.
  return Replaces || llvm::is_contained(Text.Has, Text.Round) || (Step.What == Node::Write && Step.Place) ||
         Step.What == Node::Jump;
}

/// The statements round a changed access may run earlier, less often or in another thread, and text in them with them.
std::string Hazards::judgeMove(const Placed &Text, const WordEffects &Does) const {
  const auto IsTileLoop = [&](const Node *Step) {
    return Step->What == Node::Loop && llvm::is_contained(Why.Changed, Step);
  };
  const auto MovesText = [&](const Node *Step) {
    for (; Why.Window.contains(Step->Index) && Step->Parent && !IsTileLoop(Step) && !IsTileLoop(Step->Parent);
         Step = Step->Parent)
      if (Step->contains(*Text.Round))
        return true;
    return false;
  };
  if (Why.OnlyAddresses || !Text.Round || llvm::none_of(Why.Changed, MovesText))
    return "";
  if (Does.Prints || !Does.Assigned.empty() || !Does.Stored.empty())
    return "has an effect inside a statement that the rewrite would move or shorten";
  // A loader has its own copy only of what its loads need.
  for (const Node *Loop : llvm::make_filter_range(Why.Changed, IsTileLoop))
    for (const Object &Local : Model.objects())
      if (Local.Owner && Local.Decl && Local.Decl->getIdentifier() && Does.Named.contains(Local.Decl->getName()) &&
          !writesIn(Model, Loop->span(), Local).empty() && !Loop->contains(*Model.writesOf(Local).front()) &&
          !DecidingLocals.contains(&Local))
        return "would read " + Local.name() + " a tile early";
  return "";
}

std::string Hazards::judgeMemory(const Placed &Text) const {
  if (Why.OnlyAddresses)
    return "";
  const Node &First = *Model.nodes(Why.Window).begin();
  const bool Inside = overlaps(Text.At, Why.Window), Before = Text.At.Begin < Why.Window.Begin;
  if (Why.StaysInWindow && !Inside)
    return "";
  const Node &Own = *Model.nodes(Text.At).begin();
  const Node *Last = &First;
  for (const Node &Step : Model.nodes(Why.Window))
    Last = Step.Parent == First.Parent ? &Step : Last;
  const Steps Beside =
      Inside ? Steps() : effectsIn(Model, Before ? windowBefore(Model, First) : windowAfter(Model, *Last));
  const Span Between = Before ? Span{Text.At.Begin, Why.Window.Begin} : Span{Why.Window.End, Text.At.End};
  const bool IsFenced = !Inside && !Why.ReachesBack && !Own.enclosingLoop() && !First.enclosingLoop() &&
                        findNode(Model, Between, [&](const Node &Step) {
                          return Step.Parent && Step.Parent->contains(Own) && Step.Parent->contains(First) &&
                                 Step.Statement && Step.Index != Text.At.Begin && isBarrierStatement(Model, Step);
                        });
  llvm::SetVector<const Node *> Moved(llvm::from_range, Why.Changed);
  for (const Node *Store : Why.MovesOnlyChanged ? ArrayRef(Why.Changed) : ArrayRef<const Node *>())
    Moved.insert_range(loadsFeeding(Model, *Store));
  for (const Node *Hidden : {&Text.Write, &Text.Read}) {
    for (Object *Memory : IsFenced ? Objects() : Hidden->Targets) {
      // Outside the window, rules ask only which memory is used, so a use like one that they see adds nothing.
      if (!Why.ChangesThreads && llvm::any_of(Beside, [&](const Node *Step) {
            return Step->touches(*Memory) && (Step->What == Node::Write || Hidden->What == Node::Read);
          }))
        continue;
      Node One = {.What = Hidden->What};
      One.Targets.insert(Memory);
      if (findNode(Model, Why.Window, [&](const Node &Step) {
            return Step.isMemoryAccess() && (Step.What == Node::Write || One.What == Node::Write) &&
                   mayAlias(One, Step) && (!Why.MovesOnlyChanged || Moved.contains(&Step)) &&
                   (Why.OrdersAll || Step.What == Node::Read || Step.touches(Space::Shared) ||
                    llvm::is_contained(Why.Changed, &Step));
          }))
        return llvm::formatv("may {0} {1}", One.What == Node::Write ? "write" : "read", Memory->name());
    }
  }
  return "";
}

std::string Hazards::judge(const Placed &Text, const WordEffects &Does, bool Replaces) {
  const bool Inside = overlaps(Text.At, Why.Window), Precedes = Text.At.Begin < End;
  if (Inside && Why.RepeatsText && (!Text.Round || Why.Window.contains(Text.Round->Index)))
    return "would be copied too";
  for (const Object *Tile : Tiles)
    if ((Precedes || llvm::is_contained(Why.Reshaped, Tile)) && Text.uses(*Tile))
      return "uses " + Tile->name();
  const auto Has = [&](llvm::function_ref<bool(const Node &)> Test) {
    return llvm::any_of(Text.Has, [&](const Node *Part) { return findNode(Model, Part->span(), Test); });
  };
  const auto IsBarrier = [](const Node &Step) { return Step.What == Node::Barrier; };
  if ((Why.ChangesThreads || (!Tiles.empty() && !Why.OnlyAddresses)) && Has(IsBarrier))
    return "decides whether there is a barrier";
  if (Does.Synchronises && (Why.HandsOver || (Inside && !Why.OnlyAddresses)))
    return "may order threads or memory";
  // More such text may read it.
  if (Inside && Why.OrdersAll && !Text.Write.Targets.empty())
    return "may write " + Text.Write.Targets.front()->name();
  if (Inside && Why.OrdersAll && !Text.Unused.empty())
    return "may write '" + std::ranges::min(llvm::to_vector(Text.Unused.keys())).str() + "'";
  if (!Precedes)
    return judgeMemory(Text);

  findDeciders();
  // A `return` that every thread takes before the rewritten code leaves all of it out.
  const Node &Body = *Model.root().Children.back();
  const auto *If = Text.Round && Text.Round->Parent == &Body ? dyn_cast<IfStmt>(Text.Round->Source) : nullptr;
  const bool EndsAll =
      !Does.Branches && Text.At.Begin <= Why.Window.Begin && (Text.Round == &Body || (If && If->isConstexpr()));
  if (Does.Jumps && !EndsAll && (!Tiles.empty() || !Why.OnlyAddresses) &&
      findNode(Model, Text.Call->span(),
               [&](const Node &Step) { return IsBarrier(Step) || llvm::is_contained(Why.Changed, &Step); }))
    return "may skip a part of the kernel";
  for (const Object *Local : Text.Assigned)
    if (DecidingLocals.contains(Local))
      return "may change " + (Local->Decl ? Local->name() : "what its function returns");
  if (Has([&](const Node &Step) { return decides(Text, Step, Replaces); }))
    return "has a part in an address or a condition that the rewrite rests on";
  if (std::string Moved = judgeMove(Text, Does); !Moved.empty())
    return Moved;
  return judgeMemory(Text);
}

/// Whether it is only the start of a statement, as `if (x)` and `if (x) {` are, and so may govern what follows.
bool leadsOn(const SourceText &Source, const OtherText &Text) {
  const std::vector<Word> Words = Source.wordsOf(Text.Range);
  int Depth = 0;
  for (const Word &Each : Words)
    Depth += Each.opens() - Each.closes();
  return Text.Does.Branches && !Words.empty() &&
         (Depth || (Words.back().Kind != tok::semi && Words.back().Kind != tok::r_brace));
}

/// Whether a template's argument, or a macro, names the function that is called.
bool isChosenByName(const Frame &Called) {
  const auto *Call = dyn_cast<CallExpr>(Called.Call);
  if (!Call || isa<CXXOperatorCallExpr>(Call))
    return false;
  const Expr *Callee = Call->getCallee()->IgnoreParens();
  while (isa<ImplicitCastExpr>(Callee))
    Callee = cast<ImplicitCastExpr>(Callee)->getSubExpr()->IgnoreParens();
  return isa<SubstNonTypeTemplateParmExpr>(Callee) ||
         !macroThatIs(Callee->getSourceRange(), Called.Function->getASTContext()).empty();
}

} // namespace

std::optional<Reason> OtherTexts::check(const KernelModel &Model, const Frame &Host, const Grounds &Why,
                                        const EditList &Edits, bool AddsShared, TypeConditions &Types) {
  if (std::optional<Reason> Directive = checkDirectives(Model, Host, Why, Edits))
    return Directive;
  if (std::optional<Reason> Declared = checkDeclarations(Model, Why))
    return Declared;
  Hazards Rewrite(Source, Model, Why);
  const auto Refuse = [](const llvm::Twine &What, StringRef Does, SourceLocation Where) {
    return Reason{("the rewrite has to hold in every build, and " + What + " " + Does).str(), Where, "it is here"};
  };
  // A register may stand for the element, and `__ldg` cannot load from one.
  for (const Node *Load : Why.StaysInWindow ? ArrayRef(Why.Changed) : ArrayRef<const Node *>()) {
    if (Load->What != Node::Read || !Load->Place || toolkitCallOf(*Load).first)
      continue;
    for (const MacroUse &Use : macrosBehind(Load->Place->getBeginLoc(), Model.context()))
      if (llvm::any_of(definitionsOf(Use.Name, Source.extent(Load->location()).File),
                       [&](TextRange Each) { return Source.text(Each).contains("__ldg"); }))
        return Refuse("another definition of '" + Use.Name + "'", "needs an address in global memory",
                      Load->location());
  }
  for (const Node &Call : llvm::make_pointee_range(userCallsOf(Model))) {
    const Frame &In = *Call.Callee;
    for (const OtherText &Text : in(In)) {
      if (isAlwaysDiscarded(Source, Text.Range, In))
        continue;
      const auto HoldsRewrite = [&](TextRange Arm) { return Rewrite.holdsRewrite(Arm, In); };
      std::string Hazard;
      if (llvm::none_of(Text.Arms, HoldsRewrite)) {
        Placed Where = place(Source, Model, Call, Text);
        // The new text has the macro too, and the proofs take it for any value.
        if (Where.Has.size() == 1 && !macroForParameter(Model, *Where.Has[0]).empty() &&
            (Text.IsUnseen || (Why.StaysInWindow && isAlwaysSteady(Source, Model, Text.Range, [&](StringRef Macro) {
                                 return definitionsOf(Macro, Text.Range.File);
                               }))))
          continue;
        if (&In == &Host && Text.What == OtherText::LeftOut && Why.Computing.contains(Where.At.Begin) &&
            Where.At.End <= Why.Computing.End)
          Where.Read.Targets.remove_if([&](const Object *Tile) {
            return llvm::is_contained(Why.Readable, Tile) && onlyReadsElements(Model, Text, *Tile);
          });
        if ((Why.ChangesThreads ? Where.At.Begin <= Why.Window.Begin
                                : Why.StaysInWindow && Where.At.Begin == Why.Window.Begin) &&
            leadsOn(Source, Text))
          return Refuse(Text.Shown, "may put a condition round the rewritten code", Source.location(Text.Range));
        Hazard = AddsShared && Text.Does.DeclaresShared
                     ? "declares shared memory"
                     : Rewrite.judge(Where, Text.Does, Text.What == OtherText::Alternative || In.IsSummary);
      } else if (!HoldsRewrite(Text.Range)) {
        // What excludes the rewritten code never runs with it, but may share its tiles' declarations.
        for (const Object *Tile : Why.Reshaped)
          if (Text.Does.Named.contains(Tile->Decl->getName()) && llvm::none_of(Text.Arms, [&](TextRange Arm) {
                return Arm.contains(Source.extent(Tile->Decl->getLocation()));
              }))
            Hazard = "uses " + Tile->name();
      }
      if (!Hazard.empty())
        return Refuse(Text.Shown, Hazard, Source.location(Text.Range));
    }
    if (!In.Caller || isCalledFrom(&Host, In))
      continue;
    const SmallVector<TypeConditions::Typed, 2> Choosers = Types.choosersOf(In);
    const auto HazardOf = [&](std::optional<WordEffects> Others) {
      if (!Others)
        return std::string();
      Others->Jumps = false;
      return Rewrite.judge(placeAlternative(Model, Why, Call, *Others), *Others, true);
    };
    if (const std::string Hazard = HazardOf(alternativesOf(In, !Choosers.empty(), false)); !Hazard.empty())
      return Refuse("another function named '" + In.Function->getNameAsString() + "'", Hazard, Call.location());
    const WordEffects Anything = {.Assigned = {""}, .Stored = {""}};
    if (const std::string Hazard = isChosenByName(In) ? HazardOf(Anything) : ""; !Hazard.empty())
      return Refuse("any other function that a macro or a template argument names here", Hazard, Call.location());
    // A template may be given a class that this file does not have, whose method does what it likes with its arguments.
    const bool IsOpen = isa<CXXMethodDecl>(In.Function) && !Choosers.empty() &&
                        isFromArgument(Choosers.front().Written, Model.context());
    if (!Choosers.empty() &&
        (!HazardOf(alternativesOf(In, true, true)).empty() || (IsOpen && !HazardOf(Anything).empty())))
      for (const TypeConditions::Typed &Each : Choosers)
        Types.pin(Each);
  }
  return std::nullopt;
}

} // namespace memlift
