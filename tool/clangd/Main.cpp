// memlift-clangd: clangd's own libraries and main function, with memlift's checks linked in.
// clangd has no plugins and installs no headers, so the few calls that have to change are redirected by the linker.
// CMakeLists.txt passes `--wrap` for each symbol that a WRAP names.
#include "support/Paths.h"
#include "tool/project/Configuration.h"
#include "tool/project/Toolkit.h"
#include "tool/tidy/Database.h"
#include "tool/tidy/Module.h"

#include "clang-tidy/ClangTidyOptions.h"
#include "clang/Driver/CreateInvocationFromArgs.h"
#include "clang/Frontend/CompilerInvocation.h"
#include "clang/Options/OptionUtils.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;
using namespace clang;

namespace clang::clangd {

int clangdMain(int Count, char **Words);
struct PublishDiagnosticsParams;

class SymbolIndex {
public:
  virtual ~SymbolIndex() = default;
};

namespace remote {
/// The client of a remote index would bring gRPC with it.
std::unique_ptr<SymbolIndex> getClient(StringRef, StringRef) {
  errs() << "memlift-clangd has no client for a remote index\n";
  return nullptr;
}
} // namespace remote
} // namespace clang::clangd

namespace memlift {
namespace {

const std::string &prefix() {
  static const std::string Path =
      folderOf(folderOf(sys::fs::getMainExecutable("memlift-clangd", reinterpret_cast<void *>(&prefix))));
  return Path;
}

std::string pageOf(StringRef Rule) {
  return "file://" + percentEncoded((prefix() + "/share/doc/memlift/rules/" + Rule + ".md").str());
}

} // namespace

/// Declares Name, which clangd calls instead of Symbol, and NameOfClangd, which is the original.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WRAP(Symbol, Result, Name, ...)                                                                                \
  Result Name(__VA_ARGS__) asm("__wrap_" Symbol);                                                                      \
  Result Name##OfClangd(__VA_ARGS__) asm("__real_" Symbol)
// NOLINTEND(bugprone-macro-parentheses)

using Database = std::unique_ptr<tooling::CompilationDatabase>;
using TidyProvider = function_ref<void(tidy::ClangTidyOptions &, StringRef)>;

WRAP("_ZN5clang7tooling27inferMissingCompileCommandsESt10unique_ptrINS0_19CompilationDatabaseESt14default_deleteIS2_EE",
     Database, completeDatabase, Database);
Database completeDatabase(Database Listed) {
  return translating(completeDatabaseOfClangd(std::move(Listed)), prefix());
}

/// A file with no database gets its command from elsewhere, and only here do all commands pass.
WRAP("_ZN5clang16createInvocationEN4llvm8ArrayRefIPKcEENS_23CreateInvocationOptionsE",
     std::unique_ptr<CompilerInvocation>, invocation, ArrayRef<const char *>, CreateInvocationOptions);
std::unique_ptr<CompilerInvocation> invocation(ArrayRef<const char *> Given, CreateInvocationOptions Options) {
  const ErrorOr<std::string> Directory = Options.VFS ? Options.VFS->getCurrentWorkingDirectory() : std::string(".");
  const std::vector<std::string> Words =
      translateLone(std::vector<std::string>(Given.begin(), Given.end()), Directory ? *Directory : ".", prefix());
  return invocationOfClangd(map_to_vector(Words, [](const std::string &Word) { return Word.c_str(); }),
                            std::move(Options));
}

/// clangd would look for Clang's headers beside this program.
WRAP("_ZN5clang16GetResourcesPathB5cxx11EPKcPv", std::string, resourceFolder, const char *, void *);
std::string resourceFolder(const char *, void *) { return GetResourcesPath(clangPath()); }

/// As for the command, the rules are on unless the project's checks say otherwise.
WRAP("_ZN5clang6clangd21getTidyOptionsForFileEN4llvm12function_refIFvRNS_4tidy16ClangTidyOptionsENS1_9StringRefEEEES6_",
     tidy::ClangTidyOptions, tidyOptions, TidyProvider, StringRef);
tidy::ClangTidyOptions tidyOptions(TidyProvider Provider, StringRef File) {
  tidy::ClangTidyOptions Options = tidyOptionsOfClangd(Provider, File);
  if (const std::string Checks = Options.Checks.value_or(""); Provider) // There is none under --clang-tidy=false.
    Options.Checks = Checks + ",-memlift-*," + join(rulesIn(Checks), ",");
  return Options;
}

/// Editors read clangd's own version from `--version`, so memlift's is among the features.
WRAP("_ZN5clang6clangd13featureStringB5cxx11Ev", std::string, features, void);
std::string features() { return "linux+memlift-" MEMLIFT_VERSION; }

/// clangd runs only the checks on a list of its own.
WRAP("_ZN5clang6clangd15isFastTidyCheckEN4llvm9StringRefE", std::optional<bool>, isFast, StringRef);
std::optional<bool> isFast(StringRef Check) { return is_contained(ruleNames(), Check) ? true : isFastOfClangd(Check); }

/// clangd links every check to a page on LLVM's site.
WRAP("_ZN5clang6clangd6toJSONERKNS0_24PublishDiagnosticsParamsE", json::Value, published,
     const clangd::PublishDiagnosticsParams &);
json::Value published(const clangd::PublishDiagnosticsParams &Diagnostics) {
  json::Value Message = publishedOfClangd(Diagnostics);
  for (json::Value &Each : *Message.getAsObject()->getArray("diagnostics")) {
    json::Object &Fields = *Each.getAsObject();
    if (const std::string Rule = Fields.getString("code").value_or("").str(); is_contained(ruleNames(), Rule))
      Fields["codeDescription"] = json::Object{{"href", pageOf(Rule)}};
  }
  return Message;
}

} // namespace memlift

int main(int Count, char **Words) {
  memlift::registerChecks(memlift::prefix());
  return clangd::clangdMain(Count, Words);
}
