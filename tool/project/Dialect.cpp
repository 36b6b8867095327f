#include "tool/project/Dialect.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/DiagnosticAST.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/Support/Path.h"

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

/// A macro, since a preamble keeps those.
constexpr StringRef ArchMark = "__MEMLIFT_TESTS_ARCH";

class ArchWatch : public PPCallbacks {
public:
  explicit ArchWatch(Preprocessor &Macros) : Macros(Macros) {}

  void MacroExpands(const Token &Name, const MacroDefinition &, SourceRange, const MacroArgs *) override { note(Name); }
  // Every architecture defines __CUDA_ARCH__ itself, but only some those such as __CUDA_ARCH_FEAT_SM90_ALL.
  void Defined(const Token &Name, const MacroDefinition &, SourceRange) override { noteFeature(Name); }
  void Ifdef(SourceLocation, const Token &Name, const MacroDefinition &) override { noteFeature(Name); }
  void Ifndef(SourceLocation, const Token &Name, const MacroDefinition &) override { noteFeature(Name); }

private:
  void noteFeature(const Token &Name) {
    if (Name.getIdentifierInfo()->getName() != "__CUDA_ARCH__")
      note(Name);
  }

  void note(const Token &Name) {
    const StringRef Spelled = Name.getIdentifierInfo()->getName();
    const bool Tests = Spelled.starts_with("__CUDA_ARCH_") ||
                       is_contained({"NV_IF_TARGET", "NV_IF_ELSE_TARGET", "NV_DISPATCH_TARGET"}, Spelled);
    if (!Tests || hasTestedArch(Macros))
      return;
    const SourceManager &Sources = Macros.getSourceManager();
    const SourceLocation Place = Sources.getExpansionLoc(Name.getLocation());
    if (!Sources.isInSystemHeader(Place) && sys::path::filename(Sources.getFilename(Place)) != "memlift.cuh")
      Macros.appendDefMacroDirective(Macros.getIdentifierInfo(ArchMark), Macros.AllocateMacroInfo(Place));
  }

  Preprocessor &Macros;
};

} // namespace

void defineNvccInUserCode(Preprocessor &Macros) { Macros.addPPCallbacks(std::make_unique<NvccMacro>(Macros)); }

void watchForArchTests(Preprocessor &Macros) { Macros.addPPCallbacks(std::make_unique<ArchWatch>(Macros)); }

bool hasTestedArch(Preprocessor &Macros) { return Macros.isMacroDefined(ArchMark); }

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
