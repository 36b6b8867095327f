// memlift-tidy.so: what happens when clang-tidy loads it, which is before it reads a compile database.
#include "support/Paths.h"
#include "tool/tidy/Database.h"
#include "tool/tidy/Module.h"

#include "clang/Tooling/CompilationDatabasePluginRegistry.h"

#include <dlfcn.h>

using namespace llvm;
using namespace clang::tooling;

namespace memlift {
namespace {

using Loader = CompilationDatabasePluginRegistry::entry;

class TranslatingLoader : public CompilationDatabasePlugin {
public:
  /// The first loader that finds a database wins, and a plugin can only add a last one. So this takes the place of
  /// Clang's loader of JSON, and calls it.
  static void install() {
    Dl_info Library{};
    dladdr(reinterpret_cast<void *>(&install), &Library);
    Prefix = folderOf(folderOf(canonicalPath(Library.dli_fname)));
    for (const Loader &Each : CompilationDatabasePluginRegistry::entries())
      if (Each.getName() == "json-compilation-database")
        Json = std::exchange(const_cast<Loader &>(Each), Loader(Each.getName(), Each.getDesc(), create));
    registerChecks(Prefix);
  }

  std::unique_ptr<CompilationDatabase> loadFromDirectory(StringRef Directory, std::string &Complaint) override {
    std::unique_ptr<CompilationDatabase> Listed = Json->instantiate()->loadFromDirectory(Directory, Complaint);
    return Listed ? translating(std::move(Listed), Prefix) : nullptr;
  }

private:
  static std::unique_ptr<CompilationDatabasePlugin> create() { return std::make_unique<TranslatingLoader>(); }

  static inline std::optional<Loader> Json;
  static inline std::string Prefix;
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
[[maybe_unused]] const bool Loaded = (TranslatingLoader::install(), true);

} // namespace
} // namespace memlift
