// A plugin for `./dev lint` that shows clang-tidy only the declarations outside system headers.
//
// clang-tidy does not match inside system headers, but the first check that asks for a node's parent makes it read and
// index all of them, which for Clang's headers takes many times longer than checking one of our files.

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

using namespace clang;

namespace {

class ScopeConsumer : public ASTConsumer {
  void HandleTranslationUnit(ASTContext &Context) override {
    std::vector<Decl *> Scope;
    // This leaves the precompiled headers unread, so they must hold system headers only.
    for (Decl *D : Context.getTranslationUnitDecl()->noload_decls())
      if (D->getLocation().isValid() && !Context.getSourceManager().isInSystemHeader(D->getLocation()))
        Scope.push_back(D);
    Context.setTraversalScope(Scope);
  }
};

class ScopeAction : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &, StringRef) override {
    return std::make_unique<ScopeConsumer>();
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): Clang has no other way to register a plugin.
const FrontendPluginRegistry::Add<ScopeAction> Registration("memlift-tidy-scope", "Skips system headers");

} // namespace
