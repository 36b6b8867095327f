// Finds the kernels and their launch sites, and lays out their types.
#include "rules/cost/Occupancy.h"
#include "rules/model/Annotation.h"
#include "rules/model/Launches.h"
#include "tool/verify/Check.h"
#include "tool/verify/catalogue/Reader.h"

#include "clang/AST/Attr.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/Mangle.h"
#include "clang/AST/RecordLayout.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace memlift {
namespace checking {
namespace {

PrintingPolicy plainPolicy(const ASTContext &Context) {
  PrintingPolicy Policy = Context.getPrintingPolicy();
  Policy.SuppressUnwrittenScope = true;
  Policy.SuppressTagKeyword = true;
  return Policy;
}

void addTemplateArgument(const ASTContext &Context, const clang::TemplateArgument &Argument, Kernel &Into) {
  if (Argument.getKind() == clang::TemplateArgument::Pack) {
    for (const clang::TemplateArgument &Each : Argument.pack_elements())
      addTemplateArgument(Context, Each, Into);
  } else if (Argument.getKind() == clang::TemplateArgument::Integral) {
    const int64_t Value = Argument.getAsIntegral().extOrTrunc(64).getZExtValue();
    const bool IsBool = Argument.getIntegralType()->isBooleanType();
    Into.TemplateArguments.push_back({IsBool ? (Value ? "true" : "false") : std::to_string(Value), Value});
  } else if (Argument.getKind() == clang::TemplateArgument::Type) {
    Into.TemplateArguments.push_back({spellType(Context, Argument.getAsType())});
  } else {
    llvm::raw_string_ostream Stream(Into.TemplateArguments.emplace_back().Spelling);
    Argument.print(plainPolicy(Context), Stream, /*IncludeType=*/false);
  }
}

class KernelFinder : public ConstDynamicRecursiveASTVisitor {
public:
  explicit KernelFinder(KernelCatalogue &Into) : Into(Into) { ShouldVisitTemplateInstantiations = true; }

  bool TraverseDecl(const Decl *Declaration) override {
    if (Declaration && !isa<TranslationUnitDecl>(Declaration) && !isUsers(*Declaration))
      return true;
    const auto *Function = dyn_cast_or_null<FunctionDecl>(Declaration);
    const llvm::SaveAndRestore Within(Owner, Function ? Function : Owner);
    return ConstDynamicRecursiveASTVisitor::TraverseDecl(Declaration);
  }

  bool TraverseLambdaExpr(const LambdaExpr *Lambda) override {
    const llvm::SaveAndRestore<const FunctionDecl *> Within(Owner, Lambda->getCallOperator());
    return ConstDynamicRecursiveASTVisitor::TraverseLambdaExpr(Lambda);
  }

  bool VisitFunctionDecl(const FunctionDecl *Function) override {
    if (!Function->hasAttr<CUDAGlobalAttr>())
      return true;
    const SourceManager &Sources = Function->getASTContext().getSourceManager();
    Into.Declared.try_emplace(plainName(*Function), locate(Sources, Function->getLocation()));
    const auto IsSound = [](const ParmVarDecl *Each) {
      return !Each->isInvalidDecl() && !Each->getType()->containsErrors();
    };
    // Clang drops the body of an instantiation that holds something only nvcc accepts. Its parameters are enough.
    const bool IsDefined = Function->doesThisDeclarationHaveABody() ||
                           (Function->isTemplateInstantiation() && Function->getPointOfInstantiation().isValid() &&
                            Function->isInvalidDecl());
    if (IsDefined && !Function->isDependentContext() && llvm::all_of(Function->parameters(), IsSound))
      Found.Definitions.insert({Function->getCanonicalDecl(), Function});
    return true;
  }

  bool VisitCallExpr(const CallExpr *Call) override {
    if (!Call->isInstantiationDependent())
      Found.AllCalls.emplace_back(Call, Owner);
    return true;
  }

  FoundKernels Found;

private:
  const FunctionDecl *Owner = nullptr;
  KernelCatalogue &Into;
};

Kernel readKernel(const FunctionDecl &Definition, MangleContext &Mangler, Layouts &Types, bool Restrict) {
  const ASTContext &Context = Definition.getASTContext();
  Kernel Result{plainName(Definition)};
  Result.Where = locate(Context.getSourceManager(), Definition.getLocation());
  if (Mangler.shouldMangleDeclName(&Definition)) {
    llvm::raw_string_ostream Stream(Result.Symbol);
    Mangler.mangleName(GlobalDecl(&Definition, KernelReferenceKind::Kernel), Stream);
  } else {
    Result.Symbol = Definition.getNameAsString();
  }
  if (const TemplateArgumentList *Arguments = Definition.getTemplateSpecializationArgs())
    for (const clang::TemplateArgument &Argument : Arguments->asArray())
      addTemplateArgument(Context, Argument, Result);
  Result.Wants = wantedBy(Definition);
  for (const ParmVarDecl *Each : Definition.parameters().drop_back(Result.Wants.Gained != Relaunch::Parameter::None)) {
    const std::string Name = Each->getNameAsString();
    const QualType Type =
        Restrict && Each->getType()->isPointerType() ? Each->getType().withRestrict() : Each->getType();
    Result.Parameters.push_back(
        {Name.empty() ? "argument " + std::to_string(Result.Parameters.size()) : Name, Types.of(Type)});
  }
  const auto PartOf = [](const multimem::Path &Named) {
    return ArgumentPart{Named.Root->getFunctionScopeIndex(), Named.Offset};
  };
  // The rule reports a line that cannot be read.
  if (const auto Lines = multimem::readAnnotations(Definition))
    for (const multimem::Annotation &Line : *Lines)
      Result.Multicasts.push_back({PartOf(Line.Address), PartOf(Line.Table),
                                   Line.Bound.Root ? std::optional(PartOf(Line.Bound)) : std::nullopt, Line.Count});
  readBody(Definition, Types, Result);
  for (const Tile &Static : Result.Tiles)
    Result.Wants.Room -= std::min<uint64_t>(Result.Wants.Room, llvm::alignTo(Static.Bytes, 128));
  return Result;
}

} // namespace

Relaunch wantedBy(const FunctionDecl &Kernel) {
  const ASTContext &Context = Kernel.getASTContext();
  const auto *Last = Kernel.param_empty() ? nullptr
                                          : dyn_cast_or_null<ClassTemplateSpecializationDecl>(
                                                Kernel.parameters().back()->getType()->getAsCXXRecordDecl());
  if (Last && isFromHeader(*Last, "dynamic_stages"))
    return {.Gained = Relaunch::Parameter::Stages,
            .Stages = unsigned(Last->getTemplateArgs()[0].getAsIntegral().getZExtValue()),
            .Room = portableSharedLimit(FirstAsyncArch),
            .OptsIn = true};
  if (!Last || !isFromHeader(*Last, "dynamic_shared"))
    return {};
  const QualType Tiles = Last->getTemplateArgs()[0].getAsType();
  const RecordDecl *Record = Tiles->getAsRecordDecl();
  if (Tiles->isIncompleteType() || (Record && Record->isInvalidDecl()))
    return {};
  const TypeInfoChars Layout = Context.getTypeInfoInChars(Tiles);
  const int64_t Slack = std::max<int64_t>(Layout.Align.getQuantity() - WideBytes, 0);
  return {
      .Gained = Relaunch::Parameter::Tiles, .TileBytes = unsigned(Layout.Width.getQuantity() + Slack), .OptsIn = true};
}

FoundKernels findKernels(const ASTContext &Context, KernelCatalogue &Into) {
  KernelFinder Finder(Into);
  Finder.TraverseDecl(Context.getTranslationUnitDecl());
  return std::move(Finder.Found);
}

void readKernels(ASTContext &Context, const FoundKernels &Found, Layouts &Types, bool Restrict, KernelCatalogue &Into) {
  const std::unique_ptr<MangleContext> Mangler(Context.createMangleContext());
  for (const FunctionDecl *Definition : llvm::make_second_range(Found.Definitions))
    Into.Kernels.push_back(readKernel(*Definition, *Mangler, Types, Restrict));
}

Location locate(const SourceManager &Sources, SourceLocation Where) {
  Where = Sources.getExpansionLoc(Where);
  const auto [File, Offset] = Sources.getDecomposedLoc(Where);
  const OptionalFileEntryRef Entry = Sources.getFileEntryRefForID(File);
  if (!Entry)
    return {};
  return {Sources.getFileManager().getCanonicalName(*Entry).str(), Sources.getLineNumber(File, Offset),
          Sources.getColumnNumber(File, Offset), Offset};
}

bool isUsers(const Decl &Declaration) {
  const SourceManager &Sources = Declaration.getASTContext().getSourceManager();
  const SourceLocation Where = Sources.getExpansionLoc(Declaration.getLocation());
  return Where.isValid() && !Sources.isInSystemHeader(Where);
}

std::string plainName(const NamedDecl &Declaration) {
  std::string Name;
  llvm::raw_string_ostream Stream(Name);
  Declaration.printQualifiedName(Stream, plainPolicy(Declaration.getASTContext()));
  return Name;
}

std::string spellType(const ASTContext &Context, QualType Type) {
  return Type.getCanonicalType().getAsString(plainPolicy(Context));
}

std::optional<int64_t> constantOf(const ASTContext &Context, const Expr &Value) {
  Expr::EvalResult Result;
  if (Value.isInstantiationDependent() || Value.getType().isNull() || !Value.EvaluateAsInt(Result, Context))
    return std::nullopt;
  return Result.Val.getInt().extOrTrunc(64).getZExtValue();
}

const DataType *Layouts::of(QualType Type) {
  const bool Restrict = Type.isRestrictQualified();
  Qualifiers Dropped;
  Type = Context.getUnqualifiedArrayType(Type.getCanonicalType(), Dropped);
  const QualType Key = Restrict ? Type.withRestrict() : Type;
  if (const DataType *Found = Known.lookup(Key))
    return Found;
  // Known before it is described, as a struct may point to its own kind.
  DataType &Made = Storage.emplace_back();
  Known[Key] = &Made;
  Made.Name = spellType(Context, Type);
  Made.Restrict = Restrict;
  describe(Type, Made);
  return &Made;
}

void Layouts::describe(QualType Type, DataType &Into) {
  using enum DataType::Kind;
  const RecordDecl *Aggregate = Type->getBaseElementTypeUnsafe()->getAsRecordDecl();
  if (Type->isIncompleteType() || Type->isFunctionType() || Type->isDependentType() || !Type->isConstantSizeType() ||
      (Aggregate && Aggregate->isInvalidDecl()))
    return;
  if (Type->isPointerOrReferenceType()) {
    Into.What = Pointer;
    Into.Size = 8;
    Into.Element = of(Type->getPointeeType());
    return;
  }
  Into.Size = std::max<int64_t>(Context.getTypeSizeInChars(Type).getQuantity(), 1);
  if (const ConstantArrayType *Row = Context.getAsConstantArrayType(Type)) {
    Into.What = Array;
    Into.Count = Row->getZExtSize();
    Into.Element = of(Row->getElementType());
  } else if (Type->isBooleanType()) {
    Into.What = Bool;
  } else if (Type->isIntegralOrEnumerationType() && Into.Size <= 8) {
    Into.What = Type->isSignedIntegerOrEnumerationType() ? Signed : Unsigned;
    if (const EnumDecl *Enumeration = Type->getAsEnumDecl())
      for (const EnumConstantDecl *Each : Enumeration->enumerators())
        Into.Enumerators.push_back(Each->getInitVal().extOrTrunc(64).getZExtValue());
  } else if (Type->isBFloat16Type() || Into.Name == "__nv_bfloat16") {
    Into.What = BFloat;
  } else if (Into.Name == "__half" || (Type->isRealFloatingType() && Into.Size <= 8)) {
    Into.What = Into.Size == 2 ? Half : Into.Size == 4 ? Float : Double;
  } else if (Aggregate) {
    describeRecord(*Aggregate->getDefinition(), Into);
  }
}

void Layouts::describeRecord(const RecordDecl &Record, DataType &Into) {
  Into.What = DataType::Kind::Record;
  const ASTRecordLayout &Layout = Context.getASTRecordLayout(&Record);
  if (const auto *Class = dyn_cast<CXXRecordDecl>(&Record))
    for (const CXXBaseSpecifier &Base : Class->bases())
      if (!Base.isVirtual())
        Into.Fields.push_back(
            {"", of(Base.getType()),
             uint64_t(Context.toBits(Layout.getBaseClassOffset(Base.getType()->getAsCXXRecordDecl())))});
  for (const FieldDecl *Member : Record.fields()) {
    if (Member->isUnnamedBitField() || Member->getType()->isIncompleteArrayType())
      continue;
    Into.Fields.push_back({Member->getNameAsString(), of(Member->getType()),
                           Layout.getFieldOffset(Member->getFieldIndex()),
                           Member->isBitField() ? Member->getBitWidthValue() : 0});
    if (Record.isUnion())
      break;
  }
}

} // namespace checking

std::shared_ptr<const KernelCatalogue> catalogueKernels(ASTContext &Context, Preprocessor &Macros, bool Restrict) {
  auto Result = std::make_shared<KernelCatalogue>();
  checking::Layouts Types(Context, Result->Types);
  const checking::FoundKernels Found = checking::findKernels(Context, *Result);
  checking::readKernels(Context, Found, Types, Restrict, *Result);
  const auto Sites = checking::readLaunchSites(Context, Found.AllCalls);
  const auto Uses = readHostUses(Context);
  for (const auto &[Canonical, Made] : llvm::zip_equal(llvm::make_first_range(Found.Definitions), Result->Kernels)) {
    Made.Sites = Sites.lookup(Canonical);
    const std::vector<HostLaunch> Launches = Uses.lookup(Canonical).Launches;
    Made.BlocksAreFixed =
        !Launches.empty() && llvm::all_of(Launches, [](const HostLaunch &Each) { return Each.Threads; });
  }
  checking::readComments(Context, Macros, Types, *Result);
  return Result;
}

} // namespace memlift
