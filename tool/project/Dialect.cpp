#include "tool/project/Dialect.h"

#include "rules/device/Header.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/DiagnosticAST.h"
#include "clang/Basic/DiagnosticParse.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Basic/ParsedAttrInfo.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/HeaderSearchOptions.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/Sema.h"

using namespace llvm;
using namespace clang;

namespace memlift {
namespace {

/// The user's `#ifdef __NVCC__` has to go as it does in their build, whereas the toolkit's headers would answer the
/// macro with builtins that only nvcc has.
class NvccMacro : public PPCallbacks {
public:
  explicit NvccMacro(Preprocessor &Macros) : Macros(Macros) {}

  void FileChanged(SourceLocation Place, FileChangeReason, SrcMgr::CharacteristicKind Kind, FileID) override {
    IdentifierInfo *Name = Macros.getIdentifierInfo("__NVCC__");
    if (SrcMgr::isSystem(Kind) == !Name->hasMacroDefinition())
      return;
    if (SrcMgr::isSystem(Kind))
      Macros.appendMacroDirective(Name, new (Macros.getPreprocessorAllocator()) UndefMacroDirective(Place));
    else
      Macros.appendDefMacroDirective(Name, definedAsOne(Place));
  }

private:
  MacroInfo *definedAsOne(SourceLocation Place) {
    Token One;
    One.startToken();
    One.setKind(tok::numeric_constant);
    Macros.CreateString("1", One);
    MacroInfo *Definition = Macros.AllocateMacroInfo(Place);
    Definition->setTokens(One, Macros.getPreprocessorAllocator());
    Definition->setDefinitionEndLoc(Place);
    return Definition;
  }

  Preprocessor &Macros;
};

/// nvcc takes `<< <` and `>> >` for a launch's chevrons, and some formatters write them so. All else keeps its offset.
std::string withChevronsJoined(StringRef Text, const LangOptions &Language) {
  std::string Result = Text.str();
  Lexer Raw({}, Language, Text.begin(), Text.begin(), Text.end());
  bool InLaunch = false, NamesOperator = false; // As in `operator<< <T>`.
  Token Last{};
  size_t LastEnd = 0;
  for (Token Next; Raw.LexFromRawLexer(Next), Next.isNot(tok::eof); Last = Next) {
    const size_t End = Raw.getBufferLocation() - Text.begin();
    const bool Opens = Last.is(tok::lessless) && Next.is(tok::less) && !NamesOperator;
    const bool Closes = InLaunch && Last.is(tok::greatergreater) && Next.is(tok::greater);
    if (Opens || Closes)
      std::rotate(Result.begin() + LastEnd, Result.begin() + End - 1, Result.begin() + End);
    // The chevrons of one launch may be in two macros, so a semicolon does not end it.
    InLaunch |= Opens || Next.is(tok::lesslessless);
    NamesOperator = Last.is(tok::raw_identifier) && Last.getRawIdentifier() == "operator";
    LastEnd = End;
  }
  return Result;
}

/// Has Clang read the user's files with their chevrons joined.
class Joiner : public PPCallbacks {
public:
  Joiner(Preprocessor &Macros, OriginalTexts *Originals) : Macros(Macros), Originals(Originals) {
    join(Macros.getSourceManager().getFileEntryRefForID(Macros.getSourceManager().getMainFileID()));
  }

  void InclusionDirective(SourceLocation, const Token &, StringRef, bool, CharSourceRange, OptionalFileEntryRef File,
                          StringRef, StringRef, const clang::Module *, bool, SrcMgr::CharacteristicKind Kind) override {
    if (!SrcMgr::isSystem(Kind))
      join(File);
  }

private:
  void join(OptionalFileEntryRef File) {
    SourceManager &Sources = Macros.getSourceManager();
    if (!File || !Seen.insert(*File).second)
      return;
    const std::optional<MemoryBufferRef> Buffer = Sources.getMemoryBufferForFileOrNone(*File);
    if (!Buffer || !Buffer->getBuffer().contains("<<"))
      return;
    const std::string Joined = withChevronsJoined(Buffer->getBuffer(), Macros.getLangOpts());
    if (Joined == Buffer->getBuffer())
      return;
    if (Originals)
      (*Originals)[*File] = Buffer->getBuffer();
    Sources.overrideFileContents(*File, MemoryBuffer::getMemBufferCopy(Joined, File->getName()));
  }

  Preprocessor &Macros;
  OriginalTexts *Originals;
  DenseSet<const FileEntry *> Seen;
};

/// nvcc neither constructs nor destroys a `__shared__` variable, whereas Clang rejects one for which there would be
/// something to do. NvccDeclarations.cuh adds this attribute to each, and it keeps Clang from giving it an initialiser.
class Unconstructed : public ParsedAttrInfo {
public:
  Unconstructed() {
    static constexpr Spelling Names[] = {{AttributeCommonInfo::AS_GNU, "__memlift_unconstructed"}};
    Spellings = Names;
  }

  AttrHandling handleDeclAttribute(Sema &Semantics, Decl *Declared, const ParsedAttr &) const override {
    auto *Variable = dyn_cast<VarDecl>(Declared);
    if (!Variable || isa<ParmVarDecl>(Variable) || Variable->hasExternalStorage())
      return AttributeApplied;
    const QualType Element = Variable->getASTContext().getBaseElementType(Variable->getType());
    const CXXRecordDecl *Class = Element->getAsCXXRecordDecl();
    // Asking whether it is complete instantiates a class template that has not been used yet.
    const bool HasWork = Class && !Element->isDependentType() &&
                         Semantics.isCompleteType(Variable->getLocation(), Element) &&
                         !(Class->hasTrivialDefaultConstructor() && Class->hasTrivialDestructor());
    // An instantiation copies the first mark, and is then not initialised. The second has to be set on each variable.
    if (Variable->isTemplated() && (HasWork || Element->isDependentType()))
      Variable->setObjCForDecl(true);
    if (HasWork)
      Variable->demoteThisDefinitionToDeclaration();
    return AttributeApplied;
  }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const ParsedAttrInfoRegistry::Add<Unconstructed> Registered("memlift-unconstructed", "");

/// A macro, since a preamble keeps those.
constexpr StringRef ArchMark = "__MEMLIFT_TESTS_ARCH";

class ArchWatch : public PPCallbacks {
public:
  explicit ArchWatch(Preprocessor &Macros) : Macros(Macros) {}

  void MacroExpands(const Token &Name, const MacroDefinition &Definition, SourceRange, const MacroArgs *) override {
    note(Name.getIdentifierInfo()->getName(), Name.getLocation());
    if (!Macros.isParsingIfOrElifDirective())
      return;
    for (const Token &Each : Definition.getMacroInfo()->tokens())
      if (Each.is(tok::identifier))
        noteFeature(Each.getIdentifierInfo()->getName(), Name.getLocation());
  }
  void Ifdef(SourceLocation Place, const Token &Name, const MacroDefinition &) override { noteFeature(Name, Place); }
  void Ifndef(SourceLocation Place, const Token &Name, const MacroDefinition &) override { noteFeature(Name, Place); }
  void Elifdef(SourceLocation Place, const Token &Name, const MacroDefinition &) override { noteFeature(Name, Place); }
  void Elifndef(SourceLocation Place, const Token &Name, const MacroDefinition &) override { noteFeature(Name, Place); }
  void If(SourceLocation Place, SourceRange, ConditionValueKind) override { readCondition(Place); }
  void Elif(SourceLocation Place, SourceRange, ConditionValueKind, SourceLocation) override { readCondition(Place); }

private:
  /// A name that this target does not define counts as 0, with no callback.
  void readCondition(SourceLocation Directive) {
    const SourceManager &Sources = Macros.getSourceManager();
    const auto [File, Offset] = Sources.getDecomposedLoc(Directive);
    const StringRef Text = Sources.getBufferData(File);
    Lexer Raw(Sources.getLocForStartOfFile(File), Macros.getLangOpts(), Text.begin(), Text.begin() + Offset,
              Text.end());
    Raw.setParsingPreprocessorDirective(true);
    for (Token Next; Raw.LexFromRawLexer(Next), !Next.isOneOf(tok::eod, tok::eof);)
      if (Next.is(tok::raw_identifier))
        noteFeature(Next.getRawIdentifier(), Directive);
  }

  void noteFeature(const Token &Name, SourceLocation Place) { noteFeature(Name.getIdentifierInfo()->getName(), Place); }

  /// Every architecture defines __CUDA_ARCH__ itself, but only some those such as __CUDA_ARCH_FEAT_SM90_ALL.
  void noteFeature(StringRef Name, SourceLocation Place) {
    if (Name != "__CUDA_ARCH__")
      note(Name, Place);
  }

  void note(StringRef Name, SourceLocation Where) {
    const bool Tests = Name.starts_with("__CUDA_ARCH_") ||
                       is_contained({"NV_IF_TARGET", "NV_IF_ELSE_TARGET", "NV_DISPATCH_TARGET"}, Name);
    if (!Tests || hasTestedArch(Macros))
      return;
    const SourceLocation Place = Macros.getSourceManager().getExpansionLoc(Where);
    if (!meansTheSameEverywhere(Place))
      Macros.appendDefMacroDirective(Macros.getIdentifierInfo(ArchMark), Macros.AllocateMacroInfo(Place));
  }

  /// The compilers' headers and memlift's only choose how to do a thing. Another library may tell its user what to do.
  bool meansTheSameEverywhere(SourceLocation Place) const {
    const SourceManager &Sources = Macros.getSourceManager();
    if (isHeaderCopy(Sources.getFilename(Place)))
      return true;
    if (!Sources.isInSystemHeader(Place))
      return false;
    const auto FolderOf = [&](SourceLocation Within) {
      const OptionalFileEntryRef File = Sources.getFileEntryRefForID(Sources.getFileID(Within));
      return File ? Sources.getFileManager().getCanonicalName(File->getDir()) : "";
    };
    // Only the compilers' own headers come before the toolkit's version is known.
    const MacroInfo *Version = Macros.getMacroInfo(Macros.getIdentifierInfo("CUDART_VERSION"));
    return !Version || FolderOf(Place).starts_with(FolderOf(Version->getDefinitionLoc())) ||
           Sources.getFilename(Place).starts_with(Macros.getHeaderSearchInfo().getHeaderSearchOpts().ResourceDir);
  }

  Preprocessor &Macros;
};

MissingKeywords::value_type placeOf(const SourceManager &Sources, SourceLocation Token) {
  const SourceLocation Spelled = Sources.getSpellingLoc(Token);
  return {Sources.getFilename(Spelled).str(), Sources.getFileOffset(Spelled)};
}

bool leadsToMember(const Token &Each) { return Each.isOneOf(tok::coloncolon, tok::period, tok::arrow); }

} // namespace

void noteMissingKeyword(const Diagnostic &Info, MissingKeywords &Into) {
  // In `a + T::f<N>(x)` the name is an operand of the `+`, and Clang only finds that it is not called.
  const bool IsUncalled = Info.getNumRanges() && (Info.getID() == diag::err_ovl_unresolvable ||
                                                  Info.getID() == diag::err_bound_member_function);
  if ((!IsUncalled && Info.getID() != diag::err_template_kw_missing) || !Info.hasSourceManager())
    return;
  SmallString<128> Message;
  Info.FormatDiagnostic(Message);
  const SourceManager &Sources = Info.getSourceManager();
  LangOptions Language;
  Language.CPlusPlus = true;
  const auto After = [&](const Token &Each) { return Lexer::findNextToken(Each.getLocation(), Sources, Language); };
  // Clang points at the name, or at the start of its qualifier.
  const SourceLocation Start = Sources.getSpellingLoc(IsUncalled ? Info.getRange(0).getEnd() : Info.getLocation());
  std::optional<Token> Last = Lexer::findPreviousToken(Start, Sources, Language, /*IncludeComments=*/false);
  while (Last) {
    const std::optional<Token> Name = After(*Last), Next = Name ? After(*Name) : std::nullopt;
    if (!Next || Name->isOneOf(tok::eof, tok::semi))
      return;
    if (leadsToMember(*Last) && Name->is(tok::raw_identifier) && Next->is(tok::less) &&
        (IsUncalled || Message.ends_with(("'" + Name->getRawIdentifier() + "'").str()))) {
      Into.insert(placeOf(Sources, Last->getLocation()));
      return;
    }
    Last = IsUncalled ? std::nullopt : Name;
  }
}

void supplyKeywords(Preprocessor &Macros, MissingKeywords Places) {
  if (Places.empty())
    return;
  Macros.setTokenWatcher([&Macros, Places = std::move(Places)](const Token &Last) {
    const SourceManager &Sources = Macros.getSourceManager();
    if (!leadsToMember(Last) || !Places.contains(placeOf(Sources, Last.getLocation())))
      return;
    auto Keyword = std::make_unique<Token[]>(1);
    Keyword[0] = Last;
    Keyword[0].setKind(tok::kw_template);
    Keyword[0].setIdentifierInfo(Macros.getIdentifierInfo("template"));
    Macros.EnterTokenStream(std::move(Keyword), 1, /*DisableMacroExpansion=*/true, /*IsReinject=*/false);
  });
}

void preparePreprocessor(Preprocessor &Macros, bool AsNvcc, OriginalTexts *Originals) {
  if (AsNvcc) {
    Macros.addPPCallbacks(std::make_unique<NvccMacro>(Macros));
    Macros.addPPCallbacks(std::make_unique<Joiner>(Macros, Originals));
  }
  Macros.addPPCallbacks(std::make_unique<ArchWatch>(Macros));
}

bool hasTestedArch(Preprocessor &Macros) { return Macros.isMacroDefined(ArchMark); }

bool isHarmlessUnderNvcc(const Diagnostic &Info) {
  // nvcc takes `%laneid` in an asm statement for `%%laneid`.
  if (Info.getID() == diag::err_asm_invalid_escape)
    return true;
  // Clang goes on as if the keyword were there.
  if (Info.getID() == diag::err_missing_dependent_template_keyword)
    return true;
  // Clang misses the definition of a variable that Unconstructed has been at.
  constexpr unsigned Undefined[] = {diag::warn_undefined_internal, diag::err_undefined_internal_type,
                                    diag::ext_undefined_internal_type};
  if (!is_contained(Undefined, Info.getID()) || Info.getArgKind(1) != DiagnosticsEngine::ak_nameddecl)
    return false;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<const NamedDecl *>(Info.getRawArg(1))->hasAttr<CUDASharedAttr>();
}

bool CudaConsumer::shouldSkipFunctionBody(Decl *Function) {
  // With relocatable code one kernel can launch another, and so instantiate it.
  if (const FunctionDecl *Kernel = Function->getAsFunction(); Kernel && Kernel->hasAttr<CUDAGlobalAttr>())
    return !Only.empty() && !Only.contains(Kernel->getNameAsString()) &&
           !Kernel->getASTContext().getLangOpts().GPURelocatableDeviceCode;
  return !Function->isTemplated() && !Function->hasAttr<CUDADeviceAttr>() &&
         Function->getASTContext().getSourceManager().isInSystemHeader(Function->getLocation());
}

} // namespace memlift
