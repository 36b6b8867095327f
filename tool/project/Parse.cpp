#include "tool/project/Parse.h"

#include "rules/analysis/Printer.h"
#include "rules/analysis/Program.h"
#include "rules/model/Names.h"
#include "support/Paths.h"
#include "tool/cache/Cache.h"
#include "tool/project/Compile.h"
#include "tool/project/Dialect.h"
#include "tool/verify/Check.h"
#include "tool/verify/ExpectedLaunches.h"

#include "clang/AST/Mangle.h"
#include "clang/Basic/DiagnosticLex.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Options/OptionUtils.h"
#include "clang/Tooling/Tooling.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/Support/VirtualFileSystem.h"

using namespace llvm;
using namespace clang;

namespace memlift {
namespace {

/// Stands in for Clang's header of texture and surface instructions, which takes a fifth of a small file's parse. To
/// the rules each of those is a step that may do anything, and so is a call of a function with no body.
constexpr StringRef TextureIntrinsics = R"(
template <class __T, class... __Rest> __device__ __T __memlift_texel(__Rest...);
template <class __T, class... __Rest> __device__ void __nv_tex_surf_handler(const char *, __T *__to, __Rest... __rest) {
  *__to = __memlift_texel<__T>(__rest...);
}
)";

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
    if (Build.Kind == Command::Driver::Nvcc)
      noteMissingKeyword(Info, Missing);
    if (Info.getID() == diag::err_pp_file_not_found)
      Errors.back().Notes.push_back({{},
                                     Build.Lone ? "give the build's flags with `-p BUILD_FOLDER`, or after `--`"
                                                : "if the build generates this header, build the project first"});
    if (Message.str().contains("in namespace 'memlift'"))
      Errors.back().Notes.push_back({{}, "`memlift fix` adds the parts of memlift.cuh that your code names"});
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
  MissingKeywords Missing;
  bool Fatal = false;

private:
  bool isHarmless(const Diagnostic &Info) const {
    return Build.Kind == Command::Driver::Nvcc && isHarmlessUnderNvcc(Info);
  }

  static constexpr size_t MaxNotes = 3;
  const Command &Build;
  bool InError = false;
};

class PreprocessorLog : public PPCallbacks {
public:
  PreprocessorLog(Preprocessor &Macros, Unit &Result, std::vector<SourceRange> &Skipped)
      : Macros(Macros), Result(Result), Skipped(Skipped) {}

  void SourceRangeSkipped(SourceRange Text, SourceLocation) override {
    if (!Macros.getSourceManager().isInSystemHeader(Text.getBegin()))
      Skipped.push_back(Text);
  }

  void MacroExpands(const Token &Name, const MacroDefinition &Macro, SourceRange, const MacroArgs *) override {
    if (Macro.getMacroInfo()->isBuiltinMacro() && is_contained(cache::TimeMacros, Name.getIdentifierInfo()->getName()))
      cache::noteUnrepeatable();
  }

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

private:
  Preprocessor &Macros;
  Unit &Result;
  std::vector<SourceRange> &Skipped;
};

/// Clang frees the AST when the source file ends, which this puts off.
class LastingAction : public ASTFrontendAction {
public:
  explicit LastingAction(Unit &Result) : Result(Result) {}
  ~LastingAction() override {
    if (HasRun)
      ASTFrontendAction::EndSourceFile();
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler, StringRef) override {
    Preprocessor &Macros = Compiler.getPreprocessor();
    Macros.addPPCallbacks(std::make_unique<PreprocessorLog>(Macros, Result, Skipped));
    preparePreprocessor(Macros, Result.Build.Kind == Command::Driver::Nvcc, &Originals);
    supplyKeywords(Macros, Supplied);
    Compiler.getDiagnosticOpts().ShowCarets = false; // Or Clang prints its own count of errors.
    Compiler.getFrontendOpts().SkipFunctionBodies = true;
    return std::make_unique<CudaConsumer>(Result.OnlyKernels);
  }
  void EndSourceFile() override { HasRun = true; }

  bool HasRun = false;
  std::vector<SourceRange> Skipped;
  OriginalTexts Originals;
  MissingKeywords Supplied;

private:
  Unit &Result;
};

} // namespace

class Parse::Frontend : public tooling::ToolAction {
public:
  Frontend(const Unit &Start, FileTexts Edited)
      : Result{Start.Build, Start.Tools, Start.Arch, Start.Reads, Start.OnlyKernels}, Edited(std::move(Edited)) {}

  Error run() {
    const IntrusiveRefCntPtr<vfs::FileSystem> Real = cache::recorded(vfs::createPhysicalFileSystem());
    auto Declarations = makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();
    Declarations->addFile(NvccDeclarationsPath, 0, MemoryBuffer::getMemBuffer(nvccDeclarations()));
    const std::string ClangHeaders = GetResourcesPath(clangPath()) + "/include/";
    Declarations->addFile(ClangHeaders + "__clang_cuda_texture_intrinsics.h", 0,
                          MemoryBuffer::getMemBuffer(TextureIntrinsics));
    // Clang's CUDA wrapper includes "cuda.h", and would otherwise find a project's own header of that name.
    for (const std::string &Folder : Result.Tools.Includes)
      if (Real->exists(Folder + "/cuda.h"))
        Declarations->addFile(ClangHeaders + "cuda.h", 0,
                              MemoryBuffer::getMemBufferCopy("#include \"" + Folder + "/cuda.h\"\n"));
    auto Disk = makeIntrusiveRefCnt<vfs::OverlayFileSystem>(Real);
    Disk->pushOverlay(Declarations);
    if (std::error_code Failure = Disk->setCurrentWorkingDirectory(Result.Build.Directory))
      return createFileError(Result.Build.Directory, Failure);
    auto Files = makeIntrusiveRefCnt<FileManager>(FileSystemOptions(), Disk);

    std::vector<std::string> Words = clangArguments(Result.Build, Result.Tools, Result.Arch);
    append_values(Words, "-w", "-fno-spell-checking", absolutePath(Result.Build.Directory, Result.Build.Source));
    tooling::ToolInvocation Driver(std::move(Words), this, Files.get(), std::make_shared<PCHContainerOperations>());
    Driver.setDiagnosticConsumer(&Log);
    Driver.run(); // Its errors are in the log.
    Log.Fatal |= !Action.HasRun;
    if (!Log.Fatal)
      listKernels(*Compiler->getASTContext().getTranslationUnitDecl());
    return Error::success();
  }

  const std::optional<std::multiset<std::string>> &emitted() {
    if (!std::exchange(HasCompiled, true))
      Emitted = expectedToOptional(emittedKernels(Result));
    return Emitted;
  }

  const LaunchSource &expectedLaunches() {
    if (!Launches)
      Launches = readExpectedLaunches(Compiler->getASTContext(), Compiler->getPreprocessor());
    return Launches;
  }

  Location locate(SourceLocation Place) const { return Log.locate(Compiler->getSourceManager(), Place); }

  /// As the user wrote it.
  std::string textOf(FileEntryRef File) const {
    const auto Changed = Action.Originals.find(File);
    return Changed != Action.Originals.end()
               ? Changed->second
               : Compiler->getSourceManager().getMemoryBufferForFileOrFake(File).getBuffer().str();
  }

  std::map<std::string, KernelUses> kernelUses() const {
    ASTContext &Context = Compiler->getASTContext();
    const auto Launched = readHostUses(Context);
    ASTNameGenerator Symbols(Context);
    std::map<std::string, KernelUses> All;
    for (const auto &[Function, Defined] : Definitions) {
      const FunctionDecl *Pattern = Function->getTemplateInstantiationPattern();
      const FunctionDecl &Written = Pattern ? *Pattern : *Function;
      KernelUses &Own = All[Symbols.getName(Function)];
      Own = {Defined, nameOffset(Written), Launched.lookup(Function->getCanonicalDecl()),
             Function->isExternallyVisible()};
      // An error can hide a launch too.
      if (Own.Host.Launches.empty() || !Log.Errors.empty() || mayBeUsedUnseen(Written, Defined))
        Own.Host.Launches.emplace_back();
    }
    return All;
  }

  Unit Result;
  FileTexts Edited;
  ErrorLog Log{Result.Build};
  std::unique_ptr<CompilerInstance> Compiler;
  LastingAction Action{Result};              ///< After Compiler, which it needs to end.
  std::multiset<std::string> Instantiations; ///< Unqualified names, with the kernels that are not templates.
  std::map<std::string, Location> Templates;

private:
  std::optional<unsigned> nameOffset(const FunctionDecl &Kernel) const {
    const SourceLocation Name =
        Kernel.getQualifierLoc() ? Kernel.getQualifierLoc().getBeginLoc() : Kernel.getLocation();
    return Name.isFileID() ? std::optional(Compiler->getSourceManager().getFileOffset(Name)) : std::nullopt;
  }

  /// Whether a header offers it to other sources, or text that an `#if` leaves out names it.
  bool mayBeUsedUnseen(const FunctionDecl &Kernel, const KernelDefinition &Defined) const {
    const SourceManager &Sources = Compiler->getSourceManager();
    const auto IsElsewhere = [&](const FunctionDecl *Other) {
      return locate(Other->getLocation()).File != Defined.File;
    };
    const auto NamesIt = [&](SourceRange Text) {
      return containsWord(Lexer::getSourceText(CharSourceRange::getCharRange(Text), Sources, Compiler->getLangOpts()),
                          Defined.Name);
    };
    return (Kernel.isExternallyVisible() && any_of(Kernel.redecls(), IsElsewhere)) || any_of(Action.Skipped, NamesIt);
  }

  bool runInvocation(std::shared_ptr<CompilerInvocation> Invocation, FileManager *Files,
                     std::shared_ptr<PCHContainerOperations> Containers, DiagnosticConsumer *Consumer) override {
    // Unlike an overlay on the file system, this holds however an include spells the file's path.
    for (const auto &[File, Text] : Edited)
      Invocation->getPreprocessorOpts().addRemappedFile(File, MemoryBuffer::getMemBuffer(Text, File).release());
    if (Edited.contains(ImpliedHeaderPath.str()))
      Invocation->getPreprocessorOpts().Includes.push_back(ImpliedHeaderPath.str());
    Compiler = std::make_unique<CompilerInstance>(std::move(Invocation), std::move(Containers));
    Compiler->setVirtualFileSystem(Files->getVirtualFileSystemPtr());
    Compiler->setFileManager(Files);
    Compiler->createDiagnostics(Consumer, /*ShouldOwnClient=*/false);
    // Or a file would be mapped, and change under the AST when the user saves it.
    Compiler->setSourceManager(
        makeIntrusiveRefCnt<SourceManager>(Compiler->getDiagnostics(), *Files, /*UserFilesAreVolatile=*/true));
    return Compiler->ExecuteAction(Action);
  }

  void listKernels(const DeclContext &Scope) {
    const SourceManager &Sources = Compiler->getSourceManager();
    auto Add = [&](const FunctionDecl *Function) {
      if (!Function->hasAttr<CUDAGlobalAttr>() || !Function->doesThisDeclarationHaveABody())
        return;
      Location Where = locate(Function->getBody()->getBeginLoc());
      Definitions.emplace_back(Function, KernelDefinition{Function->getNameAsString(), Where.File, Where.Offset});
      Result.Kernels.insert(Definitions.back().second);
      Instantiations.insert(Function->getNameAsString());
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
        Templates[Template->getNameAsString()] = locate(Template->getLocation());
      } else if (isa<NamespaceDecl, LinkageSpecDecl, CXXRecordDecl>(Member)) {
        listKernels(*cast<DeclContext>(Member));
      }
    }
  }

  std::vector<std::pair<const FunctionDecl *, KernelDefinition>> Definitions;
  LaunchSource Launches;
  bool HasCompiled = false;
  std::optional<std::multiset<std::string>> Emitted;
};

Parse::Parse(std::unique_ptr<Frontend> Clang) : Clang(std::move(Clang)) {}
Parse::~Parse() = default;

Expected<std::unique_ptr<Parse>> Parse::of(const Unit &Start, const FileTexts &Edited) {
  // An error hides those in the templates that its statement would have instantiated.
  for (MissingKeywords Supplied;;) {
    auto Clang = std::make_unique<Frontend>(Start, Edited);
    Clang->Action.Supplied = Supplied;
    if (Error Failure = Clang->run())
      return Failure;
    if (!set_union(Supplied, Clang->Log.Missing))
      return std::unique_ptr<Parse>(new Parse(std::move(Clang)));
  }
}

const Unit &Parse::unit() const { return Clang->Result; }
ArrayRef<Problem> Parse::errors() const { return Clang->Log.Errors; }
bool Parse::isFatal() const { return Clang->Log.Fatal; }
bool Parse::compiles() { return !isFatal() && (errors().empty() || Clang->emitted()); }

bool Parse::testsArch() const { return !isFatal() && hasTestedArch(Clang->Compiler->getPreprocessor()); }

std::vector<std::pair<Location, Location>> Parse::skippedText() const {
  std::vector<std::pair<Location, Location>> Ranges;
  for (const SourceRange Text : Clang->Action.Skipped)
    if (!isFatal())
      Ranges.emplace_back(Clang->locate(Text.getBegin()), Clang->locate(Text.getEnd()));
  return Ranges;
}

const LaunchSource &Parse::expectedLaunches() { return Clang->expectedLaunches(); }

std::vector<BrokenKernel> Parse::plan(const PlanOptions &Options, Unit &Into, const LaunchSource &Launches) {
  if (isFatal())
    return {};
  Plan Planned = memlift::plan(Clang->Compiler->getASTContext(), Options, Clang->Log.Places,
                               Launches ? Launches : expectedLaunches());
  SourceManager &Sources = Clang->Compiler->getSourceManager();
  for (Finding &Found : Planned.Findings) {
    if (!unit().reads(Found.Where.File))
      continue;
    for (const Edit &Change : Found.Edits) {
      OptionalFileEntryRef File = Sources.getFileManager().getOptionalFileRef(Change.File);
      if (File && unit().reads(Change.File) && !Into.Sources.contains(Change.File))
        Into.Sources[Change.File] = Clang->textOf(*File);
    }
    Into.Findings.push_back(std::move(Found));
  }
  return std::move(Planned.Broken);
}

void Parse::forEachKernel(function_ref<void(Kernel &)> Visit) {
  Program Kernels(Clang->Compiler->getASTContext(), Clang->Log.Places, unit().Tools.RestrictsParameters, {},
                  Clang->expectedLaunches());
  Kernels.forEachFamily([&](ArrayRef<Kernel *> Family) {
    for (Kernel *Each : Family)
      Visit(*Each);
  });
}

void Parse::printModels(StringRef Name, raw_ostream &Out) {
  if (!isFatal())
    forEachKernel([&](Kernel &Each) {
      if (isSelectedBy(Each.Model.kernel(), Name))
        printKernel(Each, Out);
    });
}

void Parse::catalogue(Unit &Into) {
  if (isFatal())
    return;
  Into.Catalogue = catalogueKernels(Clang->Compiler->getASTContext(), Clang->Compiler->getPreprocessor(),
                                    unit().Tools.RestrictsParameters);
  Into.Meant = meaningsIn(Into.Sources);
  Into.Uses = Clang->kernelUses();
}

Meanings Parse::meaningsIn(const FileTexts &Files) {
  return readMeanings(Clang->Compiler->getASTContext(), [&](const std::string &File) { return Files.contains(File); });
}

std::vector<BrokenKernel> Parse::hiddenKernels() {
  std::vector<BrokenKernel> Hidden;
  if (!errors().empty() && compiles())
    for (const auto &[Name, Where] : Clang->Templates)
      if (Clang->emitted()->count(Name) > Clang->Instantiations.count(Name))
        Hidden.push_back({Name, Where});
  return Hidden;
}

Error ParseCache::with(const Unit &Start, const FileTexts &Edited, function_ref<Error(Parse &)> Use) {
  const auto Wanted = std::tie(Start.Build, Start.Arch, Start.OnlyKernels, Edited);
  decltype(Idle) Own; // Whatever it holds in the end is freed outside the lock.
  std::unique_lock Held(Lock);
  if (auto Found = find_if(Idle, [&](const Kept &Each) { return Each.Key == Wanted; }); Found != Idle.end())
    Own.splice(Own.end(), Idle, Found);
  else
    Own.emplace_back().Key = Wanted;
  Held.unlock();
  Kept &Mine = Own.front();
  std::optional<cache::Recording> Into(std::in_place, cache::isOpen() ? &Mine.Read : nullptr);
  if (Error Failure = Mine.Parsed ? Error::success() : Parse::of(Start, Edited).moveInto(Mine.Parsed))
    return Failure;
  Error Outcome = Use(*Mine.Parsed);
  Into.reset();

  Held.lock();
  Idle.splice(Idle.begin(), Own);
  if (Idle.size() > Capacity)
    Own.splice(Own.end(), Idle, std::prev(Idle.end()));
  return Outcome;
}

const std::set<std::string> &ParseCache::filesOf(const Command &Build) {
  std::lock_guard Held(Lock);
  auto [Known, New] = Scanned.try_emplace(Build);
  if (New)
    Known->second = Scan.filesOf(Build);
  return Known->second;
}

} // namespace memlift
