#include "rules/analysis/ChosenParameters.h"

#include "rules/analysis/Lookup.h"

#include "clang/Lex/Lexer.h"

namespace memlift {

bool isSteadyParameter(const KernelModel &Model, const NamedDecl &Declared) {
  const Frame &Kernel = Model.frames().front();
  const auto *Parameter = dyn_cast<ParmVarDecl>(&Declared);
  return Parameter && llvm::is_contained(Kernel.Function->parameters(), Parameter) &&
         Parameter->getType()->isIntegerType() && hasUniqueName(Declared, Kernel) &&
         !hiddenNamesIn(Kernel).contains(Declared.getName()) &&
         llvm::none_of(objectsOf(Model, &Kernel), [&](const Object *Local) {
           return Local->Decl == Parameter && (Local->Escaped || Model.writesOf(*Local).size() > 1);
         });
}

StringRef macroForParameter(const KernelModel &Model, const Node &Read) {
  const auto *Name = dyn_cast_or_null<DeclRefExpr>(Read.Place ? Read.Place->IgnoreParens() : nullptr);
  if (!Name || Read.What != Node::Read || Read.In->Caller || !Name->getLocation().isMacroID())
    return "";
  // The name may get there as the argument of another macro.
  const StringRef Macro = Lexer::getSourceText(CharSourceRange::getTokenRange(Read.Place->getSourceRange()),
                                               Model.context().getSourceManager(), Model.context().getLangOpts());
  return isValidAsciiIdentifier(Macro) && isSteadyParameter(Model, *Name->getDecl()) &&
                 Macro != Name->getDecl()->getName()
             ? Macro
             : "";
}

} // namespace memlift
