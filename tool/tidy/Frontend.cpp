#include "tool/tidy/Frontend.h"

#include "support/Paths.h"
#include "tool/project/Dialect.h"
#include "tool/tidy/Includers.h"

#include "clang/Basic/OffloadArch.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Sema/Sema.h"

using namespace llvm;
using namespace clang;

namespace memlift {
namespace {

StringRef macroFor(Remark Kind) {
  static constexpr StringRef Names[] = {"__MEMLIFT_UNREADABLE", "__MEMLIFT_DOUBT",   "__MEMLIFT_PROLOGUE",
                                        "__MEMLIFT_INCLUDER",   "__MEMLIFT_ARCH",    "__MEMLIFT_MACHINE",
                                        "__MEMLIFT_TARGETS",    "__MEMLIFT_RESTRICT"};
  return Names[int(Kind)];
}

StringRef valueOf(StringRef Macro, const CompilerInstance &Compiler) {
  for (const auto &[Definition, IsUndefinition] : reverse(Compiler.getPreprocessorOpts().Macros))
    if (auto [Name, Value] = StringRef(Definition).split('='); Name == Macro)
      return Value;
  return "";
}

std::string remarkIn(const CompilerInstance &Compiler, Remark Kind) {
  std::optional<json::Value> Text = expectedToOptional(json::parse(valueOf(macroFor(Kind), Compiler)));
  return Text ? Text->getAsString().value_or("").str() : "";
}

bool standsInForNvcc(const CompilerInstance &Compiler) {
  return any_of(Compiler.getPreprocessorOpts().Includes,
                [](StringRef File) { return sys::path::filename(File) == sys::path::filename(NvccDeclarationsPath); });
}

/// Stands between Clang and whoever shows its diagnostics.
class ErrorFilter : public DiagnosticConsumer {
public:
  explicit ErrorFilter(CompilerInstance &Compiler)
      : Compiler(Compiler), Next(*Compiler.getDiagnostics().getClient()), Owned(Compiler.getDiagnostics().takeClient()),
        ForNvcc(standsInForNvcc(Compiler)), InPreamble(Compiler.getPreprocessorOpts().GeneratePreamble) {}

  static ErrorFilter *of(const ASTContext &Context) {
    return dynamic_cast<ErrorFilter *>(Context.getDiagnostics().getClient());
  }

  void EndSourceFile() override { Next.EndSourceFile(); }
  void finish() override { Next.finish(); }

  void HandleDiagnostic(DiagnosticsEngine::Level Level, const Diagnostic &Info) override {
    if (Level != DiagnosticsEngine::Note)
      Latest = HasEnded ? Route::Show : routeOf(Level, Info);
    if (Latest == Route::Hold)
      Held.emplace_back(Level == DiagnosticsEngine::Note ? Held.back().first : enclosingTemplate(),
                        StoredDiagnostic(Level, Info));
    if (Latest == Route::Hold || Latest == Route::Ignore)
      return;
    if (Level >= DiagnosticsEngine::Error && Info.getID() < diag::DIAG_UPPER_LIMIT) {
      Damaged = true;
      Errors.push_back(Info.getLocation());
    }
    if (Latest == Route::Hide)
      return;
    DiagnosticConsumer::HandleDiagnostic(Level, Info);
    Next.HandleDiagnostic(Level, Info);
  }

  /// The preamble has been loaded, and has brought back whether it had errors.
  void beginParse() { Damaged |= Compiler.getDiagnostics().hasErrorOccurred(); }

  /// nvcc does not look into a template until it is instantiated, so an error in any other is only a warning.
  void endParse(const SmallPtrSetImpl<const FunctionDecl *> &Instantiated) {
    HasEnded = true;
    DiagnosticsEngine &Engine = Compiler.getDiagnostics();
    for (const auto &[Template, Each] : Held) {
      const bool Lenient = Each.getLevel() == DiagnosticsEngine::Error && !Instantiated.contains(Template);
      Engine.Report(StoredDiagnostic(Lenient ? DiagnosticsEngine::Warning : Each.getLevel(), Each.getID(),
                                     Each.getMessage(), Each.getLocation(), Each.getRanges(), Each.getFixIts()));
    }
    // A preamble remembers whether it had errors, which is all that the main file's parse learns of them.
    if (InPreamble && !Damaged)
      Engine.Reset(/*soft=*/true);
  }

  CompilerInstance &Compiler;
  std::vector<SourceLocation> Errors;
  bool isDamaged() const { return Damaged; }

private:
  enum class Route { Show, Hide, Hold, Ignore };

  Route routeOf(DiagnosticsEngine::Level Level, const Diagnostic &Info) const {
    if (Level == DiagnosticsEngine::Fatal)
      return Route::Show;
    if (ForNvcc && isHarmlessUnderNvcc(Info))
      return Route::Ignore;
    // clangd would not have looked into this body.
    if (InPreamble && Compiler.hasSema() && Compiler.getSema().getCurFunctionDecl(/*AllowLambda=*/true))
      return Route::Hide;
    return ForNvcc && Level == DiagnosticsEngine::Error && enclosingTemplate() ? Route::Hold : Route::Show;
  }

  const FunctionDecl *enclosingTemplate() const {
    if (!Compiler.hasSema() || Compiler.getSema().inTemplateInstantiation())
      return nullptr;
    const FunctionDecl *Function = Compiler.getSema().getCurFunctionDecl();
    return Function && Function->isTemplated() ? Function->getCanonicalDecl() : nullptr;
  }

  DiagnosticConsumer &Next;
  std::unique_ptr<DiagnosticConsumer> Owned;
  const bool ForNvcc, InPreamble;
  bool Damaged = false, HasEnded = false;
  Route Latest = Route::Show; ///< Notes follow their diagnostic.
  std::vector<std::pair<const FunctionDecl *, StoredDiagnostic>> Held;
};

class ParseObserver : public CudaConsumer {
public:
  explicit ParseObserver(CompilerInstance &Compiler)
      : InPreamble(Compiler.getPreprocessorOpts().GeneratePreamble),
        Unreadable(remarkIn(Compiler, Remark::Unreadable)) {}

  void Initialize(ASTContext &Context) override {
    ErrorFilter::of(Context)->beginParse();
    if (Unreadable.empty())
      return;
    DiagnosticsEngine &Engine = Context.getDiagnostics();
    const SourceManager &Sources = Context.getSourceManager();
    if (!InPreamble)
      Engine.Report(Sources.getLocForStartOfFile(Sources.getMainFileID()),
                    Engine.getCustomDiagID(DiagnosticsEngine::Error, "memlift cannot use this file's command: %0"))
          << Unreadable;
    Engine.setSuppressAllDiagnostics(true);
  }

  /// To the rules, a helper without its body may do anything. clangd's indexer can go on skipping what it likes.
  bool shouldSkipFunctionBody(Decl *Function) override {
    return !InPreamble || CudaConsumer::shouldSkipFunctionBody(Function);
  }

  void HandleCXXImplicitFunctionInstantiation(FunctionDecl *Function) override {
    if (const FunctionDecl *Pattern = Function->getTemplateInstantiationPattern(/*ForDefinition=*/false))
      Instantiated.insert(Pattern->getCanonicalDecl());
  }

  /// An explicit instantiation comes this way.
  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    for (Decl *Member : Group)
      if (auto *Function = dyn_cast<FunctionDecl>(Member))
        HandleCXXImplicitFunctionInstantiation(Function);
    return true;
  }

  void HandleTranslationUnit(ASTContext &Context) override {
    if (ErrorFilter *Filter = ErrorFilter::of(Context))
      Filter->endParse(Instantiated);
  }

private:
  const bool InPreamble;
  const std::string Unreadable;
  SmallPtrSet<const FunctionDecl *, 16> Instantiated;
};

/// clang-tidy has read the flags after `--` before it loads a module, so they cannot be translated. With them alone,
/// Clang misses CUDA 13's folder for libcu++, and functions that nvcc declares, and even cooperative groups fail.
void completeToolkit(CompilerInstance &Compiler, StringRef Declarations) {
  if (!is_contained(Compiler.getPreprocessorOpts().Includes, "__clang_cuda_runtime_wrapper.h"))
    return; // Under -nocudainc.
  Preprocessor &Macros = Compiler.getPreprocessor();
  HeaderSearch &Search = Macros.getHeaderSearchInfo();
  for (const HeaderSearchOptions::Entry &Folder : Compiler.getHeaderSearchOpts().UserEntries)
    if (const OptionalDirectoryEntryRef Below =
            Compiler.getFileManager().getOptionalDirectoryRef(Folder.Path + "/cccl"))
      Search.AddSystemSearchPath(DirectoryLookup(*Below, SrcMgr::C_System, /*isFramework=*/false));
  if (!Compiler.getPreprocessorOpts().ImplicitPCHInclude.empty())
    return;
  std::string Opening = Macros.getPredefines() + "#define _CG_CLUSTER_INTRINSICS_AVAILABLE 1\n";
  if (!standsInForNvcc(Compiler) && sys::fs::exists(Declarations))
    Opening += ("#include \"" + Declarations + "\"\n").str();
  Macros.setPredefines(std::move(Opening));
}

class Plugin : public PluginASTAction {
public:
  static inline StringRef Declarations; ///< It is set while static objects are still being made.

  ActionType getActionType() override { return AddBeforeMainAction; }

  bool ParseArgs(const CompilerInstance &Compiler, const std::vector<std::string> &) override {
    return Compiler.getLangOpts().CUDA && !Compiler.getLangOpts().HIP;
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler, StringRef) override {
    Preprocessor &Macros = Compiler.getPreprocessor();
    preparePreprocessor(Macros, standsInForNvcc(Compiler));
    if (valueOf(TranslatedMacro, Compiler).empty())
      completeToolkit(Compiler, Declarations);
    if (Compiler.getPreprocessorOpts().ImplicitPCHInclude.empty()) // Or the preamble has it.
      Macros.setPredefines(Macros.getPredefines() + remarkIn(Compiler, Remark::Prologue));
    Compiler.getDiagnostics().setClient(new ErrorFilter(Compiler));
    return std::make_unique<ParseObserver>(Compiler);
  }
};

using ParseUse = function_ref<void(const ErrorFilter &)>;

class SecondParse : public ASTFrontendAction {
public:
  explicit SecondParse(ParseUse Use) : Use(Use) {}

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &, StringRef) override {
    return std::make_unique<CudaConsumer>();
  }

  void ExecuteAction() override {
    ASTFrontendAction::ExecuteAction();
    Use(*ErrorFilter::of(getCompilerInstance().getASTContext()));
  }

private:
  ParseUse Use;
};

/// That of a translated command, even if the user has since asked for the host pass.
std::optional<Target> translatedArch(const CompilerInstance &Compiler) {
  return Target::parse(remarkIn(Compiler, Remark::Arch));
}

/// Its number is 0 on the host pass.
Target parsedArch(const CompilerInstance &Compiler) {
  const Target Own = Target::parse(Compiler.getTargetOpts().CPU).value_or(Target{0});
  const Target Named = translatedArch(Compiler).value_or(Own);
  return Named.Number == Own.Number ? Named : Own;
}

/// The architectures of the command, with the macros that nvcc gives each alone.
std::map<Target, std::vector<std::string>> namedArchs(const CompilerInstance &Compiler) {
  std::map<Target, std::vector<std::string>> All;
  if (!valueOf(macroFor(Remark::Targets), Compiler).empty()) {
    const std::string Lines = remarkIn(Compiler, Remark::Targets);
    for (StringRef Line : split(Lines, '\n'))
      if (const std::optional<Target> Arch = Target::parse(Line.split(' ').first))
        All[*Arch] = splitWords(Line.split(' ').second);
    return All;
  }
  // Clang lists the numbers on the host pass too.
  const Target Parsed = parsedArch(Compiler);
  for (StringRef Item : split(valueOf("__CUDA_ARCH_LIST__", Compiler), ','))
    if (unsigned Number = 0; !Item.getAsInteger(10, Number))
      All[Number / 10 == Parsed.Number ? Parsed : Target{Number / 10}];
  All.erase(
      *Target::parse(OffloadArchToString(OffloadArch::CudaDefault))); // It names this one when the user names none.
  return All;
}

void takeMacrosOf(const Target &Arch, const CompilerInstance &First, PreprocessorOptions &Reading) {
  if (Arch == translatedArch(First).value_or(Arch))
    return;
  erase_if(Reading.Macros, [](const auto &Macro) { return !Macro.second && isTargetMacro(Macro.first); });
  std::map<Target, std::vector<std::string>> All = namedArchs(First);
  for (const std::string &Macro : All[Arch])
    Reading.addMacroDef(Macro);
  Reading.addMacroDef(flagFor(Remark::Arch, Arch.name()).substr(2));
}

/// The same command and text, for the device side of Arch and with no preamble.
/// With an Includer, that is the main file, and the text stands in for its header.
void parseAgain(CompilerInstance &First, const Target &Arch, StringRef Includer, ParseUse Use) {
  auto Invocation = std::make_shared<CompilerInvocation>(First.getInvocation());
  clang::TargetOptions &Machine = Invocation->getTargetOpts();
  FrontendOptions &Frontend = Invocation->getFrontendOpts();
  if (!First.getLangOpts().CUDAIsDevice) {
    std::swap(Machine.Triple, Frontend.AuxTriple);
    Machine.HostTriple = Frontend.AuxTriple;
    Machine.TuneCPU.clear();
    Machine.FeaturesAsWritten.clear();
    Invocation->getLangOpts().CUDAIsDevice = true;
  }
  Machine.CPU = Target{Arch.Number, Arch.Suffix == "f" ? "" : Arch.Suffix}.name();
  Machine.Features.clear();
  Machine.FeatureMap.clear();
  Frontend.SkipFunctionBodies = true;
  Frontend.DisableFree = false;
  Invocation->getDependencyOutputOpts() = {};
  Invocation->getDiagnosticOpts().ShowCarets = false; // Or Clang prints its own count of errors.

  PreprocessorOptions &Reading = Invocation->getPreprocessorOpts();
  for (const std::string &Patch : make_first_range(Reading.RemappedFileBuffers))
    erase(Reading.Includes, Patch);
  takeMacrosOf(Arch, First, Reading);
  Reading.ImplicitPCHInclude.clear();
  Reading.PrecompiledPreambleBytes = {0, false};
  Reading.UsePredefines = true;
  Reading.clearRemappedFiles();
  Reading.RetainRemappedFileBuffers = false;
  const SourceManager &Sources = First.getSourceManager();
  const StringRef File = Frontend.Inputs.front().getFile();
  Reading.addRemappedFile(
      File, MemoryBuffer::getMemBufferCopy(Sources.getBufferData(Sources.getMainFileID()), File).release());
  if (!Includer.empty()) {
    Frontend.Inputs = {FrontendInputFile(Includer, Frontend.Inputs.front().getKind())};
    erase_if(Reading.Macros, [](const auto &Macro) { return Macro.first.starts_with(macroFor(Remark::Prologue)); });
  }

  CompilerInstance Second(std::move(Invocation));
  Second.setVirtualFileSystem(First.getFileManager().getVirtualFileSystemPtr());
  Second.createDiagnostics(new IgnoringDiagConsumer);
  SecondParse Action(Use);
  Second.ExecuteAction(Action);
}

/// The newest, although Clang's own command for several is parsed for the first.
Target defaultArch(const CompilerInstance &Compiler) {
  if (const std::optional<Target> Named = translatedArch(Compiler))
    return *Named;
  auto All = to_vector_of<Target>(make_first_range(namedArchs(Compiler)));
  if (Compiler.getLangOpts().CUDAIsDevice &&
      Compiler.getTargetOpts().CPU != OffloadArchToString(OffloadArch::CudaDefault))
    All.push_back(parsedArch(Compiler));
  return All.empty() ? Target() : std::ranges::max(All);
}

std::string mainFileOf(const CompilerInstance &Compiler) {
  const SourceManager &Sources = Compiler.getSourceManager();
  return Sources.getFileManager().getCanonicalName(*Sources.getFileEntryRefForID(Sources.getMainFileID())).str();
}

DeviceSide deviceSideOf(const ErrorFilter &Parsed) {
  // An error anywhere can hide a launch, and with it an instantiation that the edit would break.
  const Target Arch = parsedArch(Parsed.Compiler);
  const std::string Machines(remarkIn(Parsed.Compiler, Remark::Machine));
  std::set<unsigned> Others;
  for (const StringRef Word : drop_begin(split(Machines, ' ')))
    if (unsigned Number = 0; to_integer(Word, Number))
      Others.insert(Number);
  return {.Context = Parsed.Compiler.getASTContext(),
          .Macros = Parsed.Compiler.getPreprocessor(),
          .Arch = Arch,
          .Machine = Target::parse(StringRef(Machines).split(' ').first).value_or(Arch).Number,
          .OtherMachines = std::move(Others),
          .RestrictParameters = !remarkIn(Parsed.Compiler, Remark::Restrict).empty(),
          .Errors = Parsed.Errors,
          .Doubt = Parsed.isDamaged() ? "Clang cannot parse all of this file and its headers" : ""};
}

/// What other builds of the main file have to do with its edits.
void addOtherBuilds(CompilerInstance &Compiler, DeviceSide &Unit) {
  if (Unit.Doubt.empty())
    Unit.Doubt = remarkIn(Compiler, Remark::Doubt);
  if (Unit.Doubt.empty()) { // There may be no database, or one that lacks the tests.
    const std::string File = mainFileOf(Compiler);
    if (Includers Near = Includers::beside(File); const Command *Other = Near.of(File))
      Unit.Doubt = includedBy(*Other);
  }
  auto Others = to_vector_of<Target>(make_first_range(namedArchs(Compiler)));
  erase(Others, parsedArch(Compiler));
  if (!Others.empty() && hasTestedArch(Compiler.getPreprocessor()))
    Unit.ForOtherArchs = [&Compiler, Others](DeviceSideUse Use) {
      for (const Target &Arch : Others)
        parseAgain(Compiler, Arch, "", [&](const ErrorFilter &Parsed) { Use(deviceSideOf(Parsed)); });
    };
}

/// A header by itself instantiates none of its kernel templates, and so would have no findings.
std::string instantiatorOf(const CompilerInstance &Compiler) {
  const SourceManager &Sources = Compiler.getSourceManager();
  const StringRef Text = Sources.getBufferData(Sources.getMainFileID());
  return Text.contains("template") && Text.contains("__global__") ? remarkIn(Compiler, Remark::Includer) : "";
}

} // namespace

void withDeviceSide(ASTContext &Parsed, StringRef Arch, DeviceSideUse Use) {
  const ErrorFilter *First = ErrorFilter::of(Parsed);
  if (!First || !remarkIn(First->Compiler, Remark::Unreadable).empty())
    return;
  const Target Wanted = Target::parse(Arch).value_or(defaultArch(First->Compiler));
  const std::string Includer = instantiatorOf(First->Compiler);
  const auto PlanOn = [&](const ErrorFilter &Device) {
    DeviceSide Unit = deviceSideOf(Device);
    if (Includer.empty())
      addOtherBuilds(Device.Compiler, Unit);
    else
      Unit.Header = mainFileOf(First->Compiler);
    Use(Unit);
  };
  // The host pass takes other branches, in the toolkit's headers too, so a plan made on it would be for other code.
  if (Includer.empty() && parsedArch(First->Compiler).Number == Wanted.Number)
    PlanOn(*First);
  else
    parseAgain(First->Compiler, Wanted, Includer, PlanOn);
}

std::string flagFor(Remark Kind, StringRef Text) {
  return formatv("-D{0}={1}", macroFor(Kind), json::Value(asUtf8(Text)));
}

std::vector<std::string> flagsFor(const Toolkit &Tools, const Target &Arch) {
  std::string Lines;
  for (const Target &Each : Tools.targets())
    Lines += Each.name() + " " + join(Tools.macrosOf(Each), " ") + "\n";
  std::string Machines = Tools.codeFor(Arch).Machine.name();
  for (const unsigned Other : Tools.otherMachines(Arch))
    Machines += " " + utostr(Other);
  return {flagFor(Remark::Arch, Arch.name()), flagFor(Remark::Machine, Machines), flagFor(Remark::Targets, Lines),
          flagFor(Remark::Restrict, Tools.RestrictsParameters ? "yes" : "")};
}

std::string installedDeclarations(StringRef Prefix) {
  return (Prefix + "/share/memlift/include/" + sys::path::filename(NvccDeclarationsPath)).str();
}

void joinFrontend(StringRef Prefix) {
  static const std::string Declarations = installedDeclarations(Prefix);
  Plugin::Declarations = Declarations;
  static const FrontendPluginRegistry::Add<Plugin> Entry("memlift", "Parses CUDA as memlift does");
}

} // namespace memlift
