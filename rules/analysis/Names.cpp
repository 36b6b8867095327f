#include "rules/analysis/Names.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"

namespace memlift {
namespace {

struct NameCollector : ConstDynamicRecursiveASTVisitor {
  bool TraverseStmt(const Stmt *Source) override {
    return !dataTraverseStmtPre(Source) || ConstDynamicRecursiveASTVisitor::TraverseStmt(Source);
  }
  bool dataTraverseStmtPre(const Stmt *Source) override { return !llvm::is_contained(Except, Source); }
  bool VisitDeclRefExpr(const DeclRefExpr *Name) override { return add(Name->getDecl(), Name->getLocation()); }
  bool VisitTypedefTypeLoc(TypedefTypeLoc Name) override { return add(Name.getDecl(), Name.getNameLoc()); }
  bool VisitTagTypeLoc(TagTypeLoc Name) override { return add(Name.getDecl(), Name.getNameLoc()); }
  bool VisitNamedDecl(const NamedDecl *Name) override {
    Declared.push_back(Name);
    return true;
  }
  bool add(const NamedDecl *Name, SourceLocation Where) {
    const auto *Binding = dyn_cast<BindingDecl>(Name);
    Mentions.push_back({Binding ? Binding->getDecomposedDecl() : Name, Where});
    return true;
  }

  ArrayRef<const Stmt *> Except;
  SmallVector<Mention> Mentions;
  SmallVector<const NamedDecl *> Declared;
};

} // namespace

SmallVector<Mention> mentionsIn(const Stmt *Source, ArrayRef<const Stmt *> Except) {
  NameCollector Collector;
  Collector.Except = Except;
  Collector.TraverseStmt(Source);
  return std::move(Collector.Mentions);
}

SmallVector<const NamedDecl *> declarationsIn(const FunctionDecl &Function) {
  NameCollector Collector;
  llvm::append_range(Collector.Declared, Function.parameters());
  Collector.TraverseStmt(Function.getBody());
  return std::move(Collector.Declared);
}

bool isDeclaredIn(const Decl &Declared, const Stmt &Source) {
  const SourceManager &Sources = Declared.getASTContext().getSourceManager();
  const CharSourceRange Whole = Sources.getExpansionRange(Source.getSourceRange());
  return Declared.getLocation().isValid() &&
         Sources.isPointWithin(Sources.getExpansionLoc(Declared.getLocation()), Whole.getBegin(), Whole.getEnd());
}

std::string spellType(QualType Type, const FunctionDecl &Function) {
  Type = Type.getUnqualifiedType();
  if (const auto *Substituted = dyn_cast<SubstTemplateTypeParmType>(Type.getTypePtr());
      Substituted && Substituted->getAssociatedDecl()->getLocation() == Function.getLocation())
    return Substituted->getReplacedParameter()->getNameAsString();
  return Type.getAsString(Function.getASTContext().getPrintingPolicy());
}

} // namespace memlift
