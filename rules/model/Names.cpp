#include "rules/model/Names.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"

namespace memlift {

struct FunctionNames {
  SmallVector<Mention> Mentions;
  SmallVector<const NamedDecl *> Declared;
  SmallVector<const LambdaExpr *> Lambdas;
  std::optional<llvm::StringSet<>> Hidden;
};

namespace {

struct NameCollector : ConstDynamicRecursiveASTVisitor, FunctionNames {
  bool TraverseStmt(const Stmt *Source) override {
    if (!Source || !dataTraverseStmtPre(Source))
      return true;
    // These are most of a kernel and name nothing themselves, and Clang's visitor takes long to find that out.
    if (isa<ImplicitCastExpr, BinaryOperator, UnaryOperator, ArraySubscriptExpr, ParenExpr, IntegerLiteral,
            CompoundStmt>(Source))
      return llvm::all_of(Source->children(), [&](const Stmt *Child) { return TraverseStmt(Child); });
    return ConstDynamicRecursiveASTVisitor::TraverseStmt(Source);
  }
  bool dataTraverseStmtPre(const Stmt *Source) override { return !llvm::is_contained(Except, Source); }
  bool VisitDeclRefExpr(const DeclRefExpr *Name) override { return add(Name->getDecl(), Name->getLocation()); }
  bool VisitTypedefTypeLoc(TypedefTypeLoc Name) override { return add(Name.getDecl(), Name.getNameLoc()); }
  bool VisitTagTypeLoc(TagTypeLoc Name) override { return add(Name.getDecl(), Name.getNameLoc()); }
  bool VisitDecltypeTypeLoc(DecltypeTypeLoc Type) override { return addForItsType(Type.getUnderlyingExpr()); }
  bool VisitVarDecl(const VarDecl *Variable) override {
    const AutoType *Deduced = Variable->getType()->getContainedAutoType();
    return !Deduced || !Deduced->isDecltypeAuto() || addForItsType(Variable->getInit());
  }
  bool addForItsType(const Expr *Operand) {
    if (const auto *Name = dyn_cast_or_null<DeclRefExpr>(Operand))
      Mentions.push_back({Name->getDecl(), Name->getLocation(), true});
    return true;
  }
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
};

FunctionNames &namesIn(const Frame &In) {
  if (!In.Names) {
    const auto Collector = std::make_shared<NameCollector>();
    llvm::append_range(Collector->Declared, In.Function->parameters());
    Collector->TraverseStmt(In.Function->getBody());
    In.Names = Collector;
  }
  return *In.Names;
}

} // namespace

SmallVector<Mention> mentionsIn(const Stmt *Source, ArrayRef<const Stmt *> Except) {
  NameCollector Collector;
  Collector.Except = Except;
  Collector.TraverseStmt(Source);
  return std::move(Collector.Mentions);
}

SmallVector<Mention> mentionsIn(TypeLoc Type) {
  NameCollector Collector;
  Collector.TraverseTypeLoc(Type);
  return std::move(Collector.Mentions);
}

ArrayRef<Mention> mentionsIn(const Frame &In) { return namesIn(In).Mentions; }

SmallVector<const NamedDecl *> declarationsIn(const FunctionDecl &Function) {
  return llvm::to_vector(declarationsIn(Frame{&Function}));
}

ArrayRef<const NamedDecl *> declarationsIn(const Frame &In) { return namesIn(In).Declared; }

ArrayRef<const LambdaExpr *> lambdasIn(const Frame &In) { return namesIn(In).Lambdas; }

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

llvm::StringSet<> hiddenNamesIn(const FunctionDecl &Function) { return hiddenNamesIn(Frame{&Function}); }

const llvm::StringSet<> &hiddenNamesIn(const Frame &In) {
  FunctionNames &Names = namesIn(In);
  if (Names.Hidden)
    return *Names.Hidden;
  const ASTContext &Context = In.Function->getASTContext();
  const SourceManager &Sources = Context.getSourceManager();
  llvm::DenseSet<SourceLocation> Seen(Names.Mentions.size() + Names.Declared.size());
  for (const Mention &Use : Names.Mentions)
    Seen.insert(Sources.getSpellingLoc(Use.Where));
  for (const NamedDecl *Declared : Names.Declared)
    Seen.insert(Sources.getSpellingLoc(Declared->getLocation()));
  llvm::StringSet<> &Hidden = Names.Hidden.emplace();
  forEachIdentifier(Context, In.Function->getBody()->getSourceRange(), [&](StringRef Name, SourceLocation Where) {
    if (!Seen.contains(Where))
      Hidden.insert(Name);
  });
  return Hidden;
}

bool hasUniqueName(const NamedDecl &Declared, const FunctionDecl &Function) {
  return hasUniqueName(Declared, Frame{&Function});
}

bool hasUniqueName(const NamedDecl &Declared, const Frame &In) {
  const auto Clashes = [&](const NamedDecl *Other) {
    return Other != &Declared && Other->getDeclName() == Declared.getDeclName();
  };
  return llvm::none_of(declarationsIn(In), Clashes) &&
         llvm::none_of(mentionsIn(In), [&](const Mention &Use) { return isa<VarDecl>(Use.Decl) && Clashes(Use.Decl); });
}

bool isDeclaredIn(const Decl &Declared, const Stmt &Source) {
  const SourceManager &Sources = Declared.getASTContext().getSourceManager();
  const CharSourceRange Whole = Sources.getExpansionRange(Source.getSourceRange());
  return Declared.getLocation().isValid() &&
         Sources.isPointWithin(Sources.getExpansionLoc(Declared.getLocation()), Whole.getBegin(), Whole.getEnd());
}

const FunctionDecl &writtenFormOf(const FunctionDecl *Function) {
  const FunctionDecl *Pattern = Function->getTemplateInstantiationPattern();
  return Pattern ? *Pattern : *Function;
}

std::string printType(QualType Type, const FunctionDecl &Function) {
  Type = Type.getUnqualifiedType();
  if (const auto *Substituted = dyn_cast<SubstTemplateTypeParmType>(Type.getTypePtr());
      Substituted && Substituted->getAssociatedDecl()->getLocation() == Function.getLocation())
    return Substituted->getReplacedParameter()->getNameAsString();
  return Type.getAsString(Function.getASTContext().getPrintingPolicy());
}

bool isSelectedBy(const FunctionDecl &Function, StringRef Name) {
  return Name.empty() || Function.getNameAsString() == Name || Function.getQualifiedNameAsString() == Name;
}

std::string qualifiedNameOf(const NamedDecl &Declared) {
  PrintingPolicy Policy = Declared.getASTContext().getPrintingPolicy();
  Policy.SuppressUnwrittenScope = true;
  std::string Name;
  llvm::raw_string_ostream Stream(Name);
  Declared.printQualifiedName(Stream, Policy);
  return Name;
}

} // namespace memlift
