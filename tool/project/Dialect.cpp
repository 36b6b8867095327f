#include "tool/project/Dialect.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/DiagnosticAST.h"
#include "clang/Lex/Preprocessor.h"

using namespace llvm;
using namespace clang;

namespace memlift {
namespace {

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

} // namespace

void defineNvccInUserCode(Preprocessor &Macros) { Macros.addPPCallbacks(std::make_unique<NvccMacro>(Macros)); }

// nvcc takes `%laneid` in an asm statement for `%%laneid`.
bool isHarmlessUnderNvcc(unsigned DiagnosticID) { return DiagnosticID == diag::err_asm_invalid_escape; }

bool CudaConsumer::shouldSkipFunctionBody(Decl *Function) {
  return !Function->isTemplated() && !Function->hasAttr<CUDADeviceAttr>() && !Function->hasAttr<CUDAGlobalAttr>() &&
         Function->getASTContext().getSourceManager().isInSystemHeader(Function->getLocation());
}

void CudaConsumer::HandleTagDeclDefinition(TagDecl *Tag) {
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

} // namespace memlift
