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
  bool VisitLambdaExpr(const LambdaExpr *Lambda) override {
    Lambdas.push_back(Lambda);
    return true;
  }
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
  SmallVector<const LambdaExpr *> Lambdas;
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

SmallVector<const LambdaExpr *> lambdasIn(const Stmt &Source) {
  NameCollector Collector;
  Collector.TraverseStmt(&Source);
  return std::move(Collector.Lambdas);
}

void forEachIdentifier(const ASTContext &Context, SourceRange Text,
                       llvm::function_ref<void(StringRef, SourceLocation)> Visit) {
  const SourceManager &Sources = Context.getSourceManager();
  const CharSourceRange Whole = Sources.getExpansionRange(Text);
  const auto [File, Begin] = Sources.getDecomposedLoc(Whole.getBegin());
  const StringRef Buffer = Sources.getBufferData(File);
  Lexer Raw(Sources.getLocForStartOfFile(File), Context.getLangOpts(), Buffer.begin(), Buffer.begin() + Begin,
            Buffer.end());
  bool IsMember = false;
  for (Token Next; Raw.LexFromRawLexer(Next), Next.isNot(tok::eof) && Next.getLocation() <= Whole.getEnd();) {
    if (Next.is(tok::raw_identifier) && !IsMember)
      Visit(Next.getRawIdentifier(), Next.getLocation());
    IsMember = Next.isOneOf(tok::period, tok::arrow);
  }
}

llvm::StringSet<> hiddenNamesIn(const FunctionDecl &Function) {
  const SourceManager &Sources = Function.getASTContext().getSourceManager();
  llvm::DenseSet<SourceLocation> Seen;
  for (const Mention &Use : mentionsIn(Function.getBody()))
    Seen.insert(Sources.getSpellingLoc(Use.Where));
  for (const NamedDecl *Declared : declarationsIn(Function))
    Seen.insert(Sources.getSpellingLoc(Declared->getLocation()));
  llvm::StringSet<> Hidden;
  forEachIdentifier(Function.getASTContext(), Function.getBody()->getSourceRange(),
                    [&](StringRef Name, SourceLocation Where) {
                      if (!Seen.contains(Where))
                        Hidden.insert(Name);
                    });
  return Hidden;
}

bool hasUniqueName(const NamedDecl &Declared, const FunctionDecl &Function) {
  const auto Clashes = [&](const NamedDecl *Other) {
    return Other != &Declared && Other->getDeclName() == Declared.getDeclName();
  };
  return llvm::none_of(declarationsIn(Function), Clashes) &&
         llvm::none_of(mentionsIn(Function.getBody()),
                       [&](const Mention &Use) { return isa<VarDecl>(Use.Decl) && Clashes(Use.Decl); });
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

std::optional<std::string> spellLoadedType(const Expr &Load, const FunctionDecl &Function) {
  const FunctionDecl *Pattern = Function.getTemplateInstantiationPattern();
  if (Pattern && Pattern->getNumParams() == Function.getNumParams()) {
    for (const Mention &Use : mentionsIn(&Load)) {
      const auto *Parameter = dyn_cast<ParmVarDecl>(Use.Decl);
      if (!Parameter || Parameter->getDeclContext() != &Function)
        continue;
      const QualType Written = Pattern->getParamDecl(Parameter->getFunctionScopeIndex())->getType();
      if (Written->isPointerType() &&
          Function.getASTContext().hasSameUnqualifiedType(Parameter->getType()->getPointeeType(), Load.getType()))
        return spellType(Written->getPointeeType(), Function);
    }
  }
  const auto *Substituted = Load.getType()->getAs<SubstTemplateTypeParmType>();
  if (Pattern && Substituted && !isa<TypedefType>(Load.getType().getTypePtr()) &&
      Substituted->getAssociatedDecl()->getLocation() != Function.getLocation())
    return std::nullopt;
  return spellType(Load.getType(), Function);
}

} // namespace memlift
