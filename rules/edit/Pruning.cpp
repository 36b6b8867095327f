#include "rules/edit/Pruning.h"

#include "rules/analysis/Effects.h"

#include "llvm/ADT/StringExtras.h"

namespace memlift {

std::optional<TextRange> Pruning::rangeOf(const Node &Statement) {
  const std::optional<TextRange> Range = Source.statement(Statement);
  if (!Range && !Obstacle)
    Obstacle = Statement.location();
  return Range;
}

void Pruning::pruneArm(const Node &Arm) {
  if (stays(Arm))
    prune(Arm);
  else if (const std::optional<TextRange> Range = rangeOf(Arm))
    Edits.replace(*Range, "{}");
}

/// In `int a = x, b = y;` one side may need only a, and nvcc would warn of b.
void Pruning::pruneDeclarators(const Node &Statement) {
  SmallVector<TextRange> Declarators;
  SmallVector<bool> Unused;
  const auto Declared = cast<DeclStmt>(Statement.Source)->decls();
  for (const Decl *Each : Declared) {
    const auto *Variable = dyn_cast<VarDecl>(Each);
    const auto Text = Variable ? Source.range({Variable->getLocation(), Variable->getEndLoc()}) : std::nullopt;
    if (!Text || !Variable->hasLocalStorage() || !Variable->getType()->isScalarType() ||
        Variable->getInitStyle() != VarDecl::CInit ||
        Variable->getType() != cast<VarDecl>(*Declared.begin())->getType())
      return;
    // An edit between two of them has split the declaration.
    if (!Declarators.empty() && Edits.touches(Declarators.back().upTo(*Text)))
      return;
    const Node &Birth = **llvm::find_if(Statement.Children, [&](const Node *Step) {
      return Step->What == Node::Write && Step->Targets[0]->Decl == Variable;
    });
    Declarators.push_back(*Text);
    Unused.push_back(!Names.contains(Variable) && Variable->isReferenced() && isPure(Model, Birth.Operand) &&
                     !Edits.touches(*Text));
  }
  const size_t First = llvm::find(Unused, false) - Unused.begin();
  if (First == Unused.size())
    return;
  // A comment between two declarators stays.
  const auto Remove = [&](TextRange Range, TextRange Gap) {
    const StringRef Between = Source.text(Gap);
    Edits.replace(Range, Between.contains('/') ? Between.split(',').second.rtrim('*') : "");
  };
  for (size_t Index = First + 1; Index < Unused.size(); ++Index)
    if (Unused[Index])
      Remove(Declarators[Index - 1].back().through(Declarators[Index]),
             Declarators[Index - 1].upTo(Declarators[Index]));
  if (First)
    Remove(Declarators.front().front().upTo(Declarators[First]), Declarators[First - 1].upTo(Declarators[First]));
}

void Pruning::pruneBlock(const Node &Block) {
  bool AfterBlank = false, InGap = false;
  for (const Node *Child : Block.Children) {
    const bool Continues = std::exchange(InGap, !stays(*Child));
    const std::optional<TextRange> Range = InGap ? rangeOf(*Child) : std::nullopt;
    if (!InGap)
      prune(*Child);
    if (!Range)
      continue;
    Edits.removeStatement(*Range, true);
    // A paragraph that goes takes one of the blank lines round it along.
    const std::optional<TextRange> Lines = Source.ownLines(*Range);
    const StringRef Text = Source.buffer(Range->File);
    AfterBlank = Lines && (Text.take_front(Lines->Begin).drop_back().rsplit('\n').second.trim().empty() ||
                           (Continues && AfterBlank));
    if (const StringRef Next = AfterBlank ? Text.drop_front(Lines->End).split('\n').first : "-"; Next.trim().empty())
      Edits.replace({Range->File, Lines->End, unsigned(Lines->End + Next.size() + 1)}, {});
  }
}

void Pruning::prune(const Node &Statement) {
  if (const auto Found = Replacements.find(&Statement); Found != Replacements.end()) {
    const std::optional<TextRange> Range = rangeOf(Statement);
    if (!Range)
      return;
    const bool InBlock = isa<CompoundStmt>(Statement.Parent->Source);
    const bool Single = Found->second.size() == 1 && !StringRef(Found->second.front().Text).starts_with("if ");
    // The check tells sites apart by their lines.
    Snippet Text = Found->second.front();
    for (const Snippet &Next : llvm::drop_begin(Found->second))
      Text += "\n" + Source.indentation(*Range).str() + Next;
    Edits.replace(*Range, InBlock || Single ? Text : "{ " + Text + " }");
  } else if (isa<CompoundStmt>(Statement.Source)) {
    pruneBlock(Statement);
  } else if (Statement.What == Node::Loop) {
    pruneArm(Statement.body());
  } else if (isa<DeclStmt>(Statement.Source)) {
    pruneDeclarators(Statement);
  } else if (isa<IfStmt>(Statement.Source)) {
    const Node &Then = *Statement.Children[1], &Else = *Statement.Children[2];
    if (Then.Source)
      pruneArm(Then);
    if (!Else.Source)
      return;
    // Outside a block, an outer else would take the place of this one.
    if (stays(Else) || !isa<CompoundStmt>(Statement.Parent->Source))
      pruneArm(Else);
    else if (const auto Before = rangeOf(Then), Range = rangeOf(Else); Before && Range)
      Edits.replace(Before->back().through(*Range), {});
  }
}

Snippet Pruning::extract(const Node &Statement, StringRef Indentation, bool WithComments) {
  const std::optional<TextRange> Range = stays(Statement) ? rangeOf(Statement) : std::nullopt;
  if (!Range)
    return {};
  prune(Statement);
  return movedStatement(Source, Edits, *Range, Indentation, WithComments);
}

Snippet movedStatement(const SourceText &Source, const EditList &Edits, TextRange Statement, StringRef Indentation,
                       bool WithComments) {
  const std::optional<TextRange> Lines = Source.ownLines(Statement);
  const bool Pragma = Source.text(Statement).starts_with("#");
  const Snippet Lead = Pragma ? Source.indentation(Statement) : Indentation;
  if (!Lines || !WithComments)
    return Lead + Edits.render(Statement) + "\n";
  // Comments follow a statement that an edit indents.
  const std::string Rendered = Edits.render(Statement).Text;
  const std::string Margin = Indentation.str() + Rendered.substr(0, Rendered.find_first_not_of(" \t"));
  Snippet Comments;
  for (const StringRef Line : llvm::split(Source.text(Lines->front().upTo(Statement)).rtrim(), '\n')) {
    StringRef Text = Line;
    if (!Line.trim().empty())
      Comments +=
          (!Pragma && Text.consume_front(Source.indentation(Statement)) ? StringRef(Margin) : "") + Text.rtrim() + "\n";
  }
  return Comments + Lead + Edits.render(Statement) + Source.text(Statement.upTo(Lines->back()));
}

} // namespace memlift
