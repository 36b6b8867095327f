#include "rules/edit/Pruning.h"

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
  SmallVector<const VarDecl *> All;
  for (const Decl *Declared : cast<DeclStmt>(Statement.Source)->decls()) {
    const auto *Variable = dyn_cast<VarDecl>(Declared);
    if (!Variable || !Variable->hasLocalStorage() || !Variable->getType()->isArithmeticType() ||
        !Variable->getLocation().isFileID() || !Source.range({Variable->getLocation(), Variable->getEndLoc()}) ||
        Variable->getInitStyle() != VarDecl::CInit)
      return;
    All.push_back(Variable);
  }
  const auto IsUnused = [&](const VarDecl *Variable) {
    return !Names.contains(Variable) && Variable->isReferenced() &&
           !(Variable->hasInit() && Variable->getInit()->HasSideEffects(Variable->getASTContext(), false)) &&
           !Edits.touches(Source.extent({Variable->getLocation(), Variable->getEndLoc()}));
  };
  const auto *FirstUsed = llvm::find_if_not(All, IsUnused);
  if (FirstUsed == All.end())
    return;
  const auto Declarator = [&](const VarDecl *Variable) {
    return Source.extent({Variable->getLocation(), Variable->getEndLoc()});
  };
  for (const auto *Each = FirstUsed + 1; Each != All.end(); ++Each)
    if (IsUnused(*Each))
      Edits.replace(Declarator(Each[-1]).back().through(Declarator(*Each)), {});
  if (FirstUsed != All.begin())
    Edits.replace(Declarator(All.front()).front().upTo(Declarator(*FirstUsed)), {});
}

void Pruning::prune(const Node &Statement) {
  if (const auto Found = Replacements.find(&Statement); Found != Replacements.end()) {
    const std::optional<TextRange> Range = rangeOf(Statement);
    if (!Range)
      return;
    const bool InBlock = isa<CompoundStmt>(Statement.Parent->Source);
    const bool Single = Found->second.size() == 1 && !StringRef(Found->second.front()).starts_with("if ");
    const std::string Text = llvm::join(Found->second, InBlock ? "\n" + Source.indentation(*Range).str() : " ");
    Edits.replace(*Range, InBlock || Single ? Text : "{ " + Text + " }");
  } else if (isa<CompoundStmt>(Statement.Source)) {
    for (const Node *Child : Statement.Children) {
      if (stays(*Child))
        prune(*Child);
      else if (const std::optional<TextRange> Range = rangeOf(*Child))
        Edits.removeStatement(*Range, true);
    }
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
  Snippet Comments;
  for (const StringRef Line : llvm::split(Source.text(Lines->front().upTo(Statement)).rtrim(), '\n')) {
    StringRef Text = Line;
    if (!Line.trim().empty())
      Comments +=
          (!Pragma && Text.consume_front(Source.indentation(Statement)) ? Indentation : "") + Text.rtrim() + "\n";
  }
  return Comments + Lead + Edits.render(Statement) + Source.text(Statement.upTo(Lines->back()));
}

} // namespace memlift
