#include "rules/analysis/Lookup.h"
#include "rules/analysis/Slice.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/edit/OverlapTest.h"
#include "rules/edit/Spelling.h"
#include "rules/model/Captures.h"
#include "rules/sink-store/SinkStore.h"

#include "clang/AST/ASTLambda.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

QualType elementTypeOf(const Expr &Text) {
  return Text.isGLValue() ? Text.getType() : Text.getType()->getPointeeType();
}

/// Without its qualifiers. Text is the element, or a pointer to it.
std::optional<std::string> nameOfType(const Expr &Text, const Frame &Host, WrittenType *Root = nullptr) {
  return spellType(elementTypeOf(Text),
                   Text.isGLValue() ? writtenTypeOf(Text, Host, Host) : writtenPointeeOf(Text, Host, Host), Host, Root);
}

std::optional<std::string> typeOf(const CellUse &Use, const Frame &Host) {
  const QualType Type = elementTypeOf(*Use.Text);
  std::optional<std::string> Name = nameOfType(*Use.Text, Host);
  if (!Name || !Type.isConstQualified())
    return Name;
  return Type->isPointerType() ? *Name + " const" : "const " + *Name;
}

/// `out_j` for `out[j]`, and `C_cell` for `C[i * n + j]`.
std::string stemOf(const Cell &Own) {
  SmallVector<std::string, 2> Names;
  for (const Mention &Use : mentionsIn(Own.Uses.front().Text))
    if (isa<VarDecl>(Use.Decl) && (Names.empty() || Use.Decl->getParentFunctionOrMethod()))
      Names.push_back(Use.Decl->getNameAsString());
  const auto *Member = dyn_cast<MemberExpr>(Own.Uses.front().Text);
  if (Member)
    return (Names.empty() ? "" : Names.front() + "_") + Member->getMemberDecl()->getNameAsString();
  return (Names.empty() ? "kept" : Names.front()) + "_" + (Names.size() == 2 ? Names.back() : "cell");
}

/// nvcc warns of an index that only a cell's text used.
void dropUnusedIndices(const SourceText &Source, const KernelModel &Model, const Node &Loop, EditList &Edits) {
  for (const Node &Statement : llvm::reverse(Model.nodes(Loop.body()))) {
    const auto *Declaration = Statement.In == Loop.In ? dyn_cast_or_null<DeclStmt>(Statement.Statement) : nullptr;
    const std::optional<TextRange> Text = Declaration ? Source.statement(Statement) : std::nullopt;
    const auto *Variable =
        Text && Declaration->isSingleDecl() ? dyn_cast<VarDecl>(Declaration->getSingleDecl()) : nullptr;
    if (!Variable || !isa<CompoundStmt>(Statement.Parent->Source) || Edits.touches(*Text) ||
        hiddenNamesIn(*Loop.In).contains(Variable->getName()) || !isPure(Model, {Statement.Index, Statement.End - 1}))
      continue;
    const std::optional<TextRange> Lines = Source.ownLines(*Text);
    const ArrayRef<Mention> Uses = mentionsOf(Model, *Variable, *Loop.In);
    if (!Uses.empty() && llvm::all_of(Uses, [&](const Mention &Use) {
          return Edits.touches(Source.extent(Use.Where)) && Use.Where.isFileID();
        }))
      // With the line break before it, so that no indentation is added there.
      Edits.replace(Lines ? TextRange{Lines->File, Lines->Begin - 1, Lines->End - 1} : *Text, {});
  }
}

/// The first word of a statement, whose pragmas may stand further left.
TextRange keywordOf(const SourceText &Source, TextRange Statement) { return Source.wordsOf(Statement).front().Range; }

/// Puts whole lines in the loop's place, in braces if that needs them. Returns what it has replaced.
TextRange replaceStatement(const SourceText &Source, const Node &Loop, const Snippet &Lines, EditList &Edits) {
  TextRange Old = *Source.statement(Loop);
  if (isa<CompoundStmt>(Loop.Parent->Source) && !isInSwitchBody(*Loop.Parent)) {
    const size_t Present = std::min(Source.indentation(Old).size(), Lines.Text.find_first_not_of(" \t"));
    Edits.replace(Old, Source.startsLine(Old) ? Lines.Text.substr(Present) : "\n" + Lines);
    return Old;
  }
  const StringRef Before = Source.buffer(Old.File).take_front(Old.Begin).rtrim();
  const bool FollowsCode = Before.rsplit('\n').second.find_first_of("/#") == StringRef::npos;
  Old.Begin = FollowsCode ? Before.size() : Old.Begin;
  Edits.replace(Old, (FollowsCode ? " {\n" : "{\n") + Lines + ("\n" + Source.indentation(Old) + "}"));
  return Old;
}

} // namespace

SiteProof proofOfKept(bool IsWritten) {
  return {.Effects = IsWritten ? WritesGlobal : ReadsGlobal,
          .Noun = IsWritten ? "store" : "load",
          .Manner = " outside its loop, which needs a trip and buffers that are apart",
          .Streams = true,
          .Within = IsWritten ? "store_kept" : "load_kept"};
}

std::optional<Reason> checkText(const SourceText &Source, const KernelModel &Model, const Node &Loop, const Cell &Own) {
  for (const CellUse &Use : Own.Uses) {
    if (!spellingOf(*Use.Text, Source, Model.context()))
      return writtenByMacro(Use.Text->getBeginLoc());
    WrittenType Root;
    if (!nameOfType(*Use.Text, *Loop.In, &Root) || llvm::any_of(mentionsIn(Root.Text), [&](const Mention &Each) {
          return isDeclaredIn(*Each.Decl, *Loop.Source);
        }))
      return Reason{"the element's type has no name before the loop", Use.Text->getBeginLoc(), "it is here"};
  }
  return std::nullopt;
}

bool hasTypeOf(const Cell &Own, const Expr &Place, const Frame &Host) {
  const std::optional<std::string> Name = nameOfType(Place, Host);
  return Name && Name == nameOfType(*Own.Uses.front().Text, Host) &&
         Host.Function->getASTContext().hasSameUnqualifiedType(Own.Type, Place.getType());
}

OrReason<EditList> rewrite(Planning &Plan, const KernelModel &Model, const Node &Loop, const Sinking &Planned) {
  const SourceText &Source = Plan.Source;
  const std::optional<TextRange> Whole = Source.statement(Loop);
  if (!Whole)
    return writtenByMacro(Loop.location());
  const FunctionDecl &Host = *Loop.In->Function;
  if (Host.isConstexpr() && !isLambdaCallOperator(&Host))
    return Reason{"it is in a constexpr function, which may hold no lambda before C++17"};
  if (const std::optional<Reason> Why = checkLambdaBody(*Loop.Source, Host))
    return *Why;
  const std::string Owner = "sink " + std::to_string(Loop.Source->getBeginLoc().getRawEncoding());

  const std::string Level = Source.levelOf(Host), Outer = Source.indentation(keywordOf(Source, *Whole)).str();
  const bool IsInline = !Source.startsLine(*Whole);
  const std::string Margin = Outer + (IsInline ? Level : "");
  Ranges Bounds = Planned.Order.Test;
  const auto Gathers = std::exchange(Bounds.Watched, {});

  EditList Edits(Source);
  SmallVector<std::string, 2> Redirections;
  SmallVector<Spelling> InMacros;
  std::string Places, Homes;
  SmallVector<std::string, 2> Parameters;
  for (const Cell *Own : Planned.Kept) {
    const std::string Key = Owner + "/" + std::to_string(Parameters.size());
    const std::string Name = Plan.Unit.freshName(stemOf(*Own), Host, Key), Type = *typeOf(Own->Uses.front(), *Loop.In);
    std::string Pointer = Own->Pointer;
    if (Own->IsWritten && !Gathers.empty()) {
      const std::string Home = Plan.Unit.freshName(Name + "_home", Host, Key);
      Homes += formatv("{0}{1} *const {2} = {3};\n", Margin, Type, Home, std::exchange(Pointer, Home));
      Redirections.append({Home, Name});
    }
    Places += (Own->ReadOnEntry ? Pointer : "memlift::if_used(" + Pointer + ")") + ", ";
    Parameters.push_back(formatv(Own->ReadOnEntry ? "{0} &{1}" : "memlift::on_use<{0}> {1}", Type, Name));
    for (const CellUse &Use : Own->Uses) {
      const Spelling Old = *spellingOf(*Use.Text, Source, Model.context());
      const std::string Value = Own->ReadOnEntry || Use.OnlyAssigns ? Name : Name + "()";
      const std::string New = Use.Text->isGLValue() ? Value : "&" + Value;
      // A macro may use its argument twice.
      if (Edits.touches(Old.Range) && Edits.render(Old.Range).Text != New)
        return writtenByMacro(Use.Text->getBeginLoc());
      Edits.replace(Old.Range, New);
      if (Old.InMacro)
        InMacros.push_back(Old);
    }
  }
  if (const std::optional<SourceLocation> Other = InMacros.empty() ? std::nullopt : findOtherExpansion(InMacros, Host))
    return writtenByMacro(*Other);
  dropUnusedIndices(Source, Model, Loop, Edits);

  // One gather may be in the index of another.
  Steps InnerFirst(llvm::make_first_range(Gathers));
  std::ranges::sort(InnerFirst, {}, &Node::Index);
  for (const Node *Gather : InnerFirst) {
    const TextRange Place = *Source.range(*Gather->Place);
    const Snippet Load = "memlift::latest(" + Edits.render(Place) + (", " + llvm::join(Redirections, ", ") + ")");
    Edits.erase(Place);
    Edits.replace(Place, Load);
  }

  const OverlapTest Test = spellOverlapTest(Plan.Unit, Loop, Bounds, Margin);
  std::string Head = Homes + Test.Lines, Apart = Test.Condition;
  if (Bounds.pairs()) {
    Apart = Plan.Unit.freshName("apart", Host, Owner);
    const std::string Start = Margin + "const bool " + Apart + " = ";
    Head += Start +
            llvm::join(llvm::to_vector(llvm::split(Test.Condition, " && memlift::")),
                       " &&\n" + Margin + std::string(Start.size() - Margin.size(), ' ') + "memlift::") +
            ";\n";
  }
  Head +=
      formatv("{0}memlift::in_registers({1}, {2}[&]({3}) {{\n", Margin, Apart, Places, llvm::join(Parameters, ", "));
  Edits.indent(*Whole, Level + (IsInline ? Level : ""));
  const bool StaysLeft = Source.text(*Whole).starts_with('#') && Source.indentation(*Whole).empty();
  const Snippet Lines = Head + (StaysLeft ? "" : Margin + Level) + Edits.render(*Whole) + ("\n" + Margin + "});");
  Edits.erase(*Whole);
  Edits.markSite(replaceStatement(Source, Loop, Lines, Edits), proofOfKept(Planned.Kept.front()->IsWritten));
  return Edits;
}

} // namespace memlift
