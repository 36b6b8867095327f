#include "rules/edit/RunText.h"

#include "rules/analysis/Lookup.h"
#include "rules/analysis/Slice.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/edit/Expressions.h"
#include "rules/edit/Spelling.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

namespace memlift {
namespace {

using llvm::formatv;

/// Longer text would be harder to read than it is worth.
constexpr size_t MaxAddressText = 400;

bool hasWord(StringRef Text, StringRef Name) { return llvm::Regex(("[[:<:]]" + Name + "[[:>:]]").str()).match(Text); }

/// Writes an expression as it has to be a few statements earlier, with the variables that they declare written out.
class EarlierText {
public:
  EarlierText(const KernelModel &Model, const SourceText &Source, const Run &Elements, const Node &Before)
      : Model(Model), Source(Source), Elements(Elements), In(*Before.In),
        Crossed{Before.Index, Elements.Loop ? Elements.Last->End : Elements.lowest().Address.End},
        Passed(Source.extent({Before.Source->getBeginLoc(), Elements.Last->Source->getEndLoc()})) {}

  /// With Splits, `base[index]` becomes `base, index`.
  OrReason<std::string> spell(const Expr &Value, Span Nodes, bool Splits = false) {
    const std::optional<TextRange> Range = Source.range(Value);
    if (!Range)
      return writtenByMacro(Value.getExprLoc());
    const SmallVector<Mention> Names = mentionsIn(&Value);
    if (!isPure(Model, Nodes) || !effectsIn(Model, Nodes).empty() || !staysPut(Nodes, Names))
      return isLate(Value.getExprLoc());
    const SourceManager &Sources = Model.context().getSourceManager();
    EditList Edits(Source);
    for (const Mention &Use : Names) {
      if (isMadeByMacro(Use.Where, Sources))
        return writtenByMacro(Use.Where);
      if (!isWrittenOut(Use.Decl) || (isCounter(Use.Decl) && !Elements.Guards.empty()))
        continue;
      const TextRange Word = Source.extent(Sources.getSpellingLoc(Use.Where));
      if (!Range->contains(Word) || Use.ForItsType || !isa<VarDecl>(Use.Decl))
        return isLate(Use.Where);
      const StringRef File = Source.buffer(Word.File);
      // `p[i + k]` starts at `p[i]`.
      if (constexpr StringRef Plus = " + ";
          isCounter(Use.Decl) && Elements.Loop->Counter->getType() == Model.context().IntTy &&
          File.take_front(Word.Begin).ends_with(Plus) && StringRef("];").contains(File[Word.End])) {
        Edits.replace({Word.File, unsigned(Word.Begin - Plus.size()), Word.End}, "");
        continue;
      }
      OrReason<std::string> Text =
          valueOf(*cast<VarDecl>(Use.Decl), File[Word.Begin - 1] == '[' && File[Word.End] == ']');
      if (!Text)
        return Text;
      Edits.replace(Word, *Text);
    }
    if (Splits) {
      const auto &Element = cast<ArraySubscriptExpr>(Value);
      const std::optional<TextRange> Base = Source.range(*Element.getLHS()), Index = Source.range(*Element.getRHS());
      if (!Base || !Index || !Element.getRBracketLoc().isFileID())
        return Reason{"their unsigned index may wrap round, and a macro hides it; give it a signed type",
                      Value.getExprLoc(), "it is here"};
      Edits.replace({Range->File, Base->End, Index->Begin}, ", ");
      Edits.replace({Range->File, Index->End, Range->End}, "");
    }
    std::string Text = Edits.render(*Range).Text;
    const auto IsDeclaredLater = [&](const NamedDecl *Each) {
      return !isa<VarDecl>(Each) && Each->getIdentifier() && isWrittenOut(Each) && hasWord(Text, Each->getName());
    };
    if (Text.size() > MaxAddressText || llvm::any_of(declarationsIn(In), IsDeclaredLater))
      return isLate(Value.getExprLoc());
    return Text;
  }

private:
  static Reason isLate(SourceLocation Where) {
    return {"the address of their first element is not known before the first of them is used; compute it above them",
            Where, "this is a part of it"};
  }

  bool isCounter(const Decl *Declared) const { return Elements.Loop && Declared == Elements.Loop->Counter; }
  bool isWrittenOut(const Decl *Declared) const {
    return isCounter(Declared) || Passed.contains(Source.extent(Declared->getLocation()));
  }

  /// Whether each variable that the nodes read has its value already, or is one that they name and that is written out.
  bool staysPut(Span Nodes, ArrayRef<Mention> Names) const {
    return !findNode(Model, Nodes, [&](const Node &Read) {
      return Read.What == Node::Read && llvm::any_of(Read.Targets, [&](const Object *Local) {
               const auto IsNamed = [&](const Mention &Use) { return Use.Decl == Local->Decl; };
               if (Read.In == &In && Local->Owner == &In && llvm::any_of(Names, IsNamed) && isWrittenOut(Local->Decl))
                 return false;
               return Local->Escaped || llvm::any_of(writesIn(Model, Crossed, *Local),
                                                     [&](const Node *Write) { return !Nodes.contains(Write->Index); });
             });
    });
  }

  OrReason<std::string> valueOf(const VarDecl &Variable, bool IsEnclosed) {
    if (isCounter(&Variable))
      return Variable.getType() == Model.context().IntTy           ? std::string("0")
             : Variable.getType() == Model.context().UnsignedIntTy ? std::string("0u")
                                                                   : converted("0", Variable);
    const ArrayRef<const Object *> Locals = objectsOf(Model, &In);
    const auto *Own = llvm::find_if(Locals, [&](const Object *Each) { return Each->Decl == &Variable; });
    const QualType Type = Variable.getType();
    const Expr *Value = Variable.getInit();
    if (Own == Locals.end() || (*Own)->Escaped || Model.writesOf(**Own).size() != 1 || !Value ||
        isa<InitListExpr, FullExpr>(Value) ||
        !(Type->isIntegerType() || Type->isPointerType() || Type->isReferenceType()))
      return isLate(Variable.getLocation());
    OrReason<std::string> Text = spell(*Value, birthOf(Model, **Own).Operand);
    if (!Text)
      return Text;
    if (Type->isIntegerType() && spellAs(Source, *Value, Variable) != textOf(Source, *Value))
      return converted(*Text, Variable);
    // Another conversion may change the address, or what a step of the pointer is.
    const auto Pointee = [](QualType Each) { return Each->isPointerType() ? Each->getPointeeType() : Each; };
    if (!Model.context().hasSameUnqualifiedType(Pointee(Type.getNonReferenceType()),
                                                Pointee(Value->IgnoreImpCasts()->getType())))
      return isLate(Variable.getLocation());
    return IsEnclosed ? *Text : "(" + *Text + ")";
  }

  static std::string converted(StringRef Text, const VarDecl &Variable) {
    return formatv("static_cast<{0}>({1})", spellTypeOf(Variable), Text);
  }

  const KernelModel &Model;
  const SourceText &Source;
  const Run &Elements;
  const Frame &In;
  const Span Crossed;
  const TextRange Passed;
};

std::string spellPosition(const Run &Elements, unsigned Position) {
  if (!Elements.Loop)
    return std::to_string(Position);
  const StringRef Counter = Elements.Loop->Counter->getName();
  return Elements.Period == 1 ? Counter.str() : formatv("{0} * {1} + {2}", Elements.Period, Counter, Position).str();
}

/// Registers have no addresses, so the counter has to be a constant in each trip.
std::optional<Reason> unroll(const SourceText &Source, const Run &Elements, EditList &Edits) {
  const Node &Loop = *Elements.First;
  const NamedDecl &Counter = *Elements.Loop->Counter;
  for (const NamedDecl *Other : declarationsIn(*Loop.In))
    if (Other != &Counter && Other->getDeclName() == Counter.getDeclName() && isDeclaredIn(*Other, *Loop.Source))
      return Reason{"a variable in the loop hides its counter; rename one", Other->getLocation(), "declared here"};
  if (const auto *Marked = dyn_cast<AttributedStmt>(Loop.Statement)) {
    for (const auto *Hint : Marked->getAttrs())
      if (const auto *Unroll = dyn_cast<LoopHintAttr>(Hint);
          !Unroll || Unroll->getState() == LoopHintAttr::Disable ||
          (Unroll->getValue() && Unroll->getValue()->EvaluateKnownConstInt(Counter.getASTContext()) < Elements.Trips))
        return Reason{"a pragma keeps their loop from being unrolled", Hint->getLocation(), "it is here"};
    return std::nullopt;
  }
  const TextRange Whole = *Source.statement(Loop);
  // An arm gets braces, and with them a line of its own.
  const bool Moves = !Source.startsLine(Whole), IsArm = !isa<CompoundStmt>(Loop.Parent->Source);
  Edits.insertBefore(Whole, formatv("{0}#pragma unroll\n{1}{2}", Moves && !IsArm ? "\n" : "", Source.indentation(Whole),
                                    Moves && IsArm ? Source.levelOf(*Loop.In->Function) : std::string())
                                .str());
  return std::nullopt;
}

/// nvcc warns of a variable that is no longer used, or only assigned.
std::optional<Reason> removeUnused(const KernelModel &Model, const SourceText &Source, ArrayRef<NamedRun> Runs,
                                   SmallVector<TextRange> Gone, SmallVector<Mention> Lost, EditList &Edits) {
  const Frame &In = *Runs.front().Elements->First->In;
  const SourceManager &Sources = Model.context().getSourceManager();
  const auto IsGone = [&](SourceLocation Where) {
    const TextRange Place = Source.extent(Where);
    return llvm::any_of(Gone, [&](TextRange Each) { return Each.contains(Place); });
  };
  const auto IsAssigned = [&](SourceLocation Where) {
    return findNode(Model, Model.root().span(), [&](const Node &Write) {
      const auto *Assigns = Write.What == Node::Write ? dyn_cast_or_null<BinaryOperator>(Write.Source) : nullptr;
      const auto *Name = Assigns ? dyn_cast<DeclRefExpr>(Assigns->getLHS()) : nullptr;
      return Name && Assigns->getOpcode() == BO_Assign && Name->getLocation() == Where &&
             !Name->getDecl()->getType()->isReferenceType();
    });
  };
  while (!Lost.empty()) {
    const auto *Variable = dyn_cast<VarDecl>(Lost.pop_back_val().Decl);
    if (!Variable || !Variable->isLocalVarDecl() || Variable->getDeclContext() != In.Function ||
        IsGone(Variable->getLocation()) || hiddenNamesIn(In).contains(Variable->getName()) ||
        llvm::any_of(mentionsOf(Model, *Variable, In),
                     [&](const Mention &Use) { return !IsGone(Use.Where) && !IsAssigned(Use.Where); }))
      continue;
    // A macro in the text that stays may name it too.
    if (llvm::any_of(Runs, [&](const NamedRun &Each) {
          return hasWord(Each.FirstElement, Variable->getName()) ||
                 llvm::any_of(mentionsIn(&Each.Elements->lowest().whole()), [&](const Mention &Use) {
                   return Use.Decl == Variable && Sources.isMacroBodyExpansion(Use.Where);
                 });
        }))
      continue;
    const Node *Statement = declarationOf(Model, *Variable, In);
    const std::optional<TextRange> Range = Statement ? Source.statement(*Statement) : std::nullopt;
    if (!Range ||
        !llvm::all_of(mentionsOf(Model, *Variable, In), [&](const Mention &Use) { return IsGone(Use.Where); }) ||
        !cast<DeclStmt>(Statement->Source)->isSingleDecl() || !isa<CompoundStmt>(Statement->Parent->Source) ||
        !isPure(Model, {Statement->Index, Statement->End - 1}) || !effectsIn(Model, Statement->span()).empty())
      return Reason{
          formatv("'{0}' would be left unused; give it its value in a declaration of its own", Variable->getName()),
          Variable->getLocation(), "declared here"};
    Edits.removeStatement(*Range, false);
    Gone.push_back(*Range);
    llvm::append_range(Lost, mentionsIn(Statement->Source));
  }
  return std::nullopt;
}

std::string ofTrip(const Run &Elements, const llvm::Twine &Value) {
  const VarDecl &Counter = *Elements.Loop->Counter;
  return formatv("[&]({0} {1}) {{ return {2}; }", spellTypeOf(Counter), Counter.getName(), Value.str());
}

} // namespace

OrReason<std::string> spellGuard(const KernelModel &Model, const SourceText &Source, const Run &Elements,
                                 const std::pair<const Node *, bool> &Guard) {
  const auto [Branch, Holds] = Guard;
  OrReason<std::string> Text =
      EarlierText(Model, Source, Elements, *Elements.First).spell(*conditionOf(*Branch), Branch->condition().span());
  if (!Text)
    return Text;
  return formatv("memlift::in_all_trips<{0}>({1})", spellLength(Source, Elements),
                 ofTrip(Elements, Holds ? *Text : "!(" + *Text + ")"))
      .str();
}

OrReason<std::string> spellFirstElement(const KernelModel &Model, const SourceText &Source, const Run &Elements,
                                        const Node &Before) {
  const Run::Member &Lowest = Elements.lowest();
  OrReason<std::string> Text =
      EarlierText(Model, Source, Elements, Before).spell(Lowest.whole(), Lowest.Address, Elements.MayWrap);
  if (!Text)
    return Text;
  // What stands before `->` binds more tightly than `*`.
  const bool IsPointer = Lowest.Field && Lowest.Field->isArrow();
  if (!Elements.Guards.empty())
    return ofTrip(Elements, (IsPointer ? "" : "&") + *Text);
  return (IsPointer ? "*" : "") + *Text;
}

std::string spellLength(const SourceText &Source, const Run &Elements) {
  if (!Elements.Loop)
    return std::to_string(Elements.Period);
  return (Elements.Period == 1 ? "" : std::to_string(Elements.Period) + " * ") + spellOperand(Source, *Elements.Bound);
}

std::string stemOf(const Run &Elements) {
  for (const Mention &Use : mentionsIn(&Elements.lowest().whole()))
    if (isa<VarDecl>(Use.Decl) && !cast<VarDecl>(Use.Decl)->getType()->isArithmeticType())
      return Use.Decl->getName().rtrim('_').str();
  return "the";
}

std::optional<Reason> substituteRuns(const KernelModel &Model, const SourceText &Source, ArrayRef<NamedRun> Runs,
                                     EditList &Edits) {
  SmallVector<TextRange> Gone;
  SmallVector<Mention> Lost;
  for (const auto &[Elements, Name, FirstElement] : Runs) {
    for (const Run::Member &Each : Elements->Members) {
      const TextRange Place = *Source.range(*Each.Place);
      const bool FollowsWord = isAsciiIdentifierContinue(Source.buffer(Place.File)[Place.Begin - 1]);
      Edits.replace(Place,
                    formatv("{0}{1}[{2}]{3}", FollowsWord ? " " : "", Name, spellPosition(*Elements, Each.Position),
                            Each.Field ? "." + Each.Field->getMemberDecl()->getNameAsString() : "")
                        .str());
      Gone.push_back(Place);
      llvm::copy_if(mentionsIn(Each.Place), std::back_inserter(Lost),
                    [&](const Mention &Use) { return !Elements->Loop || Use.Decl != Elements->Loop->Counter; });
    }
    if (std::optional<Reason> Why = Elements->Loop ? unroll(Source, *Elements, Edits) : std::nullopt)
      return Why;
  }
  return removeUnused(Model, Source, Runs, std::move(Gone), std::move(Lost), Edits);
}

} // namespace memlift
