#include "rules/model/Captures.h"

#include "rules/model/Names.h"

namespace memlift {
namespace {

/// That in the message of an `assert` does not count.
const Stmt *findFunctionName(const Stmt *Code, const SourceManager &Sources) {
  if (!Code || isa<PredefinedExpr>(Code))
    return Code && !Sources.isInSystemMacro(Code->getBeginLoc()) ? Code : nullptr;
  for (const Stmt *Part : Code->children())
    if (const Stmt *Found = findFunctionName(Part, Sources))
      return Found;
  return nullptr;
}

} // namespace

StringRef describeUncapturable(const NamedDecl &Declared) {
  const auto *Variable = dyn_cast<VarDecl>(&Declared);
  if (!Variable || Variable->getIdentifier() || !Variable->hasLocalStorage())
    return "";
  return isa<DecompositionDecl>(Variable) ? "a structured binding, which a lambda cannot capture before C++20"
                                          : "an anonymous union, which a lambda cannot capture; give it a name";
}

std::optional<Reason> checkLambdaBody(const Stmt &Code, const FunctionDecl &Function) {
  const ASTContext &Context = Function.getASTContext();
  for (const Mention &Use : mentionsIn(&Code))
    if (const StringRef What = describeUncapturable(*Use.Decl);
        !What.empty() && !isDeclaredIn(*Use.Decl, Code) &&
        !(isa<DecompositionDecl>(Use.Decl) && Context.getLangOpts().CPlusPlus20))
      return Reason{"its loop uses " + What.str(), Use.Decl->getLocation(), "it is declared here"};
  if (const Stmt *Name = findFunctionName(&Code, Context.getSourceManager()))
    return Reason{"its loop uses the function's name, and a lambda has another", Name->getBeginLoc(), "it is here"};
  return std::nullopt;
}

} // namespace memlift
