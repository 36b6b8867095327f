#include "tool/project/Unit.h"

#include "tool/project/Compile.h"
#include "tool/project/Padding.h"
#include "tool/project/Paths.h"
#include "tool/project/Process.h"
#include "tool/project/Survey.h"
#include "tool/project/TidyConfig.h"
#include "tool/verify/Check.h"

#include "clang/Basic/DiagnosticAST.h"
#include "clang/Basic/DiagnosticLex.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Options/OptionUtils.h"
#include "clang/Tooling/Tooling.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/VirtualFileSystem.h"

using namespace llvm;
using namespace clang;

namespace memlift {
namespace {

constexpr size_t MaxErrorsShown = 20;

/// Keeps Clang's errors, with their notes.
class ErrorLog : public DiagnosticConsumer {
public:
  explicit ErrorLog(const Command &Build) : Build(Build) {}

  void HandleDiagnostic(DiagnosticsEngine::Level Level, const Diagnostic &Info) override {
    if (Level != DiagnosticsEngine::Note)
      InError = Level >= DiagnosticsEngine::Error && !isHarmless(Info);
    if (!InError)
      return;
    SmallString<128> Message;
    Info.FormatDiagnostic(Message);
    bool Placed = Info.getLocation().isValid() && Info.hasSourceManager();
    Location Where = Placed ? locate(Info.getSourceManager(), Info.getLocation()) : Location{Build.File};
    if (Level == DiagnosticsEngine::Note) {
      if (Errors.back().Notes.size() < MaxNotes)
        Errors.back().Notes.push_back({Where, Message.str().str()});
      return;
    }
    Errors.push_back({Where, Message.str().str()});
    if (Info.getID() == diag::err_pp_file_not_found)
      Errors.back().Notes.push_back({{},
                                     Build.Lone ? "give the build's flags with `-p BUILD_FOLDER`, or after `--`"
                                                : "if the build generates this header, build the project first"});
    Fatal |= Level == DiagnosticsEngine::Fatal || !Placed;
    if (Placed)
      Places.push_back(Info.getLocation());
  }

  Location locate(const SourceManager &Sources, SourceLocation Place) const {
    auto [ID, Offset] = Sources.getDecomposedLoc(Sources.getFileLoc(Place));
    OptionalFileEntryRef File = Sources.getFileEntryRefForID(ID);
    if (!File)
      return {Build.File};
    return {canonicalPath(absolutePath(Build.Directory, File->getName())), Sources.getLineNumber(ID, Offset),
            Sources.getColumnNumber(ID, Offset), Offset};
  }

  std::vector<Problem> Errors;
  std::vector<SourceLocation> Places;
  bool Fatal = false; ///< Clang reports nothing after such an error, so nothing in the AST can be trusted.

private:
  /// nvcc takes `%laneid` in an asm statement for `%%laneid`. Clang complains, but keeps the statement whole.
  bool isHarmless(const Diagnostic &Info) const {
    return Build.Kind == Command::Driver::Nvcc && Info.getID() == diag::err_asm_invalid_escape;
  }

  static constexpr size_t MaxNotes = 3;
  const Command &Build;
  bool InError = false;
};

class IncludeLog : public PPCallbacks {
public:
  IncludeLog(Preprocessor &Macros, Unit &Result) : Macros(Macros), Result(Result) {}

  void InclusionDirective(SourceLocation Hash, const Token &, StringRef Written, bool, CharSourceRange,
                          OptionalFileEntryRef File, StringRef, StringRef, const clang::Module *, bool,
                          SrcMgr::CharacteristicKind Kind) override {
    const SourceManager &Sources = Macros.getSourceManager();
    if (!File || SrcMgr::isSystem(Kind) || Written == NvccDeclarationsPath)
      return;
    std::string Spelled = absolutePath(Result.Build.Directory, File->getNameAsRequested());
    std::string Real = canonicalPath(Spelled);
    if (any_of(Result.Tools.Includes, [&](const std::string &Folder) { return isWithin(Folder, Real); }))
      return;
    Result.Reads[Real].insert(Spelled);
    if (OptionalFileEntryRef Includer = Sources.getFileEntryRefForID(Sources.getFileID(Hash)))
      if (Written.starts_with("/"))
        Result.AbsoluteIncluders.insert(canonicalPath(absolutePath(Result.Build.Directory, Includer->getName())));
  }

  /// The user's `#ifdef __NVCC__` has to go as it does in their build, whereas the toolkit's headers would answer the
  /// macro with builtins that only nvcc has.
  void FileChanged(SourceLocation Place, FileChangeReason, SrcMgr::CharacteristicKind Kind, FileID) override {
    if (Result.Build.Kind != Command::Driver::Nvcc)
      return;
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
  Unit &Result;
};

/// libcu++'s barriers are made to be `__shared__`. nvcc then neither constructs nor destroys them, whereas Clang
/// rejects a shared variable unless there is nothing to do for either.
class SharedBarriers : public ASTConsumer {
public:
  void HandleTagDeclDefinition(TagDecl *Tag) override {
    const auto *Class = dyn_cast<CXXRecordDecl>(Tag);
    if (!Class || !Class->getIdentifier() || !is_contained({"barrier", "pipeline_shared_state"}, Class->getName()) ||
        !StringRef(Class->getQualifiedNameAsString()).starts_with("cuda::"))
      return;
    for (CXXConstructorDecl *Constructor : Class->ctors())
      if (Constructor->isDefaultConstructor())
        Constructor->setTrivial(true);
    if (CXXDestructorDecl *Destructor = Class->getDestructor())
      Destructor->setTrivial(true);
  }
};

/// What tells whether Clang's errors have touched a kernel.
struct KernelCensus {
  std::vector<BrokenKernel> Broken;
  std::multiset<std::string> Instantiations; ///< Unqualified names, with the kernels that are not templates.
  std::map<std::string, Location> Templates;
};

class UnitAction : public ASTFrontendAction {
public:
  UnitAction(const ParseOptions &Options, const FileTexts &Edited, const ErrorLog &Log, Unit &Result,
             KernelCensus &Census)
      : Options(Options), Edited(Edited), Log(Log), Result(Result), Census(Census) {}

  /// Unlike an overlay on the file system, this holds however an include spells the file's path.
  bool BeginInvocation(CompilerInstance &Compiler) override {
    for (const auto &[File, Text] : Edited)
      Compiler.getPreprocessorOpts().addRemappedFile(File, MemoryBuffer::getMemBuffer(Text, File).release());
    return true;
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler, StringRef) override {
    Compiler.getPreprocessor().addPPCallbacks(std::make_unique<IncludeLog>(Compiler.getPreprocessor(), Result));
    Compiler.getDiagnosticOpts().ShowCarets = false; // Or Clang prints its own count of errors.
    return std::make_unique<SharedBarriers>();
  }

  void ExecuteAction() override {
    ASTFrontendAction::ExecuteAction();
    if (Log.Fatal)
      return;
    CompilerInstance &Compiler = getCompilerInstance();
    listKernels(*Compiler.getASTContext().getTranslationUnitDecl());
    if (Options.Plan) {
      Plan Planned = plan(Compiler.getASTContext(), Options.Planning, Log.Places);
      Census.Broken = std::move(Planned.Broken);
      keepFindings(std::move(Planned.Findings));
    }
    if (Options.Catalogue)
      Result.Catalogue = catalogueKernels(Compiler.getASTContext(), Compiler.getPreprocessor());
  }

private:
  void listKernels(const DeclContext &Scope) {
    const SourceManager &Sources = getCompilerInstance().getSourceManager();
    auto Add = [&](const FunctionDecl *Function) {
      if (!Function->hasAttr<CUDAGlobalAttr>() || !Function->doesThisDeclarationHaveABody())
        return;
      Location Where = Log.locate(Sources, Function->getBody()->getBeginLoc());
      Result.Kernels.insert({Function->getNameAsString(), Where.File, Where.Offset});
      Census.Instantiations.insert(Function->getNameAsString());
    };
    for (const Decl *Member : Scope.decls()) {
      if (Member->getLocation().isInvalid() || Sources.isInSystemHeader(Member->getLocation()))
        continue;
      if (const auto *Function = dyn_cast<FunctionDecl>(Member)) {
        if (!Function->getPrimaryTemplate()) // A specialisation is counted with its template.
          Add(Function);
      } else if (const auto *Template = dyn_cast<FunctionTemplateDecl>(Member)) {
        if (!Template->isThisDeclarationADefinition() || !Template->getTemplatedDecl()->hasAttr<CUDAGlobalAttr>())
          continue;
        for_each(Template->specializations(), Add);
        if (Options.Plan)
          Census.Templates[Template->getNameAsString()] = Log.locate(Sources, Template->getLocation());
      } else if (isa<NamespaceDecl, LinkageSpecDecl, CXXRecordDecl>(Member)) {
        listKernels(*cast<DeclContext>(Member));
      }
    }
  }

  void keepFindings(std::vector<Finding> Findings) {
    SourceManager &Sources = getCompilerInstance().getSourceManager();
    for (Finding &Found : Findings) {
      if (!Result.reads(Found.Where.File))
        continue;
      for (const Edit &Change : Found.Edits) {
        OptionalFileEntryRef File = Sources.getFileManager().getOptionalFileRef(Change.File);
        if (File && Result.reads(Change.File) && !Result.Sources.contains(Change.File))
          Result.Sources[Change.File] = Sources.getMemoryBufferForFileOrFake(*File).getBuffer();
      }
      Result.Findings.push_back(std::move(Found));
    }
  }

  const ParseOptions &Options;
  const FileTexts &Edited;
  const ErrorLog &Log;
  Unit &Result;
  KernelCensus &Census;
};

/// Edited stand in for the files on disk.
Error runClang(const ParseOptions &Options, const FileTexts &Edited, ErrorLog &Log, Unit &Result,
               KernelCensus &Census) {
  auto Declarations = makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();
  Declarations->addFile(NvccDeclarationsPath, 0, MemoryBuffer::getMemBuffer(nvccDeclarations()));
  // Clang's CUDA wrapper includes "cuda.h", and would otherwise find a project's own header of that name.
  for (const std::string &Folder : Result.Tools.Includes)
    if (sys::fs::exists(Folder + "/cuda.h"))
      Declarations->addFile(GetResourcesPath(MEMLIFT_CLANG) + "/include/cuda.h", 0,
                            MemoryBuffer::getMemBufferCopy("#include \"" + Folder + "/cuda.h\"\n"));
  auto Disk = makeIntrusiveRefCnt<vfs::OverlayFileSystem>(vfs::createPhysicalFileSystem());
  Disk->pushOverlay(Declarations);
  if (std::error_code Failure = Disk->setCurrentWorkingDirectory(Result.Build.Directory))
    return createFileError(Result.Build.Directory, Failure);
  auto Files = makeIntrusiveRefCnt<FileManager>(FileSystemOptions(), Disk);

  tooling::ToolInvocation Parse(clangArguments(Result.Build, Result.Tools, Result.Arch),
                                std::make_unique<UnitAction>(Options, Edited, Log, Result, Census), Files.get());
  Parse.setDiagnosticConsumer(&Log);
  Parse.run(); // Its errors are in the log.
  return Error::success();
}

/// An error in host code can hide a launch, and with it an instantiation that an edit would change unseen.
void breakHiddenKernels(const std::multiset<std::string> &Emitted, KernelCensus &Census, Unit &Result) {
  for (const auto &[Name, Where] : Census.Templates) {
    auto IsIt = [&](const auto &Item) { return plainName(Item.Kernel) == Name; };
    if (Emitted.count(Name) <= Census.Instantiations.count(Name) || any_of(Census.Broken, IsIt))
      continue;
    Census.Broken.push_back({Name, Where});
    erase_if(Result.Findings, IsIt);
  }
}

/// Clang rejects some code that nvcc accepts. Outside the kernels, that is no reason to stop.
void judgeErrors(ErrorLog &Log, KernelCensus Census, Unit &Result) {
  if (Log.Errors.empty())
    return;
  auto Emitted = Log.Fatal ? std::nullopt : expectedToOptional(emittedKernels(Result));
  Result.Compiles = Emitted.has_value();
  if (Emitted)
    breakHiddenKernels(*Emitted, Census, Result);
  if (Result.Compiles && Census.Broken.empty())
    return;

  size_t Hidden = Log.Errors.size() - std::min(Log.Errors.size(), MaxErrorsShown);
  Result.Errors.assign(Log.Errors.begin(), Log.Errors.end() - Hidden);
  if (Hidden)
    Result.Errors.back().Notes.push_back({{}, formatv("{0} more errors in this file are not shown", Hidden)});
  if (!Result.Compiles &&
      none_of(Result.Errors, [&](const Problem &Shown) { return Shown.Where.File == Result.Build.File; }))
    Result.Errors.push_back({{Result.Build.File}, "it does not parse, because of errors in what it includes"});
  for (const BrokenKernel &Kernel : Census.Broken)
    Result.Errors.push_back(
        {Kernel.Where,
         formatv("kernel '{0}' is left alone: Clang cannot parse it, its launch, or something that it uses{1}",
                 Kernel.Kernel, Result.Compiles ? ", although the build's compiler can" : "")});
}

/// The other rules move text that a padding edits, and their proofs depend on the tiles' layout and size.
Error planOnPaddedText(ParseOptions Options, size_t KnownErrors, Unit &Result) {
  erase(Options.Planning.Rules, PadTileRule);
  if (Options.Planning.Rules.empty() || none_of(Result.Findings, isPadding))
    return Error::success();
  Options.Catalogue = false;
  PaddedText Padded(Result.Findings, Result.Sources);
  Unit Again{Result.Build, Result.Tools, Result.Arch, Result.Reads};
  ErrorLog Log(Result.Build);
  KernelCensus Census;
  if (Error Failure = runClang(Options, Padded.files(), Log, Again, Census))
    return Failure;
  if (Log.Errors.size() > KnownErrors) {
    for (Finding &Found : make_filter_range(Result.Findings, isPadding))
      withdraw(Found, "with its tiles padded, the file does not parse: " + Log.Errors.back().Message);
    return Error::success();
  }
  Result.Sources.merge(Again.Sources);
  Padded.merge(std::move(Again.Findings), Result.Findings);
  return Error::success();
}

Error parseInto(Unit &Result, ParseOptions Options) {
  if (Error Failure = readFile(Result.Build.File).takeError())
    return Failure;
  if (Error Failure = askToolkit(Result.Build).moveInto(Result.Tools))
    return Failure;
  bool NamesTargets = Result.Build.has(Flag::Role::Target) && !Result.Tools.Targets.empty();
  Result.Arch = Options.Arch.value_or(NamesTargets ? Result.Tools.Targets.back() : Target());
  Options.Planning.Arch = Result.Arch.Number;
  if (Options.Planning.Rules.empty())
    Options.Planning.Rules = configuredRules(Result.Build.File);

  ErrorLog Log(Result.Build);
  KernelCensus Census;
  if (Error Failure = runClang(Options, {}, Log, Result, Census))
    return Failure;
  if (Error Failure = planOnPaddedText(Options, Log.Errors.size(), Result))
    return Failure;
  judgeErrors(Log, std::move(Census), Result);
  return Error::success();
}

} // namespace

Unit parseUnit(const Command &Build, const ParseOptions &Options) {
  Unit Result{Build};
  Result.Reads[Build.File].insert(absolutePath(Build.Directory, Build.Source));
  if (Error Failure = survivingCrashes([&] { return parseInto(Result, Options); })) {
    Result.Findings.clear();
    Result.Errors.push_back({{Build.File}, toString(std::move(Failure))});
    Result.Compiles = false;
  }
  return Result;
}

} // namespace memlift
