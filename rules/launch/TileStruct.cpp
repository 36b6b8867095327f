#include "rules/launch/TileStruct.h"

#include "rules/model/Names.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

namespace memlift {
namespace {

using llvm::formatv;

/// The struct goes before the first declaration in the file of the definition.
const FunctionDecl &anchorOf(const SourceText &Source, const KernelModel &Model, const HostText &Host) {
  const FileID Home = Source.extent(Model.kernel().getBody()->getBeginLoc()).File;
  return **llvm::find_if(Host.Declarations, [&](const FunctionDecl *Each) {
    return Each->doesThisDeclarationHaveABody() || Source.extent(Each->getLocation()).File == Home;
  });
}

const TemplateParameterList *parametersOf(const HostText &Host) {
  const auto *Defined = llvm::find_if(Host.Declarations, std::mem_fn(&FunctionDecl::doesThisDeclarationHaveABody));
  const FunctionTemplateDecl *Template = (*Defined)->getDescribedFunctionTemplate();
  return Template ? Template->getTemplateParameters() : nullptr;
}

SmallVector<Mention> mentionsOfDefinition(const NamedDecl &Declared) {
  SmallVector<Mention> All;
  const auto AddType = [&](const TypeSourceInfo *Type) {
    if (Type)
      All.append(mentionsIn(Type->getTypeLoc()));
  };
  if (const auto *Typed = dyn_cast<DeclaratorDecl>(&Declared))
    AddType(Typed->getTypeSourceInfo());
  if (const auto *Alias = dyn_cast<TypedefNameDecl>(&Declared))
    AddType(Alias->getTypeSourceInfo());
  if (const auto *Record = dyn_cast<RecordDecl>(&Declared))
    for (const FieldDecl *Field : Record->fields())
      AddType(Field->getTypeSourceInfo());
  if (const auto *Variable = dyn_cast<VarDecl>(&Declared))
    All.append(mentionsIn(Variable->getAnyInitializer()));
  if (const auto *Enumerator = dyn_cast<EnumConstantDecl>(&Declared))
    All.append(mentionsIn(Enumerator->getInitExpr()));
  All.append(mentionsIn(Declared.getBody()));
  return All;
}

/// All that the tiles' types rest on, but for the system's names.
llvm::SetVector<const NamedDecl *> namesBehind(const SourceText &Source, ArrayRef<const Node *> Declarations) {
  llvm::SetVector<const NamedDecl *> Names;
  const auto Add = [&](ArrayRef<Mention> Mentions) {
    for (const Mention &Use : Mentions)
      if (Source.isUserCode(Use.Decl->getLocation()))
        Names.insert(Use.Decl);
  };
  for (const Node *Each : Declarations)
    Add(mentionsIn(Each->Source));
  for (size_t Next = 0; Next < Names.size(); ++Next)
    Add(mentionsOfDefinition(*Names[Next]));
  return Names;
}

/// The kernel's own among them, in order.
SmallVector<const NamedDecl *> localsBehind(const SourceText &Source, const KernelModel &Model,
                                            ArrayRef<const Node *> Declarations) {
  const llvm::SetVector<const NamedDecl *> Names = namesBehind(Source, Declarations);
  SmallVector<const NamedDecl *> Locals(declarationsIn(Model.frames().front()));
  llvm::erase_if(Locals, [&](const NamedDecl *Each) { return !Names.contains(Each); });
  return Locals;
}

/// Whether it is an integer constant at the top of the kernel, whose value can be written in the struct instead.
bool canHoist(const SourceText &Source, const KernelModel &Model, const NamedDecl &Local) {
  const auto *Constant = dyn_cast<VarDecl>(&Local);
  if (!Constant || !Constant->isLocalVarDecl() || !Constant->getType()->isIntegralOrEnumerationType() ||
      !Constant->isUsableInConstantExpressions(Model.context()) || Constant->getInitStyle() != VarDecl::CInit ||
      !Constant->getLocation().isFileID() || !Source.range(*Constant->getInit()) ||
      !Source.range(Constant->getTypeSourceInfo()->getTypeLoc().getSourceRange()))
    return false;
  return llvm::any_of(cast<CompoundStmt>(Model.kernel().getBody())->body(), [&](const Stmt *Each) {
    return isa<DeclStmt>(Each) && llvm::is_contained(cast<DeclStmt>(Each)->decls(), Constant);
  });
}

/// The statements that declare a constant which only text that moves into the struct uses.
llvm::SetVector<const Stmt *> leftUnused(const KernelModel &Model, ArrayRef<const NamedDecl *> Hoisted,
                                         ArrayRef<const Node *> Declarations) {
  SmallVector<const Stmt *> Moved;
  for (const Node *Each : Declarations)
    Moved.push_back(Each->Source);
  for (const NamedDecl *Each : Hoisted)
    Moved.push_back(cast<VarDecl>(Each)->getInit());
  const SmallVector<Mention> Kept = mentionsIn(Model.kernel().getBody(), Moved);
  llvm::SetVector<const Stmt *> Found;
  for (const Stmt *Each : cast<CompoundStmt>(Model.kernel().getBody())->body())
    for (const NamedDecl *Constant : Hoisted)
      if (isa<DeclStmt>(Each) && llvm::is_contained(cast<DeclStmt>(Each)->decls(), Constant) &&
          llvm::none_of(Kept, [&](const Mention &Use) { return Use.Decl == Constant; }))
        Found.insert(Each);
  return Found;
}

/// A place at which the host may read the texts, or a macro in them, in another way than the device.
std::optional<SourceLocation> findArchDependence(const SourceText &Source, const SourceManager &Sources,
                                                 SmallVector<TextRange> Texts) {
  llvm::StringMap<SmallVector<TextRange, 1>> Macros;
  SmallVector<TextRange> Arms;
  for (const TextRange File : usersFiles(Sources)) {
    for (const auto &[Name, Body] : Source.definitionsIn(File.File))
      Macros[Name].push_back(Body);
    // What only one arm defines is the same wherever it compiles.
    for (const Conditional &Each : Source.conditionalsIn(File))
      Arms.append(Each.size() > 1 ? Each : Conditional());
  }
  for (const TextRange Text : Texts)
    if (Source.findDirective(Text) || llvm::any_of(Arms, [&](TextRange Arm) { return Arm.contains(Text); }))
      return Source.location(Text);
  while (!Texts.empty())
    for (const Word &Each : Source.wordsOf(Texts.pop_back_val())) {
      const SmallVector<TextRange, 1> Bodies = std::exchange(Macros[Each.Text], {});
      if (Bodies.size() > 1 || Each.Text.starts_with("__CUDA_ARCH"))
        return Source.location(Each.Range);
      Texts.append(Bodies);
    }
  return std::nullopt;
}

/// The first use of a library's constant that may follow the architecture, as CUB_PTX_ARCH does.
class LibraryConstants : public ConstDynamicRecursiveASTVisitor {
public:
  explicit LibraryConstants(const ASTContext &Context) : Context(Context), Sources(Context.getSourceManager()) {}

  bool VisitIntegerLiteral(const IntegerLiteral *Number) override {
    const SourceLocation Where = Number->getLocation();
    const bool IsArch = Where.isMacroID() &&
                        Lexer::getImmediateMacroName(Where, Sources, Context.getLangOpts()).starts_with("__CUDA_ARCH");
    return goOnUnless(IsArch || isInTestingLibrary(Where), Where);
  }
  bool VisitDeclRefExpr(const DeclRefExpr *Name) override {
    return goOnUnless(isInTestingLibrary(Name->getDecl()->getLocation()), Name->getLocation());
  }

  std::optional<SourceLocation> Found;

private:
  bool isInTestingLibrary(SourceLocation Where) const {
    Where = Sources.getSpellingLoc(Where);
    return Where.isValid() && Sources.isInSystemHeader(Where) &&
           Sources.getFileEntryRefForID(Sources.getFileID(Where)) &&
           (Sources.getBufferData(Sources.getFileID(Where)).contains("__CUDA_ARCH") ||
            Sources.getBufferData(Sources.getFileID(Where)).contains("PTX_ARCH"));
  }
  bool goOnUnless(bool Follows, SourceLocation Where) {
    if (Follows)
      Found = Where;
    return !Follows;
  }

  const ASTContext &Context;
  const SourceManager &Sources;
};

/// A place at which only the host or only the device may specialise a template that one of the names belongs to.
std::optional<SourceLocation> findArchSpecialisation(const SourceText &Source, const SourceManager &Sources,
                                                     ArrayRef<const NamedDecl *> Names) {
  llvm::StringSet<> Templates;
  for (const NamedDecl *Each : Names)
    for (const NamedDecl *Own : {Each, static_cast<const NamedDecl *>(dyn_cast<RecordDecl>(Each->getDeclContext()))})
      if (isa_and_nonnull<RecordDecl, TemplateDecl, VarTemplateSpecializationDecl, FunctionDecl>(Own))
        Templates.insert(Own->getNameAsString());
  for (const TextRange File : usersFiles(Sources))
    for (const Conditional &Each : Source.conditionalsIn(File)) {
      if (Each.empty() ||
          !Source.buffer(File.File).take_front(Each.front().Begin).rsplit('#').second.contains("__CUDA_ARCH"))
        continue;
      bool InHead = false;
      for (const Word &Next : Source.wordsOf(Each.front().through(Each.back()))) {
        InHead = Next.Text == "template" || (InHead && Next.Kind != tok::l_brace && Next.Kind != tok::semi);
        if (InHead && Templates.contains(Next.Text))
          return Source.location(Next.Range);
      }
    }
  return std::nullopt;
}

/// Whether a `#pragma pack` of this file may be in force, which would take the members' alignment away.
bool isPacked(const SourceText &Source, TextRange Place) {
  const StringRef Last =
      Source.buffer(Place.File).take_front(Place.Begin).rsplit("pragma pack").second.split(')').first;
  return !Last.contains("pop") && !Last.trim("( ").empty();
}

} // namespace

std::optional<Reason> checkTileStruct(const SourceText &Source, const KernelModel &Model, const HostText &Host,
                                      ArrayRef<const Node *> Declarations) {
  const SourceManager &Sources = Model.context().getSourceManager();
  const auto Because = [](const llvm::Twine &Text, SourceLocation Where) {
    return Reason{("the tiles cannot be declared before the kernel, since " + Text).str(), Where, "here"};
  };
  const FunctionDecl &Anchor = anchorOf(Source, Model, Host);
  const TextRange Start = startOf(Source, Anchor);
  if (!Source.startsLine(Start) || Anchor.getQualifier())
    return Because("it does not begin a line, or stands outside its namespace", Source.location(Start));
  if (isPacked(Source, Start))
    return Because("a `#pragma pack` is in force there", Source.location(Start));
  if (const TemplateParameterList *Parameters = parametersOf(Host))
    if (Host.Declarations.size() > 1 || !Source.range(Parameters->getSourceRange()) ||
        llvm::any_of(*Parameters,
                     [](const NamedDecl *Each) { return !Each->getIdentifier() || Each->isParameterPack(); }))
      return Because("it is a template that is declared twice, or has a pack or an unnamed parameter",
                     Parameters->getTemplateLoc());
  SmallVector<TextRange> Texts;
  for (const Node *Each : Declarations) {
    const TextRange Text = Texts.emplace_back(*Source.statement(*Each));
    if (const std::optional<SourceLocation> Directive = Source.findDirective(Start.through(Text)))
      return Because("a directive lies in between", *Directive);
    if (llvm::none_of(Source.wordsOf(Text), [](const Word &Next) { return Next.Text == "__shared__"; }))
      return Because("a macro writes their declaration", Each->location());
  }
  for (const NamedDecl *Local : declarationsIn(Model.frames().front()))
    if (isa<UsingDirectiveDecl, UsingDecl, NamespaceAliasDecl>(Local))
      for (const Node *Each : Declarations)
        for (const Mention &Use : mentionsIn(Each->Source))
          if (Source.isUserCode(Use.Decl->getLocation()) && !Use.Decl->getDeclContext()->Encloses(&Model.kernel()))
            return Because("a `using` in it may be what finds '" + Use.Decl->getNameAsString() + "'", Use.Where);
  const SmallVector<const NamedDecl *> Locals = localsBehind(Source, Model, Declarations);
  const llvm::SetVector<const NamedDecl *> Names = namesBehind(Source, Declarations);
  SmallVector<const NamedDecl *> Members = Locals;
  for (const Node *Each : Declarations)
    for (const Decl *Tile : cast<DeclStmt>(Each->Source)->decls())
      Members.push_back(cast<NamedDecl>(Tile));
  for (const NamedDecl *Each : Names) {
    // In a struct, a name has one meaning throughout.
    if (Each->getDeclContext()->getRedeclContext()->isFileContext() &&
        llvm::any_of(Members, [&](const NamedDecl *Member) { return Member->getDeclName() == Each->getDeclName(); }))
      return Because("'" + Each->getNameAsString() + "' would have two meanings there", Each->getLocation());
    if (llvm::is_contained(Locals, Each)
            ? !canHoist(Source, Model, *Each)
            : !Sources.isBeforeInTranslationUnit(Sources.getExpansionLoc(Each->getLocation()), Source.location(Start)))
      return Because("they need '" + Each->getNameAsString() + "', which is not known there", Each->getLocation());
    Texts.push_back(Source.extent(Each->getSourceRange()));
  }
  LibraryConstants Library(Model.context());
  for (const NamedDecl *Each : llvm::concat<const NamedDecl *const>(Members, Names))
    Library.TraverseDecl(Each);
  std::optional<SourceLocation> Where = Library.Found;
  if (!Where && Source.testsArchitecture())
    Where = findArchDependence(Source, Sources, Texts);
  if (!Where && Source.testsArchitecture())
    Where = findArchSpecialisation(Source, Sources, Names.getArrayRef());
  if (Where)
    return Because("their size may follow __CUDA_ARCH__, which the host does not have", *Where);
  return std::nullopt;
}

void declareTileStruct(Program &Unit, const SourceText &Source, const KernelModel &Model, const HostText &Host,
                       ArrayRef<const Node *> Declarations, StringRef Members, StringRef Parameter, EditList &Edits) {
  const FunctionDecl &First = anchorOf(Source, Model, Host);
  const TextRange Start = startOf(Source, First);
  const std::string Margin = Source.indentation(Start).str(), Inner = Margin + Source.levelOf(Model.kernel());
  const std::string Name = Unit.freshGlobalName(First.getName() + "_tiles", First.getName());
  std::string Type = Name, Text = Margin + "struct " + Name + " {\n";
  if (const TemplateParameterList *Parameters = parametersOf(Host)) {
    Type += "<" + llvm::join(llvm::map_range(*Parameters, std::mem_fn(&NamedDecl::getName)), ", ") + ">";
    Text = Margin + Source.text(*Source.range(Parameters->getSourceRange())).str() + "\n" + Text;
  }
  // Each constant is still written once, so the two cannot come apart.
  const SmallVector<const NamedDecl *> Hoisted = localsBehind(Source, Model, Declarations);
  for (const Stmt *Each : leftUnused(Model, Hoisted, Declarations))
    Edits.insertBefore(Source.extent(Each->getBeginLoc()).front(), "MEMLIFT_MAYBE_UNUSED ");
  for (const NamedDecl *Local : Hoisted) {
    const auto &Constant = *cast<VarDecl>(Local);
    const TextRange Value = *Source.range(*Constant.getInit());
    Text += formatv("{0}static constexpr {1} {2} = {3};\n", Inner,
                    Source.text(*Source.range(Constant.getTypeSourceInfo()->getTypeLoc().getSourceRange())),
                    Constant.getName(), Source.text(Value));
    Edits.replace(Value, Type + "::" + Constant.getName().str());
  }
  static const llvm::Regex Storage("[[:<:]](__shared__|__device__|static)[[:>:]] *");
  for (const StringRef Line : llvm::split(Members.rtrim('\n'), '\n')) {
    const auto [Code, Comment] = std::pair(Line.substr(0, Line.find("//")), Line.substr(Line.find("//")));
    std::string Plain = Code.str();
    while (Storage.match(Plain))
      Plain = Storage.sub("", Plain);
    Text += Inner + Plain + Comment.str() + "\n";
  }
  Edits.insertBefore(Source.commentsAbove(Start), Text + Margin + "};\n\n");
  // An earlier declaration, in a header, needs only the name.
  bool IsKnown = false;
  for (const FunctionDecl *Each : Host.Declarations) {
    IsKnown |= Each == &First;
    const bool IsBeside = IsKnown && Source.extent(Each->getLocation()).File == Start.File;
    addParameter(Source, *Each,
                 formatv("memlift::dynamic_shared<{0}{1}> {2}", IsBeside ? "" : "struct ", Type, Parameter).str(),
                 Edits);
  }
}

} // namespace memlift
