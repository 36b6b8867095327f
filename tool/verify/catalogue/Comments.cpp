// Finds the launch lines in the user's files, and what the names in them stand for.
#include "tool/verify/catalogue/Reader.h"

#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Serialization/ASTReader.h"

using namespace clang;

namespace memlift::checking {
namespace {

constexpr StringRef Marker = "memlift-launch:";

/// Lines are counted on from an earlier place, so that a file's comments take one pass in all.
Location placeAfter(StringRef Text, const Location &Earlier) {
  return {Earlier.File, unsigned(Earlier.Line + Text.drop_front(Earlier.Offset).count('\n')),
          unsigned(Text.size() - Text.rfind('\n')), unsigned(Text.size())};
}

/// Lexed, not searched, so that a string or a commented-out comment is no launch line.
void readFile(const LangOptions &Language, const std::string &File, StringRef Contents, bool IsMain,
              std::vector<LaunchComment> &Into) {
  if (!Contents.contains(Marker))
    return;
  Lexer Raw(SourceLocation(), Language, Contents.begin(), Contents.begin(), Contents.end());
  Raw.SetCommentRetentionState(true);
  const size_t First = Into.size();
  llvm::StringSet<> Identifiers;
  int Conditions = 0;
  bool AfterHash = false;
  Location Latest = {File, 1, 1, 0};
  Token Next;
  do {
    Raw.LexFromRawLexer(Next);
    if (Next.is(tok::raw_identifier)) {
      const StringRef Word = Next.getRawIdentifier();
      Identifiers.insert(Word);
      Conditions += AfterHash ? int(Word.starts_with("if")) - int(Word == "endif") : 0;
    }
    AfterHash = Next.is(tok::hash) && Next.isAtStartOfLine();
    if (Next.isNot(tok::comment))
      continue;
    const StringRef Comment(Raw.getBufferLocation() - Next.getLength(), Next.getLength());
    if (StringRef Text = Comment.ltrim('/').ltrim(); Comment.starts_with("//") && Text.consume_front(Marker))
      Into.push_back({Latest = placeAfter(Contents.take_front(Comment.data() - Contents.data()), Latest),
                      Text.split("//").first.trim().str(), Conditions > 0 || !IsMain});
  } while (Next.isNot(tok::eof));
  // A name that the file's code never mentions is a typing error, wherever the line stands.
  for (LaunchComment &Each : llvm::drop_begin(Into, First)) {
    const std::vector<std::string> Name = tokenise(StringRef(Each.Text).split('<').first);
    Each.MayBeUnused &= !Name.empty() && Identifiers.contains(Name.back());
  }
}

/// clangd has the headers precompiled. They are read from disk, since Clang takes one that has changed for an error.
void readPreamble(const ASTContext &Context, KernelCatalogue &Into) {
  auto *Preamble = dynamic_cast<ASTReader *>(Context.getExternalSource());
  if (!Preamble)
    return;
  FileManager &Files = Context.getSourceManager().getFileManager();
  const auto Read = [&](const serialization::InputFile &Input, bool) {
    const OptionalFileEntryRef Entry = Input.getFile();
    const std::string File = Entry ? Files.getCanonicalName(*Entry).str() : "";
    if (Entry && Into.UserFiles.insert(File).second)
      if (const auto Text = Files.getVirtualFileSystem().getBufferForFile(File))
        readFile(Context.getLangOpts(), File, (*Text)->getBuffer(), /*IsMain=*/false, Into.Comments);
  };
  for (serialization::ModuleFile &Each : Preamble->getModuleManager())
    Preamble->visitInputFiles(Each, /*IncludeSystem=*/false, /*Complain=*/false, Read);
}

using CommentsByPlace = std::map<std::pair<StringRef, unsigned>, LaunchComment *>;

void placeInNamespaces(const DeclContext &Parent, const CommentsByPlace &Comments) {
  const SourceManager &Sources = Parent.getParentASTContext().getSourceManager();
  for (const Decl *Each : Parent.decls()) {
    if (!isa<NamespaceDecl, LinkageSpecDecl>(Each) || !isUsers(*Each))
      continue;
    if (const auto *Named = dyn_cast<NamespaceDecl>(Each); Named && Named->getIdentifier() && !Named->isInline()) {
      const Location Begin = locate(Sources, Named->getBeginLoc()), End = locate(Sources, Named->getEndLoc());
      for (auto Next = Comments.lower_bound({Begin.File, Begin.Offset});
           Next != Comments.end() && Next->first.first == End.File && Next->first.second < End.Offset; ++Next)
        Next->second->Namespace = plainName(*Named);
    }
    placeInNamespaces(*cast<DeclContext>(Each), Comments);
  }
}

/// Copies the macros that the words need, and adds the words in those macros.
void readMacros(Preprocessor &Macros, std::vector<std::string> Pending, llvm::StringSet<> &Words, Scope &Into) {
  while (!Pending.empty()) {
    const std::string Word = std::move(Pending.back());
    Pending.pop_back();
    // INFINITY and NAN are calls to built-in functions, so the reader has its own.
    if (!Words.insert(Word).second || Word == "INFINITY" || Word == "NAN")
      continue;
    const MacroInfo *Definition = Macros.getMacroInfo(Macros.getIdentifierInfo(Word));
    if (!Definition || Definition->isBuiltinMacro())
      continue;
    Macro &Copy = Into.Macros[Word];
    if (Definition->isFunctionLike()) {
      Copy.Parameters.emplace();
      for (const IdentifierInfo *Each : Definition->params())
        Copy.Parameters->push_back(Each->getName().str());
    }
    for (const Token &Each : Definition->tokens())
      Copy.Body.push_back(Macros.getSpelling(Each));
    llvm::append_range(Pending, Copy.Body);
  }
}

void readConstant(const VarDecl &Variable, Scope &Into) {
  const Expr *Initialiser = Variable.getInit();
  if (!Variable.getType().isConstQualified() || !Initialiser || Initialiser->isInstantiationDependent())
    return;
  const APValue *Value = Variable.evaluateValue();
  if (Value && Value->isInt()) {
    Into.Constants[plainName(Variable)] = {int64_t(Value->getInt().extOrTrunc(64).getZExtValue())};
  } else if (Value && Value->isFloat()) {
    llvm::APFloat Real = Value->getFloat();
    bool Inexact = false;
    Real.convert(llvm::APFloat::IEEEdouble(), llvm::APFloat::rmNearestTiesToEven, &Inexact);
    Into.Constants[plainName(Variable)] = {0, Real.convertToDouble()};
  }
}

void readNames(const DeclContext &Parent, const llvm::StringSet<> &Words, Layouts &Types, Scope &Into) {
  for (const Decl *Each : Parent.decls()) {
    if (Each->isInvalidDecl() || Each->isImplicit() || Each->isTemplated())
      continue;
    if (isa<NamespaceDecl, LinkageSpecDecl>(Each) || (isa<TagDecl>(Each) && isUsers(*Each)))
      readNames(*cast<DeclContext>(Each), Words, Types, Into);
    const auto *Named = dyn_cast<NamedDecl>(Each);
    if (!Named || !Named->getIdentifier() || !Words.contains(Named->getName()))
      continue;
    // The toolkit's namespaces hold thousands of short names, which must not hide the user's.
    const DeclContext *Owner = Each->getDeclContext()->getRedeclContext();
    if (!isUsers(*Each) && !Owner->isTranslationUnit())
      continue;
    if (const auto *Variable = dyn_cast<VarDecl>(Each)) {
      readConstant(*Variable, Into);
    } else if (const auto *Enumerator = dyn_cast<EnumConstantDecl>(Each)) {
      Into.Constants[plainName(*Named)] = {int64_t(Enumerator->getInitVal().extOrTrunc(64).getZExtValue())};
    } else if (const auto *Declared = dyn_cast<TypeDecl>(Each)) {
      const DataType &Type = *Types.of(Each->getASTContext().getCanonicalTypeDeclType(Declared));
      Into.Types[plainName(*Named)] = {Type.Name, Type.Size, Type.isInteger(), Type.isFloat()};
      if (!isUsers(*Each))
        Into.Types["std::" + plainName(*Named)] = Into.Types.lookup(plainName(*Named));
    }
  }
}

} // namespace

void readComments(ASTContext &Context, Preprocessor &Macros, Layouts &Types, KernelCatalogue &Into) {
  const SourceManager &Sources = Context.getSourceManager();
  for (unsigned Index = 0; Index < Sources.local_sloc_entry_size(); ++Index) {
    const SrcMgr::SLocEntry &Entry = Sources.getLocalSLocEntry(Index);
    if (!Entry.isFile() || SrcMgr::isSystem(Entry.getFile().getFileCharacteristic()) ||
        !Entry.getFile().getContentCache().OrigEntry)
      continue;
    const SourceLocation Start = SourceLocation::getFromRawEncoding(Entry.getOffset());
    const FileID Own = Sources.getFileID(Start);
    if (const std::string File = locate(Sources, Start).File; Into.UserFiles.insert(File).second)
      readFile(Context.getLangOpts(), File, Sources.getBufferData(Own), Own == Sources.getMainFileID(), Into.Comments);
  }
  readPreamble(Context, Into);
  if (Into.Comments.empty())
    return;
  llvm::StringSet<> Words;
  CommentsByPlace ByPlace;
  for (LaunchComment &Each : Into.Comments) {
    readMacros(Macros, tokenise(Each.Text), Words, Into.Names);
    ByPlace[{Each.Where.File, Each.Where.Offset}] = &Each;
  }
  placeInNamespaces(*Context.getTranslationUnitDecl(), ByPlace);
  readNames(*Context.getTranslationUnitDecl(), Words, Types, Into.Names);
}

} // namespace memlift::checking
