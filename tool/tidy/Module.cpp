#include "tool/tidy/Module.h"

#include "tool/tidy/Frontend.h"

#include "clang-tidy/ClangTidyCheck.h"
#include "clang-tidy/ClangTidyModule.h"

using namespace llvm;
using namespace clang;
using namespace clang::tidy;

namespace memlift {
namespace {

/// Advice has plain places, because it may come from a second parse.
SourceLocation placeOf(const Location &Where, SourceManager &Sources) {
  const OptionalFileEntryRef File = Sources.getFileManager().getOptionalFileRef(Where.File);
  if (!File)
    return {};
  const bool IsMain = Sources.getFileEntryForID(Sources.getMainFileID()) == &File->getFileEntry();
  return Sources.getComposedLoc(IsMain ? Sources.getMainFileID() : Sources.getOrCreateFileID(*File, SrcMgr::C_User),
                                Where.Offset);
}

class RuleCheck : public ClangTidyCheck {
public:
  RuleCheck(StringRef Name, ClangTidyContext *Context) : ClangTidyCheck(Name, Context), Rule(Name), Tidy(*Context) {
    if (StringSet<> *Known = Tidy.getOptionsCollector())
      Known->insert_range(configurationKeys());
  }

  bool isLanguageVersionSupported(const LangOptions &Language) const override { return Language.CUDA && !Language.HIP; }

  void storeOptions(ClangTidyOptions::OptionMap &Stored) override {
    for (const auto &[Key, Value] : optionValues(Tidy.getOptions().CheckOptions))
      Stored[Key] = StringRef(Value);
  }

  /// The first rule that is enabled plans for all, and reports under each one's name.
  void registerMatchers(ast_matchers::MatchFinder *Finder) override {
    if (enabledRules().front() == Rule)
      Finder->addMatcher(ast_matchers::translationUnitDecl(), this);
  }

  void check(const ast_matchers::MatchFinder::MatchResult &Result) override { Parsed = Result.Context; }

  // Planning widens the traversal scope, which has to wait until the matchers are done with it.
  void onEndOfTranslationUnit() override {
    if (!Parsed)
      return;
    SourceManager &Sources = Parsed->getSourceManager();
    Expected<Configuration> Asked = readConfiguration(optionValues(Tidy.getOptions().CheckOptions));
    if (!Asked)
      return giveUp(Asked.takeError());
    Asked->Planning.Rules = enabledRules();
    const Audience For{Tidy.areDiagsSelfContained(), [&](const Location &Where) { return passesLineFilter(Where); }};
    std::vector<Advice> All;
    withDeviceSide(*Parsed, Asked->Arch, [&](const DeviceSide &Unit) {
      if (Error Failure = advise(Unit, *Asked, For).moveInto(All))
        giveUp(std::move(Failure));
    });
    for (const Advice &Each : All)
      report(Each, Sources);
  }

private:
  void giveUp(Error Cause) {
    const SourceManager &Sources = Parsed->getSourceManager();
    // clangd drops a diagnostic that has no place.
    diag(Sources.getLocForStartOfFile(Sources.getMainFileID()), "memlift does not run: %0")
        << toString(std::move(Cause));
  }

  std::vector<std::string> enabledRules() const {
    std::vector<std::string> Rules;
    for (const StringRef Name : ruleNames())
      if (Name == Rule || Tidy.isCheckEnabled(Name))
        Rules.push_back(Name.str());
    return Rules;
  }

  /// One finding's fix brings the include for all, so it has to be one that clang-tidy will keep.
  bool passesLineFilter(const Location &Where) const {
    const std::vector<FileFilter> &Filters = Tidy.getGlobalOptions().LineFilter;
    const auto Own = find_if(Filters, [&](const FileFilter &Each) { return Where.File.ends_with(Each.Name); });
    if (Own == Filters.end())
      return Filters.empty();
    return Own->LineRanges.empty() || any_of(Own->LineRanges, [&](FileFilter::LineRange Lines) {
             return Lines.first <= Where.Line && Where.Line <= Lines.second;
           });
  }

  void report(const Advice &Given, SourceManager &Sources) {
    // File locations, unlike the AST's own, are in no macro: clangd would drop a fix that starts at `__shared__`.
    std::vector<FixItHint> Hints;
    for (const Edit &Change : Given.Edits) {
      const SourceLocation Begin = Sources.getComposedLoc(Sources.getMainFileID(), Change.Offset);
      Hints.push_back(FixItHint::CreateReplacement(
          CharSourceRange::getCharRange(Begin, Begin.getLocWithOffset(Change.Length)), Change.Text));
    }
    const auto Say = [&](const Location &Where, DiagnosticIDs::Level Level, StringRef Message,
                         ArrayRef<FixItHint> Fix = {}) {
      Tidy.diag(Given.Rule, placeOf(Where, Sources), "%0", Level) << Message << Fix;
    };
    // `--fix` takes only the warning's own edits, whereas clangd titles a quick fix with the note that has them.
    const bool OnNote = Tidy.areDiagsSelfContained() && !Hints.empty();
    Say(Given.Where, Given.Missed ? DiagnosticIDs::Remark : DiagnosticIDs::Warning, Given.Message,
        OnNote ? ArrayRef<FixItHint>() : ArrayRef(Hints));
    for (const Note &Each : Given.Notes)
      Say(Each.Where, DiagnosticIDs::Note, Each.Message);
    if (OnNote)
      Say(Given.Where, DiagnosticIDs::Note,
          "apply " + Given.Rule + " (not yet checked: `memlift verify --against` compares it with the old file)",
          Hints);
  }

  std::string Rule;
  ClangTidyContext &Tidy;
  ASTContext *Parsed = nullptr;
};

class Module : public ClangTidyModule {
public:
  void addCheckFactories(ClangTidyCheckFactories &Factories) override {
    for (const StringRef Rule : ruleNames())
      Factories.registerCheck<RuleCheck>(Rule);
  }
};

} // namespace

void registerChecks(StringRef Prefix) {
  joinFrontend(Prefix);
  static const ClangTidyModuleRegistry::Add<Module> Entry("memlift-module", "Asynchronous copies and stores in CUDA");
}

} // namespace memlift
